#!/usr/bin/env bats
# jobprof-mail and the digest, with a mail server on loopback. Most tests are in tests/site/.

bats_require_minimum_version 1.5.0
load helpers
load jobs
load ../site/databases

setup() {
    :
}

teardown() {
    [[ -z ${POSTGRES:-} ]] || stop_postgresql
    [[ $JOBPROF_CLUSTER == */mailing ]] || return 0
    stop_server
    kill "$post_office"
    cluster down
    rm -rf "$JOBPROF_CLUSTER"
}

# A cluster that uploads to a server, and whose MailProg writes to a mail server on its head.
start_mailing_site() {
    local library address=127.0.0.1
    for library in messages scratch demo-site; do
        # shellcheck disable=SC1090
        source "$CHECKOUT/scripts/lib/$library.sh"
    done
    export JOBPROF_CLUSTER=${JOBPROF_CLUSTER%/*}/mailing
    SCRATCH=$JOBPROF_CLUSTER
    install -d --mode=755 "$SCRATCH" "$SCRATCH/site" "$SCRATCH/mails"
    printf '#!/bin/sh\nexec %s/bin/jobprof-mail --config %s/jobprof.conf "$@"\n' \
        "$JOBPROF_PREFIX" "$SCRATCH" | install /dev/stdin "$SCRATCH/mail-prog"
    SLURM_EXTRA=MailProg=$SCRATCH/mail-prog start_cluster_with_jobprof
    "$CHECKOUT/scripts/cluster" admin /usr/bin/python3 -B "$SITE/post_office.py" "$SCRATCH/mails" \
        &>"$SCRATCH/mails.log" &
    post_office=$!
    (umask 077 && for role in upload mail; do site_command token --role $role test >"$SCRATCH/site/$role"; done)
    [[ $(<"$JOBPROF_CLUSTER/mode") != namespaces ]] || address=$(as_admin getent hosts head | cut -d' ' -f1)
    start_server "$address" "$CHECKOUT/scripts/cluster" admin
    configure "server_url=$SERVER_URL" "token_file=$SCRATCH/site/upload" \
        "mail_token_file=$SCRATCH/site/mail" "sendmail=$SCRATCH/mails/sendmail" mail_wait_seconds=600
    eventually test -e "$SCRATCH/mails/sendmail"
}

# mail_about TEXT_IN_SUBJECT; on one line.
mail_about() {
    local read=(/usr/bin/python3 -B "$SITE/post_office.py" "$SCRATCH/mails" "$1")
    EVENTUALLY_SECONDS=60 eventually "${read[@]}" && "${read[@]}" | tr -s ' \n' '  '
}

@test "mails about jobs and digests, on SQLite" {
    on_sqlite test_mail
}

# bats test_tags=slow
@test "mails about jobs and digests, on PostgreSQL" {
    start_postgresql
    on_postgresql test_mail
}

@test "slurmctld's mail about a job's end has its verdict, and its other mails are as they were" {
    start_mailing_site 3>&-
    enter_new_folder
    asks=(--mail-user=me@example.test --profile-mpi=summary)
    failed=$(batch "${asks[@]}" --mail-type=BEGIN,FAIL --job-name=$'mélt\nBcc: x' <<<"exit 3")
    text=$(mail_about "Job_id=$failed Name=mélt\x0aBcc: x Failed")
    contains "$text" "To: me@example.test Subject: Slurm Job_id=$failed "
    contains "$text" "ExitCode 3 The job failed with exit code 3"
    contains "$text" " ${SERVER_URL}jobs/test/$failed?start="
    lacks "$(mail_about "Job_id=$failed Name=mélt\x0aBcc: x Began")" "jobs/test"

    array=$(batch "${asks[@]}" --mail-type=END --array=1-2 <<<"sleep 0.2")
    contains "$(mail_about "Array Summary Job_id=${array}_*")" "This is about element ${array}_"

    held=$(as_user sbatch --parsable "${asks[@]}" --mail-type=END --hold --wrap true)
    as_user scancel "$held"
    lacks "$(mail_about "Job_id=$held ")" "jobs/test"
    run -1 grep 'MailProg returned\|poll timeout' "$JOBPROF_CLUSTER/controller.log"
}

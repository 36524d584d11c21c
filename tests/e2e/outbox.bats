#!/usr/bin/env bats
# What a job leaves for the uploader.

bats_require_minimum_version 1.5.0
load helpers
load jobs

OUTBOX=$JOBPROF_CLUSTER/jobprof-outbox

setup() {
    keep_site_files
    enter_new_folder
    rm -rf "$OUTBOX"
    configure server_url=https://profiles.example
}

entries() {
    find "$OUTBOX" -type f 2>/dev/null | sort
}

# An entry is the envelope, and then the summary if there is one.
envelope() {
    head -1 "$(entries)" | jq --compact-output --raw-output "$1"
}

upload() {
    tail -n +2 "$(entries)" | jq --compact-output --raw-output "$1"
}

@test "a job on two nodes leaves one entry, with Slurm's identity and no path or argument" {
    configure record_arguments=yes
    id=$(batch -N2 -n4 --account=physics --time=5 --job-name=melt --profile-mpi=summary \
        <<<"SLURM_CLUSTER_NAME=forged srun --mpi=pmix $RING 10 late secret")
    equal "$(entries | wc -l)" 1
    equal "$(stat --format=%a:%u "$(entries)")" "600:$EUID"
    equal "$(envelope '[.format, .reason, .from_controller, .revision, .allocation]')" \
        '[1,null,true,4,{"nodes":"n[1-2]","node_count":2,"cpus":4}]'
    equal "$(envelope '.job | [.cluster, .id, .uid, .account, .name, .state, .time_limit_s]')" \
        "[\"test\",\"$id\",$(<"$JOBPROF_CLUSTER/user"),\"physics\",\"melt\",\"COMPLETED\",300]"
    equal "$(envelope .job.start)" "$(summary .job.start)"
    equal "$(envelope .summary_bytes)" "$(tail -n +2 "$(entries)" | wc --bytes)"
    equal "$(upload '.runs[0].mpi.functions.MPI_Sendrecv.calls')" 40
    contains "$(summary '.runs[0].arguments')" secret
    run -1 grep -e secret -e "$JOBPROF_CLUSTER" -e "$JOBPROF_PROGRAMS" "$(entries)"
    equal "$(cat "$JOBPROF_CLUSTER"/n?.log | grep --count "job $id: the report is in $PWD/")" 2
}

@test "without a server there is no outbox" {
    configure server_url=
    batch --profile-mpi=summary <<<true
    equal "$(summary .job.state)" COMPLETED
    [[ ! -e $OUTBOX ]]
}

@test "a short job by default is only counted" {
    configure default=summary
    id=$(batch -N2 --output=/dev/null <<<"srun true")
    equal "$(ls -A)" ""
    equal "$(envelope '[.job.id, .reason, .revision, .summary_bytes]')" "[\"$id\",\"short\",0,0]"
    contains "$(<"$JOBPROF_CLUSTER/n1.log")" "jobprof: job $id: no report, since it was short"
}

@test "with keep_reports=no a profile by default is only uploaded, and one asked for is kept" {
    configure default=summary min_seconds=0 keep_reports=no
    batch -N2 -n2 --output=/dev/null <<<"srun --mpi=pmix $RING 5"
    equal "$(ls -A)" ""
    equal "$(upload '.runs[0] | [.complete, .mpi.functions.MPI_Barrier.calls]')" "[true,10]"
    batch --output=/dev/null --profile-mpi=summary <<<true
    equal "$(summary .job.state)" COMPLETED
}

@test "each attempt of a requeued job has an entry with its own runs" {
    id=$(as_user sbatch --parsable --requeue --profile-mpi=summary \
        --wrap="[ -e once ] && srun true || { touch once; sleep 100; }")
    eventually test -e once
    as_user scontrol requeue "$id"
    eventually grep --quiet --recursive REQUEUED "$OUTBOX"
    # A node refuses a credential from the second in which it revoked the job's last one.
    sleep 2
    as_user scontrol update JobId="$id" StartTime=now
    wait_for_jobs
    filter='[.[0].job.attempt, .[0].job.state, .[1].runs[].id]'
    equal "$(entries | xargs -I{} jq --slurp --compact-output "$filter" {} | sort | xargs -d'\n')" \
        '[0,"REQUEUED","batch"] [1,"COMPLETED","0-r1"]'
}

@test "a job whose report cannot be written anywhere gets an envelope with the reason" {
    as_user mkdir --mode=500 closed
    run -0 as_user env HOME="$PWD/closed" srun --chdir=closed --profile-mpi=summary true
    wait_for_jobs
    equal "$(envelope '[.reason, .job.state]')" '["failed","COMPLETED"]'
    contains "$(cat "$JOBPROF_CLUSTER"/n?.log)" "failed: cannot write the report to $PWD/closed/"
}

@test "an outbox that others could change is not used, and the report is made" {
    mkdir --mode=777 "$OUTBOX"
    batch --nodelist=n1 --profile-mpi=summary <<<true
    equal "$(summary .job.state)" COMPLETED
    equal "$(entries)" ""
    contains "$(<"$JOBPROF_CLUSTER/n1.log")" "cannot use $OUTBOX: other users can write to it"
}

@test "a step that asks in a job with the default is in both reports, and the upload has the whole" {
    configure default=summary min_seconds=0
    id=$(batch -N2 -n2 <<<"srun --profile-mpi=counts --mpi=pmix $RING 3; srun true")
    equal "$(summary '[.runs[].command]')" '["job_ring"]'
    equal "$(REPORT=.jobprof/$id summary '[.runs[].command, .totals.idle_nodes]')" '["job_ring","true",0]'
    equal "$(upload '[.runs[].command]')" '["job_ring","true"]'
}

@test "under a report_dir, such a step's report outlasts keep_reports=no, and is uploaded either way" {
    mkdir --mode=1777 central
    for keep in yes no; do
        rm -rf "$OUTBOX"
        configure default=summary min_seconds=0 "report_dir=$PWD/central" keep_reports=$keep
        id=$(batch <<<"srun --profile-mpi=summary true; srun echo")
        equal "$(upload '[.runs[].command]')" '["true","echo"]'
        equal "$(jq --raw-output '.runs[0].command' central/*/"test-$id/summary.json")" true
    done
}

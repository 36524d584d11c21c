#!/usr/bin/env bats
# Where a report goes.

bats_require_minimum_version 1.5.0
load helpers
load jobs

@test "--profile-mpi-dir takes Slurm's patterns, and makes the folders" {
    id=$(as_user srun -N2 -J ../up --profile-mpi=summary --profile-mpi-dir='a b/%u/%x-%j-%%' \
        sh -c "echo \$SLURM_JOB_ID" | sort -u)
    equal "$(REPORT="a b/$(as_user id -un)/.._up-$id-%" summary .job.name)" ../up
}

@test "a folder below ~ is in the home directory" {
    as_user mkdir home
    as_user env HOME="$PWD/home" srun --profile-mpi=summary '--profile-mpi-dir=~/out' true
    [[ -s home/out/report.txt ]]
}

@test "an odd job name stays text" {
    as_user srun -J $'"a\n\e[2J<b>%s\xff' --profile-mpi=summary true
    assert_valid_summary
    equal "$(summary .job.name)" $'"a\n\e[2J<b>%s\xef\xbf\xbd'
    contains "$(report_text)" '""a\x0a\x1b[2J<b>%s'
}

@test "the report's files follow the user's umask" {
    as_user sh -c 'umask 077 && srun --profile-mpi=summary true'
    equal "$(stat --format=%a "$(report_folder)"/{,summary.json} | xargs)" "700 600"
}

@test "a second job with the same folder loses neither report" {
    as_user srun -N2 -J first --profile-mpi=summary --profile-mpi-dir=out true
    run -0 as_user srun -N2 -J second --profile-mpi=summary --profile-mpi-dir=out true
    contains "$output" "cannot write the report to $PWD/out: it holds the report of another job"
    contains "$output" "it goes to $PWD/out/jobprof-"
    equal "$(REPORT=out summary .job.name)" first
    cd out
    equal "$(summary '[.job.name, .runs[0].complete]')" '["second",true]'
}

@test "the user's own files in the folder are neither replaced nor hidden from git" {
    as_user sh -c 'mkdir notes results && echo mine | tee notes/report.txt results/log'
    as_user srun --profile-mpi=summary --profile-mpi-dir=notes true
    as_user srun --profile-mpi=summary --profile-mpi-dir=results true
    wait_for_jobs
    equal "$(<notes/report.txt)" mine
    equal "$(cd notes && summary .runs_total)" 1
    equal "$(LC_ALL=C ls -A results)" $'data\nlog\nreport.html\nreport.txt\nsummary.json'

    as_user sh -c 'mkdir pages && echo mine >pages/report.html'
    as_user srun --profile-mpi=summary --profile-mpi-dir=pages true
    equal "$(<pages/report.html)" mine
    equal "$(cd pages && summary .runs_total)" 1

    as_user sh -c 'mkdir empty data && touch data/mesh.part'
    as_user srun --profile-mpi=summary --profile-mpi-dir=empty true
    as_user srun --profile-mpi=summary --profile-mpi-dir=. true
    [[ -e empty/report.txt && ! -e empty/.gitignore ]]
    equal "$(ls -A data)" mesh.part
    equal "$(summary '.missing | map(select(.what != "energy"))')" "[]"
}

@test "the folder of an earlier job with the same id is left as it is" {
    as_user srun -J earlier --profile-mpi=summary --profile-mpi-dir=out true
    wait_for_jobs
    as_user touch --date='1 hour ago' out/data/0.ending.part
    batch -J later --output=log <<END
echo "test \$SLURM_JOB_ID" >out/data/job
srun --profile-mpi=summary --profile-mpi-dir=out true
END
    contains "$(<log)" "it holds the report of another job"
    equal "$(REPORT=out summary .job.name)" earlier
    equal "$(cd out && summary .job.name)" later
}

@test "if the job's directory cannot be written, the user is told and the report goes home" {
    as_user chmod a-w .
    run -0 as_user srun -N2 --profile-mpi=summary true
    as_user chmod u+w .
    contains "$output" "cannot write the report to $PWD/jobprof-"
    contains "$output" "Permission denied"
    id=$(sed -n 's|.*/.jobprof/\([0-9]*\) instead.*|\1|p' <<<"$output")
    run -0 as_user jobprof report "$id"
    contains "$output" "2 nodes"
}

@test "with nowhere to write, the user is told and the job keeps its status" {
    run -5 as_user env HOME=/proc srun --profile-mpi=summary --profile-mpi-dir=/proc/x sh -c 'exit 5'
    contains "$output" "jobprof: cannot write the report to /proc/x: "
}

@test "a folder that another user owns is refused" {
    ((EUID == 0)) || skip "only root has a second user at hand"
    mkdir --mode=777 theirs
    run -0 as_user srun --profile-mpi=summary --profile-mpi-dir=theirs true
    contains "$output" "theirs: it belongs to another user"
    [[ ! -e theirs/data ]]
}

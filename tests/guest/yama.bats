#!/usr/bin/env bats
# Scripts' stacks under Yama, which limits whose memory a process may read.

bats_require_minimum_version 1.5.0
load guest

SCOPE=/proc/sys/kernel/yama/ptrace_scope

setup() {
    [[ -e $SCOPE ]] || skip "this kernel has no Yama"
    scope=$(<"$SCOPE")
    enter_new_folder
    cp "$CHECKOUT/tests/programs/scripts/habits.py" .
}

teardown() {
    [[ -z ${scope:-} ]] || echo "$scope" >"$SCOPE"
    as_user scancel --me
}

@test "at scope 1 the stacks of a script and of its forks are read" {
    echo 1 >"$SCOPE"
    as_user srun --profile-mpi=sample /usr/bin/python3 habits.py pool 4
    between "$(summary '.runs[0].sampling.callers[] | select(.function == "count").share')" 0.3 1
    id=$(as_user sbatch --parsable --profile-mpi=summary --output=out --wrap="/usr/bin/python3 habits.py hang 300")
    eventually grep --quiet waiting out
    eventually eval "as_user jobprof top --stacks $id | grep 'hang  *habits.py'"
}

@test "at scope 2 the report says why they are not" {
    echo 2 >"$SCOPE"
    as_user srun --profile-mpi=sample /usr/bin/python3 habits.py recurse 4
    contains "$(summary '.runs[0].missing[].remedy')" kernel.yama.ptrace_scope
}

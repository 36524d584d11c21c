#!/usr/bin/env bats
# --perf-access and jobprof's own counters on Debian's kernel, whose level 3 shuts users out.
# shellcheck disable=SC2016 # the jobs expand their own variables

bats_require_minimum_version 1.5.0
load guest

SYSCTL=/proc/sys/kernel/perf_event_paranoid
COUNT_ALL=(perf stat --all-cpus --event=cpu-clock true)

level_is() {
    equal "$(<"$SYSCTL")" "$1"
}

@test "the sysctl is lowered from 3 for the job that asks, and for no other" {
    level_is 3
    write_plugstack_conf "perf_access=sysctl perf_access_users=$JOB_USER"
    as_user srun --exclusive --perf-access "${COUNT_ALL[@]}"
    level_is 3
    run ! as_user srun --exclusive "${COUNT_ALL[@]}"
    run ! as_user srun --perf-access "${COUNT_ALL[@]}"
    contains "$output" "does not hold all of the CPUs"
    level_is 3
}

@test "the sysctl is back at 3 when slurmd starts after it and slurmstepd were killed" {
    write_plugstack_conf "perf_access=sysctl perf_access_users=$JOB_USER"
    as_user sbatch --no-requeue --exclusive --perf-access --wrap='echo $PPID $$ >started; exec sleep 999'
    eventually test -s started
    read -ra pids <started
    slurmd=$(pgrep --exact slurmd)
    kill -KILL "$slurmd" "${pids[@]}"
    eventually test ! -e "/proc/$slurmd" -a ! -e "/proc/${pids[0]}"
    level_is -1
    start_slurmd 3>&-
    eventually level_is 3
    contains "$(<"$SLURMD_LOG")" "perf_event_paranoid is back at 3, after job "
}

@test "the capability opens nothing at level 3, which the user is told, and works at 2" {
    write_plugstack_conf "perf_access=capability perf_access_users=$JOB_USER"
    run ! as_user srun --exclusive --perf-access "${COUNT_ALL[@]}"
    contains "$output" "opens nothing while perf_event_paranoid is 3"
    echo 2 >"$SYSCTL"
    run as_user srun --exclusive --perf-access "${COUNT_ALL[@]}"
    echo 3 >"$SYSCTL"
    equal "$status" 0
}

@test "jobprof's own counting needs no grant at level 3" {
    as_user srun -n2 --profile-mpi-events=task-clock,cs sleep 0.1
    equal "$(summary '.runs[0].counters | [.["task-clock"].coverage, .cs.value >= 2]')" "[1,true]"
}

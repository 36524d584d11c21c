#!/usr/bin/env bats
# Each finding has a program that draws it, and a healthy twin that does not. The two run at once.
# shellcheck disable=SC2016 # the jobs expand their own variables
# shellcheck disable=SC2030,SC2031 # each test names its own REPORT

bats_require_minimum_version 1.5.0
load helpers
load jobs

HABITS=$JOBPROF_PROGRAMS/openmpi/habits
TAKES=$JOBPROF_PROGRAMS/mpich/takes

# profile FOLDER SRUN_ARGUMENT...; in the background.
profile() {
    as_user srun --profile-mpi=summary --profile-mpi-dir="$1" "${@:2}" 3>&- &
    started+=($!)
}

# The same for more ranks than the nodes have CPUs.
start() {
    profile "$1" --overcommit --mpi=pmix "${@:2}"
}

# findings_of FOLDER; once all that was started has ended.
findings_of() {
    REPORT=$1 summary '[.runs[].findings[] | .id + (.rank_set | if . then " " + . else "" end)] | join(", ")'
}

finish() {
    wait "${started[@]}" || true
    wait_for_jobs
}

@test "a late rank is named with its node, cost and remedy; a manager and unlike ranks are not" {
    start ill --profile-mpi=backtrace --nodelist=n1 -n4 "$HABITS" late 1
    start healthy -n4 "$HABITS" late 0
    start manager -n4 "$HABITS" manager 0
    start unlike -n4 "$HABITS" unlike 0
    finish
    export REPORT=ill
    assert_valid_summary
    equal "$(findings_of ill)" "load-imbalance 3"
    [[ $(report_text) =~ "What to look at 1. Rank 3 (node n1) works 1."[4-7]"x as long as the usual rank, \
and the others wait in MPI_Allreduce. The slow work comes before the MPI_Allreduce in "[a-z_]+" (habits.c:" ]]
    # Even work would take (3 * 100 + 160) / 4 ms in place of 160.
    between '.runs[0] | .findings[0].cpu_hours_at_stake / .allocated_cpu_hours' 0.1 0.3
    equal "$(findings_of healthy)$(findings_of manager)$(findings_of unlike)" ""
}

@test "a node whose ranks are the slow ones is named, and ranks across nodes are an imbalance" {
    start ill -N2 -n4 --ntasks-per-node=2 "$HABITS" late 2
    start across -N2 -n4 --distribution=cyclic "$HABITS" late 2
    finish
    equal "$(findings_of ill)" "slow-node 2-3"
    contains "$(REPORT=ill report_text)" "Try --exclude=n2."
    equal "$(REPORT=ill summary '.runs[0].findings[0].node')" n2
    equal "$(findings_of across)" "load-imbalance 2-3"
}

@test "a serial part on rank 0, and a busy majority, are imbalances" {
    start serial -n3 "$HABITS" serial 4
    start most -n5 "$HABITS" most 2
    finish
    equal "$(findings_of serial), $(findings_of most)" "load-imbalance 0, load-imbalance 2-4"
}

# Alone, since the time for which other jobs keep its ranks from a CPU is no loss of its own.
@test "ranks that take turns at being late are not told to use fewer" {
    start turns -n4 "$HABITS" turns 12
    finish
    equal "$(findings_of turns)" communication-bound
    contains "$(REPORT=turns report_text)" "the ranks take turns at being late. Even out the work"
}

@test "runs under mpirun, and CPUs that srun leaves out, get their findings too" {
    script() { as_user sbatch --profile-mpi=summary --profile-mpi-dir="$1" "${@:3}" --wrap="$2"; }
    script crowded "mpirun --bind-to none $HABITS spin 3" --nodelist=n1 -n1
    script wrong "mpirun.openmpi $JOBPROF_PROGRAMS/mpich/job_ring 1" --nodelist=n1 -n2
    script idle "mpirun -n 1 $HABITS late 0" --nodelist=n2 -n4
    wait_for_jobs
    script left-out "srun -n1 --exact sleep 4.5" --nodelist=n1 -n4
    script given "srun -n4 sleep 4.5" --nodelist=n2 -n4
    wait_for_jobs
    equal "$(findings_of crowded), $(findings_of wrong), $(findings_of idle), $(findings_of left-out)" \
        "too-many-threads, one-rank-worlds, idle-cores, unused-cpus"
    contains "$(REPORT=wrong report_text)" "Start it with the mpirun of its own MPI, MPICH"
    contains "$(REPORT=left-out report_text)" "The job held 4 CPUs, and srun gave this run only 1."
    equal "$(findings_of given)" ""
}

@test "a loss in MPI is put down to its cause" {
    for habit in barriers:100000:barriers polls:500000:polling crumbs:100000:small-messages \
        loads:100:communication-bound writes:60:mpi-io; do
        IFS=: read -r name amount id <<<"$habit"
        start "$name" -N1 -n2 "$HABITS" "$name" "$amount"
        start "no-$name" -N1 -n2 "$HABITS" "$name" 0
        finish
        equal "$(findings_of "$name" | sed 's/\(, \)\?load-imbalance [01]\(, \)\?//')" "$id"
        equal "$(findings_of "no-$name")" ""
    done
}

@test "a sparse all-to-all and one that floods a rank are found, and even ones are not" {
    for habits in ring:mesh:8:3000:sparse-alltoall funnel:shuffle:3:300:"uneven-data 2"; do
        IFS=: read -r ill healthy ranks amount found <<<"$habits"
        start "$ill" --profile-mpi=counts -N1 -n"$ranks" "$HABITS" "$ill" "$amount"
        start "$healthy" --profile-mpi=counts -N1 -n"$ranks" "$HABITS" "$healthy" "$amount"
        finish
        contains "$(findings_of "$ill")" "$found"
        [[ $(findings_of "$healthy") != *sparse* && $(findings_of "$healthy") != *uneven* ]]
    done
    contains "$(REPORT=ring report_text)" "a rank sends to only 2 of the 7 others"
    contains "$(REPORT=funnel report_text)" "Rank 2 gets 100% of the data in "
}

@test "a slow start is found, and a short run draws nothing" {
    start ill -n3 sh -c '[ $SLURM_PROCID = 0 ] && sleep 7; exec "$0" 1' "$RING"
    start short -n3 "$RING" 1 late
    finish
    equal "$(findings_of ill)" slow-start
    equal "$(findings_of short)" ""
}

@test "tasks that are each a world get the right --mpi, and a script's set-up commands do not" {
    start ill -n3 "$JOBPROF_PROGRAMS/mpich/job_ring" 1
    start script -n1 sh -c '"$0" 1; "$0" 1; "$0" 1' "$JOBPROF_PROGRAMS/mpich/job_ring"
    finish
    equal "$(findings_of ill)$(findings_of script)" one-rank-worlds
    contains "$(REPORT=ill report_text)" "the same work was done 3 times. Start it with srun --mpi=pmi2."
}

@test "idle cores and idle nodes get the flags that fit, and hours that the job had" {
    profile fitting "$TAKES" cpu 500 sleep 4500
    batch -N2 --ntasks-per-node=3 --profile-mpi=summary --profile-mpi-dir=ill <<<"$TAKES cpu 500 sleep 4500"
    finish
    export REPORT=ill
    equal "$(findings_of ill)$(findings_of fitting)" "idle-nodes, idle-cores"
    contains "$(report_text)" "Ask for --nodes=1, or start the program with srun."
    contains "$(report_text)" "Ask for --ntasks=1 --cpus-per-task=1"
    between '([.runs[].findings[].cpu_hours_at_stake] | add) / .totals.allocated_cpu_hours' 0.83 0.84
}

@test "memory near the limit or far below it is found, unless the user has not chosen the limit" {
    start near --mem=200 "$TAKES" private 190 sleep 4500
    start far --mem-per-cpu=3000 "$TAKES" private 190 sleep 4500
    start fitting --mem=400 "$TAKES" private 190 sleep 4500
    as_admin scontrol update PartitionName=main DefMemPerNode=3000
    start default "$TAKES" private 190 sleep 4500
    finish
    as_admin scontrol update PartitionName=main DefMemPerNode=0
    equal "$(findings_of near), $(findings_of far)" "memory-limit, memory-excess"
    contains "$(REPORT=far report_text)" "Ask for --mem=300M in place of --mem-per-cpu."
    equal "$(REPORT=default summary .totals.memory_limit_bytes)" $((3000 * 1024 * 1024))
    equal "$(findings_of fitting)$(findings_of default)" ""
}

@test "a time limit far above the need is found, unless it fits or the user has not chosen it" {
    start far --time=10:00:00 sleep 4.1
    start fitting --time=30 sleep 4.1
    printf '%s\n' '#!/bin/sh' '#SBATCH -t 1-0' 'sleep 4.1' |
        as_user sbatch --export=HOME --profile-mpi=summary --profile-mpi-dir=script
    as_admin scontrol update PartitionName=main DefaultTime=10:00:00
    start default sleep 4.1
    start failed --time=10:00:00 sh -c 'sleep 4.1; exit 1'
    finish
    as_admin scontrol update PartitionName=main DefaultTime=INFINITE
    equal "$(findings_of far), $(findings_of script)" "time-excess, time-excess"
    contains "$(REPORT=far report_text)" "The job asked for --time=10:00:00, and was done within 1 minute."
    contains "$(REPORT=script report_text)" "Ask for --time=0:05:00."
    equal "$(REPORT=default summary .job.time_limit_s)" 36000
    equal "$(findings_of fitting)$(findings_of default)$(findings_of failed)" ""
}

@test "healthy LAMMPS and GROMACS runs draw no advice, with set-up commands and a PME rank" {
    sed 's/^run.*/timer timeout 5 every 10\nrun 1000000/' /usr/share/lammps/examples/melt/in.melt >in.melt
    start lammps -N1 -n2 lmp -in in.melt -log none -screen none
    finish
    cp "$CHECKOUT/tests/programs/water" .
    as_user sbatch -N1 -n2 --profile-mpi=summary --profile-mpi-dir=gromacs water 0 1
    EVENTUALLY_SECONDS=120 wait_for_jobs
    equal "$(REPORT=lammps summary '.runs[0].mpi.span_s > 4')" true
    equal "$(REPORT=gromacs summary '[.job.state, .runs[].mpi.worlds, (.runs[1:][].mpi.span_s > 4)]')" \
        '["COMPLETED",4,1,1,true,true]'
    equal "$(findings_of lammps)$(findings_of gromacs)" ""
}

@test "an idle GPU is found, and a busy one is not" {
    "$CHECKOUT/tests/e2e/system_tree" system
    configure "system_root=$PWD/system"
    as_user env SLURM_STEP_GPUS=0 srun --profile-mpi=summary --profile-mpi-dir=busy sleep 4.1
    echo 0 >system/sys/class/drm/card0/device/gpu_busy_percent
    as_user env SLURM_STEP_GPUS=0 srun --profile-mpi=summary --profile-mpi-dir=idle sleep 4.1
    equal "$(findings_of busy)$(findings_of idle)" idle-gpus
}

@test "ranks that wait for one that never comes are a hang, and not an imbalance" {
    start ill -n3 "$RING" 1 stall
    eventually test -e hanging
    sleep 11
    as_user scancel --me
    finish
    equal "$(findings_of ill)" "hang 2"
    contains "$(REPORT=ill report_text)" "Find out what kept rank 2 outside MPI"
}

@test "a site can turn a finding off, and add its own link" {
    configure 'help_url = https://hpc.example/help/%f'
    start linked -n2 "$JOBPROF_PROGRAMS/mpich/job_ring" 1
    finish
    contains "$(REPORT=linked report_text)" "See https://hpc.example/help/one-rank-worlds"
    configure 'disabled_findings = idle-*, One-Rank-Worlds'
    start silent -n2 "$JOBPROF_PROGRAMS/mpich/job_ring" 1
    finish
    equal "$(findings_of silent)" ""
}

@test "threads that crowd one CPU are found, by binding or by number; sleeping threads are not" {
    cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
    profile bound -c2 taskset --cpu-list "$cpu" "$TAKES" spinners 2 sleep 4500
    profile free -c2 "$TAKES" spinners 2 sleep 4500
    finish
    profile many "$TAKES" spinners 4 sleep 4500
    profile asleep "$TAKES" spinners 1 threads 20 sleep 4500
    finish
    equal "$(findings_of bound), $(findings_of many)" "narrow-binding, too-many-threads"
    contains "$(REPORT=many report_text)" "or ask for --cpus-per-task=4."
    equal "$(findings_of free | sed s/idle-cores//)$(findings_of asleep)" ""
}

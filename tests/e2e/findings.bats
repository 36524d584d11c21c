#!/usr/bin/env bats
# The findings that weigh how ranks and threads spend their time, which takes a quiet machine.
# tests/unit/findings.c has each rule's thresholds; these show that real jobs reach the rules.
# shellcheck disable=SC2016 # the jobs expand their own variables
# shellcheck disable=SC2030,SC2031 # each test names its own REPORT

bats_require_minimum_version 1.5.0
load helpers
load jobs
load findings

# bats test_tags=slow
@test "a late rank is named with its node, cost and remedy; a manager and unlike ranks are not" {
    start ill --profile-mpi=backtrace --nodelist=n1 -n4 "$HABITS" late 1
    start healthy -n4 "$HABITS" late 0
    start manager -n4 "$HABITS" manager 0
    start unlike -n4 "$HABITS" unlike 0
    finish
    export REPORT=ill
    assert_valid_summary
    equal "$(findings_of ill)" "load-imbalance 3"
    [[ $(report_text) =~ ". Rank 3 (node n1) works 1."[4-7]"x as long as the median rank ("[^\)]*"), \
and the others wait in MPI_Allreduce. The slow work comes before the MPI_Allreduce in "[a-z_]+" (habits.c:" ]]
    # Even work would take (3 * 100 + 160) / 4 ms in place of 160.
    between '.runs[0] | (.findings[] | select(.rank_set).cpu_hours_at_stake) / .allocated_cpu_hours' 0.1 0.3
    assert_no_findings healthy manager unlike
}

@test "a node whose ranks are the slow ones is named, and ranks across nodes are an imbalance" {
    start ill -N2 -n4 --ntasks-per-node=2 "$HABITS" late 2
    start across -N2 -n4 --distribution=cyclic "$HABITS" late 2
    finish
    equal "$(findings_of ill)" "slow-node 2-3"
    contains "$(REPORT=ill report_text)" "Try --exclude=n2."
    equal "$(REPORT=ill summary '.runs[0].findings[] | select(.id == "slow-node").node')" n2
    equal "$(findings_of across)" "load-imbalance 2-3"
}

# bats test_tags=slow
@test "a serial part on rank 0, and a busy majority, are imbalances" {
    start serial -n3 "$HABITS" serial 4
    start most -n5 "$HABITS" most 2
    finish
    equal "$(findings_of serial), $(findings_of most)" "load-imbalance 0, load-imbalance 2-4"
}

# Alone, since the time for which other jobs keep its ranks from a CPU is no loss of its own.
# bats test_tags=slow
@test "an imbalance that moves from rank to rank is an imbalance" {
    start turns -n4 "$HABITS" turns 12
    finish
    equal "$(findings_of turns)" load-imbalance
    contains "$(REPORT=turns report_text)" "different ranks are late."
}

# bats test_tags=slow
@test "runs under mpirun, and CPUs that srun leaves out, get their findings too" {
    script() { as_user sbatch --profile-mpi=summary --profile-mpi-dir="$1" "${@:3}" --wrap="$2"; }
    script crowded "mpirun --bind-to none $HABITS spin 3" --nodelist=n1 -n1
    # MPICH 5 refuses to start under Open MPI's launcher.
    mixed="mpirun.openmpi $JOBPROF_PROGRAMS/mpich/job_ring 1" own=MPICH
    as_user sh -c "$mixed" || mixed="mpirun.mpich $RING 1" own="Open MPI"
    script wrong "$mixed" --nodelist=n1 -n2
    script idle "mpirun -n 1 $HABITS late 0" --nodelist=n2 -n4
    wait_for_jobs
    script left-out "srun -n1 --exact sleep 4.5" --nodelist=n1 -n4
    script given "srun -n4 sleep 4.5" --nodelist=n2 -n4
    wait_for_jobs
    equal "$(findings_of crowded), $(findings_of wrong), $(findings_of idle), $(findings_of left-out)" \
        "too-many-threads, one-rank-worlds, idle-cores, unused-cpus"
    contains "$(REPORT=wrong report_text)" "Start it with the mpirun of its own MPI, $own"
    contains "$(REPORT=left-out report_text)" "The job held 4 CPUs, and srun gave this run only 1."
    assert_no_findings given
}

# bats test_tags=slow
@test "a loss in MPI is put down to its cause" {
    for habit in barriers:100000:barriers polls:500000:polling crumbs:100000:small-messages \
        loads:100:communication-bound writes:60:mpi-io; do
        IFS=: read -r name amount id <<<"$habit"
        start "$name" -N1 -n2 "$HABITS" "$name" "$amount"
        start "no-$name" -N1 -n2 "$HABITS" "$name" 0
        finish
        equal "$(findings_of "$name")" "$id"
        assert_no_findings "no-$name"
    done
}

# bats test_tags=slow
@test "a sparse all-to-all and one that floods a rank are found, and even ones are not" {
    for pair in ring:mesh:8:3000:sparse-alltoall funnel:shuffle:3:300:"uneven-data 2"; do
        IFS=: read -r ill healthy ranks amount found <<<"$pair"
        start "$ill" --profile-mpi=counts -N1 -n"$ranks" "$HABITS" "$ill" "$amount"
        start "$healthy" --profile-mpi=counts -N1 -n"$ranks" "$HABITS" "$healthy" "$amount"
        finish
        equal "$(findings_of "$ill")" "$found"
        # It spends as long in MPI, but for no such reason. On a fast machine its calls are a flood.
        equal "$(findings_of "$healthy" | sed s/small-messages/communication-bound/)" communication-bound
    done
    contains "$(REPORT=ring report_text)" "a rank sends to only 2 of the 7 others"
    contains "$(REPORT=funnel report_text)" "Rank 2 gets 100% of the data in "
}

# bats test_tags=slow
@test "healthy LAMMPS and GROMACS runs draw no advice, but one PME rank of two is too many" {
    sed 's/^run.*/timer timeout 5 every 10\nrun 1000000/' /usr/share/lammps/examples/melt/in.melt >in.melt
    start lammps -N1 -n2 lmp -in in.melt -log none -screen none
    finish
    cp "$CHECKOUT/tests/programs/water" .
    as_user sbatch -N1 -n2 --profile-mpi=summary --profile-mpi-dir=gromacs water 0 1
    EVENTUALLY_SECONDS=120 wait_for_jobs
    equal "$(REPORT=gromacs summary '[.job.state, .runs[].mpi.worlds, (.runs[1:][].mpi.span_s > 4)]')" \
        '["COMPLETED",4,1,1,true,true]'
    assert_no_findings lammps
    equal "$(REPORT=gromacs summary '[.runs[] | [.findings[].id] - ["cpu-contention"]]')" '[[],[],["load-imbalance"]]'
    contains "$(REPORT=gromacs report_text)" "The ranks have different roles"
}

# bats test_tags=slow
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
    assert_no_findings free asleep
}

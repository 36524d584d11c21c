#!/usr/bin/env bats
# A node that is lost, on a cluster of its own.

bats_require_minimum_version 1.5.0
load helpers
load jobs

setup() {
    needs_own_mounts
    export JOBPROF_CLUSTER=${JOBPROF_CLUSTER%/*}/own-cluster
    install -d --mode=755 "$JOBPROF_CLUSTER"
    export PLUGSTACK="optional $JOBPROF_PREFIX/lib/jobprof/spank_jobprof.so \
spool_dir=$JOBPROF_CLUSTER/jobprof-spool"
    "$CHECKOUT/scripts/cluster" up 3>&-
    enter_new_folder
}

teardown() {
    [[ $JOBPROF_CLUSTER == */own-cluster ]] || return 0
    "$CHECKOUT/scripts/cluster" down
    rm -rf "$JOBPROF_CLUSTER"
}

@test "a job that loses a node has the other's counts, and names the node and its ranks" {
    id=$(as_user sbatch --parsable --no-requeue -N2 --ntasks-per-node=2 --profile-mpi=summary \
        --wrap="srun --mpi=pmix $RING 10 hang")
    eventually test -e hanging
    # All of n2's processes, and no others, are in its slurmd's network namespace.
    mapfile -t pids < <(pgrep --ns "$(<"$JOBPROF_CLUSTER/run/n2/pid")" --nslist net)
    kill -STOP "${pids[@]}"
    kill -KILL "${pids[@]}"
    as_admin scontrol update NodeName=n2 State=down Reason=lost
    EVENTUALLY_SECONDS=90 eventually grep --quiet NODE_FAIL "jobprof-$id/summary.json"
    assert_valid_summary
    equal "$(calls_of MPI_Sendrecv)" 20
    equal "$(summary '[.per_node[].state]')" '["used","missing"]'
    for text in "a node failed" "Data is missing from n2" "no record of rank 2-3" \
        "ranks 0-1 in MPI_Barrier"; do
        contains "$(report_text)" "$text"
    done
}

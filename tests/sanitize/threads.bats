#!/usr/bin/env bats
# The threaded programs on a back end that was built with TSan. MPICH itself was not, so TSan is told
# to pass over what it does, but for its locks.

bats_require_minimum_version 1.5.0
load ../e2e/helpers
load ../e2e/mpi

PROGRAMS=$JOBPROF_PROGRAMS/tsan

setup_file() {
    mkdir -p "$PROGRAMS"
    for program in threads per_call; do
        mpicc.mpich -O1 -g -w -pthread -fsanitize=thread "$CHECKOUT/tests/programs/$program.c" \
            -o "$PROGRAMS/$program"
    done
}

# in_modes MODES RANKS PROGRAM CASE. TSan cannot cope with the widest address randomisation.
in_modes() {
    TEST_MODES=$1 profile_on mpich "$2" env UCX_MEM_EVENTS=no \
        TSAN_OPTIONS="log_path=$SANITIZER_REPORTS/report ignore_noninstrumented_modules=1" \
        setarch --addr-no-randomize "$PROGRAMS/$3" "$4"
    equal "$(summary '.runs[0] | [.complete, .mpi.functions.MPI_Finalize.calls]')" "[true,$2]"
}

all_cases_in() {
    for case in at_once short_lived handed_over forked; do
        in_modes "$1" 1 threads "$case"
    done
    in_modes "$1" 2 per_call threads
}

@test "the back end is instrumented" {
    contains "$(nm --dynamic "$JOBPROF_PREFIX/lib/jobprof/backend-mpich.so")" __tsan_write8
}

@test "threads have no race in the summary mode" {
    all_cases_in summary
}

@test "threads have no race in the per-call modes" {
    all_cases_in counts,timings,backtrace
}

@test "threads have no race in the trace mode" {
    all_cases_in trace
}

#!/usr/bin/env bats
# A program whose MPI is static cannot tell that it is profiled, or that it was relinked.

load helpers
load harmless
load static

setup() {
    needs_static_mpich
    enter_folder_with_capture
}

# With its other transports, UCX opens more descriptors on some runs than on others.
SOLVER=(env UCX_TLS=self ./solver)

# How many files ./solver opens or makes without a profile.
files_used() {
    as_user strace -o calls -e trace=%file -e status=successful "${SOLVER[@]}" >/dev/null &&
        grep -c . calls
}

@test "a relinked program is as before without a profile, and harmless under another release" {
    link_as wholly solver "$SOURCES/state.c"
    as_user ./capture before "${SOLVER[@]}"
    before=$(files_used)
    relink_as wholly solver "$SOURCES/state.c"
    unchanged 0 "${SOLVER[@]}"
    counted 1
    equal "$(<alone.out)" "$(<before.out)"
    equal "$(files_used)" "$before"

    unchanged 0 env JOBPROF_RELEASE=0.0.1 "${SOLVER[@]}"
    is_not_counted "solver was linked for another release of jobprof"
}

@test "a relinked program keeps its own names, its constructors and another profiler" {
    relink_as partly solver "$SOURCES"/../static/{meet,namesakes}.c
    unchanged 0 ./solver
    equal "$(<alone.out)" "the tool saw 3 barriers, and the sum is 6"
    counted 3
    equal "$(summary '.runs[0].complete')" true
}

# bats test_tags=slow
@test "a shared library's calls to the program's static MPI are counted" {
    echo 'int meet(void); int main(void) { MPI_Init(0, 0); meet(); return MPI_Finalize(); }' >main.c
    for binding in lazy now; do
        compile_for_stub ../static/meet.c libmeet.so -shared -fPIC -Dmain=meet "-Wl,-z,$binding"
        relink_as partly solver -include mpi.h main.c libmeet.so "-Wl,-rpath,$PWD"
        unchanged 0 ./solver
        counted 3
    done
}

@test "a program that was not relinked is unchanged by samples, and its report has the remedy" {
    link_as wholly solver "$SOURCES/barriers.c"
    TEST_MODES=sample unchanged 0 mpirun.mpich -n 2 ./solver
    equal "$(<preloaded.out)" "sum 2.50"
    is_not_counted "has its MPI linked in statically"
}

# bats test_tags=slow
@test "a relinked program that loses the preload is unchanged, and the report says so" {
    relink_as partly solver "$SOURCES/barriers.c"
    unchanged 0 env -u LD_PRELOAD ./solver
    report_blames "solver uses MPI, but was not seen to start it"
}

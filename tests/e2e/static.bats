#!/usr/bin/env bats
# Programs whose MPI is linked in statically: with the flags of `jobprof link-flags`, and without.

bats_require_minimum_version 1.5.0
load helpers
load harmless
load static

PROGRAMS=$CHECKOUT/tests/programs

setup() {
    needs_static_mpich
    enter_folder_with_capture
}

# profile_with MODES RANKS COMMAND...
profile_with() {
    rm -rf jobprof-*/
    as_user jobprof run --profile-mpi="$1" -- mpirun.mpich -n "${@:2}" >output 2>&1 </dev/null || {
        cat output >&2
        return 1
    }
}

# All that does not depend on time: calls, bytes, and what is missing. Only the backtrace mode lists
# every call site, and only the costliest of those have their stacks.
exact_figures() {
    summary '.runs[] | .complete, .ranks,
        (.mpi.functions | to_entries | sort_by(.key)[] |
            [.key, (.value | .calls, .bytes_sent, .bytes_received, .sizes)]),
        (select(.modes | index("backtrace")) | .call_sites |
            (map([.function, .caller, .line, .calls]) | sort[]), ([.[].stack[].caller] - ["main"])),
        ([.missing[].what | select(test("calls|ranks|trace|stacks"))] | sort)'
}

# same_as_shared MODES RANKS WAYS SOURCE_OR_OPTION...; ARGUMENT is for the program.
same_as_shared() {
    local modes=$1 ranks=$2 way mode
    local -A expected
    link_as shared shared "${@:4}"
    for mode in $modes; do
        profile_with "$mode" "$ranks" ./shared ${ARGUMENT:+"$ARGUMENT"}
        expected[$mode]=$(exact_figures)
        contains "${expected[$mode]}" "[\"MPI_Finalize\",$ranks,"
    done
    for way in $3; do
        relink_as "$way" relinked "${@:4}"
        for mode in $modes; do
            echo "linked $way, with $mode:"
            profile_with "$mode" "$ranks" ./relinked ${ARGUMENT:+"$ARGUMENT"}
            equal "$(exact_figures)" "${expected[$mode]}"
        done
    done
}

@test "link-flags gives the archive for the compiler's MPI" {
    contains "$(as_user jobprof link-flags --mpicc=mpicc.openmpi)" /libjobprof-openmpi.a
    contains "$(as_user env MPICC=mpicc.mpich jobprof link-flags)" /libjobprof-mpich.a
    equal "$(as_user jobprof link-flags --abi=mpich)" "$(as_user jobprof link-flags --mpicc=mpicc.mpich)"
}

@test "link-flags prints no flags where it cannot tell the MPI, and says what to do" {
    mkdir odd
    touch odd/mpi.h
    while IFS='|' read -r compiler cause; do
        run -1 --separate-stderr as_user jobprof link-flags --mpicc="$compiler" </dev/null
        equal "$output" ""
        # shellcheck disable=SC2154 # run sets it
        contains "$stderr" "$cause"
        contains "$stderr" "--abi=ABI"
    done <<'END'
absent|"absent" cannot be run
gcc|"gcc" finds no mpi.h
gcc -Iodd|is of none that jobprof knows
END
    run -2 as_user jobprof link-flags --abi=lam
    contains "$output" 'unknown ABI "lam"'
}

@test "the archives define no name but those of their entries" {
    names=$(nm --extern-only --defined-only --format=just-symbols "$JOBPROF_PREFIX"/lib/jobprof/static/*.a)
    contains "$names" __wrap_MPI_Send
    run -1 grep --invert-match --extended-regexp '^(__wrap_\w+|.*:|)$' <<<"$names"
}

@test "a relinked C program has the figures that it has with the shared MPI, and none twice" {
    same_as_shared counts,backtrace 3 "partly wholly shared" "$PROGRAMS/bindings.c"
    equal "$(summary '.runs[0].mpi.functions.MPI_Send | [.calls, .bytes_sent]')" "[3,24]"
    contains "$(exact_figures)" '["MPI_Send","point_to_point",8,3]'
}

@test "a relinked Fortran program has those figures too, with its own lines" {
    same_as_shared backtrace 3 wholly "$PROGRAMS/bindings.F90" -DBINDING_mpi_f08
    contains "$(exact_figures)" '["MPI_Isend","bindings",31,3]'
}

# bats test_tags=slow
@test "each Fortran binding is counted, whichever way it is linked" {
    for binding in mpifh mpi mpi_f08; do
        same_as_shared backtrace 3 "partly wholly shared" "$PROGRAMS/bindings.F90" \
            -fallow-argument-mismatch "-DBINDING_$binding"
    done
}

# bats test_tags=slow
@test "each mode has the figures that it has with the shared MPI" {
    same_as_shared "summary timings backtrace timeline sample io trace" 3 "partly wholly" \
        "$PROGRAMS/bindings.c"
    contains "$(as_user jobprof export --format=paje jobprof-*/)" MPI_Alltoallw
}

# bats test_tags=slow
@test "calls from callbacks are counted, and those that MPI makes for its files are not" {
    ARGUMENT=callbacks same_as_shared summary 2 "partly wholly" "$PROGRAMS/communicators.c"
    ARGUMENT=interleaved same_as_shared summary 2 "partly wholly" "$PROGRAMS/files.c"
}

# bats test_tags=slow
@test "other linkers and ways to link give the same figures" {
    for option in -fuse-ld=gold -flto -no-pie -Wl,--gc-sections; do
        same_as_shared backtrace 3 partly "$PROGRAMS/bindings.c" "$option"
    done
    if command -v ld.lld; then
        same_as_shared backtrace 3 "partly wholly shared" "$PROGRAMS/bindings.c" -fuse-ld=lld
    fi
}

# bats test_tags=slow
@test "the flags for an MPI that lacks a function leave it out" {
    mkdir older
    mpicc.mpich -E -dD -x c -include mpi.h /dev/null | sed 's/MPI_Send_c(/absent(/' >older/mpi.h
    read -ra flags < <(as_user jobprof link-flags --mpicc="gcc -Iolder")
    contains "${flags[*]}" --wrap=MPI_Send,
    lacks "${flags[*]}" MPI_Send_c
    link_as partly solver "$SOURCES/barriers.c" "${flags[@]}"
    unchanged 0 ./solver
    counted 3
}

@test "a program with -static is counted under srun, and names the modes that it cannot have" {
    relink_as wholly solver "$PROGRAMS/static/share.c" -fopenmp
    as_user srun --mpi=pmi2 -N1 -n2 --profile-mpi=io ./solver 0
    counted 80
    report_blames "solver is statically linked"
    report_blames "solver has its OpenMP runtime linked in statically"
    equal "$(summary '.runs[0].budget.openmp_s')" null
}

@test "a relinked program's MPI and its shared OpenMP are of one rank" {
    relink_as partly solver "$PROGRAMS/static/share.c" -fopenmp
    as_user srun --mpi=pmi2 -N1 -n1 -c2 --profile-mpi=summary ./solver 0
    counted 40
    equal "$(summary '[.runs[] | .ranks, .openmp.threads]')" "[1,2]"
}

# bats test_tags=slow
@test "a relinked program's fatal error has its rank, call and line" {
    line=$(grep -n --fixed-strings '/* the error */' "$PROGRAMS/fails.c" | cut -d: -f1)
    for way in partly wholly; do
        rm -rf jobprof-*/
        relink_as "$way" solver "$PROGRAMS/fails.c"
        run ! as_user srun --mpi=pmi2 -N1 -n2 --kill-on-bad-exit --profile-mpi=summary ./solver error
        eventually summary .
        equal "$(summary '.runs[0].failure | [.rank, .cause, .call, .place.line]')" \
            "[1,\"mpi-error\",\"MPI_Send\",$line]"
    done
}

@test "a program that was not relinked gets its MPI share from samples, labelled as an estimate" {
    link_as partly solver "$PROGRAMS/static/share.c"
    as_user srun --mpi=pmi2 -N1 -n1 --profile-mpi=sample ./solver 0.6
    between '.runs[0].budget | .mpi_s / (.mpi_s + .compute_s)' 0.35 0.65
    equal "$(summary '[.budget.mpi_estimated, .runs[0].budget.mpi_estimated, .runs[0].mpi]')" "[true,true,null]"
    contains "$(report_text)" "MPI, est."
    contains "$(report_text)" "of the cores' time went to MPI, by samples"
    is_not_counted "solver has its MPI linked in statically"
    as_user jobprof run --profile-mpi-dir=other -- true
    contains "$(as_user jobprof diff jobprof-*/ other | tr '\n' ' ')" "A's time in MPI is only estimated"
}

# bats test_tags=slow
@test "light samples give that share too, even of a program that only a script knows" {
    as_user mkdir bin
    link_as wholly bin/solver "$PROGRAMS/static/share.c"
    as_user jobprof run -- sh -c 'cd bin && ./solver 3'
    between '.runs[0].budget | .mpi_s / (.mpi_s + .compute_s)' 0.3 0.7
    is_not_counted "solver has its MPI linked in statically"
}

# bats test_tags=slow
@test "the estimate takes in the kernel's time of an MPI that polls there" {
    link_as partly solver "$PROGRAMS/static/share.c"
    as_user env UCX_TLS=tcp,self srun --mpi=pmi2 -N1 -n2 --profile-mpi=summary ./solver 3
    between '.runs[0].budget | .mpi_s / (.mpi_s + .compute_s)' 0.35 0.7
}

@test "a stripped program that was not relinked gets no estimate, but the cause and the remedy" {
    link_as partly solver "$PROGRAMS/static/share.c" -s -fopenmp
    as_user jobprof run --profile-mpi=sample -- sh -c './solver 0.2; true'
    equal "$(summary '.runs[0].budget | [.mpi_s, .mpi_estimated]')" "[null,null]"
    is_not_counted "solver has its MPI linked in statically"
}

#!/usr/bin/env bats
# Everyday programs, and programs built or started in unusual ways, do not notice the injector.

load helpers
load harmless

setup() {
    enter_folder_with_capture
}

# barriers_built_with OPTION...
barriers_built_with() {
    local mpi
    for mpi in openmpi mpich; do
        compile "mpicc.$mpi" barriers.c barriers "$@"
        unchanged 0 ./barriers
        counted 3
    done
}

front_library() {
    run_preloaded true
    grep --only-matching --max-count=1 "/.*/$FRONT_NAME" preloaded.maps
}

@test "the front library needs glibc 2.17 at most" {
    versions=$(readelf --version-info "$(front_library)" | sed -n '/^Version needs/,$p' |
        grep --only-matching 'GLIBC_[^ ]*')
    [ -n "$versions" ]
    equal "$(printf '%s\n' "$versions" GLIBC_2.17 | sort --version-sort | tail -n1)" GLIBC_2.17
}

@test "the front library links libc alone" {
    needed=$(objdump --private-headers "$(front_library)" | awk '$1 == "NEEDED" { print $2 }')
    equal "$needed" libc.so.6
}

@test "the front library exports gprof's hook, dlopen, prctl and glibc's ways to start and wait for a program, and no MPI name" {
    equal "$(nm --dynamic --defined-only --format=just-symbols "$(front_library)" |
        grep --invert-match --extended-regexp '^(GLIBC_|JOBPROF$|(f?exec|posix_spawn|system|popen|wait|prctl|dlopen)\w*@GLIBC_)')" \
        $'__gmon_start__\njobprof_attach_linked_1'
}

@test "shells are unchanged" {
    for shell in bash dash; do
        unchanged 7 "$shell" -c 'echo b a | tr " " "\n" | sort; (absent); trap; umask; exit 7'
    done
}

@test "a program that a signal kills is unchanged" {
    unchanged 141 sh -c 'kill -PIPE $$'
}

@test "compilers give the same warnings and the same program" {
    echo 'int main(void) { int unused; return 0; }' >warns.c
    printf 'integer unused\nend\n' >warns.f90
    for command in "gcc warns.c" "g++ warns.c" "gfortran warns.f90" "mpicc warns.c"; do
        unchanged 0 sh -c "$command -Wall && cksum a.out"
        contains "$(<preloaded.err)" unused
    done
}

@test "Python is unchanged" {
    unchanged 1 python3 -c 'import ctypes, os, sqlite3
print(os.listdir("/proc/self/fd"), hasattr(ctypes.CDLL(None), "MPI_Init"))
ctypes.CDLL("libabsent.so")'
    contains "$(<preloaded.out)" False
}

@test "Python with mpi4py is unchanged and counted" {
    unchanged 0 python3 -c 'from mpi4py import MPI; print(MPI.COMM_WORLD.Barrier())'
    counted 1
}

@test "a 32-bit program prints no loader error" {
    compile gcc plain.c plain -m32 || skip "the compiler cannot build 32-bit programs"
    ./plain &>/dev/null || [ $? = 3 ] || skip "the kernel cannot run 32-bit programs"
    rm own.maps
    unchanged 3 ./plain
    equal "$(<preloaded.out)" "pointers have 4 bytes"
    contains "$(<own.maps)" "$FRONT_NAME"
}

@test "a program built with -pg is counted and still writes its own profile" {
    barriers_built_with -pg
    rm gmon.out
    run_preloaded ./barriers
    contains "$(gprof --brief --flat-profile --display-unused-functions barriers)" main
}

@test "a program built with -fno-plt is unchanged and counted" {
    barriers_built_with -O2 -fno-plt
}

@test "a program linked with -z now is unchanged and counted" {
    barriers_built_with -Wl,-z,now,-z,relro
}

@test "a program that is not position-independent is unchanged and counted" {
    barriers_built_with -fno-pie -no-pie
}

@test "an ASan build starts, whatever ASAN_OPTIONS holds" {
    compile gcc plain.c plain -fsanitize=address
    unchanged 3 env ASAN_OPTIONS=detect_leaks=0 ./plain
    contains "$(<own.maps)" "$FRONT_NAME"
}

@test "a build with ASan linked in, as clang's is, starts too" {
    compile gcc plain.c plain -fsanitize=address -static-libasan
    for mode in summary io; do
        TEST_MODES=$mode unchanged 3 env ASAN_OPTIONS="detect_leaks=0:log_path=$PWD/$mode/log" ./plain
        contains "$(<own.maps)" "$FRONT_NAME"
    done
}

@test "an ASan build is counted, and no leak is ours" {
    compile mpicc.mpich barriers.c barriers -fsanitize=address
    unchanged 0 env ASAN_OPTIONS=detect_leaks=0 ./barriers
    counted 3
    # The MPI has leaks of its own, at addresses that vary.
    run_alone ./barriers
    run_preloaded ./barriers
    equal "$(grep SUMMARY preloaded.err)" "$(grep SUMMARY alone.err)"
}

@test "a TSan build is unchanged and counted" {
    compile mpicc.openmpi barriers.c barriers -fsanitize=thread
    # TSan cannot cope with the widest address randomisation, nor with the MPI's own locking and its
    # hooks in the C library.
    tsan=(env TSAN_OPTIONS=report_bugs=0 OMPI_MCA_memory=^patcher setarch --addr-no-randomize)
    as_user "${tsan[@]}" true || skip "address randomisation cannot be turned off"
    unchanged 0 "${tsan[@]}" ./barriers
    counted 3
}

@test "a TSan build whose threads end is unchanged where stacks are taken" {
    tsan=(env TSAN_OPTIONS=report_bugs=0 UCX_MEM_EVENTS=no setarch --addr-no-randomize)
    as_user "${tsan[@]}" true || skip "address randomisation cannot be turned off"
    compile mpicc.mpich crowd.c crowd -pthread -fsanitize=thread
    TEST_MODES=backtrace unchanged 0 "${tsan[@]}" ./crowd
    equal "$(summary '.runs[0].call_sites[] | select(.function == "MPI_Iprobe").caller')" poll_once
}

@test "gdb stops in an MPI function and shows its caller" {
    compile mpicc.mpich barriers.c barriers -g
    gdb=(gdb --batch --nx -iex 'set debuginfod enabled off')
    as_user "${gdb[@]}" -ex run -ex "quit \$_exitcode" true || skip "gdb may not trace here"
    cat >commands <<'END'
set logging file gdb.log
set logging redirect on
set logging enabled on
set breakpoint pending on
break PMPI_Allreduce
run
frame function main
set logging enabled off
print share
set logging enabled on
delete
continue
quit $_exitcode
END
    unchanged 0 "${gdb[@]}" --command=commands ./barriers
    contains "$(<preloaded.out)" "= 1.25"
    counted 3
}

@test "valgrind finds nothing more to complain of" {
    compile mpicc.mpich barriers.c barriers
    # UCX tries that transport out with a null pointer.
    unchanged 0 env UCX_TLS=^cma valgrind --quiet --log-file=valgrind.log --error-exitcode=9 ./barriers
    counted 3
}

@test "a program under env -i is unchanged, even if it keeps the preload" {
    compile mpicc.mpich barriers.c barriers
    unchanged 0 env -i ./barriers
    equal "$(calls_of MPI_Barrier)" 0
    contains "$(report_text)" "a program that the command names uses MPI, but was not seen to start it"
    # shellcheck disable=SC2016
    unchanged 0 sh -c 'exec env -i LD_PRELOAD="$LD_PRELOAD" ./barriers'
    equal "$(calls_of MPI_Barrier)" 0
}

@test "a program with closed standard streams is unchanged and counted" {
    compile mpicc.mpich barriers.c barriers
    unchanged 0 sh -c 'exec ./barriers silently <&- >&- 2>&-'
    counted 3
}

@test "jobprof run leaves closed standard streams closed" {
    compile mpicc.mpich barriers.c barriers
    command='! [ -e /proc/self/fd/0 -o -e /proc/self/fd/1 -o -e /proc/self/fd/2 ] && ./barriers -'
    # shellcheck disable=SC2016
    as_user sh -c 'exec jobprof run -- sh -c "$0" <&- >&- 2>&-' "$command"
    counted 3
}

@test "a German locale reaches the program, but not the numbers in our files" {
    localedef --inputfile=de_DE --charmap=ISO-8859-1 "$PWD/de_DE"
    german=(env LOCPATH="$PWD" LC_ALL=de_DE)
    PROFILER=("${german[@]}" jobprof)
    compile mpicc.mpich barriers.c barriers
    unchanged 0 "${german[@]}" ./barriers
    equal "$(<preloaded.out)" "sum 1,25"
    counted 3
    equal "$(summary '.runs[0].elapsed_s | type')" number
    for format in ranks functions; do
        as_user "${PROFILER[@]}" export --format="$format" "$(report_folder)" >"$format.csv"
        equal "$(awk -F, '{ print NF }' "$format.csv" | sort --unique | wc --lines)" 1
    done
    grep --quiet 'MPI_Barrier.*,[0-9]*\.[0-9]' functions.csv
}

@test "errno, dlerror, descriptors and signals are as they would have been" {
    compile mpicc.mpich state.c state
    unchanged 0 ./state
    contains "$(<preloaded.out)" "at the start: errno"
    contains "$(<preloaded.out)" "after a call: errno 33, dlerror libabsent.so"
    counted 1
}

@test "an exception out of an error handler is caught, and counting goes on" {
    compile mpicxx.openmpi escape.cc escape
    unchanged 0 ./escape throw
    equal "$(<preloaded.out)" $'caught\ncaught'
    counted 4
    equal "$(calls_of MPI_Send)" 2
}

@test "a longjmp out of an error handler lands, and counting goes on" {
    for mpi in openmpi mpich; do
        compile "mpicxx.$mpi" escape.cc escape
        unchanged 0 ./escape jump
        equal "$(<preloaded.out)" $'jumped\njumped'
        counted 4
        equal "$(calls_of MPI_Send)" 2
    done
}

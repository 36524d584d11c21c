# shellcheck shell=bash
# Runs a command alone and preloaded, and requires that it cannot tell the difference.

SOURCES=$CHECKOUT/tests/programs/harmless
FRONT_NAME=libjobprof.so

enter_folder_with_capture() {
    enter_new_folder
    install --mode=755 "$SOURCES/capture" .
}

# compile COMPILER SOURCE OUTPUT OPTION...
compile() {
    "$1" -D_GNU_SOURCE -o "$3" "$SOURCES/$2" "${@:4}"
}

# compile_for_stub SOURCE OUTPUT OPTION...; with MPICH's header but not its library.
compile_for_stub() {
    local headers
    read -ra headers < <(pkg-config --cflags-only-I mpich)
    compile gcc "$@" "${headers[@]}"
}

# build_stub NAME OPTION...
# Makes libmpi_NAME.so, and barriers.c linked to it: the program NAME and the plugin NAME.so.
build_stub() {
    local library=libmpi_$1.so
    compile_for_stub stub.c "$library" -shared -fPIC -Wl,-soname,"$library" "${@:2}"
    compile_for_stub barriers.c "$1" "$library" -Wl,-rpath,"$PWD"
    compile_for_stub barriers.c "$1.so" -shared -fPIC "$library" -Wl,-rpath,"$PWD"
}

# Copies the installation to "install", for a test to damage.
copy_install() {
    as_user cp --recursive "$JOBPROF_PREFIX" install
}

run_alone() {
    as_user ./capture alone "$@"
}

# The report folder is that of the latest run. PROFILER may name what stands for `jobprof`.
run_preloaded() {
    rm -rf jobprof-*/ preloaded.*
    as_user "${PROFILER[@]:-jobprof}" run --profile-mpi="${TEST_MODES:-counts}" -- ./capture preloaded "$@" \
        2>profiler.err || {
        cat profiler.err >&2
        return 1
    }
    contains "$(<preloaded.maps)" "$FRONT_NAME"
}

same_results() {
    local result
    for result in out err status; do
        diff --unified "alone.$result" "preloaded.$result" >&2 || return
    done
}

# unchanged STATUS COMMAND...
# The status is given so that a command that fails in both runs does not pass.
unchanged() {
    local status=$1
    shift
    run_alone "$@"
    if ! equal "$(<alone.status)" "$status"; then
        cat alone.err >&2
        return 1
    fi
    run_preloaded "$@" && same_results
}

calls_of() {
    summary "[.runs[].mpi.functions.$1.calls // 0] | add // 0"
}

# counted BARRIERS; and the report admits to no gap in the MPI calls.
counted() {
    equal "$(calls_of MPI_Barrier)" "$1" &&
        equal "$(summary '[.runs[].missing[] | select(.what | test("calls|ranks"))]')" '[]'
}

# The cause is in the summary and in the text.
report_blames() {
    contains "$(summary '.runs[].missing[].why')" "$1" && contains "$(report_text)" "$1"
}

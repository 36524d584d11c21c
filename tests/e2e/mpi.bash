# shellcheck shell=bash
# Runs a program under jobprof on each MPI, and checks the figures of all. An MPI is the launcher
# mpirun.NAME and the programs in $JOBPROF_PROGRAMS/NAME. scripts/test-mpi sets JOBPROF_MPIS.

read -ra MPIS <<<"${JOBPROF_MPIS:-openmpi mpich}"

# profile_on MPI RANKS COMMAND...; leaves the report and the file "output" in a new folder.
# MPI_SETTING, if set, is a NAME=VALUE for its environment.
profile_on() {
    local mpi=$1 ranks=$2 options=() why
    shift 2
    if [[ $mpi == openmpi ]]; then
        options=(--oversubscribe)
    fi
    enter_new_folder
    if ! as_user env ${MPI_SETTING:+"$MPI_SETTING"} jobprof run --profile-mpi="${TEST_MODES:-counts}" -- \
        "mpirun.$mpi" "${options[@]}" -n "$ranks" "$@" </dev/null >output 2>errors; then
        echo "$* failed on $mpi:" >&2
        cat output errors >&2
        return 1
    fi
    why=$(sed --quiet 's/^skip: //p' output)
    if [[ -n $why ]]; then
        SKIPPED+="${SKIPPED:+; }$mpi: $why"
    else
        PROFILES+=("$mpi $PWD")
    fi
}

# profile RANKS PROGRAM ARGUMENT...; skips the test if the program can run on no MPI.
profile() {
    local ranks=$1 program=$2 mpi
    shift 2
    PROFILES=()
    SKIPPED=
    for mpi in "${MPIS[@]}"; do
        profile_on "$mpi" "$ranks" "$JOBPROF_PROGRAMS/$mpi/$program" "$@"
    done
    ((${#PROFILES[@]} > 0)) || skip "$SKIPPED"
    [[ -z $SKIPPED ]] || echo "# not on $SKIPPED" >&3
}

# Runs a command in the folder of each profile.
on_each() {
    local profile
    ((${#PROFILES[@]} > 0))
    for profile in "${PROFILES[@]}"; do
        cd "${profile#* }" || return
        echo "on ${profile%% *}:"
        "$@"
    done
}

# Works out the arithmetic in a table's cells after the first, and drops comments.
evaluate() {
    local cells cell
    sed 's/#.*//' | while read -ra cells; do
        ((${#cells[@]} > 0)) || continue
        printf %s "${cells[0]}"
        for cell in "${cells[@]:1}"; do
            printf ' %d' "$((cell))"
        done
        echo
    done | sort
}

# function_rows REGEX [RUN]; a row is the name without MPI_, calls, bytes out and bytes in.
function_rows() {
    summary ".runs[${2:-0}].mpi.functions | to_entries[] | [.key[4:], (.value | .calls,
        .bytes_sent + .bytes_written, .bytes_received + .bytes_read)] | join(\" \")" |
        grep --extended-regexp --invert-match '^(Init_thread|Finalize) ' |
        grep --extended-regexp "$1" | sort
}

export_rows() {
    as_user jobprof export --format="$1" "$(report_folder)" | tail --lines=+2 |
        cut --delimiter=, --fields="$2" --output-delimiter=' ' | sort
}

prints() {
    local expected=$1
    shift
    equal "$("$@")" "$expected"
}

# These read the expected table from stdin.

# All functions but MPI_Init_thread and MPI_Finalize, so that a phantom call shows.
functions_are() {
    on_each prints "$(evaluate)" function_rows .
}

# All functions that moved bytes.
bytes_are() {
    on_each prints "$(evaluate)" function_rows '^[^ ]+ [0-9]+ .*[1-9]'
}

# A row is the source, the destination, messages and bytes.
pairs_are() {
    on_each prints "$(evaluate)" export_rows pairs 1-4
}

# A row is the rank, bytes sent and bytes received.
ranks_are() {
    on_each prints "$(evaluate)" export_rows ranks 1,7,8
}

# summary_is JQ_FILTER EXPECTED
summary_is() {
    on_each prints "$2" summary "$1"
}

# sizes_are FUNCTION JSON
sizes_are() {
    summary_is ".runs[0].mpi.functions.MPI_$1.sizes" "$2"
}

# missing_is WORDS true|false: whether the first run says that something like this was not measured.
missing_is() {
    summary_is ".runs[0].missing | any(.what | contains(\"$1\"))" "$2"
}

# skip_if_emulated WHY; scripts/test-arm64 sets the variable.
skip_if_emulated() {
    [[ -z ${host_alias:-} ]] || skip "under qemu-user, $1"
}

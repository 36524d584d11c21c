# shellcheck shell=bash
# What all end-to-end tests share. scripts/test sets the JOBPROF_* variables.

CHECKOUT=$(realpath "$BATS_TEST_DIRNAME/../..")

# Runs a command inside the cluster as the job user, in the current directory.
as_user() {
    timeout --kill-after=5 "${TEST_TIMEOUT:-120}" "$CHECKOUT/scripts/cluster" run "$@"
}

as_admin() {
    timeout --kill-after=5 "${TEST_TIMEOUT:-120}" "$CHECKOUT/scripts/cluster" admin "$@"
}

# Goes to a new folder that the job user owns.
enter_new_folder() {
    cd "$(as_user mktemp --directory --tmpdir="$JOBPROF_CLUSTER/work")" || return
}

has_cgroups() {
    [[ $(<"$JOBPROF_CLUSTER/cgroups") != none ]]
}

needs_cgroups() {
    has_cgroups || skip "the nodes have no cgroups here"
}

# needs_conda NAME; scripts/test has put those programs in $JOBPROF_CONDA/NAME, if it could.
needs_conda() {
    [[ -e ${JOBPROF_CONDA:-}/$1.specs ]] ||
        skip "$(cat "${JOBPROF_CONDA:-}/$1.missing" 2>/dev/null || echo "$1 was not installed from conda-forge")"
}

# The one report folder here, unless REPORT names another.
report_folder() {
    local folders=(jobprof-*/)
    if [[ -z ${REPORT:-} && (${#folders[@]} != 1 || ! -d ${folders[0]}) ]]; then
        echo "expected one report folder, found: ${folders[*]}" >&2
        return 1
    fi
    echo "${REPORT:-${folders[0]%/}}"
}

# Bash forgets that a command has failed once its output is an argument, as in equal "$(summary …)".
# So what cannot read a report prints this, and no assertion below accepts a text that holds it.
UNREAD='<the report could not be read>'

unread() {
    echo "$UNREAD"
    return 1
}

# were_read TEXT...
were_read() {
    [[ $* != *"$UNREAD"* ]] && return
    echo "a report is missing, or a filter has failed on it: $*" >&2
    return 1
}

# summary JQ_FILTER
summary() {
    local file
    file=$(report_folder)/summary.json && [[ -s $file ]] || unread || return
    # From 1.7 on, jq prints 1.0 as it was written, unless it has done arithmetic on it.
    jq --compact-output --raw-output "(.. | numbers) |= . + 0 | $1" "$file" || unread
}

# The report's text on one line, so that a test need not know where it wraps.
report_text() {
    tr -s ' \n' '  ' <"$(report_folder)/report.txt" || unread
}

# equal ACTUAL EXPECTED; srun's two lines on a wait for the last job's epilog do not count.
equal() {
    were_read "$@" || return
    [[ $1 == "$2" ]] && return
    [[ $1 == "srun: job "*" queued and waiting for resources"$'\n'* && $(tail -n +3 <<<"$1") == "$2" ]] &&
        return
    diff --unified --label expected --label actual <(echo "$2") <(echo "$1") >&2
    return 1
}

# between JQ_FILTER LEAST MOST
between() {
    equal "$(summary "$1 | if . != null and . >= $2 and . <= $3 then \"within\" else . end")" within
}

# contains TEXT PART
contains() {
    were_read "$@" || return
    [[ -n $2 && $1 == *"$2"* ]] && return
    printf 'expected "%s" in:\n%s\n' "$2" "$1" >&2
    return 1
}

# lacks TEXT PART; an empty text proves nothing, and fails.
lacks() {
    were_read "$@" || return
    [[ -n $1 && $1 != *"$2"* ]] && return
    printf 'expected a text without "%s", and got:\n%s\n' "$2" "$1" >&2
    return 1
}

# Repeats a command until it succeeds, for up to 30 s or EVENTUALLY_SECONDS.
eventually() {
    local deadline=$((SECONDS + ${EVENTUALLY_SECONDS:-30}))
    until "$@" &>/dev/null; do
        if ((SECONDS > deadline)); then
            "$@"
            return
        fi
        sleep 0.1
    done
}

# shellcheck shell=bash
# The outside judges of exported traces. Each fails if its format's reader finds fault, and prints
# what that has read.

# judge_paje FILE; prints pj_dump's rows, with the extra fields:
#   State, CONTAINER, STATE, START, END, LENGTH, DEPTH, NAME[, MsgSize[, SendMark] or Calls]
#   Link, root, LINK, START, END, LENGTH, VALUE, FROM, TO, KEY, Size, Mark
judge_paje() {
    local rows
    rows=$(pj_dump --user-defined --float-precision=9 "$1") || return
    # pj_dump takes a link that ends before it starts.
    awk -F ', ' '{ print }
        $1 == "Link" && $5 < $4 { print "backwards: " $0 >"/dev/stderr"; status = 1 }
        END { exit status }' <<<"$rows"
}

# paje_pairs <ROWS; prints the links as `jobprof export --format=pairs` does messages, sorted and
# without a header.
paje_pairs() {
    awk -F ', ' '$1 == "Link" { pair = substr($8, 5) "," substr($9, 5); links[pair]++; bytes[pair] += $11 }
        END { for (pair in links) printf "%s,%d,%.0f\n", pair, links[pair], bytes[pair] }' | sort
}

# judge_perfetto FILE; trace_events.py says what it prints.
judge_perfetto() {
    /usr/bin/python3 "$CHECKOUT/tests/e2e/trace_events.py" "$1"
}

# perfetto_pairs <ROWS; like paje_pairs.
perfetto_pairs() {
    awk -F '\t' '$1 == "flow" { split($2, from, " "); split($3, to, " ")
        print "Link, , , , , , , rank" from[2] ", rank" to[2] ", , " $8 }' | paje_pairs
}

# judge_otf2 FOLDER; prints the events.
judge_otf2() {
    otf2-print -Werror "$1"/*.otf2
}

# judge_simgrid FOLDER [SMPIRUN_OPTION...]; prints the simulated seconds. A replay that deadlocks
# exits with 0 too.
judge_simgrid() {
    local log
    log=$(cd "$1" && timeout 120 smpirun -np "$(wc -l <list.txt)" -platform platform.xml \
        -hostfile hostfile -replay list.txt "${@:2}" 2>&1) || true
    if [[ $log != *"Simulation time "* || $log =~ CRITICAL|ERROR|[Dd]eadlock|[Tt]runcat ]]; then
        tail --lines=40 <<<"$log" >&2
        return 1
    fi
    sed --quiet 's/.*Simulation time //p' <<<"$log"
}

# dump EXPORT_OPTION...; leaves pj_dump's rows in "rows", and what export has said in "said".
dump() {
    as_user jobprof export --format=paje -o trace.paje "$@" "$(report_folder)" 2>said
    judge_paje trace.paje >rows
}

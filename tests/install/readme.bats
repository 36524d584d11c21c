#!/usr/bin/env bats
# The README's two commands, in a fresh root that has only the checkout.

bats_require_minimum_version 1.5.0
load install

setup_file() {
    begin_stage
    make_fresh_root
    copy_checkout "$ROOT/src"
    [[ -z ${CCACHE_DIR:-} ]] || apt_install ccache
}

# from_checkout [NAME=VALUE...] COMMAND...
from_checkout() {
    local place=("$ROOT")
    if [[ -n ${CCACHE_DIR:-} ]]; then
        place=(--bind "$CCACHE_DIR:/var/cache/ccache" "$ROOT" CC="ccache gcc"
            CCACHE_DIR=/var/cache/ccache CCACHE_NOHASHDIR=1)
    fi
    in_root --network "${place[@]}" env --chdir=/src "$@"
}

@test "scripts/demo sets the machine up, and prints a job's report" {
    run -0 from_checkout ${CFLAGS:+CFLAGS="$CFLAGS"} scripts/demo
    contains "$output" "MPI_Allreduce"
    contains "$output" "A node has uploaded the job"
}

@test "scripts/test sets the machine up, and passes the unit tests and a file of cluster tests" {
    run -0 from_checkout scripts/test --unit tests/e2e/options.bats
    [[ ${lines[-1]} =~ ^[0-9]{3,}\ passed,\ 0\ failed ]]
}

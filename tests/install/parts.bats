#!/usr/bin/env bats
# Builds in a root that has only what configure has asked for.

bats_require_minimum_version 1.5.0
load install

setup_file() {
    begin_stage
    make_fresh_root
    unpack "$ROOT/src"
}

# follow_advice CONFIGURE_OPTION...
follow_advice() {
    local packages
    run ! inside "mkdir -p /build; cd /build; /src/configure $*"
    read -ra packages < <(sed -n 's/^  On Debian: apt-get install //p' <<<"$output")
    apt_install "${packages[@]}"
}

# build_and_install PREFIX CONFIGURE_OPTION...
build_and_install() {
    quietly inside "cd /build; /src/configure ${CFLAGS:+CFLAGS=${CFLAGS@Q}} --enable-werror --prefix=$*
        make -j$(nproc); make install; cd /; rm -r /build"
}

# profile OPTION...: leaves the report in /tmp/out.
profile() {
    inside "rm -rf /tmp/out; setpriv --reuid=nobody --regid=nogroup --clear-groups \
        /opt/node/bin/jobprof run --profile-mpi-dir=/tmp/out $* -- sleep 0.1" 2>&1 | tr -s ' \n' '  '
}

@test "configure names the compiler's package, and then the server's, which builds alone" {
    follow_advice --without-node
    follow_advice --without-node
    [[ ! -e $ROOT/usr/include/libelf.h ]]
    build_and_install /opt/server --without-node
    equal "$(find "$ROOT/opt/server" -type f -executable -printf '%P\n')" bin/jobprof-server
    inside "/opt/server/bin/jobprof-server --db /tmp/site.db token --role admin first"
    contains "$(inside "/opt/server/bin/jobprof-server --db /tmp/site.db tokens")" first
}

@test "a server without libpq says so when it is given a PostgreSQL URL" {
    run -1 inside "/opt/server/bin/jobprof-server --db postgresql:///site tokens"
    contains "$output" "this build has no PostgreSQL: install libpq-dev"
}

@test "without Slurm, MPI or any optional library, jobprof run builds and profiles a command" {
    follow_advice --without-server
    build_and_install /opt/node --without-server
    contains "$(profile)" "The report is in /tmp/out"
    equal "$(REPORT=$ROOT/tmp/out summary '.runs[0].command')" sleep
    run -0 inside "/opt/node/bin/jobprof check"
    contains "$(tr -s ' \n' '  ' <<<"$output")" "This build has no jobprof-upload, for want of libcurl"
}

@test "each feature that lacks its library says so when it is asked for" {
    contains "$(profile --profile-mpi=sample)" "build jobprof with libdw and libiberty"
    contains "$(profile --profile-mpi=hardware)$(inside "/opt/node/bin/jobprof events")" \
        "built without libpfm4"
    run -1 inside "cd /tmp; /opt/node/bin/jobprof export --format=paje traces.otf2"
    contains "$output" "built without OTF2"
}

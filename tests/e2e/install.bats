#!/usr/bin/env bats
# What a site installs beside the programs, and the tarball. scripts/test-install has the slow tests.

bats_require_minimum_version 1.5.0
load helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    PATH=$JOBPROF_PREFIX/bin:$JOBPROF_PREFIX/sbin:$PATH
}

# offers LINE: what the Tab key offers at the line's end, one a line.
offers() {
    # shellcheck source=etc/completion.bash
    source "$JOBPROF_PREFIX/share/bash-completion/completions/${1%% *}"
    COMP_LINE=$1 COMP_POINT=${#1} _jobprof "${1%% *}"
    printf '%s\n' "${COMPREPLY[@]}"
}

# flags_in FILE...: those in the tables for getopt and GOption, with "=" if they take a value.
flags_in() {
    sed -E 's/\}, +\{/\n{/g' "$@" | sed -nE \
        -e 's/.*\{"([-a-z0-9]+)", (no_argument|.*G_OPTION_ARG_NONE).*/--\1/p; t' \
        -e 's/.*\{"([-a-z0-9]+)", (required_argument|.*G_OPTION_ARG_).*/--\1=/p; t' \
        -e 's/.*TEXT_OPTION\("([-a-z0-9]+)".*/--\1=/p' | sort -u
}

# commands_in FILE: those in its table.
commands_in() {
    grep -oP '&\K[a-z_]+(?=_command)' "$1" | tr _ - | sort
}

@test "the tarball has every file that git has, but for CI's own" {
    git -C "$CHECKOUT" rev-parse 2>/dev/null || skip "this is not a git checkout"
    make --silent -C "$JOBPROF_BUILD" distdir distdir="$PWD/dist"
    git -C "$CHECKOUT" ls-files | sort >tracked
    git -C "$CHECKOUT" ls-files --others --exclude-standard | sort - tracked >wanted
    find dist ! -type d -printf '%P\n' | sort >shipped
    echo "A file that is left out belongs in a _SOURCES or EXTRA_DIST of its folder's Local.am."
    equal "$(comm -23 tracked shipped)" .ci/run
    equal "$(comm -13 wanted shipped | grep -v ^build-aux/ | LC_ALL=C sort | xargs)" \
        "Makefile.in aclocal.m4 config.h.in configure"
}

@test "the packages have the version that the program prints" {
    version=$(jobprof --version)
    equal "$(sed -n '1s/ (\(.*\)).*/ \1/p' "$CHECKOUT/debian/changelog")" "$version"
    equal "$(sed -n 's/^Version: */jobprof /p' "$CHECKOUT/packaging/jobprof.spec")" "$version"
}

@test "configure names at once the packages of all that is needed, or was asked for" {
    run -1 env PKG_CONFIG_LIBDIR="$PWD" PKG_CONFIG_PATH= \
        "$(realpath --relative-to=. "$CHECKOUT")/configure" --with-libcurl --without-slurm \
        --without-mpicc --without-libpfm --without-otf2
    output=$(tr -s ' \n' '  ' <<<"$output")
    contains "$output" "apt-get install libglib2.0-dev libjansson-dev libzstd-dev libelf-dev \
libcurl4-openssl-dev On RHEL: dnf install glib2-devel jansson-devel libzstd-devel \
elfutils-libelf-devel libcurl-devel"
    contains "$output" "The Slurm plugin no, as asked"
    contains "$output" "jobprof-server no; it needs Debian: libmicrohttpd-dev libsqlite3-dev \
RHEL: libmicrohttpd-devel sqlite-devel"
}

@test "completion offers each command of jobprof, and exactly its flags" {
    equal "$(offers 'jobprof ')" "$(commands_in "$CHECKOUT/cli/main.c")"
    equal "$(offers 'jobprof -' | xargs)" "--help --version"
    for command in $(offers 'jobprof '); do
        mapfile -t sources < <(find "$CHECKOUT/cli" -path "*/cli/${command}[./]*" -name '*.c')
        equal "$(offers "jobprof $command -")" "$(flags_in "${sources[@]}")"
    done
}

@test "completion offers the commands and flags of the server and the uploader" {
    equal "$(offers 'jobprof-server --db site.db ')" "$(commands_in "$CHECKOUT/server/main.c")"
    for command in $(offers 'jobprof-server '); do
        offers "jobprof-server $command --"
    done >flags
    equal "$(grep -vx -- --help flags | sort -u)" \
        "$(flags_in "$CHECKOUT"/server/main.c "$CHECKOUT"/server/commands/*.c)"
    equal "$(offers 'jobprof-upload --')" "$(flags_in "$CHECKOUT/formats/outbox_access.h")"
    equal "$(offers 'jobprof-mail --')" "$(flags_in "$CHECKOUT/mail/main.c")"
}

@test "completion offers modes, formats and roles, and leaves files to bash" {
    equal "$(offers 'jobprof run --profile-mpi=co')" counts
    equal "$(offers 'jobprof run --profile-mpi=io,tim' | xargs)" "io,timeline io,timings"
    equal "$(offers 'jobprof export --format fol')" folded
    equal "$(offers 'jobprof link-flags --abi=m')" mpich
    equal "$(offers 'jobprof export 12 --format=ran')" ranks
    equal "$(offers 'jobprof-server token --role ' | xargs)" "admin mail proxy upload"
    equal "$(offers 'jobprof run -- jobprof-se' | sort -u)" jobprof-server
    equal "$(offers 'jobprof run -- ls --h')" ""
    equal "$(offers 'jobprof report ')" ""
}

@test "systemd accepts the server's unit, and finds both services confined" {
    command -v systemd-analyze || skip "there is no systemd here"
    for unit in "$JOBPROF_PREFIX"/lib/systemd/system/*.service; do
        sed "s|^ExecStart=/opt/jobprof|ExecStart=$JOBPROF_PREFIX|" "$unit" >"${unit##*/}"
    done
    grep "^ExecStart=$JOBPROF_PREFIX/bin/jobprof-server serve" jobprof-server.service
    run -0 systemd-analyze verify --man=no ./jobprof-server.service
    [[ $output != *jobprof-server* ]]
    # Out of 100, where a service without limits has 96.
    systemd-analyze security --offline=yes --threshold=20 ./jobprof-server.service
    systemd-analyze security --offline=yes --threshold=40 ./jobprof-upload.service
}

@test "jobprof-in-use lists a profiled job's processes, and none once it has ended" {
    mkdir moved
    cp --archive "$JOBPROF_PREFIX"/{bin,lib,libexec} moved
    sed "s|=/opt/jobprof/|=$PWD/moved/|" moved/libexec/jobprof/jobprof-in-use >in-use
    run -1 sh in-use
    run -0 --separate-stderr moved/bin/jobprof run -- sh -c 'echo $$; env -i sh in-use; true'
    contains "$output" "${lines[0]} sh"
    run -1 sh in-use
}

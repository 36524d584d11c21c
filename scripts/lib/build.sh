# shellcheck shell=bash
# Builds $CHECKOUT out of tree, and installs a copy that jobs can use.

INSTALL_PREFIX=/opt/jobprof

# logged LOG COMMAND...
logged() {
    local log=$1
    shift
    if ! "$@" &>>"$log"; then
        show_log_tail "$log"
        die "'$*' failed" "all of its output is in $log"
    fi
}

# Once there is a Makefile, make itself reruns whatever a change to the build files calls for.
needs_configure() {
    local directory=$1 options=$2
    [[ ! -e $directory/Makefile || ! -e $directory/configured-with ]] ||
        [[ $(<"$directory/configured-with") != "$options" ]] ||
        # New packages may bring an MPI that configure did not find before.
        [[ /var/lib/dpkg/status -nt $directory/configured-with ]]
}

# build DIRECTORY CONFIGURE_OPTION...; BUILD_GOALS may name what to make in place of all.
build() {
    local directory=$1 log=$1/build.log options source
    shift
    options=(--prefix="$INSTALL_PREFIX" "$@")
    progress "Building (log: $log)"
    : >"$log"
    if [[ ! -x $CHECKOUT/configure ]] || needs_configure "$directory" "${options[*]}"; then
        rm -f "$directory/configured-with"
        # A relative path, because configure refuses a source folder with a space in its name.
        source=$(realpath --relative-to="$directory" "$CHECKOUT")
        logged "$log" env --chdir="$CHECKOUT" autoreconf --install
        logged "$log" env --chdir="$directory" "$source/configure" "${options[@]}"
        echo "${options[*]}" >"$directory/configured-with"
    fi
    # shellcheck disable=SC2086 # the goals are words
    logged "$log" make -C "$directory" -j"$(nproc)" ${BUILD_GOALS:-}
}

# install_copy BUILD_DIRECTORY DESTINATION; sets JOBPROF_PREFIX.
install_copy() {
    local directory=$1 destination=$2
    (
        umask 022
        logged "$directory/build.log" make -C "$directory" install DESTDIR="$destination"
    )
    export JOBPROF_PREFIX=$destination$INSTALL_PREFIX
}

# shellcheck shell=bash
# Container images for the tests, built from this machine's files and from conda-forge's.
# shellcheck disable=SC2034 # the tests use the variables

IMAGES=$JOBPROF_CLUSTER/images
SOLVER=$CHECKOUT/tests/programs/containers/solver.c
OLD_GLIBC=${JOBPROF_CONDA:-}/glibc-2.17
APPTAINER=${JOBPROF_CONDA:-}/apptainer/bin/apptainer
SINGULARITY=${JOBPROF_CONDA:-}/singularityce/bin/singularity

line_of() {
    grep --line-number --fixed-strings "/* the $1 */" "$SOLVER" | cut -d: -f1
}

needs_user_namespaces() {
    as_user unshare --map-root-user --mount --pid --fork --mount-proc true ||
        skip "a user may make no namespaces here"
}

needs_charliecloud() {
    command -v ch-run >/dev/null || skip "Charliecloud is not installed"
}

# The runtimes mount on these.
make_skeleton() {
    mkdir -p "$1"/{bin,dev,etc,home,opt,proc,sys,tmp,var/tmp}
    touch "$1"/etc/{environment,fstab,group,hosts,localtime,passwd,resolv.conf}
}

# add_programs ROOT FILE...; at their own paths, with the libraries that they need.
add_programs() {
    { printf '%s\n' "${@:2}" && ldd "${@:2}" | grep --only-matching '\s/[^ ]*' | tr -d ' \t'; } | sort --unique |
        xargs cp --dereference --parents --target-directory="$1"
}

# This machine's glibc and a shell.
add_system() {
    make_skeleton "$1"
    add_programs "$1" /bin/{bash,cat,echo,env,ls,printenv,sh,sleep,true} \
        "/lib/$(gcc -print-multiarch)/libgcc_s.so.1"
}

# With conda-forge's MPICH, which has no plugins to be found. /opt/solver is nowhere else.
add_solver() {
    local mpi=$OLD_GLIBC/lib/libmpi.so.12
    cp --dereference "$mpi" "$1/opt"
    gcc -O2 -g -I"$OLD_GLIBC/include" "${@:2}" "$SOLVER" "$mpi" -Wl,-rpath,/opt -o "$1/opt/solver"
}

build_plain() {
    add_system "$1"
    add_solver "$1"
    LD_LIBRARY_PATH=$1/opt ldd "$1/opt/solver" | grep --only-matching '\s/lib[^ ]*' |
        xargs cp --dereference --parents --target-directory="$1"
}

build_old() {
    local sysroot=("$OLD_GLIBC"/*/sysroot)
    make_skeleton "$1"
    mkdir "$1/lib64"
    cp --no-dereference "${sysroot[0]}"/lib64/{ld,libc,libdl,libm,libpthread,librt,libnss_files}[-.]* "$1/lib64"
    add_solver "$1" --sysroot="${sysroot[0]}" -B"${sysroot[0]}/usr/lib64" -Wl,-rpath-link,"$1/lib64"
}

# Its own library is to be mounted at /opt/python.
build_python() {
    add_system "$1"
    ldd "$JOBPROF_CONDA/python-3.14/bin/python" | grep --only-matching '\s/lib[^ ]*' |
        xargs cp --dereference --parents --target-directory="$1"
    mkdir "$1"/opt/{python,scripts}
}

build_musl() {
    local loader=(/lib/ld-musl-*.so.1)
    make_skeleton "$1"
    cp --dereference --parents "${loader[0]}" "$1"
    printf '%s\n' '#include <stdio.h>' '#include <stdlib.h>' \
        'int main(void) { return puts(getenv("LD_PRELOAD") ? "preloaded" : "alone") < 0; }' |
        musl-gcc -x c - -o "$1/opt/state"
}

build_sif() {
    PATH=${APPTAINER%/*}:$PATH APPTAINER_CACHEDIR=$IMAGES/cache APPTAINER_CONFIGDIR=$IMAGES/config \
        "$APPTAINER" --silent build --mksquashfs-args '-Xcompression-level 1' "$1" "$(image plain)"
}

# image plain|old|python|musl|sif: prints its path, and builds it if need be.
image() {
    local path=$IMAGES/$1
    [[ $1 != sif ]] || path+=.sif
    if [[ ! -e $path ]]; then
        mkdir -p "$IMAGES"
        "build_$1" "$path" >&2 || return
    fi
    echo "$path"
}

# Apptainer mounts a SIF file with FUSE, and unpacks it only if told to. This gives the options that
# work here, and keeps its remarks on other file systems out of the output.
apptainer_exec() {
    echo "$APPTAINER --silent exec $(as_user test -w /dev/fuse || echo --unsquash)"
}

# solve MODES COMMAND...: one rank on each node. The report replaces the one before.
solve() {
    rm -rf jobprof-*
    run as_user srun --quiet --mpi=pmi2 -N2 -n2 --profile-mpi="$1" "${@:2}"
}

# After 100 rounds: the solver's own output, exact counts, and no gap in them.
assert_solved() {
    # shellcheck disable=SC2154 # run sets them
    equal "$status $output" "0 2 ranks add up to 1"$'\n'"2 ranks add up to 1"
    equal "$(summary '.runs | map(.mpi.functions | [.MPI_Barrier.calls, .MPI_Sendrecv.bytes_sent])')" '[[200,80000]]'
    equal "$(summary '[.runs[].missing[] | select(.what | test("call|ranks|stacks|OpenMP"))]')" '[]'
}

assert_line_of_barrier() {
    equal "$(summary '.runs[0].call_sites[] | select(.function == "MPI_Barrier") | [.caller, .line]')" \
        "[\"exchange\",$(line_of barrier)]"
}

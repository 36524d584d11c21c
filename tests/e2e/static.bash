# shellcheck shell=bash
# Links programs with Debian's static MPICH. Needs harmless.bash.

needs_static_mpich() {
    [[ -e $(gcc -print-file-name=libmpich.a) ]] || skip "MPICH has no static library here"
}

# link_as shared|partly|wholly OUTPUT SOURCE_OR_OPTION...
# With the shared MPICH, with the static one, or with -static. Fortran's bindings come likewise.
link_as() {
    local way=$1 output=$2 compiler=gcc bindings=() headers libraries messages
    shift 2
    if [[ $* == *.F90* ]]; then
        compiler=gfortran
        bindings=(-lmpichfort)
    fi
    read -ra headers < <(pkg-config --cflags-only-I mpich)
    case $way in
    shared) libraries=("${bindings[@]}" -lmpich) ;;
    partly) libraries=('-Wl,-Bstatic' "${bindings[@]}" -lmpich '-Wl,-Bdynamic' -lhwloc -lucp -lucs) ;;
    wholly)
        read -ra libraries < <(pkg-config --static --libs ucx)
        libraries=(-static "$CHECKOUT/tests/programs/static/no_udev.c" "${bindings[@]}" -lmpich
            -lhwloc "${libraries[@]}" -lnuma)
        ;;
    esac
    # The linker warns of MPI's use of dlopen.
    messages=$("$compiler" -O1 -g -w -D_GNU_SOURCE "${headers[@]}" -o "$output" "$@" \
        "${libraries[@]}" -lm 2>&1) || {
        echo "$messages" >&2
        return 1
    }
}

# The same, with what jobprof link-flags prints.
relink_as() {
    local text flags
    text=$("$JOBPROF_PREFIX/bin/jobprof" link-flags --mpicc=mpicc.mpich) || return
    read -ra flags <<<"$text"
    link_as "$@" "${flags[@]}"
}

# is_not_counted WHY
is_not_counted() {
    report_blames "$1"
    contains "$(report_text)" "MPI calls could not be counted: "
    contains "$(summary '.runs[].missing[].remedy')" "jobprof link-flags"
    lacks "$(report_text)" "No MPI calls were seen"
}

# shellcheck shell=bash
# The packages of Debian, Ubuntu and conda-forge that the demo and the tests need.

SLURM_PACKAGES=(libslurm-dev slurm-client slurmctld slurmd)

DEMO_PACKAGES=(
    build-essential autoconf automake pkg-config python3
    libglib2.0-dev libjansson-dev libzstd-dev libelf-dev libpfm4-dev
    libdw-dev libunwind8 libiberty-dev libopen-trace-format2-dev libmetis-dev
    libcurl4-openssl-dev libmicrohttpd-dev libsqlite3-dev libpq-dev curl
    "${SLURM_PACKAGES[@]}" munge
    openmpi-bin libopenmpi-dev libpmix-dev
    iproute2 procps util-linux mount hostname libnss-wrapper
)

# With these, this machine's own programs can run in QEMU and be tested there.
QUICK_GUEST_PACKAGES=(bats e2fsprogs fakeroot jq linux-perf passwd python3-jsonschema qemu-system-x86)

TEST_PACKAGES=(
    "${DEMO_PACKAGES[@]}"
    bubblewrap check bats jq git locales zstd
    g++ gfortran clang libomp-dev mpich libmpich-dev lammps lammps-examples python3-mpi4py
    python3-numpy r-base-core
    gdb linux-perf ltrace strace valgrind python3-jsonschema
    gromacs chromium chromium-driver python3-selenium fonts-dejavu-core
    pajeng otf2-tools eztrace libsimgrid-dev protobuf-compiler
    charliecloud-runtime crun musl-tools squashfs-tools
    postgresql sqlite3 nginx-light openssl prometheus msmtp python3-aiosmtpd
    eslint node-typescript clang-format clang-tidy flake8 mandoc mypy shellcheck
)
if [[ $(dpkg --print-architecture 2>/dev/null) == amd64 ]]; then
    TEST_PACKAGES+=(gcc-multilib "${QUICK_GUEST_PACKAGES[@]}")
fi

# Only tests/e2e/applications.bats needs these, and they take most of a gigabyte.
# shellcheck disable=SC2034 # scripts/test uses it
APPLICATION_PACKAGES=(cp2k openfoam quantum-espresso)

export JOBPROF_CONDA=${JOBPROF_CONDA:-/var/tmp/jobprof-conda-$EUID}

# Prints nothing unless the package is installed. A name that another package provides counts, as
# pkgconf does for pkg-config.
installed_version() {
    # shellcheck disable=SC2016
    dpkg-query --show --showformat='${db:Status-Status} ${Version} ${Package}, ${Provides},\n' |
        awk -v name=" $1" '
            $1 == "installed" && (index($0, name ",") || index($0, name " (")) { version = $2 }
            END { printf "%s", version }'
}

is_slurm_package() {
    [[ " ${SLURM_PACKAGES[*]} slurmdbd " == *" $1 "* ]]
}

# Built from source or from SchedMD's packages. Debian's would overwrite or shadow it.
has_other_slurm() {
    [[ -z $(installed_version slurm-wlm-basic-plugins) ]] &&
        PATH=$PATH:/usr/local/sbin:/usr/sbin type -P srun slurmd slurmctld | grep --quiet .
}

# Prints what apt-get must be asked for, one a line.
missing_packages() {
    local package slurm_version other_slurm=false
    slurm_version=$(installed_version slurm-wlm-basic-plugins)
    if has_other_slurm; then
        other_slurm=true
    fi
    for package in "$@"; do
        if [[ -n $(installed_version "$package") ]]; then
            continue
        elif ! is_slurm_package "$package"; then
            echo "$package"
        elif ! $other_slurm; then
            # Slurm's parts must be of one version, so a newer part would upgrade the rest.
            echo "$package${slurm_version:+=$slurm_version}"
        fi
    done
}

# ensure_packages LOG PACKAGE...; JOBPROF_INSTALL_PACKAGES=no makes do with what is there.
ensure_packages() {
    local log=$1 missing as_root=()
    shift
    [[ ${JOBPROF_INSTALL_PACKAGES:-} != no ]] || return 0
    if ! command -v dpkg-query >/dev/null; then
        progress "Not Debian or Ubuntu: assuming that the equivalents of these are installed: $*"
        return
    fi
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]} > 0)) || return 0
    progress "Installing ${missing[*]}"
    if ((EUID != 0)); then
        as_root=(sudo)
        sudo true || die "cannot install packages: that needs root, and sudo did not work" \
            "ask an administrator for: apt-get install --no-install-recommends ${missing[*]}"
    fi
    if ! "${as_root[@]}" "$CHECKOUT/scripts/lib/apt-install.sh" "${missing[@]}" &>"$log"; then
        show_log_tail "$log"
        die "cannot install the packages" "install them by hand, then run this again"
    fi
}

# ensure_conda_programs NAME SPEC...
# Has micromamba install the packages from conda-forge in $JOBPROF_CONDA/NAME, unless they are
# there. If it cannot, NAME.missing says why, and needs_conda skips the tests that want them. The
# folder outlasts the run, and is outside the checkout because the jobs must be able to read it.
ensure_conda_programs() (
    local folder=$JOBPROF_CONDA/$1 lock
    shift
    umask 022
    mkdir -p "$JOBPROF_CONDA"
    [[ -O $JOBPROF_CONDA ]] || die "$JOBPROF_CONDA is another user's" "set JOBPROF_CONDA to a folder of yours"
    exec {lock}>"$folder.lock"
    flock "$lock"
    [[ ! -d $folder || ! -e $folder.specs || $(<"$folder.specs") != "$*" ]] || return 0
    rm -rf "$folder" "$folder.specs"
    if [[ ${JOBPROF_INSTALL_PACKAGES:-} == no ]]; then
        echo "$* is not installed, and JOBPROF_INSTALL_PACKAGES is no" >"$folder.missing"
    elif ! command -v micromamba >/dev/null; then
        echo "$* comes from conda-forge, and there is no micromamba here" >"$folder.missing"
    elif progress "Installing $* from conda-forge" &&
        micromamba create --yes --prefix "$folder" --channel conda-forge "$@" &>"$folder.log"; then
        echo "$*" >"$folder.specs"
        rm -f "$folder.missing"
    else
        echo "micromamba could not install $*; see $folder.log" >"$folder.missing"
    fi
)

# download_packages FOLDER ARCHITECTURE KERNEL_METAPACKAGE PACKAGE...
# Installs nothing, and needs no root. It takes the machine's own sources, and keeps their lists
# apart from the machine's.
download_packages() (
    local folder=$1 architecture=$2 metapackage=$3 kernel options
    shift 3
    options=(-o APT::Architecture="$architecture" -o APT::Architectures="$architecture"
        -o Dir::State="$folder" -o Dir::State::status=/dev/null -o Dir::Cache="$folder")
    mkdir -p "$folder/lists/partial"
    cd "$folder" || exit
    logged "$folder/log" apt-get "${options[@]}" update
    kernel=$(apt-cache "${options[@]}" depends "$metapackage" 2>>log |
        awk '/Depends: linux-image/ { print $2 }') ||
        die "this machine's apt sources have no $metapackage" "run this on Debian"
    logged "$folder/log" apt-get "${options[@]}" download "$kernel" "$@"
)

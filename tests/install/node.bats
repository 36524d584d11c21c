#!/usr/bin/env bats
# The packages of the stage "deb", in a fresh root.

bats_require_minimum_version 1.5.0
load install

setup_file() {
    compgen -G "$WORK/deb/jobprof_*.deb" || die "there are no packages" "run the stage deb first"
    begin_stage
    make_fresh_root
    mkdir "$ROOT"/{debs,newer}
    cp "$WORK"/deb/jobprof{,-slurm,-server}_*.deb "$ROOT/debs"
}

# install_package NAME
install_package() {
    apt_install "/debs/$(basename "$ROOT/debs/$1"_*.deb)"
}

# The same files under a higher version. dpkg replaces each of them all the same.
make_newer_packages() {
    local package
    for package in "$ROOT"/debs/*.deb; do
        dpkg-deb --raw-extract "$package" unpacked
        sed -i -E 's/^Version: .*/&+1/; s/^(Depends:.* jobprof \(= [^)]*)/\1+1/' unpacked/DEBIAN/control
        quietly dpkg-deb -Znone --build unpacked "$ROOT/newer"
        rm -r unpacked
    done
}

@test "the package jobprof alone profiles a command, and finds nothing broken" {
    install_package jobprof
    [[ ! -e $ROOT/etc/slurm ]]
    inside "cd /tmp; setpriv --reuid=nobody --regid=nogroup --clear-groups \
        jobprof run --profile-mpi-dir=out -- sleep 0.1; jobprof check"
    equal "$(REPORT=$ROOT/tmp/out summary '.runs[0].command')" sleep
}

@test "the server's package makes its user and folder, and enables only its own unit" {
    apt_install systemd
    install_package jobprof-server
    equal "$(inside 'stat --format="%U %a" /var/lib/jobprof')" "jobprof 700"
    equal "$(find "$ROOT/etc/systemd" -name 'jobprof*' -printf '%f\n')" jobprof-server.service
    run -0 inside "systemd-analyze verify --man=no jobprof-server.service jobprof-upload.{service,timer}"
    equal "$output" ""
}

@test "under Slurm, the packages profile a job, and can be upgraded and removed while one runs" {
    install_package jobprof-slurm
    apt_install slurmd slurmctld slurm-client openmpi-bin libpmix-dev iproute2 procps curl bats jq python3
    make_newer_packages
    unpack "$ROOT/src"
    mpicc.openmpi -o "$ROOT/usr/bin/ring" "$CHECKOUT/tests/programs/job_ring.c"
    inside "bats --tap --timing --print-output-on-failure /src/tests/install/packaged.bats" |
        sed 's/^/# /' >&3
    ((PIPESTATUS[0] == 0))
}

#!/usr/bin/env bats
# The containers that Slurm itself starts, and sandboxes. Processes that cannot see jobprof's library
# get no preload, and keep their other figures.
# shellcheck disable=SC2016,SC2154 # the jobs expand their own variables; $copy is use_copy_of_install's

bats_require_minimum_version 1.5.0
load helpers
load jobs
load images

BUSY='ulimit -t 1; echo "preload: $LD_PRELOAD"; timeout 0.3 sh -c "while :; do :; done"; true'

# The system, without jobprof's install.
SANDBOX=(bwrap --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib
    --symlink usr/lib64 /lib64)

needs_sandbox() {
    as_user "${SANDBOX[@]}" true || skip "a user may make no namespaces here"
}

assert_figures_but_no_mpi() {
    wait_for_jobs
    equal "$(summary '.runs[0].resources | [.cpu_time_s > 0.02, .peak_memory_bytes > 0]')" "[true,true]"
    contains "$(report_text)" "$1 has not run jobprof's hook"
}

@test "bwrap and chroot print no loader error, and MPI is still counted where the library is seen" {
    needs_sandbox
    run -0 as_user srun --profile-mpi=io "${SANDBOX[@]}" sh -c 'echo "[$LD_PRELOAD]"; /bin/true'
    equal "$output" "[]"
    as_user sh -c 'mkdir -p root/usr && ln -s usr/bin usr/lib usr/lib64 root'
    run -0 as_user srun --profile-mpi=summary unshare --map-root-user --mount \
        sh -c 'mount --rbind /usr root/usr && chroot root /bin/echo inside'
    equal "$output" inside
    as_user srun --mpi=pmi2 --profile-mpi=summary --profile-mpi-dir=seen \
        bwrap --dev-bind / / "$JOBPROF_PROGRAMS/mpich/job_ring" 3
    equal "$(REPORT=seen calls_of MPI_Barrier)" 3
}

@test "without the hook a step under Pyxis gets no preload, however its option came" {
    gcc -shared -fPIC "$CHECKOUT/tests/programs/harmless/pyxis.c" -o pyxis.so
    echo "required $PWD/pyxis.so" >>"$JOBPROF_CLUSTER/plugstack.conf"
    for export in ALL NONE; do
        run -0 as_user srun --export=$export --container-image=x --profile-mpi=summary \
            --profile-mpi-dir=$export /bin/sh -c "PATH=/bin; $BUSY"
        equal "$output" "preload: "
        REPORT=$export assert_figures_but_no_mpi Pyxis
    done
    batch --output=out --profile-mpi=summary <<<"srun --container-image=x sh -c 'echo [\$LD_PRELOAD]'
        srun sh -c 'echo \${LD_PRELOAD##*/}'"
    equal "$(<out)" $'[]\nlibjobprof-before-libasan.so'
}

@test "without the hook a step in Slurm's own container gets no preload" {
    needs_sandbox
    as_user mkdir -p bundle/rootfs
    echo '{"root": {"path": "rootfs"}, "process": {"env": []}, "mounts": []}' >bundle/config.json
    # A runtime that takes the arguments and the environment from the bundle that Slurm has written.
    cat >runtime <<END
#!/bin/bash
mapfile -t -d '' words < <(/usr/bin/jq --join-output '.process | (.env + .args)[] + "\u0000"' "\$1/config.json")
exec /usr/bin/env -i /usr/bin/${SANDBOX[*]} /usr/bin/env "\${words[@]}"
END
    chmod 755 runtime
    printf '%s\n' "RunTimeRun=\"$PWD/runtime %b\"" RunTime{Query,Kill,Delete}=/bin/true \
        >"$JOBPROF_CLUSTER/oci.conf"
    run as_user srun --container="$PWD/bundle" --profile-mpi=summary /bin/sh -c "$BUSY"
    equal "$output" "preload: "
    assert_figures_but_no_mpi "Slurm's --container"
}

# As docs/admin/install.md has it.
use_crun() {
    command -v crun >/dev/null || skip "crun is not installed"
    needs_cgroups
    local crun="crun --cgroup-manager=disabled --root=$PWD/state" name=%n.%u.%j.%s.%t
    printf '%s\n' "RunTimeQuery=\"$crun state $name\"" "RunTimeKill=\"$crun kill -a $name\"" \
        "RunTimeDelete=\"$crun delete --force $name\"" \
        "RunTimeRun=\"$JOBPROF_PREFIX/libexec/jobprof/jobprof-container bundle %b; exec $crun run --preserve-fds=64 --bundle %b $name\"" \
        >"$JOBPROF_CLUSTER/oci.conf"
}

# make_bundle FOLDER IMAGE
make_bundle() {
    as_user mkdir "$1"
    as_user cp --recursive "$2" "$1/rootfs"
    as_user srun crun spec --rootless --bundle "$1"
}

teardown() {
    rm -f "$JOBPROF_CLUSTER/oci.conf"
    [[ -z ${PYXIS:-} ]] || as_admin srun -N2 umount --lazy /usr/sbin
    end_jobs_and_restore_site_files
}

@test "with the hook, a step in Slurm's own container is counted under crun, and musl is left alone" {
    needs_user_namespaces
    needs_conda glibc-2.17
    use_crun
    make_bundle plain "$(image plain)"
    solve backtrace --container="$PWD/plain" /opt/solver 100
    # Before 23.02 Slurm gives a container nothing of PMI's, so each task is a world of its own.
    equal "$status $(grep --count 'ranks add up' <<<"$output") ${#lines[@]}" "0 2 2"
    equal "$(summary '[.runs[].mpi.functions.MPI_Barrier.calls] | add')" 200
    lacks "$(report_text)" "in a container"
    assert_line_of_barrier
    make_bundle musl "$(image musl)"
    solve counts --container="$PWD/musl" /opt/state
    equal "$output" $'alone\nalone'
    contains "$(report_text)" "the image that Slurm's --container starts has musl"
}

# No distribution has them, so they are the tester's own.
use_pyxis() {
    [[ -n ${JOBPROF_PYXIS:-} ]] || skip "JOBPROF_PYXIS names no prefix with enroot and Pyxis"
    needs_user_namespaces
    needs_conda glibc-2.17
    needs_own_mounts
    # Pyxis looks for enroot in slurmd's PATH.
    as_admin srun -N2 mount -t overlay -o "lowerdir=$JOBPROF_PYXIS/bin:/usr/sbin" overlay /usr/sbin
    as_user mkdir -p enroot/hooks.d runtime
    ln --symbolic "$JOBPROF_PREFIX/libexec/jobprof/jobprof-enroot-hook" enroot/hooks.d/60-jobprof.sh
    echo "required $JOBPROF_PYXIS/lib/slurm/spank_pyxis.so runtime_path=$PWD/runtime" >>"$JOBPROF_CLUSTER/plugstack.conf"
    PYXIS=(--export="ALL,ENROOT_CONFIG_PATH=$PWD/enroot" --container-image="$PWD/image.sqsh")
    mksquashfs "$1" image.sqsh -quiet -no-progress
}

# bats test_tags=slow
@test "with the hook, a step under the real Pyxis is counted, and keeps the job's own preload" {
    use_pyxis "$(image plain)"
    solve backtrace "${PYXIS[@]}" /opt/solver 100
    assert_solved
    assert_line_of_barrier
    cp "$(image plain)/opt/solver" .
    solve backtrace "${PYXIS[@]}" --container-mounts="$PWD:/work" /work/solver 100
    assert_solved
    assert_line_of_barrier
    solve io "${PYXIS[@]/ALL/ALL,LD_PRELOAD=libc.so.6}" sh -c 'echo "${LD_PRELOAD%%/lib/*}"'
    equal "$output" $'libc.so.6:/.jobprof\nlibc.so.6:/.jobprof'
    tac "$JOBPROF_CLUSTER/plugstack.conf" >reversed
    cp reversed "$JOBPROF_CLUSTER/plugstack.conf"
    solve counts "${PYXIS[@]}" sh -c 'echo "[$LD_PRELOAD]"'
    equal "$output" $'[]\n[]'
    contains "$(report_text)" "Pyxis has not run jobprof's hook"
}

@test "an inner srun or sbatch takes no preload to a node without jobprof" {
    needs_own_mounts
    use_copy_of_install
    as_admin srun --nodelist=n2 mount -t tmpfs none "$copy"
    batch -N2 --output=out --profile-mpi=summary <<'END'
LD_PRELOAD=libm.so.6:$LD_PRELOAD srun --quiet -N1 --nodelist=n2 printenv LD_PRELOAD
sbatch --quiet -N1 --nodelist=n2 --output=child --wrap='echo "[$LD_PRELOAD]"'
END
    as_admin srun --nodelist=n2 umount "$copy"
    equal "$(grep --invert-match -e spank -e plugin out)" libm.so.6
    equal "$(grep --invert-match -e spank -e plugin child)" "[]"
}

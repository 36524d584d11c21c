# shellcheck shell=bash
# A temporary folder with a cluster in it, gone when the script ends. Jobs may be unable to read
# the checkout, so all that they use goes here.

cluster() {
    "$CHECKOUT/scripts/cluster" "$@"
}

remove_scratch() {
    local mode_file
    # A second Ctrl-C must not leave daemons behind.
    trap '' INT TERM HUP PIPE
    # An interrupted test may have left a cluster of its own.
    for mode_file in "$SCRATCH"/*/mode; do
        if [[ -O $mode_file ]]; then
            JOBPROF_CLUSTER=${mode_file%/mode} cluster down || true
        fi
    done
    chmod -R u+rwX "$SCRATCH" 2>/dev/null || true
    rm -rf "$SCRATCH"
}

# Not $TMPDIR, which is often private. Hardened machines forbid running programs from /tmp.
scratch_parent() {
    local parent
    for parent in /tmp /var/tmp; do
        if [[ -w $parent && $(findmnt -n -o OPTIONS --target "$parent") != *noexec* ]]; then
            echo "$parent"
            return
        fi
    done
    die "neither /tmp nor /var/tmp is writable and lets programs run"
}

# Sets SCRATCH and JOBPROF_CLUSTER.
make_scratch() {
    local parent
    parent=$(scratch_parent)
    SCRATCH=$(mktemp --directory "$parent/jobprof.XXXXXX")
    trap remove_scratch EXIT
    trap 'exit 129' HUP
    trap 'exit 130' INT
    trap 'exit 143' TERM
    chmod 755 "$SCRATCH"
    export JOBPROF_CLUSTER=$SCRATCH/cluster
}

start_cluster_with_jobprof() {
    local config=$JOBPROF_CLUSTER/jobprof.conf
    progress "Starting a two-node Slurm cluster"
    install -d --mode=755 "$JOBPROF_CLUSTER"
    install --mode=644 /dev/null "$config"
    echo "spool_dir = $JOBPROF_CLUSTER/jobprof-spool" >>"$config"
    echo "outbox_dir = $JOBPROF_CLUSTER/jobprof-outbox" >>"$config"
    PLUGSTACK="optional $JOBPROF_PREFIX/lib/jobprof/spank_jobprof.so config=$config" cluster up
}

spools_are_empty() {
    [[ -z $(find "$JOBPROF_CLUSTER/jobprof-spool" -path '*/jobprof-spool/n?/*') ]]
}

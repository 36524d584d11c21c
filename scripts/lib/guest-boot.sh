# shellcheck shell=bash
# Boots a guest whose root is in $FOLDER. Its serial ports are the log, the command's terminal and
# the command's exit status.

GUEST_SECONDS=3600

kernel_arguments() {
    # The kernel has NVMe and ext4 built in, so it needs no initrd. The root's image has nothing of
    # ours, so it outlasts any change to the checkout.
    echo "root=/dev/nvme0n1 rootwait rw console=ttyS0 loglevel=5 panic=-1 mitigations=off" \
        "init=/bin/sh -- -c \"/sbin/modprobe -a virtio_pci virtio_blk &&" \
        "mount -t devtmpfs dev /dev; mount -r /dev/vda /opt &&" \
        "exec /opt/checkout/scripts/lib/guest-init.sh $1\""
}

# run_in_guest GUEST [COMMAND]; without a command it gives a prompt.
run_in_guest() (
    local guest=$1 command=${2:-} cgroup=v2 log=$FOLDER/$1.log seconds=$GUEST_SECONDS signal=on
    if [[ -z $command ]]; then
        command='stty sane; bash' seconds=0 signal=off
    else
        exec </dev/null
    fi
    [[ $guest != *-v1 ]] || cgroup=v1
    # Short paths, since a comma in one would end QEMU's option.
    cd "$FOLDER/${guest%-v1}" || exit
    printf '%s\n' "$command" >command.img
    truncate --size=%512 command.img
    : >status
    progress "Booting $guest (log: $log)"
    timeout --foreground --signal=KILL "$seconds" qemu-system-x86_64 -accel tcg \
        -nodefaults -no-reboot -display none -nic none -cpu Nehalem -smp 2 -m 2G \
        -kernel root/boot/vmlinuz-* -append "$(kernel_arguments "$cgroup")" \
        -drive file=root.img,format=raw,if=none,id=root,snapshot=on \
        -device nvme,drive=root,serial=root \
        -drive file=opt.img,format=raw,if=virtio,readonly=on \
        -drive file=command.img,format=raw,if=virtio,readonly=on \
        -chardev "stdio,id=terminal,signal=$signal" \
        -serial "file:../$guest.log" -serial chardev:terminal -serial file:status || true
    if [[ ! -s status ]]; then
        show_log_tail "$log"
        die "$guest stopped before its command had ended"
    fi
    exit "$(tr -dc 0-9 <status)"
)

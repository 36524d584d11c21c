# shellcheck shell=bash
# The Debian packages that scripts/test-guest needs.

# shellcheck disable=SC2034 # the script uses them
GUEST_HOST_PACKAGES=(debian-archive-keyring e2fsprogs mmdebstrap qemu-system-x86 rsync util-linux)

# With all that the demo needs, so that a new library has to be named only there.
GUEST_PACKAGES=(
    "${DEMO_PACKAGES[@]}"
    linux-image-cloud-amd64 tiny-initramfs kmod e2fsprogs passwd busybox
    bats jq linux-perf python3-jsonschema strace
)

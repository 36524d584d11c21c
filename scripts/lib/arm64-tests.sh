#!/bin/bash
# Runs in the root of scripts/test-arm64, in a user namespace.
set -euo pipefail

TARGET=aarch64-linux-gnu

mount -t binfmt_misc binfmt_misc /proc/sys/fs/binfmt_misc
cat /usr/share/qemu/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
ip link set lo up
ip address add 127.0.0.2/8 dev lo

# The tests and the MPIs' compilers call these by their plain names.
for tool in gcc g++ gfortran; do
    ln --symbolic --force "/usr/bin/$TARGET-$tool" "/usr/local/bin/$tool"
done

cd /src
export build_alias=x86_64-linux-gnu host_alias=$TARGET NATIVE_LIB=lib/$TARGET
export JOBPROF_INSTALL_PACKAGES=no JOBPROF_CLUSTER_MODE=loopback
if (($# == 0)); then
    set -- --unit tests/e2e/exact*.bats tests/e2e/per_call.bats
fi
exec scripts/test "$@"

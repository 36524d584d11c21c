#!/bin/bash
# Runs in a chroot of a guest's root. Puts jobprof and the tests in /stage/opt, the guest's /opt.
set -euo pipefail

CHECKOUT=/src
# shellcheck source=scripts/lib/messages.sh
source "$CHECKOUT/scripts/lib/messages.sh"
# shellcheck source=scripts/lib/build.sh
source "$CHECKOUT/scripts/lib/build.sh"

cd "$CHECKOUT"
rm -rf /stage
mkdir -p build /stage/opt/{checkout,programs}
build "$CHECKOUT/build"
install_copy "$CHECKOUT/build" /stage
cp --recursive --parents docs scripts tests /stage/opt/checkout
for source in tests/programs/job_ring.c tests/guest/*.c; do
    # Only the programs that call MPI are to load it.
    logged build/build.log mpicc.openmpi -O2 -D_GNU_SOURCE -Wl,--as-needed "$source" \
        -o "/stage/opt/programs/$(basename "$source" .c)"
done

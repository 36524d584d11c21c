# shellcheck shell=sh
# Undoes what prerm did. The files stay.
dpkg-divert --list jobprof-in-use | grep -oE '/usr/[^ ]+\.absent' | while read -r file; do
    dpkg-divert --quiet --package jobprof-in-use --no-rename --remove "${file%.absent}"
done

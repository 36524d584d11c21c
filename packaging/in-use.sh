#!/bin/sh
# Lists the processes that may yet need this install's preload libraries or helpers. Like grep, it
# exits with 1 if there are none. Only root sees all.

libraries=/usr/lib/jobprof
helpers=/usr/libexec/jobprof

# The environment, since a static program maps no preload library but passes LD_PRELOAD on.
preloading() {
    grep -lsFz "$libraries/preload/\$LIB/" /proc/[0-9]*/environ
}

# Each profiled step has a watcher, and starts more helpers when it ends.
helping() {
    grep -lsF " $helpers/" /proc/[0-9]*/maps
}

{
    preloading
    helping
} | cut -d/ -f3 | sort -nu | while read -r pid; do
    read -r name 2>/dev/null <"/proc/$pid/comm" && echo "$pid $name"
done | grep .

#!/bin/sh
# Lists the processes that may yet need this install's preload libraries or helpers. Like grep, it
# exits with 1 if there are none. Only root sees all.

libraries=/usr/lib/jobprof

# The environment, since a static program maps no preload library but passes LD_PRELOAD on.
preloading() {
    grep -lsFz "$libraries/preload/\$LIB/" /proc/[0-9]*/environ
}

# The plugin in a slurmstepd or an srun starts a helper when its step ends.
with_plugin() {
    grep -lsF "$libraries/spank_jobprof.so" /proc/[0-9]*/maps
}

{
    preloading
    with_plugin
} | cut -d/ -f3 | sort -nu | while read -r pid; do
    read -r name 2>/dev/null <"/proc/$pid/comm" && [ "$name" != slurmd ] && echo "$pid $name"
done | grep .

#!/usr/bin/env bats
# The sample mode. The programs spend known CPU times, so a busy machine does not change the shares.

bats_require_minimum_version 1.5.0
load helpers
load jobs

SOURCES=$CHECKOUT/tests/programs/sample
BUILT=$JOBPROF_PROGRAMS/sample
OPTIMISE=(-O2 -fno-optimize-sibling-calls)

setup_file() {
    mkdir -p "$BUILT"
    gcc "${OPTIMISE[@]}" -g -pthread "$SOURCES/spins.c" -ldl -o "$BUILT/spins"
    gcc "${OPTIMISE[@]}" -g -pthread -static -DSTATIC "$SOURCES/spins.c" -o "$BUILT/static"
    mpicc.openmpi "${OPTIMISE[@]}" -g "$SOURCES/ranks.c" -o "$BUILT/ranks"
}

setup() {
    keep_site_files
    enter_new_folder
    perf stat --event=task-clock true &>/dev/null || skip "perf_event_open is not allowed here"
}

needs_own_sampling() {
    as_user perf stat --event=task-clock true &>/dev/null || skip "users may not sample here"
}

in_job() {
    as_user srun --profile-mpi=sample "$@"
}

locally() {
    needs_own_sampling
    as_user jobprof run --profile-mpi=sample -- "$@"
}

line_of() {
    grep --line-number "line: $1\b" "$SOURCES/$2" | cut --delimiter=: --fields=1
}

# hot FUNCTION [RUN]; prints the jq filter for its entry.
hot() {
    echo "([.runs[${2:-0}].hotspots[] | select(.function == \"$1\")][0])"
}

kind() {
    echo "([.runs[0].sampling.kinds[] | select(.kind == \"$1\").share] | add)"
}

folded() {
    as_user jobprof export --format=folded "$(report_folder)"
}

has_stack() {
    grep --quiet --extended-regexp "^$1 [0-9]+$" stacks || { cat stacks >&2 && false; }
}

# The pid of the one sampler of the test cluster's jobs.
sampler() {
    pgrep --full "jobprof-sampler $JOBPROF_CLUSTER/"
}

@test "a static program that spends its time 80:20 is reported so, with its lines" {
    configure server_url=https://profiles.example
    in_job "$BUILT/static" split 1.5
    assert_valid_summary
    between "$(hot heavy).share" 0.77 0.83
    between "$(hot light).share" 0.17 0.23
    between "$(hot heavy).total_share" 0.77 0.83
    between .runs[0].sampling.time_s 1.1 2
    equal "$(summary '.runs[0].sampling.lines[0] | [.function, .module, .file, .line]')" \
        "[\"heavy\",\"static\",\"$SOURCES/spins.c\",$(line_of heavy spins.c)]"
    [[ $(report_text) =~ "Hottest functions In Time Self Total heavy static ".*" light static " ]]
    contains "$(report_text)" "Time Self spins.c:$(line_of heavy spins.c) heavy "
    folded >stacks
    has_stack 'static;_start;.*;main;split;heavy'
    equal "$(awk '{ sum += $NF } END { print sum }' stacks)" "$(summary .runs[0].sampling.samples)"

    # The upload has its functions, and no path of a source.
    assert_upload '"function":"heavy","module":"static","file":null,"line":null' spins.c
}

@test "threads and children of a script are sampled, in a program that it then removes" {
    batch --profile-mpi=sample <<<"cp $BUILT/spins brief; ./brief family 1.6; rm brief"
    between "$(hot in_thread).share / $(hot in_child).share" 2.4 3.7
    folded >stacks
    has_stack 'brief;.*;main;family;in_child'
    has_stack 'brief;.*start_thread;in_thread'
    contains "$(report_text)" "(replaced, removed or out of reach at the step's end: brief)"
}

@test "a program without a build id that is rebuilt does not lend its lines to the old one" {
    objcopy --remove-section=.note.gnu.build-id "$BUILT/spins" old
    gcc -O0 -g -pthread -Wl,--build-id=none "$SOURCES/spins.c" -ldl -o new
    locally sh -c 'cp old program; ./program split 0.5; cp new program'
    equal "$(summary '.runs[0] | [.hotspots[0].function, .sampling.lines]')" '["heavy",[]]'
}

@test "a program that the kernel will not have sampled is not taken for an idle one" {
    needs_root
    install --mode=711 "$BUILT/static" secret
    in_job ./secret split 0.5
    contains "$(report_text)" "% of the CPU time (it was in processes of under 5 ms, or in or below \
a program that is setuid or cannot be read)"
    equal "$(summary '[.runs[0].hotspots[] | select(.module == "secret")]')" '[]'
}

@test "stacks pass inlining, signal handlers and realigned frames, and a cut one is counted" {
    needs_own_sampling
    # Also where the standard streams are closed.
    # shellcheck disable=SC2016
    as_user sh -c 'exec jobprof run --profile-mpi=sample -- "$0" frames 0.8 <&- >&-' "$BUILT/spins"
    folded >stacks
    has_stack 'spins;_start;.*;main;frames;folded_in'
    has_stack 'spins;_start;.*;main;frames;.*;in_handler'
    has_stack 'spins;_start;.*;main;frames;realigned'
    has_stack 'spins;\[cut\];over_large_array'
    equal "$(summary "$(hot folded_in) | [.inlined, .line]")" "[true,$(line_of folded spins.c)]"
    between '.runs[0].sampling | .cut_stacks / .samples' 0.15 0.35
    contains "$(report_text)" " $(summary .runs[0].sampling.cut_stacks) call stacks could not be followed"
}

@test "no file has a byte of the stack" {
    needs_own_sampling
    # shellcheck disable=SC2016 # the job's variable
    locally bash -c '"$0" frames 0.4 && spool=${!JOBPROF_SPOOL_*} &&
        until grep --quiet over_large_array "${!spool}/samples"; do sleep 0.1; done &&
        cp --recursive "${!spool}" spool' "$BUILT/spins"
    zstd --decompress --stdout "$(report_folder)"/data/*.part >part
    grep --quiet over_large_array part
    run -1 grep --recursive s3cr3t .
}

@test "libraries that are loaded late and in turn keep their own demangled names" {
    for name in first second; do
        g++ "${OPTIMISE[@]}" -shared -fPIC "-DSPACE=$name" "$SOURCES/plugin.cc" -o "lib$name.so"
    done
    locally "$BUILT/spins" plugins 0.8
    for name in first second; do
        between "$(hot "$name::work<double>").share" 0.35 0.6
        equal "$(summary "$(hot "$name::work<double>").module")" "lib$name.so"
    done
    [[ $(report_text) =~ "(no debug information in lib"[a-z]+".so, lib"[a-z]+".so). Build with -g" ]]
}

@test "a stripped program's functions are told apart, and a debug file names them" {
    strip "$BUILT/static" -o bare
    in_job --profile-mpi-dir=stripped ./bare split 0.5
    start=$(nm "$BUILT/static" | awk '$3 == "heavy" { sub(/^0*/, "", $1); print $1 }')
    REPORT=stripped between "$(hot "bare+0x$start").share" 0.7 0.9
    contains "$(REPORT=stripped report_text)" "(no symbols for them in bare). Build with -g and do not strip"

    objcopy --only-keep-debug "$BUILT/static" bare.debug
    objcopy --add-gnu-debuglink=bare.debug bare
    in_job ./bare split 0.2
    equal "$(summary '.runs[0].hotspots[0] | [.function, .line]')" "[\"heavy\",$(line_of heavy spins.c)]"
}

@test "ranks on two nodes make one profile, in which waiting shows as MPI" {
    in_job --mpi=pmix -N2 -n2 "$BUILT/ranks" early 0.6
    assert_valid_summary
    between "$(hot early).time_s" 0.3 0.9
    between "$(kind mpi)" 0.1 0.9
    folded >stacks
    has_stack 'ranks;_start;.*;main;.*MPI_Barrier;.*'
}

@test "each run of a script has its own ranks' samples" {
    locally sh -c "for way in early late; do mpirun --oversubscribe -n 2 $BUILT/ranks \$way 0.3; done"
    equal "$(summary '[.runs[] | [.hotspots[].function | select(. == "early" or . == "late")]]')" \
        '[["early"],["late"]]'
}

@test "a thread that spins in OpenMP's runtime shows as that, and Fortran's names are demangled" {
    gfortran -O2 -g -fopenmp "$SOURCES/uneven.f90" -o uneven
    # With fewer CPUs than threads, libgomp spins only briefly.
    (($(nproc) > 1)) || skip "there is one CPU"
    locally env OMP_WAIT_POLICY=active ./uneven
    between "$(kind openmp)" 0.15 0.85
    between "$(hot field::relax).share" 0.15 0.85
    contains "$(report_text)" "OpenMP runtime"
}

@test "the time of an interpreter whose scripts are not read shows as that" {
    # shellcheck disable=SC2016 # for Perl
    in_job perl -e 'while ((times)[0] < 0.4) { $sum += $_ for 1 .. 100000 }'
    between "$(kind interpreter)" 0.6 1
}

@test "a killed job keeps its profile, and a step has one ring for each CPU" {
    in_job --overcommit -N1 -n3 "$BUILT/spins" forever 0.3 &
    eventually test -e spun
    # Only a root that may trace can look.
    if maps=$(cat "/proc/$(sampler)/maps" 2>/dev/null); then
        rings=$(grep --count --fixed-strings '[perf_event]' <<<"$maps")
        ((rings <= $(getconf _NPROCESSORS_ONLN)))
    fi
    equal "$(ps --no-headers --format=ruid,euid,suid "$(sampler)" | xargs)" \
        "$(as_user id -u | sed 's/.*/& & &/')"
    as_user scancel --me --signal=KILL
    wait $! || true
    wait_for_jobs
    equal "$(summary '.runs[0] | [.complete, .hotspots[0].function]')" '[false,"forever"]'
    between "$(hot forever).time_s" 0.2 1.1
}

@test "samples that the sampler was too late for are counted, and a library from that time is found" {
    g++ "${OPTIMISE[@]}" -shared -fPIC -DSPACE=first "$SOURCES/plugin.cc" -o libfirst.so
    cp libfirst.so libsecond.so
    needs_own_sampling
    # The ring of the one CPU is full after 0.35 s, and `true` leaves no room for a small record either.
    # shellcheck disable=SC2016
    locally taskset --cpu-list "$(awk -F'[\t,-]' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)" \
        bash -c 'sampler=$(pgrep --parent $PPID jobprof-sampler)
        kill -STOP $sampler; "$0" split 0.6; for _ in {1..80}; do /bin/true; done
        "$0" plugins 1.2 &
        until grep --quiet libfirst /proc/$!/maps; do sleep 0.02; done; kill -CONT $sampler; wait' \
        "$BUILT/spins"
    between .runs[0].sampling.lost_samples 40 3000
    between "$(hot "first::work<double>").time_s" 0.1 0.7
    contains "$(report_text)" "(jobprof-sampler could not keep up with them)"
}

@test "a sampler that is killed leaves what it had, and the report says so" {
    needs_own_sampling
    # shellcheck disable=SC2016
    locally bash -c '"$0" split 0.2 && spool=${!JOBPROF_SPOOL_*} &&
        until grep --quiet heavy "${!spool}/samples"; do sleep 0.1; done &&
        kill -KILL $(pgrep --parent $PPID jobprof-sampler)' "$BUILT/spins"
    between "$(hot heavy).samples" 1 60
    contains "$(report_text)" "the last samples (jobprof-sampler or its watcher did not last"
}

@test "without a profile the command runs, and the report says why" {
    gcc "$SOURCES/refuse.c" -o refuse
    run -3 as_user ./refuse jobprof run --profile-mpi=sample --profile-mpi-dir=refused -- sh -c 'exit 3'
    contains "$(REPORT=refused report_text)" "hot spots (the kernel refuses to sample; \
kernel.perf_event_paranoid is $(</proc/sys/kernel/perf_event_paranoid))"
    equal "$(REPORT=refused summary '.runs[0] | [.hotspots, .sampling]')" '[[],null]'
    run -1 as_user jobprof export --format=folded refused
    contains "$output" "has no samples"

    use_copy_of_install
    # shellcheck disable=SC2154 # that has set it
    rm "$copy/libexec/jobprof/jobprof-sampler"
    run -0 in_job true
    contains "$output" "cannot sample: this install has no jobprof-sampler. Ask the admins"
    contains "$(report_text)" "hot spots (this install has no jobprof-sampler)"
    assert_valid_summary
}

@test "a diff gives each function's time in both jobs" {
    in_job --profile-mpi-dir=a "$BUILT/static" split 0.3
    in_job --profile-mpi-dir=b "$BUILT/spins" split 0.9
    as_user jobprof diff --json a b >diff.json
    /usr/bin/python3 -m jsonschema --instance diff.json "$CHECKOUT/docs/diff.schema.json"
    equal "$(jq --compact-output '.hotspots.functions[0] | [.function,
        .time_s.a > 0.1 and .time_s.a < 0.4, .time_s.b > 0.45 and .time_s.b < 1]' diff.json)" \
        '["heavy",true,true]'
    contains "$(as_user jobprof diff a b | tr -s ' \n' ' ')" "self CPU time (estimated) A B Change heavy "
}

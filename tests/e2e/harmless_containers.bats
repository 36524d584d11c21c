#!/usr/bin/env bats
# A container runs as it would without jobprof, whether jobprof can enter it or not.
# shellcheck disable=SC2016 # the containers expand their own variables

load helpers
load harmless
load images

setup() {
    enter_folder_with_capture
    copy_install
    PROFILER=(install/bin/jobprof)
    compile gcc launcher.c launcher
}

# in_container LAUNCHER COMMAND...
in_container() {
    ln --symbolic launcher "$1"
    run_preloaded "./$1" install/lib/jobprof/preload "${@:2}"
    mv hidden install/lib/jobprof/preload
}

@test "however a program is started where the library is out of sight, the loader does not complain" {
    compile gcc starters.c starters
    for way in execve execv execvp execvpe execl execlp execle fexecve system popen posix_spawn posix_spawnp; do
        run_preloaded ./starters install/lib/jobprof/preload $way
        mv hidden install/lib/jobprof/preload
        equal "$way: $(cat preloaded.out preloaded.err preloaded.status)" "$way: "$'inside\n0'
    done
}

@test "a runtime that jobprof does not know prints no loader error, and the report names it" {
    for launcher in apptainer singularity ch-run; do
        in_container "$launcher" /bin/echo inside
        equal "$(cat preloaded.out preloaded.err preloaded.status)" $'inside\n0'
        report_blames "jobprof stays out of what $launcher starts"
    done
}

@test "a container keeps the user's own preloads" {
    # shellcheck disable=SC2034
    PROFILER=(env LD_PRELOAD=libm.so.6 install/bin/jobprof)
    in_container apptainer /usr/bin/printenv LD_PRELOAD
    equal "$(cat preloaded.out preloaded.err)" libm.so.6
}

needs_apptainer() {
    needs_user_namespaces
    needs_conda apptainer
    needs_conda glibc-2.17
}

# Prints a container's variables, but for ours and the entries that we add to LD_PRELOAD.
STATE='echo "$LD_PRELOAD" | { IFS=: read -a entries; echo "own: ${entries[*]/*libjobprof*}"; } | { read line; echo $line; }
    for name in $(compgen -e); do case $name in JOBPROF_* | LD_PRELOAD | *_BIND) ;; *) echo "$name=${!name}" ;; esac; done
    echo "binds: $APPTAINER_BIND $SINGULARITY_BIND"
    ls /proc/self/fd; cat; exit 3'

@test "no library of the injector needs more than glibc 2.17" {
    libraries=("$JOBPROF_PREFIX"/lib/jobprof/{backend-*.so,libjobprof-*.so,preload/"$(uname -m)"/*.so})
    ((${#libraries[@]} >= 7))
    for library in "${libraries[@]}"; do
        versions=$(readelf --version-info "$library" | sed -n '/^Version needs/,$p' | grep --only-matching 'GLIBC_[^ ]*')
        equal "$library $(printf '%s\n' "$versions" GLIBC_2.17 | sort --version-sort | tail -n1)" "$library GLIBC_2.17"
    done
}

@test "glibc 2.17 itself has every function that they call" {
    needs_conda glibc-2.17
    old=("$OLD_GLIBC"/*/sysroot/lib64)
    for library in "$JOBPROF_PREFIX"/lib/jobprof/{backend-*.so,libjobprof-*.so,preload/"$(uname -m)"/*.so}; do
        # The loader binds all symbols as ldd -r does, with libc before the others.
        linked=$("${old[0]}/ld-2.17.so" --library-path "${old[0]}" --list "$library")
        contains "$linked" "${old[0]}/libc.so.6"
        equal "$(bash -c 'LD_TRACE_LOADED_OBJECTS=1 LD_WARN=1 LD_BIND_NOW=1 LD_PRELOAD="libc.so.6 libpthread.so.0 libdl.so.2" \
            exec "$1/ld-2.17.so" --library-path "$1" "$2"' bash "${old[0]}" "$library" 2>&1 | grep --invert-match '(0x')" ""
    done
}

@test "an entered container keeps its variables, descriptors, status and the user's own preloads" {
    needs_apptainer
    unchanged 3 "$APPTAINER" exec --env 'OWN=$HOME and more' "$(image plain)" bash -c "$STATE"
    contains "$(<preloaded.out)" "OWN=$JOBPROF_CLUSTER/work and more"
    unchanged 3 "$APPTAINER" exec --cleanenv -B /mnt --env LD_PRELOAD=libc.so.6 "$(image plain)" bash -c "$STATE"
    contains "$(<preloaded.out)" "own: libc.so.6"
    unchanged 0 sh -c 'exec "$0" exec --env "LD_PRELOAD=libc.so.6:$LD_PRELOAD" "$1" echo inside' "$APPTAINER" "$(image plain)"
    unchanged 255 "$APPTAINER" exec "$(image plain)" no-such-command
}

@test "Charliecloud's container keeps them too" {
    needs_apptainer
    needs_charliecloud
    unchanged 3 ch-run --set-env=LD_PRELOAD=libc.so.6 "$(image plain)" -- bash -c "$STATE"
    contains "$(<preloaded.out)" "own: libc.so.6"
    unchanged 0 ch-run "$(image musl)" -- /opt/state
    report_blames "the image that ch-run starts has musl"
}

@test "an image with musl or too old a glibc gets no preload, and the report says why" {
    needs_apptainer
    unchanged 0 "$APPTAINER" exec "$(image musl)" /opt/state
    equal "$(<preloaded.out)" alone
    report_blames "the image that apptainer starts has musl"
    cp --archive "$(image plain)" older
    mkdir -p older/lib64
    touch older/lib64/ld-2.12.so
    unchanged 1 "$APPTAINER" exec older printenv LD_PRELOAD
    report_blames "no glibc 2.17 or later"
}

@test "where a mount might fail, the runtime gets none, and the report says why" {
    needs_apptainer
    as_user cp --recursive "$(image plain)" writable
    unchanged 0 "$APPTAINER" --silent exec --writable --no-home writable ls -a /
    report_blames "jobprof cannot safely add its mounts to apptainer --writable"
    mkdir -p site/{bin,etc}
    cp --archive "${APPTAINER%/bin/*}/etc/apptainer" site/etc
    cp "$APPTAINER" site/bin
    ln --symbolic "${APPTAINER%/bin/*}"/{lib,libexec,var} site
    sed --in-place 's/^user bind control.*/user bind control = no/' site/etc/apptainer/apptainer.conf
    unchanged 0 site/bin/apptainer exec "$(image plain)" ls -a /
    report_blames "apptainer might have refused jobprof's mounts"
}

# bats test_tags=slow
@test "an image's own scripts, an overlay, a limit on files and SingularityCE change nothing either" {
    needs_apptainer
    needs_conda singularityce
    cp --archive "$(image plain)" own
    mkdir -p own/.singularity.d/env
    echo 'export LD_PRELOAD=libc.so.6 OF_IMAGE=1' >own/.singularity.d/env/90-environment.sh
    touch own/.singularity.d/env/99-base.sh
    as_user mkdir -p overlay/{upper,work}
    unchanged 0 "$APPTAINER" exec --overlay overlay own echo inside
    equal "$(find overlay -name '*jobprof*' -o -name upper)" overlay/upper
    for runtime in "$APPTAINER" "$SINGULARITY"; do
        for path in own "$(image plain)"; do
            unchanged 3 "$runtime" exec --env OWN=1 "$path" bash -c "$STATE"
            unchanged 3 "$runtime" exec --containall -B /mnt "$path" bash -c "$STATE"
        done
        unchanged 0 "$runtime" exec --no-mount proc own echo inside
        TEST_MODES=io unchanged 0 prlimit --fsize=100000 "$runtime" exec own true
    done
}

#!/usr/bin/env bats
# MPI programs in the containers of Apptainer, SingularityCE and Charliecloud.
# shellcheck disable=SC2016,SC2046 # the jobs expand their own variables; apptainer_exec gives words

bats_require_minimum_version 1.5.0
load helpers
load jobs
load images

setup() {
    keep_site_files
    enter_new_folder
    needs_user_namespaces
    needs_conda apptainer
    needs_conda glibc-2.17
    # A clean environment lacks what MPI needs of Slurm's.
    printf '%s\n' '#!/bin/bash' \
        'for name in "${!PMI_@}"; do export "${PREFIX:-APPTAINER}ENV_$name=${!name}"; done' '"$@"' >with_pmi
    chmod 755 with_pmi
}

figures() {
    summary '.runs | map([.app, .ranks, (.mpi.functions | map_values([.calls, .bytes_sent, .bytes_received, .sizes]) | to_entries | sort)])'
}

@test "a SIF image on two nodes gives the counts that its program has outside" {
    solve counts --export=ALL,LD_LIBRARY_PATH="$(image plain)/opt" "$(image plain)/opt/solver" 100
    assert_solved
    outside=$(figures)
    solve counts $(apptainer_exec) "$(image sif)" /opt/solver 100
    assert_solved
    equal "$(figures)" "$outside"
    assert_valid_summary
}

@test "call sites and their callers are named from a SIF image that is no longer mounted" {
    solve backtrace $(apptainer_exec) "$(image sif)" /opt/solver 100
    assert_solved
    assert_line_of_barrier
    contains "$(summary '.runs[0].call_sites[] | select(.function == "MPI_Barrier")')" '"main"'
}

@test "a site's default enters a container that a batch script's own script starts with --cleanenv" {
    configure default=summary min_seconds=0
    job=$(batch -N2 --output=out <<<"srun --mpi=pmi2 ./with_pmi $APPTAINER exec --cleanenv $(image plain) /opt/solver 100")
    status=0 output=$(<out) REPORT=$(default_report "$job") assert_solved
}

@test "under --containall two ranks of one node are told apart, though both have one pid" {
    run as_user srun --quiet --mpi=pmi2 -N1 -n2 --profile-mpi=counts --export=ALL,APPTAINERENV_MPIR_CVAR_NOLOCAL=1 \
        ./with_pmi "$APPTAINER" exec --containall "$(image plain)" /opt/solver 100 late
    assert_solved
    # Rank 1 sleeps for 2 s. The watcher sees that, and has to know whose process it is.
    between '[.runs[0].waits[] | select(.kind == "timer" and .program == "solver").time_s] | add' 1 3
}

@test "under --containall a Python script has its functions, and the line of its exception" {
    needs_conda python-3.14
    cp "$CHECKOUT"/tests/programs/scripts/{shares,habits}.py .
    python=("$APPTAINER" exec --containall --bind "$JOBPROF_CONDA/python-3.14:/opt/python,$PWD:/opt/scripts"
        "$(image python)" /opt/python/bin/python)
    as_user srun --profile-mpi=sample sh -c '"$@"; true' sh "${python[@]}" /opt/scripts/shares.py 2
    between '.runs[0] | ([.programs[].cpu_s] | add) / .resources.cpu_time_s' 0.8 1.1
    equal "$(summary '.runs[0].sampling.callers[0] | [.function, .file]')" '["parse_rows","/opt/scripts/shares.py"]'
    rm -r jobprof-*/
    run -1 as_user srun --profile-mpi=summary "${python[@]}" /opt/scripts/habits.py throw 0
    equal "$(summary '.runs[0].failure | [.exception, .place.function]')" '["ValueError","throw"]'
}

@test "ch-run --unset-env keeps the io mode" {
    needs_charliecloud
    as_user srun --profile-mpi=io ch-run --no-home --unset-env='*' "$(image plain)" -- /bin/cat /bin/ls >/dev/null
    contains "$(summary '[.runs[0].io.files[]]')" /bin/ls
}

@test "a rank that crashes in a pid namespace is named with its line" {
    as_admin srun test -e /sys/kernel/tracing/events/signal/signal_deliver || skip "the nodes have no tracefs"
    solve summary --kill-on-bad-exit --propagate=NONE sh -c 'ulimit -c 0; exec "$@"' sh \
        $(apptainer_exec) --pid "$(image sif)" /opt/solver 100 fault
    equal "$(summary '.runs[0].failure | [.cause, .rank, .signal, .place.function, .place.line]')" \
        "[\"signal\",1,11,\"update\",$(line_of fault)]"
}

@test "SingularityCE is entered, also with --containall" {
    needs_conda singularityce
    solve counts env PREFIX=SINGULARITY ./with_pmi "$SINGULARITY" exec --containall "$(image plain)" /opt/solver 100
    assert_solved
}

@test "Charliecloud is entered, and lines come from a folder that is bound elsewhere" {
    needs_charliecloud
    cp "$(image plain)/opt/solver" .
    solve backtrace ch-run --bind="$PWD:/home" --unset-env='JOBPROF*' "$(image plain)" -- /home/solver 100
    assert_solved
    assert_line_of_barrier
}

@test "an image with glibc 2.17 is counted, also in the io mode" {
    solve counts,io "$APPTAINER" exec "$(image old)" /opt/solver 100
    assert_solved
    equal "$(summary '[.runs[0].missing[] | select(.what == "I/O by file")]')" '[]'
}

@test "the io mode counts a container's files, and says so if an IPC namespace keeps it out" {
    head --bytes=12345 /dev/zero >input
    solve io "$APPTAINER" exec --bind "$PWD:/home/data" "$(image plain)" sh -c 'cat /home/data/input | cat >/dev/null'
    equal "$(summary '.runs[0].io.files[] | select(.path == "/home/data/input").bytes_read')" 24690
    solve io "$APPTAINER" exec --ipc "$(image plain)" /opt/solver 100
    assert_solved
    contains "$(report_text)" "could not make or open the table of files"
}

@test "jobprof run in an image leaves the report to the step, and without one says what to do" {
    command=("$APPTAINER" exec --bind "/usr,/lib,$JOBPROF_PREFIX,$PWD" --pwd "$PWD" "$(image plain)"
        "$JOBPROF_PREFIX/bin/jobprof" run -- /opt/solver 100)
    run as_user srun --quiet --mpi=pmi2 -N2 -n2 "${command[@]}"
    equal "$status $(grep --count 'ranks add up to 1' <<<"$output") $(find . -name 'jobprof-*' | wc -l)" "0 2 0"
    equal "$(grep --count 'use `srun --profile-mpi=MODE`' <<<"$output")" 1
    solve counts "${command[@]}"
    assert_solved
}

# bats test_tags=slow
@test "samples in a pid namespace have the functions and lines of the image" {
    solve sample $(apptainer_exec) --pid "$(image sif)" /opt/solver 100 spin
    assert_solved
    equal "$(summary '.runs[0].hotspots[] | select(.function == "relax") | [.module, .line > 0]')" '["solver",true]'
}

# bats test_tags=slow
@test "a trace is whole in a pid namespace" {
    solve trace "$APPTAINER" exec --pid "$(image plain)" /opt/solver 100
    assert_solved
    equal "$(summary '.runs[0].trace | [.calls, .lost_calls, .messages.links]')" '[406,0,200]'
}

# bats test_tags=slow
@test "a thread that waits in OpenMP is known in a pid namespace, and not taken for one at a lock" {
    cp --archive "$(image plain)" own
    gcc -O2 -g -fopenmp "${SOLVER%/*}/team.c" -o team
    add_programs own "$PWD/team"
    mv "own$PWD/team" own/opt
    as_user srun --profile-mpi=summary "$APPTAINER" exec --pid --env OMP_WAIT_POLICY=passive own /opt/team
    equal "$(summary '.runs[0].openmp.regions | map([.function, .calls])')" '[["main",1]]'
    between '[.runs[0].waits[] | select(.kind == "lock" and .program == "team").time_s] | add // 0' 0 0.5
}

top_shows() {
    [[ $(as_user jobprof top --stacks "$1" | tr -s ' \n' '  ') =~ $2 ]]
}

# bats test_tags=slow
@test "top --stacks shows each rank's line in its pid namespace" {
    as_user perf stat --event=task-clock true &>/dev/null || skip "users may not sample here"
    [[ $(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null || echo 0) == 0 ]] || skip "Yama hides sleeping threads"
    job=$(as_user sbatch --parsable -N2 --profile-mpi=summary \
        --wrap="srun --mpi=pmi2 $(apptainer_exec) --pid $(image sif) /opt/solver 100 hang")
    eventually top_shows "$job" "rank 1 pause [^ ]+ main solver.c:$(line_of hang) "
    eventually top_shows "$job" "rank 0 MPI_Allreduce [^ ]+ main solver.c:"
}

# bats test_tags=slow
@test "a run script, --compat, --sharens, --writable-tmpfs and a program without a build id all work" {
    cp --archive "$(image plain)" own
    add_solver own -Wl,--build-id=none
    mkdir -p own/.singularity.d
    printf '#!/bin/sh\nexec /opt/solver "$@"\n' >own/.singularity.d/runscript
    chmod 755 own/.singularity.d/runscript
    for way in "run own" "exec --compat own /opt/solver" "exec --sharens own /opt/solver" "exec --writable-tmpfs own /opt/solver"; do
        # shellcheck disable=SC2086
        solve backtrace ./with_pmi "$APPTAINER" --silent $way 100
        assert_solved
        assert_line_of_barrier
    done
}

# bats test_tags=slow
@test "mpirun within a container, under jobprof run, gives one whole report" {
    cp --archive "$(image plain)" own
    cp "$OLD_GLIBC"/bin/{mpiexec.hydra,hydra_pmi_proxy} own/opt
    run -0 as_user jobprof run --profile-mpi=counts -- "$APPTAINER" exec --containall own \
        /opt/mpiexec.hydra -launcher fork -hosts 127.0.0.1 -n 2 /opt/solver 100
    output=$(grep 'add up' <<<"$output") assert_solved
}

@test "with containers = no, a container is left alone and the report says so" {
    configure containers=no
    solve counts "$APPTAINER" exec "$(image plain)" sh -c 'echo "[$LD_PRELOAD]" /.jobprof*'
    equal "$output" $'[] /.jobprof*\n[] /.jobprof*'
    contains "$(report_text)" "this site keeps jobprof out of what apptainer starts"
}

#!/usr/bin/env bats
# Python, R and just-in-time code. The scripts spend known CPU times, so a busy machine does not
# change the shares.

bats_require_minimum_version 1.5.0
load helpers
load jobs
load harmless

SCRIPTS=$CHECKOUT/tests/programs/scripts
PYTHON=/usr/bin/python3

setup() {
    keep_site_files
    enter_folder_with_capture
    perf stat --event=task-clock true &>/dev/null || skip "perf_event_open is not allowed here"
    cp "$SCRIPTS"/* .
}

sampled() {
    as_user srun --profile-mpi=sample "$@"
}

line_of() {
    grep --line-number "line: $1$" "$SCRIPTS/$2" | cut --delimiter=: --fields=1
}

# own FUNCTION_REGEX; prints the jq filter for its row among the user's functions.
own() {
    echo "([.runs[0].sampling.callers[] | select(.function // \"\" | test(\"$1\"))][0])"
}

finding() {
    echo "([.runs[0].findings[] | select(.id == \"$1\")][0])"
}

# has_shares SLACK; those of shares.py, of the time in the three.
has_shares() {
    local name function line share all
    all="([$(own parse_rows), $(own compress), $(own größe)] | map(.share) | add)"
    for name in parse_rows:parse:0.5 compress:compress:0.3 größe:method:0.2; do
        IFS=: read -r function line share <<<"$name"
        between "$(own "$function").share / $all - $share" "-$1" "$1"
        equal "$(summary "$(own "$function") | [.module, .line, .script]")" \
            "[\"shares.py\",$(line_of "$line" shares.py),true]"
    done
    between "$all" 0.8 1.001
}

@test "the default profile names a script's functions and lines" {
    as_user srun --profile-mpi=summary "$PYTHON" shares.py 4
    assert_valid_summary
    has_shares 0.15
    contains "$(report_text)" "parse_rows shares.py:$(line_of parse shares.py)"
    lacks "$(report_text)" _PyEval
}

@test "the sample mode has a script's stacks, with the libraries below their lines" {
    sampled "$PYTHON" shares.py 2
    has_shares 0.06
    as_user jobprof export --format=folded "$(report_folder)" >stacks
    grep --quiet --extended-regexp '^python3;<module>;main;Grid.__init__;Grid.größe [0-9]+$' stacks
    grep --quiet '^python3;<module>;main;compress;deflate' stacks
    run -1 grep 'parse_rows;deflate' stacks
}

# reads_version NAME; from conda-forge, where the interpreter is within the program.
reads_version() {
    needs_conda "$1"
    rm -rf jobprof-*/
    sampled "$JOBPROF_CONDA/$1/bin/python" shares.py 1
    has_shares 0.08
}

@test "Python 3.8 and 3.14 are read" {
    reads_version python-3.8
    reads_version python-3.14
}

# bats test_tags=slow
@test "so are the versions between, and one without a GIL" {
    for version in 3.9 3.10 3.12 3.13 3.14t; do
        reads_version "python-$version"
    done
}

# bats test_tags=slow
@test "a version that is not known gives the interpreter's frames, and the reason" {
    needs_conda python-3.7
    sampled "$JOBPROF_CONDA/python-3.7/bin/python" shares.py 1
    equal "$(summary '.runs[0].sampling.kinds[0].kind')" interpreter
    report_blames "does not know this version of the interpreter"
}

@test "time in NumPy stands under the line that called it, and NumPy is among the packages" {
    as_user "$PYTHON" -m venv --without-pip --system-site-packages env
    OPENBLAS_NUM_THREADS=1 sampled env/bin/python habits.py multiply 2
    equal "$(summary '.runs[0].sampling.lines[0] | [.function, .line]')" \
        "[\"multiply\",$(line_of invert habits.py)]"
    equal "$(summary '.runs[0].sampling.kinds[0].kind')" blas
    equal "$(summary '.runs[0].libraries.python | [index("numpy") != null, index("json")]')" '[true,null]'
    equal "$(summary '.all_runs.libraries.python | has("numpy")')" true
    as_user mv jobprof-* before
    OPENBLAS_NUM_THREADS=1 sampled env/bin/python habits.py multiply 0.5
    equal "$(as_user jobprof diff --json before "$(report_folder)" | jq -r '.hotspots.functions[0].function')" multiply
}

@test "forked workers, deep recursion and code that is made anew all keep their names" {
    sampled -c2 "$PYTHON" habits.py pool 1
    between "$(own '^count$').share" 0.6 1
    rm -r jobprof-*/
    sampled "$PYTHON" habits.py recurse 1
    between "$(own '^count$').share" 0.6 1
    between .runs[0].sampling.cut_stacks 10 1000
    rm -r jobprof-*/
    sampled "$PYTHON" habits.py generate 2
    between "$(own early).share" 0.15 0.8
    between "$(own later).share" 0.15 0.8
}

@test "a script that does little but sleep is told the line" {
    as_user srun --profile-mpi=summary "$PYTHON" habits.py idles 5
    assert_valid_summary
    equal "$(summary "$(finding blocked).place | [.function, .line]")" "[\"fetch\",$(line_of sleep habits.py)]"
}

@test "threads that queue for the GIL are told so, and workers that are processes are not" {
    as_user srun -c4 --profile-mpi=summary "$PYTHON" habits.py threads 5
    equal "$(summary "$(finding gil).place.function")" count
    contains "$(summary "$(finding gil).advice")" processes
    equal "$(summary "$(finding blocked)")" null
    rm -r jobprof-*/
    as_user srun -c2 --profile-mpi=summary "$PYTHON" habits.py pool 4.5
    equal "$(summary "$(finding gil)")" null
}

@test "an exception that ends a script is named with its line, and without its message" {
    run -1 as_user srun --profile-mpi=summary "$PYTHON" habits.py throw 0
    assert_valid_summary
    equal "$(summary '.runs[0].failure | [.exception, .place.function, .place.line, .stack[-1].function]')" \
        "[\"ValueError\",\"throw\",$(line_of throw habits.py),\"<module>\"]"
    contains "$(summary .verdict)" "ended with the exception ValueError in throw"
    lacks "$(summary .)" secret
}

# fails_as CASE CODE EXPECTED
fails_as() {
    rm -rf jobprof-*/
    run "-$2" as_user srun --profile-mpi=summary "$PYTHON" habits.py "$1" "$2"
    equal "$(summary '.runs[0].failure | [.exception, .place.function]')" "$3"
}

@test "a traceback that was only logged or quoted is not taken for the cause" {
    fails_as log 1 '[null,null]'
    fails_as log 3 '[null,null]'
    fails_as quote 1 '["OSError","quote"]'
    fails_as group 1 '["ExceptionGroup","group"]'
}

@test "a crash in native code has the script's line with faulthandler" {
    ulimit -c 0
    run -139 as_user srun --profile-mpi=summary "$PYTHON" -X faulthandler habits.py crash 0
    equal "$(summary '.runs[0].failure | [.signal, .place.function, .place.line]')" \
        "[11,\"crash\",$(line_of crash habits.py)]"
}

@test "top shows the line that a script waits in" {
    id=$(as_user sbatch --parsable --profile-mpi=summary --output=out --wrap="$PYTHON habits.py hang 100")
    eventually grep --quiet waiting out
    contains "$(as_user jobprof top --stacks "$id" | tr -s ' ')" "hang habits.py:$(line_of hang habits.py)"
}

@test "mpi4py's calls are counted exactly by their lines" {
    as_user srun -N2 -n2 --mpi=pmix --profile-mpi=backtrace "$PYTHON" uneven.py 7
    assert_valid_summary
    equal "$(summary '[.runs[0].call_sites[] | select(.function == "MPI_Barrier") |
        [.caller, .line, .calls, [.stack[].caller]]] | sort')" \
        "[[\"<module>\",$(line_of last uneven.py),2,[]],[\"step\",$(line_of step uneven.py),14,[\"<module>\"]]]"
}

# bats test_tags=slow
@test "the function that makes a rank of mpi4py late is named" {
    as_user srun -N2 -n2 --mpi=pmix --profile-mpi=summary "$PYTHON" uneven.py 150
    equal "$(summary "$(finding load-imbalance) | [.rank_set, .place.function, .place.line]")" \
        "[\"1\",\"assemble\",$(line_of assemble uneven.py)]"
}

# train SLEEP_SECONDS
train() {
    needs_conda pytorch
    # shellcheck disable=SC2016
    TEST_TIMEOUT=300 as_user srun -N2 -n2 --profile-mpi=summary sh -c \
        'exec "$0" --nnodes=2 --node-rank=$SLURM_NODEID --master-addr=n1 loader.py $1' \
        "$JOBPROF_CONDA/pytorch/bin/torchrun" "$1"
}

# bats test_tags=slow
@test "under torchrun, the rank whose loader sleeps is named, and an even run draws no such finding" {
    train 0.005
    equal "$(summary "[.runs_total, ($(finding late-rank) | .rank_set, .place.function, .place.line)]")" \
        "[1,\"1\",\"Items.__getitem__\",$(line_of sleep loader.py)]"
    contains "$(report_text)" "rank 0 waits for it"
    rm -r jobprof-*/
    train 0
    equal "$(summary "$(finding late-rank)")" null
}

@test "R's functions are named, with the packages that they call" {
    command -v Rscript >/dev/null || skip "R is not installed"
    sampled Rscript shares.R 2
    between "$(own order_rows).share / ($(own order_rows).share + $(own '^fit$').share)" 0.15 0.4
    equal "$(summary '.runs[0].sampling.kinds[0:2] | map(.kind)')" '["program","package"]'
}

SPIN_JS='function relax(value) { for (let i = 0; i < 1e7; i++) value = value * 0.999 + i % 7; return value; }
    while (process.cpuUsage().user < 1e6) relax(1); console.log(process.pid);'

@test "just-in-time code is named from a perf map or a jitdump, and else the flag is given" {
    command -v node >/dev/null || skip "Node is not installed"
    echo "$SPIN_JS" >spin.js
    for flag in --perf-basic-prof --perf-prof; do
        pid=$(sampled node "$flag" spin.js)
        rm -f "/tmp/perf-$pid.map"
        equal "$(summary '.runs[0].hotspots[0] | [.function, .module]')" '["relax","[jit]"]'
        rm -r jobprof-*/
    done
    sampled node spin.js
    contains "$(report_text)" "or Node --perf-basic-prof"
}

# bats test_tags=slow
@test "Java's map is read after it has ended" {
    command -v javac >/dev/null || skip "Java is not installed"
    javac Spin.java
    pid=$(sampled java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit Spin)
    rm "/tmp/perf-$pid.map"
    contains "$(summary '.runs[0].hotspots[0].function')" Spin.
}

@test "Python cannot tell that it is profiled" {
    # shellcheck disable=SC2034 # run_preloaded uses it
    TEST_MODES=sample,io
    unchanged 0 "$PYTHON" habits.py pool 0.2
    unchanged 1 "$PYTHON" habits.py throw 0
    unchanged 0 "$PYTHON" -c 'import ctypes, os, sys, numpy
ctypes.set_errno(0); os.umask(0o22); os.close(os.open("made", os.O_CREAT, 0o640))
print(oct(os.stat("made").st_mode), len(os.listdir("/proc/self/fd")), ctypes.get_errno()); os.remove("made")
sys.stderr.write("Traceback (most recent call last):\n" * 5000); sys.stderr.write("x\n" * 100000)'
    # Python ignores SIGXFSZ, but a program may not.
    unchanged 1 sh -c "ulimit -f 0; exec $PYTHON -c 'import os, signal
signal.signal(signal.SIGXFSZ, signal.SIG_DFL); os.dup2(os.pipe()[1], 2); 1 / 0'"
}

#!/usr/bin/env bats
# What every program gets, with MPI or without. See also without_cgroups.bats.
# shellcheck disable=SC2016 # the jobs expand their own variables

bats_require_minimum_version 1.5.0
load helpers
load jobs

TAKES=$JOBPROF_PROGRAMS/mpich/takes
MIB=$((1024 * 1024))

@test "each node has its CPU time, memory against the request, and bytes written" {
    as_user srun -N2 --mem=500 --profile-mpi=summary \
        sh -c "exec $TAKES private \$((100 + SLURM_PROCID * 100)) cpu 300 write 50"
    wait_for_jobs
    assert_valid_summary
    between '.runs[0].per_node[0].peak_memory_bytes' $((90 * MIB)) $((110 * MIB))
    between '.runs[0].per_node[1].peak_memory_bytes' $((190 * MIB)) $((210 * MIB))
    between '.runs[0].per_node[0].cpu_time_s' 0.3 1.5
    between '.runs[0].io.bytes_written' $((100 * MIB - MIB / 8)) $((100 * MIB + MIB / 8))
    equal "$(summary '.runs[0] | [.per_node[].name, .resources.memory_limit_bytes]')" \
        "[\"n1\",\"n2\",$((500 * MIB))]"
    [[ $(report_text) =~ \ n2\ .*\ MiB\ of\ 500\ MiB ]]
    run -0 as_user jobprof export --format=nodes "$(report_folder)"
    equal "$(cut -d, -f1,2,7 <<<"$output" | xargs)" \
        "node,cpus,memory_limit_bytes n1,1,$((500 * MIB)) n2,1,$((500 * MIB))"
}

@test "short-lived children count" {
    as_user srun --profile-mpi=summary \
        sh -c "for i in \$(seq 50); do $TAKES cpu 10 write 1; done; $TAKES private 80"
    between '.runs[0].resources.cpu_time_s' 0.5 3
    between '.runs[0].io.bytes_written' $((50 * MIB - MIB / 8)) $((50 * MIB + MIB / 8))
    between '.runs[0].resources.peak_memory_bytes' $((70 * MIB)) $((90 * MIB))
    equal "$(summary '.runs[0] | [.resources.cpu_estimated, .io.estimated]')" "[false,false]"
}

@test "what a task prints counts once, though slurmstepd passes it on" {
    as_user srun --profile-mpi=summary head --bytes=20M /dev/zero >/dev/null
    between '.runs[0].io.bytes_written' $((19 * MIB)) $((21 * MIB))
    between '.runs[0].io.bytes_read' $((19 * MIB)) $((21 * MIB))
}

@test "memory that processes share counts once, and their own adds up" {
    needs_cgroups
    as_user srun --profile-mpi=summary "$TAKES" shared 40 private 20 forks 3 private 10 sleep 3000
    between '.runs[0].resources.peak_memory_bytes' $((96 * MIB)) $((108 * MIB))
    equal "$(summary '.runs[0].resources | [.processes, .source]')" '[4,"cgroup v1"]'
}

@test "threads and the binding that a program gives itself are seen" {
    cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
    as_user srun --profile-mpi=summary taskset --cpu-list "$cpu" "$TAKES" threads 5 cpu 1500
    equal "$(summary '.runs[0] | [.app, .resources.threads, .per_node[0].binding]')" \
        "[\"takes\",6,{\"cpus\":\"$cpu\",\"narrowest\":1,\"widest\":1}]"
}

@test "a cancelled script has the CPU time of a child that nobody waited for, from the cgroup" {
    needs_cgroups
    id=$(as_user sbatch --parsable --profile-mpi=summary \
        --wrap="$TAKES cpu 1000 touch ready sleep 100000 & exec sleep 100")
    eventually test -e ready
    as_user scancel "$id"
    wait_for_jobs
    between '.runs[0].resources.cpu_time_s' 1 1.5
    equal "$(summary '.runs[0].resources.cpu_estimated')" false
}

@test "a node that ran nothing counts as idle" {
    batch -N2 --ntasks-per-node=2 --profile-mpi=summary <<<"$TAKES cpu 100"
    assert_valid_summary
    equal "$(summary '.per_node[1] | [.name, .state, .cpus, .cpu_efficiency]')" '["n2","idle",2,0]'
    between .totals.cpu_efficiency 0 0.26
    contains "$(report_text)" "1 of the job's 2 nodes ran no profiled step (n2)."
}

@test "a node is not called idle if only one of the job's steps was profiled" {
    batch -N2 <<<"srun -N1 -n1 --nodelist=n2 --profile-mpi=summary true"
    equal "$(summary '[.per_node[].state, .totals.idle_nodes]')" '["unknown","used",null]'
}

@test "the MPI, BLAS and GPU libraries are named, also those loaded late and for a moment" {
    gcc -shared -x c /dev/null -o libcudart.so.12
    gcc -shared -x c /dev/null -o libopenblas.so.0
    as_user srun --profile-mpi=summary /usr/bin/python3 -c 'import ctypes
for name in "./libcudart.so.12", "./libopenblas.so.0", "libmpich.so.12": ctypes.CDLL(name)'
    equal "$(summary '.runs[0].libraries | del(.python)')" \
        '{"mpi":["libmpich.so.12"],"blas":["libopenblas.so.0"],"gpu":["libcudart.so.12"]}'
    contains "$(report_text)" "Libraries: libmpich.so.12, libopenblas.so.0, libcudart.so.12"
}

@test "the app is the script under an interpreter, or what the user calls it" {
    echo 'from mpi4py import MPI' >solve.py
    echo pass >plain.py
    batch --profile-mpi=summary <<'END'
srun env A=b /usr/bin/python3 -u plain.py
srun --mpi=pmix /usr/bin/python3 solve.py
JOBPROF_APP="my model" srun true
END
    equal "$(summary '[.runs[] | select(.id != "batch") | .command, .app]')" \
        '["env","plain.py","python3","solve.py","true","my model"]'
}

@test "jobprof run measures the same" {
    as_user jobprof run -- "$TAKES" forks 1 private 60 write 5 sleep 1500
    between '.runs[0].resources.peak_memory_bytes' $((115 * MIB)) $((130 * MIB))
    between '.runs[0].io.bytes_written' $((10 * MIB - MIB / 8)) $((10 * MIB + MIB / 8))
}

# A file system in memory holds no storage.
needs_disk() {
    [[ $(stat --file-system --format=%T .) != tmpfs ]] || skip "the tests' folder is in memory here"
}

@test "storage has what went to and from files, and not pipes or the page cache" {
    needs_disk
    work="head -c 50M /dev/zero | cat >/dev/null; $TAKES store 9 load 4; cat stored >/dev/null; rm stored"
    as_user srun --profile-mpi=timeline --profile-mpi-dir=slurm sh -c "$work"
    as_user jobprof run --profile-mpi=timeline --profile-mpi-dir=local -- sh -c "$work"
    for REPORT in slurm local; do
        assert_valid_summary
        between .runs[0].io.bytes_written $((118 * MIB)) $((119 * MIB))
        [[ $(report_text) != *"does not count"* ]] || skip "a mount here goes round the kernel's count"
        # A large page of the cache counts again if it was written back in between.
        between .runs[0].io.storage_bytes_written $((9 * MIB)) $((19 * MIB))
        between .runs[0].io.storage_bytes_read $((4 * MIB)) $((6 * MIB))
        between '.runs[0].timeline | .interval_s * (.all.storage_written_bytes_per_s | max)' \
            $((4 * MIB)) $((1000 * MIB))
    done
}

@test "children of which the kernel disposes have their CPU time, and their I/O is not made up" {
    as_user srun --profile-mpi=summary --profile-mpi-dir=slurm "$TAKES" ignore 1 unwaited 20 cpu 40 write 1
    as_user jobprof run --profile-mpi-dir=local -- "$TAKES" unwaited 20 cpu 40 write 1
    for REPORT in slurm local; do
        equal "$(summary '.runs[0].io')" null
        contains "$(report_text)" "processes ended that no parent waited for"
        [[ $REPORT == slurm || $(</proc/sys/kernel/perf_event_paranoid) -le 2 ]] ||
            skip "a user may open no counter here"
        between .runs[0].resources.cpu_time_s 0.78 1.1
        equal "$(summary .runs[0].resources.cpu_estimated)" false
    done
}

@test "a daemon counts, though it has left its parent and its session before any look" {
    as_user jobprof run -- sh -c "$TAKES daemon 1 private 60 cpu 300 write 20 touch ready await over &
        $TAKES await ready sleep 200"
    touch over
    between .runs[0].resources.cpu_time_s 0.29 0.6
    between .runs[0].io.bytes_written $((20 * MIB)) $((21 * MIB))
    between .runs[0].resources.peak_memory_bytes $((60 * MIB)) $((66 * MIB))
}

@test "the records of a script's ended MPI programs pass to the watcher, and all count" {
    batch --profile-mpi=summary <<END
for _ in {1..40}; do $JOBPROF_PROGRAMS/mpich/job_ring 2; done
until ls -l "\$JOBPROF_SPOOL_0" | grep --quiet '^-rw.* rank-'; do sleep 0.1; done
END
    equal "$(calls_of MPI_Barrier)" 80
}

@test "a node is not called idle, nor the job's CPUs, if a step has gone unprofiled" {
    batch -N2 --profile-mpi=summary <<<"srun --profile-mpi=none true"
    equal "$(summary '[.per_node[1].state, .totals.cpu_efficiency]')" '["unknown",null]'
    contains "$(report_text)" "Not measured: some steps"
}

@test "the peak of steps that overlap is the job's cgroup's" {
    needs_cgroups
    batch --profile-mpi=summary <<END
for name in a b; do srun --overlap $TAKES private 100 sleep 3000 & done; wait
END
    between .totals.peak_memory_bytes $((190 * MIB)) $((215 * MIB))
    [[ $(report_text) == *"Peak memory on a node was "[0-9]* ]]
}

@test "a step that writes nothing has written next to nothing, and that is no estimate" {
    as_user srun --profile-mpi=summary sleep 0.5
    between '.runs[0].io.bytes_written' 0 4096
    equal "$(summary '.runs[0].io.estimated')" false
}

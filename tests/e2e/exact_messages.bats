#!/usr/bin/env bats
# Point-to-point calls. An int has 4 bytes.

load helpers
load mpi

@test "every mode of send counts its buffer" {
    profile 2 messages send_modes
    functions_are <<END
Send           1  1*4  0
Bsend          1  2*4  0
Rsend          1  3*4  0
Ssend          1  4*4  0
Isend          1  5*4  0
Ibsend         1  6*4  0
Irsend         1  7*4  0
Issend         1  8*4  0
Irecv          8  0    (8*9/2)*4
Barrier        2  0    0
Waitall        2  0    0
Buffer_detach  1  0    0
END
    pairs_are <<<'0 1 8 (8*9/2)*4'
}

@test "a wildcard receive counts what arrived, with or without a status" {
    profile 2 messages wildcards
    functions_are <<END
Send   3  (3+5+7)*4  0
Recv   2  0          (3+5)*4
Irecv  1  0          7*4
Wait   1  0          0
END
}

@test "a matched message counts under its receive, not its probe" {
    profile 2 messages matched_probes
    functions_are <<END
Send     2  (3+5)*4  0
Mprobe   1  0        0
Mrecv    1  0        3*4
Probe    1  0        0
Improbe  1  0        0
Imrecv   1  0        5*4
Wait     1  0        0
END
}

@test "null peers and null requests count no bytes and no message" {
    profile 1 messages null_peers
    summary_is '.runs[0].mpi.functions | map(.calls) | add' $((14 + 2)) # with the start and the end
    summary_is '.runs[0].mpi.functions | map(.sizes) | add' '{}'
    bytes_are </dev/null
    pairs_are </dev/null
}

@test "a derived type counts its size, also when it is freed early or filled in part" {
    profile 2 messages derived_types
    bytes_are <<END
Sendrecv_replace  2*2  2*5*(2+3)*2*4  2*5*(2+3)*2*4  # 5 vectors of 2, then 3, blocks of 2 ints
Send              2    2*3*4          0
Irecv             2    0              2*3*4
END
}

@test "a message of over 4 GiB is counted in full" {
    profile 1 messages huge
    bytes_are <<END
Send   1  4097*2**20  0
Irecv  1  0           4097*2**20
END
    pairs_are <<<'0 0 1 4097*2**20'
    sizes_are Irecv "{\"$((2 ** 32))\":1}"
}

@test "message sizes are binned by powers of two" {
    profile 2 messages sizes
    # 0, 1, 2, 3, 4, 1023, 1024 and 2047 bytes.
    sizes_are Send '{"0":1,"1":1,"2":2,"4":1,"512":1,"1024":2}'
    sizes_are Recv '{"0":1,"1":1,"2":2,"4":1,"512":1,"1024":2}'
    # Each message is seen from both ends.
    sizes_are Sendrecv '{"8":2,"64":2}'
    # The root takes two blocks of 16.
    sizes_are Gather '{"16":1,"32":1}'
}

@test "large-count sends and receives keep their own names" {
    profile 2 messages large_counts
    bytes_are <<END
Send_c       1  3*4  0
Recv_c       1  0    3*4
Isend_c      1  5*4  0
Irecv_c      1  0    5*4
Send_init_c  1  7*4  0
Recv_init_c  1  0    7*4
END
}

@test "a partitioned transfer counts all partitions at each start" {
    profile 2 messages partitioned
    functions_are <<END
Psend_init    1    3*4*6*4  0
Precv_init    1    0        3*2*12*4
Start         2*3  0        0
Pready        3    0        0
Pready_range  3    0        0
Wait          2*3  0        0
Request_free  2    0        0
END
    pairs_are <<<'0 1 3 3*4*6*4'
}

exchange_is_exact_or_explained() {
    local known
    known=$(summary '.runs[0].missing | all(.what | contains("MPI_Isendrecv") | not) |
        if . then 1 else 0 end')
    equal "$(function_rows ^Isendrecv)" "$(
        evaluate <<END
Isendrecv          2  (3+4)*4  $known*(3+4)*4
Isendrecv_replace  2  2*5*4    $known*2*5*4
END
    )"
}

@test "MPI_Isendrecv counts what arrived, or the report says that the library does not tell" {
    profile 2 messages nonblocking_exchange
    on_each exchange_is_exact_or_explained
    pairs_are <<END
0 1  3  (11+3+5)*4
1 0  3  (11+4+5)*4
END
}

@test "random patterns match a model, and bytes sent equal bytes received" {
    local seed plan model=(python3 -B "$JOBPROF_PROGRAMS/random_pattern.py")
    local modes=([1]="" [2]="" [3]=",backtrace")
    for seed in 1 2 3; do
        echo "seed $seed"
        enter_new_folder
        plan=$PWD/plan
        "${model[@]}" "$seed" plan >"$plan"
        # The backtrace mode has slots of its own.
        TEST_MODES=counts${modes[seed]} profile 3 random_pattern play "$plan"
        bytes_are < <("${model[@]}" "$seed" functions)
        pairs_are < <("${model[@]}" "$seed" pairs)
        summary_is '.runs[0].mpi.functions | map(.bytes_sent - .bytes_received) | add' 0
    done
}

#!/usr/bin/env bats

load install

setup_file() {
    begin_stage
}

@test "make distcheck passes" {
    quietly make -C "$WORK/dist" -j"$(nproc)" distcheck
}

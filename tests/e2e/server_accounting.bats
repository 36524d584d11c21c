#!/usr/bin/env bats
# What the server takes from sacct, and gives to Grafana. The tests themselves are in tests/site/.

bats_require_minimum_version 1.5.0
load helpers
load ../site/databases

teardown() {
    [[ -z ${POSTGRES:-} ]] || stop_postgresql
}

@test "reconciling with Slurm's accounting, on SQLite" {
    on_sqlite test_reconcile
}

@test "reconciling with Slurm's accounting, on PostgreSQL" {
    start_postgresql
    on_postgresql test_reconcile
}

@test "the Grafana dashboard's queries name the server's metrics" {
    on_sqlite test_grafana
}

"""What it costs to keep collective calls one by one."""

import os
import tempfile
import time
from statistics import median
from typing import List

from commands import mpirun, output_of, profiled, program, seconds_and_mib, verdict

REPEATS = 9
CALLS = 30000


def exchanges(calls: int, period: int, *more: str) -> List[str]:
    return mpirun(2, program("exchanges"), str(calls), str(period), *more)


def added_time() -> None:
    print(f"{CALLS:,} distinct calls of MPI_Alltoallv on 2 ranks, added time / bare time")
    for mode in ("summary", "counts", "timings", "counts,timings", "backtrace"):
        runs = [profiled(exchanges(CALLS, CALLS, "compare"), mode).figures["exchanges"]
                for _ in range(REPEATS)]
        print(f"  {mode}, on {median(bare for bare, _ in runs) / 1e6:.1f} ms:",
              verdict(median(public / bare - 1 for bare, public in runs), 0.5))


def seconds_to_report(calls: int) -> float:
    start = time.monotonic()
    run = profiled(exchanges(calls, max(calls, 1)), "counts,timings").run
    seconds = time.monotonic() - start
    assert not calls or run["collectives"]["counts"]["patterns_total"] == calls
    return seconds


def growth() -> None:
    rounds = [[seconds_to_report(calls) for calls in (0, CALLS, 10 * CALLS)]
              for _ in range(REPEATS)]
    start_s, few_s, many_s = (median(column) for column in zip(*rounds))
    print(f"From launch to report, less {start_s:.2f} s of start-up: {few_s - start_s:.2f} s, and "
          f"{many_s - start_s:.2f} s for ten times as many")
    print("  ratio:", verdict((many_s - start_s) / (few_s - start_s), 12))


def space() -> None:
    script = '"$@" && echo spool $(du -sk "$JOBPROF_SPOOL_0" | cut -f1)'
    few, many = (profiled(["sh", "-c", script, "sh", *exchanges(calls, 1)]).figures["spool"][0]
                 for calls in (1000, 1000000))
    print(f"The spool has {few:.0f} KiB after 1,000 identical calls, {many:.0f} after a million")
    print("  ratio:", verdict(many / few, 1))


def merge_mib(nodes: int, matrices: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        os.mkdir(f"{folder}/data")
        output_of(["sh", "-c", f"parts data {nodes} {matrices} && echo 1 >data/job"], folder)
        seconds, mib = seconds_and_mib(["jobprof", "report", folder])
    print(f"  {100 * nodes:,} ranks, {matrices} matrices: {seconds:.2f} s and {mib:.1f} MiB")
    return mib


def memory() -> None:
    print("Merging synthetic matrices with 26 peers for each rank")
    few, many = (merge_mib(nodes, 1) - merge_mib(nodes, 0) for nodes in (100, 1000))
    print(f"  bytes for each count that is not 0: {few * 2**20 / 26e4:.0f}")
    print("  added memory, for ten times the ranks:", verdict(many / few, 12))
    merge_mib(100, 10)


def collectives() -> None:
    added_time()
    growth()
    space()
    memory()

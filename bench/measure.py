"""Prints what jobprof costs. bench/run builds what this needs."""

import glob
import os
import sys
import tempfile
from statistics import mean, median
from typing import List, Tuple

from cluster import srun, watcher
from collectives import collectives
from commands import (LAMMPS_MELT, alone, mpirun, output_of, profiled, program, seconds_and_mib,
                      verdict)
from io_mode import io
from many_requests import requests
from per_call import (BARE, BASELINE, FLOOR, OPERATIONS, POLLS, PUBLIC, REPEATS, ROUNDS, added,
                      eztrace_added, median_of, print_heading, print_row)
from recording import recording
from sampling import sampling
from scripts import scripts
from summary import openmp, summary
from trace_exports import exports

# hpcc's own example has N=1000 on a 2 x 2 grid; this makes that 1 x 2.
HPCC = ["sh", "-c", "sed '/ Ps$/s/^2/1/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt"
        ' && exec "$@"', "sh"]
LAMMPS = mpirun(2, *LAMMPS_MELT)


def print_ours(title: str, command: List[str]) -> None:
    figures = median_of(lambda: profiled(command).figures)
    baseline, ours = added(figures, BASELINE), added(figures, PUBLIC)
    print(title)
    print_row("(a bare call takes)", {name: figures[name][BARE] for name in OPERATIONS})
    print_row("baseline: two clock_gettime", baseline)
    print_row("two cycle counter readings", added(figures, FLOOR))
    print_row("jobprof, counts", ours)
    print("  timed call / baseline:", verdict(ours["sendrecv"] / baseline["sendrecv"], 0.5))
    print("  worst empty poll / baseline:",
          verdict(max(ours[name] / baseline[name] for name in POLLS), 0.1))


def calls() -> None:
    print_heading()
    openmpi = program("calls-openmpi")
    print_ours("Open MPI", mpirun(1, openmpi, ROUNDS))
    print_ours("Open MPI, MPI_THREAD_MULTIPLE", mpirun(1, openmpi, ROUNDS, "multiple"))
    print_ours("MPICH", ["mpirun.mpich", "-bind-to", "core", "-n", "1", "calls-mpich", ROUNDS])
    print("Peers, on Open MPI")
    print_row("EZTrace", eztrace_added())
    # The monitoring is inside the library, so there is no bare call in the same process.
    plain = median_of(lambda: alone(mpirun(1, openmpi, ROUNDS)))
    monitored = median_of(
        lambda: alone(mpirun(1, "--mca", "pml_monitoring_enable", "2", openmpi, ROUNDS)))
    print_row("monitoring (takes no times)",
              {name: monitored[name][BARE] - plain[name][BARE] for name in OPERATIONS})


def sites() -> None:
    command = mpirun(1, program("calls-openmpi"), ROUNDS)
    # Only a trace counts without call sites, and this one has none of the calls that are timed.
    plain = median_of(lambda: profiled(command, "trace", "--profile-mpi-filter=Bcast").figures)
    by_site = added(median_of(lambda: profiled(command, "backtrace").figures), PUBLIC)
    baseline = added(plain, BASELINE)
    more = {name: by_site[name] - added(plain, PUBLIC)[name] for name in OPERATIONS}
    print_heading()
    print_row("call sites", more)
    print("  worst call site / baseline:",
          verdict(max(more[name] / baseline[name] for name in OPERATIONS if name != "cold"), 0.3))
    runs = [[profiled(mpirun(1, program("stacks")), mode).figures
             for mode in ("summary", "backtrace")] for _ in range(REPEATS)]
    for name, title, target in (("fortran", "Fortran's call site", 0.3), ("stack", "20 frames", 4)):
        more_ns = median(traced[name][0] - untraced[name][0] for untraced, traced in runs)
        print(f"  {title}, {more_ns:.0f} ns, / baseline:",
              verdict(more_ns / baseline["sendrecv"], target))


def hpcc_share(call_ns: float) -> float:
    figures, run = profiled(
        HPCC + mpirun(2, "sh", "-c", f'LD_PRELOAD={program("alternate.so")}:$LD_PRELOAD exec hpcc'))
    counts, bare, public = (figures["alternate"][column::3] for column in range(3))
    others = sum(function["calls"] for name, function in run["mpi"]["functions"].items()
                 if name != "MPI_Testany")
    added_ns = sum(counts) * (mean(public) - mean(bare)) + others * call_ns
    return float(100 * added_ns / 1e9 / (run["ranks"] * run["mpi"]["span_s"]))


def hpcc_poll_ns(*variables: str) -> float:
    run = profiled(HPCC + ["env", *variables] + mpirun(2, "hpcc")).run
    polls = run["mpi"]["functions"]["MPI_Testany"]
    return float(1e9 * polls["time_s"] / polls["calls"])


def applications() -> None:
    cost = added(median_of(lambda: profiled(mpirun(1, "calls-openmpi", ROUNDS)).figures), PUBLIC)
    print("Share of the time between MPI_Init and MPI_Finalize")
    print("  hpcc:", verdict(median(hpcc_share(cost["request"]) for _ in range(REPEATS)), 2, "%"))
    run = profiled(LAMMPS).run
    count = sum(function["calls"] for function in run["mpi"]["functions"].values())
    share = 100 * count * cost["cold"] / 1e9 / (run["ranks"] * run["mpi"]["span_s"])
    print("  LAMMPS, as if every call found cold caches:", verdict(share, 0.2, "%"))
    pairs = [(hpcc_poll_ns(), hpcc_poll_ns("JOBPROF_TEST_TIME_ALL_POLLS=1")) for _ in range(21)]
    sampled, full = (median(pair[way] for pair in pairs) for way in range(2))
    print(f"hpcc's MPI_Testany: {sampled:.1f} ns a call by sampling, {full:.1f} timed in full")
    ratio = median(by_sampling / in_full for by_sampling, in_full in pairs)
    print("  difference:", verdict(100 * abs(ratio - 1), 5, "%"))


def added_to_start(rounds: int, target: str) -> Tuple[float, float]:
    """The ns that an empty preload adds to a program's start, and that ours does."""
    script = f'exec starts {rounds} {program(target)} "" {program("empty.so")} "$LD_PRELOAD"'
    bare, empty, ours = profiled(["sh", "-c", script]).figures["starts"]
    return empty - bare, ours - bare


def starts() -> None:
    empty, ours = added_to_start(3000, "true")
    print(f"Start without MPI: an empty preload adds {empty / 1e3:.0f} us, "
          f"ours {ours / 1e3:.0f} us")
    print("  ratio:", verdict(ours / empty, 2))
    attach_ns = added_to_start(500, "loads-mpi")[1]
    runs = [profiled(mpirun(1, "calls-openmpi", "1")) for _ in range(REPEATS)]
    inside = [1e9 * run["mpi"]["functions"]["MPI_Init_thread"]["time_s"] for _, run in runs]
    init_ns = median(figures["init"][0] - own for (figures, _), own in zip(runs, inside))
    print(f"Attaching takes {attach_ns / 1e6:.2f} ms, our part of MPI_Init {init_ns / 1e6:.2f} ms, "
          f"and Open MPI's part {median(inside) / 1e6:.0f} ms")
    print("  share:", verdict(100 * (attach_ns + init_ns) / median(inside), 2, "%"))


def memory() -> None:
    for rounds in (30, 300):
        command = mpirun(1, "calls-openmpi", str(rounds))
        kib = (median(profiled(command).figures["memory"][0] for _ in range(REPEATS))
               - median(alone(command)["memory"][0] for _ in range(REPEATS)))
        print(f"Added resident memory after {rounds * 12000:,} calls:", verdict(kib, 1024, " KiB"))


def time_merge(nodes: int) -> Tuple[float, float, float, float]:
    """The merge's seconds and MiB, zstd's seconds, and the KiB of summary.json."""
    with tempfile.TemporaryDirectory() as folder:
        os.mkdir(f"{folder}/data")
        output_of(["sh", "-c", f"parts data {nodes} && echo 1 >data/job"], folder)
        unpack_s, _ = seconds_and_mib(["zstd", "-dc", *glob.glob(f"{folder}/data/*.part")])
        merge_s, mib = seconds_and_mib(["jobprof", "report", folder])
        return merge_s, mib, unpack_s, os.path.getsize(f"{folder}/summary.json") / 1024


def merge() -> None:
    tenth_s = time_merge(100)[0]
    merge_s, mib, unpack_s, kib = time_merge(1000)
    print(f"Merging synthetic parts of 100,000 ranks on 1,000 nodes takes {merge_s:.2f} s")
    print("  against a tenth of them:", verdict(merge_s / tenth_s, 12))
    print("  against zstd -d:", verdict(merge_s / unpack_s, 10))
    print("  memory:", verdict(mib, 512, " MiB"))
    print("  summary.json:", verdict(kib, 1024, " KiB"))


def mappings() -> None:
    command = [program("mappings"), "200", "20"]
    print("The longest wait of an mmap with 200 GiB mapped, without a cgroup: "
          f"{alone(command)['longest'][0]:.2f} ms alone, "
          f"{profiled(command + ['watched'], 'summary').figures['longest'][0]:.2f} ms profiled")


def main() -> None:
    sections = {each.__name__: each for each in (
        calls, requests, sites, openmp, collectives, recording, applications, summary, sampling,
        scripts, io, starts, memory, merge, exports, srun, watcher, mappings)}
    if not set(sys.argv[1:]) <= set(sections):
        sys.exit(f"the sections are {', '.join(sections)}")
    for name in sys.argv[1:] or sections:
        print()
        sections[name]()
        sys.stdout.flush()


if __name__ == "__main__":
    main()

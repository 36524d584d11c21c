"""What recording a trace costs a call, and how large the trace is, beside EZTrace."""

import glob
import os
import sys
import tempfile
from statistics import median
from typing import List

from commands import LAMMPS_MELT, Figures, mpirun, output_of, profiled, program, verdict
from per_call import (BASELINE, FLOOR, OPERATIONS, PUBLIC, ROUNDS, added, eztrace_added, median_of,
                      print_heading, print_row)


def traced_without_loss(command: List[str]) -> Figures:
    """A call that is dropped costs less than one that is kept."""
    for _ in range(5):
        figures, run = profiled(command, "trace")
        if not run["trace"]["lost_calls"]:
            return figures
    sys.exit("the tracer does not keep up; is the machine idle?")


def print_cost(title: str, command: List[str]) -> None:
    figures = median_of(lambda: traced_without_loss(command))
    baseline, ours = added(figures, BASELINE), added(figures, PUBLIC)
    print(title)
    print_row("baseline: two clock_gettime", baseline)
    print_row("two cycle counter readings", added(figures, FLOOR))
    print_row("jobprof, trace", ours)
    print("  worst call / baseline:",
          verdict(max(ours[name] / baseline[name] for name in OPERATIONS if name != "cold"), 0.75))


def eztrace_bytes(ranks: int) -> int:
    with tempfile.TemporaryDirectory() as folder:
        output_of(mpirun(ranks, "eztrace", "-t", "openmpi", *LAMMPS_MELT), folder)
        return sum(map(os.path.getsize, glob.glob(f"{folder}/**/*.evt", recursive=True)))


def recording() -> None:
    print_heading()
    print_cost("Open MPI", mpirun(1, program("calls-openmpi"), ROUNDS))
    print_cost("MPICH", ["mpirun.mpich", "-bind-to", "core", "-n", "1", "calls-mpich", ROUNDS])
    print_row("EZTrace, on Open MPI", eztrace_added())
    for ranks in (2, 4):
        traces = [profiled(mpirun(ranks, *LAMMPS_MELT), "trace").run["trace"] for _ in range(5)]
        print(f"Bytes a call of LAMMPS on {ranks} ranks:",
              verdict(median(trace["bytes"] / trace["calls"] for trace in traces), 4),
              f"EZTrace: {eztrace_bytes(ranks) / traces[0]['calls']:.1f}")

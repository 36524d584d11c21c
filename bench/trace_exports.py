"""The time and memory that exporting a trace takes."""

import math
import os
import re
import subprocess
import sys
import tempfile
from statistics import median
from typing import Tuple

from commands import mpirun, output_of, program, seconds_and_mib, verdict

FORMATS = ["paje", "perfetto", "otf2", "simgrid"]
REPEATS = 3
RANKS = 2
EVENTS = 10_000_000

# Of halo.c, on each rank: an entry into each call and its return, a send, the posting of a receive
# and its end, and three for every tenth round's reduction.
EVENTS_PER_ROUND = 9.3


def record(folder: str, name: str, events: int) -> int:
    """Returns the events that the trace has, as export counts them."""
    rounds = math.ceil(events / RANKS / EVENTS_PER_ROUND)
    output_of(["env", f"HOME={folder}", "jobprof", "run", "--profile-mpi=trace",
               f"--profile-mpi-dir={name}", "--", *mpirun(RANKS, program("halo"), str(rounds))],
              folder)
    said = subprocess.run(["jobprof", "export", "--format=paje", "-o", f"{name}.paje", name],
                          cwd=folder, stderr=subprocess.PIPE, text=True, check=False).stderr
    found = re.search(r"^jobprof: wrote ([0-9,]+) events and ([0-9,]+) links", said, re.MULTILINE)
    if not found or int(found[2].replace(",", "")) != RANKS * rounds:
        sys.exit(f"the trace lacks some of its {RANKS * rounds:,} messages:\n{said}")
    return int(found[1].replace(",", ""))


def export_once(report: str, name: str) -> Tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        return seconds_and_mib(
            ["jobprof", "export", f"--format={name}", "-o", os.path.join(folder, name), report])


def export_cost(report: str, name: str) -> Tuple[float, float]:
    """The median of the seconds, and the most MiB."""
    runs = [export_once(report, name) for _ in range(REPEATS)]
    return median(seconds for seconds, _ in runs), max(mib for _, mib in runs)


def exports() -> None:
    with tempfile.TemporaryDirectory() as folder:
        few, many = record(folder, "short", EVENTS // 10), record(folder, "long", EVENTS)
        print(f"Exporting {many:,} events of {RANKS} ranks, against {few:,}")
        seconds = {}
        for name in FORMATS:
            short_s, _ = export_cost(f"{folder}/short", name)
            seconds[name], mib = export_cost(f"{folder}/long", name)
            print(f"  {name}: {seconds[name]:.2f} s against {short_s:.2f} s:",
                  verdict(seconds[name] / short_s, 12))
            print("    memory:", verdict(mib, 256, " MiB"), flush=True)
        read_s, mib = seconds_and_mib([program("pj_dump"), "--quiet", f"{folder}/long.paje"])
        print(f"  pj_dump reads it in {read_s:.1f} s and {mib:,.0f} MiB; paje / that:",
              verdict(seconds["paje"] / read_s, 1))

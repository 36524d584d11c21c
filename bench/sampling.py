"""What the sample mode costs, and whether it agrees with perf."""

import bisect
import json
import os
import random
import re
import subprocess
import tempfile
import time
from collections import Counter
from statistics import median
from typing import Dict, List, Tuple

from commands import output_of, program, read_figures, verdict

ROUNDS = 21
ONE_CPU = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]
PERF = ["perf", "record", "--quiet", "--no-buildid-cache", "--output=perf.data",
        "--event=cpu-clock", "--freq=199"]
DATA = "--input=perf.data"
TOOLS = {
    "jobprof": ["env", "HOME=.", "jobprof", "run", "--profile-mpi=sample",
                "--profile-mpi-dir=report", "--"],
    "perf, 8 KiB": [*PERF, "--call-graph=dwarf", "--"],
    "perf, 32 KiB": [*PERF, "--call-graph=dwarf,32768", "--"],
}

LAMMPS = ["lmp", "-in", "in.peptide", "-log", "none", "-screen", "none"]
GROMACS = ["gmx_mpi", "mdrun", "-s", "run.tpr", "-ntomp", "1", "-maxh", "0.008", "-nobackup"]
SET_UP = r"""cp /usr/share/lammps/examples/peptide/* . && "$0" &&
    sed --in-place 's/^run.*/timer timeout 30 every 10\nrun 1000000/' in.peptide"""
WATER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "..", "tests", "programs", "water")


def interrupted(tool: List[str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        output = output_of([*tool, *ONE_CPU, program("sampling")], folder)
    return 100 * median(read_figures(output)["interrupted"])


def cpu_seconds(pids: List[str]) -> float:
    total = 0
    for pid in pids:
        for thread in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{thread}/schedstat", encoding="ascii") as file:
                total += int(file.read().split()[0])
    return total / 1e9


def own_share(tool: List[str], command: List[str], folder: str) -> float:
    """The percent of a core that the tool's processes take, from the 2nd second to the 27th."""
    with subprocess.Popen([*tool, *command], cwd=folder, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        time.sleep(2)
        sampler = subprocess.run(["pgrep", "--parent", str(process.pid), "jobprof-sampler"],
                                 capture_output=True, text=True, check=False).stdout
        pids = [str(process.pid), *sampler.split()]
        before = cpu_seconds(pids)
        time.sleep(25)
        return 100 * (cpu_seconds(pids) - before) / 25


def function_starts(path: str) -> List[int]:
    frames = subprocess.run(["readelf", "--debug-dump=frames,no-follow-links", path],
                            capture_output=True, text=True, check=False).stdout
    return sorted(int(start, 16) for start in re.findall(r"FDE .* pc=(\w+)\.\.", frames))


def perf_shares(folder: str) -> List[Tuple[str, float]]:
    """perf has a row for each address without a symbol. readelf says which function that is in."""
    paths = output_of(["perf", "buildid-list", DATA], folder).split()
    starts: Dict[str, List[int]] = {}
    samples: Counter[str] = Counter()
    report = output_of(["perf", "report", DATA, "--stdio", "--quiet", "--no-children",
                        "--no-inline", "--call-graph=none", "--fields=sample,dso,symbol"], folder)
    for count, module, name in re.findall(r"^ *(\d+) +(\S+) +\[.\] (.*?) *$", report, re.M):
        path = next((path for path in paths if path.endswith("/" + module)), None)
        if name.startswith("0x") and path:
            if module not in starts:
                starts[module] = [0, *function_starts(path)]
            start = starts[module][bisect.bisect(starts[module], int(name, 16)) - 1]
            name = f"{module}+{start:#x}"
        samples[name] += int(count)
    return [(name, 100 * count / sum(samples.values())) for name, count in samples.most_common()]


def compare(title: str, command: List[str], folder: str) -> Dict[str, float]:
    """Prints the top five of a run under each tool. Returns their own shares of a core."""
    shares = {name: own_share(TOOLS[name], command, folder) for name in reversed(TOOLS)}
    start = time.monotonic()
    output_of(["perf", "report", DATA, "--stdio"], folder)
    print(f"{title}: perf report then unwinds for {time.monotonic() - start:.1f} s")
    with open(f"{folder}/report/summary.json", encoding="utf-8") as file:
        hotspots = json.load(file)["runs"][0]["hotspots"]
    os.rename(f"{folder}/report", f"{folder}/{title}")
    theirs = perf_shares(folder)
    for ours, (name, share) in zip(hotspots[:5], theirs):
        print(f"  {100 * ours['share']:5.1f}% {ours['function'][-44:]:44} {share:5.1f}% {name}")
    same = {ours["function"] for ours in hotspots[:5]} & {name for name, _ in theirs[:5]}
    print(f"  {len(same)} of jobprof's top five, on the left, are among perf's")
    return shares


def sampling() -> None:
    ways: Dict[str, List[str]] = {"none": [], **TOOLS}
    rounds = [{name: interrupted(ways[name]) for name in random.sample(list(ways), len(ways))}
              for _ in range(ROUNDS)]
    with tempfile.TemporaryDirectory() as folder:
        output_of(["bash", "-c", SET_UP, WATER], folder)
        own = [compare("LAMMPS", LAMMPS, folder), compare("GROMACS", GROMACS, folder)]
    print(f"{'Percent of a core':<20}{'interrupts':>12}{'own, LAMMPS':>14}{'own, GROMACS':>14}")
    totals = {}
    for name in TOOLS:
        lost = median(one[name] - one["none"] for one in rounds)
        totals[name] = lost + max(one[name] for one in own)
        print(f"  {name:<18}{lost:>12.2f}{own[0][name]:>14.2f}{own[1][name]:>14.2f}")
    print("  jobprof, in all:", verdict(totals["jobprof"], 1, "%"))
    for name in list(TOOLS)[1:]:
        print(f"  against {name}:", verdict(totals["jobprof"] / totals[name], 1))

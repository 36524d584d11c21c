"""What reading Python's stacks costs, and whether the shares agree with py-spy's."""

import os
import subprocess
import tempfile
import time
from collections import Counter
from typing import List

from commands import mpirun, profiled, program, verdict
from sampling import TOOLS, cpu_seconds

SECONDS = 24
BUSY = ["/usr/bin/python3", os.path.join(os.path.dirname(os.path.abspath(__file__)), "busy.py"),
        str(SECONDS)]
FUNCTIONS = ("parse_rows", "encode", "search")
RATE = 199  # the sample mode's
PY_SPY = ["py-spy", "record", f"--rate={RATE}", "--nonblocking", "--format=raw"]
PEERS = {"Austin": ["austin", f"--interval={1000000 // RATE}", "--output=austin.txt"],
         "py-spy": [*PY_SPY, "--output=py-spy.txt", "--"]}
BARRIERS = """from mpi4py import MPI
import time
barrier = MPI.COMM_SELF.Barrier
def once():
    start = time.perf_counter_ns()
    for _ in range(100000): barrier()
    return (time.perf_counter_ns() - start) / 100000
print("barrier", min(once() for _ in range(20)))"""


def reader_share(tool: List[str], folder: str) -> float:
    """The percent of a core that the process that reads the stacks takes, once it has started."""
    with subprocess.Popen([*tool, *BUSY], cwd=folder, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        time.sleep(2)
        sampler = subprocess.run(["pgrep", "--parent", str(process.pid), "jobprof-sampler"],
                                 capture_output=True, text=True, check=False).stdout
        pids = sampler.split() or [str(process.pid)]
        before = cpu_seconds(pids)
        time.sleep(SECONDS - 4)
        return 100 * (cpu_seconds(pids) - before) / (SECONDS - 4)


def py_spy_shares(path: str) -> List[float]:
    samples: Counter[str] = Counter()
    with open(path, encoding="utf-8") as file:
        for line in file:
            own = [frame.split()[0] for frame in line.split(";") if "busy.py:" in frame]
            samples[own[-1] if own else ""] += int(line.split()[-1])
    return [100 * samples[name] / sum(samples.values()) for name in FUNCTIONS]


def scripts() -> None:
    program("austin")
    with tempfile.TemporaryDirectory() as folder:
        shares = {name: reader_share(tool, folder)
                  for name, tool in {"jobprof": TOOLS["jobprof"], **PEERS}.items()}
        # Both read one run, since the shares of two differ.
        both = [*PY_SPY, f"--output={folder}/both.txt", "--", *BUSY]
        run = profiled(["sh", "-c", '"$@"; true', "sh", *both], "sample").run
        theirs = py_spy_shares(f"{folder}/both.txt")
    print(f"Percent of a core for {RATE} of Python's stacks a second:",
          ", ".join(f"{name} {share:.2f}" for name, share in shares.items()))
    print("  against Austin:", verdict(shares["jobprof"] / shares["Austin"], 0.5))
    rows = [row for row in run["sampling"]["callers"] if row["script"]]
    ours = {row["function"]: 100 * row["share"] / sum(each["share"] for each in rows)
            for row in rows}
    for name, share in zip(FUNCTIONS, theirs):
        print(f"  {name}, {ours[name]:.1f}% against py-spy's {share:.1f}%:",
              verdict(abs(ours[name] - share), 3, " points"))
    command = mpirun(1, "/usr/bin/python3", "-c", BARRIERS)
    # Only a trace counts without call sites.
    plain = profiled(command, "trace", "--profile-mpi-filter=Bcast").figures["barrier"][0]
    print(f"mpi4py's barrier takes {plain:.0f} ns, and its call site "
          f"{profiled(command, 'summary').figures['barrier'][0] - plain:.0f} ns more")

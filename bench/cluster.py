"""What the plugin costs a job, on the throwaway cluster in JOBPROF_CLUSTER."""

import os
import random
import subprocess
import time
from collections import defaultdict
from statistics import median
from typing import Dict, List, Tuple

from commands import verdict

CHECKOUT = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
CLUSTER = os.path.join(CHECKOUT, "scripts", "cluster")
ROUNDS = 8
STARTS = 15
WATCHED_RANKS = 128
WATCHED_SECONDS = 120

# The pause lets each job's finisher end before the next job starts.
TIME_STARTS = """for _ in $(seq $1); do
    start=$EPOCHREALTIME; srun --nodelist=n1 "${@:2}" true; echo "$start $EPOCHREALTIME"; sleep $0
done"""


def as_user(*command: str) -> str:
    return subprocess.run([CLUSTER, "run", *command], check=True, capture_output=True,
                          text=True).stdout


def restart(plugstack: str) -> None:
    subprocess.run([CLUSTER, "down"], check=True)
    subprocess.run([CLUSTER, "up"], check=True, env={**os.environ, "PLUGSTACK": plugstack})


def plugin(settings: str) -> str:
    return (f"optional {os.environ['JOBPROF_PREFIX']}/lib/jobprof/spank_jobprof.so "
            f"spool_dir={os.environ['JOBPROF_CLUSTER']}/run/spool {settings}")


def start_ms(before: List[str], pause_s: float, *options: str) -> List[float]:
    output = as_user(*before, "bash", "-c", TIME_STARTS, str(pause_s), str(STARTS), *options)
    spans = map(str.split, output.splitlines())
    return [1000 * (float(end) - float(start)) for start, end in spans]


def srun() -> None:
    ways = {"none": "", "empty": f"optional {os.environ['JOBPROF_PREFIX']}/bin/empty-prolog.so",
            "off": plugin(""), "on": plugin("default=summary")}
    kinds: Dict[str, List[str]] = {"a job of its own": [],
                                   "a step of an allocation": ["salloc", "--nodelist=n1"]}
    ms: Dict[Tuple[str, str], List[float]] = defaultdict(list)
    shuffler = random.Random(1)
    for _ in range(ROUNDS):
        for way in shuffler.sample(list(ways), len(ways)):
            restart(ways[way])
            for kind, before in kinds.items():
                ms[kind, way] += start_ms(before, 0.05)
    for kind in kinds:
        bare, empty, off, on = (median(ms[kind, way]) for way in ways)
        print(f"srun true, as {kind}, takes {bare:.1f} ms without a plugin")
        print(f"  a plugin with an empty prolog: {empty / bare:.2f}")
        print("  not profiled:", verdict(off / bare, 1.05))
        print("  default=summary:", verdict(on / bare, 1.15))
    # The kernel keeps its counting switched on for a second after the last counter has gone.
    restart(plugin(""))
    plain = median(start_ms([], 1.5, "--profile-mpi=summary"))
    counted = median(start_ms([], 1.5, "--profile-mpi-events=task-clock"))
    print(f"The first counter on a node, with resolving its name, adds {counted - plain:.1f} ms")


def read_number(path: str, key: str = "") -> int:
    with open(path, encoding="ascii") as file:
        return next(int(line[len(key):].split()[0]) for line in file if line.startswith(key))


def cpu_seconds_with_children(pid: str) -> float:
    with open(f"/proc/{pid}/stat", encoding="ascii") as file:
        ticks = sum(map(int, file.read().rpartition(")")[2].split()[13:15]))
    return read_number(f"/proc/{pid}/schedstat") / 1e9 + ticks / os.sysconf("SC_CLK_TCK")


def watcher() -> None:
    tree = f"{os.environ['JOBPROF_CLUSTER']}-system"
    subprocess.run([os.path.join(CHECKOUT, "tests", "e2e", "system_tree"), tree], check=True)
    restart(plugin(f"system_root={tree}"))
    with subprocess.Popen([CLUSTER, "run", "srun", "--nodelist=n1",
                           "--overcommit", "--mpi=pmi2", f"--ntasks={WATCHED_RANKS}",
                           "--profile-mpi-events=task-clock", "--profile-mpi-dir=watched",
                           "rests", str(WATCHED_SECONDS + 10)]):
        time.sleep(WATCHED_SECONDS)
        # The second watcher is the job's energy meter.
        pattern = f"jobprof-(watcher|sampler) {os.environ['JOBPROF_CLUSTER']}/"
        pids = subprocess.check_output(["pgrep", "--full", pattern], text=True).split()
        share = sum(map(cpu_seconds_with_children, pids)) / WATCHED_SECONDS
        mib = sum(read_number(f"/proc/{pid}/status", "VmHWM:") for pid in pids) / 1024
    print(f"The helpers of {WATCHED_RANKS} ranks, in their first {WATCHED_SECONDS} s")
    print("  of a core:", verdict(100 * share, 0.3, "%"))
    print("  memory:", verdict(mib, 32, " MiB"))

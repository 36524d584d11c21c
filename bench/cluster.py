"""What the plugin costs a job, on the throwaway cluster in JOBPROF_CLUSTER."""

import os
import random
import subprocess
import time
from statistics import median
from typing import Dict, List

from commands import verdict

CLUSTER = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "scripts",
                       "cluster")
ROUNDS = 12
STARTS = 20
WATCHED_RANKS = 128
WATCHED_SECONDS = 120

# The pause lets each job's finisher end before the next job starts.
TIME_STARTS = """for _ in $(seq %d); do
    start=$EPOCHREALTIME; srun --nodelist=n1 true; echo "$start $EPOCHREALTIME"; sleep 0.05
done""" % STARTS


def as_user(*command: str) -> str:
    return subprocess.run([CLUSTER, "run", *command], check=True, capture_output=True,
                          text=True).stdout


def restart(plugin_arguments: str) -> None:
    """With no arguments, the cluster has no plugin."""
    folder = os.environ["JOBPROF_CLUSTER"]
    line = (f"optional {os.environ['JOBPROF_PREFIX']}/lib/jobprof/spank_jobprof.so "
            f"spool_dir={folder}/run/spool {plugin_arguments}")
    subprocess.run([CLUSTER, "down"], check=True)
    subprocess.run([CLUSTER, "up"], check=True,
                   env={**os.environ, "PLUGSTACK": line if plugin_arguments else ""})


def srun() -> None:
    ways = ["", "default=none", "default=summary"]
    ms: Dict[str, List[float]] = {way: [] for way in ways}
    shuffler = random.Random(1)
    for _ in range(ROUNDS):
        for way in shuffler.sample(ways, len(ways)):
            restart(way)
            spans = [line.split() for line in as_user("bash", "-c", TIME_STARTS).splitlines()]
            ms[way] += [1000 * (float(end) - float(start)) for start, end in spans]
    bare = median(ms[""])
    print(f"srun true takes {bare:.1f} ms without the plugin")
    print("  not profiled:", verdict(median(ms["default=none"]) / bare, 1.05))
    print("  default=summary:", verdict(median(ms["default=summary"]) / bare, 1.15))


def read_number(path: str, key: str = "") -> int:
    with open(path, encoding="ascii") as file:
        return next(int(line[len(key):].split()[0]) for line in file if line.startswith(key))


def watcher() -> None:
    restart("default=summary")
    with subprocess.Popen([CLUSTER, "run", "srun", "--nodelist=n1", "--overcommit", "--mpi=pmi2",
                           f"--ntasks={WATCHED_RANKS}", "rests", str(WATCHED_SECONDS + 10)]):
        time.sleep(2)
        pid = int(subprocess.check_output(
            ["pgrep", "--full", f"jobprof-watcher {os.environ['JOBPROF_CLUSTER']}/"]))
        time.sleep(WATCHED_SECONDS - 2)
        share = read_number(f"/proc/{pid}/schedstat") / 1e9 / WATCHED_SECONDS
        mib = read_number(f"/proc/{pid}/status", "VmHWM:") / 1024
    print(f"The watcher of {WATCHED_RANKS} ranks, in its first {WATCHED_SECONDS} s")
    print("  of a core:", verdict(100 * share, 0.1, "%"))
    print("  memory:", verdict(mib, 5, " MiB"))

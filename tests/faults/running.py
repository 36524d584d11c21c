"""Builds the cases and runs them on the test cluster.

Each run leaves a folder NAME/VERSION with its output, its report and outcome.json.
"""
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from case import VERSIONS, Case

CLUSTER = Path(__file__).resolve().parents[2] / "scripts" / "cluster"
# Each function keeps its own frame, as it would in a code of many files.
FLAGS = "-O2 -g -fno-inline -fno-optimize-sibling-calls"
HANG_SECONDS = 14
# A case takes longer to get to its hang, which must then last 10 s.
BUSY_HANG_SECONDS = 24
LIMIT_SECONDS = 120
REPORT_SECONDS = 30
SIDE_BY_SIDE = 4

# Arguments: the job's name, the seconds after which to cancel it, and the command that submits it.
# Prints the job's state. sbatch --wait is of no use, as it looks too seldom.
SUPERVISE = """
state() { squeue --noheader --states=all --name="$1" --format=%T; }
bash -c "$3" &>output.txt &
launcher=$!
while kill -0 $launcher 2>/dev/null && [[ $(state "$1") =~ ^(PENDING)?$ ]]; do sleep 0.2; done
while [[ $(state "$1") == PENDING ]]; do sleep 0.2; done
SECONDS=0
while ((SECONDS < $2)) && kill -0 $launcher 2>/dev/null; do sleep 0.2; done
while ((SECONDS < $2)) && [[ $(state "$1") == RUNNING ]]; do sleep 0.5; done
[[ $(state "$1") != RUNNING ]] || scancel --name="$1"
wait
while [[ $(state "$1") =~ ^(RUNNING|COMPLETING)$ ]]; do sleep 0.2; done
state "$1"
"""


@contextmanager
def competing_load(processes: int) -> Iterator[None]:
    loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(processes)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def build(case: Case, work: Path) -> None:
    owner = work.stat().st_uid
    for version in VERSIONS:
        folder = work / case.name / version
        folder.mkdir(parents=True)
        compiler, _, flags = case.command("build", version).partition(" ")
        if not compiler:
            shutil.copy(case.path, folder / "program")
        elif version == "twin" and "twin-build" not in case.keys:
            shutil.copy(work / case.name / "faulty" / "program", folder)
        else:
            usual = f"{FLAGS} -ffree-line-length-none" if case.path.suffix == ".F90" else FLAGS
            command = f"{compiler} {usual} {shlex.quote(str(case.path))} -o program {flags} -lm"
            if subprocess.run(command, shell=True, cwd=folder).returncode != 0:
                raise SystemExit(f"cannot build {case.path}")
        (folder / "program").chmod(0o755)
        os.chown(folder, owner, -1)


def wait_for_report(folder: Path) -> None:
    """A batch job's report may be written after the job has left the queue."""
    deadline = time.monotonic() + REPORT_SECONDS
    while not any(folder.glob("jobprof-*/report.html")) and time.monotonic() < deadline:
        time.sleep(0.1)


def run(case: Case, version: str, work: Path, busy: bool) -> str:
    """Returns the state in which the job ended."""
    folder = work / case.name / version
    faulty = version == "faulty"
    name = f"{case.name}-{version}-{work.name}"
    launcher, _, rest = case.command("run", version).partition(" ")
    command = f"{'FAULTY=1' * faulty} {launcher} --profile-mpi=summary --job-name={name} {rest}"
    hang_seconds = BUSY_HANG_SECONDS if busy else HANG_SECONDS
    seconds = hang_seconds if faulty and case.kind == "hang" else LIMIT_SECONDS
    cores = len(os.sched_getaffinity(0))
    with competing_load(cores if faulty and "neighbours" in case.keys else 0):
        state = subprocess.run(
            [str(CLUSTER), "run", "bash", "-c", SUPERVISE, "-", name, str(seconds), command],
            cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=True)
    wait_for_report(folder)
    return state.stdout.strip()


def keep(folder: Path, kept: Path, state: str, busy: bool) -> None:
    shutil.rmtree(kept, ignore_errors=True)
    kept.mkdir(parents=True)
    for report in folder.glob("jobprof-*/"):
        shutil.copytree(report, kept, dirs_exist_ok=True)
    outputs = [folder / "output.txt", *folder.glob("slurm-*.out")]
    (kept / "output.txt").write_bytes(b"".join(path.read_bytes() for path in outputs))
    (kept / "outcome.json").write_text(json.dumps({"state": state, "busy": busy}))


def run_cases(cases: list[Case], work: Path, kept: Path, busy: bool) -> Iterator[Case]:
    """Yields each case once both its runs are in kept. The job user must own work."""
    def run_and_keep(case: Case, version: str) -> None:
        state = run(case, version, work, busy)
        keep(work / case.name / version, kept / case.name / version, state, busy)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda case: build(case, work), cases))
    with competing_load(int(busy)):
        # Only hangs share the machine. Any other run would rightly be told that it lacks CPUs.
        hangs = [case for case in cases if case.kind == "hang"]
        with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
            list(pool.map(lambda case: run_and_keep(case, "faulty"), hangs))
        for case in cases:
            if case.kind != "hang":
                run_and_keep(case, "faulty")
            run_and_keep(case, "twin")
            yield case

"""What must hold once the soak's jobs have ended. Each check yields what is wrong."""
import json
import re
import sqlite3
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Dict, Iterator, List

from jobs import Job


@dataclass
class Ending:
    """As slurmctld has logged it."""
    id: str
    state: str
    exit_code: int


JobCheck = Callable[[Job, Ending, Path], Iterator[str]]


def read_endings(log: Path) -> Dict[str, Ending]:
    endings = {}
    for line in log.read_text().splitlines():
        facts = dict(re.findall(r"(\w+)=(\S*)", line))
        endings[facts["Name"]] = Ending(facts["JobId"], facts["JobState"],
                                        int(facts["ExitCode"].split(":")[0]))
    return endings


def lines_of(path: Path) -> List[str]:
    return path.read_text().splitlines() if path.exists() else []


def result_problems(job: Job, ending: Ending, folder: Path) -> Iterator[str]:
    output = lines_of(folder / "out")
    if sorted(output) != sorted(job.output):
        yield f"its output is {output}, not {job.output}"
    if ending.state != job.state or job.exit_code not in (None, ending.exit_code):
        yield f"it ended as {ending.state} {ending.exit_code}, not {job.state} {job.exit_code}"
    if job.launcher_status != (job.exit_code if job.launcher == "srun" else 0):
        yield f"{job.launcher} returned {job.launcher_status}"
    if not job.modes and any("jobprof:" in line for line in lines_of(folder / "err")):
        yield "a profile by default wrote to its stderr"


def report_problems(job: Job, ending: Ending, folder: Path) -> Iterator[str]:
    report = folder / (f"jobprof-{ending.id}" if job.modes else f".jobprof/{ending.id}")
    text = report / "report.txt" if job.modes else folder / f"jobprof-{ending.id}.out"
    if not lines_of(text) or not (report / "summary.json").exists():
        yield "it has no report"
        return
    summary = json.loads((report / "summary.json").read_text())
    if summary["job"]["id"] != ending.id:
        yield f"its report is of job {summary['job']['id']}"
    barriers = sum(run["mpi"]["functions"].get("MPI_Barrier", {}).get("calls", 0)
                   for run in summary["runs"] if run["mpi"])
    if job.barriers not in (None, barriers):
        yield f"its report counts {barriers} barriers, not {job.barriers}"


def database_problems(endings: Dict[str, Ending], database: Path) -> Iterator[str]:
    reasons = defaultdict(list)
    with closing(sqlite3.connect(database)) as connection:
        for job_id, reason in connection.execute("SELECT job_id, reason FROM jobs"):
            reasons[job_id].append(reason or "a summary")
    for name, ending in endings.items():
        found = reasons.pop(ending.id, [])
        if found != ["a summary"]:
            yield f"{name}, job {ending.id}: the database has {found}"
    for job_id in reasons:
        yield f"the database has a job {job_id}, which Slurm has not"

"""Runs the soak's jobs among faults, and checks what is left. scripts/soak starts it inside its
cluster, as Slurm's own user."""
import argparse
import os
import random
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Dict, List

import checks
from faults import Faults, Server
from jobs import Job, make_job

LAUNCHERS = 8
PATIENCE_SECONDS = 600


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def wait_until(condition: Callable[[], bool]) -> None:
    """The checks tell what has not come about."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition() and time.monotonic() < deadline:
        time.sleep(1)


class Soak:
    def __init__(self, scratch: Path, prefix: Path) -> None:
        self.prefix = prefix
        self.cluster = scratch / "cluster"
        self.database = scratch / "site/site.db"
        self.user = int((self.cluster / "user").read_text())

    def launch(self, job: Job) -> None:
        folder = self.cluster / "work" / job.name
        folder.mkdir()
        os.chown(folder, self.user, -1)
        as_user = ["setpriv", f"--reuid={self.user}", f"--regid={self.user}", "--init-groups"]
        with (folder / "out").open("a") as out, (folder / "err").open("a") as err:
            for stream in out, err:
                os.fchown(stream.fileno(), self.user, -1)
            job.launcher_status = subprocess.run(
                [*as_user, *job.command], cwd=folder,
                stdin=subprocess.DEVNULL, stdout=out, stderr=err).returncode

    def spools(self) -> List[Path]:
        return list(self.cluster.glob("jobprof-spool/*/*"))

    def entries(self) -> List[Path]:
        return list(self.cluster.glob("jobprof-outbox/**/*.entry"))

    def is_at_rest(self) -> bool:
        finishers = subprocess.run(["pgrep", "--full", f"^{self.prefix}/libexec/"],
                                   stdout=subprocess.DEVNULL)
        return finishers.returncode != 0 and not output_of("squeue", "--noheader")

    def wind_down(self) -> List[Job]:
        """Does what time would: on each node a further job ends, after the spools that killed
        finishers have left are old enough to be swept, and the uploader's timer fires."""
        wait_until(self.is_at_rest)
        for spool in self.spools():
            os.utime(spool, (0, 0))
        last = [Job(f"last-{node}", "srun", None, 1,
                    ["srun", "--quiet", f"--job-name=last-{node}", f"--nodelist={node}", "true"])
                for node in output_of("sinfo", "--noheader", "--Node", "--format=%N").split()]
        for job in last:
            self.launch(job)
        wait_until(self.is_at_rest)
        upload = [f"{self.prefix}/sbin/jobprof-upload", f"--config={self.cluster}/jobprof.conf"]
        wait_until(lambda: subprocess.run(upload, stdout=subprocess.DEVNULL).returncode == 0)
        return last

    def problems(self, jobs: List[Job]) -> Dict[str, List[str]]:
        endings = checks.read_endings(self.cluster / "endings")

        def of_jobs(check: checks.JobCheck) -> List[str]:
            return [f"{job.name}, job {endings[job.name].id}: {problem}"
                    for job in jobs if job.name in endings
                    for problem in check(job, endings[job.name], self.cluster / "work" / job.name)]

        log = checks.lines_of(self.cluster / "controller.log")
        return {
            "no node was drained": [line for line in log if "DRAIN" in line or "DOWN" in line],
            "every job ran": [job.name for job in jobs if job.name not in endings],
            "no job's result changed": of_jobs(checks.result_problems),
            "every job has its report": of_jobs(checks.report_problems),
            "each job is in the database once": [*checks.database_problems(endings, self.database)],
            "the spools are empty": [str(path) for path in self.spools()],
            "the outboxes are empty": [str(path) for path in self.entries()],
        }


def print_tally(title: str, tally: "Counter[str]") -> None:
    print(f"# {title}:", ", ".join(f"{name} {count}" for name, count in sorted(tally.items())))


def print_as_tap(problems: Dict[str, List[str]]) -> None:
    print(f"1..{len(problems)}")
    for number, (promise, found) in enumerate(problems.items(), 1):
        print(f"{'not ok' if found else 'ok'} {number} {promise}")
        for problem in found:
            print("#", problem)


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    for name, kind in ("jobs", int), ("seed", int), ("scratch", Path), ("prefix", Path):
        parser.add_argument(name, type=kind)
    parser.add_argument("address")
    parser.add_argument("modes", nargs="+")
    return parser.parse_args()


def main() -> bool:
    order = read_arguments()
    soak = Soak(order.scratch, order.prefix)
    chance = random.Random(order.seed)
    jobs = [make_job(number, chance, order.modes, order.scratch / "programs")
            for number in range(order.jobs)]
    server = Server([f"{order.prefix}/bin/jobprof-server", f"--db={soak.database}", "serve",
                     f"--listen={order.address}"], order.scratch / "site/server.log")
    faults = Faults(order.seed, order.prefix, server)
    with ThreadPoolExecutor(LAUNCHERS) as pool:
        for count, _ in enumerate(pool.map(soak.launch, jobs), 1):
            if count % 100 == 0:
                print(f"# {count} jobs launched", flush=True)
    wait_until(soak.is_at_rest)
    faults.end()
    jobs += soak.wind_down()
    server.kill()
    print_tally("jobs and steps", Counter(trait for job in jobs for trait in job.traits))
    print_tally("faults", faults.tally)
    problems = soak.problems(jobs)
    print_as_tap(problems)
    return not any(problems.values())


if __name__ == "__main__":
    sys.exit(not main())

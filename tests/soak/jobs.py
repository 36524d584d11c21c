"""The soak's jobs: what each one runs, and what it would give without jobprof."""
import random
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import List, Optional

MPI_PLUGINS = {"openmpi": "pmix", "mpich": "pmi2", "static": "pmi2", "relinked": "pmi2",
               "relinked-static": "pmi2"}

# What a user may do to a step's spool, once the step's work is done.
MEDDLING = {
    "garbage": 'for f in "$JOBPROF_SPOOL_1"/*; do head -c 999 /dev/urandom 1<>"$f"; done',
    "removal": 'rm -rf "$JOBPROF_SPOOL_1"',
    "filling": 'head -c 64M /dev/zero >"$JOBPROF_SPOOL_1/filling"',
}

# What becomes of a job's directory and home. An outage is brief, or lasts until the server must
# have all jobs, as when a Kerberos ticket has gone.
FATES = {"kept": 24, "removed at once": 4, "removed by the job": 1, "report moved": 1,
         "brief outage": 2, "long outage": 1}
LAST_ACTS = {"removed by the job": 'rm -rf "$PWD"', "report moved": "mv jobprof-* moved",
             "brief outage": "chmod 0 ../home .", "long outage": "chmod 0 ../home ."}

# No report, upload or index may have this argument.
SECRET = "s3cr3t-argument"

# Long enough for light samples, of a fork that ends while they are taken.
PYTHON_POOL = """import multiprocessing, time
def spin(_):
    while time.process_time() < 0.8: pass
    return 55
print(multiprocessing.get_context("fork").Pool(1).map(spin, [0])[0])"""

# The system, without jobprof's install.
SANDBOX = ["bwrap", "--ro-bind", "/usr", "/usr", "--symlink", "usr/bin", "/bin",
           "--symlink", "usr/lib", "/lib", "--symlink", "usr/lib64", "/lib64"]


@dataclass
class Job:
    name: str
    launcher: str
    modes: Optional[str]  # None takes the site's default
    nodes: int
    command: List[str] = field(default_factory=list)
    traits: List[str] = field(default_factory=list)
    output: List[str] = field(default_factory=list)  # its lines, in any order
    state: str = "COMPLETED"
    exit_code: Optional[int] = 0  # None if Slurm's own timing decides it
    barriers: Optional[int] = None  # what its report must count
    parts: Optional[int] = 1  # likewise its upload, of which the ending is one
    fate: str = "kept"
    removal_error: str = ""
    launcher_status: Optional[int] = None  # once it has run


def plain_step(job: Job, chance: random.Random) -> str:
    job.output += ["55"] * job.nodes
    pause = chance.choice([0, 0, 0.1, 0.4])
    way = chance.choices(["shell", "sandbox", "inline code", "python"], [8, 1, 1, 1])[0]
    job.traits.append(way)
    if way == "python":
        return shlex.join(["/usr/bin/python3", "-c", PYTHON_POOL])
    if way == "inline code":
        return f"sleep {pause}; echo 'print(55)' | python3 - {SECRET}"
    script = f"sleep {pause}; expr 50 + 5"
    return shlex.join([*SANDBOX, "sh", "-c", script]) if way == "sandbox" else script


def mpi_step(job: Job, chance: random.Random, program: Path) -> str:
    rounds = chance.randint(1, 20)
    job.output += ["ring 0"] * job.nodes
    counted = 0 if program.name == "static" else rounds * job.nodes
    job.barriers = (job.barriers or 0) + counted
    container = ""
    if chance.random() < 0.2:
        script = chance.choice(sorted(program.parent.glob("in-*")))
        job.traits.append(script.name.replace("-", " "))
        container = f"{script} "
    return f"{container}{program} {rounds}; echo ring $?"


def ending(job: Job, chance: random.Random) -> str:
    """The last words of a script, or of each of srun's tasks."""
    kind = chance.choices(["success", "failure", "signal", "cancellation"], [14, 3, 2, 1])[0]
    if kind == "cancellation" and job.launcher == "srun":
        kind = "success"
    job.traits.append(kind)
    if kind == "failure":
        job.state, job.exit_code = "FAILED", chance.randint(1, 100)
    elif kind == "signal":
        job.state, job.exit_code = "FAILED", 137
        return "sh -c 'kill -KILL $$'; exit $?"
    elif kind == "cancellation":
        job.state, job.exit_code = "CANCELLED", None
        return "scancel $SLURM_JOB_ID; sleep 600"
    return f"exit {job.exit_code}"


def last_words(job: Job, chance: random.Random) -> str:
    return f"{LAST_ACTS.get(job.fate, 'true')} 2>/dev/null; {ending(job, chance)}"


def step(job: Job, chance: random.Random, programs: Path, then: str) -> List[str]:
    """What follows srun's own options."""
    mpi = chance.choice([None, None, None, "mpich", "mpich", "openmpi"])
    if mpi == "mpich":
        mpi = chance.choice(["mpich", "mpich", "static", "relinked", "relinked-static"])
    # Debian's MPICH can hang in MPI_Finalize across these nodes, with no profiler too.
    mpi = "openmpi" if mpi and job.nodes > 1 else mpi
    job.traits.append(mpi or "no MPI")
    job.parts = (job.parts or 0) + job.nodes
    script = mpi_step(job, chance, programs / mpi) if mpi else plain_step(job, chance)
    if chance.random() < 0.06:
        meddling = chance.choice(sorted(MEDDLING))
        job.traits.append(f"spool {meddling}")
        script += f'; [ -z "$JOBPROF_SPOOL_1" ] || {{ {MEDDLING[meddling]}; }} 2>/dev/null'
    return [f"--mpi={MPI_PLUGINS[mpi] if mpi else 'none'}", "sh", "-c", f"{script}; {then}"]


def batch_script(job: Job, chance: random.Random, programs: Path) -> str:
    lines = [shlex.join(["srun", *step(job, chance, programs, "true")])
             for _ in range(chance.choice([0, 1, 1, 2]))]
    if chance.random() < 0.05:
        job.traits.append("killed rank")
        job.output.append("step failed")
        lines.append(f"srun --mpi=pmi2 -N1 -n1 {programs}/mpich 0 kill || echo step failed")
        job.barriers = job.barriers or 0
        job.parts = (job.parts or 0) + 1
    job.output.append("script done")
    job.parts = (job.parts or 0) + 1
    return "\n".join([*lines, "echo script done", last_words(job, chance)])


def make_job(number: int, chance: random.Random, all_modes: List[str], programs: Path) -> Job:
    count = chance.choice([0, 0, 0, 1, 1, 2, 3, len(all_modes)])
    job = Job(name=f"soak-{number}", launcher=chance.choice(["srun", "sbatch"]),
              modes=",".join(chance.sample(all_modes, count)) or None, nodes=chance.randint(1, 2))
    job.fate = chance.choices(list(FATES), list(FATES.values()))[0]
    # One task of srun's would take the directory from under another.
    job.nodes = 1 if job.launcher == "srun" and job.fate in LAST_ACTS else job.nodes
    job.traits += [f"directory {job.fate}", job.launcher, *(job.modes or "by default").split(",")]
    job.command = [job.launcher, "--quiet", f"--job-name={job.name}", f"--nodes={job.nodes}",
                   f"--ntasks={job.nodes}", *([f"--profile-mpi={job.modes}"] if job.modes else [])]
    if job.launcher == "srun":
        job.command += step(job, chance, programs, last_words(job, chance))
    else:
        job.command += ["--output=../out", "--error=../err", "--no-requeue",
                        *(["--wait"] if job.fate == "removed at once" else []),
                        "--wrap", batch_script(job, chance, programs)]
    if any(trait.startswith("spool ") for trait in job.traits):
        job.barriers = job.parts = None
    return job

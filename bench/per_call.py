"""Reads and prints the figures of calls.c."""

from statistics import median
from typing import Callable, Dict

from commands import Figures, alone, mpirun, program

ROUNDS = "200"
REPEATS = 9
POLLS = ["iprobe", "test", "testany", "testall"]
OPERATIONS = ["sendrecv", "request", *POLLS, "cold"]
BARE, BASELINE, FLOOR, PUBLIC = range(4)


def median_of(measure: Callable[[], Figures]) -> Figures:
    """Each figure as the median of several processes, whose memory is laid out differently."""
    runs = [measure() for _ in range(REPEATS)]
    return {name: [median(column) for column in zip(*(run[name] for run in runs))]
            for name in OPERATIONS}


def added(figures: Figures, way: int) -> Dict[str, float]:
    return {name: figures[name][way] - figures[name][BARE] for name in OPERATIONS}


def print_row(title: str, row: Dict[str, float]) -> None:
    print(f"  {title:<28}" + "".join(f"{row[name]:>9.1f}" for name in OPERATIONS))


def print_heading() -> None:
    print(f"{'Added ns per call':<30}" + "".join(f"{name:>9}" for name in OPERATIONS))


def eztrace_added() -> Dict[str, float]:
    command = mpirun(1, "eztrace", "-t", "openmpi", program("calls-openmpi"), "30")
    return added(median_of(lambda: alone(command)), PUBLIC)

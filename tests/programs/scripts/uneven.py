"""uneven.py STEPS: rank 1 has five times the work of rank 0."""
import sys

from mpi4py import MPI

world = MPI.COMM_WORLD


def assemble(cells):
    for cell in range(cells): cell *= cell  # noqa: E701 line: assemble


def step():
    assemble(1000000 if world.rank else 200000)
    world.Barrier()  # line: step


for _ in range(int(sys.argv[1])):
    step()
world.Barrier()  # line: last

"""shares.py SECONDS: spends half of that CPU time in parse_rows, 30% in compress, 20% in a method."""
import os
import sys
import time
import zlib

DATA = os.urandom(1 << 18)


def parse_rows(until):
    while time.thread_time() < until:
        for _ in range(20000): "12,3.5,x".split(",")  # noqa: E701 line: parse


def compress(until):
    while time.thread_time() < until:
        zlib.compress(DATA)  # line: compress


class Grid:
    def __init__(self, until):
        while time.thread_time() < until:
            self.größe()

    def größe(self):
        for _ in range(20000): self.cells = abs(-3)  # noqa: E701 line: method


def main(seconds):
    while time.thread_time() < seconds:
        start = time.thread_time()
        parse_rows(start + 0.10)
        compress(start + 0.16)
        Grid(start + 0.20)


main(float(sys.argv[1]))

"""busy.py SECONDS: three functions of unequal cost, 30 frames deep."""

import json
import re
import sys
import time
from typing import List

ROWS = [f"{row},{row / 7},name{row}" for row in range(2000)]


def parse_rows() -> List[List[str]]:
    rows = []
    for row in ROWS * 4:
        rows.append(row.split(","))
    return rows


def encode() -> None:
    for row in ROWS[:700]:
        json.dumps({"row": row})


def search() -> None:
    for row in ROWS:
        re.search(r"e\d+$", row)


def work(depth: int, until: float) -> None:
    if depth:
        work(depth - 1, until)
    while time.monotonic() < until:
        parse_rows()
        encode()
        search()


if __name__ == "__main__":
    work(28, time.monotonic() + float(sys.argv[1]))

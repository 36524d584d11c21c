"""Has jobprof-server reconcile what sacct really printed, with the database that the nodes have
filled and with an empty one. It fails unless the first gains no job, and the second gets the same.
Usage: reconciled.py PROGRAM DATABASE SACCT_FILE"""
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from typing import Any, List


def run(database: str, *arguments: str) -> str:
    return subprocess.run([sys.argv[1], "--db", database, *arguments], check=True, text=True,
                          stdout=subprocess.PIPE).stdout.strip()


def jobs_in(database: str) -> List[Any]:
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(
            "SELECT job_id, array_id, start_time, end_time, cpus, round(cpu_hours * 3600) "
            "FROM jobs ORDER BY job_id, start_time").fetchall()


def main(filled: str, sacct_file: str) -> bool:
    uploaded = len(jobs_in(filled))
    print("\nReconciled with the nodes' uploads:", run(filled, "reconcile", sacct_file))
    with tempfile.TemporaryDirectory() as folder:
        empty = f"{folder}/site.db"
        run(empty, "token", "--role=admin", "nobody")
        print("Reconciled with nothing:", run(empty, "reconcile", sacct_file))
        both, alone = jobs_in(filled), jobs_in(empty)
    for one, other in zip(both, alone):
        if one != other:
            print(f"With the uploads it is {one}, and without them {other}.")
    return 0 < uploaded == len(both) and both == alone


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[2:]))

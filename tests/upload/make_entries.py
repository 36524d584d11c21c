"""Writes synthetic outbox entries, with random bytes for summaries.

Usage: make_entries.py FOLDER FIRST_ID COUNT NAME SUMMARY_BYTES
"""
import json
import random
import sys
from pathlib import Path

folder, first, count, name, size = sys.argv[1:]
for job_id in range(int(first), int(first) + int(count)):
    envelope = {"format": 1, "job": {"id": str(job_id), "name": name}, "summary_bytes": int(size)}
    summary = random.Random(job_id).randbytes(int(size))
    line = f"{json.dumps(envelope)}\n".encode()
    Path(folder, f"1-{job_id}-0-1.entry").write_bytes(line + summary)

"""Each dashboard query, on a database and on one with ten times the jobs in the same year."""

import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from statistics import median
from typing import Dict, List, Tuple

from tests.site import synthetic
from commands import verdict
from tests.site.serving import exchange
from site_common import Site

REPEATS = 9
MONTH = "from=2025-11-21&to=2025-12-20"
YEAR = "from=2025-01-01&to=2025-12-31"
VIEWS = ["overview?", "rankings?by=user&order=wasted_cpu_hours&", "rankings?by=app&", "libraries?",
         "mpi-functions?", "message-sizes?", "findings?", "slow-nodes?", "slower-apps?", "filters?"]
FILTERS = ["", "user=u3", "account=account2", "partition=gpu", "app=app1",
           "account=account2&partition=main"]
LISTS = ["", "state=TIMEOUT", "finding=slow-node", "q=synthetic+2", "q=nothing", "q=777",
         "to=2025-06-30", *FILTERS[1:]]


def load(site: Site, jobs: int, profiled: float) -> None:
    """From two senders, so that one's summaries are read while the other's are written."""
    half = jobs // 2
    parts = [synthetic.site(half, profiled=profiled),
             synthetic.site(jobs - half, profiled=profiled, first_id=half + 1)]
    with ThreadPoolExecutor() as threads:
        list(threads.map(site.send, parts, (250, 250)))
    assert site.counted_jobs() == jobs


def targets() -> Dict[str, List[str]]:
    found = {view.rstrip("?&"): [f"{view}{days}&{each}" for days in (MONTH, YEAR)
                                 for each in FILTERS] for view in VIEWS}
    # The dashboard fills its menus from all time.
    found["filters"].append("filters")
    return {**found, "jobs": [f"jobs?limit=50&{each}" for each in LISTS]}


def milliseconds(site: Site, connection: HTTPConnection, target: str) -> float:
    start = time.perf_counter()
    reply = exchange(connection, "GET", f"/api/v1/{target}", token=site.admin)
    assert reply.status == 200, reply.body
    return 1000 * (time.perf_counter() - start)


def compare(small: Site, large: Site, target: str) -> Tuple[float, float]:
    """The ratio, and the larger one's milliseconds, each from the best of several turns."""
    links = [(site, site.server.connect()) for site in (small, large)]
    times = [[milliseconds(*link, target) for link in links] for _ in range(REPEATS)]
    for _, connection in links:
        connection.close()
    small_ms, large_ms = (min(column) for column in zip(*times))
    return large_ms / small_ms, large_ms


def measure(small: Site, large: Site, jobs: int, profiled: float) -> None:
    start = time.monotonic()
    with ThreadPoolExecutor() as threads:
        list(threads.map(load, (small, large), (jobs // 10, jobs), (profiled, profiled)))
    print(f"  {jobs:,} jobs against {jobs // 10:,}, {profiled:.0%} with a summary, "
          f"uploaded in {time.monotonic() - start:.0f} s")
    print(f"    {'':<42}{'median ratio':>13}{'worst':>7}{'slowest ms':>12}")
    results: Dict[str, Tuple[float, float]] = {}
    for name, variants in targets().items():
        results.update({target: compare(small, large, target) for target in variants})
        ratios, times = zip(*(results[target] for target in variants))
        print(f"    {name:<42}{median(ratios):>13.2f}{max(ratios):>7.2f}{max(times):>12.1f}")
    for target, (ratio, time_ms) in results.items():
        if ratio > 2:
            print(f"    over 2: {ratio:.2f}, at {time_ms:.1f} ms, for {target}")
    print(f"    worst ratio of {len(results)}:", verdict(max(r for r, _ in results.values()), 2))
    print("    slowest:", verdict(max(time_ms for _, time_ms in results.values()), 100, " ms"))
    print("    peak memory:", verdict(large.server.peak_mib(), 256, " MiB"))

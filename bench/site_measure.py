"""Measures jobprof-server on synthetic jobs. bench/site builds what this needs."""

import argparse
import itertools
import resource
import sys
import tempfile
import time
from statistics import median
from typing import Callable

import site_queries
from tests.site import synthetic
from commands import verdict
from tests.site.kills import upload_among_kills
from tests.site.postgres import Postgres
from site_common import Site

ROUNDS = 5
NewDatabase = Callable[[], str]


def ingest(new_database: NewDatabase, options: argparse.Namespace) -> None:
    """The two sides take turns. The server's time includes bringing its roll-ups up to date."""
    for per_request in options.entries_per_request:
        count = max(options.ingest_jobs // ROUNDS, per_request)
        entries = synthetic.site(count * ROUNDS, days=ROUNDS, profiled=1)
        rates = []
        with Site(new_database()) as site:
            for done in range(ROUNDS):
                bodies = list(itertools.islice(entries, count))
                bare_s = site.send(bodies, per_request, bare=True)
                server_s = site.send(bodies, per_request) - time.perf_counter()
                assert site.counted_jobs() == count * (done + 1)
                rates.append((count / bare_s, count / (server_s + time.perf_counter())))
        bare, ours = (median(column) for column in zip(*rates))
        print(f"  Ingest, {per_request} to a request: {ours:,.0f} jobs/s, and {bare:,.0f} bare")
        print("    time against bare inserts:", verdict(median(b / o for b, o in rates), 2))


def queries(new_database: NewDatabase, options: argparse.Namespace) -> None:
    with Site(new_database()) as small, Site(new_database()) as large:
        site_queries.measure(small, large, options.jobs, options.profiled)


def kills(new_database: NewDatabase, options: argparse.Namespace) -> None:
    outcome = upload_among_kills(new_database(), options.uploaders, 10, options.kills)
    print(f"  {options.uploaders:,} uploaders and {outcome.kills} kills, which cut off "
          f"{outcome.cut_off:,} requests; {outcome.acknowledged:,} jobs acknowledged")
    print("    lost:", verdict(outcome.lost, 0))
    print("    doubled:", verdict(outcome.doubled, 0))
    print("    miscounted in the roll-ups:",
          verdict(abs(outcome.counted - outcome.acknowledged), 0))
    print("    peak memory:", verdict(outcome.peak_mib, 256, " MiB"))


SECTIONS = {each.__name__: each for each in (ingest, queries, kills)}


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("bench/site", description=__doc__,
                                     formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; all if none is named")
    add("--db", choices=["sqlite", "postgresql"], help="only this database")
    add("--ingest-jobs", type=int, default=10000, help="for each size of request")
    add("--entries-per-request", type=lambda text: [int(each) for each in text.split(",")],
        default="1,100", help="the sizes of request")
    add("--jobs", type=int, default=1000000, help="in the larger database, for queries")
    add("--profiled", type=float, default=0.25, help="the share of those that have a summary")
    add("--uploaders", type=int, default=1000, help="at once")
    add("--kills", type=int, default=20, help="of the server")
    options = parser.parse_args()
    if not set(options.sections) <= set(SECTIONS):
        parser.error(f"the sections are {', '.join(SECTIONS)}")
    return options


def measure(title: str, new_database: NewDatabase, options: argparse.Namespace) -> None:
    print(f"\n{title}, with synthetic jobs")
    for name in options.sections or SECTIONS:
        SECTIONS[name](new_database, options)
        sys.stdout.flush()


def main() -> None:
    options = read_options()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    if options.db != "postgresql":
        # Beside PostgreSQL's folder, so on the same disk.
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            numbers = itertools.count()
            measure("SQLite", lambda: f"{folder}/{next(numbers)}.db", options)
    if options.db != "sqlite":
        postgres = Postgres()
        try:
            measure("PostgreSQL", postgres.new_database, options)
        finally:
            postgres.remove()


if __name__ == "__main__":
    main()

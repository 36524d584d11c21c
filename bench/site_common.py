"""What the server's benchmarks share."""

import itertools
import subprocess
import sys
from typing import Iterable, Iterator, List

from tests.site.serving import Server, make_token


class Site:
    """A server on a new database."""

    def __init__(self, database: str) -> None:
        self.database = database
        self.upload = make_token(database, "upload", "test")
        self.admin = make_token(database, "admin", "bench")
        self.server = Server(database)

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *_: object) -> None:
        self.server.stop(kill=True)

    def send(self, entries: Iterable[bytes], per_request: int, bare: bool = False) -> float:
        """The seconds that the requests took. All the entries must be new."""
        target = [self.database] if bare else [str(self.server.port), self.upload]
        with subprocess.Popen(["site-sender", *target], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE) as sender:
            assert sender.stdin and sender.stdout
            for batch in batches(entries, per_request):
                sender.stdin.write(b"\0".join(batch) + b"\0\0")
            sender.stdin.close()
            return float(sender.stdout.read() or sys.exit("site-sender failed"))

    def counted_jobs(self) -> int:
        target = "/api/v1/overview?from=2020-01-01&to=2029-12-31"
        return int(self.server.request("GET", target, token=self.admin).json["total"]["jobs"])


def batches(entries: Iterable[bytes], size: int) -> Iterator[List[bytes]]:
    rest = iter(entries)
    return iter(lambda: list(itertools.islice(rest, size)), [])

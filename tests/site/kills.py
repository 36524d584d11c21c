"""Many uploaders at once, while the server is killed again and again."""

import asyncio
import json
import random
from collections import Counter
from typing import List, NamedTuple, Set

from . import synthetic
from .serving import Server, make_token

FIRST_RETRY_S = 0.05
LONGEST_RETRY_S = 2


class Outcome(NamedTuple):
    acknowledged: int
    lost: int
    doubled: int
    counted: int  # by the roll-ups
    kills: int
    cut_off: int  # requests that a kill left without an answer
    peak_mib: float


class Storm:
    def __init__(self, database: str) -> None:
        self.database = database
        self.token = make_token(database, "upload", "test")
        self.server = Server(database)
        self.acknowledged: Set[str] = set()
        self.cut_off = self.kills = 0
        self.peak_mib = 0.0

    async def post(self, entry: bytes) -> bool:
        reader, writer = await asyncio.open_connection("127.0.0.1", self.server.port)
        try:
            writer.write(f"POST /api/v1/jobs HTTP/1.0\r\nAuthorization: Bearer {self.token}\r\n"
                         f"Content-Length: {len(entry)}\r\n\r\n".encode() + entry)
            reply = await reader.read()
        except OSError:
            reply = b""
        finally:
            writer.close()
        self.cut_off += not reply.endswith(b"}\n")
        return reply.endswith((b'"stored","reason":null}]}\n', b'"duplicate","reason":null}]}\n'))

    async def upload(self, entries: List[bytes]) -> None:
        """Like a node, it never sends again what has been acknowledged."""
        for entry in entries:
            wait_s = FIRST_RETRY_S
            while not await self.try_to_post(entry):
                await asyncio.sleep(random.uniform(0, wait_s))
                wait_s = min(2 * wait_s, LONGEST_RETRY_S)
            self.acknowledged.add(json.loads(entry.partition(b"\n")[0])["job"]["id"])

    async def try_to_post(self, entry: bytes) -> bool:
        # The port of a server that is down may be another program's by now.
        if self.server.process.poll() is not None:
            return False
        try:
            return await self.post(entry)
        except OSError:
            return False

    async def kill(self, times: int, jobs: int) -> None:
        """By progress and not by the clock, so that every kill falls among uploads."""
        for index in range(times):
            while len(self.acknowledged) < jobs * (index + 1) // (times + 2):
                await asyncio.sleep(0.001)
            self.peak_mib = max(self.peak_mib, self.server.peak_mib())
            self.kills += self.server.stop(kill=True) == -9
            self.server = Server(self.database)

    async def run(self, entries: List[bytes], uploaders: int, kills: int) -> None:
        uploads = (self.upload(entries[index::uploaders]) for index in range(uploaders))
        await asyncio.gather(self.kill(kills, len(entries)), *uploads)


def upload_among_kills(database: str, uploaders: int, jobs_each: int, kills: int) -> Outcome:
    admin = make_token(database, "admin", "kills")
    storm = Storm(database)
    try:
        entries = list(synthetic.site(uploaders * jobs_each, days=20))
        asyncio.run(asyncio.wait_for(storm.run(entries, uploaders, kills), 600))
        stored = Counter(job["id"] for page in storm.server.pages(admin, limit=1000)
                         for job in page)
        total = storm.server.request("GET", "/api/v1/overview?to=2026-01-01", token=admin).json
    finally:
        storm.server.stop(kill=True)
    return Outcome(len(storm.acknowledged), len(storm.acknowledged - set(stored)),
                   sum(stored.values()) - len(stored), total["total"]["jobs"], storm.kills,
                   storm.cut_off, storm.peak_mib)

"""Starts the jobprof-server that is in PATH, and talks to it."""

import http.client
import json
import re
import subprocess
import tempfile
import time
from typing import Any, Dict, Iterator, List, NamedTuple, Optional
from urllib.parse import urlencode

START_SECONDS = 60


def command(database: str, *arguments: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(["jobprof-server", "--db", database, *arguments], check=False,
                          capture_output=True, text=True, timeout=300)


def make_token(database: str, role: str, name: str) -> str:
    done = command(database, "token", "--role", role, name)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout.rstrip("\n")


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)


def exchange(connection: http.client.HTTPConnection, method: str, target: str, body: Any = None,
             token: Optional[str] = None, headers: Optional[Dict[str, str]] = None) -> Reply:
    bearer = {"Authorization": f"Bearer {token}"} if token else {}
    connection.request(method, target, body, {**bearer, **(headers or {})})
    response = connection.getresponse()
    return Reply(response.status, response.headers, response.read())


class Server:
    def __init__(self, database: str, *options: str, listen: str = "127.0.0.1:0") -> None:
        self.log_file = tempfile.NamedTemporaryFile("w+")
        self.process = subprocess.Popen(
            ["jobprof-server", "--db", database, "serve", "--listen", listen, *options],
            stdin=subprocess.DEVNULL, stdout=self.log_file, stderr=self.log_file)
        deadline = time.monotonic() + START_SECONDS
        while not (found := re.search(r"listening on (\S+:(\d+))/\n", self.log())):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                raise RuntimeError(f"the server did not start: {self.log()}")
            time.sleep(0.002)
        self.url, self.port = found[1], int(found[2])

    def log(self) -> str:
        with open(self.log_file.name, encoding="utf-8") as file:
            return file.read()

    def stop(self, kill: bool = False) -> int:
        self.process.send_signal(9 if kill else 15)
        self.log_file.close()
        return self.process.wait(START_SECONDS)

    def peak_mib(self) -> float:
        with open(f"/proc/{self.process.pid}/status", encoding="utf-8") as status:
            return next(int(line.split()[1]) for line in status if "VmHWM" in line) / 1024

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def request(self, method: str, target: str, body: Any = None, token: Optional[str] = None,
                headers: Optional[Dict[str, str]] = None) -> Reply:
        connection = self.connect()
        try:
            return exchange(connection, method, target, body, token, headers)
        finally:
            connection.close()

    def pages(self, token: str, **query: Any) -> Iterator[List[Dict[str, Any]]]:
        query["cursor"] = ""
        while query["cursor"] is not None:
            page = self.request("GET", f"/api/v1/jobs?{urlencode(query)}", token=token).json
            query["cursor"] = page["next"]
            yield page["jobs"]

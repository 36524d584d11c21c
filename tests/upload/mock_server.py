"""A stand-in for jobprof-server, which misbehaves on demand.

Usage: mock_server.py FOLDER ADDRESS [CERTIFICATE KEY]

In FOLDER it writes `port`, a line of JSON in `requests` for each request, and each stored entry in
`stored/`. If there is a file `mode`, its JSON says how to answer:

    {"status": 500, "headers": {...}, "body": "..."}   this answer, with nothing stored
    {"hold": true}                                     store, and answer once `mode` has changed
    {"drop": true}                                     store, and close the connection
    {"trickle": true}                                  send a byte of the answer at a time, for ever
    {"max_bytes": 1000}                                a proxy's 413 for more, when decompressed
    {"accept": true}                                   store each entry, whatever its name

A job named "refused", "deferred" or "novel" gets that status, and one named "400", "413", "500" or
"503" gets that for its whole request.
"""
import json
import socketserver
import ssl
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler
from pathlib import Path

FOLDER = Path(sys.argv[1])
ROUTE = "/site/api/v1/jobs"
HEADERS = {
    "Authorization": "Bearer secret",
    "Content-Type": "application/x-jobprof-entries",
    "Content-Encoding": "zstd",
}


def read_mode():
    try:
        return json.loads((FOLDER / "mode").read_text())
    except (FileNotFoundError, ValueError):
        return {}


def split(plain):
    start = 0
    while start < len(plain):
        summary = plain.index(b"\n", start) + 1
        envelope = json.loads(plain[start:summary])
        end = summary + envelope["summary_bytes"]
        yield envelope["job"], plain[start:end]
        start = end


def take(job, entry, mode):
    if job["name"] in ("refused", "deferred", "novel") and not mode.get("accept"):
        return {"status": job["name"], "reason": f"it is \x1b[1m{job['name']}"}
    path = FOLDER / "stored" / job["id"]
    status = "duplicate" if path.exists() else "stored"
    path.write_bytes(entry)
    return {"status": status, "reason": None}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, status, body, headers=None):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response_only(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def trickle(self):
        self.answer(200, "", {"Content-Length": 10**6})
        while True:
            self.wfile.write(b" ")
            time.sleep(0.1)

    def store(self, entries, mode):
        results = [take(job, entry, mode) for job, entry in entries]
        while mode.get("hold") and read_mode() == mode:
            time.sleep(0.01)
        if mode.get("drop"):
            self.close_connection = True
        else:
            self.answer(200, {"results": results})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        plain = subprocess.run(["zstd", "-d"], input=body, capture_output=True, check=True).stdout
        entries = list(split(plain))
        mode = read_mode()
        with open(FOLDER / "requests", "a") as log:
            print(json.dumps({"entries": len(entries), "bytes": len(body)}), file=log)
        blamed = [job["name"] for job, _ in entries if job["name"].isdigit()]
        if "status" in mode:
            self.answer(mode["status"], mode.get("body", ""), mode.get("headers"))
        elif mode.get("trickle"):
            self.trickle()
        elif self.path != ROUTE:
            self.answer(404, {"error": "no such route"})
        elif any(self.headers[name] != value for name, value in HEADERS.items()):
            self.answer(401, {"error": "unknown token"})
        elif len(plain) > mode.get("max_bytes", len(plain)):
            self.answer(413, "<html>Request Entity Too Large</html>")
        elif blamed:
            self.answer(int(blamed[0]), {"error": "a bad entry"})
        else:
            self.store(entries, mode)


def main():
    (FOLDER / "stored").mkdir()
    (FOLDER / "requests").touch()
    server = socketserver.ThreadingTCPServer((sys.argv[2], 0), Handler)
    if sys.argv[3:]:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*sys.argv[3:])
        server.socket = context.wrap_socket(server.socket, server_side=True)
    (FOLDER / "port").write_text(str(server.server_address[1]))
    server.serve_forever()


main()

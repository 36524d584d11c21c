"""A mail server on loopback, which delivers to a folder and relays nothing. It is aiosmtpd, and
msmtp is the sendmail that talks to it.

As a command, post_office.py FOLDER serves until SIGTERM. With a further TEXT, it prints the mails
that have the text in their subject.
"""

import asyncio
import email
import email.policy
import os
import subprocess
import sys
import time
from email.message import EmailMessage
from pathlib import Path
from typing import Any, List, cast

from aiosmtpd.smtp import SMTP

WAIT_SECONDS = 60


class Delivery:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    async def handle_DATA(self, _server: Any, _session: Any, envelope: Any) -> str:
        recipients = f"Envelope-To: {' '.join(envelope.rcpt_tos)}\r\n".encode()
        (self.folder / "draft").write_bytes(recipients + envelope.content)
        (self.folder / "draft").rename(self.folder / f"{time.time_ns()}.eml")
        return "250 OK"


async def serve(folder: Path) -> None:
    server = await asyncio.get_running_loop().create_server(
        lambda: SMTP(Delivery(folder), hostname="localhost"), "127.0.0.1", 0)
    port = server.sockets[0].getsockname()[1]
    # With a host on its command line, msmtp reads no configuration that could name another.
    (folder / "draft").write_text(f"#!/bin/sh\nexec /usr/bin/msmtp --host=127.0.0.1 --port={port} "
                                  '--from=slurm@example.test "$@"\n')
    (folder / "draft").chmod(0o755)
    (folder / "draft").rename(folder / "sendmail")
    await server.serve_forever()


def mails_in(folder: Path) -> List[EmailMessage]:
    return [cast(EmailMessage, email.message_from_bytes(
        path.read_bytes().replace(b"\r\n", b"\n"), policy=email.policy.default))
        for path in sorted(folder.glob("*.eml"))]


class Mailbox:
    def __init__(self, folder: Path) -> None:
        self.folder, self.sendmail = folder, folder / "sendmail"
        folder.mkdir()
        self.process = subprocess.Popen([sys.executable, "-B", __file__, folder])
        deadline = time.monotonic() + WAIT_SECONDS
        while not self.sendmail.exists():
            assert self.process.poll() is None and time.monotonic() < deadline
            time.sleep(0.01)

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def take(self, count: int = 0) -> List[EmailMessage]:
        """Waits for that many, and removes all that have come."""
        deadline = time.monotonic() + WAIT_SECONDS
        while len(mails := mails_in(self.folder)) < count and time.monotonic() < deadline:
            time.sleep(0.01)
        for path in sorted(self.folder.glob("*.eml"))[:len(mails)]:
            os.remove(path)
        return mails


if __name__ == "__main__" and len(sys.argv) == 2:
    asyncio.run(serve(Path(sys.argv[1])))
elif __name__ == "__main__":
    found = [mail for mail in mails_in(Path(sys.argv[1])) if sys.argv[2] in mail["Subject"]]
    for mail in found:
        print(f"To: {mail['Envelope-To']}\nSubject: {mail['Subject']}\n{mail.get_content()}")
    sys.exit(not found)

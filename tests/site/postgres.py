"""A throwaway PostgreSQL, on a socket in a folder of its own.

As a command: postgres.py start, which prints the folder; or postgres.py stop FOLDER.
"""

import glob
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from typing import Optional


def program_folder() -> str:
    found = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb")) or [shutil.which("initdb") or ""]
    return os.path.dirname(found[-1]) or sys.exit("PostgreSQL's initdb is not installed")


class Postgres:
    def __init__(self, folder: Optional[str] = None) -> None:
        self.folder = folder or self.create()

    def as_owner(self, program: str, *arguments: str) -> None:
        """PostgreSQL refuses to run as root."""
        nobody = pwd.getpwnam("nobody")
        become = ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}",
                  "--clear-groups"] if os.geteuid() == 0 else []
        # In a session of its own and with no other descriptors, so that nothing waits for it.
        subprocess.run([*become, f"{program_folder()}/{program}", *arguments], cwd="/", check=True,
                       stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, start_new_session=True)

    def create(self) -> str:
        # Not $TMPDIR, which may be private, or too long for a socket.
        self.folder = tempfile.mkdtemp(prefix="jobprof-postgres.", dir="/tmp")
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
        self.as_owner("initdb", "--no-sync", "--auth=trust", "--username=jobprof", "--no-locale",
                      "--encoding=UTF8", f"{self.folder}/data")
        with open(f"{self.folder}/data/postgresql.conf", "a", encoding="utf-8") as settings:
            settings.write(f"listen_addresses = ''\nunix_socket_directories = '{self.folder}'\n")
        self.start()
        return self.folder

    def control(self, *arguments: str) -> None:
        self.as_owner("pg_ctl", "--wait", f"--pgdata={self.folder}/data",
                      f"--log={self.folder}/log", *arguments)

    def start(self) -> None:
        self.control("start")

    def stop(self, mode: str = "fast") -> None:
        self.control("stop", f"--mode={mode}")

    def remove(self) -> None:
        if os.path.exists(f"{self.folder}/data/postmaster.pid"):
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def url(self, database: str = "postgres") -> str:
        return f"postgresql:///{database}?host={self.folder}&user=jobprof"

    def new_database(self) -> str:
        name = "site_" + os.urandom(6).hex()
        sql(self.url(), f"CREATE DATABASE {name}")
        return self.url(name)


def sql(url: str, statements: str) -> str:
    return subprocess.run([f"{program_folder()}/psql", "-XqAt", "-v", "ON_ERROR_STOP=1", url],
                          input=statements, check=True, stdout=subprocess.PIPE,
                          universal_newlines=True).stdout.strip()


if __name__ == "__main__":
    if sys.argv[1] == "start":
        print(Postgres().folder)
    else:
        Postgres(sys.argv[2]).remove()

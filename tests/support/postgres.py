"""A real PostgreSQL server on loopback, in a folder of its own."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg

PASSWORD = "Database-password-7"


def find_programs():
    """The folder with `initdb`. Debian keeps it off the PATH, and `make test` may put it in the virtual environment."""
    elsewhere = (*Path("/usr/lib/postgresql").glob("*/bin/initdb"), *Path(sys.prefix).glob("postgres/bin/initdb"))
    found = shutil.which("initdb") or max(elsewhere, default=None)
    assert found, "PostgreSQL is not installed. `make test` installs it."
    return Path(found).resolve().parent


class Postgres:
    def __init__(self, folder):
        self._folder, self._programs, self._numbers = folder, find_programs(), count()
        self._user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
        if self._user:
            shutil.chown(folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        (folder / "password").write_text(PASSWORD)
        self._run("initdb", "--no-sync", "--username=crawler", "--pwfile=password", "--auth=password", "--encoding=UTF8", "--locale=C")  # fmt: skip

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"
        self._run("pg_ctl", "start", "--log=log", "--options", options)

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "--mode", mode)

    @contextmanager
    def stopped(self, mode):
        self.stop(mode)
        try:
            yield
        finally:
            self.start()

    def new_database(self):
        """Create an empty database, and return its URL."""
        name = f"fleet_{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def url(self, name):
        return f"postgresql://crawler:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments, "--pgdata=data"]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


def dump(url):
    """Every row of the database, as text in which stored files are readable."""
    with psycopg.connect(url) as connection:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
        return str([connection.execute(f"SELECT * FROM {table}").fetchall() for (table,) in tables])


@contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:  # pytest's own folders are closed to other users
        server = Postgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop("immediate")

"""A throwaway MariaDB or MySQL server, for tests and benchmarks."""

import itertools
import os
import secrets
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ....testing.postgres import free_port, unprivileged

_START_SECONDS = 120
_SMALL = ("--innodb-buffer-pool-size=64M", "--performance-schema=OFF", "--skip-log-bin", "--skip-name-resolve")
_NOT_DURABLE = ("--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0", "--innodb-file-per-table=0")


def find_program() -> Path | None:
    """The first server on PATH, or in the folder where Linux keeps it."""
    folders = [*os.get_exec_path(), "/usr/sbin"]
    found = (shutil.which(name, path=folder) for folder in folders for name in ("mariadbd", "mysqld"))
    return next((Path(each).resolve() for each in found if each), None)


class Server:
    """It listens on a loopback port, and its one user has a random password."""

    user = "toolspec"

    def __init__(self, program: Path, folder: Path, options: tuple[str, ...]) -> None:
        self.folder, self.port, self.password = folder, free_port(), secrets.token_hex(12)
        self.is_mariadb = program.name == "mariadbd"
        self._program, self._options = program, options
        self._numbers = itertools.count()
        self._process: subprocess.Popen[bytes] | None = None

    def url(self, database: str) -> str:
        return f"mysql://{self.user}:{self.password}@127.0.0.1:{self.port}/{database}"

    def connect(self, database: str | None = None, **options: Any) -> Any:
        """The driver's own connection."""
        import pymysql

        place = {"host": "127.0.0.1", "port": self.port, "user": self.user, "password": self.password}
        return pymysql.connect(**place, database=database, autocommit=True, ssl_disabled=True, **options)  # type: ignore[call-overload]

    def new_database(self) -> str:
        """The URL of a new, empty database."""
        name = f"db{next(self._numbers)}"
        with closing(self.connect()) as connection:
            connection.query(f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
        return self.url(name)

    def start(self) -> None:
        import pymysql

        place = ("--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.folder}/socket")
        own = () if self.is_mariadb else ("--mysqlx=OFF",)
        command = [*self._command(), *place, *own, f"--init-file={self.folder}/init.sql", *self._options]
        # A shell kills the server when our pipe closes, even if this process was killed.
        script = 'exec 3<&0; "$@" & server=$!; (read _ <&3; kill -9 $server) & wait $server'
        with (self.folder / "log").open("ab") as log:
            streams: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log}
            self._process = subprocess.Popen(
                ["sh", "-c", script, "sh", *command], start_new_session=True, **streams, **unprivileged(self.folder)
            )
        deadline = time.monotonic() + _START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                return self.connect().close()  # type: ignore[no-any-return]
            except pymysql.Error:
                time.sleep(0.05)
        raise RuntimeError(f"The server didn't start: {(self.folder / 'log').read_text(errors='replace')[-2000:]}")

    def stop(self) -> None:
        """This is a crash: the next start has to recover."""
        if self._process is not None:
            self._process.communicate()
            self._process = None

    def create(self) -> None:
        account = f"{self.user}@'127.0.0.1'"
        (self.folder / "init.sql").write_text(
            f"CREATE USER IF NOT EXISTS {account} IDENTIFIED BY '{self.password}';\n"
            f"GRANT ALL ON *.* TO {account} WITH GRANT OPTION;\n",
            "utf-8",
        )
        command = [*self._command(), "--initialize"]
        if self.is_mariadb:
            near = os.pathsep.join([str(self._program.parents[1] / "bin"), *os.get_exec_path()])
            installer = shutil.which("mariadb-install-db", path=near) or "mariadb-install-db"
            command = [installer, *self._command()[1:], "--skip-test-db", "--force"]
        done = subprocess.run(command, capture_output=True, text=True, **unprivileged(self.folder))
        if done.returncode:
            raise RuntimeError(f"{command[0]} failed: {done.stderr[-2000:]}")

    def _command(self) -> list[str]:
        log = "--innodb-log-file-size=16M" if self.is_mariadb else "--innodb-redo-log-capacity=16M"
        return [str(self._program), "--no-defaults", f"--datadir={self.folder}/data", *_SMALL, log]


@contextmanager
def throwaway_server(*options: str, durable: bool = True) -> Iterator[Server]:
    """A running server, removed afterwards. Tests pass `durable=False`, which saves the flushes to disk."""
    if (program := find_program()) is None:
        raise RuntimeError("Neither MariaDB's server nor MySQL's is installed")
    with tempfile.TemporaryDirectory(prefix="toolspec-mysql-") as folder:
        server = Server(program, Path(folder), options if durable else (*_NOT_DURABLE, *options))
        server.create()
        try:
            server.start()
            yield server
        finally:
            server.stop()

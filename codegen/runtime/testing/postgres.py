"""A throwaway PostgreSQL cluster, for tests and benchmarks."""

import itertools
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# Where Debian, Red Hat and Homebrew keep the server's programs, which is not on PATH.
_FOLDERS = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql*/bin")
# A locale that sorts unlike SQLite shows up any query that leans on it.
_LOCALES = (["--locale=C", "--locale-provider=icu", "--icu-locale=en"], ["--locale=C"])


def find_programs() -> Path | None:
    """The folder of `initdb` and `pg_ctl`, or None if PostgreSQL's server is not installed."""
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve().parent
    found = [path.parent for folder in _FOLDERS for path in Path("/").glob(f"{folder}/initdb")]
    return max(found, key=lambda path: (len(str(path)), path), default=None)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port: int = listener.getsockname()[1]
        return port


def unprivileged(folder: Path) -> dict[str, Any]:
    """Popen's arguments for a server that refuses to run as root. Its user is given the folder."""
    if os.name != "posix" or os.geteuid() != 0:
        return {"cwd": folder}
    import pwd

    nobody = pwd.getpwnam("nobody")
    for path in [folder, *folder.iterdir()]:
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return {"cwd": folder, "user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class Cluster:
    """A server on a loopback port, with a random password."""

    user = "toolspec"

    def __init__(self, programs: Path, folder: Path) -> None:
        self.folder = folder
        self.port = free_port()
        self.password = secrets.token_hex(12)
        self._programs = programs
        self._numbers = itertools.count()

    def url(self, database: str, port: int | None = None) -> str:
        return f"postgresql://{self.user}:{self.password}@127.0.0.1:{port or self.port}/{database}"

    def new_database(self) -> str:
        """The URL of a new, empty database."""
        import psycopg

        name = f"db{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self) -> None:
        self._run("pg_ctl", "start", "--wait", "--pgdata=data", "--log=log")

    def stop(self, mode: str = "fast") -> None:
        """The mode `immediate` is a crash: the next start has to recover."""
        if (self.folder / "data/postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--wait", "--pgdata=data", f"--mode={mode}")

    def _create(self, settings: dict[str, str]) -> None:
        (self.folder / "password").write_text(self.password, "utf-8")
        options = ["--pgdata=data", f"--username={self.user}", "--pwfile=password", "--auth=scram-sha-256"]
        for locale in _LOCALES:
            try:
                self._run("initdb", *options, "--encoding=UTF8", "--no-sync", *locale)
                break
            except RuntimeError:
                if locale is _LOCALES[-1]:
                    raise
        place = {"listen_addresses": "127.0.0.1", "port": str(self.port), "unix_socket_directories": ""}
        with (self.folder / "data/postgresql.conf").open("a", encoding="utf-8") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in (place | settings).items())

    def _run(self, program: str, *arguments: str) -> None:
        command = [str(self._programs / program), *arguments]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        done = subprocess.run(
            command, capture_output=True, text=True, env=environment | {"LC_ALL": "C"}, **unprivileged(self.folder)
        )
        if done.returncode:
            log = self.folder / "log"
            raise RuntimeError(f"{program} failed: {done.stderr}{log.read_text()[-2000:] if log.exists() else ''}")


@contextmanager
def throwaway_cluster(*, durable: bool = True, **settings: str) -> Iterator[Cluster]:
    """A running cluster, removed afterwards. Other keywords are the server's settings.

    Tests pass `durable=False`, which saves the flushes to disk. Benchmarks must not.
    """
    programs = find_programs()
    if programs is None:
        raise RuntimeError("PostgreSQL's server is not installed (no initdb was found)")
    with tempfile.TemporaryDirectory(prefix="toolspec-postgres-") as folder:
        cluster = Cluster(programs, Path(folder))
        cluster._create(settings if durable else {"fsync": "off", "full_page_writes": "off", **settings})
        # The server detaches itself. A shell stops it when our pipe closes, even if this process was killed.
        ending = ["sh", "-c", 'read _; "$0" stop --pgdata=data --mode=immediate; rm -rf data', str(programs / "pg_ctl")]
        null, pipe = subprocess.DEVNULL, subprocess.PIPE
        with subprocess.Popen(
            ending, stdin=pipe, stdout=null, stderr=null, start_new_session=True, **unprivileged(cluster.folder)
        ):
            try:
                cluster.start()
                yield cluster
            finally:
                cluster.stop("immediate")

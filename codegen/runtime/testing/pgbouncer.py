"""PgBouncer in transaction mode, in front of a throwaway cluster."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .postgres import Cluster, free_port, unprivileged


def find_pgbouncer() -> str | None:
    return shutil.which("pgbouncer", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))


@contextmanager
def transaction_pooler(cluster: Cluster, **settings: object) -> Iterator[int]:
    """Gives the port. Keywords are PgBouncer's settings."""
    program, port = find_pgbouncer(), free_port()
    if program is None:
        raise RuntimeError("PgBouncer is not installed")
    fixed = {"listen_addr": "127.0.0.1", "listen_port": port, "unix_socket_dir": "", "pool_mode": "transaction"}
    lines = ["[databases]", f"* = host=127.0.0.1 port={cluster.port}", "[pgbouncer]"]
    lines += ["auth_type = scram-sha-256", "auth_file = users"]
    lines += [f"{name} = {value}" for name, value in (fixed | settings).items()]
    with tempfile.TemporaryDirectory(prefix="toolspec-pgbouncer-") as name:
        folder = Path(name)
        (folder / "users").write_text(f'"{cluster.user}" "{cluster.password}"\n', "utf-8")
        (folder / "pgbouncer.ini").write_text("\n".join(lines) + "\n", "utf-8")
        with (
            (folder / "log").open("w") as log,
            subprocess.Popen([program, "pgbouncer.ini"], stdout=log, stderr=log, **unprivileged(folder)) as process,
        ):
            try:
                while not _listens(port):
                    if process.poll() is not None:
                        raise RuntimeError(f"PgBouncer failed: {(folder / 'log').read_text()}")
                    time.sleep(0.02)
                yield port
            finally:
                process.kill()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

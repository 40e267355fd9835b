"""A generated server beside Google's MCP Toolbox, on one PostgreSQL server and the same statements."""

import argparse
import asyncio
import json
import os
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import jwt
import psutil
import psycopg

import codegen
from benchmarks.serving import CLIENTS, Samples, interleaved, listening, report
from benchmarks.wire import HttpClient, StdioClient
from codegen.runtime.testing.postgres import free_port, throwaway_cluster

HERE = Path(__file__).parent / "toolbox_comparison"
# The program itself: its Python launcher would add an interpreter's start to Toolbox's time.
TOOLBOX = [str(files("toolbox_server") / "bin/toolbox"), "--disable-version-check", "--disable-reload"]
SEED = """
INSERT INTO projects (user_id, name) VALUES ('fifty', 'Home'), ('thousand', 'Work'), ('writer', 'Inbox');
INSERT INTO tasks (user_id, project_id, title, completed)
SELECT user_id, id, 'Task ' || n, n % 3 = 0
FROM projects, generate_series(1, CASE user_id WHEN 'fifty' THEN 50 WHEN 'thousand' THEN 1000 ELSE 0 END) n;
ANALYZE
"""


@dataclass(frozen=True)
class Row:
    """One run's samples of one measure."""

    measure: str
    samples: Samples
    most: float | None = None
    unit: str = "ms"

    @property
    def ratio(self) -> float:
        return statistics.median(self.samples["ours"]) / statistics.median(self.samples["peer"])


@dataclass(frozen=True)
class Servers:
    """How to start each side, on the one database that both use."""

    stdio: dict[str, list[str]]
    http: dict[str, list[str]]
    environment: dict[str, str]


@contextmanager
def prepared() -> Iterator[Servers]:
    with throwaway_cluster() as cluster, tempfile.TemporaryDirectory() as folder:
        url = cluster.new_database()
        codegen.generate(HERE / "specs", Path(folder, "compared"))
        environment = {
            **os.environ,
            "PYTHONPATH": folder,
            "DATABASE_URL": url,
            "JWT_SECRET": secrets.token_hex(32),
            "DATABASE_PORT": str(cluster.port),
            "DATABASE_NAME": url.rpartition("/")[2],
            "DATABASE_USER": cluster.user,
            "DATABASE_PASSWORD": cluster.password,
        }
        ours = [sys.executable, "-m", "compared.tasks"]
        peer = [*TOOLBOX, "--config", str(HERE / "toolbox.yaml")]
        subprocess.run([*ours, "migrate"], env=environment, check=True, stdout=subprocess.DEVNULL)
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(SEED)
        stdio = {"ours": [*ours, "--no-auth"], "peer": [*peer, "--stdio"]}
        yield Servers(stdio, {"ours": [*ours, "serve", "--http", "--port"], "peer": [*peer, "--port"]}, environment)


def rows_of(result: dict[str, Any]) -> list[Any]:
    """Toolbox gives each row as a text block of its own."""
    if "structuredContent" not in result:
        return [json.loads(block["text"]) for block in result["content"]]
    data = result["structuredContent"]
    rows: list[Any] = data.get("result") or data.get("rows") or [data]
    return rows


def start_up(servers: Servers) -> Iterator[Row]:
    started: list[StdioClient] = []
    samples = interleaved(3, lambda side: started.append(StdioClient(servers.stdio[side], servers.environment)))
    for client in started:
        client.close()
    yield Row("Start to tool list, stdio", samples)


def calls(servers: Servers) -> Iterator[Row]:
    with ExitStack() as stack:
        clients = {side: StdioClient(command, servers.environment) for side, command in servers.stdio.items()}
        for client in clients.values():
            stack.callback(client.close)

        def calling(tool: str, **arguments: object) -> Callable[[str], Any]:
            return lambda side: clients[side].result(tool, arguments)

        for measure, call, count, rounds, most in (
            ("Add a row", calling("add_task", user_id="writer", title="Buy milk"), None, 400, 1.8),
            ("List 50 rows", calling("list_tasks", user_id="fifty"), 50, 400, 1.5),
            ("List 1,000 rows", calling("list_tasks", user_id="thousand"), 1000, 150, 0.9),
            ("A join with a tenant, 50 rows", calling("tasks_with_projects", user_id="fifty"), 50, 400, None),
        ):
            ours, peer = rows_of(call("ours")), rows_of(call("peer"))
            assert count is None or (ours == peer and len(ours) == count), f"{ours[:1]} against {peer[:1]}"
            yield Row(f"{measure}, stdio", interleaved(rounds, call), most)
        sizes = {side: [psutil.Process(each.process.pid).memory_info().rss / 1e6] for side, each in clients.items()}
        yield Row("Resident memory after those calls", sizes, 1.0, "MB")


async def crowd(port: int, token: Callable[[str], str], cycles: int) -> None:
    """Each client adds a row of its own, and lists 50, `cycles` times."""

    async def user(name: str) -> None:
        async with HttpClient(port, token(name)) as writer, HttpClient(port, token("fifty")) as reader:
            for _ in range(cycles):
                await writer.result("add_task", {"user_id": name, "title": "Buy milk"})
                await reader.result("list_tasks", {"user_id": "fifty"})

    await asyncio.gather(*(user(f"user-{number}") for number in range(CLIENTS)))


def http(servers: Servers) -> Iterator[Row]:
    """Our side checks a JWT on each request. Toolbox has no such check for a shared secret, and ignores the token.

    The `bench` extra installs the `fast` one, which our side then uses.
    """

    def token(name: str) -> str:
        return jwt.encode({"sub": name, "exp": time.time() + 3600}, servers.environment["JWT_SECRET"])

    cycles, ports = 10, {side: free_port() for side in servers.http}
    with ExitStack() as stack:
        for side, port in ports.items():
            stack.enter_context(listening([*servers.http[side], str(port)], port, servers.environment))
        rounds = interleaved(6, lambda side: asyncio.run(crowd(ports[side], token, cycles)))
    per_call = {side: [statistics.median(times[1:]) / (CLIENTS * cycles * 2)] for side, times in rounds.items()}
    yield Row(f"Per call over HTTP, {CLIENTS} clients", per_call, 2.3)


def main() -> None:
    measures = {each.__name__: each for each in (start_up, calls, http)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=measures, action="append")
    parser.add_argument("--runs", type=int, default=5, help="each with new server processes; the median run is shown")
    options = parser.parse_args()
    print(f"{'':<48} {'ours':>8} {'Toolbox':>8}     ratio")
    with prepared() as servers:
        for name in options.only or measures:
            runs = [list(measures[name](servers)) for _ in range(options.runs)]
            for rows in zip(*runs, strict=True):
                ordered = sorted(rows, key=lambda row: row.ratio)
                median, spread = ordered[len(ordered) // 2], f"{ordered[0].ratio:.2f} to {ordered[-1].ratio:.2f}"
                report(median.measure, median.samples, median.most, median.unit, spread)


if __name__ == "__main__":
    main()

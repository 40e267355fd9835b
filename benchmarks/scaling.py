"""How `todo_agent`'s calls slow down as its table grows: ratios of medians, interleaved in one run.

Two stdio servers, one on a small database and one on a large, take turns. Exits 1 if a ratio is over its limit.
"""

import argparse
import itertools
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from benchmarks.wire import StdioClient
from codegen.runtime.db.database import Database
from codegen.runtime.testing.postgres import throwaway_cluster
from generated.todo_agent.tables import metadata

USER = "me"
OWN_AMONG_OTHERS = 200

# The user's rows are spread evenly among those of 1,000 others. One row in ten is deleted, and one in three is done.
FILL = """
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {total})
INSERT INTO tasks (id, user_id, title, description, priority, is_completed, is_deleted, created_at, updated_at)
SELECT {key}, CASE WHEN n % {every} = 0 THEN '{user}' ELSE 'user-' || (n % 1000) END,
       'Task ' || n, CASE WHEN n / {every} % 7 = 0 THEN 'Buy groceries' ELSE 'Call the plumber' END, 'medium',
       n / {every} % 3 = 0, n / {every} % 10 = 0, {time}, {time}
FROM numbers
"""
PARTS = {
    "sqlite": {"key": "lower(hex(randomblob(16)))", "time": "datetime(1900000000 + n, 'unixepoch') || '.000000'"},
    "postgresql": {"key": "gen_random_uuid()", "time": "to_timestamp(1900000000 + n)"},
}


def fill(url: str, own: int, others: int) -> None:
    with closing(Database(url, "todo_agent", metadata)) as database:
        database.prepare()
        backend = database.engine.dialect.name
        statement = FILL.format(total=own + others, every=(own + others) // own, user=USER, **PARTS[backend])
        # A vacuum is due within a minute, and would otherwise come in the middle of the measuring.
        steps = (
            ["PRAGMA cache_size=-500000", statement]
            if backend == "sqlite"
            else [statement, "VACUUM ANALYZE", "CHECKPOINT"]
        )
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            for step in steps:
                connection.connection.cursor().execute(step)


@contextmanager
def servers(new_database: Callable[[], str], *sizes: tuple[int, int]) -> Iterator[list[StdioClient]]:
    """One for each size, which is the user's own rows and those of others."""
    with ExitStack() as stack:
        clients = []
        for own, others in sizes:
            url = new_database()
            fill(f"{url}?timeout=3600", own, others)
            client = StdioClient(
                [sys.executable, "-m", "generated.todo_agent", "--no-auth"], {**os.environ, "DATABASE_URL": url}
            )
            clients.append(stack.enter_context(closing(client)))
            assert client.call("list_tasks", user_id=USER, filters={"include_deleted": True})["total"] == own
        yield clients


def compare(label: str, clients: list[StdioClient], work: Callable[[StdioClient], object], most: float) -> bool:
    samples: dict[StdioClient, list[float]] = {client: [] for client in clients}
    for number in range(320):
        for client in clients[:: 1 if number % 2 else -1]:
            started = time.perf_counter()
            work(client)
            samples[client].append((time.perf_counter() - started) * 1000)
    small, large = (statistics.median(samples[client][20:]) for client in clients)
    verdict = "met" if large / small <= most else "SHORT"
    print(f"{label:<58} {small:7.2f} {large:7.2f} ms {large / small:6.2f}  at most {most}: {verdict}", flush=True)
    return verdict == "met"


def page(client: StdioClient) -> None:
    assert len(client.call("list_tasks", user_id=USER)["tasks"]) == 50


def search(client: StdioClient) -> None:
    assert client.call("list_tasks", user_id=USER, filters={"search": "grocereis"})["total"] == 26


def measure(backend: str, new_database: Callable[[], str]) -> list[bool]:
    with servers(new_database, (OWN_AMONG_OTHERS, 10_000), (OWN_AMONG_OTHERS, 1_000_000)) as clients:
        keys = {
            client: itertools.cycle(task["id"] for task in client.call("list_tasks", user_id=USER)["tasks"])
            for client in clients
        }

        def update(client: StdioClient) -> None:
            client.call("update_task", user_id=USER, task_id=next(keys[client]), title=f"At {time.time()}")

        met = [
            compare(f"{backend}: {name}, among 10,000 and 1,000,000 of others", clients, work, 1.5)
            for name, work in (("list", page), ("search", search), ("update", update))
        ]
    with servers(new_database, (10_000, 0), (100_000, 0)) as clients:
        return [*met, compare(f"{backend}: 50 and the total, of 10,000 and 100,000 own", clients, page, 12)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    only, met = parser.parse_args().only, []
    print(f"{'':<58} {'small':>7} {'large':>7}     ratio")
    if only != "postgresql":
        with tempfile.TemporaryDirectory() as folder:
            files = (f"sqlite:///{Path(folder) / str(number)}.db" for number in itertools.count())
            met += measure("SQLite", files.__next__)
    if only != "sqlite":
        with throwaway_cluster() as cluster:
            met += measure("PostgreSQL", cluster.new_database)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()

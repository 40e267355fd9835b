"""What the policy costs among a million rows of others: ratios of times, interleaved in one handler's session.

A time is the fifth percentile, which other work on the machine changes least.
Each statement runs confined, and unconfined with the same filter written by hand. On PostgreSQL a membership rule also
runs beside the database's own policy for it: in a `sql` tool's whole transaction, and as a handler's statement, where
the policy is not charged for the role and the setting that it needs. Exits 1 if a ratio is over its limit.
"""

import argparse
import asyncio
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from typing import Any

import sqlalchemy as sa

from codegen.analysis.tables import check_tables
from codegen.runtime import Principal
from codegen.runtime.db.connection import Connection
from codegen.runtime.db.database import Database
from codegen.runtime.db.executor import bind_callers
from codegen.runtime.db.policy.confining import confine
from codegen.runtime.db.schema import Catalog, Table
from codegen.runtime.testing.postgres import throwaway_cluster
from codegen.spec.loading import load_text

TURNS, FEW_TURNS, SLOW_SECONDS = 300, 50, 0.02
MEMBERSHIP = "team IN (SELECT team FROM members WHERE member = {})"
SPEC = f"""
spec: 1
name: isolation_cost
caller: {{}}
tables:
  projects:
    owner: author
    columns: {{id: &key {{type: integer, key: true}}, author: &text {{type: string}}, n: &number {{type: integer}}}}
  tasks: {{parent: project, columns: {{id: *key, project: {{references: projects}}, n: *number}}}}
  members: {{access: {{read: true}}, columns: {{id: *key, team: *number, member: *text}}}}
  sites:
    access: {{read: &rule '{MEMBERSHIP.format(":caller.id")}', write: *rule}}
    columns: {{id: *key, team: *number, n: *number}}
"""
NUMBERS = "WITH RECURSIVE numbers (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM numbers WHERE i < {}) "
# `me` has 200 projects, and is in 4 teams of 50 sites. `many` has half of all the projects.
FILL = [
    "CREATE TABLE projects (id integer PRIMARY KEY, author text, n integer)",
    "CREATE TABLE tasks (id integer PRIMARY KEY, project integer, n integer)",
    "CREATE TABLE members (id integer PRIMARY KEY, team integer, member text)",
    "CREATE TABLE sites (id integer PRIMARY KEY, team integer, n integer)",
    NUMBERS.format(1_000_000) + "INSERT INTO sites SELECT i, i - i / 20000 * 20000, 0 FROM numbers",
    "INSERT INTO projects SELECT id, CASE WHEN team IN (1, 2, 3, 4) THEN 'me' WHEN team >= 10000 THEN 'many' "
    "ELSE 'user-' || team END, 0 FROM sites",
    "INSERT INTO tasks SELECT id, id, 0 FROM projects",
    "INSERT INTO members SELECT id, team, CASE WHEN id < 5 THEN 'me' ELSE 'user-' || id / 4 END FROM sites "
    "WHERE id <= 100000",
    "CREATE INDEX by_author ON projects (author, id)",
    "CREATE INDEX by_project ON tasks (project, id)",
    "CREATE INDEX by_member ON members (member, team)",
    "CREATE INDEX by_team ON sites (team, id)",
    "ANALYZE",
]
POLICY = [
    "VACUUM",
    "ALTER TABLE sites ENABLE ROW LEVEL SECURITY",
    f"CREATE POLICY membership ON sites USING ({MEMBERSHIP.format('current_setting($$app.id$$)')})",
    "GRANT ALL ON sites, members TO PUBLIC",
]
FILTERS = {
    "projects": "author = :me",
    "tasks": "project IN (SELECT id FROM projects WHERE author = :me)",
    "sites": MEMBERSHIP.format(":me"),
}
WORK = {
    "get a row": "SELECT * FROM {} WHERE id = 1{}",
    "list 50": "SELECT * FROM {} WHERE n >= 0{} ORDER BY n, id LIMIT 50",
    "count": "SELECT count(*) FROM {} WHERE n >= 0{}",
    "update a row": "UPDATE {} SET n = 0 WHERE id = 1{} RETURNING id",
}

Side = Callable[[], tuple[float, list[Any]]]


def side(session: Any, sql: str, *, is_confined: bool, role: str | None = None) -> Side:
    """Runs the statement once, and gives its seconds and its rows."""
    statement, connection = sa.text(sql), session.connection()

    def run() -> tuple[float, list[Any]]:
        if role:
            with session.guard.paused():
                connection.exec_driver_sql(f"SET LOCAL ROLE {role}; SET LOCAL app.id = 'me'")
        with nullcontext() if is_confined else session.guard.paused():
            started = time.perf_counter()
            rows = connection.execute(statement, {"me": "me"}).all()
            seconds = time.perf_counter() - started
        if role:
            with session.guard.paused():
                connection.exec_driver_sql("RESET ROLE")
        return seconds, rows

    return run


def compare(label: str, first: Side, second: Side, most: float) -> bool:
    assert first()[1] and len(first()[1]) == len(second()[1]), label
    samples: dict[Side, list[float]] = {first: [], second: []}
    for turn in range(TURNS if first()[0] < SLOW_SECONDS else FEW_TURNS):
        for each in (first, second)[:: 1 if turn % 2 else -1]:
            samples[each].append(each()[0] * 1000)
    before, after = (statistics.quantiles(samples[each][20:], n=20)[0] for each in (first, second))
    verdict = "met" if after / before <= most else "SHORT"
    print(f"{label:<72} {before:6.3f} {after:6.3f} ms {after / before:5.2f}  at most {most}: {verdict}", flush=True)
    return verdict == "met"


def tool(loop: asyncio.Runner, database: Database, sql: str, catalog: Catalog[Table] | None) -> Side:
    """Runs the statement as a `sql` tool does, in a transaction of its own. With a catalog, that confines it."""
    text, values, is_read = sql, list[object](), sql.startswith("SELECT")
    if catalog is not None:
        confined = confine(sql, catalog)
        text, values = bind_callers(confined.sql, confined.callers, Principal("me"), "postgresql")
    columns = dict.fromkeys(("id", "team", "n") if "SELECT *" in sql else ("id",), "integer")

    def work(connection: Connection) -> list[Any]:
        return connection.execute(text, values, columns, read_only=is_read, alone=is_read).rows

    async def call() -> tuple[float, list[Any]]:
        started = time.perf_counter()
        async with database.transaction("me", write=not is_read) as transaction:
            rows = await transaction.run(work, commit=True)
        return time.perf_counter() - started, rows

    return lambda: loop.run(call())


def measure_tools(url: str, metadata: sa.MetaData) -> Iterator[bool]:
    """The policy's side takes its role as `row_security` does, in the same round trip as its statement."""
    settings, catalog = {"role": "pg_monitor", "app.id": "me"}, metadata.info["catalog"].on("postgresql")
    with (
        closing(Database(url, "rule", sa.MetaData(), external=True)) as ours,
        closing(Database(url, "policy", sa.MetaData(), external=True, settings=lambda _: settings)) as theirs,
        asyncio.Runner() as loop,
    ):
        for name, work in WORK.items():
            sql = work.format("sites", "")
            policy, confined = tool(loop, theirs, sql, None), tool(loop, ours, sql, catalog)
            yield compare(f"PostgreSQL, its policy and confined, a tool: {name}", policy, confined, 1.0)


def measure(backend: str, url: str, *, has_policies: bool) -> Iterator[bool]:
    catalog = Catalog(check_tables(load_text(SPEC, "isolation_cost.yaml")).values())
    metadata = sa.MetaData(info={"catalog": catalog})
    with closing(Database(f"{url}?timeout=3600", "isolation_cost", metadata)) as database:
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            for step in [*FILL, *POLICY * has_policies]:
                connection.exec_driver_sql(step)
        with database.sync_session("me", write=True) as session:
            for name, sql in WORK.items():
                for table, condition in FILTERS.items():
                    confined = side(session, sql.format(table, ""), is_confined=True)
                    by_hand = side(session, sql.format(table, f" AND {condition}"), is_confined=False)
                    yield compare(f"{backend}, by hand and confined: {table}, {name}", by_hand, confined, 1.2)
                if has_policies:
                    policy = side(session, sql.format("sites", ""), is_confined=False, role="pg_monitor")
                    confined = side(session, sql.format("sites", ""), is_confined=True, role="NONE")
                    yield compare(f"{backend}, its policy and confined, a handler: {name}", policy, confined, 1.0)
        with database.sync_session("me", write=False) as few, database.sync_session("many", write=False) as many:
            first, second = (
                side(each, f"SELECT * FROM tasks WHERE id = {key}", is_confined=True)
                for each, key in ((few, 1), (many, 10_000))
            )
            yield compare(f"{backend}, a task of one with 200 and 500,000 projects", first, second, 1.2)
    if has_policies:
        yield from measure_tools(url, metadata)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("sqlite", "postgresql"))
    only, met = parser.parse_args().only, list[bool]()
    if only != "postgresql":
        with tempfile.TemporaryDirectory() as folder:
            met += measure("SQLite", f"sqlite:///{folder}/cost.db", has_policies=False)
    if only != "sqlite":
        with throwaway_cluster() as cluster:
            met += measure("PostgreSQL", cluster.new_database(), has_policies=True)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()

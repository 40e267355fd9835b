"""What one tenant's query costs among few rows of others, and among a million."""

import asyncio
import importlib
import sqlite3
import statistics
import time
from contextlib import closing
from pathlib import Path

import psycopg

from codegen.importing.database.importer import import_database
from codegen.importing.install import Mode
from codegen.importing.selection import Selection
from codegen.project import Project
from codegen.runtime.testing.postgres import Cluster

SIZES = (2_000, 1_000_000)

# Each tenant has 20 orders of one line each. Tenant 0 asks.
_SCRIPTS = {
    "postgresql": """
        CREATE UNLOGGED TABLE orders AS SELECT n AS id, n / 20 AS customer FROM generate_series(0, {rows} + 19) n;
        CREATE UNLOGGED TABLE lines AS SELECT id AS order_id, id % 7 AS amount FROM orders;
        ALTER TABLE orders ADD PRIMARY KEY (id);
        ALTER TABLE lines ALTER order_id SET NOT NULL, ADD FOREIGN KEY (order_id) REFERENCES orders NOT VALID;
    """,
    "sqlite": """
        PRAGMA synchronous = OFF;
        CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INT);
        CREATE TABLE lines (order_id INT NOT NULL REFERENCES orders, amount INT);
        WITH RECURSIVE counting(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM counting WHERE n < {rows} + 19)
        INSERT INTO orders SELECT n, n / 20 FROM counting;
        INSERT INTO lines SELECT id, id % 7 FROM orders;
    """,
}
_INDEXES = "CREATE INDEX by_customer ON orders (customer); CREATE INDEX by_order ON lines (order_id); ANALYZE"
_TOOL = """
tools:
  totals:
    description: The sum of each order.
    sql: SELECT o.id, sum(l.amount) FROM orders o JOIN lines l ON l.order_id = o.id GROUP BY o.id ORDER BY o.id
"""


def _new_database(cluster: Cluster, file: Path, dialect: str, size: int) -> str:
    script = _SCRIPTS[dialect].format(rows=size) + _INDEXES
    if dialect == "sqlite":
        with closing(sqlite3.connect(file)) as opened:
            opened.executescript(script)
        return f"sqlite:///{file}"
    url = cluster.new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(script.encode())
    return url


def cost_ratio(cluster: Cluster, project: Project, dialect: str) -> float:
    """The median time of a join and a starter list on the large database over that on the small one, turn about."""
    registries = []
    for size in SIZES:
        name = f"tenants_{dialect}_{size}"
        url = _new_database(cluster, project.specs.parent / f"{name}.db", dialect, size)
        (project.specs / name).mkdir(parents=True)
        (project.specs / name / "totals.yaml").write_text(_TOOL, "utf-8")
        import_database(project, name, url, ["orders.customer"], Selection(), Mode(force=True))
        importlib.invalidate_caches()
        registries.append(importlib.import_module(f"{project.out.name}.{name}.registry").tool_registry)
        registries[-1].toolset.configure(database_url=url)
    times: list[list[float]] = [[], []]
    with closing(registries[0].toolset), closing(registries[1].toolset), asyncio.Runner() as loop:
        for _ in range(300):
            for registry, taken in zip(registries, times, strict=True):
                started = time.perf_counter()
                outcomes = [loop.run(registry.dispatch(tool, {}, caller="0")) for tool in ("totals", "list_lines")]
                taken.append(time.perf_counter() - started)
                assert all(each.error is None and len(each.response["rows"]) == 20 for each in outcomes), outcomes
    return statistics.median(times[1]) / statistics.median(times[0])

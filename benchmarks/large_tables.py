"""Paging and searching 300,000 rows: ratios of medians, interleaved in one process. Exits 1 if one is over 2."""

import asyncio
import importlib
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from codegen.project import Project
from codegen.runtime.registry import Registry
from codegen.runtime.testing.postgres import throwaway_cluster

ROWS, PLACE, MOST = 300_000, 250_000, 2
SPEC = """
spec: 1
name: large
tables:
  items:
    shared: true
    columns:
      id: {type: integer, key: true}
      size: {type: integer, index: true}
      title: {type: string}
      body: {type: string}
tools:
  fill:
    description: Fill.
    timeout: 600
    sql: |
      WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ROWS)
      INSERT INTO items (size, title, body)
      SELECT n / 7, 'Order ' || CAST(n AS text), CASE
        WHEN n % 1000 = 0 THEN 'Please buy the groceries today'
        WHEN n % 20 = 1 THEN 'Réserver une table au café pour jeudi'
        ELSE 'Call the plumber about the kitchen sink' END
      FROM numbers
  page: {description: List., paged: true, list: {table: items, order: [size]}}
  search:
    description: Search.
    input: {properties: {text: {type: string}}, required: [text]}
    list: {table: items, search: {text: $input.text, in: [title, body]}, page: {limit: 1000}}
  like:
    description: Search.
    sql: {query: "SELECT * FROM items WHERE title ILIKE :text OR body ILIKE :text ORDER BY id", max_rows: 1000}
""".replace("ROWS", str(ROWS))

Call = tuple[str, dict[str, Any]]


async def call(registry: Registry, tool: str, arguments: dict[str, Any]) -> Any:
    outcome = await registry.dispatch(tool, arguments)
    if outcome.error:
        raise outcome.error
    return outcome.response


async def compare(registry: Registry, label: str, calls: tuple[Call, Call], turns: int) -> bool:
    samples: tuple[list[float], ...] = ([], [])
    for _ in range(turns):
        for times, each in zip(samples, calls, strict=True):
            started = time.perf_counter()
            await call(registry, *each)
            times.append((time.perf_counter() - started) * 1000)
    base, measured = map(statistics.median, samples)
    print(f"{label:<50} {base:8.2f} {measured:8.2f} ms {measured / base:6.2f}", flush=True)
    return measured <= MOST * base


async def measure(registry: Registry, name: str, url: str) -> list[bool]:
    registry.toolset.configure(database_url=url)
    with closing(registry.toolset):
        await call(registry, "fill", {})
        with registry.toolset.database.engine.begin() as connection:
            connection.exec_driver_sql("ANALYZE")
        cursor = None
        for _ in range(PLACE // 100):
            cursor = (await call(registry, "page", {"limit": 100, "cursor": cursor}))["next_cursor"]
        like, search = ("like", {"text": "%groceries%"}), ("search", {"text": "groceries"})
        assert (await call(registry, *like))["rows"] == await call(registry, *search)
        pages: tuple[Call, Call] = (("page", {}), ("page", {"cursor": cursor}))
        return [
            await compare(registry, f"{name}: the first page, and that at {PLACE:,}", pages, 200),
            await compare(registry, f"{name}: ILIKE, and search", (like, search), 9),
        ]


def main() -> None:
    with tempfile.TemporaryDirectory() as name, throwaway_cluster(durable=False) as cluster:
        folder = Path(name)
        (folder / "specs").mkdir()
        (folder / "specs/large.yaml").write_text(SPEC, "utf-8")
        Project(folder / "specs", folder / "large_tables").generate()
        sys.path.insert(0, name)
        registry = importlib.import_module("large_tables.large.registry").tool_registry
        urls = {"SQLite": f"sqlite:///{folder}/large.db", "PostgreSQL": cluster.new_database()}
        met = [each for title, url in urls.items() for each in asyncio.run(measure(registry, title, url))]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()

"""Import one database, make a tool of each of its queries, and hold their answers to the oracle's."""

import asyncio
import importlib
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa
import yaml

from codegen.analysis.package import lower
from codegen.importing.database.importer import import_database
from codegen.importing.selection import Selection
from codegen.importing.spec_yaml import spec_text
from codegen.problems import SpecError
from codegen.project import Project
from codegen.runtime.db.verifying import verify
from codegen.runtime.registry import Registry
from codegen.spec.loading import load

from . import oracle
from .databases import Database

Counts = Counter[str]


class Trial:
    """One database, with or without owners. It prints each failure, and adds to `counts`."""

    def __init__(self, database: Database, project: Project, counts: Counts, *, with_owners: bool) -> None:
        self._database, self._project, self._counts = database, project, counts
        self._owners = database.owners() if with_owners else []
        self._folder = project.specs / database.name

    def run(self) -> None:
        self._import()
        self._settle_tables()
        if self._owners:
            self._import("*")
        accepted = self._accepted_queries()
        self._import()  # A refresh, which must keep the queries, and which generates their code.
        package = f"{self._project.out.name}.{self._database.name}"
        importlib.invalidate_caches()
        registry: Registry = importlib.import_module(f"{package}.registry").tool_registry
        registry.toolset.configure(database_url=self._database.url)
        with closing(registry.toolset), asyncio.Runner() as self._loop, self._database.engine().connect() as connection:
            oracle.prepare(connection)
            differences = [each.text for each in verify(registry.toolset) if each.is_difference]
            self._note("verified", not differences, "verify", differences)
            if self._owners:
                self._with_owners(registry, connection, accepted)
            else:
                self._without_owners(registry, connection, accepted)

    def _import(self, *shared: str) -> None:
        flags = [f"{table}.{column}" for table, column in self._owners]
        import_database(self._project, self._database.name, self._database.url, flags, Selection(), shared=shared)

    def _settle_tables(self) -> None:
        """The queries may name any column. A table with several possible parents takes the first of the nearest."""
        path = self._folder / "tables.yaml"
        spec = yaml.safe_load(path.read_text("utf-8").replace("hidden: true", "hidden: false"))
        tables = spec["tables"]
        while owned := {name for name, table in tables.items() if table.keys() & {"owner", "parent"}}:
            parents = {name: _parent(tables[name], owned) for name in tables.keys() - owned}
            if not any(parents.values()):
                break
            for name in filter(parents.get, parents):
                tables[name]["parent"] = parents[name]
        path.write_text(spec_text(spec), "utf-8")

    def _accepted_queries(self) -> dict[str, str]:
        queries = {f"query_{number}": query for number, query in enumerate(self._database.queries, 1)}
        path = self._folder / "queries.yaml"
        self._write(path, queries)
        try:
            lower(load(self._folder))
        except SpecError as error:
            lines = path.read_text("utf-8").split("\n")
            for problem in error.problems:
                name = next(
                    line.strip(" :") for line in reversed(lines[: problem.position.line]) if line.startswith("  query_")
                )
                print(f"  {self._database.name} {name} is refused: {problem.message}")
                queries.pop(name, None)
            self._write(path, queries)
        self._counts["accepted with owners" if self._owners else "accepted"] += len(queries)
        return queries

    def _write(self, path: Path, queries: dict[str, str]) -> None:
        tools: dict[str, object] = {
            name: {"description": "A query.", "sql": {"query": sql, "max_rows": 100_000}}
            for name, sql in queries.items()
        }
        tools["ask"] = {"description": "Any query.", "query": {"max_rows": 100_000}}
        path.write_text(spec_text({"tools": tools}), "utf-8")

    def _without_owners(self, registry: Registry, connection: sa.Connection, queries: dict[str, str]) -> None:
        for name in (tool.tool_name for tool in registry if tool.tool_name.startswith("list_")):
            rows = self._call(registry, name, None)
            is_unfilled = "until it is refreshed" in str(rows) and oracle.has_unfilled_view(connection)
            self._note("starters answered", isinstance(rows, list) or is_unfilled, name, rows)
        for name, query in queries.items():
            rows = self._call(registry, name, None)
            self._note("same rows", self._agrees(connection, query, rows), name, rows)
            nulls = oracle.null_columns(connection, query)
            schemas = registry.get_tool(name).schema["outputSchema"]["properties"]["rows"]["items"]["properties"]
            real = [None] * len(schemas) if self._database.is_sqlite else oracle.json_types(connection, query)
            for place, ((column, schema), expected) in enumerate(zip(schemas.items(), real, strict=True)):
                kinds = schema.get("type", [None, "null"])
                kind = kinds if isinstance(kinds, str) else kinds[0]
                self._note("typed", kind is not None or expected == (None, None), name, column)
                is_right = kind is None or expected in (None, (kind, schema.get("format")))
                self._note("no wrong type", is_right, name, (column, schema, expected))
                if isinstance(kinds, str):
                    self._note("never null", place not in nulls, name, column)

    def _with_owners(self, registry: Registry, connection: sa.Connection, queries: dict[str, str]) -> None:
        tables = yaml.safe_load((self._folder / "tables.yaml").read_text("utf-8"))["tables"]
        whole = {name: oracle.rows_of(connection, query) for name, query in queries.items()}
        for caller in oracle.common_owners(connection, self._owners):
            # The oracle's deletes are never committed, so the tools go on seeing every row.
            answers = {name: self._call(registry, name, caller) for name in queries}
            asked = {name: self._call(registry, "ask", caller, sql=query) for name, query in queries.items()}
            with oracle.without_others(connection, tables, caller):
                for name, query in queries.items():
                    self._note("same as oracle", self._agrees(connection, query, answers[name]), name, answers[name])
                    self._note("asked", self._agrees(connection, query, asked[name]), name, asked[name])
                    self._counts["narrowed"] += _comparable(answers[name]) != whole[name]

    def _agrees(self, connection: sa.Connection, query: str, answer: Any) -> bool:
        rows, expected = _comparable(answer), _rows_unless_failing(connection, query)
        if rows == expected or rows is None or expected is None:
            return rows == expected
        is_tie = oracle.differ_by_a_tie(connection, query, rows, expected)
        self._counts["ties"] += is_tie
        return is_tie

    def _call(self, registry: Registry, name: str, caller: str | None, **arguments: str) -> Any:
        """The rows, or the error."""
        outcome = self._loop.run(registry.dispatch(name, arguments, caller=caller))
        return outcome.error or outcome.response["rows"]

    def _note(self, figure: str, holds: bool, subject: str, detail: object) -> None:
        self._counts[figure] += holds
        self._counts[f"{figure} of"] += 1
        if not holds:
            print(f"  {self._database.name} {subject} fails '{figure}': {str(detail)[:300]}")


def _parent(table: dict[str, Any], owned: set[str]) -> list[str] | None:
    columns = table["columns"]
    keys = [{"columns": [name], **column} for name, column in columns.items()] + table.get("foreign_keys", [])
    usable = (key["columns"] for key in keys if key.get("references") in owned)
    return next((names for names in usable if not any(columns[name].get("nullable") for name in names)), None)


def _comparable(rows: Any) -> oracle.Rows | None:
    return oracle.comparable(row.values() for row in rows) if isinstance(rows, list) else None


def _rows_unless_failing(connection: sa.Connection, query: str) -> oracle.Rows | None:
    """With fewer rows a query may divide by zero, and then the tool must fail too."""
    try:
        with connection.begin_nested():
            return oracle.rows_of(connection, query)
    except sa.exc.DataError:
        return None

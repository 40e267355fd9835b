"""`python -m benchmarks.mysql.real FOLDER [NAME...]`: import each NAME.sql, and serve its NAME.queries.json."""

import asyncio
import importlib
import json
import re
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

import pymysql
from pymysql.constants import CLIENT
from pymysql.constants import FIELD_TYPE as FIELD

from codegen.analysis.package import lower
from codegen.importing.database.importer import import_database
from codegen.importing.selection import Selection
from codegen.importing.spec_yaml import spec_text
from codegen.problems import SpecError
from codegen.project import Project
from codegen.runtime.db.engines.mysql.server import Server, throwaway_server
from codegen.runtime.db.verifying import verify
from codegen.spec.loading import load

from ..real_sql.oracle import comparable

# The share that each figure must reach.
_FIGURES = {"verified": 1, "starters": 1, "same rows": 0.97, "asked": 0.97, "typed": 0.95, "no wrong type": 1}
_WHOLE = (FIELD.TINY, FIELD.SHORT, FIELD.INT24, FIELD.LONG, FIELD.LONGLONG, FIELD.YEAR, FIELD.BIT)
_FRACTIONS = (FIELD.NEWDECIMAL, FIELD.FLOAT, FIELD.DOUBLE)
_FORMATS = {FIELD.DATE: "date", FIELD.DATETIME: "date-time-local", FIELD.TIMESTAMP: "date-time-local"}


def run_script(server: Server, name: str, script: str) -> None:
    """As the `mysql` client would, which has a command for changing the delimiter."""
    connection = server.connect(client_flag=CLIENT.MULTI_STATEMENTS, sql_mode="")
    with closing(connection), connection.cursor() as cursor:
        cursor.execute(f"DROP DATABASE IF EXISTS `{name}`; CREATE DATABASE `{name}`; USE `{name}`")
        parts = [";", *re.split(r"(?m)^DELIMITER (\S+)", script)]
        for delimiter, text in zip(parts[::2], parts[1::2], strict=True):
            for statements in filter(str.strip, [text] if delimiter == ";" else text.split(delimiter)):
                cursor.execute(statements.strip())


def is_right(schema: dict[str, Any], described: Any, values: list[Any]) -> bool:
    """Whether a column's schema suits the type that the server gives it, and its values."""
    kinds, code, scale = schema.get("type", [None, "null"]), described[1], described[5]
    kind = kinds if isinstance(kinds, str) else kinds[0]
    if isinstance(kinds, str) and None in values:
        return False
    if code in _WHOLE or code in _FRACTIONS:
        is_whole = code in _WHOLE or (code == FIELD.NEWDECIMAL and scale == 0)
        return kind in (None, "number") or (is_whole and kind in ("integer", "boolean"))
    return kind is None or (kind == "string" and schema.get("format") in (None, _FORMATS.get(code)))


class Trial:
    def __init__(self, server: Server, project: Project, name: str, counts: Counter[str]) -> None:
        self._project, self._name, self._counts = project, name.lower(), counts
        self._url, self._direct = server.url(name), server.connect(name, sql_mode="")

    def run(self, queries: list[str]) -> None:
        expected = {f"query_{n}": found for n, query in enumerate(queries) if (found := self._on_server(query))}
        self._counts["run by the server"] += len(expected)
        self._counts["run by the server of"] += len(queries)
        import_database(self._project, self._name, self._url, [], Selection())
        refusals = {}
        if queries:
            tables = self._project.specs / self._name / "tables.yaml"  # The queries may name any column.
            tables.write_text(tables.read_text("utf-8").replace("hidden: true", "hidden: false"), "utf-8")
            refusals = self._write({name: query for name, (query, _, _) in expected.items()})
            self._project.generate()
        importlib.invalidate_caches()
        self._registry = importlib.import_module(f"{self._project.out.name}.{self._name}.registry").tool_registry
        self._registry.toolset.configure(database_url=self._url)
        with closing(self._registry.toolset), closing(self._direct), asyncio.Runner() as self._loop:
            differences = [each.text for each in verify(self._registry.toolset) if each.is_difference]
            self._note("verified", not differences, differences)
            for name in (tool.tool_name for tool in self._registry if tool.tool_name.startswith("list_")):
                self._note("starters", isinstance(rows := self._call(name), list), (name, rows))
            for name, (query, description, rows) in expected.items():
                self._compare("same rows", refusals.get(name) or self._call(name), query, rows)
                self._compare("asked", self._call("ask", sql=query), query, rows)
                if name not in refusals:
                    self._check_types(name, description, rows)

    def _on_server(self, query: str) -> tuple[str, Any, Any] | None:
        try:
            with self._direct.cursor() as cursor:
                cursor.execute(query)
                return query, cursor.description, cursor.fetchall()
        except pymysql.Error:
            return None

    def _write(self, queries: dict[str, str]) -> dict[str, str]:
        """Make a tool of each query. Returns why some are refused."""
        path = self._project.specs / self._name / "queries.yaml"
        tools: dict[str, object] = {
            name: {"description": "A query.", "sql": {"query": sql, "max_rows": 100_000}}
            for name, sql in queries.items()
        }
        tools["ask"] = {"description": "Any query.", "query": {"max_rows": 100_000}}
        path.write_text(text := spec_text({"tools": tools}), "utf-8")
        refusals = {}
        try:
            lower(load(path.parent))
        except SpecError as error:
            for problem in error.problems:
                before = "\n".join(text.split("\n")[: problem.position.line])
                refusals[re.findall(r"(?m)^  (\w+):", before)[-1]] = problem.message
            path.write_text(spec_text({"tools": {k: v for k, v in tools.items() if k not in refusals}}), "utf-8")
        return refusals

    def _compare(self, figure: str, answer: Any, query: str, rows: Any) -> None:
        is_same = isinstance(answer, list) and comparable(map(_values, answer)) == comparable(rows)
        self._note(figure, is_same, (str(answer)[:200], str(rows)[:200], query))

    def _check_types(self, name: str, description: Any, rows: Any) -> None:
        schemas = self._registry.get_tool(name).schema["outputSchema"]["properties"]["rows"]["items"]["properties"]
        for place, (column, schema) in enumerate(schemas.items()):
            self._note("typed", "type" in schema, (name, column))
            values = [row[place] for row in rows]
            self._note(
                "no wrong type", is_right(schema, description[place], values), (name, schema, description[place])
            )

    def _call(self, name: str, **arguments: str) -> Any:
        outcome = self._loop.run(self._registry.dispatch(name, arguments))
        return outcome.error or outcome.response["rows"]

    def _note(self, figure: str, holds: bool, detail: object) -> None:
        self._counts.update({figure: holds, f"{figure} of": 1})
        if not holds:
            print(f"  {self._name} fails '{figure}': {str(detail)[:900]}", flush=True)


def _values(row: dict[str, object]) -> list[object]:
    return list(row.values())


def measure(server: Server, folder: Path, names: list[str]) -> bool:
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        sys.path.insert(0, scratch)
        for path in (each for each in sorted(folder.glob("*.sql")) if each.stem in names or not names):
            print(path.stem, flush=True)
            run_script(server, path.stem, path.read_text("utf-8-sig"))
            listed = path.with_suffix(".queries.json")
            project = Project(Path(scratch, f"{path.stem}_specs"), Path(scratch, f"from_{path.stem.lower()}"))
            Trial(server, project, path.stem, counts).run(json.loads(listed.read_bytes()) if listed.exists() else [])
    if not counts:
        sys.exit(f"{folder} holds no such .sql script")
    for figure in ("run by the server", *_FIGURES):
        print(f"{figure}: {counts[figure]} of {counts[f'{figure} of']}")
    return all(counts[figure] >= share * counts[f"{figure} of"] for figure, share in _FIGURES.items())


if __name__ == "__main__":
    with throwaway_server(durable=False) as running:
        holds = measure(running, Path(sys.argv[1]), sys.argv[2:])
    sys.exit(0 if holds else 1)

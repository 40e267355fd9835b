"""Whether a row passes its table's rules, as SQLite evaluates them on rows in memory. The policy has no part in it."""

import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any

from ..data import JsonObject, as_text, dumps

Rules = Mapping[str, Mapping[str, Any]]
"""For each table: the `columns` that rules read, and for each operation a query that finds `candidate` if it passes.

A query may call `now()`, `claim(NAME)` for a JSON list of the caller's values, and
`passes(TABLE, OPERATION, COLUMN, VALUE, …)` to ask about the row with those values.
"""
ID = "$id"
"""What stands for the caller's id among their claims."""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Judge:
    def __init__(self, rules: Rules, rows: Mapping[str, Sequence[JsonObject]], claims: JsonObject, now: str) -> None:
        self._rules, self._rows = rules, rows
        self._db = sqlite3.connect(":memory:")
        self._db.execute("PRAGMA case_sensitive_like = ON")
        self._db.create_function("claim", 1, lambda name: dumps(claims.get(name, [])), deterministic=True)
        self._db.create_function("now", 0, lambda: now)
        self._db.create_function("passes", -1, self._has_passing_row)
        for table in rules:
            names, marks = self._columns(table)
            self._db.execute(f"CREATE TABLE {quoted(table)} ({names})")
            values = (self._values(table, row) for row in rows.get(table, ()))
            self._db.executemany(f"INSERT INTO {quoted(table)} VALUES ({marks})", values)

    def close(self) -> None:
        self._db.close()

    def passes(self, table: str, row: JsonObject, *operations: str) -> bool:
        """The row need not be among the stored ones. An operation with no rule lets none pass."""
        rules, (names, marks) = self._rules[table], self._columns(table)
        start, values = f"WITH candidate ({names}) AS (VALUES ({marks})) ", self._values(table, row)
        return all(each in rules and self._db.execute(start + rules[each], values).fetchall() for each in operations)

    def _has_passing_row(self, table: str, operation: str, *pairs: Any) -> bool:
        wanted = dict(zip(pairs[::2], pairs[1::2], strict=True))
        found = (row for row in self._rows.get(table, ()) if all(row[name] == wanted[name] for name in wanted))
        return any(self.passes(table, row, operation) for row in found)

    def _columns(self, table: str) -> tuple[str, str]:
        names = self._rules[table]["columns"]
        return ", ".join(map(quoted, names)), ", ".join("?" * len(names))

    def _values(self, table: str, row: JsonObject) -> list[object]:
        values = (row[name] for name in self._rules[table]["columns"])
        return [each if isinstance(each, int | float | None) else as_text(each) for each in values]

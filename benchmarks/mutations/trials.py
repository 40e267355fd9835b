"""Whether a break changes behaviour: random calls on random rows, with and without it.

It shares nothing with the planning of the generated tests, or it would be blind where they are.
"""

import random
import re
from collections.abc import Iterator
from typing import Any

from codegen import ir
from codegen.emit.callers import permitted_caller, stranger_to, token_claims
from codegen.json_schema.keywords import JsonObject, without_null
from codegen.json_schema.oracle import Oracle
from codegen.runtime import Principal
from codegen.runtime.data import dumps
from codegen.runtime.testing.harness import Harness

_WORLDS, _CALLS, _ROWS = 10, 10, 10
_VALUES: list[Any] = [
    *(True, False, [], 0, 1, 2, 3, 4, 501, "apple", "apple-pie", "Call Bo", "pear", "A01", "A02", "AB-1", "AB-2"),
    *(f"00000000-0000-4000-8000-00000000000{digit}" for digit in range(1, 6)),
    *(day + time for day in ("2002-03-04", "2002-03-05", "2102-03-04") for time in ("", "T05:06:07Z")),
]


class Trial:
    def __init__(self, tool: ir.Tool, package: ir.Package, source: str) -> None:
        """`source` is the text whose constants the rows may hold."""
        self._tool, self._package, self._random = tool, package, random.Random(tool.name)
        self._caller = permitted_caller(tool, package)
        self._values = [*_VALUES, *self._caller.values(), *sorted(set(re.findall(r"'([\w -]+)'", source)))]
        self._stranger = stranger_to(self._caller, package.tables, package) or self._caller
        self._worlds = [(rows := self._rows(), list(self._calls(rows))) for _ in range(_WORLDS)]

    def outcomes(self, harness: Harness) -> Iterator[str]:
        harness.caller = Principal(str(self._caller["id"]), token_claims(self._caller, self._package))
        for rows, calls in self._worlds:
            harness.reseed(rows)
            for arguments in calls:
                yield harness.steady(dumps(harness.dispatch(self._tool.name, arguments).response), rows)
            left = (harness.steady(dumps(row), rows) for table in harness.rows().values() for row in table)
            yield "".join(sorted(left))

    def _value(self, schema: JsonObject, likely: list[Any]) -> Any:
        schema = without_null(schema)
        if "properties" in schema:
            given = (name for name in schema["properties"] if name in schema.get("required", ()) or self._chance(0.35))
            return {name: self._value(schema["properties"][name], likely) for name in given}
        if "items" in schema:
            return [self._value(schema["items"], likely) for _ in range(self._random.randint(0, 2))]
        oracle = Oracle(schema)
        for values in ([likely] if self._chance(0.5) else []) + [schema.get("enum", self._values)]:
            shuffled = self._random.sample(values, len(values))
            for value in (each for each in shuffled if each is not None and oracle.admits(each)):
                return value
        return None

    def _chance(self, share: float) -> bool:
        return self._random.random() < share

    def _calls(self, rows: JsonObject) -> Iterator[JsonObject]:
        """Each leans to the values of one row, so that many find it."""
        tool = self._tool
        stored = [row for table in tool.body.tables for row in rows[table.name]] or [{}]
        for _ in range(_CALLS):
            arguments = self._value(tool.input_schema, list(self._random.choice(stored).values()))
            yield (arguments or {}) | (
                {tool.identity: self._caller["id"]} if tool.identity in tool.input.by_key else {}
            )

    def _rows(self) -> JsonObject:
        rows: JsonObject = {}
        for table in self._package.tables.values():
            made = rows[table.name] = []
            for _ in range(_ROWS):
                row = self._row(table, rows)
                unique = [names for names in (table.key, *table.unique) if names]
                is_whole = all(row[name] is not None or each.nullable for name, each in table.columns.items())
                if is_whole and not any(all(row[n] == other[n] for n in names) for names in unique for other in made):
                    made.append(row)
        return rows

    def _row(self, table: ir.Table, rows: JsonObject) -> JsonObject:
        own = [value for value in self._caller.values() if not isinstance(value, list)] if table.access else []
        row = {
            name: None if each.nullable and self._chance(0.25) else self._value(each.schema, own)
            for name, each in table.columns.items()
        }
        for key in table.foreign_keys:
            other: JsonObject = self._random.choice(rows.get(key.table) or [{}])
            if None not in map(row.get, key.columns):
                row |= {name: other.get(target) for name, target in zip(key.columns, key.targets, strict=True)}
        if table.owner and not table.foreign_key(table.owner):
            value = (self._caller if self._chance(0.65) else self._stranger)[table.owner_value]
            row[table.owner] = str(value) if table.columns[table.owner].kind == "string" else value
        return row

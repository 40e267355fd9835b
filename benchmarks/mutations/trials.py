"""Whether a break changes behaviour: random calls on random rows, with and without it.

A part of an access rule may decide one call in hundreds. So there a search comes first, which runs only the broken
statements beside the sound one, and keeps the rows on which they differ.

It shares nothing with the planning of the generated tests, or it would be blind where they are.
"""

import random
import re
from collections.abc import Iterator
from dataclasses import replace
from types import ModuleType
from typing import Any
from unittest.mock import patch

from codegen import ir
from codegen.emit.callers import permitted_caller, stranger_to, token_claims
from codegen.json_schema.keywords import JsonObject, without_null
from codegen.json_schema.oracle import Oracle
from codegen.runtime import Principal, ToolError
from codegen.runtime.data import dumps
from codegen.runtime.db.connection import Part
from codegen.runtime.db.executor import Executor
from codegen.runtime.db.statement import Result, Statement
from codegen.runtime.testing.harness import Harness

from .breaks import Break, applied, definitions

_WORLDS, _SEARCHED_WORLDS, _CALLS, _ROWS = 10, 80, 10, 10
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
        self._constants = sorted(set(re.findall(r"'([\w -]+)'", source)))
        self._values = [*_VALUES, *self._caller.values(), *self._constants]
        self._stranger = stranger_to(self._caller, package.tables, package) or self._caller
        self._oracles: dict[str, Oracle] = {}
        used = [table for each in tool.body.tables for table in (each.name, *(key.table for key in each.foreign_keys))]
        self._has_rules = any(package.tables[name].access for name in used)
        self._worlds = [self._world() for _ in range(_SEARCHED_WORLDS if self._has_rules else _WORLDS)]
        self._sound: dict[int, list[str]] = {}

    def told_apart(self, harness: Harness, module: ModuleType, breaks: list[Break]) -> Iterator[bool]:
        """For each break: whether some call comes out otherwise with it."""
        found = self._search(harness, module, breaks) if self._has_rules else {}
        for each in breaks:
            worlds = [*found[each][:_WORLDS], 0] if each in found else range(_WORLDS)
            yield each.is_visible or any(self._differs(harness, module, each, number) for number in worlds)

    def _differs(self, harness: Harness, module: ModuleType, each: Break, number: int) -> bool:
        self._sound[number] = self._sound.get(number) or list(self._outcomes(harness, number))
        with applied(each, module):
            return list(self._outcomes(harness, number)) != self._sound[number]

    def _search(self, harness: Harness, module: ModuleType, breaks: list[Break]) -> dict[Break, list[int]]:
        """For each break of statements: the worlds in which one of them gives another result."""
        others: dict[Statement, list[tuple[Break, Statement]]] = {}
        for each in breaks:
            for name, new in definitions(each, module).items():
                if isinstance(new, Statement):
                    others.setdefault(getattr(module, name), []).append((each, replace(new, refusal=None)))
        found: dict[Break, list[int]] = {each: [] for pairs in others.values() for each, _ in pairs}
        alone, execute, number = {each: replace(each, refusal=None) for each in others}, Executor.execute, 0

        def undone(db: Executor, *arguments: Any, **options: Any) -> object:
            db.connection.enter(part := Part())
            try:
                return execute(db, *arguments, **options)
            except ToolError as error:
                return error.message
            finally:
                db.connection.leave(part, keep=False)

        def comparing(db: Executor, statement: Statement, *values: Any, **options: Any) -> Result:
            sound = statement in others and undone(db, alone[statement], *values, **options)
            for each, other in others.get(statement, ()):
                if number not in found[each] and undone(db, other, *values, **options) != sound:
                    found[each].append(number)
            return execute(db, statement, *values, **options)

        with patch.object(Executor, "execute", comparing):
            for number in range(len(self._worlds)) if found else ():
                list(self._outcomes(harness, number))
        return found

    def _outcomes(self, harness: Harness, number: int) -> Iterator[str]:
        caller, rows, calls = self._worlds[number]
        harness.caller = Principal(str(caller["id"]), token_claims(caller, self._package))
        harness.reseed(rows)
        for arguments in calls:
            yield harness.steady(dumps(harness.dispatch(self._tool.name, arguments).response), rows)
        yield "".join(sorted(harness.steady(dumps(row), rows) for table in harness.rows().values() for row in table))

    def _world(self) -> tuple[JsonObject, JsonObject, list[JsonObject]]:
        """A caller, rows and calls. The claims that rules read vary too."""
        caller = dict(self._caller)
        rules = (rule for table in self._package.tables.values() if table.access for rule in table.access.rules)
        for asked in {each.name: each for rule in rules for each in rule.callers.values()}.values():
            kind = (asked.type.item or asked.type).kind
            values = [1, 2, 3, 4] if kind == "integer" else self._constants if kind == "string" else []
            if asked.is_list:
                held = caller.get(asked.name, [])
                caller[asked.name] = [
                    *(held if isinstance(held, list) else [held]),
                    *(each for each in values if self._chance(0.4)),
                ]
            elif kind == "integer" and asked.name != "id":
                caller[asked.name] = self._random.choice(values)
        rows = self._rows()
        return caller, rows, list(self._calls(rows))

    def _value(self, schema: JsonObject, likely: list[Any]) -> Any:
        schema = without_null(schema)
        if "properties" in schema:
            given = (name for name in schema["properties"] if name in schema.get("required", ()) or self._chance(0.35))
            return {name: self._value(schema["properties"][name], likely) for name in given}
        if "items" in schema:
            return [self._value(schema["items"], likely) for _ in range(self._random.randint(0, 2))]
        oracle = self._oracles.get(key := dumps(schema)) or self._oracles.setdefault(key, Oracle(schema))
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
            row = self._random.choice(stored)
            arguments = self._value(tool.input_schema, list(row.values())) or {}
            named = {name: row[column] for name, (_, column) in tool.body.matched.items() if column in row}
            yield (arguments | named if self._chance(0.7) and named.keys() <= arguments.keys() else arguments) | (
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

"""The calls of a `sql` body, and rows that get past its conditions."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import sqlglot
from sqlglot import exp

from ... import ir
from ...json_schema.keywords import JsonObject
from .evaluator import Rows, Test
from .rows import reference
from .scene import Call, Scene
from .values import can_hold, domain, middle_first

_COMPARISONS: dict[type, str] = {exp.NEQ: "ne", exp.LT: "lt", exp.LTE: "lte", exp.GT: "gt", exp.GTE: "gte"}


def statement_calls(body: ir.Sql, least: JsonObject, scene: Scene) -> Iterator[Call]:
    """The other tenant gets the like of each of the caller's rows, so that whatever finds one would find the other."""
    seeds, tables = scene.seeds, scene.tables
    text = " ".join(statement.words for statement in body.query).lower()
    seeds.filled |= {(table.name, name) for table in body.tables for name in table.columns if name.lower() in text}
    constants = [each for statement in body.query for each in _comparisons(statement.words)]
    tests = {table.name: list(_tests_of(table, constants)) for table in body.tables}
    for parameter, (table, name) in (body.stored | body.matched).items():
        column, key = tables[table].columns[name], tables[table].foreign_key(name)
        if parameter not in body.matched:
            values = [reference(key, seeds.need(tables[key.table], {}))[name]] if key else domain(column)[::-1]
            least = scene.choose(least, (parameter,), values)
        elif parameter in least:
            least = scene.choose(least, (parameter,), middle_first(domain(column)))
            tests[table] += [(column, "eq", least[parameter])] if can_hold(column, least[parameter]) else []
    for table in tests:
        seeds.on_both_sides(tables[table], tests[table], {})
    for table, rows in seeds.rows(theirs=False).items():
        for row in rows:
            seeds.like(tables[table], row, {}, theirs=True)
    aimed, theirs = least, seeds.rows(theirs=True)
    for parameter, (table, name) in body.matched.items():
        aimed = scene.choose(aimed, (parameter,), [row.get(name) for row in theirs.get(table, ())])
    # The caller has the highest key, so that a new row gets the same one with and without the other tenant's rows.
    for table in theirs if "insert" in body.writes else ():
        for name in tables[table].key:
            if tables[table].columns[name].kind == "integer":
                seeds.like(tables[table], {}, {name: max(row[name] for row in seeds.rows()[table]) + 1})
    yield "the caller's rows", least
    yield "another tenant's rows", aimed


def may_clash(body: ir.Sql, arguments: JsonObject, theirs: Rows, tables: dict[str, ir.Table]) -> bool:
    """Whether the call may store what another tenant has in a unique column, which only an owned table keeps apart."""
    for parameter, (name, column) in body.compared.items() if body.writes & {"insert", "update"} else ():
        table = tables[name]
        sets = table.unique_sets if "insert" in body.writes else table.unique
        is_shared = (table.is_external or not table.scope) and any(column in names for names in sets)
        if is_shared and any(row.get(column) == arguments.get(parameter) for row in theirs.get(name, ())):
            return True
    return False


def _tests_of(table: ir.Table, constants: list[tuple[str, str, Any]]) -> Iterator[Test]:
    """A column is known by its name alone. A wrong guess only adds a row."""
    for name, comparison, value in constants:
        if name in table.columns and can_hold(table.columns[name], value):
            yield table.columns[name], comparison, value


def _comparisons(text: str) -> Iterator[tuple[str, str, Any]]:
    """Each column that the statement compares with a constant."""
    with suppress(sqlglot.errors.SqlglotError):
        for column in sqlglot.parse_one(text, read="postgres").find_all(exp.Column):
            test = column.parent
            if isinstance(test, exp.Is) and isinstance(test.expression, exp.Null):
                yield column.name, "ne" if isinstance(test.parent, exp.Not) else "eq", None
            elif isinstance(test, exp.Predicate) and (constant := test.find(exp.Literal, exp.Boolean)):
                value = constant.to_py()
                value = value.replace("%", "") if isinstance(value, str) else value
                if type(value) in (str, int, bool):
                    yield column.name, _COMPARISONS.get(type(test), "eq"), value

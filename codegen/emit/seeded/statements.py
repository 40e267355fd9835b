"""The calls of a `sql` body, and rows that get past its conditions."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import sqlglot
from sqlglot import exp

from ... import ir
from ...json_schema.keywords import JsonObject
from ...runtime.data import lookup
from .rows import reference
from .scene import Call, Scene, path_of
from .values import Rows, Test, can_hold, domain, middle_first
from .ways import COMPARISONS


def statement_calls(body: ir.Sql, least: JsonObject, scene: Scene) -> Iterator[Call]:
    """The other tenant gets the like of each of the caller's rows, so that whatever finds one would find the other."""
    seeds, tables = scene.seeds, scene.tables
    text = " ".join(statement.words for statement in body.query).lower()
    seeds.filled |= {(table.name, name) for table in body.tables for name in table.columns if name.lower() in text}
    tests = {table.name: list(constant_tests(body, table)) for table in body.tables}
    for parameter, (holder, name) in (body.stored | body.matched).items():
        column, key = tables[holder].columns[name], tables[holder].foreign_key(name)
        if parameter not in body.matched:
            values = [reference(key, seeds.need(tables[key.table], {}))[name]] if key else domain(column)[::-1]
            least = scene.choose(least, path_of(parameter), values)
        elif lookup(least, *path_of(parameter)) is not None:
            least = scene.choose(least, path_of(parameter), middle_first(domain(column)))
            value = lookup(least, *path_of(parameter))
            tests[holder] += [(column, "eq", value)] if can_hold(column, value) else []
    for table in body.tables:
        seeds.on_both_sides(table, tests[table.name], {})
    for holder, rows in seeds.rows(theirs=False).items():
        for row in rows if not tables[holder].access else ():
            seeds.like(tables[holder], row, {}, theirs=True)
    calls = [least, *_aimed_at_rows(body, least, scene)]
    for table in body.tables if "insert" in body.writes else ():
        calls.append(scene.aimed_by_name(least, body.compared, table.name, seeds.insertable(table)))
    # The caller has the highest key, so that a new row gets the same one with and without the other tenant's rows.
    for table in body.tables if "insert" in body.writes else ():
        for name in (name for name in table.key if table.columns[name].kind == "integer"):
            seeds.like(table, {}, {name: max((row[name] for row in seeds.rows().get(table.name, ())), default=0) + 1})
    yield from (("", each) for each in calls)


def _aimed_at_rows(body: ir.Sql, least: JsonObject, scene: Scene) -> Iterator[JsonObject]:
    """At one row of the other tenant's. Under access rules, at every row."""
    for table in body.tables:
        rows = scene.seeds.rows(theirs=None if table.access else True).get(table.name, [])
        for row in rows if table.access else rows[:1]:
            yield scene.aimed_by_name(least, body.matched, table.name, row)


def may_clash(body: ir.Sql, arguments: JsonObject, theirs: Rows, tables: dict[str, ir.Table]) -> bool:
    """Whether the call may rightly meet another tenant's row: in a unique column, or through a key with `any_row`."""
    for parameter, (name, column) in body.compared.items() if body.writes & {"insert", "update"} else ():
        table, value = tables[name], lookup(arguments, *path_of(parameter))
        if table.columns[column].any_row and (key := table.foreign_key(column)):
            target = key.targets[key.columns.index(column)]
            if any(row.get(target) == value for row in theirs.get(key.table, ())):
                return True
        is_made = table.columns[column].is_generated or table.columns[column].has_default
        sets = table.unique_sets if "insert" in body.writes and not is_made else table.unique
        is_shared = (table.is_external or not table.scope) and any(column in names for names in sets)
        if is_shared and any(row.get(column) == value for row in theirs.get(name, ())):
            return True
    return False


def constant_tests(body: ir.Sql, table: ir.Table) -> Iterator[Test]:
    """A column is known by its name alone. A wrong guess only adds a row."""
    for name, comparison, value in (each for statement in body.query for each in _comparisons(statement.words)):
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
                    is_set = isinstance(test.parent, exp.Update)  # Then a row shows the change only if it differs.
                    yield column.name, "ne" if is_set else COMPARISONS.get(type(test), "eq"), value

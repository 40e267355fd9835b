"""Rows for two tenants that keep the tables' keys and rules."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ... import ir
from ...json_schema.keywords import JsonObject
from .evaluator import clashes
from .values import (
    Open,
    Row,
    Rows,
    Test,
    Unpredictable,
    around,
    as_stored,
    can_hold,
    cell,
    domain,
    holds,
    is_exact,
    middle_first,
)

_MOST_ROWS = 250
_ATTEMPTS = 12


class NoRow(Exception):
    """No such row can be made."""


@dataclass(frozen=True)
class Seeded:
    table: ir.Table
    row: Row
    is_theirs: bool
    """Whether it is the other tenant's. A shared row is not."""


class Seeds:
    def __init__(self, tables: dict[str, ir.Table], caller: JsonObject, stranger: JsonObject | None) -> None:
        self._tables = tables
        self._callers = {False: caller, True: stranger}
        self._made: list[Seeded] = []
        self.filled: set[tuple[str, str]] = set()
        """The tables and columns that get a value in each row, though they could do without."""
        self.is_granting = False
        """Whether rows are being made just as a rule's facts have them, whoever their owner is."""

    def rows(self, *, theirs: bool | None = None) -> Rows:
        """One tenant's rows, or all. Each comes after those that it refers to, except in a cycle."""
        found: Rows = {}
        for each in self._made:
            if theirs in (None, each.is_theirs):
                found.setdefault(each.table.name, []).append(each.row)
        return found

    def saved(self) -> list[Seeded]:
        return list(self._made)

    def restore(self, saved: list[Seeded]) -> None:
        self._made = saved

    def find(self, table: ir.Table, wanted: Row, *, theirs: bool = False) -> list[Row]:
        own = self.rows(theirs=theirs and is_private(table)).get(table.name, [])
        return [row for row in own if all(cell(row, table.columns[name]) == wanted[name] for name in wanted)]

    def need(self, table: ir.Table, wanted: Row, *, theirs: bool = False, skip: int = 0) -> Row:
        """A row with these values: an existing one, past the first `skip` of them, or a new one."""
        theirs = theirs and is_private(table)
        found = self.find(table, wanted, theirs=theirs)
        if len(found) > skip:
            return found[skip]
        try:
            return self.add(table, wanted, theirs=theirs)
        except NoRow:
            if not found:
                raise
            return found[-1]

    def add(self, table: ir.Table, wanted: Row, *, theirs: bool = False) -> Row:
        if len(self._made) < _MOST_ROWS and all(can_hold(table.columns[name], wanted[name]) for name in wanted):
            for attempt in range(_ATTEMPTS):
                before = self.saved()
                try:
                    return self._make(table, wanted, theirs, attempt)
                except (NoRow, Unpredictable):
                    self.restore(before)
                    key = {name: wanted[name] for name in table.key if name in wanted}
                    if (
                        table.key
                        and set(table.key) <= {*wanted, table.owner}
                        and (attempt > 2 or self.find(table, key))
                    ):
                        break  # The next would have the same key.
        raise NoRow

    def like(self, table: ir.Table, usual: Row, special: Row, *, theirs: bool = False) -> Row | None:
        """A row with the special values, and with the usual ones as far as keys and unique columns allow."""
        if theirs and not is_private(table):
            return None
        unique = {name for names in table.unique_sets for name in names}
        references = {name for key in table.foreign_keys if is_private(self._tables[key.table]) for name in key.columns}
        for left_out in ((), table.key, {*table.key, *references}, unique | references):
            with suppress(NoRow):
                kept = {name: value for name, value in usual.items() if name not in (*left_out, table.owner)}
                return self.need(table, kept | special, theirs=theirs)
        return None

    def on_both_sides(self, table: ir.Table, tests: list[Test], extra: Row) -> Row:
        """Make a row that meets the tests, the other tenant's like of it, and rows that differ in one column each.

        Gives the values that make the first one meet them, which include `extra`.
        """
        usual = dict(extra)
        columns = {column.name: column for column, _, _ in tests if column.name != table.owner}
        for name in columns:
            usual |= meeting([test for test in tests if test[0].name == name])
        self.like(table, usual, {})
        self.like(table, usual, {}, theirs=True)
        for name in columns:
            for value in _near([test for test in tests if test[0].name == name]):
                self.like(table, usual, {name: value})
        return usual

    def out_of_order(self, table: ir.Table, order: Iterable[ir.Ordering], usual: Row) -> None:
        """For each column, make rows that tie on those before it, and are neither in its order nor in the reverse."""
        usual = dict(usual)
        for column in (each.column for each in order if each.column.name not in usual and domain(each.column)):
            middle = middle_first(domain(column))[0]
            for value in (middle, None, *around(column, middle)):
                self.like(table, usual, {column.name: value})
            usual[column.name] = middle

    def _make(self, table: ir.Table, wanted: Row, theirs: bool, attempt: int) -> Row:
        caller, others = self._callers[theirs], self.rows().get(table.name, [])
        row = dict(wanted)
        if table.owner:
            owner = table.columns[table.owner]
            if caller is None or caller.get(table.owner_value) is None:
                raise NoRow
            value = as_stored(owner, caller[table.owner_value])
            is_others = row.setdefault(owner.name, value) != value and not self.is_granting
            if is_others or (is_exact(owner) and not can_hold(owner, value)):
                raise NoRow
        settled = set(row)
        for name, column in table.columns.items():
            if name not in row and self._is_filled(table, column):
                if values := domain(column):
                    row[name] = values[(len(others) + attempt) % len(values)]
                elif column.needs_value:
                    raise NoRow
        # The row is entered before its references are followed, since those of external tables may lead back to it.
        self._made.append(made := Seeded(table, row, theirs))
        for key in sorted(table.foreign_keys, key=lambda key: key != table.parent):
            if all(row.get(name) is not None for name in key.columns):
                pairs = zip(key.columns, key.targets, strict=True)
                fixed = {target: row[name] for name, target in pairs if name in settled}
                parent = self.need(self._tables[key.table], fixed, theirs=theirs, skip=attempt)
                if None in reference(key, parent).values():
                    raise NoRow
                row |= reference(key, parent)
                settled.update(key.columns)
        if clashes(table, row, [each for each in self.rows()[table.name] if each is not row]):
            raise NoRow
        self._made = [*(each for each in self._made if each is not made), made]
        for name in [name for name in table.columns if name in row]:
            row[name] = row.pop(name)
        return row

    def _is_filled(self, table: ir.Table, column: ir.Column) -> bool:
        name, key = column.name, table.foreign_key(column.name)
        if column.needs_value or name in (*table.key, *table.scope) or (key and not column.nullable):
            return True
        if key:
            return key.table != table.name and (table.name, name) in self.filled
        is_unique = is_exact(column) and any(name in names for names in table.unique)
        return is_unique or column.auto is not None or (table.name, name) in self.filled


def is_private(table: ir.Table) -> bool:
    """Whether a tenant may have rows that another can't read."""
    return bool(table.scope or (table.access and table.access.read and table.access.read.sql))


def meeting(tests: list[Test]) -> Row:
    """A value for the one column of these tests that meets them all, if any is found."""
    column = tests[0][0]
    with suppress(Unpredictable):
        for value in (*_near(tests), *middle_first(domain(column))):
            if all(holds(column, value, *test[1:]) for test in tests):
                return {column.name: value}
    return {}


def reference(key: ir.ForeignKey, row: Row) -> Row:
    """The values with which a foreign key refers to the row."""
    return {name: row.get(target) for name, target in zip(key.columns, key.targets, strict=True)}


def _near(tests: Iterable[Test]) -> list[Any]:
    """The values at and beside the operands of the tests of one column, and null if it may be."""
    values: list[Any] = []
    for column, comparison, operand in tests:
        for each in operand if comparison == "in" else [operand]:
            with suppress(Unpredictable):
                values += around(column, each)
        values += [None] if column.nullable else []
    return [each for each in values if not isinstance(each, Open)]

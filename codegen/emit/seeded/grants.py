"""Rows of tables with `access`, each with the rows of other tables that let its tenant at it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import and_
from typing import Any

from ... import ir
from ...json_schema.keywords import JsonObject
from ...runtime.db.schema import Operation
from .rows import NoRow, Seeds, meeting
from .rules import columns_read, concerned, rules_of
from .values import Row, Test, Unpredictable, can_hold, domain, holds
from .ways import Cell, Place, Way, Ways


class Grants(Seeds):
    def __init__(self, tables: dict[str, ir.Table], caller: JsonObject, stranger: JsonObject | None) -> None:
        super().__init__(tables, caller, stranger)
        self._ways = {False: Ways(tables, caller), True: Ways(tables, stranger or caller)}
        self._is_granting = False
        self.operations: dict[str, tuple[Operation, ...]] = {}
        """What a table's rows must allow, the hardest first. By default that is to update and to read them."""
        ruled = [table for table in tables.values() if rules_of(table)]
        self.filled |= columns_read(concerned(ruled, tables))

    def add(self, table: ir.Table, wanted: Row, *, theirs: bool = False) -> Row:
        if self._is_granting or not rules_of(table):
            return super().add(table, wanted, theirs=theirs)
        try:
            way = self._best(table, self.operations.get(table.name, ("update", "read")), theirs)
        except Unpredictable:
            return super().add(table, wanted, theirs=theirs)
        return self._follow(table, way, wanted, theirs)

    def around_rules(self, table: ir.Table, usual: Row) -> None:
        """Make rows that pass each rule in each way, and rows that just fail it while they pass the others."""
        operations = self.operations.get(table.name, ("read",))
        usual = {name: value for name, value in usual.items() if not any(name in each for each in table.unique_sets)}
        # `check` is often the same rule as `update`, and a row can't fail the one and pass the other.
        rules = {each: table.access.rule(each) for each in operations} if table.access and rules_of(table) else {}
        operations = tuple(each for each in rules if each != "check" or rules[each] != rules["update"])
        for operation in operations:
            others = self._best(table, tuple(each for each in operations if each not in (operation, "check")), False)
            for way in self._near(table, operation):
                for each in (way & others, way) if operation == "read" and others.tests else (way & others,):
                    with suppress(NoRow):
                        self._follow(table, each, usual, False, is_way_first=True)

    def candidates(self, table: ir.Table, operation: Operation) -> Iterator[Row]:
        """Values for a written row that pass the rule in each way, or just fail it. What they refer to is seeded."""
        for way in self._near(table, operation) if rules_of(table) else ():
            with suppress(NoRow):
                row = self._follow(table, way, {}, False)
                self.remove(row)
                own = [name for pair in way.links for place, name in pair if place.number == 0]
                own += [test[0].name for place, test in way.tests if place.number == 0]
                yield {name: row.get(name) for name in own}

    def _best(self, table: ir.Table, operations: tuple[Operation, ...], theirs: bool) -> Way:
        return reduce(and_, (self._ways[theirs].of(Place(0, table.name), each)[0] for each in operations), Way())

    def _near(self, table: ir.Table, operation: Operation) -> Iterator[Way]:
        for way in self._ways[False].of(Place(0, table.name), operation):
            yield way
            for place, (row, test) in enumerate(way.tests):
                for value in _failing(test):
                    yield replace(
                        way, tests=((row, (test[0], "eq", value)), *way.tests[:place], *way.tests[place + 1 :])
                    )

    def _follow(self, table: ir.Table, way: Way, wanted: Row, theirs: bool, *, is_way_first: bool = False) -> Row:
        """Make the rows of a way. The row passes in no other, and nothing that exists already refers to it."""
        root = Place(0, table.name)
        values: dict[Place, Row] = {root: {}}
        for place, (column, *_) in way.tests:
            tests = [test for row, test in way.tests if row == place and test[0].name == column.name]
            values.setdefault(place, {}).update(meeting(tests) or meeting(tests[:1]))
        values[root] = wanted | values[root] if is_way_first else values[root] | wanted
        every = [each for operation in ("read", "update", "delete") for each in self._ways[False].of(root, operation)]
        # What the way leaves open is made to fail, or a row that should just fail might pass after all.
        failing: dict[tuple[bool, str], Row] = {}
        for place, test in (each for other in every for each in other.tests):
            for value in _failing(test):
                failing.setdefault((place == root, place.table), {}).setdefault(test[0].name, value)
        values[root] = failing.get((True, table.name), {}) | values[root]
        for name in (name for other in every for pair in other.links for place, name in pair if place == root):
            if name not in values[root] and not any((root, name) in pair for pair in way.links):
                values[root][name] = None if table.columns[name].nullable else self._unused([(root, name)])
        for cells in _same_cells(way):
            known = (values[place][name] for place, name in cells if name in values.get(place, ()))
            value = next(known, None) or self._unused(cells)
            for place, name in cells:
                values.setdefault(place, {}).setdefault(name, value)
        before, self._is_granting = self.saved(), True
        try:
            for place in sorted(
                values, key=lambda place: (self._depth(self._tables[place.table]), -len(values[place]))
            ):
                other = self._tables[place.table]
                if place == root:
                    made = super().add(table, values[root], theirs=theirs)
                elif not self.find(other, values[place], theirs=theirs):
                    self.need(other, failing.get((False, place.table), {}) | values[place], theirs=theirs)
        except NoRow:
            self.restore(before)
            raise
        finally:
            self._is_granting = False
        return made

    def _unused(self, cells: list[Cell]) -> Any:
        """A value that these columns can hold, and that neither they nor the keys that they refer to have yet."""
        columns = [self._tables[place.table].columns[name] for place, name in cells]
        keys = [(place.table, name) for place, name in cells]
        keys += [(key.table, key.targets[0]) for table, name in keys if (key := self._tables[table].foreign_key(name))]
        taken = [row.get(name) for table, name in keys for row in self.rows().get(table, ())]
        for value in domain(columns[0]):
            if value not in taken and all(can_hold(each, value) for each in columns):
                return value
        raise NoRow

    def _depth(self, table: ir.Table, seen: tuple[str, ...] = ()) -> int:
        """A row that others refer to is made before them, or they would make it without its values."""
        referred = (self._tables[key.table] for key in table.foreign_keys if key.table not in (*seen, table.name))
        return max((1 + self._depth(each, (*seen, table.name)) for each in referred if len(seen) < 4), default=0)


def _failing(test: Test) -> list[Any]:
    """One value that fails the test, if there is any."""
    with suppress(Unpredictable):
        values = [*domain(test[0]), *[None] * test[0].nullable]
        return [value for value in values if not holds(test[0], value, *test[1:])][:1]
    return []


def _same_cells(way: Way) -> list[list[Cell]]:
    groups: list[list[Cell]] = []
    for pair in way.links:
        joined = [cell for group in groups if set(group) & set(pair) for cell in group]
        groups = [*(group for group in groups if not set(group) & set(pair)), list(dict.fromkeys([*joined, *pair]))]
    return groups

"""Rows of which some facts are true, such as a row under `access` and those of other tables that let its tenant in."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from itertools import chain, combinations, islice
from operator import itemgetter
from typing import Any, NamedTuple, Self

from ... import ir
from ...json_schema.keywords import JsonObject
from ...runtime.db.schema import Operation
from .rows import NoRow, Seeds
from .rules import columns_read, concerned, rules_of
from .values import ORDERINGS, Open, Row, Unpredictable, around, can_hold, domain, holds
from .ways import Cell, Claim, Link, Node, Place, Trees, Value, Weighed

# A comparison, its operand, and whether a verdict rests on it.
_Test = tuple[str, Any, bool]


class Solution(NamedTuple):
    values: dict[Place, Row]
    is_whole: bool
    """Whether it makes true each fact that a verdict rests on."""
    same: Sequence[tuple[Cell, Cell]] = ()
    """The cells of places that turned out to be one row."""


class Grants(Seeds):
    def __init__(self, tables: dict[str, ir.Table], caller: JsonObject, stranger: JsonObject | None) -> None:
        super().__init__(tables, caller, stranger)
        self._trees = {False: Trees(tables, caller), True: Trees(tables, stranger or caller)}
        self._ways: dict[object, tuple[Place, list[Weighed]]] = {}
        self._depths: dict[str, int] = {}
        self._domains: dict[int, list[Any]] = {}
        self._holds: dict[tuple[object, ...], bool] = {}
        self.operations: dict[str, tuple[Operation, ...]] = {}
        """What a table's rows must allow, the hardest first. By default that is to update and to read them."""
        ruled = [table for table in tables.values() if rules_of(table)]
        self.filled |= columns_read(concerned(ruled, tables))

    def emptied(self, caller: JsonObject) -> Self:
        other = copy(self)
        other._callers = {False: caller, True: None}
        other.restore([])
        return other

    def add(self, table: ir.Table, wanted: Row, *, theirs: bool = False) -> Row:
        if self.is_granting or not rules_of(table):
            return super().add(table, wanted, theirs=theirs)
        try:
            root, facts = self._way(table, self.operations.get(table.name, ("update", "read")), theirs)
        except Unpredictable:
            return super().add(table, wanted, theirs=theirs)
        given: list[Weighed] = [(Value((root, name), "eq", value), True) for name, value in wanted.items()]
        return self.make(self.solve([*given, *facts], [root]).values, [root], None, theirs=theirs)[root]

    def insertable(self, table: ir.Table) -> Row:
        """Values with which a new row passes its rule. What they refer to is seeded."""
        with suppress(NoRow, Unpredictable):
            if rules_of(table):
                root, facts = self._way(table, ("insert",), False)
                return self.make(self.solve(facts, [root], root).values, [], root)[root]
        return {}

    def solve(self, facts: Sequence[Weighed], places: Iterable[Place], new: Place | None = None) -> Solution:
        """Where facts are at odds, the earlier one wins. The row `new` is yet to be written."""
        same = [(fact.cell, fact.other) for fact, _ in facts if isinstance(fact, Link) and fact.comparison == "eq"]
        linked = len(same)
        while True:
            found = self._assign(facts, same, places)
            stored = [(place, row) for place, row in found.values.items() if place != new]
            more = [
                ((one, name), (other, name))
                for (one, row), (other, second) in combinations(stored, 2)
                if one.table == other.table and self._is_one_row(self._tables[one.table], row, second)
                for name in row | second
                if ((one, name), (other, name)) not in same
            ]
            if not more:
                return found._replace(same=same[linked:])
            same += more

    def make(
        self, values: dict[Place, Row], roots: Collection[Place], new: Place | None, *, theirs: bool = False
    ) -> dict[Place, Row]:
        """Each root becomes a row that wasn't there. Of the row `new`, only what it refers to is made."""
        before, made, self.is_granting = self.saved(), dict[Place, Row](), True
        try:
            for place in sorted(values, key=lambda place: (self._depth(place.table), -place.number)):
                table, row = self._tables[place.table], values[place]
                twins = [made[each] for each in made if each.table == place.table and values[each] == row]
                if place != new:
                    making = super().add if place in roots else self.need
                    made[place] = twins[0] if twins else making(table, row, theirs=theirs)
            for key in self._tables[new.table].foreign_keys if new else ():
                if None not in (cells := [values[new].get(name) for name in key.columns] if new else []):
                    self.need(self._tables[key.table], dict(zip(key.targets, cells, strict=True)))
        except NoRow:
            self.restore(before)
            raise
        finally:
            self.is_granting = False
        return values | made

    def _way(self, table: ir.Table, operations: tuple[Operation, ...], theirs: bool) -> tuple[Place, list[Weighed]]:
        """The first way to pass. The others are closed only as far as that takes no more rows."""
        if (key := (table.name, operations, theirs)) not in self._ways:
            root = self._trees[theirs].place(table.name)
            tree = Node("all", tuple(self._trees[theirs].of(root, each) for each in operations))
            facts = sorted(tree.facts(True, itemgetter(0)), key=lambda each: not each[1])
            places = {root, *(cell[0] for fact, is_needed in facts if is_needed for cell in _cells(fact))}
            self._ways[key] = root, [each for each in facts if all(cell[0] in places for cell in _cells(each[0]))]
        return self._ways[key]

    def _assign(self, facts: Sequence[Weighed], same: list[tuple[Cell, Cell]], places: Iterable[Place]) -> Solution:
        groups = {cell: [cell] for fact, _ in facts for cell in _cells(fact)}
        for one, other in same:
            if groups.setdefault(one, [one]) is not groups.setdefault(other, [other]):
                groups |= dict.fromkeys(joined := groups[one] + groups[other], joined)
        values: dict[Place, Row] = {place: {} for place in (*places, *(cell[0] for cell in groups))}
        taken = [value for caller in self._callers.values() for value in (caller or {}).values()]
        taken += [fact.operand for fact, _ in facts if isinstance(fact, Value)]
        named = {fact.cell for fact, _ in facts if isinstance(fact, Value) and fact.comparison == "eq"}
        is_whole = True
        for cell in sorted(groups, key=lambda cell: cell not in named):
            if cell[1] not in values[cell[0]]:
                value, is_met = self._value(groups[cell], list(_tests(groups[cell], facts, values)), taken)
                taken.append(value)
                is_whole &= is_met
                for place, name in groups[cell]:
                    values[place][name] = value
        return Solution(values, is_whole)

    def _value(self, cells: list[Cell], tests: list[_Test], taken: list[Any]) -> tuple[Any, bool]:
        """One for all these cells, and whether it meets the tests that count. It is a new one if it can be."""
        columns = [self._tables[place.table].columns[name] for place, name in cells]
        keys = [(place.table, name) for place, name in cells]
        keys += [(key.table, key.targets[0]) for table, name in keys if (key := self._tables[table].foreign_key(name))]
        column, rows = columns[0], self.rows()
        taken = [*taken, *(row.get(name) for table, name in keys for row in rows.get(table, ()))]

        def first(kept: list[_Test]) -> list[Any]:
            near = (each for test in tests for each in _near(column, *test[:2]))
            values = chain(near, (each for each in usual if each not in taken), usual, [None])
            meeting = (each for each in values if all(_meets(column, each, *test[:2]) for test in kept))
            return list(islice((each for each in meeting if self._can_hold(columns, each)), 1))

        if id(column) not in self._domains:
            self._domains[id(column)] = domain(column)
        usual, kept, is_met = self._domains[id(column)], list[_Test](), True
        if not (found := first(kept)):
            raise NoRow
        # A higher value tells `=` from `>=` too.
        for test in (*tests, *(("gt", operand, False) for comparison, operand, _ in tests if comparison == "ne")):
            is_settled = any(each[0] == "eq" for each in kept)
            better = found if _meets(column, found[0], *test[:2]) else [] if is_settled else first([test, *kept])
            kept += [test] * bool(better)
            found, is_met = better or found, is_met and bool(better or not test[2])
        return found[0], is_met

    def _can_hold(self, columns: list[ir.Column], value: Any) -> bool:
        if (key := (repr(value), *map(id, columns))) not in self._holds:
            self._holds[key] = all(can_hold(each, value) for each in columns)
        return self._holds[key]

    def _is_one_row(self, table: ir.Table, one: Row, other: Row) -> bool:
        return any(all(one.get(n) is not None and one[n] == other.get(n) for n in names) for names in table.unique_sets)

    def _depth(self, name: str) -> int:
        """A row that others refer to is made before them, or they would make it without its values."""
        if name not in self._depths:
            reached = [name]
            for each in reached:
                reached += {key.table: None for key in self._tables[each].foreign_keys if key.table not in reached}
            self._depths[name] = len(reached)
        return self._depths[name]


def _cells(fact: Value | Link | Claim) -> list[Cell]:
    return [fact.other, fact.cell] if isinstance(fact, Link) else [fact.cell] if isinstance(fact, Value) else []


def _tests(cells: list[Cell], facts: Iterable[Weighed], values: dict[Place, Row]) -> Iterator[_Test]:
    """Of two cells that are to differ, the second to get its value sees to that."""
    for fact, is_needed in facts:
        if isinstance(fact, Value) and fact.cell in cells:
            yield fact.comparison, fact.operand, is_needed
        elif isinstance(fact, Link) and fact.comparison != "eq":
            flipped = fact.comparison.translate(str.maketrans("lg", "gl"))
            for own, comparison, (place, name) in ((*fact,), (fact.other, flipped, fact.cell)):
                if own in cells and name in values[place]:
                    yield comparison, values[place][name], is_needed


def _near(column: ir.Column, comparison: str, operand: Any) -> list[Any]:
    """The values that the domain may lack, or that are on the edge of an order."""
    if comparison in ("eq", "in"):
        return operand if comparison == "in" else [operand] * (not isinstance(operand, Open))
    with suppress(Unpredictable):
        if comparison in ORDERINGS and not isinstance(operand, Open):
            if column.kind == "uuid":  # Those of the domain are all low.
                return ["ffffffff-ffff-4fff-8fff-ffffffffffff"] * (comparison == "gt")
            is_text = column.kind == "string" and len(operand or "") > 1
            return [f"{operand}z", operand[:-1]] if is_text else sorted(around(column, operand), key=operand.__ne__)
    return []


def _meets(column: ir.Column, value: Any, comparison: str, operand: Any) -> bool:
    if comparison in ("eq", "ne"):
        return bool((value == operand) == (comparison == "eq"))
    try:
        return holds(column, value, comparison, operand)
    except Unpredictable:
        return value is not None and value != operand

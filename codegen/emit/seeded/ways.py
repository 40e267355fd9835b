"""The ways to pass an access rule: which values a row needs, and which rows of other tables.

They are only guesses at rows worth seeding. Whether a row does pass is the `Judge`'s to say.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, islice, product
from typing import Any, NamedTuple

from sqlglot import exp

from ... import ir
from ...json_schema.keywords import JsonObject
from ...runtime.db.schema import Operation, Rule
from .rules import LOOKUPS, claim, is_lookup, parsed, table_named
from .values import Open, Test, as_stored

COMPARISONS: dict[type, str] = {
    **{exp.EQ: "eq", exp.NEQ: "ne", exp.LT: "lt", exp.LTE: "lte", exp.GT: "gt", exp.GTE: "gte"},
    **{exp.Is: "eq", exp.NullSafeEQ: "eq", exp.NullSafeNEQ: "ne"},
}
_MOST_WAYS = 8


class Place(NamedTuple):
    """One of a way's rows. That of number 0 is the one that must pass."""

    number: int
    table: str


Cell = tuple[Place, str]


@dataclass(frozen=True)
class Way:
    tests: tuple[tuple[Place, Test], ...] = ()
    links: tuple[tuple[Cell, Cell], ...] = ()
    """Cells that hold the same value."""
    is_personal: bool = False
    """Whether it takes one of the caller's values, and so lets nobody else pass."""

    def __and__(self, other: "Way") -> "Way":
        """Where the tests are at odds, those of this one win."""
        return Way(self.tests + other.tests, self.links + other.links, self.is_personal or other.is_personal)


class Ways:
    def __init__(self, tables: dict[str, ir.Table], caller: JsonObject) -> None:
        self._tables, self._caller, self._numbers = tables, caller, count(1)

    def of(self, row: Place, operation: Operation) -> list[Way]:
        """At least one. The personal ones come first."""
        table = self._tables[row.table]
        if table.owner:
            column = table.columns[table.owner]
            return [Way(((row, (column, "eq", as_stored(column, self._caller[table.owner_value]))),), (), True)]
        if key := table.parent:
            return self._asking(key.table, ["read"], key.targets, [(row, name) for name in key.columns])
        rule = table.access and table.access.rule(operation)
        found = self._ways(parsed(rule.text), [(table.sql_name, row)], rule) if rule and rule.sql else [Way()]
        return sorted(found, key=lambda way: (not way.is_personal, not way.tests))[:_MOST_WAYS]

    def _asking(self, table: str, operations: Any, names: tuple[str, ...], cells: list[Cell | None]) -> list[Way]:
        other = Place(next(self._numbers), table)
        links = tuple((cell, (other, name)) for cell, name in zip(cells, names, strict=True) if cell)
        return _all([Way(links=links)], *(self.of(other, each) for each in reversed(operations)))

    def _ways(self, node: exp.Expr, scope: list[tuple[str, Place]], rule: Rule) -> list[Way]:
        """`scope` has the name of each row that the node can see, the nearest first."""
        inner = node.this
        if isinstance(node, exp.Paren | exp.Where | exp.Subquery | exp.Exists):
            return self._ways(inner, scope, rule)
        if isinstance(node, exp.And):
            return _all(self._ways(inner, scope, rule), self._ways(node.expression, scope, rule))
        if isinstance(node, exp.Or | exp.Union):
            return self._ways(inner, scope, rule) + self._ways(node.expression, scope, rule)
        if isinstance(node, exp.Select):
            return self._selecting(node, scope, rule, None)
        if is_lookup(node):
            table = table_named(node.expressions[0], self._tables)
            cells = [self._cell(each, scope) for each in node.expressions[1:]]
            return self._asking(table.name, LOOKUPS[node.name.lower()], table.key, cells)
        if isinstance(node, exp.Not):
            found = self._ways(inner, scope, rule)
            if isinstance(inner, exp.Column | exp.Is) and found[0].tests:
                ((row, (column, _, value)),) = found[0].tests
                return [Way(((row, (column, "ne", value)),))]
            return [Way(), *(replace(each, is_personal=False) for each in found if not each.tests or each.links)]
        if isinstance(node, exp.In) and node.args.get("query"):
            selects = list(node.args["query"].find_all(exp.Select, bfs=True))
            outermost = [each for each in selects if each.parent_select is node.parent_select]
            return [way for each in outermost for way in self._selecting(each, scope, rule, self._cell(inner, scope))]
        return list(self._compared(node, scope, rule)) or [Way()]

    def _selecting(self, node: exp.Select, scope: list[tuple[str, Place]], rule: Rule, cell: Cell | None) -> list[Way]:
        """`cell` is to equal what the query selects."""
        joins = node.args.get("joins") or []
        sources = [each.this for each in (node.args.get("from_"), *joins) if each and isinstance(each.this, exp.Table)]
        own = [
            (each.alias_or_name, Place(next(self._numbers), table_named(each, self._tables).name)) for each in sources
        ]
        scope = own + scope
        selected = self._cell(node.expressions[0], scope)
        conditions = filter(None, (node.args.get("where"), *(each.args.get("on") for each in joins)))
        linked = Way(links=((cell, selected),) if cell and selected else ())
        return _all([linked], *(self._ways(each, scope, rule) for each in conditions))

    def _compared(self, node: exp.Expr, scope: list[tuple[str, Place]], rule: Rule) -> Iterator[Way]:
        if isinstance(node, exp.Column):
            node = exp.EQ(this=node.copy(), expression=exp.true())
        comparison = "eq" if isinstance(node, exp.In) else COMPARISONS.get(type(node))
        for left, right in product([node.this], node.expressions or [node.expression]) if comparison else ():
            cell, other = self._cell(left, scope), self._cell(right, scope)
            if cell and other:
                yield Way(links=((cell, other),))
            elif found := cell or other:
                operand, column = right if cell else left, self._tables[found[0].table].columns[found[1]]
                flipped = str(comparison) if cell else str(comparison).translate(str.maketrans("lg", "gl"))
                for value in self._operands(operand, rule):
                    test = column, flipped, as_stored(column, value)
                    yield Way(((found[0], test),), (), isinstance(operand, exp.Placeholder))

    def _operands(self, node: exp.Expr, rule: Rule) -> list[Any]:
        if isinstance(node, exp.Placeholder):
            return claim(node.name, rule, self._caller)
        if isinstance(node, exp.Literal | exp.Boolean | exp.Null):
            return [value if isinstance(value := node.to_py(), str | int | None) else float(value)]
        return [Open.NOW] if isinstance(node, exp.CurrentTimestamp) else []

    def _cell(self, node: exp.Expr, scope: list[tuple[str, Place]]) -> Cell | None:
        for alias, row in scope if isinstance(node, exp.Column) else ():
            names = (name for name in self._tables[row.table].columns if name.lower() == node.name.lower())
            if node.text("table").lower() in ("", alias.lower()) and (name := next(names, None)):
                return row, name
        return None


def _all(first: list[Way], *others: list[Way]) -> list[Way]:
    for each in others:
        first = [one & other for one, other in islice(product(first, each), _MOST_WAYS)]
    return first

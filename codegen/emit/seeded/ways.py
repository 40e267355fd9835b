"""An access rule as a tree of its parts, and the facts about rows that make it hold or fail.

The facts are only guesses at rows worth seeding. Whether a row does pass is the `Judge`'s to say.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal, NamedTuple

from sqlglot import exp

from ... import ir
from ...json_schema.keywords import JsonObject
from ...runtime.db.schema import Operation, Rule
from .rules import LOOKUPS, is_lookup, parsed, table_named
from .values import ORDERINGS, Open, as_stored, domain

COMPARISONS: dict[type, str] = {
    **{exp.EQ: "eq", exp.NEQ: "ne", exp.LT: "lt", exp.LTE: "lte", exp.GT: "gt", exp.GTE: "gte"},
    **{exp.Is: "eq", exp.NullSafeEQ: "eq", exp.NullSafeNEQ: "ne", exp.Like: "eq", exp.ILike: "eq"},
}
_OPPOSITES = {"eq": "ne", "ne": "eq", "lt": "gte", "gte": "lt", "gt": "lte", "lte": "gt"}
# A value that goes through one of these is taken for itself.
_WRAPPERS = (exp.Paren, exp.Lower, exp.Upper, exp.Trim, exp.Coalesce)


class Place(NamedTuple):
    """One of the rows that facts are about."""

    number: int
    table: str


Cell = tuple[Place, str]


class Value(NamedTuple):
    cell: Cell
    comparison: str
    operand: Any


class Link(NamedTuple):
    cell: Cell
    comparison: str
    other: Cell


class Claim(NamedTuple):
    name: str
    action: Literal["set", "add", "remove"]
    value: Any


Fact = Value | Link | Claim
# A fact, and whether the verdict rests on it. The others only keep a row from passing in a second way.
Weighed = tuple[Fact, bool]
Pick = Callable[[Sequence[Any]], Any]


@dataclass(frozen=True, eq=False)
class Node:
    kind: Literal["all", "any", "not", "exists", "lookup", "part"]
    """`exists` and `lookup` are `all` of other rows. The row of a lookup is there even if it fails."""
    children: tuple["Node", ...] = ()
    text: str = ""
    holding: Fact | None = None
    failing: tuple[Fact, ...] = ()
    is_personal: bool = False
    """Whether it compares a column with one of the caller's values, and so lets nobody else pass."""

    def parts(self) -> Iterator[tuple["Node", ...]]:
        """The path from here to each part."""
        yield from [(self,)] if self.holding else ((self, *path) for each in self.children for path in each.parts())

    def facts(self, holds: bool, pick: Pick, is_needed: bool = True) -> Iterator[Weighed]:
        if self.kind == "part":
            options = [self.holding] if holds and self.holding else self.failing
            yield from [(pick(options), is_needed)] if options else ()
        elif self.kind == "not":
            yield from self.children[0].facts(not holds, pick, is_needed)
        elif self.kind == "any" and holds:
            yield from (chosen := pick(self.children)).facts(True, pick, is_needed)
            yield from (fact for each in self.children if each is not chosen for fact in each.facts(False, pick, False))
        elif self.kind == "any" or holds:
            yield from (fact for each in self.children for fact in each.facts(holds, pick, is_needed))
        elif self.children and (self.kind != "exists" or pick((False, False, True))):
            links = [each for each in self.children if isinstance(each.holding, Link)]
            chosen = pick([each for each in self.children if each not in links] or self.children)
            for each in dict.fromkeys((chosen, *links)):
                yield from each.facts(each is not chosen, pick, is_needed)


def deciding(path: Sequence[Node], pick: Pick) -> Iterator[Weighed]:
    """The facts under which the last node of a path decides the verdict of the first."""
    for node, child in zip(path[-2::-1], path[:0:-1], strict=True):
        for other in (each for each in node.children if each is not child):
            yield from other.facts(node.kind != "any", pick)


def value_part(text: str, cell: Cell, comparison: str, operand: Any, *, is_personal: bool = False) -> Node:
    failing = Value(cell, _OPPOSITES[comparison], operand)
    return Node("part", (), text, Value(cell, comparison, operand), (failing,), is_personal)


def _link_part(text: str, cell: Cell, comparison: str, other: Cell) -> Node:
    holding, failing = ({"gte": "eq", "lte": "eq"}.get(each, each) for each in (comparison, _OPPOSITES[comparison]))
    return Node("part", (), text, Link(cell, holding, other), (Link(cell, failing, other),))


def _either(children: Sequence[Node]) -> Node:
    """The personal ways come first, and those that take a claim last."""

    def rank(node: Node) -> tuple[bool, bool]:
        parts = [path[-1] for path in node.parts()]
        return any(isinstance(each.holding, Claim) for each in parts), not any(each.is_personal for each in parts)

    return children[0] if len(children) == 1 else Node("any" if children else "part", tuple(sorted(children, key=rank)))


class Trees:
    def __init__(self, tables: dict[str, ir.Table], caller: JsonObject) -> None:
        self._tables, self._numbers = tables, count()
        self.caller = dict(caller)
        """With a value for each claim that it lacked, and that a tree compares with a column."""

    def place(self, table: str) -> Place:
        return Place(next(self._numbers), table)

    def of(self, row: Place, operation: Operation) -> Node:
        table = self._tables[row.table]
        if table.owner:
            cell, value = (row, table.owner), as_stored(table.columns[table.owner], self.caller.get(table.owner_value))
            text, others = f"{table.owner} = :caller.{table.owner_value}", ("gt", "lt")
            return Node("part", (), text, Value(cell, "eq", value), tuple(Value(cell, c, value) for c in others), True)
        if table.parent:
            return self.referred(row, table.parent)
        rule = table.access and table.access.rule(operation)
        return self._tree(parsed(rule.text), [(table.sql_name, row)], rule) if rule and rule.sql else Node("all")

    def referred(self, row: Place, key: ir.ForeignKey) -> Node:
        """The caller can read the row that a foreign key names."""
        return self._lookup(key.table, ["read"], key.targets, [(row, name) for name in key.columns])

    def _lookup(self, table: str, operations: Any, names: tuple[str, ...], cells: Sequence[Cell | None]) -> Node:
        other, pairs = self.place(table), zip(names, cells, strict=True)
        links = [_link_part(f"{table}.{name} = {cell[1]}", (other, name), "eq", cell) for name, cell in pairs if cell]
        return Node("lookup", (*links, *(self.of(other, each) for each in reversed(operations))))

    def _tree(self, node: exp.Expr, scope: list[tuple[str, Place]], rule: Rule) -> Node:
        """`scope` has the name of each row that the node can see, the nearest first."""
        inner = node.this
        if isinstance(node, exp.Paren | exp.Where | exp.Subquery | exp.Exists):
            return self._tree(inner, scope, rule)
        if isinstance(node, exp.And | exp.Or):
            children = tuple(self._tree(each, scope, rule) for each in node.flatten())
            return Node("all", children) if isinstance(node, exp.And) else _either(children)
        if isinstance(node, exp.Select | exp.Union):
            return self._selecting(node, scope, rule, None)
        if is_lookup(node):
            table = table_named(node.expressions[0], self._tables)
            cells = [self._cell(each, scope) for each in node.expressions[1:]]
            return self._lookup(table.name, LOOKUPS[node.name.lower()], table.key, cells)
        if isinstance(node, exp.Not):
            return Node("not", (self._tree(inner, scope, rule),))
        if isinstance(node, exp.Case):
            return self._cases(node.args["ifs"], node.args.get("default") or exp.false(), scope, rule)
        if isinstance(node, exp.Between):
            sides = (("gte", node.args["low"]), ("lte", node.args["high"]))
            return Node("all", tuple(self._compared(inner, *each, scope, scope, rule) for each in sides))
        if isinstance(node, exp.In):
            others = node.expressions or [node.args["query"]]
            return _either([self._compared(inner, "eq", each, scope, scope, rule) for each in others])
        if comparison := COMPARISONS.get(type(node)):
            found = self._compared(inner, comparison, node.expression, scope, scope, rule)
            return Node("not", (found,)) if node.args.get("negate") else found
        return self._compared(node, "eq", exp.true(), scope, scope, rule)

    def _cases(self, cases: list[exp.If], default: exp.Expr, scope: list[tuple[str, Place]], rule: Rule) -> Node:
        if not cases:
            return self._tree(default, scope, rule)
        first = exp.and_(cases[0].this, cases[0].args["true"])
        others = self._tree(exp.not_(cases[0].this), scope, rule), self._cases(cases[1:], default, scope, rule)
        return _either([self._tree(first, scope, rule), Node("all", others)])

    def _selecting(
        self, node: exp.Expr, scope: list[tuple[str, Place]], rule: Rule, test: tuple[exp.Expr, str] | None
    ) -> Node:
        """`test` compares a value of the outer scope with what the query selects."""
        if isinstance(node := node.unnest(), exp.Union):
            return _either([self._selecting(each, scope, rule, test) for each in (node.this, node.expression)])
        joins = node.args.get("joins") or []
        sources = [each.this for each in (node.args.get("from_"), *joins) if each and isinstance(each.this, exp.Table)]
        inner = [(each.alias_or_name, self.place(table_named(each, self._tables).name)) for each in sources] + scope
        conditions = filter(None, (node.args.get("where"), *(each.args.get("on") for each in joins)))
        trees = [self._tree(each, inner, rule) for each in conditions]
        children = [child for tree in trees for child in (tree.children if tree.kind == "all" else [tree])]
        for place, name in ((n, each.name) for n, join in enumerate(joins) for each in join.args.get("using") or ()):
            column = exp.column(name)
            children.append(self._compared(column, "eq", column, inner, inner[place + 1 :], rule))
        if test and isinstance(node.expressions[0].unalias(), exp.Count):
            counted = Node("exists", tuple(children))
            return counted if test[1] in ("lt", "lte", "ne") else Node("not", (counted,))
        if test:
            children.append(self._compared(test[0], test[1], node.expressions[0].unalias(), scope, inner, rule))
        return Node("exists", tuple(children))

    def _compared(
        self,
        left: exp.Expr,
        comparison: str,
        right: exp.Expr,
        scope: list[tuple[str, Place]],
        right_scope: list[tuple[str, Place]],
        rule: Rule,
    ) -> Node:
        text = f"{left.sql()} {_SIGNS[comparison]} {right.sql()}".replace(" = TRUE", "").replace("= NULL", "IS NULL")
        text = re.sub(r"('[^']*')|:(?=\w)", lambda found: found[1] or ":caller.", text)
        left, right = _unwrapped(left), _unwrapped(right)
        flipped = comparison.translate(str.maketrans("lg", "gl"))
        if isinstance(right, exp.Query):
            return self._selecting(right, right_scope, rule, (left, comparison))
        if isinstance(left, exp.Query):
            return self._selecting(left, scope, rule, (right, flipped))
        if isinstance(left, exp.Tuple) and isinstance(right, exp.Tuple):
            pairs = zip(left.expressions, right.expressions, strict=False)
            return Node("all", tuple(self._compared(a, comparison, b, scope, right_scope, rule) for a, b in pairs))
        cell, other = self._cell(left, scope), self._cell(right, right_scope)
        if cell and other:
            return _link_part(text, other, flipped, cell)
        if not cell and (other or not isinstance(left, exp.Placeholder)):
            cell, left, right, comparison = other, right, left, flipped
        if cell:
            column = self._tables[cell[0].table].columns[cell[1]]
            values = [as_stored(column, each) for each in self._operands(right, rule, column)[:1]]
            is_personal = isinstance(right, exp.Placeholder)
            return _either([value_part(text, cell, comparison, each, is_personal=is_personal) for each in values])
        if isinstance(left, exp.Placeholder) and not isinstance(right, exp.Placeholder):
            return _either([self._claim(text, left.name, comparison, each, rule) for each in _constant(right)])
        return Node("part")

    def _claim(self, text: str, name: str, comparison: str, value: Any, rule: Rule) -> Node:
        if _is_list(name, rule):
            return Node("part", (), text, Claim(name, "add", value), (Claim(name, "remove", value),))
        if type(value) is int and comparison in ORDERINGS:
            near: list[Any] = sorted(
                (value, value + 1, value - 1), key=lambda each: not ORDERINGS[comparison](each, value)
            )
            holding, failing = near[0], next(each for each in near if not ORDERINGS[comparison](each, value))
        else:
            other = (
                not value if type(value) is bool else None if self.caller.get(name) == value else self.caller.get(name)
            )
            holding, failing = (value, other) if comparison == "eq" else (other, value)
        return Node("part", (), text, Claim(name, "set", holding), (Claim(name, "set", failing),))

    def _operands(self, node: exp.Expr, rule: Rule, column: ir.Column) -> list[Any]:
        if not isinstance(node, exp.Placeholder):
            return _constant(node)
        if self.caller.get(node.name) in (None, []) and (values := domain(column)[-1:]):
            self.caller[node.name] = values if _is_list(node.name, rule) else values[0]
        held = self.caller.get(node.name)
        return held if isinstance(held, list) else [held] * (held is not None)

    def _cell(self, node: exp.Expr, scope: list[tuple[str, Place]]) -> Cell | None:
        for alias, row in scope if isinstance(node := _unwrapped(node), exp.Column) else ():
            names = (name for name in self._tables[row.table].columns if name.lower() == node.name.lower())
            if node.text("table").lower() in ("", alias.lower()) and (name := next(names, None)):
                return row, name
        return None


_SIGNS = {"eq": "=", "ne": "<>", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}


def _is_list(name: str, rule: Rule) -> bool:
    return any(each.is_list for each in rule.callers.values() if each.name == name)


def _unwrapped(node: exp.Expr) -> exp.Expr:
    while isinstance(node, _WRAPPERS):
        node = node.this
    return node


def _constant(node: exp.Expr) -> list[Any]:
    if isinstance(node, exp.Literal) and isinstance(node.parent, exp.Like | exp.ILike):
        return [node.name.replace("%", "x").replace("_", "x")]
    if isinstance(node, exp.Literal | exp.Boolean | exp.Null) or (isinstance(node, exp.Neg) and node.is_number):
        return [value if isinstance(value := node.to_py(), str | int | None) else float(value)]
    return [Open.NOW] if isinstance(node, exp.CurrentTimestamp) else []

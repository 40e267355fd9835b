"""One tool's seeded rows, and the choice of arguments that suit them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from typing import Any, Self

from ... import ir
from ...json_schema.keywords import JsonObject, without_null
from ...json_schema.oracle import Oracle
from ...json_schema.samples import NoSample, sample
from ...runtime.db.schema import Operation
from ...runtime.testing.arguments import changed, without
from ...runtime.testing.rules import Judge, Rules
from .evaluator import Evaluator
from .grants import Grants
from .rules import judged, judged_claims
from .values import Open, Row, Rows, Unpredictable, as_stored, cell, domain, middle_first

# Between the seeded days that are long past and those that are far ahead.
_NOW = "2050-01-01"

# A title and its arguments.
Call = tuple[str, JsonObject]


def path_of(parameter: str) -> tuple[str, ...]:
    """A statement names a value inside an argument as `:line.sku`."""
    return tuple(parameter.split("."))


class Scene:
    def __init__(self, tool: ir.Tool, package: ir.Package, caller: JsonObject, stranger: JsonObject | None) -> None:
        self.tables, self.caller, self._package = package.tables, caller, package
        self._rules: dict[frozenset[str], Rules] = {}
        self.seeds = Grants(package.tables, caller, stranger)
        self._judge: Judge | None = None
        self._used = tool.body.tables
        self._identity = tool.identity
        self._oracle = Oracle(tool.input_schema)

    def emptied(self, caller: JsonObject) -> Self:
        """A scene of the same tool, with no rows."""
        other = copy(self)
        other.caller, other.seeds, other._judge = caller, self.seeds.emptied(caller), None
        return other

    def fill_tables(self) -> None:
        """Or the caller's first call would add a row."""
        for table in self.tables.values():
            if table.fill and not self.seeds.find(table, {str(table.owner): self._own_value(table)}):
                self.seeds.add(table, {})

    def _own_value(self, table: ir.Table) -> Any:
        return as_stored(table.columns[str(table.owner)], self.caller.get(table.owner_value))

    def evaluator(self, arguments: JsonObject) -> Evaluator:
        return Evaluator(self.tables, self.seeds.rows(), self.caller, arguments, self.may)

    def may(self, table: ir.Table, row: Row, operation: Operation) -> bool:
        """Whether the caller may do this to the row, among the seeded ones. Ask only once they are all made."""
        self._judge = self._judge or self.judge(self.seeds.rows())
        return self._judge.passes(table.name, self.plain(table, row), operation)

    def judge(self, rows: Rows) -> Judge:
        plain = {name: [self.plain(self.tables[name], row) for row in each] for name, each in rows.items()}
        return Judge(self.rules, plain, judged_claims(self.caller, self._package), _NOW)

    def plain(self, table: ir.Table, row: Row) -> Row:
        """The values that rules read. A key that is yet to be made equals nothing."""
        values = {name: cell(row, table.columns[name]) for name in self.judged(table)}
        if table.access and any(value is Open.ANY and name not in table.key for name, value in values.items()):
            raise Unpredictable
        return {
            name: _NOW if value is Open.NOW else "new" if value is Open.ANY else value for name, value in values.items()
        }

    @property
    def rules(self) -> Rules:
        names = frozenset((*(table.name for table in self._used), *self.seeds.rows()))
        if names not in self._rules:
            self._rules[names] = judged([each for each in self.tables.values() if each.name in names], self._package)
        return self._rules[names]

    def judged(self, table: ir.Table) -> list[str]:
        """The columns that rules may read."""
        return list(self.rules[table.name]["columns"])

    def close(self) -> None:
        if self._judge:
            self._judge.close()
            self._judge = None

    def without(self, arguments: JsonObject, node: ir.Argument) -> JsonObject:
        """The arguments with none for a parameter, if the schema admits that."""
        fewer = without(arguments, node.path[0]) if len(node.path) == 1 else changed(arguments, node.path, None)
        return fewer if self._oracle.admits(fewer) else arguments

    def choose(self, arguments: JsonObject, path: tuple[str, ...], values: Iterable[Any]) -> JsonObject:
        """The arguments with the first of the values that the schema admits, or as they are. The identity stays."""
        tried = (changed(arguments, path, value) for value in values if value is not None)
        return arguments if path == (self._identity,) else next(filter(self._oracle.admits, tried), arguments)

    def fill(self, arguments: JsonObject, node: ir.Expression | None, values: Iterable[Any]) -> JsonObject:
        """The same for an expression, if it is a parameter. Any value of its schema is the last resort."""
        if not isinstance(node, ir.Argument):
            return arguments
        return self.choose(arguments, node.path, self._or_sample(values, node))

    def compared(self, arguments: JsonObject, conditions: Iterable[ir.Condition]) -> JsonObject:
        """A value for each condition's parameter, such that its column has values on both sides."""
        for each in conditions:
            values = middle_first(domain(each.column))
            lists = [values[:2], values[:1]] if len(values) > 2 else [values[:1]]
            arguments = self.fill(arguments, each.value, lists if each.operator == "in" else values)
        return arguments

    def aimed(self, arguments: JsonObject, uses: Iterable[ir.Condition | ir.Assignment], row: Row) -> JsonObject:
        """The row's values, for the parameters that are compared with its columns or stored in them."""
        for each in uses:
            if isinstance(each.value, ir.Argument):
                arguments = self.choose(arguments, each.value.path, [row.get(each.column.name)])
        return arguments

    def aimed_by_name(
        self, arguments: JsonObject, uses: Mapping[str, tuple[str, str]], table: str, row: Row
    ) -> JsonObject:
        """The same, given each parameter's table and column."""
        for parameter, (name, column) in uses.items():
            if name == table:
                arguments = self.choose(arguments, path_of(parameter), [row.get(column)])
        return arguments

    def _or_sample(self, values: Iterable[Any], node: ir.Argument) -> Iterator[Any]:
        yield from values
        with suppress(NoSample):
            yield sample(without_null(node.schema), self._oracle)

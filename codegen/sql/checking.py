"""Check all the statements of one tool, which share their parameters."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sqlglot import exp

from ..ir import Table
from ..runtime.db import types
from ..runtime.db.nodes import call_name, target_of
from ..runtime.db.policy.refusal import Refused
from ..runtime.db.types import SqlType
from .catalog import Catalog, Value
from .functions import FUNCTIONS
from .parameters import Parameters, Use, bound_type
from .parsing import SqlError, parse
from .queries import TABLE
from .scope import Field
from .writes import check_statement, refuse_unwritable


class StatementError(Exception):
    """What is wrong with a tool's SQL: in which of its statements, and at which offset."""

    def __init__(self, message: str, statement: int, offset: int) -> None:
        super().__init__(message)
        self.message, self.statement, self.offset = message, statement, offset


@contextmanager
def located_in(statement: int) -> Iterator[None]:
    try:
        yield
    except SqlError as error:
        raise StatementError(error.message, statement, error.offset) from None
    except Refused as error:
        reason = error.reason[0].lower() + error.reason[1:] if error.reason[1:2].islower() else error.reason
        raise StatementError(reason, statement, error.offset) from None
    except RecursionError:
        raise StatementError("the statement is nested too deeply", statement, 0) from None


@dataclass(frozen=True)
class Parameter:
    use: Use
    type: SqlType
    nullable: bool


@dataclass(frozen=True)
class Checked:
    """One statement."""

    text: str
    tree: exp.Expr
    columns: list[Field]

    @property
    def tables(self) -> list[tuple[Table, exp.Expr]]:
        """Each table that it names, with the node that does."""
        return [(node.meta[TABLE], node) for node in self.tree.find_all(exp.Table) if TABLE in node.meta]

    @property
    def writes(self) -> list[tuple[str, Table]]:
        """Each `insert`, `update` and `delete` in it, with its table. An upsert is both of the first two."""
        found = []
        for write in self.tree.find_all(exp.Insert, exp.Update, exp.Delete):
            conflict = write.args.get("conflict")
            verbs = [write.key, *(["update"] if conflict and conflict.expressions else [])]
            found += [(verb, target_of(write).meta[TABLE]) for verb in verbs]
        return found

    @property
    def gives_one_row(self) -> bool:
        """Whether it is an aggregate of all its rows, or selects from nothing."""
        if not isinstance(self.tree, exp.Select) or self.tree.args.get("group"):
            return False
        calls = (node for each in self.tree.expressions for node in each.walk(prune=has_rows_of_its_own))
        functions = (known.get(name) for name in filter(None, map(call_name, calls)) for known in FUNCTIONS.values())
        return not self.tree.args.get("from_") or any(each and each.is_aggregate for each in functions)

    @property
    def selects_all(self) -> bool:
        holder = self.tree.args.get("returning") or self.tree
        has_star = isinstance(holder, exp.Select | exp.Returning) and any(each.is_star for each in holder.expressions)
        return has_star and any(each.value.column for each in self.columns)

    @property
    def is_read_only(self) -> bool:
        return not self.writes and self.tree.find(exp.Lock) is None


def has_rows_of_its_own(node: exp.Expr) -> bool:
    return isinstance(node, exp.Window | exp.Query)


def check_statements(
    texts: Sequence[str], catalog: Catalog, declared: Mapping[str, Value], is_optional: Callable[[Use], bool]
) -> tuple[list[Checked], dict[str, Parameter]]:
    """Raises StatementError. `is_optional` says whether a parameter that isn't `declared` may be null."""
    trees = []
    for index, text in enumerate(texts):
        with located_in(index):
            trees.append(parse(text, catalog.dialect))
    # The first pass learns the parameters' types from the columns, and the second the columns' from the parameters.
    first = Parameters(declared)
    _check_all(texts, trees, catalog, first)
    parameters = {name: _settled(name, use, declared.get(name), is_optional) for name, use in first.uses.items()}
    return _check_all(texts, trees, catalog, Parameters(bound_values(parameters))), parameters


def check_writable(statements: Sequence[Checked], catalog: Catalog) -> None:
    """For statements that a person wrote. The generator's own give any column its default or its timestamp."""
    for index, each in enumerate(statements):
        with located_in(index):
            refuse_unwritable(each.tree, catalog)


def bound_values(parameters: Mapping[str, Parameter]) -> dict[str, Value]:
    return {name: Value(each.type, each.nullable) for name, each in parameters.items()}


def _check_all(texts: Sequence[str], trees: Sequence[exp.Expr], catalog: Catalog, known: Parameters) -> list[Checked]:
    checked = []
    for known.statement, (text, tree) in enumerate(zip(texts, trees, strict=True)):
        with located_in(known.statement):
            checked.append(Checked(text, tree, check_statement(tree, catalog, known)))
    return checked


def _settled(name: str, use: Use, declared: Value | None, is_optional: Callable[[Use], bool]) -> Parameter:
    use.settle(is_declared=declared is not None)
    item = declared.type.item if declared and declared.type else None
    needed = (use.type or item or types.TEXT).as_array() if use.is_list and (declared or use.type) else use.type
    if declared is None and use.column and use.column.type is None:
        needed = types.TEXT.as_array() if use.is_list else types.TEXT
    if declared is None:
        if needed is None:
            raise UnknownParameter(name, use)
        return Parameter(use, needed, is_optional(use))
    if needed is None and declared.type is None:
        return Parameter(use, types.TEXT if declared.adapts else types.JSONB, declared.nullable)
    if (bound := bound_type(declared.type, needed)) is None:
        assert declared.type and needed
        given = "a list" if declared.kind == "array" else f"of the type {declared.type.name}"
        raise StatementError(f"`:{name}` is {given}, but {needed.name} is needed here", use.statement, use.offset)
    return Parameter(use, bound, declared.nullable)


class UnknownParameter(StatementError):
    def __init__(self, name: str, use: Use) -> None:
        super().__init__(f"unknown parameter `:{name}`", use.statement, use.offset)
        self.name = name

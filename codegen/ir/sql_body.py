"""The `sql` body."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from ..json_schema.keywords import JsonObject, Schema
from ..runtime.db.types import Dialect
from .bodies import Body
from .expressions import Expression, Lookup, Text, Variable
from .tables import Table
from .types import ModelType
from .walking import find


@dataclass(frozen=True)
class CallerBinding(Expression):
    """One of the caller's values, in the form of what the statement compares it with."""

    name: str
    form: str


@dataclass(frozen=True)
class OneMore(Expression):
    """How many rows to fetch in order to know whether there are more than `count`."""

    count: Expression


@dataclass(frozen=True)
class Binding:
    """What a statement's numbered parameter is given."""

    name: str
    form: str
    """How the value is converted: see `runtime.db.values`."""
    value: Expression
    stored_in: tuple[tuple[Table, str], ...] = ()
    """The columns of the spec's own tables whose rules it must keep."""


@dataclass(frozen=True)
class ResultColumn:
    name: str
    form: str
    schema: Schema


@dataclass(frozen=True, kw_only=True)
class Statement:
    words: str
    """The statement as it was written, without its comments, its layout and the case of its words."""
    tool: str = field(compare=False)
    constant: str = field(compare=False)
    texts: Mapping[Dialect, str] = field(compare=False)
    """What each database is sent."""
    bindings: tuple[Binding, ...] = field(compare=False)
    columns: tuple[ResultColumn, ...] = field(compare=False)
    read_only: bool = field(compare=False)
    is_ordered: bool = field(compare=False)
    """Whether it settles which rows come first."""
    selects_all: bool = field(compare=False)
    """Whether its result has `*` of a table, and so follows that table's columns."""


@dataclass(frozen=True, kw_only=True)
class Sql(Body):
    kind = "sql"
    is_declared = True

    function: str = field(compare=False)
    input: ModelType = field(compare=False)
    query: tuple[Statement, ...]
    rows: Literal["many", "one"]
    max_rows: Expression
    missing: Text | None
    returns: Expression
    all_rows: bool
    used: tuple[Table, ...] = field(compare=False)
    writes: frozenset[str] = field(compare=False)
    """Which of `insert`, `update` and `delete` its statements do."""
    compared: Mapping[str, tuple[str, str]] = field(compare=False)
    """The table and column that each parameter is compared with, or stored in."""
    timeout: float | None = field(compare=False)

    @property
    def result_schema(self) -> JsonObject:
        return self.returns.schema if isinstance(self.returns.schema, dict) else {}

    @property
    def hints(self) -> dict[str, bool]:
        if all(each.read_only for each in self.query):
            return {"read_only": True, "open_world": False}
        destructive, idempotent = bool(self.writes - {"insert"}), self.writes <= {"delete"}
        return {"read_only": False, "open_world": False, "destructive": destructive, "idempotent": idempotent}

    @property
    def tables(self) -> tuple[Table, ...]:
        return self.used

    @property
    def named_tables(self) -> tuple[Table, ...]:
        return tuple(table for each in self.query for binding in each.bindings for table, _ in binding.stored_in)

    @property
    def stored(self) -> dict[str, tuple[str, str]]:
        bindings = (each for statement in self.query for each in statement.bindings if each.stored_in)
        return {each.name: (each.stored_in[0][0].name, each.stored_in[0][1]) for each in bindings}

    @property
    def matched(self) -> dict[str, tuple[str, str]]:
        tables = {table.name: table for table in self.used}
        return {
            name: (table, column)
            for name, (table, column) in self.compared.items()
            if name not in self.stored and (tables[table].columns[column].needs_value or column in tables[table].key)
        }

    @property
    def returns_row(self) -> bool:
        """Whether the result is the one row, as it is."""
        return isinstance(self.returns, Lookup) and self.returns.variable == "row" and not self.returns.path

    def reads(self, name: str) -> bool:
        """Whether `returns` uses the variable `row` or `result`."""
        lookups = (each.variable for each in find(self.returns, Lookup))
        return name in (*lookups, *(each.name for each in find(self.returns, Variable)))

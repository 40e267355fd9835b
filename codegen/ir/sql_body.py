"""The `sql` body."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from ..json_schema.keywords import JsonObject
from .bodies import Body
from .expressions import Expression, Lookup, Text, Variable
from .statements import Paging, Statement
from .tables import Table
from .types import ModelType
from .walking import find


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
    earlier_missing: tuple[Text | None, ...]
    """For each statement before the last, if any of them has a message."""
    page: Paging | None
    returns: Expression
    all_rows: bool
    used: tuple[Table, ...] = field(compare=False)
    writes: frozenset[str] = field(compare=False)
    """Which of `insert`, `update` and `delete` its statements do, or `call` for a function that writes."""
    stored_in: Mapping[str, tuple[str, str]] = field(compare=False)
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
    def statements(self) -> tuple[Statement, ...]:
        return self.query

    @property
    def stored(self) -> dict[str, tuple[str, str]]:
        return dict(self.stored_in)

    @property
    def matched(self) -> dict[str, tuple[str, str]]:
        tables = {table.name: table for table in self.used}
        return {
            name: (table, column)
            for name, (table, column) in self.compared.items()
            if name not in self.stored and (tables[table].columns[column].needs_value or column in tables[table].key)
        }

    def reads(self, name: str) -> bool:
        """Whether `returns` uses the variable `row` or `result`."""
        lookups = (each.variable for each in find(self.returns, Lookup))
        return name in (*lookups, *(each.name for each in find(self.returns, Variable)))

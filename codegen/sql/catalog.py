"""What the checker knows: the tables of a spec, and the facts that it works out about a value."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ..ir import Column, Table
from ..runtime.db import schema
from ..runtime.db.engines.base.translating import Typed
from ..runtime.db.types import BUILT_IN_OTHERS, SqlType


class Catalog(schema.Catalog[Table]):
    def __init__(
        self, dialect: str, tables: Iterable[Table], *, is_portable: bool = False, all_rows: bool | None = False
    ) -> None:
        """A portable statement is written for PostgreSQL, and must serve SQLite too.

        No rule binds `all_rows`. Where that is None it is not known yet, and whatever either way allows is accepted.
        """
        super().__init__(tables, dialect=dialect)
        self.is_portable = is_portable
        self.all_rows = all_rows
        # A spec gives a column of a domain the type that the domain is based on, so none of these is a domain.
        stored = (column.type for table in self for column in table.columns.values() if column.type)
        self._base_types = BUILT_IN_OTHERS | {(each.item or each).name for each in stored}

    def unless_domain(self, named: SqlType | None) -> SqlType | None:
        """A type that is known only by its name may be a domain, whose values are those of another type."""
        item = named and (named.item or named)
        if item is None or item.kind != "other" or item.name.lower().removeprefix("public.") in self._base_types:
            return named
        return item.as_array().as_array() if named and named.item else None


@dataclass(frozen=True)
class Value(Typed):
    """What the checker works out about an expression."""

    column: Column | None = None
    parameter: str | None = field(default=None, compare=False)
    """The parameter that it is."""
    is_literal: bool = field(default=False, compare=False)
    """Its type is only that of a literal, as `0` may stand among decimals and `'open'` for an enum's value."""

    @classmethod
    def of(cls, column: Column) -> "Value":
        return cls(column.type, column.nullable, column)

    def or_null(self) -> "Value":
        return replace(self, nullable=True)

    def settled(self) -> "Value":
        """The value as a column of a result, which no longer adapts."""
        return Value(self.type, self.nullable, self.column)

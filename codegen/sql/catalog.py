"""What the checker knows: the tables of a spec, and the facts that it works out about a value."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ..runtime.db.policy.catalog import ascii_lower
from ..runtime.db.types import BUILT_IN_OTHERS, SqlType

DEFAULT_SCHEMAS = {"postgresql": "public", "sqlite": "main"}


@dataclass(frozen=True)
class Column:
    table: str
    """The spec's name for its table."""
    name: str
    type: SqlType | None
    nullable: bool = True
    needs_value: bool = False
    """An INSERT that leaves it out would fail."""
    fill: str | None = field(default=None, compare=False)
    """In a spec's own table: the SQL of the value that an INSERT gives it, since the database has no default for it."""
    is_touched: bool = False
    """Every UPDATE sets it to its `fill`."""
    scale: int | None = None
    labels: tuple[str, ...] = field(default=(), compare=False)
    """The values of a PostgreSQL enum, which refuses any other."""
    caller_value: str | None = field(default=None, compare=False)
    """The name of the caller's value that a parent column holds, if it refers straight to an owner column."""


@dataclass(frozen=True)
class Table:
    name: str
    """The spec's name for it."""
    sql_name: str
    columns: tuple[Column, ...]
    schema: str | None = None
    scope: tuple[str, ...] = ()
    """In a spec's own table: the columns that were put before each of its unique sets."""
    unique: tuple[tuple[str, ...], ...] = ()

    @property
    def qualified_name(self) -> str:
        return f"{self.schema}.{self.sql_name}" if self.schema else self.sql_name


class Catalog:
    """The tables, under the names by which a statement in `dialect` may call them."""

    def __init__(self, dialect: str, tables: Iterable[Table], *, is_portable: bool = False) -> None:
        """A portable statement is written for PostgreSQL, and must serve SQLite too."""
        self.dialect = dialect
        self.is_portable = is_portable
        self.tables = {table.name: table for table in tables}
        self._by_name: dict[str, list[Table]] = {}
        for table in self.tables.values():
            self._by_name.setdefault(self.fold(table.sql_name), []).append(table)
        # A spec gives a column of a domain the type that the domain is based on, so none of these is a domain.
        stored = (column.type for table in self.tables.values() for column in table.columns if column.type)
        self._base_types = BUILT_IN_OTHERS | {(each.item or each).name for each in stored}

    def unless_domain(self, named: SqlType | None) -> SqlType | None:
        """A type that is known only by its name may be a domain, whose values are those of another type."""
        item = named and (named.item or named)
        if item is None or item.kind != "other" or item.name.lower().removeprefix("public.") in self._base_types:
            return named
        return item.as_array().as_array() if named and named.item else None

    def fold(self, name: str) -> str:
        """The spelling by which the database compares a name. SQLite ignores the case of ASCII letters."""
        return ascii_lower(name) if self.dialect == "sqlite" else name

    def find(self, name: str, schema: str | None) -> Table | None:
        named, default = self._by_name.get(self.fold(name), []), DEFAULT_SCHEMAS[self.dialect]
        in_schema = (table for table in named if (table.schema or default) == self.fold(schema or default))
        return next(in_schema, None)


@dataclass(frozen=True)
class Value:
    """What is known of an expression. A type is right or absent, and a value is nullable unless it provably isn't."""

    type: SqlType | None = None
    nullable: bool = True
    column: Column | None = None
    """The column whose values it has, unchanged."""
    adapts: bool = False
    """It takes its type from where it stands, as NULL and a quoted literal do."""
    parameter: str | None = field(default=None, compare=False)
    """The parameter that it is."""

    @classmethod
    def of(cls, column: Column) -> "Value":
        return cls(column.type, column.nullable, column)

    @property
    def kind(self) -> str | None:
        return self.type.kind if self.type else None

    def or_null(self) -> "Value":
        return replace(self, nullable=True)

    def settled(self) -> "Value":
        """The value as a column of a result, which no longer adapts."""
        return Value(self.type, self.nullable, self.column)

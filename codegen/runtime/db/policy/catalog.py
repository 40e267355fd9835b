"""A plain description of a database: its tables, and whose their rows are. Names are as the database has them."""

from dataclasses import dataclass
from typing import NamedTuple


class TableName(NamedTuple):
    name: str
    schema: str | None = None
    """None stands for the default schema."""

    def __str__(self) -> str:
        return self.name if self.schema is None else f"{self.schema}.{self.name}"


@dataclass(frozen=True)
class Column:
    name: str
    nullable: bool = True
    has_default: bool = False
    """Whether the database itself gives it a value when an INSERT leaves it out."""
    max_length: int | None = None
    """A limit to enforce on SQLite, which ignores the length in a column's type."""


@dataclass(frozen=True)
class ForeignKey:
    columns: tuple[str, ...]
    target: TableName
    target_columns: tuple[str, ...]
    on_delete: str | None = None
    """As in SQL: `CASCADE`, `SET NULL` and so on."""
    on_update: str | None = None


@dataclass(frozen=True)
class Owner:
    column: str
    value: str = "id"
    """The caller's value that the column holds: `org` for `$caller.org`."""


@dataclass(frozen=True)
class Table:
    """A table or a view. It is shared unless it has an owner or a parent."""

    name: TableName
    columns: tuple[Column, ...] = ()
    owner: Owner | None = None
    parent: ForeignKey | None = None
    """The reference through which the table is owned. It need not be repeated in `foreign_keys`."""
    foreign_keys: tuple[ForeignKey, ...] = ()
    unique: tuple[tuple[str, ...], ...] = ()
    """The primary key and every other unique set of columns."""

    @property
    def is_owned(self) -> bool:
        return self.owner is not None or self.parent is not None

    @property
    def references(self) -> tuple[ForeignKey, ...]:
        """Every foreign key, the parent included."""
        if self.parent is None or self.parent in self.foreign_keys:
            return self.foreign_keys
        return (self.parent, *self.foreign_keys)

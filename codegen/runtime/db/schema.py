"""The description of a spec's tables, for the generator and the runtime alike. A package's `catalog.py` holds one."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, TypeVar

from . import engines, types
from .types import SqlType

Action = Literal["restrict", "cascade", "set_null"]
Operation = Literal["read", "insert", "update", "check", "delete"]
"""`update` says which rows an update reaches, and `check` what it may make of them."""

# The databases that a spec's own tables are served on. A statement for both is written for the first.
PORTABLE = engines.ENGINES[:2]

# The type in which a spec's own table holds each kind of column.
STORED_AS = {
    "string": types.TEXT,
    "integer": types.BIGINT,
    "number": types.DOUBLE,
    "decimal": types.NUMERIC,
    "boolean": types.BOOLEAN,
    "uuid": types.UUID,
    "date": types.DATE,
    "date-time": types.TIMESTAMPTZ,
    "binary": types.BYTEA,
    "array": types.JSONB,
    "object": types.JSONB,
}


@dataclass(frozen=True)
class Column:
    name: str
    kind: str = "string"
    """The spec's type, or the format that stands for one: `uuid`, `date` or `date-time`."""
    rules: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """The JSON Schema that a stored value must meet, beyond its type."""
    nullable: bool = False
    default: Any = field(default=None, hash=False)
    """What Toolspec stores when an insert leaves it out. None if there is none."""
    is_generated: bool = False
    """Whether its value is always made for it, as that of an integer key or a timestamp is."""
    auto: Literal["create", "update"] | None = None
    blank: bool = True
    scale: int | None = None
    """For a decimal of a spec's own table: its digits after the point."""
    max_bytes: int | None = field(default=None, compare=False)
    """For indexed text: the most that an index entry holds."""
    sql_type: str | None = None
    """In an external table: the database's name for its type."""
    stored: SqlType | None = field(default=None, compare=False)
    """That type, if it says anything of the values."""
    fields: types.Fields = ()
    has_default: bool = False
    """Whether the external database gives it a value."""
    is_computed: bool = False
    """Whether that database works it out from other columns, at each update too."""
    hidden: bool = False
    """Only rules, and tools with `all_rows`, may read it."""
    writable: bool = True
    any_row: bool = False
    """As a foreign key, it may refer to a row that the caller can't read."""

    @property
    def type(self) -> SqlType | None:
        return STORED_AS[self.kind] if self.sql_type is None else self.stored

    @property
    def is_json(self) -> bool:
        return self.kind in ("array", "object")

    @property
    def needs_value(self) -> bool:
        return not (self.is_generated or self.has_default or self.nullable or self.default is not None)

    @property
    def labels(self) -> tuple[str, ...]:
        """The values of an enum type, which refuses any other."""
        is_enum = self.stored and self.stored.kind == "other" and self.stored.name not in types.BUILT_IN_OTHERS
        return tuple(each for each in self.rules.get("enum", ()) if isinstance(each, str)) if is_enum else ()


@dataclass(frozen=True)
class ForeignKey:
    columns: tuple[str, ...]
    table: str
    """The spec's name for the other table."""
    targets: tuple[str, ...]
    """The columns of the other table."""
    on_delete: Action = "restrict"
    on_update: Action = "restrict"


@dataclass(frozen=True)
class CallerParameter:
    """One of the caller's values, as a statement takes it. `policy.callers.caller_value` gives the value."""

    name: str
    """`org` for `:caller.org`."""
    type: SqlType
    is_optional: bool = False
    """A caller who lacks the value has NULL or an empty list, and is not refused."""
    labels: tuple[str, ...] = ()
    """The values of its enum type."""

    @property
    def is_list(self) -> bool:
        return self.type.kind == "array"

    @property
    def form(self) -> str:
        """How its value is sent: see `values`."""
        kind = (self.type.item or self.type).kind
        return (kind if kind in ("integer", "uuid", "boolean") else "string") + "[]" * self.is_list


@dataclass(frozen=True)
class Rule:
    """A condition on a row."""

    text: str
    """As the spec has it."""
    sql: Mapping[str, str] = field(default_factory=dict, compare=False)
    """For each dialect: the text with `:row` for the row, and `:t1`, `:t2`… for its aliases. Empty for `true`."""
    callers: Mapping[str, CallerParameter] = field(default_factory=dict, compare=False)
    """The other parameters of that text."""
    tables: tuple[str, ...] = field(default=(), compare=False)
    """The tables that it reads, through `can_read` and `can_write` too."""


EVERY_ROW = Rule("true")


@dataclass(frozen=True)
class Access:
    """The rule for each operation. One that has none is refused."""

    read: Rule | None = None
    insert: Rule | None = None
    update: Rule | None = None
    check: Rule | None = None
    delete: Rule | None = None
    by_database: bool = False
    """The database's own policies decide."""

    @property
    def rules(self) -> list[Rule]:
        return list(filter(None, (self.read, self.insert, self.update, self.check, self.delete)))

    def rule(self, operation: Operation) -> Rule | None:
        found: Rule | None = EVERY_ROW if self.by_database else getattr(self, operation)
        return found


@dataclass(frozen=True)
class RowSecurity:
    """What each transaction takes, so that the database's own policies know the caller."""

    role: str
    settings: Mapping[str, str] = field(hash=False)
    """By name, in lower case: `$caller.NAME`, or plain text."""


@dataclass(frozen=True)
class Table:
    """A table or a view. Every caller may do anything with its rows, unless it has an owner, a parent or `access`."""

    name: str
    """The spec's name for it."""
    sql_name: str
    """Its name in the database."""
    label: str
    """What messages call a row."""
    columns: Mapping[str, Column]
    schema: str | None = None
    key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    unique: tuple[tuple[str, ...], ...] = ()
    """In an owned table of a spec's own, each starts with its `scope`, or a refusal would tell of another's row."""
    checks: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The message for each check constraint, by its name."""
    owner: str | None = None
    """The column that holds the caller."""
    owner_value: str = "id"
    """Which of the caller's values the owner column holds."""
    parent: ForeignKey | None = None
    """Leads to the row whose owner also owns this one."""
    access: Access | None = None
    fill: Literal["first_call"] | None = None
    is_external: bool = False
    is_view: bool = False
    is_closed: bool = False
    """The spec doesn't say whose its rows are, so only a tool with `all_rows` may use it."""

    @property
    def full_name(self) -> str:
        """Its name with its schema, which is also its key in SQLAlchemy's metadata."""
        return f"{self.schema}.{self.sql_name}" if self.schema else self.sql_name

    @property
    def place(self) -> tuple[str | None, str]:
        """Its schema and its name, as reflection has them."""
        return (None if self.schema == "public" else self.schema, self.sql_name)

    @property
    def shows_all_rows(self) -> bool:
        return not (self.scope or self.is_closed) and (self.access is None or self.access.read == EVERY_ROW)

    @property
    def scope(self) -> tuple[str, ...]:
        """The columns through which its rows are owned. Only a table with an owner or a parent has any."""
        return (self.owner,) if self.owner else self.parent.columns if self.parent else ()

    @property
    def unique_sets(self) -> tuple[tuple[str, ...], ...]:
        """The key, and every other unique set of columns."""
        return tuple(filter(None, (self.key, *self.unique)))

    @property
    def is_open(self) -> bool:
        """Whether every caller may do anything with every row and column."""
        limits_columns = any(column.hidden or not column.writable for column in self.columns.values())
        return not (self.scope or self.access or self.is_closed or limits_columns)

    def restricts(self, operation: Operation) -> bool:
        """Whether a caller may be able to read a row, and yet be refused this operation on it."""
        access = self.access
        return access is not None and (access.by_database or access.rule(operation) not in (access.read, EVERY_ROW))

    def may_look_up(self, key: ForeignKey, target: Table) -> bool:
        """Whether a foreign key needs a row that the caller can read, and a confined query can look for that row."""
        is_readable = not target.is_closed and (target.access is None or target.access.rule("read") is not None)
        hides_key = any(target.columns[name].hidden for name in key.targets)
        return is_readable and not hides_key and not any(self.columns[name].any_row for name in key.columns)

    def foreign_key(self, column: str) -> ForeignKey | None:
        """The foreign key that a column is, or is a part of."""
        return next((each for each in self.foreign_keys if column in each.columns), None)

    def constraint_name(self, prefix: str, parts: Iterable[str]) -> str:
        """For a spec's own table. Names are unique in a whole database, and PostgreSQL cuts them at 63 bytes."""
        name = f"{prefix}_{self.name}__{'__'.join(parts)}"
        return name if len(name) <= 63 else f"{name[:54]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def by_name(*columns: Column) -> dict[str, Column]:
    return {column.name: column for column in columns}


T_co = TypeVar("T_co", bound=Table, covariant=True)


class Catalog(Generic[T_co]):
    """All that a statement may name, and how one kind of database reads those names."""

    def __init__(
        self,
        tables: Iterable[T_co] = (),
        *,
        functions: Iterable[str] = (),
        dialect: str = PORTABLE[0],
        default_schema: str | None = None,
        row_security: RowSecurity | None = None,
    ) -> None:
        """`functions` are the database's own that are declared to read no table with a rule."""
        self.tables: Mapping[str, T_co] = {table.name: table for table in tables}
        self.dialect = dialect
        self.syntax = engines.dialect(dialect)
        self.fold = self.syntax.fold
        self._listed = tuple(functions)
        self._default_schema = default_schema or self.syntax.default_schema
        in_full = (f"{self._default_schema}.{name}" for name in self._listed if "." not in name)
        self.functions = frozenset(map(self.fold, (*self._listed, *in_full)))
        self.row_security = row_security
        self._by_place = {self._place(table.sql_name, table.schema): table for table in self}

    def __iter__(self) -> Iterator[T_co]:
        return iter(self.tables.values())

    def on(self, dialect: str, default_schema: str | None = None) -> Catalog[T_co]:
        """The same tables in this kind of database."""
        return Catalog(
            self, functions=self._listed, dialect=dialect, default_schema=default_schema, row_security=self.row_security
        )

    def find(self, name: str, schema: str | None = None) -> T_co | None:
        """The table that a statement means by this name."""
        return self._by_place.get(self._place(name, schema))

    def _place(self, name: str, schema: str | None) -> tuple[str, str]:
        return self.fold(schema or self._default_schema), self.fold(name)


def without_rules(table: Table) -> Table:
    """The table as `all_rows` has it. Confining a write to it adds only the checks on its values."""
    columns = {name: replace(each, hidden=False, writable=True) for name, each in table.columns.items()}
    return replace(table, columns=columns, foreign_keys=(), owner=None, parent=None, access=None, is_closed=False)

"""The keys under `tables`."""

from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema

from .base import Count, Number, Part, Schema, SqlName

Action = Literal["restrict", "cascade", "set_null"]
Columns = Annotated[list[str], Field(min_length=1)]

# `analysis.access` checks it.
_RULE = {"type": ["string", "boolean"]}
_UPDATE = {"type": "object", "properties": {"using": _RULE, "check": _RULE}, "additionalProperties": False}
_RULES = {**dict.fromkeys(("read", "write", "insert", "delete"), _RULE), "update": {"anyOf": [_RULE, _UPDATE]}}
_ACCESS = {"anyOf": [{"const": "database"}, {"type": "object", "properties": _RULES, "additionalProperties": False}]}


class Column(Part):
    """A column: a small JSON Schema, and how it is stored."""

    type: Literal["string", "integer", "number", "decimal", "boolean", "binary", "array", "object"] | None = None
    """May be left out of a column that `references` a table. A `binary` value travels as base64 text."""
    sql_type: str | None = None
    """In an external table: the database's own type. With `type: string`, any column travels as text."""
    fields: list[str | list[Any]] = []
    """In an external table: the types of a composite type's fields. A field that is composite has a list."""
    has_default: bool = False
    """In an external table: the database gives it a value when an insert leaves it out."""
    computed: bool = False
    """In an external table: it is a generated column, which the database works out from the others."""
    description: str | None = None
    format: str | None = None
    """`uuid`, `date` and `date-time` choose the column's type; any other is only published."""
    enum: Annotated[list[Any], Field(min_length=1)] | None = None
    pattern: str | None = None
    minLength: Count | None = None
    maxLength: Annotated[int, Field(ge=1, le=10_000_000)] | None = None
    minimum: Number | None = None
    maximum: Number | None = None
    exclusiveMinimum: Number | None = None
    exclusiveMaximum: Number | None = None
    items: Schema = None
    maxItems: Count | None = None
    scale: Annotated[int, Field(ge=0, le=12)] = 2
    """A decimal's digits after the point."""
    default: Any = None
    key: bool = False
    """The primary key, or a part of it. A lone integer or UUID key is made for each new row."""
    nullable: bool = False
    blank: bool = True
    """With false, text of nothing but white space is refused."""
    hidden: bool = False
    """No tool can return it, or filter, sort or join on it. Access rules see it, and so does a tool with `all_rows`."""
    writable: bool = True
    """With false, only a tool with `all_rows` can set it."""
    auto: Literal["create", "update"] | None = None
    """Holds the time at which the row was created, or last written."""
    unique: bool = False
    """In an owned table: among one owner's, or one parent's, rows."""
    index: bool = False
    references: str | None = None
    """The table whose key this column holds."""
    any_row: bool = False
    """The foreign key may name a row that the caller can't read."""
    on_delete: Action = "restrict"
    on_update: Action = "restrict"
    """In an external table: what the database does when the other row's key changes."""
    renamed_from: SqlName | None = None
    renamed_values: dict[str, str] = {}
    """For values of the `enum`: the former value, which a migration replaces in the stored rows."""


class ForeignKey(Part):
    """A foreign key of several columns, or one that leads to other columns than a key."""

    columns: Columns
    references: str
    to: Columns | None = None
    """The other table's columns. Default: its key."""
    on_delete: Action = "restrict"
    on_update: Action = "restrict"


class Table(Part):
    """A table. It has exactly one of `owner`, `parent`, `shared` and `access`."""

    description: str | None = None
    label: Annotated[str, Field(min_length=1)] | None = None
    """What messages call a row, and the name of its class. Default: the table's name in the singular."""
    owner: Annotated[str | dict[str, str] | None, WithJsonSchema({"type": ["string", "object"]})] = None
    """The column that holds the caller's id. `{org_id: $caller.org}` names a column that holds another value."""
    parent: Annotated[str | Columns | None, WithJsonSchema({"type": ["string", "array"]})] = None
    """The column, or the columns, of the foreign key to the row whose owner also owns this one."""
    shared: bool = False
    """Every caller sees and changes every row."""
    access: Annotated[Any, WithJsonSchema(_ACCESS)] = None
    """A SQL condition on the row, or `true`, for each of `read`, `insert`, `update` and `delete`. `write` gives the
    last three. An operation with no rule is refused. `database` leaves the rows to the database's own policies."""
    fill: Literal["first_call"] | None = None
    """A caller's first call makes their row. The table's key must be its owner."""
    name: str | None = None
    """For an external table: its name in the database, where that isn't its name here."""
    schema_: str | None = Field(default=None, alias="schema")
    """For an external table: its schema, unless that is `public`."""
    view: bool = False
    """The external table is a view."""
    columns: dict[str, Column]
    foreign_keys: list[ForeignKey] = []
    unique: list[Columns] = []
    indexes: list[Columns] = []
    renamed_from: SqlName | None = None

"""Print the columns and constraints of SQLModel tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .. import ir
from .quoting import literal


@dataclass(frozen=True)
class _Kind:
    annotation: str
    sql_type: str
    constructor: str | None = None
    """Makes a value from the text that a spec writes."""


_KINDS = {
    "string": _Kind("str", "columns.Text({length})"),
    "uuid": _Kind("uuid.UUID", "sa.Uuid", "uuid.UUID"),
    "date": _Kind("dt.date", "sa.Date", "dt.date.fromisoformat"),
    "date-time": _Kind("dt.datetime", "columns.Timestamp", "dt.datetime.fromisoformat"),
    "integer": _Kind("int", "columns.Integer"),
    "number": _Kind("float", "sa.Double"),
    "decimal": _Kind("decimal.Decimal", "columns.Fixed({scale})", "decimal.Decimal"),
    "boolean": _Kind("bool", "sa.Boolean"),
    "binary": _Kind("columns.Bytes", "columns.Binary"),
    "array": _Kind("list[Any]", "columns.Json"),
    "object": _Kind("dict[str, Any]", "columns.Json"),
}
ACTIONS = {"cascade": "CASCADE", "set_null": "SET NULL"}
# For each bound: the comparison that keeps it, and the words for breaking it.
_CHECKS = {
    "minimum": (">=", "below"),
    "maximum": ("<=", "above"),
    "exclusiveMinimum": (">", "to or below"),
    "exclusiveMaximum": ("<", "to or above"),
}


@dataclass(frozen=True)
class Check:
    """A bound that the database enforces."""

    name: str
    column: str
    operator: str
    bound: float
    message: str


def typed_literal(column: ir.Column, value: object) -> str:
    """A value from the spec, in the column's Python type."""
    constructor = _KINDS[column.kind].constructor
    if constructor is None:
        return literal(value)
    return f"{constructor}({literal(str(value).upper() if column.kind == 'date-time' else str(value))})"


def column_annotation(column: ir.Column) -> str:
    return _KINDS[column.kind].annotation + (" | None" if column.nullable else "")


def field_default(column: ir.Column, table: ir.Table) -> str | None:
    """The argument that gives the class's field its default, if it has one."""
    if factory := _factory(column, table):
        return f"default_factory={factory}"
    if column.default is not None:
        return f"default={typed_literal(column, column.default)}"
    # The session fills in the owner, and the database an integer key.
    return "default=None" if column.nullable or column.name == table.owner or column.is_generated else None


def column_arguments(column: ir.Column, table: ir.Table) -> Iterator[str]:
    """The arguments of `sa.Column`."""
    yield literal(column.name)
    yield _KINDS[column.kind].sql_type.format(length=column.schema.get("maxLength", ""), scale=column.scale)
    for key in table.foreign_keys:
        if key.columns == (column.name,):
            target, name = f"{key.table}.{key.targets[0]}", table.constraint_name("fk", key.columns)
            yield f"sa.ForeignKey({literal(target)}, name={literal(name)}{_on_delete(key)})"
    if column.name in table.key:
        yield "primary_key=True"
        if column.kind == "integer" and not _is_made(column, table):
            yield "autoincrement=False"
    elif not column.nullable:
        yield "nullable=False"
    if default := _factory(column, table) or (column.default is not None and typed_literal(column, column.default)):
        yield f"default={default}"
    if column.auto == "update":
        yield "onupdate=columns.now"
    if info := column_info(column):
        yield f"info={literal(info)}"


def composite_foreign_keys(table: ir.Table) -> Iterator[str]:
    for key in (key for key in table.foreign_keys if len(key.columns) > 1):
        targets, name = [f"{key.table}.{each}" for each in key.targets], table.constraint_name("fk", key.columns)
        arguments = f"{literal(list(key.columns))}, {literal(targets)}, name={literal(name)}{_on_delete(key)}"
        yield f"sa.ForeignKeyConstraint({arguments})"


def _on_delete(key: ir.ForeignKey) -> str:
    return f", ondelete={literal(ACTIONS[key.on_delete])}" if key.on_delete in ACTIONS else ""


def table_options(table: ir.Table) -> dict[str, Any]:
    info = {
        "label": table.label,
        "owner": table.owner,
        "owner_value": table.owner_value != "id" and table.owner_value,
        "parent": table.parent and (table.scope[0] if len(table.scope) == 1 else list(table.scope)),
        "fill": table.fill,
        "renamed_from": table.renamed_from,
    }
    options: dict[str, object] = {"info": {key: value for key, value in info.items() if value}}
    if any(table.columns[name].kind == "integer" and _is_made(table.columns[name], table) for name in table.key):
        options["sqlite_autoincrement"] = True  # Or SQLite would use the top id again.
    return options


def hidden_columns(table: ir.Table) -> dict[str, str]:
    """By attribute. An object can't be without its key."""
    return {each.attribute: name for name, each in table.columns.items() if each.hidden and name not in table.key}


def checks(table: ir.Table) -> Iterator[Check]:
    for column in table.columns.values():
        for word, (operator, past) in _CHECKS.items():
            if word in column.schema:
                name, bound = table.constraint_name("ck", (column.name, word.lower())), column.schema[word]
                yield Check(name, column.name, operator, bound, f"{column.name} can't go {past} {bound}")


def _is_made(column: ir.Column, table: ir.Table) -> bool:
    return column.is_generated and column.name != table.owner


def _factory(column: ir.Column, table: ir.Table) -> str | None:
    if column.auto:
        return "columns.now"
    return "uuid.uuid4" if column.kind == "uuid" and _is_made(column, table) else None


def column_info(column: ir.Column) -> dict[str, Any]:
    """What migrations and `verify` need to know, beyond the SQL type."""
    rules = {key: value for key, value in column.rules.items() if key != "maxLength"}
    info: dict[str, object] = {"rules": rules} if rules else {}
    if not column.blank:
        info["blank"] = False
    if column.renamed_from:
        info["renamed_from"] = column.renamed_from
    if column.renamed_values:
        info["renamed_values"] = column.renamed_values
    return info


FILTERS = (
    column_annotation,
    composite_foreign_keys,
    field_default,
    column_arguments,
    table_options,
    checks,
    hidden_columns,
)

"""A table as its record describes it: the same on both databases, and with what a catalogue can't tell."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql import visitors

from ...data import JsonObject, to_data

_KINDS = (
    (sa.Uuid, "uuid"),
    (sa.String, "text"),
    (sa.Boolean, "boolean"),
    (sa.Integer, "integer"),
    (sa.Float, "number"),
    (sa.Numeric, "decimal"),
    (sa.DateTime, "date-time"),
    (sa.Date, "date"),
    (sa.LargeBinary, "binary"),
    (sa.JSON, "json"),
)

Rule = sa.Index | sa.Constraint


def shape(table: sa.Table) -> JsonObject:
    described = {
        "columns": {column.name: _column(column) for column in table.columns},
        "rules": {name: _rule(rule) for name, rule in rules(table).items()},
        "key": [column.name for column in table.primary_key],
        "numbered": table.autoincrement_column is not None,
        **{word: table.info[word] for word in ("owner", "owner_value", "parent", "renamed_from") if word in table.info},
    }
    data: JsonObject = to_data(described)
    return data


def rules(table: sa.Table) -> dict[str, Rule]:
    """The table's indexes and constraints, its key aside, by name."""
    found: list[Rule] = [*table.indexes, *(each for each in table.constraints if each is not table.primary_key)]
    return dict(sorted(((str(rule.name), rule) for rule in found if rule.name), key=lambda pair: pair[0]))


def describe_rule(table: str, meaning: JsonObject) -> str:
    if meaning["kind"] == "check":
        return f"the check on {table} that {meaning['condition']}"
    kind = "unique constraint" if meaning["kind"] == "unique" else meaning["kind"]
    return f"the {kind} on {table} ({', '.join(meaning['columns'])})"


def _column(column: sa.Column[Any]) -> JsonObject:
    stored = column.type.impl_instance if isinstance(column.type, sa.TypeDecorator) else column.type
    kind = next((name for base, name in _KINDS if isinstance(stored, base)), type(stored).__name__.lower())
    limits, default = column.info.get("rules", {}), column.default
    described = {
        "kind": limits.get("type", kind) if kind == "json" else kind,
        "length": getattr(stored, "length", None),
        "scale": getattr(stored, "scale", None),
        "nullable": column.nullable,
        "default": default.arg if isinstance(default, sa.ColumnDefault) and default.is_scalar else None,
        # Results are held to these two, so every stored row has to meet them.
        "enum": limits.get("enum"),
        "items": limits.get("items"),
        "renamed_from": column.info.get("renamed_from"),
        "renamed_values": column.info.get("renamed_values"),
    }
    return {word: value for word, value in described.items() if value is not None}


def _rule(rule: Rule) -> JsonObject:
    if isinstance(rule, sa.CheckConstraint):
        condition = str(rule.sqltext.compile(compile_kwargs={"literal_binds": True}))
        named = {each.name for each in visitors.iterate(rule.sqltext) if isinstance(each, sa.ColumnClause)}
        return {"kind": "check", "columns": sorted(named), "condition": condition}
    assert isinstance(rule, sa.Index | sa.schema.ColumnCollectionConstraint)
    columns = [column.name for column in rule.columns]
    if isinstance(rule, sa.ForeignKeyConstraint):
        target = rule.referred_table.name
        return {"kind": "foreign key", "columns": columns, "table": target, "on_delete": rule.ondelete}
    if isinstance(rule, sa.Index):
        return {"kind": "index", "columns": columns, "unique": bool(rule.unique)}
    return {"kind": "unique", "columns": columns}

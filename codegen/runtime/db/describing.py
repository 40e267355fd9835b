"""Describe SQLAlchemy's tables to the isolation code, which knows nothing of SQLAlchemy."""

import sqlalchemy as sa

from .ownership import parent_key
from .policy.catalog import Column, ForeignKey, Owner, Table, TableName


def table_name(table: sa.Table) -> TableName:
    return TableName(table.name, table.schema)


def describe(table: sa.Table) -> Table:
    keys = [_foreign_key(each) for each in sorted(table.foreign_key_constraints, key=lambda each: [*each.column_keys])]
    parent = parent_key(table)
    return Table(
        table_name(table),
        tuple(map(_column, table.columns)),
        owner=Owner(table.info["owner"], table.info.get("owner_value", "id")) if "owner" in table.info else None,
        parent=None if parent is None else _foreign_key(parent),
        foreign_keys=tuple(keys),
        unique=_unique_columns(table),
    )


def _column(column: sa.Column[object]) -> Column:
    length = column.type.length if isinstance(column.type, sa.String) else None
    return Column(column.name, bool(column.nullable), column.server_default is not None, length)


def _foreign_key(key: sa.ForeignKeyConstraint) -> ForeignKey:
    columns = tuple(each.parent.name for each in key.elements)
    targets = tuple(each.column.name for each in key.elements)
    return ForeignKey(columns, table_name(key.referred_table), targets, key.ondelete, key.onupdate)


def _unique_columns(table: sa.Table) -> tuple[tuple[str, ...], ...]:
    rules: list[sa.PrimaryKeyConstraint | sa.UniqueConstraint | sa.Index] = [table.primary_key]
    rules += [each for each in table.constraints if isinstance(each, sa.UniqueConstraint)]
    rules += [each for each in table.indexes if each.unique]
    return tuple(sorted(tuple(column.name for column in rule.columns) for rule in rules if len(rule.columns)))

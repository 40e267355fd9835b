"""A throwaway copy of an external database's schema, built from the spec, for a package's tests.

A view becomes a table, so that a test can give it rows. Checks, triggers and functions aren't known, so aren't copied.
"""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from ..db import engines
from ..db.engines.base.testing import Testing
from ..db.orm import standalone_engine
from ..db.policy.lexer import quote_name, quote_text
from ..db.row_security import policies_of
from ..db.types import SqlType
from .samples import sample_text


def testing_of(dialect: str) -> Testing:
    found: Testing = engines.part(dialect, "testing").TESTING
    return found


def create_copy(url: str, metadata: sa.MetaData) -> None:
    """Create the tables in an empty database."""
    engine = standalone_engine(engines.for_url(url))
    try:
        with engine.begin() as db:
            for statement in (*_statements(list(metadata.tables.values()), db.dialect.name), *_policies(metadata)):
                db.exec_driver_sql(statement, execution_options={"no_parameters": True})
    finally:
        engine.dispose()


def _policies(metadata: sa.MetaData) -> Iterator[str]:
    """The real policies aren't known, so the role gets one that lets every row pass."""
    catalog = metadata.info["catalog"]
    if catalog.row_security is not None:
        tables = {table.place: bool(table.access and table.access.by_database) for table in catalog}
        yield from policies_of(catalog.dialect).in_a_copy(catalog.row_security.role, tables)


def _statements(tables: list[sa.Table], dialect: str) -> Iterator[str]:
    testing = testing_of(dialect)
    yield from testing.before_tables(tables)
    for table in tables:
        parts = [_column(column, dialect) for column in table.columns]
        parts += [f"PRIMARY KEY {_names(table.primary_key)}"] if table.primary_key else []
        parts += [f"UNIQUE {_names(each)}" for each in table.constraints if isinstance(each, sa.UniqueConstraint)]
        parts += [] if testing.adds_foreign_keys_later else _foreign_keys(table, testing)
        yield f"CREATE TABLE {_name(table)} ({', '.join(parts)})"
    for table in tables if testing.adds_foreign_keys_later else ():
        yield from (f"ALTER TABLE {_name(table)} ADD {key}" for key in _foreign_keys(table, testing))


def _column(column: sa.Column[Any], dialect: str) -> str:
    testing, stored = (
        testing_of(dialect),
        engines.dialect(dialect).parse_type(column.info["sql_type"]) if column.info["sql_type"] else None,
    )
    parts = [quote_name(column.name), testing.type_in_copy(column), "" if column.nullable else "NOT NULL"]
    if column.server_default is not None:
        parts.append(_default(column, stored, testing))
    return " ".join(filter(None, parts))


def _default(column: sa.Column[Any], stored: SqlType | None, testing: Testing) -> str:
    """The spec says only that there is a default, so any value of the type stands in. A key's are all different."""
    kind = stored and stored.kind
    if column.foreign_keys and column.nullable:
        return ""
    if kind == "integer" and column.primary_key:
        return testing.numbered_key
    if kind == "uuid" or (kind == "string" and column.primary_key):
        return testing.random_default
    if kind in ("boolean", "binary"):
        return "DEFAULT false" if kind == "boolean" else testing.empty_bytes_default
    text = next(iter(column.info.get("rules", {}).get("enum", ())), None) or sample_text(stored) or ""
    return testing.text_default.format(quote_text(text.replace("T", " ") if kind == "local-date-time" else str(text)))


def _foreign_keys(table: sa.Table, testing: Testing) -> list[str]:
    keys = []
    for key in sorted(table.foreign_key_constraints, key=lambda key: list(key.column_keys)):
        target, targets = key.referred_table, [each.column for each in key.elements]
        unique = (
            each for each in target.constraints if isinstance(each, sa.UniqueConstraint | sa.PrimaryKeyConstraint)
        )
        is_same_type = all(type(each.parent.type) is type(each.column.type) for each in key.elements)
        if is_same_type and any({column.name for column in targets} == set(each.columns.keys()) for each in unique):
            actions = "".join(
                f" ON {event} {action}"
                for event, action in (("DELETE", key.ondelete), ("UPDATE", key.onupdate))
                if action
            )
            own = _names([each.parent for each in key.elements])
            keys.append(f"FOREIGN KEY {own} REFERENCES {_name(target)} {_names(targets)}{actions} {testing.deferred}")
    return keys


def _name(table: sa.Table) -> str:
    return ".".join(quote_name(part) for part in (table.schema, table.name) if part)


def _names(columns: Any) -> str:
    return f"({', '.join(quote_name(column.name) for column in columns)})"

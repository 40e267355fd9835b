"""Put rows into a test's database, and read them back."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, cast

import sqlalchemy as sa
from pydantic import TypeAdapter

from ..auth.principal import Principal
from ..data import JsonObject, to_data
from ..db.columns import Binary, spec_name
from ..db.database import Database
from ..db.external import Converted
from .external import testing_of

Rows = Mapping[str, Sequence[JsonObject]]


def insert(database: Database, rows: Rows) -> None:
    """Insert the rows as they are. A table that callers fill gets the owners that the others name."""
    database.prepare()
    filled = [table for table in database.metadata.sorted_tables if table.info.get("fill")]
    with database.engine.begin() as db:
        testing_of(db.dialect.name).allow_any_order(db)
        for table in database.metadata.sorted_tables:
            for row in rows.get(spec_name(table), ()):
                for users in filled if "owner" in table.info and table not in filled else ():
                    _add_owner(db, users, table, row)
                db.execute(_insertion(table), {name: _typed(table.c[name], value) for name, value in row.items()})
                if (key := _numbered_key(table)) is not None and key.name in row:
                    testing_of(db.dialect.name).number_after_rows(db, key)


def clear(database: Database) -> None:
    """Remove every row, and start the numbering of keys again."""
    database.prepare()
    with database.engine.begin() as db:
        testing_of(db.dialect.name).allow_any_order(db)
        for table in reversed(database.metadata.sorted_tables):
            db.execute(table.delete())
            if (key := _numbered_key(table)) is not None:
                testing_of(db.dialect.name).number_from_one(db, key)


def remove_owned(database: Database) -> None:
    with database.engine.begin() as db:
        testing_of(db.dialect.name).allow_any_order(db)
        for table in reversed(database.metadata.sorted_tables):
            if _is_owned(table):
                db.execute(table.delete())


def read(database: Database, *, owned_only: bool = False) -> dict[str, list[JsonObject]]:
    """Every table's rows as JSON data, in the order of their keys."""
    database.prepare()
    with database.engine.connect() as db:
        return {
            spec_name(table): to_data(db.execute(table.select().order_by(*table.primary_key)).mappings().all())
            for table in database.metadata.sorted_tables
            if _is_owned(table) or not owned_only
        }


def count_visible(database: Database, name: str, caller: Principal) -> int:
    """How many of a table's rows the caller sees."""
    table = database.metadata.tables[name]
    counting = sa.select(sa.func.count()).select_from(table)
    with database.engine.connect() as db:
        if table.info.get("fill"):  # The caller's session is about to add a row of their own.
            owner = table.c[table.info["owner"]]
            counting = counting.where(owner.in_(db.scalars(sa.select(owner)).all()))
    with database.sync_session(caller, write=False) as session:
        return int(session.connection().execute(counting).scalar_one())


def _is_owned(table: sa.Table) -> bool:
    return bool(table.metadata.info["catalog"].tables[spec_name(table)].scope)


def _insertion(table: sa.Table) -> sa.Insert:
    """An external column may be named with one of the reserved words that SQLAlchemy doesn't quote."""
    if not any("sql_type" in column.info for column in table.columns):
        return table.insert()
    columns = (sa.column(sa.quoted_name(column.name, quote=True), column.type) for column in table.columns)
    return sa.table(table.name, *columns, schema=table.schema).insert()


def _add_owner(db: sa.Connection, users: sa.Table, table: sa.Table, row: JsonObject) -> None:
    if users.info.get("owner_value") == table.info.get("owner_value"):
        column = users.c[users.info["owner"]]
        owner = _typed(column, str(row[table.info["owner"]]))
        if db.scalar(sa.select(column).where(column == owner)) is None:
            db.execute(users.insert(), {column.name: owner})


def _numbered_key(table: sa.Table) -> sa.Column[Any] | None:
    """In the copy of an external table, that is an integer key of which the spec says only that it has a default."""
    if table.autoincrement_column is not None:
        return table.autoincrement_column
    with_default = (key for key in table.primary_key if key.server_default is not None)
    return next((key for key in with_default if key.type.python_type is int), None)


def _typed(column: sa.Column[Any], value: object) -> object:
    if value is None or isinstance(column.type, sa.JSON | Binary | Converted):
        return value
    kind = column.type.impl_instance if isinstance(column.type, sa.TypeDecorator) else column.type
    return _adapter(cast(type, kind.python_type)).validate_python(value)


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)

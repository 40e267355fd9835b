"""Put rows into a test's database, and read them back."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from ..auth.principal import Principal
from ..data import JsonObject, to_data
from ..db.columns import Binary, spec_name
from ..db.database import Database
from ..db.external import Converted
from ..db.ownership import Callers, is_owned, owned
from ..db.policy.lexer import quote_name

Rows = Mapping[str, Sequence[JsonObject]]


def insert(database: Database, rows: Rows) -> None:
    """Insert the rows as they are. A table that callers fill gets the owners that the others name."""
    database.prepare()
    callers = Callers(database.metadata)
    with database.engine.begin() as db:
        for table in database.metadata.sorted_tables:
            for row in rows.get(spec_name(table), ()):
                if "owner" in table.info and not table.info.get("fill"):
                    callers.add(db, _owner_of(table, row))
                db.execute(_insertion(table), {name: _typed(table.c[name], value) for name, value in row.items()})
                # SQLite numbers the next row after any key that was given. PostgreSQL has to be told to.
                key = _numbered_key(table)
                if db.dialect.name == "postgresql" and key is not None and key.name in row:
                    db.execute(sa.select(sa.func.setval(_sequence(key), sa.func.greatest(sa.func.max(key), 1))))


def clear(database: Database) -> None:
    """Remove every row, and start the numbering of keys again."""
    database.prepare()
    with database.engine.begin() as db:
        for table in reversed(database.metadata.sorted_tables):
            db.execute(table.delete())
            if db.dialect.name == "postgresql" and (key := _numbered_key(table)) is not None:
                db.execute(sa.select(sa.func.setval(_sequence(key), 1, False)))
            elif db.dialect.name == "sqlite" and table.kwargs.get("sqlite_autoincrement"):
                db.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (table.name,))


def remove_owned(database: Database) -> None:
    with database.engine.begin() as db:
        for table in reversed(database.metadata.sorted_tables):
            if is_owned(table):
                db.execute(table.delete())


def read(database: Database, *, owned_only: bool = False) -> dict[str, list[JsonObject]]:
    """Every table's rows as JSON data, in the order of their keys."""
    database.prepare()
    with database.engine.connect() as db:
        return {
            spec_name(table): to_data(db.execute(table.select().order_by(*table.primary_key)).mappings().all())
            for table in database.metadata.sorted_tables
            if is_owned(table) or not owned_only
        }


def key(database: Database, name: str) -> list[str]:
    table = next(each for each in database.metadata.tables.values() if spec_name(each) == name)
    return [column.name for column in table.primary_key]


def count_visible(database: Database, name: str, caller: Principal) -> int:
    """How many of a table's rows the caller sees. Raises unless a declared body and a handler see as many."""
    table = database.metadata.tables[name]
    counting = sa.select(sa.func.count()).select_from(table)
    with database.engine.connect() as db:
        if table.info.get("fill"):  # The caller's session is about to add a row of their own.
            owner = table.c[table.info["owner"]]
            counting = counting.where(owner.in_(db.scalars(sa.select(owner)).all()))
        declared: int = db.execute(counting.where(owned(table, caller))).scalar_one()
    with database.sync_session(caller, write=False) as session:
        if (handled := session.scalar(counting)) != declared:
            raise AssertionError(f"a declared body sees {declared} rows of {name}, and a handler {handled}")
    return declared


def _insertion(table: sa.Table) -> sa.Insert:
    """An external column may be named with one of the reserved words that SQLAlchemy doesn't quote."""
    if not any("sql_type" in column.info for column in table.columns):
        return table.insert()
    columns = (sa.column(sa.quoted_name(column.name, quote=True), column.type) for column in table.columns)
    return sa.table(table.name, *columns, schema=table.schema).insert()


def _owner_of(table: sa.Table, row: JsonObject) -> Principal:
    name, value = table.info.get("owner_value", "id"), str(row[table.info["owner"]])
    return Principal(value) if name == "id" else Principal(None, {name: value}, claim_names={name: name})


def _numbered_key(table: sa.Table) -> sa.Column[Any] | None:
    """In the copy of an external table, that is an integer key of which the spec says only that it has a default."""
    if table.autoincrement_column is not None:
        return table.autoincrement_column
    with_default = (key for key in table.primary_key if key.server_default is not None)
    return next((key for key in with_default if key.type.python_type is int), None)


def _sequence(key: sa.Column[Any]) -> sa.ColumnElement[Any]:
    return sa.func.pg_get_serial_sequence(
        ".".join(map(quote_name, filter(None, (key.table.schema, key.table.name)))), key.name
    )


def _typed(column: sa.Column[Any], value: object) -> object:
    if value is None or isinstance(column.type, sa.JSON | Binary | Converted):
        return value
    kind = column.type.impl_instance if isinstance(column.type, sa.TypeDecorator) else column.type
    return TypeAdapter(kind.python_type).validate_python(value)

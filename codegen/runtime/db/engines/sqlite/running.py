"""Run a statement on SQLite, which stops it at a deadline and refuses a read that writes."""

import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine.interfaces import DBAPICursor
from sqlalchemy.util import await_only

from ...statement import Result, Row, Statement, timed_out
from ...values import FROM_SQLITE, convert, for_sqlite

# How many of its virtual machine's instructions SQLite runs between two looks at the clock.
_INSTRUCTIONS = 10_000


def execute(db: sa.Connection, statement: Statement, values: Sequence[object], max_rows: int, seconds: float) -> Result:
    assert statement.sqlite is not None
    parameters = [
        for_sqlite(name, value, form) for (name, form), value in zip(statement.parameters, values, strict=True)
    ]
    try:
        with closing(db.connection.cursor()) as cursor, _limited(db, cursor, statement, seconds):
            cursor.execute(statement.sqlite, parameters)
            # A write ends, and checks its foreign keys, only after its last row.
            rows = list(cursor.fetchmany(max_rows + 1) if statement.read_only else cursor.fetchall())
            cursor.execute("SELECT changes()")
            affected = 0 if statement.read_only else cursor.fetchall()[0][0]
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", None) == "SQLITE_INTERRUPT":
            raise timed_out(seconds) from None
        raise sa.exc.DBAPIError.instance(None, None, error, sqlite3.Error) from None
    if statement.columns and rows:
        statement.check_width(len(rows[0]))
    return Result(_as_json(rows[:max_rows], statement.columns), len(rows) > max_rows, affected)


@contextmanager
def _limited(db: sa.Connection, cursor: DBAPICursor, statement: Statement, seconds: float) -> Iterator[None]:
    pragmas = ["query_only"] if statement.read_only else []
    if statement.is_portable and " LIKE " in str(statement.sqlite):
        pragmas.append("case_sensitive_like")  # As on PostgreSQL.
    deadline = time.monotonic() + seconds
    with ExitStack() as undo:
        for pragma in pragmas:
            cursor.execute(f"PRAGMA {pragma} = ON")
            undo.callback(cursor.execute, f"PRAGMA {pragma} = OFF")
        _stop_when(db, lambda: time.monotonic() > deadline)
        undo.callback(_stop_when, db, None)
        yield


def _stop_when(db: sa.Connection, is_late: Callable[[], bool] | None) -> None:
    connection: Any = db.connection.driver_connection
    done = connection.set_progress_handler(is_late, _INSTRUCTIONS)
    if db.dialect.is_async:
        await_only(done)


def _as_json(found: list[Any], columns: Mapping[str, str]) -> list[Row]:
    rows = [dict(zip(columns, row, strict=True)) for row in found] if columns else []
    convert(rows, columns, FROM_SQLITE)
    return rows

"""Engines for a database URL, set up alike on SQLite and PostgreSQL."""

import sqlite3
import time
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from ..errors import SetupError

# The execution option by which a transaction says that it will write.
WRITES = "toolspec_writes"
_LOCK_SECONDS = 10.0


def parse_url(text: str) -> URL:
    """The URL, with our driver in place of any that it names. Messages never quote it, as it may hold a password."""
    try:
        url = make_url(text.strip())
    except (ArgumentError, ValueError):
        raise SetupError("DATABASE_URL is not a URL; write sqlite:///file.db or postgresql://user@host/name") from None
    backend = url.get_backend_name()
    if backend in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if backend != "sqlite":
        raise SetupError("DATABASE_URL must start with sqlite:// or postgresql://")
    if url.database in (None, "", ":memory:"):
        raise SetupError("DATABASE_URL must name a file, since each connection would have a memory database of its own")
    return url.set(drivername="sqlite")


def lock_seconds(url: URL) -> float:
    """How long a SQLite call waits for another writer: the URL's `timeout`."""
    try:
        return float(str(url.query.get("timeout", _LOCK_SECONDS)))
    except ValueError:
        raise SetupError("The timeout in DATABASE_URL must be a number of seconds") from None


def sync_engine(url: URL) -> Engine:
    if url.get_backend_name() != "sqlite":
        return create_engine(url, hide_parameters=True, pool_pre_ping=True)
    engine = create_engine(url, hide_parameters=True, max_overflow=-1, connect_args={"timeout": lock_seconds(url)})
    _set_up_sqlite(engine, lock_seconds(url))
    return engine


def async_engine(url: URL) -> AsyncEngine:
    """An engine for the running event loop. One on PostgreSQL is pooled, and must not be used from another."""
    if url.get_backend_name() != "sqlite":
        return create_async_engine(url, hide_parameters=True, pool_pre_ping=True)
    # Not pooled: each aiosqlite connection is a thread, which would outlive its loop.
    engine = create_async_engine(
        url.set(drivername="sqlite+aiosqlite"),
        hide_parameters=True,
        poolclass=NullPool,
        connect_args={"timeout": lock_seconds(url)},
    )
    _set_up_sqlite(engine.sync_engine, 0)
    return engine


def _set_up_sqlite(engine: Engine, patience: float) -> None:
    @event.listens_for(engine, "connect")
    def connect(connection: Any, _: object) -> None:
        connection.isolation_level = None
        cursor = connection.cursor()
        # WAL stays set in the file, and the sync engine always opens it first.
        if patience:
            _enter_wal(cursor, patience)
        cursor.execute("PRAGMA synchronous=FULL")
        cursor.execute("PRAGMA foreign_keys=ON")
        cursor.close()

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A reader that turns into a writer fails at once if another wrote meanwhile, so a writer locks first.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get(WRITES) else "BEGIN")


def _enter_wal(cursor: Any, patience: float) -> None:
    # SQLite doesn't wait for the lock that this takes, and several processes may open a new file together.
    deadline = time.monotonic() + patience
    while True:
        try:
            cursor.execute("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)

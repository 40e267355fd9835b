"""Connections to SQLite: durable, with foreign keys on, and safe among several processes."""

import asyncio
import shutil
import sqlite3
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from ...urls import OWN_PARAMETERS, may_create, timeout

# The execution option by which a transaction says that it will write.
WRITES = "toolspec_writes"

_FILE_ERRORS = ("SQLITE_IOERR", "SQLITE_CANTOPEN")
# The log's index alone takes half of this.
_LEAST_FREE_BYTES = 64 * 1024
# SQLite runs this many instructions in about ten milliseconds.
_STEPS_BETWEEN_CHECKS = 1_000_000


def sync_engine(url: URL, *, bare: bool = False) -> Engine:
    """A bare engine doesn't begin a transaction by itself."""
    engine = create_engine(
        url.difference_update_query(OWN_PARAMETERS),
        hide_parameters=True,
        max_overflow=-1,
        pool_use_lifo=True,
        connect_args={"timeout": timeout(url)},
    )
    if may_create(url):  # The journal mode is stored in the file, so an external database keeps its own.
        event.listen(engine, "connect", lambda connection, _: _enter_wal(connection, timeout(url)))
    event.listen(engine, "connect", _set_up)
    event.listen(engine, "handle_error", partial(_blame_full_disk, url))
    if not bare:
        event.listen(engine, "begin", _begin)
    return engine


def async_engine(url: URL) -> AsyncEngine:
    """WAL stays set in the file, which the sync engine always opens first."""
    # Not pooled: each aiosqlite connection is a thread, which would outlive its loop.
    engine = create_async_engine(
        url.difference_update_query(OWN_PARAMETERS).set(drivername="sqlite+aiosqlite"),
        hide_parameters=True,
        poolclass=NullPool,
        connect_args={"timeout": timeout(url)},
    )
    event.listen(engine.sync_engine, "connect", _set_up)
    event.listen(engine.sync_engine, "handle_error", partial(_blame_full_disk, url))
    event.listen(engine.sync_engine, "begin", _begin)
    event.listen(engine.sync_engine, "connect", _check_for_cancellation)
    event.listen(engine.sync_engine, "before_cursor_execute", _note_task)
    return engine


def begin_statement(write: bool) -> str:
    # A reader that turns into a writer fails at once if another wrote meanwhile, so a writer locks first.
    return "BEGIN IMMEDIATE" if write else "BEGIN"


def _begin(connection: Connection) -> None:
    connection.exec_driver_sql(begin_statement(connection.get_execution_options().get(WRITES, False)))


def _set_up(connection: Any, _: object) -> None:
    connection.isolation_level = None
    cursor = connection.cursor()
    cursor.execute("PRAGMA synchronous=FULL")
    cursor.execute("PRAGMA fullfsync=ON")  # On macOS, a plain fsync leaves the data in the drive's cache.
    cursor.execute("PRAGMA foreign_keys=ON")
    cursor.close()


def _blame_full_disk(url: URL, context: ExceptionContext) -> None:
    """SQLite says "full" only of the database and its log. For the other files that it needs, it has an I/O error."""
    error = context.original_exception
    if isinstance(error, sqlite3.Error) and getattr(error, "sqlite_errorname", "").startswith(_FILE_ERRORS):
        with suppress(OSError):
            if shutil.disk_usage(Path(url.database or "").absolute().parent).free < _LEAST_FREE_BYTES:
                error.sqlite_errorname = "SQLITE_FULL"


def _check_for_cancellation(connection: Any, record: Any) -> None:
    """Cancelling a task leaves its statement running in aiosqlite's thread, and the task then waits for that."""
    info = record.info

    def is_cancelled() -> bool:
        task, requests = info.get("task", (None, 0))
        return task is not None and task.cancelling() > requests

    connection.run_async(lambda driver: driver.set_progress_handler(is_cancelled, _STEPS_BETWEEN_CHECKS))


def _note_task(connection: Connection, *_: object) -> None:
    task = asyncio.current_task()
    connection.info["task"] = task, task.cancelling() if task else 0


def _enter_wal(connection: sqlite3.Connection, seconds: float) -> None:
    # SQLite doesn't wait for the lock that this takes, and several processes may open a new file together.
    deadline = time.monotonic() + seconds
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL").close()
            return
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)

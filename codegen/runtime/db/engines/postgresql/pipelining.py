"""Send several commands to PostgreSQL in one round trip, past SQLAlchemy's and psycopg's cursors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import psycopg
import sqlalchemy as sa
from psycopg import generators, pq
from psycopg.abc import Buffer, PQGen
from psycopg.pq.abc import PGconn, PGresult
from sqlalchemy.util import await_only


class Command(NamedTuple):
    text: bytes
    parameters: Sequence[Buffer | None] | None = None
    types: Sequence[int] | None = None
    formats: Sequence[int] | None = None


# psycopg begins a transaction with the first statement that it sends, so a write that bypasses it must send this.
BEGIN = Command(b"BEGIN ISOLATION LEVEL READ COMMITTED")


def is_idle(connection: psycopg.BaseConnection[Any]) -> bool:
    """Whether no transaction has begun."""
    return connection.pgconn.transaction_status == pq.TransactionStatus.IDLE


def send(db: sa.Connection, commands: Sequence[Command]) -> list[PGresult]:
    """Each command's result. Raises the error of the first that fails, as SQLAlchemy would; the rest don't run."""
    connection: Any = db.connection.driver_connection
    try:
        waiting = connection.wait(_exchange(connection.pgconn, commands))
        results: list[PGresult] = await_only(waiting) if db.dialect.is_async else waiting
    except psycopg.Error as error:
        raise _as_sqlalchemy_error(db, error) from None
    except BaseException:
        db.invalidate()  # The exchange may have been left unfinished.
        raise
    return results


def _exchange(pgconn: PGconn, commands: Sequence[Command]) -> PQGen[list[PGresult]]:
    pgconn.enter_pipeline_mode()
    for command in commands:
        pgconn.send_query_params(*command)
    pgconn.pipeline_sync()
    yield from generators.send(pgconn)
    results: list[PGresult] = []
    for _ in commands:
        results += yield from generators.fetch_many(pgconn)
    yield from generators.fetch(pgconn)
    pgconn.exit_pipeline_mode()
    for result in results:
        if result.status == pq.ExecStatus.FATAL_ERROR:
            raise psycopg.errors.error_from_result(result)
    return results


def _as_sqlalchemy_error(db: sa.Connection, error: psycopg.Error) -> Exception:
    """The form that `failures` and the runner's retry understand."""
    connection: Any = db.connection.driver_connection
    if connection.broken:
        db.exec_driver_sql("SELECT 1")  # This raises, and SQLAlchemy then drops the pool's other dead connections.
    if is_unusable := connection.closed or connection.pgconn.pipeline_status != pq.PipelineStatus.OFF:
        db.invalidate()
    return sa.exc.DBAPIError.instance(None, None, error, psycopg.Error, connection_invalidated=is_unusable)

"""Have a database check a package's statements without running them."""

import importlib.util
from typing import Any

import sqlalchemy as sa

from ..toolset import Toolset
from .printing import print_statement
from .statement import Statement


def statements_of(toolset: Toolset) -> list[Statement]:
    if importlib.util.find_spec(f"{toolset.package}.queries") is None:
        return []
    return [each for each in vars(toolset.module("queries")).values() if isinstance(each, Statement)]


def refusal(connection: sa.Connection, statement: Statement) -> str | None:
    """Why the database can't run the statement, or None if it can. No row is read, so no row is quoted."""
    driver: Any = connection.connection.driver_connection
    text, names = print_statement(statement, connection.dialect.name)
    if connection.dialect.name == "sqlite":
        try:
            connection.exec_driver_sql(f"EXPLAIN {text}", (None,) * len(names)).close()
        except sa.exc.OperationalError as error:
            return str(error.orig)
        return None
    import psycopg

    try:
        with driver.transaction(force_rollback=True):
            prepared = driver.pgconn.prepare(b"", text.encode())
            if prepared.status == psycopg.pq.ExecStatus.FATAL_ERROR:
                raise psycopg.errors.error_from_result(prepared)
    except (psycopg.ProgrammingError, psycopg.DataError, psycopg.NotSupportedError) as error:
        return str(error.diag.message_primary)
    return None


def denial(connection: sa.Connection, statement: Statement) -> str | None:
    """The privilege that the role lacks, in PostgreSQL's words. Preparing doesn't check those, and EXPLAIN does."""
    if connection.dialect.name != "postgresql":
        return None
    import psycopg

    driver: Any = connection.connection.driver_connection
    text, names = print_statement(statement, connection.dialect.name)
    with driver.transaction(force_rollback=True):
        result = driver.pgconn.exec_params(f"EXPLAIN {text}".encode(), [None] * len(names))
    error = psycopg.errors.error_from_result(result) if result.status == psycopg.pq.ExecStatus.FATAL_ERROR else None
    return str(error.diag.message_primary) if isinstance(error, psycopg.errors.InsufficientPrivilege) else None

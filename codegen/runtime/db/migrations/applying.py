"""Carry out a migration: in one transaction, and one process at a time."""

import logging
import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from ..failures import is_outage
from ..orm import WRITES
from .ddl import Ddl, run
from .plan import MigrationRefused, Plan, Risk, Statement
from .planning import make_plan
from .records import is_recorded

log = logging.getLogger("toolspec")

# "toolspec" in ASCII. It is held to the end of the transaction, so it works behind a transaction pooler.
_TAKE_TURN = "SELECT pg_advisory_xact_lock(8390047142398420323)"
_PAST_A_LIMIT = "54000"

NOTHING_DUE = "-- The database is in line with the spec."


def migrate(
    engine: sa.Engine, spec: str, metadata: sa.MetaData, allowed: Collection[Risk] = (), *, thorough: bool = False
) -> Plan:
    """Raises MigrationRefused if nothing was done. With `thorough`, it doesn't take the records' word for it."""
    with _alone(engine) as connection:
        if not thorough and is_recorded(connection, spec, metadata):
            return Plan()  # Another process came first.
        plan = make_plan(connection, spec, metadata)
        plan.check(allowed)
        if plan.inspected and engine.dialect.name == "postgresql":
            # Other replicas may have written since the rows were judged. A refused plan gets in nobody's way.
            names = ", ".join(map(Ddl(engine.dialect).name, sorted(plan.inspected)))
            run(connection, f"LOCK TABLE {names} IN ACCESS EXCLUSIVE MODE")
            plan = make_plan(connection, spec, metadata)
            plan.check(allowed)
        for statement in plan.statements:
            _execute(connection, statement)
        for table in plan.rebuilt:
            _check_references(connection, table)
    for change in plan.changes:
        log.info("migration spec=%s %s", spec, change.text)
    return plan


def script(engine: sa.Engine, spec: str, metadata: sa.MetaData) -> str:
    """The migration as SQL, with its plan in comments. Nothing is changed."""
    with engine.connect() as connection, _without_time_limit(connection):
        plan = make_plan(connection, spec, metadata)
    plan.check(list(Risk))
    if not plan.statements:
        return NOTHING_DUE
    body = [statement.sql for statement in plan.statements]
    if engine.dialect.name == "sqlite":
        checks = [f"PRAGMA foreign_key_check({Ddl(engine.dialect).name(table)})" for table in plan.rebuilt]
        body = ["PRAGMA foreign_keys=OFF", "BEGIN IMMEDIATE", *body, *checks, "COMMIT", "PRAGMA foreign_keys=ON"]
    else:
        body = ["BEGIN", _TAKE_TURN, *body, "COMMIT"]
    return "\n".join([*(f"-- {change}" for change in plan.changes), *(f"{sql};" for sql in body)])


@contextmanager
def _alone(engine: sa.Engine) -> Iterator[sa.Connection]:
    with engine.execution_options(**{WRITES: True}).connect() as connection:
        if engine.dialect.name == "sqlite":
            driver: Any = connection.connection.driver_connection
            # This can't be set inside a transaction. The connection is not fit for the pool afterwards.
            connection.detach()
            driver.execute("PRAGMA foreign_keys=OFF")
            with connection.begin():
                yield connection
        else:
            with connection.begin(), _without_time_limit(connection) as seconds:
                # Under a stricter default, the snapshot would be from before the wait for the turn.
                run(connection, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
                run(connection, _TAKE_TURN)
                # While ALTER TABLE waits for a lock, every call waits behind it.
                run(connection, f"SET LOCAL lock_timeout = {math.ceil(seconds * 1000)}")
                yield connection


@contextmanager
def _without_time_limit(connection: sa.Connection) -> Iterator[float]:
    """Lift the limit on the time of a PostgreSQL statement, as indexing a large table may take any. Gives the limit."""
    driver: Any = connection.connection.driver_connection
    seconds, driver.patience = driver.patience, math.inf
    try:
        yield seconds
    finally:
        driver.patience = seconds


def _execute(connection: sa.Connection, statement: Statement) -> None:
    try:
        run(connection, statement.sql)
    except sa.exc.DBAPIError as error:
        if is_outage(error):
            raise
        # Later lines may quote a row.
        reason = str(error.orig).partition("\n")[0]
        if isinstance(error, sa.exc.IntegrityError):
            reason = f"rows that it already has break a new rule ({reason}); change them first"
        elif getattr(error.orig, "sqlstate", None) == _PAST_A_LIMIT and reason.startswith("index row"):
            reason = "a row has text that is too long for an index, about 2,700 bytes; shorten it, or drop the index"
        elif statement.reason is not None and statement.reason in str(error.orig).replace("''", "'"):
            raise MigrationRefused(f"The table {statement.reason}. Nothing was changed.") from None
        raise MigrationRefused(f"The database refused to {statement.purpose}: {reason}. Nothing was changed.") from None


def _check_references(connection: sa.Connection, table: str) -> None:
    broken = connection.exec_driver_sql("SELECT parent FROM pragma_foreign_key_check(?)", (table,)).scalar()
    if broken is not None:
        raise MigrationRefused(
            f"The database refused to rebuild the table {table}: rows that it already has break a new rule "
            f"(they refer to rows that {broken} doesn't have); change them first. Nothing was changed."
        )

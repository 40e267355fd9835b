"""Confine each statement that SQLAlchemy sends for a handler, at the last step before the driver.

A guard travels as an execution option of the session's engine. So it also covers `session.connection()`, and any other
connection that is made from `session.get_bind()`.
"""

from __future__ import annotations

import re
import traceback
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from sqlalchemy import event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.engine.default import DefaultExecutionContext

from ..call import ALL_ROWS
from ..errors import SetupError, ToolError
from .failures import failed_check, redact, too_many_values, transaction_ended
from .ownership import owner_value
from .policy.refusal import Refused

if TYPE_CHECKING:
    from .prepared import Prepared, Preparer, Style

GUARD = "toolspec_guard"

_TRANSACTION_CONTROL = re.compile(r"BEGIN( IMMEDIATE)?|(RELEASE |ROLLBACK TO )?SAVEPOINT \w+", re.IGNORECASE)
# SQLite's limit depends on its build. This is the highest in common use.
_MOST_PARAMETERS = {"postgresql": 65_535, "sqlite": 250_000}
_IN_FAILED_TRANSACTION = "INERROR"


class UnscopedStatement(RuntimeError):
    """A handler's statement that can't be confined to the caller's rows, and so was not sent."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"{reason}. If this statement may reach every user's rows, run it inside call.all_rows()")


class Guard:
    """The rules of one call's transaction."""

    def __init__(self, statements: Statements, caller: object, *, read_only: bool) -> None:
        self.caller = caller
        self.read_only = read_only
        self.info: Mapping[str, Any] = {}
        """The session's `info`, in which `call.all_rows()` sets its flag."""
        self.paused = False
        """Whether the statements are Toolspec's own, which carry their conditions."""
        self.has_written = False
        """Whether a write has been sent since the transaction began."""
        self._statements = statements
        self._owners: dict[sa.Table, object] = {}
        self._failure: tuple[sa.Connection, Exception] | None = None

    def execute(self, cursor: Any, statement: str, given: Any, dialect: sa.Dialect) -> bool:
        """Send the confined statement. Returns False if SQLAlchemy is to send it as it is."""
        if given and len(given) > _MOST_PARAMETERS[dialect.name]:
            raise too_many_values()  # As the driver would, but without parsing the statement first.
        prepared = self._prepare(statement, _style(given), dialect)
        if prepared is None:
            return False
        cursor.execute(prepared.sql, prepared.bind(given or (), self._owner_values(prepared)))
        return True

    def execute_many(self, cursor: Any, statement: str, rows: Sequence[Any], dialect: sa.Dialect) -> bool:
        prepared = self._prepare(statement, _style(rows[0]), dialect)
        if prepared is None:
            return False
        owners = self._owner_values(prepared)
        cursor.executemany(prepared.sql, [prepared.bind(row, owners) for row in rows])
        return True

    def _owner_values(self, prepared: Prepared) -> dict[str, object]:
        for table, convert in prepared.owners.values():
            if table not in self._owners:
                value = owner_value(table, self.caller)
                self._owners[table] = value if convert is None else convert(value)
        return {name: self._owners[table] for name, (table, _) in prepared.owners.items()}

    def _prepare(self, statement: str, style: Style, dialect: sa.Dialect) -> Prepared | None:
        if _TRANSACTION_CONTROL.fullmatch(statement):
            return None
        if self._failure is not None:
            self.check_transaction()
        if self.paused:
            self.has_written |= not statement.startswith("SELECT")
            return None
        try:
            prepared = self._statements.of(dialect).prepare(statement, style, all_rows=bool(self.info.get(ALL_ROWS)))
        except Refused as refusal:
            if _is_reflection():
                return None
            raise UnscopedStatement(refusal.reason) from None
        if prepared.writes:
            if self.read_only and not _is_reflection():
                raise refuse_write()
            self.has_written = True
        return None if prepared.placeholders is None else prepared

    def failed(self, connection: sa.Connection, error: sa.exc.DBAPIError) -> ToolError | None:
        """Note a statement's error before the handler sees it. Returns the error to raise in its place, if any."""
        replacement = failed_check(error, self._statements.metadata.info.get("catalog", ()))
        redact(error)
        if self._failure is None and not error.connection_invalidated and _has_lost_transaction(connection):
            self._failure = (connection, replacement or error)
        return replacement

    def check_transaction(self) -> None:
        """Raise if an error, which the handler caught, made the database give up the transaction.

        PostgreSQL does so after any error, and then answers a commit with a rollback. SQLite does so when the disk is
        full, and would then commit each later statement by itself.
        """
        if self._failure is not None:
            connection, error = self._failure
            if _has_lost_transaction(connection):
                raise transaction_ended(error, self._statements.metadata.info.get("catalog", ())) from error
            self._failure = None


class Statements:
    """One database's confined statements. sqlglot is imported by the first of them."""

    def __init__(self, metadata: sa.MetaData) -> None:
        self.metadata = metadata
        self._preparer: Preparer | None = None

    def of(self, dialect: sa.Dialect) -> Preparer:
        if self._preparer is None:
            from .prepared import Preparer

            self._preparer = Preparer(self.metadata, dialect)
        return self._preparer


def refuse_write() -> SetupError:
    return SetupError("This tool's spec says `read_only: true`, but its handler tried to write; nothing was changed")


def obey_guards(engine: sa.Engine) -> None:
    """Make the engine pass its statements and errors to the guard in its execution options, whenever it has one."""
    event.listen(engine, "do_execute", _execute)
    event.listen(engine, "do_execute_no_params", lambda cursor, sql, context: _execute(cursor, sql, None, context))
    event.listen(engine, "do_executemany", _execute_many)
    event.listen(engine, "handle_error", _handle_error, retval=True)


def _execute(cursor: Any, statement: str, parameters: Any, context: DefaultExecutionContext) -> bool:
    guard: Guard | None = context.root_connection.get_execution_options().get(GUARD)
    return guard is not None and guard.execute(cursor, statement, parameters, context.dialect)


def _execute_many(cursor: Any, statement: str, rows: Sequence[Any], context: DefaultExecutionContext) -> bool:
    guard: Guard | None = context.root_connection.get_execution_options().get(GUARD)
    return guard is not None and guard.execute_many(cursor, statement, rows, context.dialect)


def _handle_error(context: ExceptionContext) -> ToolError | None:
    connection, error = context.connection, context.sqlalchemy_exception
    if connection is None or not isinstance(error, sa.exc.DBAPIError):
        return None
    guard: Guard | None = connection.get_execution_options().get(GUARD)
    return None if guard is None else guard.failed(connection, error)


def _style(parameters: object) -> Style:
    return None if parameters is None else Mapping if isinstance(parameters, Mapping) else Sequence


def _has_lost_transaction(connection: sa.Connection) -> bool:
    """Whether SQLAlchemy is in a transaction that the database has given up."""
    if connection.closed or connection.invalidated or not connection.in_transaction():
        return False
    driver: Any = connection.connection.driver_connection
    if connection.dialect.name == "sqlite":
        return not driver.in_transaction
    return bool(driver.info.transaction_status.name == _IN_FAILED_TRANSACTION)


def _is_reflection() -> bool:
    """Whether SQLAlchemy's inspector wrote the statement. It reads the system catalog, but only for tables' shapes."""
    return any(frame.f_globals.get("__name__") == sa.Inspector.__module__ for frame, _ in traceback.walk_stack(None))

"""Confine each statement that SQLAlchemy sends for a handler, at the last step before the driver.

A guard travels as an execution option of the session's engine. So it also covers `session.connection()`, and any other
connection that is made from `session.get_bind()`.
"""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial, wraps
from typing import Any

import sqlalchemy as sa
from sqlalchemy import event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.engine.default import DefaultExecutionContext

from ..auth.principal import Principal
from ..call import ALL_ROWS
from ..data import to_data
from ..errors import Forbidden, SetupError, ToolError
from . import engines
from .engines.base.connections import Status
from .failures import failed_check, redact, too_many_values, transaction_ended
from .policy.callers import caller_value
from .policy.refusal import Denied, Refused
from .prepared import Prepared, Preparer, Style
from .schema import CallerParameter, Column, Operation, Table

GUARD = "toolspec_guard"

_TRANSACTION_CONTROL = re.compile(r"BEGIN( IMMEDIATE)?|(RELEASE |ROLLBACK TO )?SAVEPOINT \w+", re.IGNORECASE)


class UnscopedStatement(RuntimeError):
    """A handler's statement that can't be confined to the caller's rows, and so was not sent."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"{reason}. If this statement may reach every user's rows, run it inside call.all_rows()")


class Guard:
    """The rules of one call's transaction."""

    def __init__(self, preparer: Preparer, caller: Principal | str | None, *, read_only: bool) -> None:
        self.catalog, self.metadata = preparer.catalog, preparer.metadata
        self.caller = Principal.of(caller)
        self.read_only = read_only
        self.info: Mapping[str, Any] = {}
        """The session's `info`, in which `call.all_rows()` sets its flag."""
        self.has_written = False
        """Whether a write has been sent since the transaction began."""
        self.is_flushing = False
        """Whether the statements are those of objects, which the session has checked."""
        self._preparer = preparer
        self._is_paused = False
        self._reading: Operation = "read"
        self._callers: dict[CallerParameter, object] = {}
        self._failure: tuple[sa.Connection, Exception] | None = None

    @property
    def is_confining(self) -> bool:
        return not self.info.get(ALL_ROWS)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For reads that are not the handler's own, such as SQLAlchemy's of the tables' shapes."""
        before, self._is_paused = self._is_paused, True
        try:
            yield
        finally:
            self._is_paused = before

    @contextmanager
    def reading(self, operation: Operation) -> Iterator[None]:
        """Queries see just the rows that this operation reaches."""
        self._reading = operation
        try:
            yield
        finally:
            self._reading = "read"

    def execute(self, cursor: Any, statement: str, rows: Sequence[Any], dialect: sa.Dialect, *, many: bool) -> bool:
        """Send the confined statement with each row of parameters. False if SQLAlchemy is to send it as it is."""
        if rows[0] and len(rows[0]) > self.catalog.syntax.max_parameters:
            raise too_many_values()  # As the driver would, but without parsing the statement first.
        if (prepared := self._prepare(statement, _style(rows[0]), dialect)) is None:
            return False
        callers = {name: self._bound(parameter) for name, parameter in prepared.callers.items()}
        bound = [prepared.bind(row or (), callers) for row in rows]
        if prepared.adds_returning:
            changed = 0
            for row in bound:
                cursor.execute(prepared.sql, row)
                changed += len(cursor.fetchall())
            cursor.rowcount, cursor.description = changed, None
        elif many:
            cursor.executemany(prepared.sql, bound)
        else:
            cursor.execute(prepared.sql, bound[0])
        return True

    def check_columns(self, compiled: Any) -> None:
        """The text of an INSERT or an UPDATE doesn't tell a value that was made for it from one that was given."""
        mapped = compiled.dml_compile_state.dml_table
        table = self.catalog.find(mapped.name, mapped.schema)
        if table is None or self.is_flushing or not self.is_confining:
            return
        given = compiled.binds.keys() - {column.key for column in compiled.prefetch}
        for column in (column for column in table.columns.values() if is_made_only(column, table)):
            if not given.isdisjoint((column.name, f"{column.name}_m0")):
                raise unwritable(column, table)

    def _bound(self, parameter: CallerParameter) -> object:
        if parameter not in self._callers:
            value, codec = to_data(caller_value(parameter, self.caller)), engines.codec(self.catalog.dialect)
            self._callers[parameter] = (
                value if value is None else codec.bind_caller(parameter.name, value, parameter.form)
            )
        return self._callers[parameter]

    def _prepare(self, statement: str, style: Style, dialect: sa.Dialect) -> Prepared | None:
        if _TRANSACTION_CONTROL.fullmatch(statement):
            return None
        self.check_transaction()
        if self._is_paused:
            return None
        try:
            reading = self._reading if self.is_confining else None
            prepared = self._preparer.prepare(statement, style, reading, dialect)
        except Denied as denial:
            raise Forbidden(denial.reason) from None
        except Refused as refusal:
            raise UnscopedStatement(refusal.reason) from None
        if prepared.writes:
            if self.read_only:
                raise refuse_write()
            self.has_written = True
        return None if prepared.placeholders is None else prepared

    def failed(self, connection: sa.Connection, error: sa.exc.DBAPIError) -> ToolError | None:
        """Note a statement's error before the handler sees it. Returns the error to raise in its place, if any."""
        replacement = failed_check(error, self.catalog)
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
                raise transaction_ended(error, self.catalog) from error
            self._failure = None


def refuse_write() -> SetupError:
    return SetupError("This tool's spec says `read_only: true`, but its handler tried to write to the database")


def is_made_only(column: Column, table: Table) -> bool:
    return column.is_generated and not column.writable and column.name != table.owner


def unwritable(column: Column, table: Table) -> Forbidden:
    return Forbidden(f"The column {column.name} of {table.name} is not writable")


def obey_guards(engine: sa.Engine) -> None:
    """Make the engine pass its statements and errors to the guard in its execution options, whenever it has one."""
    event.listen(engine, "do_execute", lambda cursor, sql, row, context: _execute(cursor, sql, [row], context))
    event.listen(engine, "do_execute_no_params", lambda cursor, sql, context: _execute(cursor, sql, [None], context))
    event.listen(engine, "do_executemany", partial(_execute, many=True))
    event.listen(engine, "handle_error", _handle_error, retval=True)
    # Reflection goes through these methods of the dialect. They read the system catalog, but only for tables' shapes.
    for name in (name for name in dir(engine.dialect) if name.startswith(("get_", "has_"))):
        method = getattr(engine.dialect, name)
        if inspect.ismethod(method) and [*inspect.signature(method).parameters][:1] == ["connection"]:
            setattr(engine.dialect, name, _unguarded(method))


def _unguarded(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def reflect(connection: sa.Connection, *arguments: Any, **options: Any) -> Any:
        with guard.paused() if (guard := _guard_of(connection)) else nullcontext():
            found = method(connection, *arguments, **options)
            return list(found) if isinstance(found, Iterator) else found

    return reflect


def _guard_of(connection: sa.Connection) -> Guard | None:
    guard: Guard | None = connection.get_execution_options().get(GUARD)
    return guard


def _execute(cursor: Any, sql: str, rows: Sequence[Any], context: DefaultExecutionContext, many: bool = False) -> bool:
    guard = _guard_of(context.root_connection)
    if guard is not None and (context.isinsert or context.isupdate):
        guard.check_columns(context.compiled)
    return guard is not None and guard.execute(cursor, sql, rows, context.dialect, many=many)


def _handle_error(context: ExceptionContext) -> ToolError | None:
    connection, error = context.connection, context.sqlalchemy_exception
    if isinstance(context.original_exception, ToolError):
        return context.original_exception  # A column's type has refused a value, which SQLAlchemy would wrap.
    if connection is None or not isinstance(error, sa.exc.DBAPIError) or (guard := _guard_of(connection)) is None:
        return None
    return guard.failed(connection, error)


def _style(parameters: object) -> Style:
    return None if parameters is None else Mapping if isinstance(parameters, Mapping) else Sequence


def _has_lost_transaction(connection: sa.Connection) -> bool:
    """Whether SQLAlchemy is in a transaction that the database has given up."""
    if connection.closed or connection.invalidated or not connection.in_transaction():
        return False
    link: Any = connection.connection.dbapi_connection
    return link.status in (Status.IDLE, Status.FAILED)

"""Turn a database's exceptions into tool errors that hold no SQL and no credentials."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import MetaData, PrimaryKeyConstraint, UniqueConstraint, exc

from ..errors import Conflict, Forbidden, InvalidInput, NotFound, TooLarge, ToolError, Unavailable
from .policy.refusal import RESERVED_PREFIX, Check
from .redacting import redact

log = logging.getLogger("toolspec")

# States of our own, for what only the client can know.
NO_ANSWER = "TS001"
OUTCOME_UNKNOWN = "TS002"

MISMATCH = "schema_mismatch"

_DATA_ERRORS = {
    "21000": "A subquery gave more than the one row that it may",
    "22007": "A date or a time can't be read",
    "22008": "A date or a time is out of range",
    "22012": "The statement would divide by zero",
    "2201B": "A regular expression can't be read",
    "2201W": "A limit can't be negative",
    "2201X": "An offset can't be negative",
}
_BUSY = ("SQLITE_BUSY", "SQLITE_LOCKED", "40001", "40P01", "55P03", "57014")
_FULL = ("SQLITE_FULL", "53100")
_UNREACHABLE = ("SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_PROTOCOL")
_MISSING_ROW = re.compile(r'Key \(([^()]*)\)=\(.*\) is not present in table "([^"]*)"\.', re.DOTALL)
_READ_ONLY = ("SQLITE_READONLY", "SQLITE_PERM", "25006", "42501")
_TOO_MANY_VALUES = ("number of parameters must be", "too many SQL variables")


def busy() -> Unavailable:
    return Unavailable("The database is locked by another writer; nothing was changed, so try again")


def no_connection() -> Unavailable:
    return Unavailable("The database has no free connection; nothing was changed, so try again")


def too_many_values() -> TooLarge:
    return TooLarge("The call has more values than the database takes in one statement; send fewer at a time")


def may_repeat(error: exc.DBAPIError) -> bool:
    """Whether the connection was found closed before any commit was sent, so that nothing can have been kept."""
    return error.connection_invalidated and _state(error) not in (NO_ANSWER, OUTCOME_UNKNOWN)


def is_outage(error: exc.DBAPIError) -> bool:
    """Whether the fault is the database's, and not the statement's."""
    return isinstance(_translate(error, MetaData()), Unavailable)


@contextmanager
def tool_errors(metadata: MetaData) -> Iterator[None]:
    """What is not the caller's or the database's fault, such as a handler's bad SQL, passes unchanged."""
    try:
        yield
    except exc.TimeoutError:
        raise no_connection() from None
    except exc.DBAPIError as cause:
        error = _translate(cause, metadata)
        redact(cause)
        if error is None and metadata.info.get("external"):
            error = _unfit_statement(cause)
        if error is None:
            raise
        if isinstance(error, Unavailable):
            # Later lines may quote the statement, or a row.
            log.warning("The database failed: %s", str(cause.orig).partition("\n")[0])
        raise error from None


@contextmanager
def statement_errors() -> Iterator[None]:
    """Around `tool_errors`, for SQL that was checked at generation, where a failure is no bug of a handler's."""
    try:
        yield
    except exc.DBAPIError as cause:
        if (error := _unfit_statement(cause)) is None:
            raise
        raise error from None


def _unfit_statement(cause: exc.DBAPIError) -> ToolError | None:
    """The error for a statement that doesn't suit its values or the live tables. `cause` has been redacted."""
    state, message = _state(cause), str(cause.orig).partition("\n")[0]
    if state.startswith(("22", "21", "SQLITE_MISMATCH")):
        return InvalidInput(_DATA_ERRORS.get(state, "A value doesn't suit the type that the statement needs"))
    if state.startswith("P0"):
        return Conflict("A rule of the database refuses this")
    if state.startswith(("42", "3F", "0A", "SQLITE_ERROR")):
        advice = "`verify` compares the spec with the database"
        return Unavailable(f"The database refuses the statement: {message}; {advice}", code=MISMATCH, retryable=False)
    return None


def failed_check(cause: exc.DBAPIError, metadata: MetaData) -> ToolError | None:
    """The error for a check that isolation put into a write, if that is what failed."""
    message = str(cause.orig)
    if RESERVED_PREFIX not in message or not _state(cause).startswith(("22P02", "SQLITE_ERROR")):
        return None

    def label(check: Check) -> str:
        tables = (table for table in metadata.tables.values() if check.marker(table.fullname) in message)
        return next((str(table.info.get("label", table.name)) for table in tables), "Row")

    if Check.OWNER.marker() in message:
        return Forbidden(f"{label(Check.OWNER)} can't be given to another user")
    if Check.REFERENCE.marker() in message:
        return NotFound(f"{label(Check.REFERENCE)} not found")
    if Check.COLLISION.marker() in message:
        return Conflict(f"{label(Check.COLLISION)} with this key already exists")
    if Check.CASCADE.marker() in message:
        return Conflict(f"{label(Check.CASCADE)} is still referred to by other users' rows")
    if Check.LENGTH.marker() in message:
        return _too_long()
    return None


def transaction_ended(cause: Exception, metadata: MetaData) -> Exception:
    """What a call fails with if its handler went on after an error that ended the transaction."""
    advice = "A handler caught a database error that had ended its transaction; use session.begin_nested() around it"
    error = _translate(cause, metadata) if isinstance(cause, exc.DBAPIError) else cause
    if not isinstance(error, ToolError):
        return RuntimeError(advice)
    log.warning(advice)
    return type(error)(error.message, code=error.code, retryable=error.retryable)


def _too_long() -> InvalidInput:
    return InvalidInput("A text would become too long for its column")


def _state(cause: exc.DBAPIError) -> str:
    return getattr(cause.orig, "sqlite_errorname", None) or getattr(cause.orig, "sqlstate", None) or ""


def _translate(cause: exc.DBAPIError, metadata: MetaData) -> ToolError | None:
    state = _state(cause)
    if (refusal := failed_check(cause, metadata)) is not None:
        return refusal
    if state == OUTCOME_UNKNOWN:
        message = "The database was lost during the commit; the change may have been kept, so look before repeating it"
        return Unavailable(message, code="outcome_unknown", retryable=False)
    if state == NO_ANSWER:
        return Unavailable("The database is locked, or doesn't answer in time; nothing was changed, so try again")
    if state.startswith(_READ_ONLY):
        return Unavailable("The database is read-only, or denies this access; nothing was changed", retryable=False)
    if isinstance(cause, exc.IntegrityError):
        return Conflict(_broken_rule(cause, state, metadata))
    if state.startswith(_BUSY):
        return busy()
    if state.startswith(_FULL):
        return Unavailable("The database is full, or its disk is; nothing was changed", retryable=False)
    if state == "55000" and "has not been populated" in str(cause.orig):
        return Unavailable("A materialized view has no rows until it is refreshed in the database", retryable=False)
    if str(cause.orig).startswith("Could not decode to UTF-8"):
        return Unavailable("The database holds a text that isn't UTF-8; the server's log says where", retryable=False)
    if state == "22003":
        return InvalidInput("A number would become too large for its column")
    if state == "22001":
        return _too_long()
    if not state.startswith("22") and any(words in str(cause.orig) for words in _TOO_MANY_VALUES):
        return too_many_values()
    if state.startswith(("54", "SQLITE_TOOBIG")):
        return TooLarge("A value, or the statement, is past a limit of the database")
    on_postgresql = not state.startswith("SQLITE") and isinstance(cause, exc.OperationalError | exc.InterfaceError)
    if state.startswith(_UNREACHABLE) or on_postgresql or cause.connection_invalidated:
        return Unavailable("The database can't be reached or opened; the server's log says why")
    return None


def _broken_rule(cause: exc.DBAPIError, state: str, metadata: MetaData) -> str:
    details: Any = getattr(cause.orig, "diag", None)
    if state == "23503" and (missing := _MISSING_ROW.fullmatch(details.message_detail or "")):
        return f"{missing[1]} refers to a row of {missing[2]} that doesn't exist"
    if state in ("SQLITE_CONSTRAINT_FOREIGNKEY", "SQLITE_CONSTRAINT_TRIGGER", "23503"):
        return "Other rows refer to this one, or it refers to a row that doesn't exist"
    # PostgreSQL names the constraint. SQLite names a check, but lists the columns of a unique one.
    named = getattr(details, "constraint_name", None) or str(cause.orig).partition(": ")[2]
    # A key keeps the name that PostgreSQL gave it when its table is renamed.
    if state == "23505" and re.search(r"_pkey\d*$", named):
        named = f"{details.table_name}_pkey"
    for table in metadata.tables.values():
        for constraint in table.constraints:
            if isinstance(constraint, UniqueConstraint | PrimaryKeyConstraint):
                if named in (constraint.name or f"{table.name}_pkey", ", ".join(map(str, constraint.columns))):
                    own = [column.name for column in constraint.columns if column.name != table.info.get("owner")]
                    return f"{table.info.get('label', 'A row')} with this {' and '.join(own) or 'owner'} already exists"
            elif named == constraint.name and "message" in constraint.info:
                return str(constraint.info["message"])
    return _rule_of_the_database(state, named, details)


def _rule_of_the_database(state: str, named: str, details: Any) -> str:
    """For a rule that the spec doesn't have. Only names are taken from the database's message, never values."""
    if state in ("23502", "SQLITE_CONSTRAINT_NOTNULL"):
        return f"{getattr(details, 'column_name', None) or named.rpartition('.')[2]} needs a value"
    if state == "23505" and (columns := re.match(r"[^(]*\((.*?)\)=\(", details.message_detail or "")):
        return f"A row of {details.table_name} with this {columns[1].replace(', ', ' and ')} already exists"
    if state in ("23505", "SQLITE_CONSTRAINT_UNIQUE", "SQLITE_CONSTRAINT_PRIMARYKEY"):
        return "A row with these values already exists"
    rule = getattr(details, "constraint_name", None) or (named if state == "SQLITE_CONSTRAINT_CHECK" else "")
    return f"The change breaks the database's rule {rule}" if rule else "The change breaks a rule of the database"

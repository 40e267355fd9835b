"""Turn a database's exceptions into tool errors that hold no SQL and no credentials."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import MetaData, PrimaryKeyConstraint, UniqueConstraint, exc

from ..errors import Conflict, InvalidInput, ToolError, Unavailable

log = logging.getLogger("toolspec")

# States of our own, for what only the client can know.
NO_ANSWER = "TS001"
OUTCOME_UNKNOWN = "TS002"

_BUSY = ("SQLITE_BUSY", "SQLITE_LOCKED", "40001", "40P01", "55P03", "57014")
_FULL = ("SQLITE_FULL", "53100")
_UNREACHABLE = ("SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_PROTOCOL")
_READ_ONLY = ("SQLITE_READONLY", "SQLITE_PERM", "25006", "42501")


def busy() -> Unavailable:
    return Unavailable("The database is locked by another writer; nothing was changed, so try again")


def no_connection() -> Unavailable:
    return Unavailable("The database has no free connection; nothing was changed, so try again")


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
        if error is None:
            raise
        if isinstance(error, Unavailable):
            # Later lines may quote the statement, or a row.
            log.warning("The database failed: %s", str(cause.orig).partition("\n")[0])
        raise error from None


def _state(cause: exc.DBAPIError) -> str:
    return getattr(cause.orig, "sqlite_errorname", None) or getattr(cause.orig, "sqlstate", None) or ""


def _translate(cause: exc.DBAPIError, metadata: MetaData) -> ToolError | None:
    state = _state(cause)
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
        return Unavailable("The database is full; nothing was changed", retryable=False)
    if state == "22003":
        return InvalidInput("A number would become too large for its column")
    on_postgresql = not state.startswith("SQLITE") and isinstance(cause, exc.OperationalError | exc.InterfaceError)
    if state.startswith(_UNREACHABLE) or on_postgresql or cause.connection_invalidated:
        return Unavailable("The database can't be reached or opened; the server's log says why")
    return None


def _broken_rule(cause: exc.DBAPIError, state: str, metadata: MetaData) -> str:
    if state in ("SQLITE_CONSTRAINT_FOREIGNKEY", "SQLITE_CONSTRAINT_TRIGGER", "23503"):
        return "Other rows refer to this one, or it refers to a row that doesn't exist"
    # PostgreSQL names the constraint. SQLite names a check, but lists the columns of a unique one.
    details: Any = getattr(cause.orig, "diag", None)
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
    return "The change breaks a rule of the database"

"""Turn a database's exceptions into tool errors that hold no SQL and no credentials."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import MetaData, PrimaryKeyConstraint, UniqueConstraint, exc

from ..errors import Conflict, InvalidInput, ToolError, Unavailable

log = logging.getLogger("toolspec")

_BUSY = ("SQLITE_BUSY", "SQLITE_LOCKED", "40001", "40P01", "55P03", "57014")
_FULL = ("SQLITE_FULL", "53100")
_UNREACHABLE = ("SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_READONLY", "SQLITE_PERM")


def busy() -> Unavailable:
    return Unavailable("The database is locked by another writer; nothing was changed, so try again")


@contextmanager
def tool_errors(metadata: MetaData) -> Iterator[None]:
    """What is not the caller's or the database's fault, such as a handler's bad SQL, passes unchanged."""
    try:
        yield
    except exc.TimeoutError:
        raise Unavailable("The database has no free connection; try again") from None
    except exc.DBAPIError as cause:
        error = _translate(cause, metadata)
        if error is None:
            raise
        if isinstance(error, Unavailable):
            log.warning("The database failed: %s", cause.orig)
        raise error from None


def _translate(cause: exc.DBAPIError, metadata: MetaData) -> ToolError | None:
    state = getattr(cause.orig, "sqlite_errorname", None) or getattr(cause.orig, "sqlstate", None) or ""
    if isinstance(cause, exc.IntegrityError):
        return Conflict(_broken_rule(cause, state, metadata))
    if state.startswith(_BUSY):
        return busy()
    if state.startswith(_FULL):
        return Unavailable("The database is full; nothing was changed", retryable=False)
    if state == "22003":
        return InvalidInput("A number would become too large for its column")
    on_postgresql = not state.startswith("SQLITE") and isinstance(cause, exc.OperationalError | exc.InterfaceError)
    if state.startswith(_UNREACHABLE) or on_postgresql:
        return Unavailable("The database can't be reached or opened; the server's log says why")
    return None


def _broken_rule(cause: exc.DBAPIError, state: str, metadata: MetaData) -> str:
    if state in ("SQLITE_CONSTRAINT_FOREIGNKEY", "SQLITE_CONSTRAINT_TRIGGER", "23503"):
        return "Other rows refer to this one, or it refers to a row that doesn't exist"
    # PostgreSQL names the constraint. SQLite names a check, but lists the columns of a unique one.
    named = getattr(getattr(cause.orig, "diag", None), "constraint_name", None) or str(cause.orig).partition(": ")[2]
    for table in metadata.tables.values():
        for constraint in table.constraints:
            if isinstance(constraint, UniqueConstraint | PrimaryKeyConstraint):
                if named in (constraint.name or f"{table.name}_pkey", ", ".join(map(str, constraint.columns))):
                    own = [column.name for column in constraint.columns if column.name != table.info.get("owner")]
                    return f"{table.info['label']} with this {' and '.join(own) or 'owner'} already exists"
            elif named == constraint.name and "message" in constraint.info:
                return str(constraint.info["message"])
    return "The change breaks a rule of the database"

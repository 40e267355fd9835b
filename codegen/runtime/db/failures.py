"""Turn a database's exceptions into tool errors that hold no SQL and no credentials."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ..errors import Conflict, Forbidden, InvalidInput, NotFound, TooLarge, ToolError, Unavailable
from ..values.results import reply_too_large
from . import engines
from .engines.base.errors import Failure, Kind
from .policy.refusal import RESERVED_PREFIX, Check
from .schema import Table

log = logging.getLogger("toolspec")

MISMATCH = "schema_mismatch"

_TRY_AGAIN = "the database was not changed, so try again"


class ForeignKeyViolation(Conflict):
    """Other rows refer to one that was to go, or a row refers to one that doesn't exist."""


def busy() -> Unavailable:
    return Unavailable(f"The data is locked by another writer; {_TRY_AGAIN}")


def no_connection() -> Unavailable:
    return Unavailable(f"No connection came free; {_TRY_AGAIN}")


def cancelled() -> ToolError:
    return ToolError("The call was cancelled or has ended, and its transaction is over", code="cancelled")


def transaction_lost() -> Conflict:
    return Conflict("An earlier error ended the call's transaction, so the database was not changed")


def too_many_values() -> TooLarge:
    return TooLarge("The call has more values than the database takes in one statement; send fewer at a time")


def _lasting(message: str, code: str | None = None) -> Callable[[], ToolError]:
    return lambda: Unavailable(message, code=code, retryable=False)


_ERRORS: dict[Kind, Callable[[], ToolError]] = {
    "unreachable": lambda: Unavailable("The database can't be reached or opened; the server's log says why"),
    "no_answer": lambda: Unavailable(f"The data is locked, or the server doesn't answer in time; {_TRY_AGAIN}"),
    "outcome_unknown": _lasting(
        "The database was lost during the commit; the change may have been kept, so look before repeating it",
        "outcome_unknown",
    ),
    "locked": busy,
    "stopped": busy,
    "concurrent_change": lambda: Unavailable(f"Another call changed the same data at the same time; {_TRY_AGAIN}"),
    "read_only": _lasting("The database is read-only, or denies this access; it was not changed"),
    "full": _lasting("The database is full, or its disk is; it was not changed"),
    "unpopulated": _lasting("A materialized view has no rows until it is refreshed in the database"),
    "not_utf8": _lasting("The database holds a text that isn't UTF-8; the server's log says where"),
    "unreadable_value": _lasting("A row holds a date that Python can't, such as infinity; CAST it to text", MISMATCH),
    "number_too_large": lambda: InvalidInput("A number would become too large for its column"),
    "text_too_long": lambda: InvalidInput("A text would become too long for its column"),
    "pattern_too_long": lambda: InvalidInput("A pattern is too long for the database to match; shorten it"),
    "too_many_values": too_many_values,
    "past_a_limit": lambda: TooLarge("A value, or the statement, is past a limit of the database"),
    "policy": lambda: Forbidden("A policy of the database doesn't let the caller do this"),
}


def kind_of(error: BaseException) -> Kind | None:
    failure = engines.diagnose(error)
    return None if failure is None else failure.kind


def is_outage(error: BaseException) -> bool:
    """Whether the fault is the database's, and not the statement's."""
    kind = kind_of(error)
    return kind in _ERRORS and isinstance(_ERRORS[kind](), Unavailable)


def translate(error: BaseException, tables: Iterable[Table], *, is_checked: bool) -> ToolError | None:
    """None for what is neither the caller's fault nor the database's, such as a handler's bad SQL.

    A statement `is_checked` if it can't be wrong by itself: then its values, or the live tables, must be.
    """
    if (failure := engines.diagnose(error)) is None:
        return None
    translated = failed_check(error, tables) or _translate(failure, tables)
    redact(error)
    if translated is None and is_checked and failure.kind == "bad_value":
        return InvalidInput(failure.explanation or "A value doesn't suit the type that the statement needs")
    reason = failure.message.partition("\n")[0]  # Later lines may quote the statement.
    if translated is None and is_checked and failure.kind in ("bad_statement", "no_such_table"):
        advice = "`verify` compares the spec with the database"
        translated = _lasting(f"The database refuses the statement: {reason}; {advice}", MISMATCH)()
    if isinstance(translated, Unavailable):
        log.warning("The database failed: %s", reason)
    return translated


def mistake(error: BaseException, engine: str) -> InvalidInput | None:
    """What is wrong with a statement that a model wrote, if its text is at fault."""
    if (failure := engines.diagnose(error)) is None:
        return None
    is_bad_literal = failure.kind == "bad_value" and failure.has_message
    if not is_bad_literal and failure.kind not in ("bad_statement", "no_such_table", "other"):
        return None
    return InvalidInput(f"{engines.querying(engine).title} refuses the query: {failure.message.splitlines()[0]}")


@contextmanager
def tool_errors() -> Iterator[None]:
    """For statements that are sent outside a call's transaction."""
    try:
        yield
    except Exception as error:
        raise translate(error, (), is_checked=False) or error from None


def redact(error: Any) -> None:
    """Take values out of the error, and of the driver's error inside it. Their classes and codes stay."""
    cause = getattr(error, "orig", error)
    if (failure := engines.diagnose(error)) is not None and failure.message != str(cause):
        error.args = (f"({type(cause).__module__}.{type(cause).__name__}) {failure.message}",)
        cause.args = (failure.message,)


def failed_check(error: BaseException, tables: Iterable[Table]) -> ToolError | None:
    """The error for a check that isolation put into a write, if that is what failed."""
    message = str(getattr(error, "orig", error))
    if RESERVED_PREFIX not in message or kind_of(error) != "bad_value":
        return None

    def label(check: Check) -> str:
        return next((table.label for table in tables if check.marker(table.full_name) in message), "Row")

    if Check.OWNER.marker() in message:
        return Forbidden(f"{label(Check.OWNER)} can't be given to another user")
    if Check.ACCESS.marker() in message:
        return Forbidden(f"{label(Check.ACCESS)} can't be written like this by the caller; nothing was changed")
    if Check.REFERENCE.marker() in message:
        return NotFound(f"{label(Check.REFERENCE)} not found")
    if Check.COLLISION.marker() in message:
        return Conflict(f"{label(Check.COLLISION)} with this key already exists")
    if Check.CASCADE.marker() in message:
        return Conflict(f"{label(Check.CASCADE)} is still referred to by other users' rows")
    if Check.SIZE.marker() in message:
        return reply_too_large()
    if Check.MEMORY.marker() in message:
        return TooLarge("The query's aggregates or recursion hold too much; give them fewer or smaller rows")
    if Check.LENGTH.marker() in message:
        return _ERRORS["text_too_long"]()
    if Check.ENUM.marker() in message:
        return InvalidInput("A column would get a value that its enum doesn't list")
    return None


def transaction_ended(cause: Exception, tables: Iterable[Table]) -> Exception:
    """What a call fails with if its handler went on after an error that ended the transaction."""
    advice = "A handler caught a database error that had ended its transaction; use session.begin_nested() around it"
    error = translate(cause, tables, is_checked=False) or cause
    if not isinstance(error, ToolError):
        return RuntimeError(advice)
    log.warning(advice)
    return type(error)(error.message, code=error.code, retryable=error.retryable)


def _translate(failure: Failure, tables: Iterable[Table]) -> ToolError | None:
    """For a rule that the spec doesn't have, only names are taken from the database's message, never values."""
    kind, columns = failure.kind, " and ".join(failure.columns)
    if kind == "foreign_key":
        return ForeignKeyViolation(
            failure.explanation or "Other rows refer to this one, or it refers to a row that doesn't exist"
        )
    if kind == "raised":
        return Conflict(failure.explanation or "A rule of the database refuses this")
    if kind == "not_null":
        return Conflict(f"{columns or 'A column'} needs a value")
    if kind == "unique":
        whose = f"of {failure.table} with this {columns}" if columns else "with these values"
        return Conflict(_rule_of_the_spec(failure, tables) or f"A row {whose} already exists")
    if kind == "check":
        rule = f"the database's rule {failure.constraint}" if failure.constraint else "a rule of the database"
        return Conflict(_rule_of_the_spec(failure, tables) or f"The change breaks {rule}")
    return _ERRORS[kind]() if kind in _ERRORS else None


def _rule_of_the_spec(failure: Failure, tables: Iterable[Table]) -> str | None:
    for table in tables:
        if failure.kind == "check" and failure.constraint in table.checks:
            return table.checks[str(failure.constraint)]
        if failure.kind == "unique" and table.sql_name == failure.table and failure.columns in table.unique_sets:
            own = [name for name in failure.columns if name != table.owner]
            return f"{table.label} with this {' and '.join(own) or 'owner'} already exists"
    return None

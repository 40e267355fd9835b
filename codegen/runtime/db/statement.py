"""A statement as a generated package holds it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import Conflict, NotFound, TimedOut, Unavailable

Row = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Statement:
    """One statement, in the text of each database that it serves."""

    tool: str
    postgresql: str | None = None
    sqlite: str | None = None
    parameters: Sequence[tuple[str, str]] = ()
    """The name and form (see `values`) of `$1`, `$2` and so on, which on SQLite are `?1` and `?2`."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The name and form of each column of the result."""
    read_only: bool = False

    @property
    def is_portable(self) -> bool:
        return self.postgresql is not None and self.sqlite is not None

    def check_width(self, width: int) -> None:
        """Raises Unavailable if the result has other columns than those that were worked out from the spec."""
        if width != len(self.columns):
            message = "The result has other columns than the spec says; `verify` compares the spec with the database"
            raise Unavailable(message, code="schema_mismatch", retryable=False)


@dataclass(frozen=True)
class Result:
    rows: list[Row]
    """As JSON data."""
    truncated: bool
    """Whether there were more rows than the cap."""
    affected: int
    """How many rows a write changed. For a read it is 0."""

    def or_missing(self, message: str) -> "Result":
        """Raises NotFound if no row was found or changed."""
        if not (self.rows or self.affected):
            raise NotFound(message)
        return self

    def one(self, missing: str) -> Row:
        """A read's first row, or the one row that a write changed."""
        if self.truncated and self.affected:
            raise Conflict("The change would reach more than one row, so nothing was changed")
        return self.or_missing(missing).rows[0]


def timed_out(seconds: float) -> TimedOut:
    return TimedOut(f"The query was stopped after {seconds:g} s, and nothing was changed", retryable=False)

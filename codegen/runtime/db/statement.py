"""A statement as a generated package holds it: checked and confined, with `:name` for each parameter."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from ..errors import Conflict, NotFound, TimedOut

Row = dict[str, Any]

# Starts the name of a parameter that is one of the caller's values.
CALLER = "caller."


@dataclass(frozen=True)
class Parameter:
    form: str
    """How its value is sent: see `values`."""
    _: KW_ONLY
    type: str | None = None
    """The database's type, where the form's usual one won't do."""
    stored_in: Sequence[str] = ()
    """The columns whose rules it must keep, as `table.column`."""
    added_to: str | None = None
    """The column whose digits it must keep to."""
    has_json_null: bool = False
    """None is JSON's null. SQL's would make all of `jsonb_set(…, :value)` null."""
    spelled_as: str | None = None
    """The column of times whose spelling it takes."""
    label: str | None = None
    """What a refusal calls it. Default: its name."""
    varies: bool = False
    """It is the present time, and so differs from one page to the next."""
    optional: bool = False
    """For a value of the caller: one who lacks it has null, and is not refused."""
    labels: tuple[str, ...] = ()
    """For a value of the caller: those of its enum type."""


class SortKey(NamedTuple):
    column: int
    """Its place among the statement's columns, from 1. It may lie past those of the result."""
    descending: bool = False
    nulls: Literal["first", "last"] | None = None
    """None if it is never null."""


class Refusal(NamedTuple):
    """Tells a row that the caller may read but not change from one that isn't there."""

    if_found: "Statement"
    message: str


@dataclass(frozen=True, eq=False)
class Statement:
    sql: str
    _: KW_ONLY
    tool: str
    variants: Mapping[str, str] = field(default_factory=dict)
    """The text for each engine that needs its own."""
    parameters: Mapping[str, Parameter | str] = field(default_factory=dict)
    """A form alone stands for a `Parameter` of that form."""
    optional: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The columns that a write leaves out if these parameters are all null, so that defaults and triggers see that."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The name and form of each column of the result."""
    read_only: bool = False
    alone: bool = False
    """It is a read that needs no transaction around it."""
    portable: bool = False
    """It has a LIKE that must heed case on every engine."""
    order: Sequence[SortKey] = ()
    """How a paged query is sorted."""
    may_tie: bool = False
    """Whether that order may leave rows that are alike side by side."""
    if_referred_to: str | None = None
    """The message if a foreign key keeps a delete from going through."""
    refusal: Refusal | None = None
    """What to ask if the statement reaches no row."""
    computed: Sequence[str] = ()
    """The columns that the database works out and returns, whose rules are checked afterwards."""

    @cached_property
    def described(self) -> dict[str, Parameter]:
        given = self.parameters.items()
        return {name: Parameter(each) if isinstance(each, str) else each for name, each in given}

    @cached_property
    def arguments(self) -> list[str]:
        """The parameters whose values a call gives."""
        return [name for name in self.parameters if not name.startswith(CALLER)]

    @cached_property
    def literals(self) -> list[str]:
        return [name for name in self.arguments if self.described[name].form == "literal"]

    @cached_property
    def stored(self) -> dict[str, Parameter]:
        return {name: each for name, each in self.described.items() if each.stored_in or each.added_to}

    def text(self, engine: str) -> str:
        return self.variants.get(engine, self.sql).strip()


@dataclass(slots=True)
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
        """The one row that was found or changed."""
        if self.truncated or len(self.rows) > 1:
            raise Conflict(
                "The change would reach more than one row, so the database was not changed"
                if self.affected
                else "More than one row matches, where the tool gives one"
            )
        return self.or_missing(missing).rows[0]


def timed_out(seconds: float) -> TimedOut:
    return TimedOut(f"The query was stopped after {seconds:g} s, and the database was not changed", retryable=False)

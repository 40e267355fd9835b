"""What a `query` body needs to know in order to run a model's SELECT on a database. A module offers `QUERYING`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

SHORT = "toolspec_short"


@dataclass(frozen=True, kw_only=True)
class Querying:
    title: str
    """The database's name, as a model is told it."""
    fence: str
    """A subquery of `{columns}` from `{table}` where `{condition}` holds, into which the planner moves nothing.
    `{order}` is empty, or an ORDER BY of its results."""
    bounded: str
    """The first `{rows}` rows of `{query}`. If the driver fetches them all at once, it must fail with the text
    `{marker}` once they have more than `{most}` bytes. It may add the column `{size}`."""
    strict_quote: str = '"'
    """A quote around a name that is never taken for a text instead."""
    built_in_schema: str | None = None
    """The schema of the built-in functions, if an application's own could stand in for them."""
    shown: Mapping[str, str] = field(default_factory=dict)
    """By kind: a column `{0}` of a spec's own table as a model would write its values, if it is stored otherwise."""
    functions: frozenset[str] = frozenset()
    """Harmless functions, beside those that the policy knows."""
    types: frozenset[str] | None = None
    """The only types that a cast may name, if the database would take any other for one of these."""
    session_words: frozenset[str] = frozenset()
    """Words that look like columns, and give something else."""
    extended: frozenset[str] = frozenset()
    """Harmless functions that a well-known extension adds, or overloads for its types."""
    vouching: str = ""
    """Gives as `name` each of the list `$1` that no function but a built-in one or such an extension's has."""
    slow_arguments: Mapping[str, int] = field(default_factory=dict)
    """For a function that can't be stopped, and takes the product of two lengths: the most for its second."""
    short: str = SHORT + "({0}, {1})"
    """The text `{0}`. It fails if that is longer than `{1}`."""
    slow_operators: frozenset[str] = frozenset()
    """The words for matching a pattern, if that can't be stopped either and the engine limits each value."""
    counting: str = ""
    """If the engine has no limit on a value: a condition that adds the size of `{values}` to a count, and fails with
    the text `{marker}` once that is above `{most}`."""
    counted: str = "{query}"
    """The rows of `{query}`, with that count begun afresh. It may use the alias `{row}`."""
    decodes_by_column: bool = False
    """A value doesn't tell its type, so a result that is a table's column takes the form of that column."""

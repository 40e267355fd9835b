"""What a `query` body needs to know in order to run a model's SELECT on a database. A module offers `QUERYING`."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Querying:
    title: str
    """The database's name, as a model is told it."""
    fence: str
    """A subquery of `{columns}` from `{table}` where `{condition}` holds, into which the planner moves nothing."""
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

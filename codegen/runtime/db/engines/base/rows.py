"""From the rows that a driver fetches to a statement's result."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import Any

from ....errors import Unavailable
from ....values.results import max_reply_bytes, reply_too_large
from ...statement import Result
from .connections import Query

Fetched = Sequence[Any]

_LONGEST_NAME = 63


def most_wire_bytes() -> int:
    """An answer that takes more than this on the wire is too large for a reply, and is not read to its end."""
    return 2 * max_reply_bytes() + 2**23


def within_reply_limit(fetch: Callable[[int, int], Sequence[Fetched]]) -> list[Fetched]:
    """Every row, by `fetch(start, count)`. The rest are not read once their text alone is too much for a reply."""
    rows: list[Fetched] = []
    remaining = max_reply_bytes()
    while batch := fetch(len(rows), min(2 + len(rows), 1000)):
        remaining -= sum([len(value) if type(value) in (str, bytes) else 1 for row in batch for value in row])
        if remaining < 0:
            raise reply_too_large()
        rows += batch
    return rows


def with_own_columns(query: Query, names: Iterable[str]) -> Query:
    """A model's query, with the columns that it turned out to have. A repeated name is numbered."""
    columns: dict[str, str] = {}
    # SQLite names a computed column by its text, which may hold a whole fence.
    given = [name if len(name) <= _LONGEST_NAME else "column" for name in names]
    taken = set(given)
    for name in given:
        others = (f"{name}_{number}" for number in itertools.count(2))
        unique = name if name not in columns else next(each for each in others if each not in taken)
        taken.add(unique)
        columns[unique] = "any"
    return query._replace(columns=columns)


def as_result(query: Query, found: Sequence[Fetched], width: int, total: int, affected: int) -> Result:
    """`found` are the rows to keep, of the `total` that were seen. Their values are not yet decoded."""
    names = tuple(query.columns)
    if names and width != len(names):
        message = "The result has other columns than the spec says; `verify` compares the spec with the database"
        raise Unavailable(message, code="schema_mismatch", retryable=False)
    rows = list(map(dict, map(zip, repeat(names), found))) if names else []
    return Result(rows, query.max_rows is not None and total > query.max_rows, affected)

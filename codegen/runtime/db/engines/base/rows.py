"""From the rows that a driver fetches to a statement's result."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from ....errors import Unavailable
from ....values.results import LARGE_RESULT_BYTES, max_reply_bytes, reply_too_large
from ...statement import Result, Row
from .connections import Query

Fetched = Sequence[Any]

_LONGEST_NAME = 63
_METERED_BYTES = 64 * 1024


class Meter:
    """Counts a result's bytes as they are read, so that a large one waits its turn, and one too large is given up."""

    def __init__(self, query: Query, *, on_wire: bool = False) -> None:
        """On the wire, a value may take more bytes than its JSON."""
        self._size, self._wait_for_turn, self._on_wire = 0, query.wait_for_turn, on_wire

    def add(self, size: int) -> None:
        self._size += size
        if self._size <= _METERED_BYTES:
            return
        if self._size > (2 * max_reply_bytes() + 2**23 if self._on_wire else max_reply_bytes()):
            raise reply_too_large()
        if self._size > LARGE_RESULT_BYTES and self._wait_for_turn is not None:
            self._wait_for_turn()
            self._wait_for_turn = None


def within_reply_limit(query: Query, rows: Iterable[Fetched]) -> list[Fetched]:
    """The rows, up to one past `max_rows`. The rest are not read once their text alone is too much for a reply."""
    found: list[Fetched] = []
    meter, size = Meter(query), 0
    for row in itertools.islice(rows, None if query.max_rows is None else query.max_rows + 1):
        found.append(row)
        for value in row:
            size += len(value) if type(value) is str or type(value) is bytes else 1
        if size > _METERED_BYTES:
            meter.add(size)
            size = 0
    return found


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
    rows: list[Row] = [{} for _ in found] if names else []
    for place, name in enumerate(names):  # By columns, this takes half the time of `dict(zip(names, values))`.
        for row, values in zip(rows, found, strict=False):
            row[name] = values[place]
    return Result(rows, query.max_rows is not None and total > query.max_rows, affected)

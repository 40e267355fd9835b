"""Page through a query by the place of the last row in its order, so that a late page costs what the first does."""

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from ..data import dumps, loads
from ..errors import InvalidInput
from .statement import Row, SortKey, Statement

# The parameter for the most rows to fetch. Those for the place, and its columns, are numbered after this name too.
PAGE = "toolspec__page"


@dataclass(frozen=True)
class Page:
    rows: list[Row]
    next_cursor: str | None


@dataclass(frozen=True)
class Place:
    values: Sequence[Any]
    """The last row's value for each sort key."""
    repeats: int
    """Where rows may be alike: how many with these values have been given."""

    def cursor(self, subject: object) -> str:
        """Text that `read` takes back for the same `subject` only."""
        data = dumps([self.repeats, *self.values]).encode()
        return base64.urlsafe_b64encode(_digest(subject, data) + data).decode().rstrip("=")

    @classmethod
    def read(cls, cursor: str, subject: object, keys: int) -> "Place":
        try:
            packed = base64.urlsafe_b64decode(cursor + "==")
            repeats, *values = loads(packed[8:])
            if packed[:8] == _digest(subject, packed[8:]) and len(values) == keys and repeats in range(2**31):
                return cls(values, int(repeats))
        except (ValueError, TypeError, RecursionError):
            pass
        raise InvalidInput("cursor is not from this tool with these arguments; leave it out to start at the first page")


def _digest(subject: object, data: bytes) -> bytes:
    """It catches mistakes, and needs no secret: a place holds only what the caller may read, and opens no other row."""
    return hashlib.sha256(dumps(subject).encode() + data).digest()[:8]


def key_names(statement: Statement) -> list[str]:
    return [f"{PAGE}_{number}" for number in range(1, len(statement.order) + 1)]


@lru_cache(maxsize=1024)
def seeks(statement: Statement, nulls: tuple[bool, ...] | None) -> list[Statement]:
    """The statements that give the rows after a place, in turn. `nulls` says which of its values are null.

    Each is one range of an index. A single condition with OR would make the database read all the rows before it.
    """
    conditions = ["TRUE"] if nulls is None else list(_ranges(statement, nulls))
    if statement.may_tie:  # No index serves such an order, so the query is run only once.
        conditions = [" OR ".join(f"({each})" for each in conditions)]
    raw: Mapping[str, str] = dict.fromkeys(key_names(statement), "raw")
    return [
        replace(
            statement,
            sql=_paged(statement, statement.sql, condition),
            variants={engine: _paged(statement, text, condition) for engine, text in statement.variants.items()},
            parameters={**statement.parameters, **raw, PAGE: "count"},
            columns={**statement.columns, **raw},
        )
        for condition in conditions
    ]


def _ranges(statement: Statement, nulls: Sequence[bool]) -> Iterator[str]:
    keys = list(zip(statement.order, key_names(statement), nulls, strict=True))
    same = [f"c{key.column} {'IS NULL' if is_null else f'= :{name}'}" for key, name, is_null in keys]
    if statement.may_tie:
        yield " AND ".join(same)
    for level, (key, name, is_null) in reversed(list(enumerate(keys))):
        if is_null:
            later = ["IS NOT NULL"] if key.nulls == "first" else []
        else:
            later = [f"{'<' if key.descending else '>'} :{name}", *(["IS NULL"] if key.nulls == "last" else [])]
        yield from (" AND ".join([*same[:level], f"c{key.column} {test}"]) for test in later)


def _paged(statement: Statement, text: str, condition: str) -> str:
    shown = [f"c{place}" for place in range(1, len(statement.columns) + 1)]
    width = max(len(shown), *(key.column for key in statement.order))
    return (
        f"WITH {PAGE} ({', '.join(f'c{place}' for place in range(1, width + 1))}) AS (\n{text.strip()}\n)\n"
        f"SELECT {', '.join([*shown, *(f'c{key.column}' for key in statement.order)])} FROM {PAGE} WHERE {condition}\n"
        f"ORDER BY {', '.join(map(_term, statement.order))} LIMIT :{PAGE}"
    )


def _term(key: SortKey) -> str:
    return f"c{key.column}{' DESC' * key.descending}{f' NULLS {key.nulls.upper()}' if key.nulls else ''}"

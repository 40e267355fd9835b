"""The values that seeded rows hold, and how they compare. All are JSON data."""

import math
import operator
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from itertools import islice, product
from string import ascii_lowercase
from typing import Any

from ... import ir
from ...json_schema.keywords import JsonObject
from ...json_schema.oracle import Oracle
from ...json_schema.samples import NoSample, sample
from ...naming import snake
from ...runtime.data import dumps, loads
from ...runtime.testing.samples import sample_text

_COUNT = 60
_NUMBERS = ("integer", "number", "decimal")
ORDERINGS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}


Row = JsonObject
Rows = dict[str, list[Row]]
# A condition whose value is known: the column, the comparison and the value.
Test = tuple[ir.Column, str, Any]


class Unpredictable(Exception):
    """The spec doesn't settle the outcome, so no test is made of it."""


class Open(Enum):
    """A value that isn't known when the tests are generated. It prints as the matcher that they use for it."""

    ANY = "any"
    NOW = "now"

    def __repr__(self) -> str:
        return self.name


def is_exact(column: ir.Column) -> bool:
    """Whether a value comes back as it was stored, and compares as it does in Python."""
    if column.sql_type is None:
        return True
    if column.stored is None or column.travels_as_text:
        return False
    if column.kind == "string":
        return column.stored.name == "text" or (column.stored.kind == "other" and "enum" in column.schema)
    return column.kind in (*_NUMBERS, "boolean", "uuid", "date", "date-time")


def cell(row: Row, column: ir.Column) -> Any:
    """A row's value, also in a column that was left to its default."""
    if column.name in row:
        return row[column.name]
    return Open.ANY if column.is_generated or column.has_default else as_stored(column, column.default)


def domain(column: ir.Column) -> list[Any]:
    """Some values that the column can hold, in ascending order. It may have none that is simple enough."""
    if not is_exact(column) or column.is_json or column.kind == "binary":
        return _opaque_values(column)
    return list(_domain(column.kind, snake(column.name).strip("_")[:12], dumps(column.schema), column.scale))


def middle_first(values: list[Any]) -> list[Any]:
    """The values, starting with those that have others on both sides."""
    return [values[place] for place in sorted(range(len(values)), key=lambda place: abs(place - len(values) // 2))]


def around(column: ir.Column, value: Any) -> list[Any]:
    """The value and its nearest neighbours, the higher first. For a short enum or a boolean, all the values."""
    values = domain(column)
    if len(values) <= 6 or not is_exact(column) or value is None:
        return values[::-1][:6] if value is not None else values[:1]
    steps = [value + 1, value - 1] if column.kind in _NUMBERS else []
    higher = [each for each in (*steps, *values) if holds(column, each, "gt", value)]
    lower = [each for each in (*steps, *reversed(values)) if holds(column, each, "lt", value)]
    nearest = [*islice((each for each in higher if can_hold(column, each)), 1), value]
    nearest += islice((each for each in lower if can_hold(column, each)), 1)
    return [each for each in nearest if can_hold(column, each)]


def can_hold(column: ir.Column, value: Any) -> bool:
    if value is None or isinstance(value, Open):
        return value is not None or column.nullable
    if isinstance(value, str) and not (column.blank or value.strip()):
        return False
    is_admitted = _oracle(dumps(column.schema)).admits(value)
    return is_admitted and not (column.kind == "decimal" and round(value, column.scale) != value)


def as_stored(column: ir.Column, value: Any) -> Any:
    """The value in the one form in which the column gives it back."""
    if value is None or isinstance(value, Open):
        return value
    if column.kind == "date-time":
        return datetime.fromisoformat(value).astimezone(UTC).isoformat().replace("+00:00", "Z")
    if column.kind in _NUMBERS and isinstance(value, str):  # A claim.
        if not value.isdecimal():
            raise Unpredictable
        return int(value)
    return str(value).lower() if column.kind == "uuid" else str(value) if column.kind == "string" else value


def holds(column: ir.Column, stored: Any, comparison: str, operand: Any) -> bool:
    """Whether a stored value meets a condition. Null equals only null, and has no place in an order."""
    if comparison == "in":
        return stored is not None and any(holds(column, stored, "eq", each) for each in operand)
    if stored is None or operand is None:
        if Open.ANY in (stored, operand):
            raise Unpredictable
        return comparison == ("eq" if stored is operand else "ne")
    if comparison in ORDERINGS:
        return bool(ORDERINGS[comparison](compare(column, stored, operand), 0))
    if not is_exact(column) or isinstance(stored, Open) or isinstance(operand, Open):
        return (compare(column, stored, operand) == 0) == (comparison == "eq")
    return bool((stored == operand) == (comparison == "eq"))


def compare(column: ir.Column, one: Any, other: Any) -> int:
    """-1, 0 or 1, for two values that are not null."""
    if other is Open.NOW and isinstance(one, str) and not "2020" < one < "2100":
        other = "2050"
    if isinstance(one, Open) or isinstance(other, Open):
        raise Unpredictable
    if one == other:
        return 0
    if not is_exact(column):
        raise Unpredictable
    if column.is_ranked:
        if other not in column.schema["enum"]:
            raise Unpredictable
        one, other = map(column.schema["enum"].index, (one, other))
    elif column.sql_type is not None and column.kind == "string":
        # An external column has a collation of its own, which may go by the letters and digits first.
        letters = ["".join(filter(str.isalnum, each.lower())) for each in (one, other)]
        if letters[0] == letters[1] or {letters[0] < letters[1], one.lower() < other.lower()} != {one < other}:
            raise Unpredictable
    return -1 if one < other else 1


def added(value: Any, change: Any) -> Any:
    total = Decimal(str(value or 0)) + Decimal(str(change))
    return int(total) if total == int(total) else float(total)


@lru_cache(maxsize=4096)
def _oracle(schema: str) -> Oracle:
    return Oracle(loads(schema))


@lru_cache(maxsize=4096)
def _domain(kind: str, name: str, schema_text: str, scale: int) -> tuple[Any, ...]:
    oracle = _oracle(schema_text)
    if "enum" in oracle.schema:
        listed = [each for each in oracle.schema["enum"] if each is not None and oracle.admits(each)]
        return tuple(listed if kind == "string" else sorted(listed))
    admitted = filter(oracle.admits, _candidates(kind, name, oracle, scale))
    return tuple(sorted(set(islice(admitted, _COUNT))))


def _candidates(kind: str, name: str, oracle: Oracle, scale: int) -> Iterator[Any]:
    numbers = range(1, _COUNT + 1)
    # Half of the days are long past and half far ahead, so that a test's outcome never depends on the clock.
    days = [f"{year}-01-{day:02}" for year in (2001, 2101) for day in range(1, _COUNT // 2 + 1)]
    if kind == "boolean":
        yield from (False, True)
    elif kind == "uuid":
        yield from (f"00000000-0000-4000-8000-{number:012}" for number in numbers)
    elif kind in ("date", "date-time"):
        yield from (day if kind == "date" else f"{day}T09:30:00Z" for day in days)
    elif kind in _NUMBERS:
        yield from _numbers(kind, oracle.schema, scale)
    else:
        yield from (f"{name.replace('_', '-')}-{number:02}" for number in numbers)
        with suppress(NoSample):
            text = sample(oracle.schema, oracle)
            endings = [*(f"{number:02}" for number in numbers), *map("".join, product("ab", ascii_lowercase))]
            yield from (text[:-2] + ending for ending in endings)
            yield from (text[:-1] + ending for ending in f"123456789{ascii_lowercase}{ascii_lowercase.upper()}")
            yield text


def _numbers(kind: str, schema: JsonObject, scale: int) -> Iterator[float]:
    least = max((schema[key] for key in ("minimum", "exclusiveMinimum") if key in schema), default=-math.inf)
    most = min((schema[key] for key in ("maximum", "exclusiveMaximum") if key in schema), default=math.inf)
    start = math.floor(max(least, min(1, most - _COUNT)))
    yield from range(start, start + _COUNT)
    if kind != "integer" and scale:
        yield from (start + 0.5, start + 1.5)


def _opaque_values(column: ir.Column) -> list[Any]:
    text = sample_text(column.stored) if column.kind == "string" and "enum" not in column.schema else None
    try:
        return [text or sample(column.schema, _oracle(dumps(column.schema)))]
    except NoSample:
        return []

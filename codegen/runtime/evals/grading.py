"""Whether a run did what its case asks. What the model said, and any other calls that it made, don't count."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import TypeVar
from uuid import UUID

from ..data import JsonObject, dumps, lookup
from .cases import Case, ExpectedCall
from .results import Failure, MadeCall, written_call

A = TypeVar("A")
B = TypeVar("B")

_MOST_QUOTED = 300


def grade(
    case: Case, calls: Sequence[MadeCall], rows: Mapping[str, Sequence[JsonObject]], schemas: Mapping[str, JsonObject]
) -> list[Failure]:
    """`rows` are the tables after the run, and `schemas` has each tool's input schema."""
    forbidden = (call for call in calls if call.tool in case.never)
    return [
        *_call_failures(case.calls, calls, partial(_is_call, schemas)),
        *(Failure("forbidden_call", f"{_short(call)} must never be called") for call in forbidden),
        *(failure for table, wanted in case.then.items() for failure in _row_failures(table, wanted, rows[table])),
    ]


def _call_failures(
    expected: Sequence[ExpectedCall], calls: Sequence[MadeCall], fits: Callable[[ExpectedCall, MadeCall], bool]
) -> Iterator[Failure]:
    later = iter(calls)
    if all(any(fits(wanted, call) for call in later) for wanted in expected):
        return
    missing, others = _unpaired(expected, calls, fits)
    if not missing:
        wanted_order = ", then ".join(_short(written_call(each.tool, each.input)) for each in expected)
        yield Failure("wrong_order", f"expected {wanted_order}; got {', then '.join(map(_short, calls))}")
    for wanted in missing:
        same_tool = [call for call in others if call.tool == wanted.tool]
        got = ", ".join(_short(call) + ("" if call.is_valid else " (refused)") for call in same_tool or others)
        message = f"expected {_short(written_call(wanted.tool, wanted.input))}; got {got or 'no such call'}"
        yield Failure("wrong_arguments" if same_tool else "wrong_tool", message)


def _row_failures(table: str, wanted: Sequence[JsonObject], rows: Sequence[JsonObject]) -> Iterator[Failure]:
    missing, others = _unpaired(wanted, rows, _covers)
    # Only the columns that the case names are quoted, since times and ids would make each run's message differ.
    named = {column for row in wanted for column in row}
    others = [{column: value for column, value in row.items() if column in named or not named} for row in others]
    faults = [f"{verb} {_short(dumps(rows))}" for verb, rows in (("lacks", missing), ("has", others)) if rows]
    if faults:
        yield Failure("wrong_end_state", f"{table} {' and '.join(faults)}{' too many' if not missing else ''}")


def _unpaired(wanted: Sequence[A], found: Sequence[B], fits: Callable[[A, B], bool]) -> tuple[list[A], list[B]]:
    """What is left of each side once as many as possible are paired. The first fit won't do: another may need it."""
    partners: dict[int, int] = {}

    def place(index: int, tried: set[int]) -> bool:
        candidates = [other for other, each in enumerate(found) if fits(wanted[index], each)]
        for other in sorted(candidates, key=partners.__contains__):
            if other not in tried:
                tried.add(other)
                if other not in partners or place(partners[other], tried):
                    partners[other] = index
                    return True
        return False

    missing = [each for index, each in enumerate(wanted) if not place(index, set())]
    return missing, [each for index, each in enumerate(found) if index not in partners]


def _is_call(schemas: Mapping[str, JsonObject], wanted: ExpectedCall, call: MadeCall) -> bool:
    return call.is_valid and call.tool == wanted.tool and _covers(wanted.input, call.arguments, schemas[call.tool])


def _covers(wanted: object, actual: object, schema: object = None) -> bool:
    """Whether the actual value has all that is wanted. What is left out counts as null, and as its default."""
    if actual is None and wanted is not None:
        actual = lookup(schema, "default")
    if isinstance(wanted, dict):
        members = {} if actual is None and wanted else actual
        return isinstance(members, dict) and all(
            _covers(value, members.get(key), lookup(schema, "properties", key)) for key, value in wanted.items()
        )
    if isinstance(wanted, list):
        if not isinstance(actual, list) or len(actual) != len(wanted):
            return False
        return all(_covers(*pair, lookup(schema, "items")) for pair in zip(wanted, actual, strict=True))
    if isinstance(wanted, str) and isinstance(actual, str):
        return _meaning(wanted) == _meaning(actual)
    return wanted == actual and isinstance(wanted, bool) == isinstance(actual, bool)


def _meaning(text: str) -> object:
    """An instant and a UUID each have several spellings."""
    with suppress(ValueError):
        if text[10:11] in ("T", "t"):
            return datetime.fromisoformat(text.upper())
        if text.count("-") == 4:
            return UUID(text)
    return text


def _short(value: object) -> str:
    text = str(value)
    return text if len(text) <= _MOST_QUOTED else f"{text[:_MOST_QUOTED]}…"

"""Calls on seeded rows, each with what it must give and leave behind."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any
from unittest.mock import ANY

from ..auth.principal import Principal
from ..data import JsonObject, dumps
from .harness import Harness, shaped_like
from .rows import Rows
from .rules import ID, Judge, Rules

__all__ = ["ANY", "NOW", "Case", "broken_rules", "first_breach", "first_failure", "outcome_on"]


class _Now:
    """Equals the present time, or day."""

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, str):
            return False
        time = datetime.fromisoformat(other)
        return abs(time.replace(tzinfo=time.tzinfo or UTC) - datetime.now(UTC)) < timedelta(days=1, minutes=5)

    def __repr__(self) -> str:
        return "NOW"


NOW = _Now()


@dataclass(frozen=True)
class Case:
    """Keys that `response` leaves out are not compared. Rows that the case doesn't name must stay as they are."""

    title: str
    arguments: JsonObject
    response: object = field(default_factory=lambda: ANY)
    error: tuple[str, object] | None = None
    """Its code and its message."""
    inserted: Rows = field(default_factory=dict)
    updated: Rows = field(default_factory=dict)
    """Each row's key, and its new values."""
    deleted: Rows = field(default_factory=dict)
    """Each row's key."""
    caller: Principal | None = None
    given: Rows | None = None
    """In place of the test's own caller and rows."""
    alike: Rows | None = None
    """Rows that differ from those only in what the caller can't read."""


@contextmanager
def _calling_as(harness: Harness, caller: Principal | None) -> Iterator[None]:
    usual, harness.caller = harness.caller, caller or harness.caller
    try:
        yield
    finally:
        harness.caller = usual


def first_failure(harness: Harness, tool: str, given: Iterable[Rows], cases: Iterable[Case]) -> str | None:
    """What is wrong in the first case that fails. Each starts from the given rows."""
    usual, rows, before, after, error = _together(given), None, None, None, None
    for case in cases:
        wanted = usual if case.given is None else case.given
        # A refused insert may have used up the next key.
        if before is None or after != before or (error and case.inserted) or rows != wanted:
            harness.reseed(rows := wanted)
            before = harness.rows()
        with _calling_as(harness, case.caller):
            outcome = harness.dispatch(tool, case.arguments)
        error, after = outcome.error and (outcome.error.code, outcome.error.message), harness.rows()
        if case.error != error:
            return f"{case.title}: expected the error {case.error}, but got {error or outcome.response}"
        if not error and case.response != (response := shaped_like(case.response, outcome.response)):
            return f"{case.title}: expected {case.response}, but got {response}"
        for table, found in after.items():
            left = list(found)
            missing = [
                row for row in _expected(case, table, before[table], harness.tables[table].key) if not _take(row, left)
            ]
            if missing or left:
                return f"{case.title}: {table} lacks {missing}, and should not have {left}"
    return None


def first_breach(harness: Harness, tool: str, cases: Iterable[Case], rules: Rules) -> str | None:
    """The first case in which the call breaks a rule, or depends on what the caller can't read."""
    for case in cases:
        given = [case.given or {}]
        with _calling_as(harness, case.caller):
            if rules and (broken := broken_rules(harness, tool, case.arguments, given, rules)):
                return f"{case.title}: {broken}"
            if case.alike is not None:
                on = partial(outcome_on, harness, tool, case.arguments, known=[*given, case.alike])
                one, other = on(given), on([case.alike])
                if one != other and one == on(given):
                    return f"{case.title}: {one} differs from {other}"
    return None


def outcome_on(harness: Harness, tool: str, arguments: JsonObject, given: Iterable[Rows], known: Iterable[Rows]) -> str:
    """A call's answer and the rows that it changes, whatever their order. Times and ids that are not `known` vary."""
    rows = _together(given)
    harness.reseed(rows)
    before = harness.rows()
    answer = harness.dispatch(tool, arguments)
    after = harness.rows()
    outcome = {
        "answer": answer.error.message if answer.error else answer.response,
        "gone": {table: [row for row in before[table] if row not in after[table]] for table in before},
        "new": {table: [row for row in after[table] if row not in before[table]] for table in after},
    }
    seeded = _together(known)
    return dumps(_unordered(outcome, lambda text: harness.steady(text, seeded)), indent=2)


def broken_rules(harness: Harness, tool: str, arguments: JsonObject, given: Iterable[Rows], rules: Rules) -> list[str]:
    """Each change that the call makes, and that a rule forbids. What a foreign key's action changes is not judged."""
    harness.reseed(_together(given))
    before = harness.rows()
    harness.dispatch(tool, arguments)
    after, found = harness.rows(), []
    claims = {ID: harness.id_in(arguments), **harness.caller.claims}
    with closing(Judge(rules, before, claims, datetime.now(UTC).isoformat())) as judge:
        for table in rules:
            names = harness.tables[table].key
            old, new = (
                {dumps([row[name] for name in names or row]): row for row in each[table]} for each in (before, after)
            )
            changed = [key for key in old if key in new and old[key] != new[key]]
            asked = [(old[key], ("read", "update")) for key in changed] + [(new[key], ("check",)) for key in changed]
            asked += [(old[key], ("read", "delete")) for key in old.keys() - new.keys()]
            asked += [(new[key], ("insert",)) for key in new.keys() - old.keys()]
            sources = [key.table for key in harness.tables[table].foreign_keys if key.on_delete != "restrict"]
            if not any(len(after[other]) < len(before[other]) for other in sources):
                found += [f"{table} {row} fails {each}" for row, each in asked if not judge.passes(table, row, *each)]
    return found


def _together(given: Iterable[Rows]) -> Rows:
    rows: dict[str, list[JsonObject]] = {}
    for part in given:
        for table, each in part.items():
            rows.setdefault(table, []).extend(each)
    return rows


def _expected(case: Case, table: str, before: list[JsonObject], key: tuple[str, ...]) -> Iterator[JsonObject]:
    for row in before:
        own = {name: row[name] for name in key}
        if own not in case.deleted.get(table, ()):
            changes = (each for each in case.updated.get(table, ()) if own == {name: each[name] for name in key})
            yield row | {name: value for each in changes for name, value in each.items()}
    yield from case.inserted.get(table, ())


def _take(expected: JsonObject, rows: list[JsonObject]) -> bool:
    """Remove the row that is as expected, if there is one."""
    place = next((place for place, row in enumerate(rows) if expected == row), None)
    return place is not None and rows.pop(place) is not None


def _unordered(value: Any, steady: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _unordered(each, steady) for key, each in value.items()}
    if isinstance(value, list):
        return sorted((_unordered(each, steady) for each in value), key=dumps)
    return steady(value) if isinstance(value, str) else value

"""The changes to what a tool does."""

from collections.abc import Iterator
from functools import singledispatch
from typing import Any

from .. import ir
from ..findings import Rule
from ..problems import At
from . import rules
from .meaning import meaning
from .rules import Change
from .tables import Renames
from .values import differ, new_gone_or_changed, spelling, was_and_is

# Where the spec writes those fields of a body that don't stand directly under its key.
_ON_THE_TOOL = ("returns", "all_rows")
_UNDER = {"limit": "page", "offset": "page", "offered": "tables"}


def body_changes(old: ir.Body, new: ir.Body, at: At, renames: Renames) -> Iterator[Change]:
    """`at` is the place of whatever has the body."""
    if old.kind != new.kind:
        rule = rules.BODY_STRICTER if old.is_declared and new.is_declared else rules.BODY_CHANGED
        yield Change(rule, f"the body was `{old.kind}` and is now `{new.kind}`", (*at, new.kind))
        return
    columns = {was: now for table in old.tables for was, now in renames.columns.get(table.name, {}).items()}
    was, now = meaning(old, columns), meaning(new)
    if "table" in was:
        was["table"] = renames.tables.get(was["table"], was["table"])
    for key in (key for key in now if differ(was[key], now[key])):
        rule, message = judge(new, key, was[key], now[key])
        yield Change(rule, message, (*at, key) if key in _ON_THE_TOOL else (*at, new.kind, _UNDER.get(key, key)))


@singledispatch
def judge(body: ir.Body, key: str, was: Any, now: Any) -> tuple[Rule, str]:
    """Class the change to one field, given its two meanings. A kind of body with stricter rules registers them here."""
    return rules.BODY_CHANGED, new_gone_or_changed(key, was, now)


@judge.register
def _on_a_table(body: ir.DatabaseBody, key: str, was: Any, now: Any) -> tuple[Rule, str]:
    if key == "require" and _conditions(now) - _conditions(was):
        return rules.BODY_STRICTER, "`require` has a new condition"
    if key == "missing" or (key == "require" and _conditions(now) == _conditions(was)):
        return rules.REWORDED, f"the message of `{key}` changed"
    if key in ("table", "many") or (key == "where" and isinstance(body, ir.Targeted)):
        return rules.BODY_STRICTER, was_and_is(key, was, now)
    return rules.BODY_CHANGED, f"`{key}` changed"


@judge.register
def _sql(body: ir.Sql, key: str, was: Any, now: Any) -> tuple[Rule, str]:
    if key == "all_rows":
        return rules.OWNERSHIP_CHANGED, f"the statement now sees {'every caller' if now else 'only the caller'}'s rows"
    if key == "max_rows":
        is_higher = isinstance(was, int) and isinstance(now, int) and now > was
        return rules.BODY_CHANGED if is_higher else rules.BODY_STRICTER, was_and_is(key, was, now)
    if key == "missing" and was is not None and now is not None:
        return rules.REWORDED, "the message of `missing` changed"
    if key == "rows" or (key == "missing" and now is not None):
        return rules.BODY_STRICTER, was_and_is(key, was, now)
    return rules.BODY_CHANGED, "the SQL changed" if key == "query" else f"`{key}` changed"


@judge.register
def _query(body: ir.Query, key: str, was: Any, now: Any) -> tuple[Rule, str]:
    is_wider = set(was) <= set(now) if key == "offered" else key != "max_rows" or now > was
    return rules.BODY_CHANGED if is_wider else rules.BODY_STRICTER, was_and_is(_UNDER.get(key, key), was, now)


@judge.register
def _http(body: ir.Http, key: str, was: Any, now: Any) -> tuple[Rule, str]:
    if key == "pins" and (freed := _pinned(was) - _pinned(now)):
        return rules.OWNERSHIP_CHANGED, f"`{min(freed)}` is no longer pinned"
    if key != "returns" and spelling(was).count("$caller.") > spelling(now).count("$caller."):
        return rules.OWNERSHIP_CHANGED, f"`{key}` no longer takes a value from the caller"
    return rules.BODY_CHANGED, new_gone_or_changed(key, was, now)


def _pinned(pins: Any) -> set[str]:
    return {f"{'.'.join(step or '[]' for step in pin['path'])}: {pin['value']}" for pin in pins}


def _conditions(requirements: Any) -> set[str]:
    return {spelling(condition) for each in requirements for condition in each["conditions"]}

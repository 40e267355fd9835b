"""Bound the time that a pattern with lookaround or a backreference can take on a caller's text.

The regex engine runs any other pattern in linear time. For these it limits how often it backtracks, but each attempt
may scan the whole text, so its limit alone lets `(?=.*a)` take quadratic time.
"""

import itertools
import re
import threading
import time
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any

import jsonschema_rs

from .patterns import SIZE_LIMIT, for_engine

KEYWORD = "x-toolspec-pattern"

_BACKTRACKS = re.compile(r"\(\?<?[=!>]|\\[1-9bBk]|\(\?P=|[*+?}]\+")
_BACKTRACK_LIMITS = (*(4**power for power in range(1, 10)), 1_000_000)
_SHORT_TEXT = 256
# A failed attempt that took longer than this is not followed by one four times as long.
_SECONDS = 0.025
_SECONDS_PER_CHARACTER = 1e-7
# Many texts may each stay just under that bound. What they take beyond a usual match is added up, and has its own.
_USUAL_SECONDS = 2e-5
_MAX_OVERTIME_SECONDS = 0.25


class _GaveUp(threading.local):
    pattern: str | None = None
    overtime: float = 0


# The pattern that was last given up on. The validator takes any exception for a mismatch, which `not` would reverse.
gave_up = _GaveUp()


def may_backtrack(pattern: str) -> bool:
    """Raises ValueError if it may, and is not valid."""
    return bool(_BACKTRACKS.search(for_engine(pattern))) and _matcher(pattern, _BACKTRACK_LIMITS[-1]) is not None


class BoundedPattern:
    """The `pattern` keyword, for a pattern that may backtrack."""

    def __init__(self, parent_schema: dict[str, Any], value: Any, schema_path: list[str | int]) -> None:
        self._pattern: str = value
        self._max_length = parent_schema.get("maxLength", float("inf"))

    def validate(self, instance: Any) -> None:
        if not isinstance(instance, str) or len(instance) > self._max_length:
            return  # `maxLength` refuses it.
        if not _matches(self._pattern, instance):
            raise ValueError(f"must match the pattern {self._pattern}")


def slow_key_patterns(schema: Any) -> set[str]:
    """The patterns of `patternProperties` that may backtrack, anywhere in a schema."""
    found: set[str] = set()
    for each in _objects(schema):
        if isinstance(patterns := each.get("patternProperties"), dict):
            found.update(filter(may_backtrack, patterns))
    return found


def try_keys(patterns: Collection[str], value: object) -> None:
    """Try each pattern on every key, within the bound. The validator matches keys itself, and with no bound."""
    for each in _objects(value):
        for key, pattern in itertools.product(each, patterns):
            if not _matches(pattern, key) and gave_up.pattern is not None:
                return


def _objects(data: object) -> Iterator[dict[str, Any]]:
    if isinstance(data, dict):
        yield data
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _objects(item)


def _matches(pattern: str, text: str) -> bool:
    """Tries ever higher limits on backtracking for as long as that stays cheap, and otherwise sets `gave_up`."""
    if gave_up.overtime > _MAX_OVERTIME_SECONDS:
        gave_up.pattern = gave_up.pattern or pattern
    if gave_up.pattern is not None:
        return False
    for limit in _BACKTRACK_LIMITS if len(text) > _SHORT_TEXT else _BACKTRACK_LIMITS[-1:]:
        matcher, started = _matcher(pattern, limit), time.thread_time()
        error = next(iter(matcher.iter_errors(text)), None)
        spent = time.thread_time() - started - _SECONDS_PER_CHARACTER * len(text)
        gave_up.overtime += max(0, spent - _USUAL_SECONDS)
        if error is None or not isinstance(error.kind, jsonschema_rs.ValidationErrorKind.BacktrackLimitExceeded):
            return error is None
        if limit == _BACKTRACK_LIMITS[-1] or spent > _SECONDS:
            gave_up.pattern = pattern
            break
    return False


@lru_cache(maxsize=1024)
def _matcher(pattern: str, backtrack_limit: int) -> jsonschema_rs.Validator:
    options = jsonschema_rs.FancyRegexOptions(syntax="engine", size_limit=SIZE_LIMIT, backtrack_limit=backtrack_limit)
    return jsonschema_rs.validator_for({"pattern": for_engine(pattern)}, pattern_options=options, offline=True)

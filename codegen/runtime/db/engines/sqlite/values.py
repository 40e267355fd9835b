"""SQLite's values. It has no types for times, UUIDs and decimals, and lets any column hold any value."""

import math
import re
import uuid
from collections.abc import Callable, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from ....data import dumps, has_long_fraction, loads
from ....errors import InvalidInput
from ... import values
from ...values import binary_form, when
from ..base.values import Ask, Codec

_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T])\d\d:\d\d(:\d\d)?(?:\.(\d+))?( ?(?:Z|[+-]\d\d(?::?\d\d)?)(?: UTC)?)?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*")
_SAMPLE_ROWS = 200


def _held(value: object) -> object:
    """Whatever a column holds. JSON has no infinite number."""
    if isinstance(value, float) and math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    return binary_form(value) if isinstance(value, bytes) else value


def _instant(text: str) -> str:
    return values.as_instant("A stored time", text).isoformat().removesuffix("+00:00") + "Z"


def _number(name: str, value: object) -> int | float:
    """A decimal as the integer or the double that is the same number."""
    number = values.as_decimal(name, value)
    if number == number.to_integral_value() and abs(number) < 2**63:
        return int(number)
    if Decimal(repr(float(number))) != number:
        raise InvalidInput(f"{name} has more digits than SQLite holds; the nearest value is {float(number)!r}")
    return float(number)


def _stored_instant(name: str, text: str) -> str:
    if has_long_fraction(text):
        raise InvalidInput(f"{name} must have at most 6 digits after the seconds")
    return values.as_instant(name, text).isoformat(" ", "microseconds")[:-6]


_FROM_TEXT: dict[str, Callable[[str, str], object]] = {
    "uuid": lambda _, text: uuid.UUID(text).hex,
    "date": lambda _, text: date.fromisoformat(text).isoformat(),
    "date-time": _stored_instant,
}


class _Codec(Codec):
    no_limit = "-1"
    fits = {  # noqa: RUF012
        "integer": "typeof({0}) = 'integer'",
        **dict.fromkeys(["number", "decimal"], "typeof({0}) IN ('integer', 'real') AND {0} BETWEEN -1e308 AND 1e308"),
        "boolean": "{0} IN (0, 1)",
        "binary": "typeof({0}) = 'blob'",
        "date": "date({0}, '+0 days') IS {0}",
        "local-date-time": "{0} GLOB '????-??-?? ??:??:??*'",
    }
    decoders = {  # noqa: RUF012
        "string": lambda value: value if type(value) is str else str(_held(value)),
        "number": _held,
        # A sum of doubles is exact only to 15 digits.
        **dict.fromkeys(["decimal", "approximate"], lambda value: _held(values.approximate(value))),
        "fixed": when((int, float), lambda value: values.approximate(float(value))),
        "boolean": lambda value: bool(value) if value in (0, 1) else value,
        "uuid": when(str, lambda text: str(uuid.UUID(text))),
        "date-time": when(str, _instant),
        "local-date-time": when(str, lambda text: text.replace(" ", "T", 1) if text[10:11] == " " else text),
        "json": when(str, loads),
        "binary": when(bytes, binary_form),
        "any": _held,
        "raw": when(bytes, lambda value: {"blob": binary_form(value)}),
    }

    def placeholder(self, number: int, form: str, type_name: str | None) -> str:
        return f"?{number}"

    def in_list(self, placeholder: str, *, negated: bool) -> str:
        return f"{'NOT IN' if negated else 'IN'} (SELECT value FROM json_each({placeholder}))"

    def in_binary_list(self, placeholder: str, *, negated: bool) -> str:
        return f"{'NOT IN' if negated else 'IN'} (SELECT toolspec_bytes(value) FROM json_each({placeholder}))"

    def matches(self, search: str, *texts: str) -> str:
        """Calling Python costs ten times as much as `instr`, which rules out most text that is all ASCII."""
        word = f"json_extract({search}, '$[0]')"
        may_match = (
            f"instr(lower({each}), {word}) OR length({each}) <> length(CAST({each} AS BLOB))" for each in texts
        )
        return f"(({' OR '.join(may_match)}) AND toolspec_matches({search}, {', '.join(texts)}))"

    def bind(self, name: str, value: Any, form: str) -> object:
        if form == "words":
            return dumps([value.certain, value.typos, sorted(value.words)])
        if form.endswith("[]") and isinstance(value, list):  # As JSON text, which the statement spreads.
            return dumps([item if item is None else self.bind(name, item, form[:-2]) for item in value])
        if form == "binary" or (form == "raw" and isinstance(value, dict)):
            return values.as_bytes(name, value if form == "binary" else value.get("blob"))
        if form == "json" or isinstance(value, dict | list):
            return values.as_json_text(name, value)
        if form == "count":
            return values.as_count(name, value)
        if form == "number":
            # SQLite compares an integer with a double exactly.
            is_long = values.is_whole(value) and float(value) != value
            return int(value) if is_long else float(values.as_decimal(name, value))
        if form == "integer" or (type(value) is int and form != "decimal"):
            return values.as_integer(name, value)
        if isinstance(value, Decimal) or (form == "decimal" and not isinstance(value, float)):
            number = _number(name, value)
            return float(number) if float(number) == number else number  # An integer would divide as one.
        if not isinstance(value, str):
            return value
        try:
            text = values.as_plain_text(name, value)
            return _FROM_TEXT[form](name, text) if form in _FROM_TEXT else text
        except ValueError:
            raise InvalidInput(f"{name} must be a valid {form}") from None

    def local_time(self, name: str, text: str, form: str, column: tuple[str, str] | None, ask: Ask) -> str:
        """SQLite compares times as text, so one is spelled as those that the column holds, if they are all alike."""
        if form != "local-date-time" and not (_TIME.fullmatch(text) or _DAY.fullmatch(text)):
            return text
        sample = "SELECT {1} FROM {0} WHERE {1} IS NOT NULL LIMIT {2}"
        spelling, widths = _spelling(tuple(ask(sample.format(*column, _SAMPLE_ROWS), None)) if column else ())
        if spelling == "number":  # Any text is greater than any number, and the number's unit is unknown.
            raise InvalidInput(f"{name} must be a number, since its column holds times as numbers")
        if spelling == "day":
            return _spelled(name, text, " ", True, "", widths=set()).removesuffix(" 00:00:00")
        if isinstance(spelling, tuple):
            return _spelled(name, text, *spelling, widths=widths)
        return _spelled(name, text, " ", True, "", widths=set()) if form == "local-date-time" else text

    def check_stored(self, name: str, value: Any, sql_type: str) -> None:
        """A column's declared type makes SQLite convert between text and numbers."""
        declared = sql_type.lower()
        if "int" not in declared and (re.search("char|clob|text|blob", declared) or not declared):
            return
        if isinstance(value, str) and not _NUMBER.fullmatch(value):
            return
        if isinstance(value, str) and not re.search("int|real|floa|doub|^(numeric|decimal|number|money)", declared):
            raise InvalidInput(f"{name} is text that SQLite would store as a number; send a number, or other text")
        if isinstance(value, str | int | Decimal):
            number = _number(name, value)
            if isinstance(value, str) and "int" in declared and str(number) != value:
                raise InvalidInput(f"{name} is text that SQLite would store as the number {number}")
            if "int" not in declared and re.search("real|floa|doub", declared) and float(number) != number:
                raise InvalidInput(f"{name} has more digits than its column holds")


@lru_cache(maxsize=16)
def _spelling(held: Sequence[str]) -> tuple[tuple[str, bool, str] | str | None, set[int]]:
    """How all of these times are written, if they are alike, and the lengths of their fractions."""
    for kind, pattern in (("number", _NUMBER), ("day", _DAY)):
        if held and all(map(pattern.fullmatch, held)):
            return kind, set()
    times = [_TIME.fullmatch(each) for each in held]
    spellings = {each and (each[1], bool(each[2]), each[4] or "") for each in times}
    return spellings.pop() if len(spellings) == 1 else None, {len(each[3] or "") for each in times if each}


def _spelled(name: str, text: str, separator: str, has_seconds: bool, zone: str, *, widths: set[int]) -> str:
    """A time with an offset is moved to the column's zone. Without one that is UTC, as for SQLite's own functions."""
    given = _TIME.fullmatch(text.upper())
    moment = values.as_instant(name, re.sub(r" (?=[-+Z])| UTC$", "", text))
    if zone and given and given[4]:
        moment = moment.astimezone(datetime.fromisoformat(f"2000-01-01T00:00{zone.split()[0]}").tzinfo)
    fraction = values.fraction_of(text)
    wide_enough = [width for width in widths if width >= len(fraction)]
    as_given = len(given[3] or "") if given else len(fraction)
    width = as_given if len(widths) > 2 or not wide_enough else min(wide_enough)
    if zone and ((fraction and not wide_enough and len(widths) == 1) or (moment.second and not has_seconds)):
        raise InvalidInput(f"{name} is more precise than the times that its column holds")
    clock = moment.replace(tzinfo=None).isoformat(separator, "seconds" if has_seconds or moment.second else "minutes")
    return clock + (f".{fraction.ljust(width, '0')}" if width else "") + zone


CODEC = _Codec()

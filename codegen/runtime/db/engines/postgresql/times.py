"""Refuse a time or an interval that PostgreSQL would round, read by its own settings, or take only a part of."""

import re
from decimal import Decimal

from ....errors import InvalidInput
from ... import values

_DAY = r"\d{4,}-\d\d?-\d\d?"
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?(?P<offset> ?(z|[+-]\d[\d:]*))?"
# For each type: how it is written, and an example. It would ignore a zone's name, and guess at 03/04/2031.
_WRITTEN = {
    "date": (re.compile(rf"{_DAY}( bc)?|[+-]?infinity"), "2031-03-09"),
    "time": (re.compile(_CLOCK), "09:00:00"),
    "timestamp": (re.compile(rf"{_DAY}([t ]{_CLOCK})?( bc)?|[+-]?infinity"), "2031-03-09T09:00:00"),
}
_DURATION = re.compile(r"P[^T]*(?:T(?:([-+\d.]+)H)?(?:([-+\d.]+)M)?(?:([-+\d.]+)S)?)?")
_LAST_FIELD = re.compile(r"(year|month|day|hour|minute)$")
# A part of a month or a year is rounded to whole days or months, and one of a small unit to microseconds.
_ROUNDED = re.compile(r"\.\d*[1-9]0* *(y|mon|dec|cent|mil|ms|micro|us)")


def check_time(name: str, text: str, kind: str, digits: int, *, takes_offset: bool) -> None:
    pattern, example = _WRITTEN[kind.removesuffix("tz")]
    if (found := pattern.fullmatch(text.strip().lower())) is None:
        raise InvalidInput(f"{name} must be written as {example}")
    if found.groupdict().get("offset") and not takes_offset:
        raise InvalidInput(f"{name} must have no offset, since its column would drop it")
    if re.search(r"\d:\d\d:60", text):
        raise InvalidInput(f"{name} must not be a leap second")
    if len(values.fraction_of(text)) > digits:
        raise InvalidInput(f"{name} must have at most {digits} digits after the seconds")


def with_signed_parts(duration: str) -> str:
    """PostgreSQL reads a minus before each part of a duration, and none before the whole."""
    return re.sub(r"[\d.]+", r"-\g<0>", duration[1:]) if re.fullmatch(r"-P[^-+]*", duration) else duration


def check_interval(name: str, text: str, sql_type: str, digits: int) -> None:
    """PostgreSQL rounds the seconds, and drops what is finer than the last field of a type such as `interval day`."""
    found, last = _DURATION.fullmatch(with_signed_parts(text)), _LAST_FIELD.search(sql_type)
    if found is None:
        fractions = re.findall(r"\.(\d*[1-9])", text)
        is_exact = all(len(each) <= digits for each in fractions) and not (last or _ROUNDED.search(text.lower()))
    else:
        calendar = text.partition("T")[0]
        parts = zip(found.groups("0"), (3600, 60, 1), strict=True)
        seconds = sum((values.as_decimal(name, amount) * unit for amount, unit in parts), Decimal(0))
        dropped = {"year": "[MWD.]", "month": "[WD.]", "day": r"\."}.get(last[1] if last else "")
        step = {"hour": 3600, "minute": 60}.get(last[1]) if last else None
        is_exact = values.digits_after_point(seconds) <= (0 if last else digits) and not (step and int(seconds) % step)
        is_exact &= not (dropped and (seconds or re.search(dropped, calendar)))
        is_exact &= not re.search(r"\.\d*[1-9]0*[YM]", calendar)
    if not is_exact:
        raise InvalidInput(f"{name} must be an ISO 8601 duration that its column, an {sql_type}, holds exactly")

"""The JSON forms of a database's values, and the forms in which each database is sent a parameter.

A form is named by a kind of `types.Kind`, with `[]` after it for a list of such values, or is `any`.
"""

import base64
import binascii
import re
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from pydantic_core import from_json, to_jsonable_python

from ..data import dumps, to_data
from ..errors import InvalidInput
from .statement import Row

_INTEGERS = range(-(2**63), 2**63)
_INTERVAL = re.compile(
    r"(?:([+-]?\d+) years? ?)?(?:([+-]?\d+) mons? ?)?(?:([+-]?\d+) days? ?)?(?:([+-]?)(\d+):(\d+):([\d.]+))?"
)


def date_form(text: str) -> str:
    """RFC 3339 holds the years 1 to 9999, so a date beyond them, such as `infinity`, becomes the first or last day."""
    if len(text) == 10:
        return text
    return (date.min if _is_before_year_one(text) else date.max).isoformat()


def timestamp_form(text: str) -> str:
    """A timestamp with the offset that it was given with, or with none."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = datetime.min if _is_before_year_one(text) else datetime.max
    return moment.isoformat()


def instant_form(text: str) -> str:
    """A timestamp in UTC."""
    with suppress(ValueError, OverflowError):
        if (moment := datetime.fromisoformat(text)).tzinfo:
            text = moment.astimezone(UTC).isoformat()
    return timestamp_form(text).removesuffix("+00:00") + "Z"


def _is_before_year_one(text: str) -> bool:
    return text.startswith("-") or text.endswith("BC")


def duration_form(text: str) -> str:
    """PostgreSQL's interval as ISO 8601. Months stay months, which a `timedelta` would turn into 30 days."""
    if (found := _INTERVAL.fullmatch(text)) is None:
        return text
    years, months, days, sign, *clock = found.groups("")
    calendar = "".join(f"{int(n)}{unit}" for n, unit in zip((years, months, days), "YMD", strict=True) if n)
    amounts = zip((Decimal(each or 0) for each in clock), "HMS", strict=True)
    time = "".join(f"{sign.strip('+')}{amount:f}{unit}" for amount, unit in amounts if amount)
    return f"P{calendar}T{time}" if time else f"P{calendar}" if calendar else "PT0S"


def decimal_form(text: str) -> int | float:
    """A whole number stays exact, however large it is."""
    return int(text) if text.lstrip("-").isdecimal() and len(text) < 300 else float(text)


def binary_form(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _when(stored_as: type | tuple[type, ...], converter: Callable[[Any], object]) -> Callable[[object], object]:
    """SQLite lets any column hold any value. One of another type is left for the output schema to refuse."""
    return lambda value: converter(value) if isinstance(value, stored_as) else value


FROM_SQLITE: dict[str, Callable[[Any], object]] = {
    "string": lambda value: binary_form(value) if isinstance(value, bytes) else str(value),
    # A decimal is stored as a double, so a sum of them is exact only to 15 digits.
    "decimal": _when(float, lambda value: float(f"{value:.15g}")),
    "boolean": _when(int, bool),
    "uuid": _when(str, lambda text: str(uuid.UUID(text))),
    "date-time": _when(str, instant_form),
    "local-date-time": _when(str, lambda text: text.replace(" ", "T", 1)),
    "json": _when(str, from_json),
    "binary": _when(bytes, binary_form),
    "any": _when(bytes, binary_form),
}


def convert(rows: list[Row], forms: Mapping[str, str], by_form: Mapping[str, Callable[[Any], object]]) -> None:
    """Replace the values of each column whose form has a converter."""
    for name, form in forms.items():
        if converter := by_form.get(form):
            for row in rows:
                if row[name] is not None:
                    row[name] = converter(row[name])


def for_postgresql(name: str, value: object, form: str) -> str | None:
    """A parameter as text, which the statement casts to its type. Raises InvalidInput if it can't be sent."""
    if value is None:
        return None
    if form.endswith("[]") and isinstance(value, list):
        items = (_array_item(name, item, form) for item in value)
        return "{" + ",".join(items) + "}"
    if form == "binary":
        return "\\x" + _decoded(name, value).hex()
    if form == "json":
        return _json_text(name, value)
    data = to_jsonable_python(value)
    if form == "integer":
        data = _integer(name, data)
    return _text(name, data if isinstance(data, str) else dumps(data))


def _array_item(name: str, item: object, form: str) -> str:
    if isinstance(item, list) and form != "json[]":
        return str(for_postgresql(name, item, form))
    text = for_postgresql(name, item, form.removesuffix("[]"))
    return "NULL" if text is None else '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def for_sqlite(name: str, value: object, form: str) -> object:
    """A parameter as its column would store it. A list becomes JSON text, which the statement spreads."""
    if value is None:
        return None
    if form.endswith("[]") and isinstance(value, list):
        return dumps([for_sqlite(name, item, form.removesuffix("[]")) for item in value])
    if form == "binary":
        return _decoded(name, value)
    if form == "json":
        return _json_text(name, value)
    data = float(value) if isinstance(value, Decimal) else to_jsonable_python(value)
    if form == "integer" or type(data) is int:
        return _integer(name, data)
    if not isinstance(data, str):
        return data
    try:
        return _TO_SQLITE.get(form, str)(_text(name, data))
    except (ValueError, OverflowError):
        raise InvalidInput(f"{name} must be a valid {form.removeprefix('local-')}") from None


def _stored_instant(text: str) -> str:
    moment = datetime.fromisoformat(text)
    in_utc = moment.astimezone(UTC) if moment.tzinfo else moment
    return in_utc.replace(tzinfo=None).isoformat(" ", "microseconds")


def _stored_timestamp(text: str) -> str:
    """The column has no zone, so an offset is dropped, as PostgreSQL drops it."""
    moment = datetime.fromisoformat(text).replace(tzinfo=None, microsecond=0)
    # SQLite compares text, so a fraction keeps the digits that it was read with.
    fraction = re.search(r"\.\d+", text)
    return moment.isoformat(" ") + (fraction[0] if fraction else "")


_TO_SQLITE: dict[str, Callable[[str], object]] = {
    "uuid": lambda text: uuid.UUID(text).hex,
    "date": lambda text: date.fromisoformat(text).isoformat(),
    "date-time": _stored_instant,
    "local-date-time": _stored_timestamp,
    "decimal": float,
    "number": float,
}


def _integer(name: str, value: Any) -> int:
    """The value may be text, where its column is declared to travel so."""
    if isinstance(value, str) and not re.fullmatch(r"-?[0-9]{1,19}", value):
        raise InvalidInput(f"{name} must be a whole number")
    if int(value) not in _INTEGERS:
        raise InvalidInput(f"{name} must be between {_INTEGERS[0]} and {_INTEGERS[-1]}")
    return int(value)


def _text(name: str, text: str) -> str:
    if "\0" in text:
        raise InvalidInput(f"{name} must not hold the character NUL")
    return text


def _json_text(name: str, value: object) -> str:
    text = dumps(to_data(value))
    _text(name, text.replace("\\\\", "").replace("\\u0000", "\0"))
    return text


def _decoded(name: str, value: object) -> bytes:
    try:
        return value if isinstance(value, bytes) else base64.b64decode(str(value), validate=True)
    except (binascii.Error, ValueError):
        raise InvalidInput(f"{name} must be base64") from None

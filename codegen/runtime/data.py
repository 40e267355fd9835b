"""Between Python values, JSON data and JSON text.

In JSON data a number is an int or a float, or a Decimal where a float would change its value.
"""

import base64
import dataclasses
import json
import operator
import re
from collections.abc import Mapping, Sequence, Set, ValuesView
from datetime import UTC, datetime, timedelta
from decimal import Decimal, InvalidOperation
from enum import Enum
from typing import Any, Self

import msgspec
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from .errors import ToolError

JsonObject = dict[str, Any]

_PLAIN = frozenset({type(None), str, int, float, bool})
INDEX = re.compile(r"-?[0-9]{1,9}")
_LONG_FRACTION = re.compile(r"[.,][0-9]{6}0*[1-9]")
_ORDERS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}


class ContentBlocks(list[JsonObject]):
    """MCP content blocks, as JSON data."""


class LongDateTime(datetime):
    """A time that may have been given more digits than a `datetime` holds. It travels with all of them."""

    exact: str | None = None


class LocalDateTime(LongDateTime):
    """A timestamp that a database holds with no zone. None is claimed for it in JSON."""


class Blob(bytes):
    """The value of a binary column. In JSON it is base64, where other bytes are taken for UTF-8 text."""


class BytesText(str):
    """Bytes, read as UTF-8 text. They are kept, since only the output schema can say that base64 is wanted."""

    raw: bytes

    def __new__(cls, text: str, raw: bytes) -> Self:
        self = super().__new__(cls, text)
        self.raw = raw
        return self

    def __getnewargs__(self) -> tuple[Any, ...]:
        return str.__str__(self), self.raw


class LongFloat(float):
    """A model's `float` that was given more digits than a double holds. It prints and travels with all of them."""

    __slots__ = ("exact",)
    exact: Decimal

    def __new__(cls, exact: Decimal | int) -> Self:
        self = super().__new__(cls, exact)
        self.exact = Decimal(exact)
        return self

    def __repr__(self) -> str:
        return str(self.exact)


def exact_number(value: Decimal) -> float | Decimal:
    """A decimal as JSON data: the float that prints as the same number, if there is one."""
    rounded = float(value)
    return value if value.is_finite() and Decimal(repr(rounded)) != value else rounded


def read_number(text: str) -> int | float | Decimal:
    """The JSON data for a number's text that has a fraction or an exponent."""
    rounded = float(text)
    if 2**53 < abs(rounded) <= 2**63 and (value := Decimal(text)) == int(value):
        return int(value)  # As a 64-bit key, the float would be a neighbour of the number that it prints as.
    if repr(rounded) == text:
        return rounded
    try:
        return exact_number(Decimal(text))
    except InvalidOperation:
        raise ValueError("a number's exponent is too large") from None


def base64_text(value: bytes | None) -> str | None:
    return None if value is None else base64.b64encode(value).decode()


def to_data(value: object, keep_bytes: bool = False) -> Any:
    """JSON data for any value. A decimal is a number, and a time without a zone is taken as UTC.

    Bytes are read as UTF-8. With `keep_bytes` they are BytesText, which `with_base64` must then replace.
    """
    if type(value) in _PLAIN:
        return value
    if isinstance(value, (dict, Mapping)):  # Naming `dict` spares most values the abstract class's slow check.
        return {
            key if isinstance(key, str) else as_text(key): item if type(item) in _PLAIN else to_data(item, keep_bytes)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple | set | frozenset):
        return [item if type(item) in _PLAIN else to_data(item, keep_bytes) for item in value]
    if isinstance(value, BaseModel):
        withheld = getattr(value, "__withheld__", None)  # Of a table's row.
        return to_data(value.model_dump(by_alias=True, warnings=False, exclude=withheld or None), keep_bytes)
    if dataclasses.is_dataclass(value):
        return {field.name: to_data(getattr(value, field.name), keep_bytes) for field in dataclasses.fields(value)}
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values.
        return None
    if isinstance(value, Decimal):
        return exact_number(value)
    if isinstance(value, float):
        return value.exact if isinstance(value, LongFloat) else float(value)
    if isinstance(value, str):
        return to_jsonable_python(value) if isinstance(value, Enum) else str.__str__(value)
    if isinstance(value, Blob):
        return base64_text(value)
    if isinstance(value, LongDateTime) and value.exact:
        return value.exact
    if isinstance(value, datetime) and value.tzinfo is None and not isinstance(value, LocalDateTime):
        value = value.replace(tzinfo=UTC)
    if isinstance(value, timedelta):
        return _duration(value)
    if isinstance(value, datetime) and getattr(value, "nanosecond", None):  # pandas' Timestamp.
        return value.isoformat().replace("+00:00", "Z")
    if getattr(getattr(value, "dtype", None), "kind", None) in ("M", "m") and hasattr(value, "tolist"):
        return _numpy_times(value)
    if isinstance(value, bytes | bytearray | memoryview):
        # A byte that isn't UTF-8 becomes a lone surrogate: an argument is refused for it, and a result gets U+FFFD.
        text = str(value, "utf-8", "surrogateescape")
        return BytesText(text, bytes(value)) if keep_bytes else text
    if hasattr(value, "tolist"):  # NumPy's and pandas' numbers and arrays.
        return to_data(value.tolist(), keep_bytes)
    if isinstance(value, Sequence | Set | ValuesView):  # Such as SQLAlchemy's rows.
        return [to_data(item, keep_bytes) for item in value]
    return to_jsonable_python(value)


def _duration(value: timedelta) -> str:
    """Pydantic would write 365 days as a year, which to a database or an API is another length of time."""
    whole = abs(value)
    seconds = f"{whole.seconds % 60}.{whole.microseconds:06}{getattr(whole, 'nanoseconds', 0):03}".rstrip("0")
    parts = zip((str(whole.seconds // 3600), str(whole.seconds // 60 % 60), seconds.rstrip(".")), "HMS", strict=True)
    clock = "".join(amount + unit for amount, unit in parts if amount != "0")
    days = f"{whole.days}D" if whole.days else ""
    return ("-" if value.days < 0 else "") + (f"P{days}T{clock}" if clock else f"P{days or 'T0S'}")


def _numpy_times(value: Any) -> Any:
    """NumPy's `tolist` gives a bare count for times in nanoseconds."""
    if getattr(value, "ndim", 0):
        return [to_data(item) for item in value]
    if not isinstance(plain := value.tolist(), int):
        return to_data(plain)
    if value.dtype.kind == "M":
        return f"{str(value).rstrip('0').rstrip('.')}Z" if "." in str(value) else str(value)
    return f"{'-' * (plain < 0)}PT{Decimal(abs(int(value.astype('m8[ns]').tolist()))).scaleb(-9).normalize():f}S"


def has_long_fraction(time: str) -> bool:
    """Whether a time or a duration is finer than the microseconds of Python's classes."""
    return _LONG_FRACTION.search(time) is not None


_DECODER = json.JSONDecoder(parse_float=read_number)
# `dumps` as bytes, except that it raises ValueError for a lone surrogate.
encode_json = msgspec.json.Encoder(decimal_format="number", enc_hook=to_data).encode


def loads(text: str | bytes) -> Any:
    """JSON data, with every number exact. Raises ValueError, or RecursionError for what is nested too deep.

    NaN and a lone surrogate are read, so that the caller can say where they are.
    """
    return _DECODER.decode(text if isinstance(text, str) else text.decode(json.detect_encoding(text), "surrogatepass"))


def dumps(data: object, *, indent: int | None = None) -> str:
    """JSON text, with every digit of a Decimal. NaN is null, and a lone surrogate is written as its escape."""
    try:
        text = encode_json(data)
    except ValueError:
        return _dumps_by_parts(data)
    return (text if indent is None else msgspec.json.format(text, indent=indent)).decode()


def _dumps_by_parts(data: object) -> str:
    """For data with a value that the encoder refuses."""
    if isinstance(data, dict):
        return "{" + ",".join(f"{dumps(as_text(key))}:{dumps(item)}" for key, item in data.items()) + "}"
    if isinstance(data, list | tuple):
        return "[" + ",".join(map(dumps, data)) + "]"
    if isinstance(data, int):  # Too long for Python to print as one.
        return str(Decimal(data))
    return json.dumps(data) if isinstance(data, str) else dumps(to_data(data))


def as_text(value: object) -> str:
    """A value as it reads in a message: text as it is, anything else as JSON."""
    data = to_data(value)
    return data if isinstance(data, str) else dumps(data)


def fields_of(value: object) -> Mapping[Any, Any] | None:
    """An object's fields by their wire names, without those that the tool left out. None for any other value."""
    if not isinstance(value, BaseModel):
        return value if isinstance(value, Mapping) else None
    declared = type(value).model_fields
    given = {
        field.alias or name: getattr(value, name) for name, field in declared.items() if name in value.model_fields_set
    }
    return given | (value.model_extra or {})


def as_list(value: object, where: Sequence[tuple[Sequence[str], str, object]] = ()) -> list[Any]:
    """A list's items, or those that pass each test of a path, an operator and an operand. None has no items."""
    if not isinstance(value, list | None):
        raise ToolError("`returns` needs a list where the data has something else", code="upstream_error")
    items = value or []
    for path, name, operand in where:
        items = [item for item in items if _passes(lookup(item, *path), name, operand)]
    return items


def lookup(data: object, *path: str, omit: Sequence[Sequence[str]] | None = None) -> Any:
    """The value at a path of keys and indexes, or None where the path ends early.

    With `omit`, the result is always an object, and lacks those paths.
    """
    for key in path:
        if isinstance(data, list) and INDEX.fullmatch(key):
            data = data[int(key)] if -len(data) <= int(key) < len(data) else None
        elif isinstance(data, Mapping):
            data = data.get(key)
        else:
            data = None
    if omit is None:
        return data
    if not isinstance(data, Mapping | None):
        raise ToolError("`returns` needs an object where the data has something else", code="upstream_error")
    return _without(data or {}, omit)


def _without(data: object, paths: Sequence[Sequence[str]]) -> object:
    if isinstance(data, list) and paths:
        return [_without(item, paths) for item in data]
    if not (isinstance(data, Mapping) and paths):
        return data
    inner = {key: [path[1:] for path in paths if path[0] == key] for key in data}
    return {key: _without(value, inner[key]) for key, value in data.items() if all(inner[key])}


def _passes(value: object, name: str, operand: object) -> bool:
    """Values of different types are never in order, and equal only if one is a whole number and the other its text."""
    if name == "in":
        return any(_passes(value, "eq", each) for each in as_list(operand))
    value, operand = (Decimal(str(x)) if type(x) in (int, float) else x for x in map(to_data, (value, operand)))
    if name in ("eq", "ne"):
        is_id = {type(value), type(operand)} == {str, Decimal}  # A claim is text, where an API's ids may be numbers.
        is_equal = str(value) == str(operand) if is_id else type(value) is type(operand) and value == operand
        return is_equal == (name == "eq")
    return type(value) is type(operand) and isinstance(value, str | Decimal) and bool(_ORDERS[name](value, operand))

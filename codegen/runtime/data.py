"""Between Python values, JSON data and JSON text.

In JSON data a number is an int or a float, or a Decimal where a float would change its value.
"""

import base64
import dataclasses
import json
from collections.abc import Mapping, Sequence, Set, ValuesView
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from enum import Enum
from typing import Any, Self

import msgspec
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

JsonObject = dict[str, Any]


class ContentBlocks(list[JsonObject]):
    """MCP content blocks, as JSON data."""


class LocalDateTime(datetime):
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


def read_number(text: str) -> float | Decimal:
    """The JSON data for a number's text that has a fraction or an exponent."""
    rounded = float(text)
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
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, Mapping):
        return {key if isinstance(key, str) else as_text(key): to_data(item, keep_bytes) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [to_data(item, keep_bytes) for item in value]
    if isinstance(value, BaseModel):
        return to_data(value.model_dump(by_alias=True, warnings=False), keep_bytes)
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
    if isinstance(value, datetime) and value.tzinfo is None and not isinstance(value, LocalDateTime):
        value = value.replace(tzinfo=UTC)
    if isinstance(value, bytes | bytearray | memoryview):
        # A byte that isn't UTF-8 becomes a lone surrogate: an argument is refused for it, and a result gets U+FFFD.
        text = str(value, "utf-8", "surrogateescape")
        return BytesText(text, bytes(value)) if keep_bytes else text
    if hasattr(value, "tolist"):  # NumPy's and pandas' numbers and arrays.
        return to_data(value.tolist(), keep_bytes)
    if isinstance(value, Sequence | Set | ValuesView):  # Such as SQLAlchemy's rows.
        return [to_data(item, keep_bytes) for item in value]
    return to_jsonable_python(value)


_DECODER = json.JSONDecoder(parse_float=read_number)
_ENCODER = msgspec.json.Encoder(decimal_format="number", enc_hook=to_data)


def loads(text: str | bytes) -> Any:
    """JSON data, with every number exact. Raises ValueError, or RecursionError for what is nested too deep.

    NaN and a lone surrogate are read, so that the caller can say where they are.
    """
    return _DECODER.decode(text if isinstance(text, str) else text.decode(json.detect_encoding(text), "surrogatepass"))


def dumps(data: object, *, indent: int | None = None) -> str:
    """JSON text, with every digit of a Decimal. NaN is null, and a lone surrogate is written as its escape."""
    try:
        text = _ENCODER.encode(data)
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


def as_list(value: object) -> list[Any]:
    """A list as it is. Anything else has no items."""
    return value if isinstance(value, list) else []


def lookup(data: object, *path: str) -> Any:
    """The value at a path of keys, or None where the path ends early."""
    for key in path:
        if not isinstance(data, Mapping):
            return None
        data = data.get(key)
    return data

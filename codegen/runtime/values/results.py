"""Make a tool's result fit to send: valid JSON, within the limit on a reply's size."""

import math
import re
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import partial
from typing import Any

from pydantic_core import to_json

from ..data import BytesText, base64_text, dumps, encode_json, to_data
from ..errors import SetupError, TooLarge
from ..json_schema.applying import applying, inside
from ..json_schema.validation import Validator
from ..settings import positive_integer

DEFAULT_MAX_REPLY_BYTES = 32 * 1024 * 1024
_BASE64 = re.compile(rb"[\w+/\r\n-]++={0,2}\s*")
LARGE_RESULT_BYTES = 1024 * 1024
# Set by a server that has several tenants. It waits, in blocking style, until this call may hold a large result.
large_result_turn: ContextVar[Callable[[], None] | None] = ContextVar("large_result_turn", default=None)
_CHUNK_BYTES = 256 * 1024
_MOST_GROWTH = 8
_CONTAINERS = frozenset({dict, list})
_encode_constants = partial(to_json, inf_nan_mode="constants")
# Half of a pair, as in a file name that isn't UTF-8. No transport can encode it.
_SURROGATE = re.compile("[\ud800-\udfff]")


def max_reply_bytes() -> int:
    """The largest result that a call may give, in bytes of JSON."""
    return positive_integer("MAX_REPLY_BYTES", DEFAULT_MAX_REPLY_BYTES)


def reply_too_large() -> TooLarge:
    return TooLarge(
        f"The result is larger than the limit of {max_reply_bytes():,} bytes. Ask for less at a time, "
        "or have the server's MAX_REPLY_BYTES raised"
    )


def sendable(result: object, *, is_finite: bool = False) -> Any:
    """JSON data, with null for NaN and the infinities, and U+FFFD for a lone surrogate.

    Raises TooLarge as soon as the data is known to pass the limit. A database's rows are known to be finite.
    """
    remaining, may_be_invalid = max_reply_bytes(), False
    encode = encode_json if is_finite else _encode_constants

    def count(data: object) -> int:
        nonlocal may_be_invalid
        try:
            text = encode(data)
        except ValueError:  # A lone surrogate.
            text, may_be_invalid = dumps(data).encode(), True
        may_be_invalid = may_be_invalid or (not is_finite and (b"NaN" in text or b"Infinity" in text))
        return len(text)

    for size in _sizes(result, count):
        if (remaining := remaining - size) < 0:
            raise reply_too_large()
    return _as_valid_json(result) if may_be_invalid else result


def with_base64(data: Any, validator: Validator, encoded: Callable[[bytes], str] | None = None) -> Any:
    """Plain JSON data, in which BytesText has become base64 wherever the schema has `contentEncoding: base64`."""

    def encode(value: Any, plain: Any, declared: list[Any]) -> Any:
        if not declared or not isinstance(value, BytesText | dict | list):
            return plain
        schemas = [each for schema in declared for each in applying(plain, schema, validator)]
        if isinstance(value, BytesText):
            is_base64 = any(each.get("contentEncoding") == "base64" for each in schemas)
            return (encoded or _encoded)(value.raw) if is_base64 else plain
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            plain[key] = encode(item, plain[key], [inside(each, key) for each in schemas])
        return plain

    return encode(data, to_data(data), [validator.schema]) if validator.mentions_base64 else data


def _encoded(data: bytes) -> str | None:
    """Only the handler knows whether bytes that read as base64 are encoded already, so neither is guessed.

    A word or a digest in hex reads as base64 too, but lacks both the padding and the mixed case of a longer encoding.
    """
    text = data.replace(b"\r", b"").replace(b"\n", b"") if _BASE64.fullmatch(data) else b""
    is_mixed = len(text) >= 16 and text not in (text.lower(), text.upper())
    if len(text) % 4 == 0 and (text.endswith(b"=") or is_mixed):
        raise SetupError(
            "The handler gave bytes that look like base64 already, and they would be encoded twice. "
            "Have it return text: `b64encode(data).decode()`"
        )
    return base64_text(data)


def _sizes(data: object, count: Callable[[object], int]) -> Iterator[int]:
    """The sizes of pieces of the data's JSON, so that a huge result is never encoded whole."""
    if isinstance(data, dict) and not _CONTAINERS.isdisjoint(map(type, data.values())):
        yield count(dict.fromkeys(data, 0)) - len(data)  # The keys and punctuation, less each placeholder's byte.
        for value in data.values():
            yield from _sizes(value, count)
    elif isinstance(data, list) and data:
        yield len("[")
        start, items = 0, 1
        while start < len(data):
            yield (size := count(data[start : start + items]) - len("["))
            start += items
            items = max(1, min(_MOST_GROWTH * items, items * _CHUNK_BYTES // size))
    else:
        yield count(data)


def _as_valid_json(data: object) -> object:
    if isinstance(data, dict):
        return {_as_valid_json(key): _as_valid_json(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_as_valid_json(item) for item in data]
    if isinstance(data, BytesText):
        return BytesText(_SURROGATE.sub("\ufffd", data), data.raw)
    if isinstance(data, str):
        return _SURROGATE.sub("\ufffd", data)
    return None if isinstance(data, float) and not math.isfinite(data) else data

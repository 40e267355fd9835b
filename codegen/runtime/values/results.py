"""Make a tool's result fit to send: valid JSON, within the limit on a reply's size."""

import json
import math
import re
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

from pydantic_core import to_json

from ..data import BytesText, base64_text, to_data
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


def sendable(result: object) -> Any:
    """JSON data, with null for NaN and the infinities, and U+FFFD for a lone surrogate.

    Raises TooLarge as soon as the data is known to pass the limit.
    """
    remaining, may_be_invalid = max_reply_bytes(), False
    for chunk in _encoded_chunks(result):
        remaining -= len(chunk)
        if remaining < 0:
            raise reply_too_large()
        may_be_invalid = may_be_invalid or b"NaN" in chunk or b"Infinity" in chunk or b"\\ud" in chunk
    return _as_valid_json(result) if may_be_invalid else result


def with_base64(data: Any, validator: Validator) -> Any:
    """Plain JSON data, in which BytesText has become base64 wherever the schema has `contentEncoding: base64`."""

    def encode(value: Any, plain: Any, declared: list[Any]) -> Any:
        if not declared or not isinstance(value, BytesText | dict | list):
            return plain
        schemas = [each for schema in declared for each in applying(plain, schema, validator)]
        if isinstance(value, BytesText):
            return _encoded(value.raw) if any(each.get("contentEncoding") == "base64" for each in schemas) else plain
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


def _encoded_chunks(data: object) -> Iterator[bytes]:
    """Pieces whose lengths add up to that of the data's JSON, so that a huge result is never encoded whole."""
    if isinstance(data, dict) and not {dict, list}.isdisjoint(map(type, data.values())):
        yield _encode(dict.fromkeys(data, 0))[: -len(data)]  # The keys and punctuation, less each placeholder's byte.
        for value in data.values():
            yield from _encoded_chunks(value)
    elif isinstance(data, list) and data:
        yield b"["
        start, count = 0, 1
        while start < len(data):
            chunk = _encode(data[start : start + count])[1:]
            yield chunk
            start += count
            count = max(1, min(8 * count, count * _CHUNK_BYTES // len(chunk)))
    else:
        yield _encode(data)


def _encode(data: object) -> bytes:
    try:
        return to_json(data, inf_nan_mode="constants")
    except ValueError:  # A lone surrogate.
        return json.dumps(data, separators=(",", ":"), default=str).encode()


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

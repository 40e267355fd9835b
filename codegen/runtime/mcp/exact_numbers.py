"""Carry exact numbers past the MCP SDK, which reads each fraction as a double and writes a Decimal as a string.

On its way through the SDK such a number is a marked string. The transport takes the marks off the text that it sends.
"""

import json
import re
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

import httpx2
from anyio.abc import ObjectSendStream
from mcp.shared.message import SessionMessage
from mcp_types import CallToolResult, JSONRPCRequest

from ..data import dumps, loads, read_number

# Random, so that no caller's text can be taken for a number.
_MARK = f"number-{secrets.token_hex(16)}:"
_MARKED = re.compile(f'"{_MARK}([-+.0-9eE]+)"'.encode())
# A double keeps every number of 15 digits whose exponent has two.
_MAY_BE_LONG = re.compile(r"\d[\d.]{15}|\d[eE][-+]?\d{3}")


def marked(data: Any) -> Any:
    """JSON data that the SDK can serialize without losing a digit."""
    text = dumps(data)
    return json.loads(text, parse_float=_marked_number) if _MAY_BE_LONG.search(text) else data


def rounded(data: Any) -> Any:
    """The same with doubles, where there is no transport to take marks off."""
    text = dumps(data)
    return json.loads(text) if _MAY_BE_LONG.search(text) else data


def unmarked(text: bytes) -> bytes:
    return _MARKED.sub(rb"\1", text)


def with_exact_content(result: CallToolResult) -> CallToolResult:
    """A server's result, with the digits that its structured content lost taken from the text block that repeats it."""
    first = result.content[0] if result.content else None
    if result.structured_content is None or first is None or first.type != "text":
        return result
    if _MAY_BE_LONG.search(first.text):
        with suppress(ValueError, RecursionError):
            doubles = json.loads(first.text)
            if result.structured_content == doubles:
                result.structured_content = loads(first.text)
            elif result.structured_content == {"result": doubles}:
                result.structured_content = {"result": loads(first.text)}
    return result


class UnmarkingClient(httpx2.AsyncClient):
    """The HTTP client for the SDK's transports."""

    def build_request(self, method: str, url: httpx2.URL | str, **options: Any) -> httpx2.Request:
        if (message := options.pop("json", None)) is not None:
            options["content"] = unmarked(dumps(message).encode())
            options["headers"] = httpx2.Headers(options.get("headers"))
            options["headers"]["content-type"] = "application/json"
        return super().build_request(method, url, **options)


@asynccontextmanager
async def unmarking(stdio_transport: Any) -> AsyncIterator[Any]:
    """The same for the SDK's stdio client."""
    async with stdio_transport as (read, write):
        yield read, _UnmarkingStream(write)


class _UnmarkingStream(ObjectSendStream[SessionMessage]):
    def __init__(self, stream: ObjectSendStream[SessionMessage]) -> None:
        self._stream = stream

    async def send(self, item: SessionMessage) -> None:
        if isinstance(item.message, JSONRPCRequest):
            item = replace(item, message=_Request.model_construct(item.message.model_fields_set, **dict(item.message)))
        await self._stream.send(item)

    async def aclose(self) -> None:
        await self._stream.aclose()


class _Request(JSONRPCRequest):
    def model_dump_json(self, **options: Any) -> str:
        return unmarked(super().model_dump_json(**options).encode()).decode()


def _marked_number(text: str) -> float | str:
    return number if isinstance(number := read_number(text), float) else _MARK + text

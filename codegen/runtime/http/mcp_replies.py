"""The ASGI messages of an MCP request. A client may accept only JSON, or only events, where the SDK insists on both."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from ..mcp.exact_numbers import unmarked

_JSON = "application/json"
_EVENTS = "text/event-stream"


def accepting_both(scope: Scope) -> Scope:
    """The request as the SDK wants it."""
    headers = [header for header in scope["headers"] if header[0] not in (b"accept", b"content-length")]
    return {**scope, "headers": [*headers, (b"accept", f"{_JSON}, {_EVENTS}".encode())]}


def replaying(body: bytes, receive: Receive) -> Receive:
    """Gives a body that has been read already, and then whatever else the client does."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


@asynccontextmanager
async def until_disconnect(receive: Receive) -> AsyncIterator[None]:
    """Cancels the block, and raises ClientDisconnect, if the client goes away. The body must have been read."""

    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        connected.reschedule(0)

    try:
        async with asyncio.timeout(None) as connected:
            watching = asyncio.create_task(watch())
            try:
                yield
            finally:
                watching.cancel()
    except TimeoutError:
        raise ClientDisconnect from None


def as_event_stream(send: Send) -> Send:
    """Sends a successful JSON reply as one event. A refusal stays JSON, as the protocol has it."""
    converting = False

    async def convert(message: Message) -> None:
        nonlocal converting
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            converting = message["status"] == 200 and headers.get("content-type") == _JSON
            if converting:
                headers["content-type"] = _EVENTS
                del headers["content-length"]
        elif converting:
            message = {**message, "body": b"event: message\r\ndata: " + message["body"] + b"\r\n\r\n"}
        await send(message)

    return convert


def unmarking(send: Send) -> Send:
    """Sends the SDK's reply with its exact numbers. That makes it shorter than the SDK has said."""

    async def convert(message: Message) -> None:
        if message["type"] == "http.response.start":
            del MutableHeaders(scope=message)["content-length"]
        elif "body" in message:
            message = {**message, "body": unmarked(message["body"])}
        await send(message)

    return convert


class BufferedReply:
    """Receives the SDK's reply. Of an event stream it keeps the last message, which is the response."""

    def __init__(self) -> None:
        self.message = b""
        self._status = 500
        self._media_type = ""

    async def send(self, event: Message) -> None:
        if event["type"] == "http.response.start":
            self._status = event["status"]
            self._media_type = Headers(raw=event["headers"]).get("content-type", "").partition(";")[0]
        elif self._media_type != _EVENTS:
            self.message += event.get("body", b"")
        else:
            # The SDK sends each event whole, with its message on one line.
            for line in event.get("body", b"").splitlines():
                if line.startswith(b"data: "):
                    self.message = line.removeprefix(b"data: ")

    @property
    def is_json_rpc(self) -> bool:
        return self._status == 202 or self._media_type in (_JSON, _EVENTS)

    def as_json(self) -> Response:
        return Response(self.message, self._status, media_type=_JSON if self.is_json_rpc else self._media_type or None)

"""MCP's stdio transport.

The SDK's own reads a line of any length, answers a lone surrogate with a bare parse error, drops the replies that
are still due when its input ends, and hops to a thread three times a call. This one does none of that.
"""

import asyncio
import math
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, BinaryIO

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.shared.message import SessionMessage
from mcp_types import (
    INVALID_REQUEST,
    PARSE_ERROR,
    ErrorData,
    JSONRPCError,
    JSONRPCMessage,
    JSONRPCNotification,
    JSONRPCRequest,
    JSONRPCResponse,
    jsonrpc_message_adapter,
)
from pydantic import ValidationError

from ..data import dumps, loads
from ..errors import TooLarge
from ..process.stdout import private_stdout
from ..values.limits import read_request
from .batches import BATCH_VERSION, Batch, batch_refusal, member_refusal
from .direct_stdio import DirectConnection
from .exact_numbers import unmarked
from .stdin import LINE_END_BYTES, MAX_LINE_BYTES, read_lines

_GRACE_SECONDS = 1.5
_ID = re.compile(rb'"id"\s*:\s*(-?\d{1,18}|"[\w.:-]{0,128}")')

Streams = tuple[MemoryObjectReceiveStream[SessionMessage | Exception], MemoryObjectSendStream[SessionMessage]]


@asynccontextmanager
async def stdio_streams(direct: DirectConnection) -> AsyncIterator[Streams]:
    """The streams that an MCP server runs on. The calls that `direct` takes never reach them."""
    to_server, server_reads = anyio.create_memory_object_stream[SessionMessage | Exception](math.inf)
    server_writes, from_server = anyio.create_memory_object_stream[SessionMessage]()
    with private_stdout() as stdout, to_server, server_reads, server_writes, from_server:
        wire = _Wire(stdout, direct)
        writing = asyncio.create_task(wire.write(from_server))
        reading = asyncio.create_task(wire.read(to_server))
        try:
            yield server_reads, server_writes
        finally:
            tasks = [reading, writing, *direct.running.values()]
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)


class _Wire:
    def __init__(self, stdout: BinaryIO, direct: DirectConnection) -> None:
        self._stdout, self._direct = stdout, direct
        self._unanswered: dict[object, JSONRPCRequest] = {}
        self._takes_batches = False
        self._batch_of: dict[object, Batch] = {}

    async def read(self, to_server: MemoryObjectSendStream[SessionMessage | Exception]) -> None:
        def take(line: bytes) -> None:
            for message in () if line.isspace() else self._parse(line):
                self._track(message)
                to_server.send_nowait(SessionMessage(message))

        with to_server:
            await read_lines(take)
            # Closing the stream cancels running calls, so those of a client that piped its requests get a moment.
            with anyio.move_on_after(_GRACE_SECONDS):
                while self._unanswered or self._direct.running:
                    await anyio.sleep(0.01)

    async def write(self, from_server: MemoryObjectReceiveStream[SessionMessage]) -> None:
        async for outgoing in from_server:
            message = outgoing.message
            if isinstance(message, JSONRPCResponse) and message.id in self._unanswered:
                self._direct.observe(self._unanswered[message.id], message)
            if isinstance(message, JSONRPCResponse | JSONRPCError):
                self._settle(message.id, unmarked(_text(message).encode()).decode())
            else:
                self._write_line(_text(message))

    def _track(self, message: JSONRPCMessage) -> None:
        if isinstance(message, JSONRPCRequest):
            self._unanswered[message.id] = message
            if message.method == "initialize":
                self._takes_batches = (message.params or {}).get("protocolVersion") == BATCH_VERSION
        elif isinstance(message, JSONRPCNotification) and message.method == "notifications/cancelled":
            with suppress(TypeError):
                request_id = (message.params or {}).get("requestId")
                self._direct.cancel(request_id)
                self._settle(request_id, None)

    def _settle(self, request_id: object, answer: str | None) -> None:
        """Send a request's answer, or hold it until the rest of its batch is answered. A cancelled one has none."""
        self._unanswered.pop(request_id, None)
        if (batch := self._batch_of.pop(request_id, None)) is not None:
            answer = batch.settle(request_id, answer)
        self._write_line(answer)

    def _write_line(self, text: str | None) -> None:
        if text is None:
            return
        try:
            self._stdout.write(text.encode() + b"\n")
            self._stdout.flush()
        except BrokenPipeError:
            pass

    def _parse(self, line: bytes) -> list[JSONRPCMessage]:
        """The messages of a line that the server should see. Those that it shouldn't are answered here."""
        try:
            if len(line) > MAX_LINE_BYTES:
                raise _Refused(line, INVALID_REQUEST, f"The message is larger than {MAX_LINE_BYTES:,} bytes")
            try:
                data = read_request(line if line.isascii() else line.decode(errors="replace").encode())
            except TooLarge as error:
                raise _Refused(line, INVALID_REQUEST, error.message) from None
            except (ValueError, RecursionError):
                raise _Refused(line, PARSE_ERROR, "Parse error") from None
            # While the SDK has a request, later ones follow it there, so that calls start in the order that they came.
            if not self._unanswered and self._direct.start(data, self._write_line):
                return []
            return self._parse_batch(data) if self._takes_batches and isinstance(data, list) else _messages(data, line)
        except _Refused as refused:
            self._write_line(refused.answer)
            return []

    def _parse_batch(self, members: list[Any]) -> list[JSONRPCMessage]:
        if (refusal := batch_refusal(members)) is not None:
            self._write_line(dumps(refusal))
            return []
        batch, accepted = Batch(), []
        for member in members:
            if (refusal := member_refusal(member)) is not None:
                batch.answers.append(dumps(refusal))
                continue
            try:
                accepted += _messages(member, dumps({"id": member.get("id")}).encode())
            except _Refused as refused:
                batch.answers.append(refused.answer)
        batch.pending = {message.id for message in accepted if isinstance(message, JSONRPCRequest)}
        self._batch_of |= dict.fromkeys(batch.pending, batch)
        self._write_line(batch.reply())
        return accepted


class _Refused(Exception):
    """A line is no message. `answer` is the error to send, with the line's id if one can be found in it."""

    def __init__(self, line: bytes, code: int, reason: str) -> None:
        found = _ID.search(line[:LINE_END_BYTES]) or _ID.search(line[-LINE_END_BYTES:])
        request_id = None
        with suppress(ValueError):
            request_id = loads(found[1]) if found else None
        self.answer = _text(JSONRPCError(jsonrpc="2.0", id=request_id, error=ErrorData(code=code, message=reason)))


def _messages(data: Any, line: bytes) -> list[JSONRPCMessage]:
    """The message that the data is, or none for a notification that MCP doesn't have."""
    try:
        message = jsonrpc_message_adapter.validate_python(data, by_name=False)
    except ValidationError:
        raise _Refused(line, INVALID_REQUEST, "Invalid request") from None
    if not isinstance(message, JSONRPCNotification) or message.method.startswith("notifications/"):
        return [message]
    if "id" in data:
        raise _Refused(b"", INVALID_REQUEST, "Invalid request id")
    return []


def _text(message: JSONRPCMessage) -> str:
    try:
        return message.model_dump_json(by_alias=True, exclude_unset=True)
    except ValueError:
        return dumps(message.model_dump(by_alias=True, exclude_unset=True))

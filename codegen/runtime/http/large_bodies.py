"""Give each tenant a share of the memory for large requests and large replies, which take many times their size."""

import asyncio
import gc
from collections import deque
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.types import Message, Receive, Scope, Send

from ..errors import Unavailable
from ..process.waiting import result
from ..values.limits import LARGE_TEXT_BYTES, MAX_ARGUMENT_BYTES
from ..values.results import LARGE_RESULT_BYTES, large_result_turn, max_reply_bytes

# A result waits with its database connection in hand.
_RESULT_WAIT_SECONDS = 30
_PIECE_BYTES = 256 * 1024


@dataclass(eq=False)
class _Turn:
    tenant: Hashable
    size: int
    has_come: asyncio.Event = field(default_factory=asyncio.Event)


class _Queues:
    """A tenant's turns come in the order that they were asked for, as many at once as fit, and at least one."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._queues: dict[Hashable, deque[_Turn]] = {}
        self._uncollected_bytes = 0

    def join(self, tenant: Hashable, size: int) -> _Turn:
        self._queues.setdefault(tenant, deque()).append(turn := _Turn(tenant, size))
        self.admit(tenant)
        return turn

    def leave(self, turn: _Turn) -> None:
        # A call's data is held in reference cycles, and Python collects by the count of objects, not by their size.
        self._uncollected_bytes += turn.size if turn.has_come.is_set() else 0
        if self._uncollected_bytes > self._capacity // 2:
            self._uncollected_bytes = 0
            gc.collect()
        self._queues[turn.tenant].remove(turn)
        self.admit(turn.tenant)

    def admit(self, tenant: Hashable) -> None:
        total = 0
        for turn in self._queues[tenant]:
            if total and total + turn.size > self._capacity:
                break
            total += turn.size
            turn.has_come.set()
        if not self._queues[tenant]:
            del self._queues[tenant]


class LargeBodies:
    """A result counts as the largest possible while it is read, and at its own size until it has been sent."""

    def __init__(self) -> None:
        self.requests = _Queues(MAX_ARGUMENT_BYTES)
        self.replies = _Queues(max_reply_bytes() * 3 // 2)

    @contextmanager
    def paced(self, tenant: Hashable, scope: Scope, receive: Receive, send: Send) -> Iterator[tuple[Receive, Send]]:
        """For one request, which waits once its body or its result proves large. Its turns last until the exit."""
        exchange = _Exchange(self, tenant, scope, receive, send)
        token = large_result_turn.set(exchange.wait_to_read_result)
        try:
            yield exchange.receive, exchange.send
        finally:
            large_result_turn.reset(token)
            exchange.end()


class _Exchange:
    def __init__(self, bodies: LargeBodies, tenant: Hashable, scope: Scope, receive: Receive, send: Send) -> None:
        self._bodies, self._tenant, self._scope, self._receive, self._send = bodies, tenant, scope, receive, send
        self._loop = asyncio.get_running_loop()
        self._received, self._has_ended = 0, False
        self._request: _Turn | None = None
        self._reply: _Turn | None = None

    async def receive(self) -> Message:
        message = await self._receive()
        self._received += len(message.get("body", b""))
        if self._request is None and self._received > LARGE_TEXT_BYTES:
            declared = Headers(scope=self._scope).get("content-length", "")
            size = int(declared[:20]) if declared.isdecimal() else MAX_ARGUMENT_BYTES
            self._request = self._bodies.requests.join(self._tenant, size)
            await self._request.has_come.wait()
        return message

    def wait_to_read_result(self) -> None:
        """In blocking style, from any thread."""
        waiting = asyncio.run_coroutine_threadsafe(self._reply_turn(), self._loop)
        try:
            result(waiting, _RESULT_WAIT_SECONDS)
        except TimeoutError:
            raise Unavailable("Other large results of yours are still being sent; try again") from None
        finally:
            waiting.cancel()

    async def _reply_turn(self) -> None:
        if not self._has_ended:  # A handler may have left a task running.
            self._reply = self._reply or self._bodies.replies.join(self._tenant, max_reply_bytes())
            await self._reply.has_come.wait()

    async def send(self, message: Message) -> None:
        """The server would buffer a large body whole, and return. Given pieces, it waits for the client."""
        if self._reply is None or not (body := message.get("body")):
            return await self._send(message)
        if len(body) > LARGE_RESULT_BYTES or not message.get("more_body"):  # Otherwise it may be a word of progress.
            self._reply.size = len(body)
            self._bodies.replies.admit(self._tenant)
        for start in range(0, len(body), _PIECE_BYTES):
            await self._send({**message, "body": body[start : start + _PIECE_BYTES], "more_body": True})
        return await self._send({**message, "body": b""})

    def end(self) -> None:
        self._has_ended = True
        # By the time that these run, the request's frames have ended, and hold none of its data.
        if self._request is not None:
            self._loop.call_soon(self._bodies.requests.leave, self._request)
        if self._reply is not None:
            self._reply.has_come.set()  # A thread of a cancelled call may still be waiting.
            self._loop.call_soon(self._bodies.replies.leave, self._reply)

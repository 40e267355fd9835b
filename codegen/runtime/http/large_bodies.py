"""Give each tenant a share of the memory for large requests. Parsed, a body takes up to 30 times its size."""

import asyncio
import gc
from collections import deque
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from starlette.datastructures import Headers
from starlette.types import Message, Receive, Scope

from ..values.limits import LARGE_TEXT_BYTES, MAX_ARGUMENT_BYTES

Waiter = tuple[int, asyncio.Event]


class LargeBodies:
    """A tenant's large requests run in the order that they came, as many at once as fit in 4 MiB, and at least one."""

    def __init__(self) -> None:
        self._queues: dict[Hashable, deque[Waiter]] = {}
        self._uncollected_bytes = 0

    @contextmanager
    def paced(self, tenant: Hashable, scope: Scope, receive: Receive) -> Iterator[Receive]:
        """A `receive` that waits for the tenant's turn once the body proves large. The turn lasts until the exit."""
        waiter: Waiter | None = None
        received = 0

        async def paced_receive() -> Message:
            nonlocal waiter, received
            message = await receive()
            received += len(message.get("body", b""))
            if waiter is None and received > LARGE_TEXT_BYTES:
                declared = Headers(scope=scope).get("content-length", "")
                waiter = int(declared[:20]) if declared.isdecimal() else MAX_ARGUMENT_BYTES, asyncio.Event()
                self._queues.setdefault(tenant, deque()).append(waiter)
                self._admit(tenant)
                await waiter[1].wait()
            return message

        try:
            yield paced_receive
        finally:
            if waiter is not None:
                # By then the request's frames have ended, and hold none of its data.
                asyncio.get_running_loop().call_soon(self._release, tenant, waiter, received)

    def _release(self, tenant: Hashable, waiter: Waiter, size: int) -> None:
        # A call's data is held in reference cycles, and Python collects by the count of objects, not by their size.
        self._uncollected_bytes += size
        if self._uncollected_bytes > MAX_ARGUMENT_BYTES // 2:
            self._uncollected_bytes = 0
            gc.collect()
        self._queues[tenant].remove(waiter)
        self._admit(tenant)

    def _admit(self, tenant: Hashable) -> None:
        total = 0
        for size, turn in self._queues[tenant]:
            if total and total + size > MAX_ARGUMENT_BYTES:
                break
            total += size
            turn.set()
        if not self._queues[tenant]:
            del self._queues[tenant]

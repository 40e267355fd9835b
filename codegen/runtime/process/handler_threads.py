"""The threads that plain (`def`) handlers run in.

They are kept apart from the event loop's own executor, which name lookups and key fetches need. They are daemons, so
a handler that hangs can't keep the process alive, which it would in a `ThreadPoolExecutor`.
"""

import asyncio
import atexit
import contextvars
import os
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from functools import cache, partial
from typing import Any, TypeVar

from ..call import Call
from ..errors import Unavailable
from ..settings import positive_integer
from .exits import UnexpectedExit
from .fair_queue import FairQueue, Share
from .waiting import spawn

T = TypeVar("T")

_DEFAULT_THREADS = 64
_USERS_TO_FILL_POOL = 8
_QUEUE_TIMEOUT_SECONDS = 10
# How long a process that is ending waits for handlers that are still running.
EXIT_WAIT_SECONDS = 2


class HandlerPool:
    """Work is refused once none of its user's has started for `timeout` seconds, so a queue that moves is served."""

    def __init__(self, max_threads: int, max_per_user: int, timeout: float) -> None:
        self._places, self._timeout = FairQueue(max_threads, max_per_user), timeout
        self._changed = threading.Condition()
        self._ready: queue.SimpleQueue[tuple[Share | None, Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._threads = self._running = 0

    async def run(self, share: Share | None, work: Callable[[], T]) -> T:
        """Without a share, the work starts at once. A cancellation drops the work unless it has started."""
        if share is not None and not await spawn(partial(self._places.take, share, self._timeout, patient=True)):
            raise Unavailable("The server is busy with earlier calls, so the handler was not started; try again later")
        future: Future[T] = Future()
        with self._changed:
            self._running += 1
            self._ready.put((share, partial(contextvars.copy_context().run, work), future))
            if self._threads < self._running:
                self._threads += 1
                threading.Thread(target=self._serve, name="toolspec-handler", daemon=True).start()
        return await asyncio.wrap_future(future)

    def wait_until_idle(self, timeout: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._running, timeout)

    def _serve(self) -> None:
        while True:
            self._run(*self._ready.get())

    def _run(self, share: Share | None, work: Callable[[], Any], future: Future[Any]) -> None:
        settle = None
        try:
            if future.set_running_or_notify_cancel():
                settle = partial(future.set_result, work())
        except BaseException as raised:
            # A future refuses StopIteration, and the rest would read as the waiting task's own exit or cancellation.
            is_ordinary = isinstance(raised, Exception) and not isinstance(raised, StopIteration | CancelledError)
            settle = partial(future.set_exception, raised if is_ordinary else UnexpectedExit(raised))
        with self._changed:
            self._running -= 1
            self._changed.notify_all()
        if share is not None:
            self._places.give_back(share)
        if settle is not None:
            settle()


def shared_pool() -> HandlerPool:
    """The pool that all the tools of this process use."""
    return _pool_of_process(os.getpid())


@cache
def _pool_of_process(pid: int) -> HandlerPool:
    """By process, since a fork inherits the pool but not its threads."""
    threads = positive_integer("HANDLER_THREADS", _DEFAULT_THREADS)
    pool = HandlerPool(threads, max(1, threads // _USERS_TO_FILL_POOL), _QUEUE_TIMEOUT_SECONDS)
    atexit.register(pool.wait_until_idle, EXIT_WAIT_SECONDS)
    return pool


async def run_in_thread(call: Call, work: Callable[[], T], *, nested: bool = False, tenants: Sequence[str] = ()) -> T:
    """Run blocking work for a call in the shared pool. Without callers to tell apart, each tool has a share.

    A `nested` call waits for no place, since the call that made it may hold the last one.
    """
    share = Share((call.tool,)) if call.caller is None else Share.of(call.principal, tenants)
    return await shared_pool().run(None if nested else share, work)

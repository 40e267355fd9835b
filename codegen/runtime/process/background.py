"""One event loop in a thread of its own.

A blocking call can't run on its caller's loop, which is busy waiting for it, and a connection can't belong to a
notebook cell's task, which ends with the cell. Both run here.
"""

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

blocked_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("blocked_loop", default=None)
"""The event loop, if any, that stands still while its thread waits for this work."""

_starting = threading.Lock()
# By process, since a fork inherits the loop but not its thread.
_loops: dict[int, asyncio.AbstractEventLoop] = {}
# An event loop keeps only weak references to its tasks.
_finishing: set[asyncio.Task[Any]] = set()


def loop() -> asyncio.AbstractEventLoop:
    with _starting:
        if os.getpid() not in _loops:
            _loops[os.getpid()] = new = asyncio.new_event_loop()
            threading.Thread(target=new.run_forever, name="toolspec-client", daemon=True).start()
        return _loops[os.getpid()]


def is_current() -> bool:
    """Whether the caller is running on the background loop."""
    return asyncio._get_running_loop() is loop()


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(work, loop())


async def despite_cancellation(work: Coroutine[Any, Any, T]) -> T:
    """Await work that goes on in the background if the waiter is cancelled."""
    task = asyncio.create_task(work)
    _finishing.add(task)
    task.add_done_callback(_finishing.discard)
    return await asyncio.shield(task)


def wait(work: Coroutine[Any, Any, T]) -> T:
    """Block until the work is done. An interrupt cancels it."""
    if is_current():
        work.close()
        raise RuntimeError("A blocking call inside another would wait for ever; use `await` here")
    token = blocked_loop.set(asyncio._get_running_loop())
    future = submit(work)
    blocked_loop.reset(token)
    try:
        return future.result()
    finally:
        future.cancel()

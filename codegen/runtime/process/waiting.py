"""Blocking-style code that is written once, and runs either in a thread or on the event loop.

On the loop it runs in a greenlet, which hands what it waits for to its task. SQLAlchemy's async session works the same
way, so the same code serves that too.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

import anyio
from greenlet import getcurrent, greenlet

T = TypeVar("T")


class _Awaiting(greenlet):  # type: ignore[misc]
    # SQLAlchemy's mark for a greenlet whose parent awaits what it is handed.
    __sqlalchemy_greenlet_provider__ = True


async def spawn(work: Callable[..., T], *arguments: object) -> T:
    """Run blocking-style code on the loop. It may wait only through `pause` and `result`."""
    child = _Awaiting(work)
    child.gr_context = getcurrent().gr_context
    handed: Any = child.switch(*arguments)
    while not child.dead:
        try:
            value = await handed
        except BaseException as error:
            handed = child.throw(type(error), error, error.__traceback__)
        else:
            handed = child.switch(value)
    returned: T = handed
    return returned


def is_on_loop() -> bool:
    """Whether this code may `pause`, and so must not block."""
    return hasattr(getcurrent(), "__sqlalchemy_greenlet_provider__")


def pause(awaitable: Awaitable[T]) -> T:
    parent: Any = getcurrent().parent
    value: T = parent.switch(awaitable)
    return value


def result(future: Future[T], timeout: float | None = None) -> T:
    """Wait for a future, wherever this code runs. Neither a timeout nor a cancellation cancels the future."""
    if is_on_loop():
        pause(done(future, timeout))
        timeout = 0
    return future.result(timeout)


async def done(future: Future[Any], timeout: float | None = None) -> None:
    """Return once the future is done, or the time is up."""
    loop = asyncio.get_running_loop()
    woken, thread = loop.create_future(), threading.get_ident()

    def wake() -> None:
        if not woken.done():
            woken.set_result(None)

    def wake_from_any_thread(_: object) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            if threading.get_ident() == thread:
                wake()
            else:
                loop.call_soon_threadsafe(wake)

    future.add_done_callback(wake_from_any_thread)
    timer = None if timeout is None else loop.call_later(timeout, wake)
    try:
        await woken
    finally:
        if timer is not None:
            timer.cancel()


async def uninterrupted(awaitable: Awaitable[T]) -> T:
    """A cancellation is raised only once the work has ended."""
    task = asyncio.ensure_future(awaitable)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        with anyio.CancelScope(shield=True):  # A cancelled anyio scope would cancel each further wait at once.
            while not task.done():
                with suppress(asyncio.CancelledError, Exception):
                    await asyncio.shield(task)
        raise

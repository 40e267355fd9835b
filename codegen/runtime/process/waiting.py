"""Blocking-style code that is written once, and runs either in a thread or on the event loop.

On the loop it runs in a greenlet, which hands what it waits for to its task. SQLAlchemy's async session works the same
way, so the same code serves that too.
"""

import asyncio
import select
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Generator
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from selectors import EVENT_READ, EVENT_WRITE
from typing import Any, TypeVar

import anyio
from greenlet import GreenletExit, getcurrent, greenlet

T = TypeVar("T")

# How long a wait for a socket lasts, so that its caller can look at the clock.
_INTERVAL = 0.1
_MOST_IDLE = 64
_MOST_HELD_SECONDS = 0.005
_holds_loop_until = ContextVar("holds_loop_until", default=0.0)


class _Worker(greenlet):  # type: ignore[misc]
    """Runs one piece of work after another. A new greenlet maps memory for its frames, which slows a short call."""

    # SQLAlchemy's mark for a greenlet whose parent awaits what it is handed.
    __sqlalchemy_greenlet_provider__ = True
    work: Callable[[], object] | None = None
    value: Any = None
    error: BaseException | None = None
    is_cancellable = True

    def run(self) -> None:
        while self.work is not None:
            try:
                self.value = self.work()
            except GreenletExit:
                raise
            except BaseException as error:
                self.error = error
            self.work = None
            self.parent.switch()


class _NextTurn:
    def __await__(self) -> Generator[None, None, None]:
        yield  # As `asyncio.sleep(0)` does.


_NEXT_TURN = _NextTurn()


class _Idle(threading.local):
    def __init__(self) -> None:
        self.workers: list[_Worker] = []


_idle = _Idle()


async def spawn(work: Callable[..., T], *arguments: object) -> T:
    """Run blocking-style code on the loop. It may wait only through the functions of this module."""
    idle, parent = _idle.workers, getcurrent()
    worker = idle.pop() if idle else _Worker()
    worker.parent, worker.gr_context = parent, parent.gr_context
    worker.work, worker.is_cancellable = partial(work, *arguments), True
    handed = worker.switch()
    if worker.work is not None:
        await _serve(worker, handed)
    try:
        if worker.error is not None:
            raise worker.error
        value: T = worker.value
        return value
    finally:
        worker.value = worker.error = worker.gr_context = None
        if len(idle) < _MOST_IDLE:
            idle.append(worker)


async def _serve(worker: _Worker, handed: Any, *, is_shielded: bool = False) -> None:
    while worker.work is not None:
        is_exposed = not (worker.is_cancellable or is_shielded)
        # A wait for a socket may end early and begin again, so it is shielded only once a cancellation comes.
        if is_exposed and not isinstance(handed, (_NextTurn, asyncio.Future)):
            return await uninterrupted(_serve(worker, handed, is_shielded=True))
        try:
            value = await handed
        except BaseException as error:
            if is_exposed and isinstance(error, asyncio.CancelledError):
                with anyio.CancelScope(shield=True):
                    await uninterrupted(_serve(worker, worker.switch(0), is_shielded=True))
                raise
            handed = worker.throw(type(error), error, error.__traceback__)
        else:
            handed = worker.switch(value)
    return None


def defer_cancellation() -> None:
    """From here on, the work that was spawned runs to its end. Only then is a cancellation raised."""
    if isinstance(worker := getcurrent(), _Worker):
        worker.is_cancellable = False


def hold_loop_briefly() -> None:
    """For a task that has the loop to itself: in its first milliseconds, it waits for sockets without yielding.

    A trip through the loop costs about as much as a nearby database takes to answer.
    """
    _holds_loop_until.set(time.monotonic() + _MOST_HELD_SECONDS)


def can_wait_for_sockets() -> bool:
    """Whether the running loop can, which Windows' default one can't."""
    proactor = getattr(asyncio, "ProactorEventLoop", None)
    return proactor is None or not isinstance(asyncio.get_running_loop(), proactor)


def until_ready(socket: int, events: int) -> int:
    """Wait for a socket, wherever this code runs. Gives the events of `selectors` to try, or 0 after a while."""
    if not is_on_loop():
        return _poll(socket, events, _INTERVAL)
    if (seconds := _holds_loop_until.get() - time.monotonic()) > 0 and (ready := _poll(socket, events, seconds)):
        return ready
    # On a busy loop the socket is ready by this task's next turn, and registering it costs more than a statement.
    pause(_NEXT_TURN)
    return _poll(socket, events, 0) or _until_selected(socket, events)


def _until_selected(socket: int, events: int) -> int:
    loop = asyncio.get_running_loop()
    woken: asyncio.Future[int] = loop.create_future()

    def wake(event: int) -> None:
        if not woken.done():
            woken.set_result(event)

    timer = loop.call_later(_INTERVAL, wake, 0)
    try:
        if events & EVENT_READ:
            loop.add_reader(socket, wake, EVENT_READ)
        if events & EVENT_WRITE:
            loop.add_writer(socket, wake, EVENT_WRITE)
        return pause(woken)
    finally:
        timer.cancel()
        if events & EVENT_READ:
            loop.remove_reader(socket)
        if events & EVENT_WRITE:
            loop.remove_writer(socket)


def _poll(socket: int, events: int, seconds: float) -> int:
    """After an error or a hang-up, the socket counts as ready, so that using it raises."""
    if sys.platform == "win32":  # Elsewhere `select` takes only low descriptors.
        asked = [[socket] if events & event else [] for event in (EVENT_READ, EVENT_WRITE)]
        return events if any(select.select(asked[0], asked[1], [socket], seconds)) else 0
    poller = select.poll()
    poller.register(socket, (events & EVENT_READ and select.POLLIN) | (events & EVENT_WRITE and select.POLLOUT))
    return events if poller.poll(seconds * 1000) else 0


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

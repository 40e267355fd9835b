"""Let psycopg work under Windows' default event loop.

That loop, the Proactor, can't wait on a socket as psycopg needs to, and the other loop can't start a subprocess. So the
program keeps its loop, and psycopg does its waiting on a selector loop in a thread of its own.
"""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


async def on_selector_loop(work: Coroutine[Any, Any, T]) -> T:
    """Run the work on the running loop if psycopg can use it, and otherwise on one that it can."""
    if not isinstance(asyncio.get_running_loop(), getattr(asyncio, "ProactorEventLoop", ())):
        return await work
    loop = _selector_loop()
    ended: Future[asyncio.Task[T]] = Future()
    ended.set_running_or_notify_cancel()
    tasks: list[asyncio.Task[T]] = []

    def start() -> None:
        tasks.append(loop.create_task(work))
        tasks[0].add_done_callback(ended.set_result)

    loop.call_soon_threadsafe(start)
    try:
        return (await asyncio.wrap_future(ended)).result()
    except asyncio.CancelledError:
        loop.call_soon_threadsafe(lambda: tasks[0].cancel())
        # The caller closes the connection next, which must not happen while the other thread uses it.
        while not ended.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wrap_future(ended)
        raise


@cache
def _selector_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.SelectorEventLoop()
    threading.Thread(target=loop.run_forever, name="toolspec-selector", daemon=True).start()
    return loop

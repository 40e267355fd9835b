"""Telling the caller of a long call that it is still under way."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextvars import ContextVar

# Takes how much is done, how much there is, and a line about it.
Progress = Callable[[float, float | None, str | None], Awaitable[object]]

_current: ContextVar["Reporter | None"] = ContextVar("reporter", default=None)


class Reporter:
    """Passes steps on in order, and fills a silence between them. The figure only ever rises, as MCP requires."""

    def __init__(self, send: Progress, quiet_seconds: float) -> None:
        self._send, self._quiet_seconds = send, quiet_seconds
        self._loop = asyncio.get_running_loop()
        self._steps: asyncio.Queue[tuple[float | None, str] | None] = asyncio.Queue()

    def put(self, step: tuple[float | None, str] | None) -> None:
        """Safe in any thread. None ends the reports."""
        with contextlib.suppress(RuntimeError):  # A cancelled call's thread may outlive the loop.
            self._loop.call_soon_threadsafe(self._steps.put_nowait, step)

    async def run(self) -> None:
        done, waits, total, message, began = 0, 0, None, "Working", time.monotonic()
        while True:
            try:
                async with asyncio.timeout(self._quiet_seconds):
                    step = await self._steps.get()
            except TimeoutError:
                waits += 1
                await self._send(done + waits / (waits + 1), total, f"{message} ({time.monotonic() - began:.0f} s)")
                continue
            if step is None:
                return
            done, waits, message = done + 1, 0, step[1]
            total = None if step[0] is None else done + step[0]
            await self._send(done, total, message)
            total = total if step[0] else None


@contextlib.asynccontextmanager
async def reporting(send: Progress | None, quiet_seconds: float = 1) -> AsyncIterator[None]:
    """Within the block, and in the threads that it starts, `report` reaches `send`."""
    if send is None:
        yield
        return
    reporter = Reporter(send, quiet_seconds)
    token, task = _current.set(reporter), asyncio.create_task(reporter.run())
    try:
        yield
        reporter.put(None)
        await task
    finally:
        task.cancel()
        _current.reset(token)


def report(message: str, left: float | None = None) -> None:
    """Count one step. `left` is how many more there are, if that is known."""
    if reporter := _current.get():
        reporter.put((left, message))

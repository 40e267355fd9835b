"""The lines of a stdio server's input."""

import asyncio
import os
import select
import stat
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ..process import shutdown
from ..values.limits import MAX_ARGUMENT_BYTES

# Room for the largest arguments with every character escaped, so that those just past the limit get a tool error.
MAX_LINE_BYTES = 8 * MAX_ARGUMENT_BYTES
# A message's id is looked for within this many bytes of each end of a line that can't be parsed.
LINE_END_BYTES = 200
_CHUNK_BYTES = 1 << 16
_MAX_WAITING_CHUNKS = 16


async def read_lines(take: Callable[[bytes], None]) -> None:
    """Give each line to `take`, on the loop, until the input ends. One that is too long loses its middle, and stays so.

    Stdin is taken over, so that a handler or its children can't read from the wire.
    """
    descriptor = os.dup(0)  # Never closed: a thread may still be blocked on it when the server ends.
    with open(os.devnull, "rb") as null:
        os.dup2(null.fileno(), 0)
    loop, pending = asyncio.get_running_loop(), bytearray()
    ended: asyncio.Future[None] = loop.create_future()

    def split(chunk: bytes) -> None:
        if ended.done():
            return
        try:
            *endings, rest = chunk.split(b"\n")
            for ending in endings:
                take(b"".join((pending, ending, b"\n")))
                pending.clear()
            pending.extend(rest)
            del pending[MAX_LINE_BYTES + 1 : -LINE_END_BYTES]
            if not chunk:
                ended.set_result(None)
        except Exception as error:
            ended.set_exception(error)

    mode = os.fstat(descriptor).st_mode
    # Waking a thread for each request would add about 6% to a short call.
    if can_poll := sys.platform == "linux" and (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)):
        loop.add_reader(descriptor, lambda: split(_read(descriptor)))
    watch = partial(_watch_for_hangup, descriptor) if can_poll else partial(_pump, descriptor, loop, split)
    threading.Thread(target=watch, name="toolspec-stdin", daemon=True).start()
    try:
        await ended
    finally:
        if can_poll:
            loop.remove_reader(descriptor)
    if pending:
        take(bytes(pending))


def _watch_for_hangup(descriptor: int) -> None:
    """A handler may be blocking the loop when the client goes away."""
    poller = select.poll()
    poller.register(descriptor, select.POLLRDHUP)
    poller.poll()
    shutdown.begin()


def _pump(descriptor: int, loop: asyncio.AbstractEventLoop, split: Callable[[bytes], None]) -> None:
    room = threading.Semaphore(_MAX_WAITING_CHUNKS)
    with suppress(RuntimeError):  # The loop has closed.
        while room.acquire() and (chunk := _read(descriptor)):
            loop.call_soon_threadsafe(split, chunk)
            loop.call_soon_threadsafe(room.release)
        shutdown.begin()
        loop.call_soon_threadsafe(split, b"")


def _read(descriptor: int) -> bytes:
    """A connection that was reset, or a terminal that has closed, ends the input too."""
    try:
        return os.read(descriptor, _CHUNK_BYTES)
    except OSError:
        return b""

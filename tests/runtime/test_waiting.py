"""Blocking-style code waits in the same way in a thread, on the loop, and while it holds the loop."""

import asyncio
import socket
import threading
import weakref
from contextlib import suppress
from contextvars import ContextVar
from selectors import EVENT_READ, EVENT_WRITE

import pytest

from codegen.runtime.process.waiting import defer_cancellation, hold_loop_briefly, spawn, until_ready


@pytest.fixture
def pair():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.setblocking(False)
        yield ours, theirs


def receive(ours):
    while True:
        if until_ready(ours.fileno(), EVENT_READ):
            return ours.recv(100)


async def holding(work, *arguments):
    hold_loop_briefly()
    return await spawn(work, *arguments)


@pytest.mark.parametrize("run", [asyncio.to_thread, spawn, holding])
async def test_a_wait_ends_with_data_or_a_hang_up_and_lets_the_loop_go_on(pair, run):
    ours, theirs = pair
    assert await run(until_ready, ours.fileno(), EVENT_READ) == 0
    assert await run(until_ready, ours.fileno(), EVENT_READ | EVENT_WRITE) & EVENT_WRITE
    threading.Timer(0.001, theirs.send, [b"soon"]).start()
    assert await run(receive, ours) == b"soon"
    asyncio.get_running_loop().call_later(0.02, theirs.send, b"from the loop")
    assert await run(receive, ours) == b"from the loop"
    theirs.close()
    assert await run(receive, ours) == b""


@pytest.mark.parametrize("run", [spawn, holding])
@pytest.mark.parametrize("is_deferred", [False, True])
async def test_a_cancellation_stops_a_wait_unless_it_is_deferred(pair, run, is_deferred):
    (ours, theirs), received = pair, []

    def work():
        if is_deferred:
            defer_cancellation()
        received.append(receive(ours))

    task = asyncio.create_task(run(work))
    await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task], timeout=0.05 if is_deferred else 60)
    assert task.done() is not is_deferred
    theirs.send(b"late")
    await asyncio.wait([task])
    assert (task.cancelled(), received) == (True, [b"late"] * is_deferred)


@pytest.mark.parametrize("fails", [False, True])
async def test_nothing_of_one_piece_of_work_is_kept_for_the_next(fails):
    class Rows(Exception):
        pass

    caller, seen = ContextVar("caller", default=None), []

    def work():
        caller.set("ann")
        defer_cancellation()
        seen.append(weakref.ref(rows := Rows()))
        if fails:
            raise ValueError(rows)
        return rows

    async def call():
        with suppress(ValueError):
            await spawn(work)

    await asyncio.create_task(call())
    assert seen[0]() is None
    assert await spawn(caller.get) is None

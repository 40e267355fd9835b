"""Telling the thread that runs a handler that its caller has given up."""

import asyncio
import contextlib
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextvars import ContextVar
from typing import TypeVar

from codegen.runtime import Call, ToolError
from codeplane.progress import reporting

Arguments = TypeVar("Arguments")
Result = TypeVar("Result")

_call_ended: ContextVar[threading.Event | None] = ContextVar("call_ended", default=None)


def cancellable(handler: Callable[[Arguments, Call], Result]) -> Callable[[Arguments, Call], Awaitable[Result]]:
    """Run a blocking handler in a thread, where `raise_if_cancelled` notices a cancellation of the call.

    The caller gets progress for as long as it runs.
    """

    async def run(args: Arguments, call: Call) -> Result:
        ended = threading.Event()
        token = _call_ended.set(ended)
        try:
            async with reporting(call.report_progress):
                return await asyncio.to_thread(handler, args, call)
        finally:
            ended.set()
            _call_ended.reset(token)

    return run


@contextlib.contextmanager
def uncancellable() -> Iterator[None]:
    """For tidying up after a call that may have been cancelled."""
    token = _call_ended.set(None)
    try:
        yield
    finally:
        _call_ended.reset(token)


def is_cancelled() -> bool:
    ended = _call_ended.get()
    return ended is not None and ended.is_set()


def raise_if_cancelled() -> None:
    if is_cancelled():
        raise ToolError("The call was cancelled.", code="cancelled")

"""Keep a tool's code from ending the server that runs it."""

import asyncio
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_in_tool_code = ContextVar("in_tool_code", default=False)


class UnexpectedExit(Exception):
    """A tool's code raised something that `except Exception` misses, such as SystemExit. That is its `__cause__`."""

    def __init__(self, cause: BaseException) -> None:
        super().__init__(f"the tool's code raised {cause!r}")
        self.__cause__ = cause


class exits_as_errors:
    """Turn `sys.exit()` and its kind into an ordinary exception. A real cancellation or Ctrl-C passes through."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, raised: BaseException | None, _traceback: object) -> None:
        if not (raised is None or isinstance(raised, Exception | GeneratorExit) or _came_from_outside(raised)):
            raise UnexpectedExit(raised) from raised


@contextmanager
def exits_in_tasks_as_errors() -> Iterator[None]:
    """Do the same in the tasks that the block starts, from which asyncio lets SystemExit stop the whole event loop.

    An event loop that has a task factory of its own is left as it is.
    """
    loop = asyncio.get_running_loop()
    if loop.get_task_factory() is None:
        loop.set_task_factory(_create_task)
    token = _in_tool_code.set(True)
    try:
        yield
    finally:
        _in_tool_code.reset(token)


def _create_task(loop: asyncio.AbstractEventLoop, coroutine: Any, /, **options: Any) -> asyncio.Task[Any]:
    async def contained() -> Any:
        try:
            return await coroutine
        except SystemExit as raised:
            raise UnexpectedExit(raised) from raised

    if not _in_tool_code.get():
        return asyncio.Task(coroutine, loop=loop, **options)
    task = asyncio.Task(contained(), loop=loop, **options)
    task.add_done_callback(lambda _: coroutine.close())  # If cancelled before its start, it was never awaited.
    return task


def _came_from_outside(raised: BaseException) -> bool:
    task = asyncio.current_task()
    if task is None or task.cancelling():
        return not isinstance(raised, SystemExit)
    # A server handles SIGINT itself, so a KeyboardInterrupt there was raised by code.
    return (
        isinstance(raised, KeyboardInterrupt)
        and threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )

"""Put a subclass's own `execute` around the body of every call, whichever way the call comes in."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from ..bodies.protocol import Invocation, Proceed, Reply
from ..data import to_data
from ..values.results import sendable
from .arguments import check_arguments
from .outcome import checked_response
from .served_tool import ServedTool

Execute = Callable[[Mapping[str, object]], Awaitable[Any]]

# The tool whose `execute` is running, and what stands for the inherited method if a dispatcher called it.
_running: ContextVar[tuple[object, Execute | None]] = ContextVar("toolspec_execute", default=(None, None))


async def inherited_execute(tool: ServedTool, arguments: Mapping[str, object]) -> Any:
    """Run the body of the call that is being served, or else make a new call."""
    running, run_body = _running.get()
    with _executing(tool, None):
        return await (run_body if running is tool and run_body is not None else tool)(arguments)


async def wrap(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    """The call has been admitted, confirmed and counted. `super().execute` keeps its principal, and runs the body."""
    if _running.get()[0] is tool:  # A program called `execute` itself, so it is running already.
        return await proceed(invocation)
    call = invocation.call
    reply: Reply | None = None

    async def inherited(arguments: Mapping[str, object]) -> Any:
        nonlocal reply
        check_arguments(tool, call, arguments)
        reply = await proceed(invocation)
        if reply.error is not None:
            raise reply.error
        return to_data(reply.response)  # A copy, so that a change to it shows below.

    with _executing(tool, inherited):
        response = sendable(to_data(await tool.execute(**call.arguments)))
    if reply is not None and reply.error is None and response == reply.response:
        return reply
    return Reply(checked_response(tool, response))


@contextmanager
def _executing(tool: object, inherited: Execute | None) -> Iterator[None]:
    token = _running.set((tool, inherited))
    try:
        yield
    finally:
        _running.reset(token)

"""Refuse a call whose caller, arguments or rate the tool doesn't allow."""

from functools import partial

from ..bodies.protocol import Invocation, Proceed, Reply
from ..call import Call
from ..errors import Forbidden
from .arguments import validate, without_blocking
from .served_tool import ServedTool
from .storing import write_to_store


def check_call(tool: ServedTool, call: Call, arguments: object) -> None:
    """Authorize, then repair and validate. A caller who is refused learns nothing about the arguments."""
    tool.policy.allow.check(call.principal, tool.tool_name)
    validate(tool, call, arguments)


async def authorize_and_validate(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    call, parent = invocation.call, invocation.parent
    if parent is not None and parent.read_only and not invocation.read_only:
        raise Forbidden(f"{parent.call.tool} says `read_only: true`, so it can't call {tool.tool_name}, which doesn't")
    await without_blocking(tool, invocation, check_call)
    for callee in tool.callees:  # Now, so that no step runs for a caller whom a later one would refuse.
        callee.policy.allow.check(call.principal, callee.tool_name)
    call.settings = tool.toolset.settings
    return await proceed(invocation)


async def limit_rate(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    """A call counts once, when it is about to run. One that is over the rate keeps its approval."""
    assert tool.policy.rate is not None
    count = tool.toolset.store.rates.count
    await write_to_store(invocation, partial(count, invocation.call.caller or "", tool.tool_name, tool.policy.rate))
    return await proceed(invocation)

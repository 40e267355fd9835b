"""Refuse a call whose caller, arguments or rate the tool doesn't allow."""

from ..bodies.protocol import Invocation, Proceed, Reply
from ..call import Call
from .arguments import validate
from .served_tool import ServedTool


def check_call(tool: ServedTool, call: Call, arguments: object) -> None:
    """Authorize, then repair and validate. A caller who is refused learns nothing about the arguments."""
    tool.policy.allow.check(call.principal, tool.tool_name)
    validate(tool, call, arguments)


async def authorize_and_validate(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    check_call(tool, invocation.call, invocation.sent)
    invocation.call.settings = tool.toolset.settings
    return await proceed(invocation)


async def limit_rate(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    """A call counts once, when it is about to run. One that is over the rate keeps its approval."""
    assert tool.policy.rate is not None
    await tool.toolset.store.rates.count(invocation.call.caller or "", tool.tool_name, tool.policy.rate)
    return await proceed(invocation)

"""Turn whatever a call raises into the error that its caller is told."""

from ..bodies.protocol import Invocation, Proceed, Reply
from ..process.exits import exits_as_errors
from .outcome import as_tool_error
from .served_tool import ServedTool


async def report(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    try:
        with exits_as_errors():
            return await proceed(invocation)
    except Exception as cause:
        return Reply(error=as_tool_error(tool.toolset, invocation.call, cause))

"""Send a call of a tool that the SDK's `@mcp.tool` added through the dispatcher. The SDK still runs and shapes it."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass

from mcp.server.mcpserver import exceptions as sdk
from mcp.server.mcpserver.tools import Tool
from mcp.shared.exceptions import MCPError
from mcp_types import CallToolResult, InputRequiredResult, TextContent

from ..call import Call
from ..data import JsonObject
from ..errors import ToolError
from ..tool import FunctionTool
from ..toolset import Toolset
from .access import Access
from .results import tool_result

SdkResult = CallToolResult | InputRequiredResult
RunInSdk = Callable[[JsonObject], Awaitable[SdkResult]]


@dataclass
class _Exchange:
    """One request's way to the SDK, and what the SDK answered."""

    run: RunInSdk
    answer: SdkResult | MCPError | None = None


_exchange: ContextVar[_Exchange] = ContextVar("added_tool_exchange")


class AddedTool(FunctionTool):
    def __init__(self, toolset: Toolset, added: Tool) -> None:
        schema = {"name": added.name, "description": added.description, "inputSchema": added.parameters}
        is_read_only = bool(added.annotations and added.annotations.read_only_hint)
        super().__init__(toolset, schema | {"annotations": {"readOnlyHint": is_read_only}}, _run_in_sdk, wrap=False)
        self.added = added

    async def serve(self, arguments: JsonObject, access: Access, run: RunInSdk) -> SdkResult:
        token = _exchange.set(exchange := _Exchange(run))
        try:
            outcome = await self.dispatch(arguments, caller=access.principal, request_id=access.request_id)
        finally:
            _exchange.reset(token)
        if isinstance(exchange.answer, MCPError):
            raise exchange.answer
        if exchange.answer is None or (outcome.error is not None and not _is_error(exchange.answer)):
            return tool_result(outcome, None, modern=True)
        return exchange.answer


async def _run_in_sdk(call: Call) -> None:
    """A failure is raised too, so that it is logged and audited as one."""
    exchange = _exchange.get()
    try:
        exchange.answer = await exchange.run(call.arguments)
    except MCPError as error:
        exchange.answer = error
        raise ToolError(error.message, code="protocol_error") from None
    except sdk.UnexpectedToolError as error:
        raise error.__cause__ or error from None
    except sdk.ToolError as error:
        exchange.answer = CallToolResult(content=[TextContent(text=str(error))], is_error=True)
    if _is_error(exchange.answer):
        raise ToolError("The call failed")


def _is_error(answer: SdkResult) -> bool:
    return isinstance(answer, CallToolResult) and answer.is_error

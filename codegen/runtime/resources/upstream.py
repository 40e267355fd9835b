"""An upstream server's resources and prompts, passed on as they are at the time of asking."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..auth.policy import Policy
from ..bodies.protocol import Body, Invocation, Reply
from ..data import JsonObject
from ..errors import ERROR_META, InvalidInput, NotFound, TooLarge, ToolError, Unauthenticated, error_from_code
from ..tool import BaseMCPTool
from ..toolset import Toolset
from ..values.models import Model
from ..values.results import sendable

if TYPE_CHECKING:
    import mcp
    from mcp_types import ErrorData

RESOURCE_NOT_FOUND = -32002
_METHOD_NOT_FOUND, _INVALID_PARAMS = -32601, -32602
_MAX_PAGES = 1000


class Passthrough(BaseMCPTool[Model]):
    """One MCP method of the upstream. The dispatcher serves it, so the spec's `allow`, audit and logs apply."""

    def __init__(self, toolset: Toolset, method: str, policy: Policy) -> None:
        self.toolset, self.policy, self.mcp_method = toolset, policy, method
        self.tool_name = f"upstream:{method}"
        self.schema = {"name": self.tool_name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
        self.body = _Relay(method)


@dataclass(frozen=True)
class _Relay(Body):
    method: str

    async def run(self, invocation: Invocation) -> Reply:
        from mcp.shared.exceptions import MCPError

        params, connection = invocation.call.arguments, invocation.toolset.upstream_connection
        try:
            return Reply(sendable(await connection.request(lambda client, _: self._ask(client, params))))
        except MCPError as error:
            if error.error.code == _METHOD_NOT_FOUND and self.method not in ("resources/read", "prompts/get"):
                return Reply([])
            refusal = error_of(error.error)
            # A refusal of our own token is not the caller's fault.
            raise (
                ToolError(refusal.message, code="upstream_error") if isinstance(refusal, Unauthenticated) else refusal
            ) from None

    async def _ask(self, client: mcp.Client, params: JsonObject) -> object:
        from mcp_types import PromptReference, ResourceTemplateReference

        match self.method:
            case "resources/list":
                return await every_page(client.list_resources, "resources")
            case "resources/templates/list":
                return await every_page(client.list_resource_templates, "resourceTemplates")
            case "prompts/list":
                return await every_page(client.list_prompts, "prompts")
            case "resources/read":
                return wire_data(await client.read_resource(params["uri"]))["contents"]
            case "prompts/get":
                prompt = wire_data(await client.get_prompt(params["name"], params["arguments"]))
                return {key: prompt[key] for key in ("description", "messages") if key in prompt}
        ref = params["ref"]
        reference = PromptReference(**ref) if ref["type"] == "ref/prompt" else ResourceTemplateReference(**ref)
        return (await client.complete(reference, params["argument"], params["context"])).completion.values


def wire_data(model: Any) -> JsonObject:
    """One of the SDK's models, as JSON data."""
    data: JsonObject = model.model_dump(mode="json", by_alias=True, exclude_none=True)
    return data


def error_of(error: ErrorData) -> ToolError:
    """A server's JSON-RPC error as one of ours. A Toolspec server's keeps its code."""
    match error.data.get(ERROR_META) if isinstance(error.data, dict) else None:
        case {"code": str(code), "message": str(message), "retryable": bool(retryable)}:
            return error_from_code(code, message, retryable)
    names_a_uri = isinstance(error.data, dict) and "uri" in error.data
    if error.code == RESOURCE_NOT_FOUND or (error.code == _INVALID_PARAMS and names_a_uri):
        return NotFound(error.message)
    return (
        InvalidInput(error.message)
        if error.code == _INVALID_PARAMS
        else ToolError(error.message, code="upstream_error")
    )


async def every_page(list_page: Callable[..., Awaitable[Any]], key: str) -> list[JsonObject]:
    """An empty cursor is a cursor like any other, though some servers mean it as the end."""
    from mcp.shared.exceptions import MCPError

    entries: dict[str, JsonObject] = {}
    cursors: set[str | None] = set()
    cursor = None
    while cursor not in cursors:
        if len(cursors) == _MAX_PAGES:
            raise TooLarge(f"The upstream's list has more than {_MAX_PAGES:,} pages")
        cursors.add(cursor)
        try:
            page = wire_data(await list_page(cursor=cursor))
        except MCPError as error:
            if cursor == "" and type(error) is MCPError:
                break
            raise
        entries |= {identifier(entry): entry for entry in page[key]}
        cursor = page.get("nextCursor")
    return list(entries.values())


def identifier(listing: JsonObject) -> str:
    """What a client asks for a listed resource, template or prompt by."""
    return str(listing.get("uri") or listing.get("uriTemplate") or listing["name"])

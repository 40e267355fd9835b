"""Answer a plain `tools/call` without the SDK's request machinery.

A call of a body that never streams is short and reports no progress. It needs none of the tasks and streams that the
SDK sets up for each request, which cost more than the call itself. Every other message goes to the SDK, as does a call
with anything unusual about it. Tests on each transport hold the two paths to the same answers.
"""

from collections.abc import Callable
from typing import Any

from mcp_types import SERVER_INFO_META_KEY
from mcp_types.methods import validate_client_request
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from ..data import JsonObject
from ..observability.calls import is_tracing
from ..registry import Registry
from ..tool import BaseMCPTool
from .access import Access
from .results import result_data


class DirectCalls:
    """`is_intercepted` says whether middleware must see requests. `stamp` names the server in a result."""

    def __init__(self, registry: Registry, is_intercepted: Callable[[], bool], stamp: JsonObject) -> None:
        self.schemas = {tool.tool_name: tool.schema for tool in registry if _is_self_contained(tool)}
        self._is_intercepted, self._stamp = is_intercepted, stamp

    def accepts(self, message: Any, version: str) -> bool:
        """Whether the message, in this revision of the protocol, can be answered here."""
        if not _is_plain_call(message) or message["params"]["name"] not in self.schemas:
            return False
        if self._is_intercepted() or is_tracing():  # The SDK runs the middleware, and begins the request's span.
            return False
        if version in HANDSHAKE_PROTOCOL_VERSIONS and "_meta" not in message["params"]:
            return True  # It has only a name and arguments, whose types are checked above.
        try:
            validate_client_request("tools/call", version, message["params"])
        except (KeyError, ValueError):
            return False
        return True

    async def answer(self, message: JsonObject, version: str, access: Access) -> JsonObject:
        """The JSON-RPC response to a message that was accepted."""
        name, arguments = message["params"]["name"], message["params"].get("arguments", {})
        modern = version not in HANDSHAKE_PROTOCOL_VERSIONS
        outcome = await access.registry.dispatch(name, arguments, caller=access.principal, request_id=access.request_id)
        result = result_data(outcome, self.schemas[name].get("outputSchema"), modern=modern)
        if modern:
            meta = {**result.get("_meta", {}), SERVER_INFO_META_KEY: self._stamp}
            result |= {"resultType": "complete", "_meta": meta}
        return {"jsonrpc": "2.0", "id": message["id"], "result": result}


def _is_self_contained(tool: BaseMCPTool[Any]) -> bool:
    """Whether a call never sends the client anything but its result. A hook may report progress."""
    policy = tool.policy
    return not (tool.body.streams or policy.confirm or policy.before or policy.after)


def _is_plain_call(message: Any) -> bool:
    params = message.get("params") if isinstance(message, dict) and len(message) == 4 else None
    return (
        isinstance(params, dict)
        and (message.get("jsonrpc"), message.get("method")) == ("2.0", "tools/call")
        and type(message.get("id")) in (int, str)
        and params.keys() <= {"name", "arguments", "_meta"}
        and isinstance(params.get("name"), str)
        and isinstance(params.get("arguments", {}), dict)
    )

"""What the generated clients stand on."""

from __future__ import annotations

import enum
import json
from collections.abc import Hashable, Mapping
from contextlib import AsyncExitStack, suppress
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, cast

from pydantic import TypeAdapter
from typing_extensions import TypeForm

from .call import Progress
from .data import JsonObject, to_data
from .errors import ToolError, error_from_code
from .registry import MCPToolRegistry

if TYPE_CHECKING:
    import mcp

T = TypeVar("T")


class Unset(enum.Enum):
    """The default of a parameter for which None is a value of its own."""

    UNSET = "UNSET"


UNSET = Unset.UNSET


class BaseClient:
    """Calls tools in this process or, given a `server` and used with `async with`, over MCP.

    `server` is a URL, `mcp.StdioServerParameters`, or anything else that `mcp.Client` takes. `user` is the caller.
    """

    _registry: ClassVar[MCPToolRegistry]

    def __init__(self, server: Any = None, *, user: object = None, on_progress: Progress | None = None) -> None:
        self._server = server
        self._user = None if user is None else str(user)
        self._on_progress = on_progress
        self._connection: mcp.Client | None = None
        self._exits = AsyncExitStack()

    async def __aenter__(self) -> Self:
        if self._server is not None:
            import mcp

            client = self._server if isinstance(self._server, mcp.Client) else mcp.Client(self._server)
            self._connection = await self._exits.enter_async_context(client)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._connection = None
        await self._exits.aclose()

    async def call(self, tool: str, arguments: Mapping[str, object] | None = None) -> Any:
        """Call any tool by its wire name. Returns plain data, or raises ToolError."""
        if self._server is not None:
            return await self._call_over_mcp(tool, to_data(arguments or {}))
        outcome = await self._registry.dispatch(tool, arguments or {}, caller=self._user, progress=self._on_progress)
        if outcome.error is not None:
            raise outcome.error
        return outcome.response

    async def _call(self, tool: str, returns: TypeForm[T], arguments: Mapping[str, object]) -> T:
        """A generated method's call. None means "left out", except for a parameter that admits null."""
        properties = (self._registry.get_schema(tool) or {})["inputSchema"].get("properties", {})
        checker = self._registry.get_tool(tool)._input
        sent = {
            name: value
            for name, value in arguments.items()
            if value is not UNSET and (value is not None or checker.admits(None, properties.get(name, True)))
        }
        result: T = _adapter(cast(Hashable, returns)).validate_python(await self.call(tool, sent), by_name=False)
        return result

    async def _call_over_mcp(self, tool: str, arguments: JsonObject) -> Any:
        from mcp_types.version import MODERN_PROTOCOL_VERSIONS

        from .server import ERROR_META

        if self._connection is None:
            raise RuntimeError(f"Connect first: async with {type(self).__name__}(server) as client")
        schema = self._registry.get_schema(tool) or {}
        identity = self._registry.toolset.identity
        if identity and self._user is not None and identity in schema.get("inputSchema", {}).get("properties", ()):
            arguments = {identity: self._user, **arguments}
        report: Any = self._on_progress
        result = await self._connection.call_tool(tool, arguments, progress_callback=report)
        text = "\n".join(block.text for block in result.content if block.type == "text")
        if result.is_error:
            detail = (result.meta or {}).get(ERROR_META)
            raise error_from_code(**detail) if detail else ToolError(text)
        if result.structured_content is None:
            with suppress(ValueError):
                return json.loads(text)
            return text
        legacy = self._connection.protocol_version not in MODERN_PROTOCOL_VERSIONS
        wrapped = legacy and schema.get("outputSchema", {"type": "object"}).get("type") != "object"
        return result.structured_content["result"] if wrapped else result.structured_content


@cache
def _adapter(returns: Any) -> TypeAdapter[Any]:
    return TypeAdapter(returns)

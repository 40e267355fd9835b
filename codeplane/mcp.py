"""The CodePlane server, and adding tools to it."""

from collections.abc import Callable
from typing import Any, TypeVar

from mcp.server.mcpserver import Context

from codegen.runtime import Page, Pagination
from codegen.runtime.mcp.server import ToolServer
from generated.codeplane.envelope import ResponseMeta, ToolResponse
from generated.codeplane.registry import MCPToolRegistry
from generated.codeplane.server import mcp

__all__ = ["Context", "Page", "Pagination", "ResponseMeta", "ToolResponse", "codeplane_tool", "empty_server", "mcp"]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def codeplane_tool(server: ToolServer) -> Callable[[_Function], _Function]:
    """A decorator that serves a typed function, sync or async, with CodePlane's envelope and sessions.

    A parameter of type `Context` reports progress. A name that the server has already raises ValueError.
    """
    return server.typed_tool


def empty_server() -> ToolServer:
    """A server with CodePlane's settings, envelope and sessions, and no tools yet."""
    return ToolServer(MCPToolRegistry(mcp.registry.toolset))

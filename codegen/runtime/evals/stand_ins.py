"""What answers in place of a spec's API and upstream."""

import re
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from ..data import as_text
from ..mcp.upstream import Upstream
from ..testing.stand_in import Answer, ReceivedRequest

if TYPE_CHECKING:
    import mcp


def api_answer(
    request: ReceivedRequest, responses: Mapping[str, object], routes: Mapping[str, tuple[str, str]], calling: str
) -> Answer:
    """The response of the tool whose request this is. `calling` is the tool that the model called, which may be
    another, such as one with steps. It settles the matter where several tools share a route.
    """
    fitting = [name for name in responses if name in routes and _takes(*routes[name], request)]
    best = min(fitting, key=lambda name: (name != calling, routes[name][1].count("{")), default=None)
    return Answer({} if best is None else responses[best])


def _takes(method: str, path: str, request: ReceivedRequest) -> bool:
    fixed_parts = re.split(r"\{[^{}]*\}", re.split("[?#]", path)[0])
    pattern = ".+".join(re.escape(unquote(part)) for part in fixed_parts)
    return method == request.method and re.fullmatch(pattern, unquote(request.path)) is not None


@dataclass(frozen=True, kw_only=True)
class StandInUpstream(Upstream):
    """An MCP server in this process. `answer` gives the result for the name of one of the upstream's tools."""

    answer: Callable[[str], object]

    @asynccontextmanager
    async def connected(
        self, project: Path, on_end: Callable[[], None] = lambda: None, **options: Any
    ) -> AsyncIterator["mcp.Client"]:
        import mcp
        from mcp.server import Server
        from mcp_types import CallToolRequestParams, CallToolResult, TextContent

        async def call_tool(context: object, params: CallToolRequestParams) -> CallToolResult:
            result = self.answer(params.name)
            structured = result if isinstance(result, dict) else None
            return CallToolResult(content=[TextContent(text=as_text(result))], structured_content=structured)

        async with mcp.Client(Server("stand-in", on_call_tool=call_tool), validate_tool_results=False) as client:
            yield client

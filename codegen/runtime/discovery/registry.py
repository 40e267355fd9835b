"""`--discover`: a few tools that search, describe and call those of another registry."""

import copy
from collections.abc import Callable
from typing import Any, Self

from ..auth.confirmation import Confirm
from ..auth.policy import Policy
from ..auth.principal import Principal
from ..call import Call, Progress
from ..data import JsonObject
from ..dispatch.outcome import Outcome
from ..errors import InvalidInput, ToolError
from ..registry import Registry
from ..tool import BaseMCPTool, FunctionTool
from .catalog import CALL_READ, CALL_WRITE, DEFAULT_LIMIT, DESCRIBE, SEARCH, Catalog, caller_of, unknown_tool

_NAME = {"type": "string", "description": f"A tool's name, as {SEARCH} gives it."}
_CALL_INPUT = {
    "type": "object",
    "properties": {
        "name": _NAME,
        "arguments": {
            "type": "object",
            "additionalProperties": True,
            "description": f"The tool's arguments, in the form that {DESCRIBE} gives.",
        },
    },
    "required": ["name"],
    "additionalProperties": False,
}
_LOCAL_READ = {"readOnlyHint": True, "openWorldHint": False}
_SEARCH_SCHEMA = {
    "name": SEARCH,
    "description": "Find this server's tools by what they do. Start here. With no query, lists the tools and families.",
    "inputSchema": {
        "type": "object",
        "properties": {
            "query": {"type": "string", "maxLength": 2000, "description": "A few words, such as: create an issue."},
            "family": {"type": "string", "description": "Only the tools of this family."},
            "limit": {"type": "integer", "minimum": 1, "maximum": 50, "default": DEFAULT_LIMIT},
            "offset": {"type": "integer", "minimum": 0, "default": 0},
        },
        "additionalProperties": False,
    },
    "annotations": _LOCAL_READ,
}
_DESCRIBE_SCHEMA = {
    "name": DESCRIBE,
    "description": "Get a tool's full description and the schema of its arguments. Do this before you first call it.",
    "inputSchema": {
        "type": "object",
        "properties": {"name": _NAME},
        "required": ["name"],
        "additionalProperties": False,
    },
    "annotations": _LOCAL_READ,
}
_CALL_DESCRIPTIONS = {
    CALL_READ: "Call a tool that only reads. It changes nothing.",
    CALL_WRITE: "Call a tool that may create, change or delete something.",
}


class DiscoveryRegistry(Registry):
    def __init__(self, registry: Registry) -> None:
        super().__init__(registry.toolset)
        self._behind, self.catalog = registry, registry.catalog
        catalog = Catalog(registry)
        tools: list[BaseMCPTool[Any]] = [
            FunctionTool(self.toolset, _SEARCH_SCHEMA, catalog.search, wrap=False),
            FunctionTool(self.toolset, _DESCRIBE_SCHEMA, catalog.describe, wrap=False),
        ]
        for name in _CALL_DESCRIPTIONS:
            if reached := [tool for tool in registry if caller_of(tool) == name]:
                tools.append(_CallTool(name, reached, catalog))
        for tool in tools:
            # A refused call's arguments may hold secrets that only the tool which it names would know to leave out.
            tool.policy = Policy(audited=False)
            self._add(tool, tool)

    def register_tool(self, name: str, schema: JsonObject, instance: Any) -> None:
        raise TypeError("Register the tool with the package's own registry, before it is served")

    def get_tool(self, name: str) -> Any:
        return self._tools.get(name)

    def get_schema(self, name: str) -> JsonObject | None:
        return self._tools[name].schema if name in self._tools else None

    def list_tools(self) -> list[str]:
        return list(self._tools)

    def list_schemas(self) -> list[JsonObject]:
        return [tool.schema for tool in self]

    def subset(self, keep: Callable[[BaseMCPTool[Any]], bool]) -> Self:
        subset = copy.copy(self)
        subset._tools = {tool.tool_name: tool for tool in self if keep(tool)}
        return subset

    def check_setup(self) -> None:
        self._behind.check_setup()


class _CallTool(FunctionTool):
    """Hands a call over to the tool that it names, so that it is authorized, confirmed and recorded as that tool's."""

    def __init__(self, name: str, reached: list[BaseMCPTool[Any]], catalog: Catalog) -> None:
        schema = {"name": name, "description": _CALL_DESCRIPTIONS[name], "inputSchema": _CALL_INPUT}
        super().__init__(reached[0].toolset, {**schema, "annotations": _annotations(reached)}, self._refuse)
        self._reached = {tool.tool_name: tool for tool in reached}
        self._catalog = catalog

    async def dispatch(
        self,
        arguments: object,
        *,
        caller: Principal | str | None = None,
        progress: Progress | None = None,
        request_id: str | None = None,
        confirm: Confirm = None,
    ) -> Outcome:
        try:
            given = self.validate(arguments, caller=caller)
            dispatch, inner = self._reached[given["name"]].dispatch, given.get("arguments", {})
        except (ToolError, KeyError):
            # The call is then refused on the usual path, where that is logged.
            return await super().dispatch(arguments, caller=caller, request_id=request_id)
        return await dispatch(inner, caller=caller, progress=progress, request_id=request_id, confirm=confirm)

    async def _refuse(self, call: Call) -> None:
        tool = self._catalog.tools.get(call.arguments["name"])
        if tool is None or not tool.permits(call.principal):
            raise unknown_tool(call.arguments["name"])
        effect = "only reads" if tool.read_only else "may change something"
        raise InvalidInput(f"{tool.tool_name} {effect}, so call it with {caller_of(tool)}; nothing was done")


def _annotations(tools: list[BaseMCPTool[Any]]) -> JsonObject:
    """Hints that hold for every one of the tools. Where a tool gives none, MCP's default counts."""
    hints = [tool.schema.get("annotations", {}) for tool in tools]
    open_world = {"openWorldHint": any(each.get("openWorldHint", True) for each in hints)}
    if tools[0].read_only:
        return {"readOnlyHint": True, **open_world}
    return {
        "readOnlyHint": False,
        "destructiveHint": any(each.get("destructiveHint", True) for each in hints),
        "idempotentHint": all(each.get("idempotentHint", False) for each in hints),
        **open_world,
    }

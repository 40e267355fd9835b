"""A registry, served over MCP."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.mcpserver import Context
from mcp.shared.exceptions import MCPError
from mcp_types import INVALID_PARAMS, METHOD_NOT_FOUND, CallToolResult, InputRequiredResult, Tool
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from ..auth.identity import with_claims
from ..auth.permissions import Allow
from ..auth.pinning import require_user
from ..data import JsonObject
from ..discovery.subsets import matches, split_patterns
from ..registry import Registry
from ..resources.upstream import wire_data
from .access import SCOPE_KEY, Access, current_access
from .added_tool import AddedTool
from .catalog_server import CatalogServer
from .confirming import confirmation, input_required
from .direct import DirectCalls
from .direct_stdio import DirectConnection
from .exact_numbers import marked, rounded
from .results import error_meta, restore_null, tool_result
from .stdio import stdio_streams
from .typed_tool import mcp_context, tool_from_function

if TYPE_CHECKING:
    from starlette.applications import Starlette

F = TypeVar("F", bound=Callable[..., Any])

# How long a client may keep a list. Short, since a deployment changes the lists without notice.
LIST_TTL_MS = 60_000
_LISTS = ("tools/list", "prompts/list", "resources/list", "resources/templates/list")


class ToolServer(CatalogServer):
    """Publishes a registry's schemas exactly as they are. With `user`, every call is that user's.

    The SDK's decorators add tools, resources and prompts to it, and every transport serves those too.
    """

    no_auth = False
    """Set it where one trusted program makes the calls, and names the user in each."""

    def __init__(
        self,
        registry: Registry,
        *,
        user: str | None = None,
        claims: Mapping[str, object] | None = None,
        **options: Any,
    ) -> None:
        toolset = registry.toolset
        self.registry = registry
        self._added_tools: dict[str, AddedTool] = {}
        self._own_access = Access(
            registry, with_claims(toolset, user, claims), identity="required" if user is None else "hidden"
        )
        super().__init__(
            toolset.server_name, instructions=toolset.instructions, version=toolset.version, log_level=None, **options
        )
        self.middleware.insert(0, self._serve_request)
        self._own_middleware = self.middleware[: len(self.middleware) - len(options.get("middleware") or ())]

    def typed_tool(self, function: F) -> F:
        """A decorator that adds a typed function, sync or async, to the registry."""
        tool = tool_from_function(function, self.registry.toolset)
        self._refuse_duplicate(tool.tool_name)
        self.registry.register_tool(tool.tool_name, tool.schema, tool)
        return function

    def add_tool(self, fn: Callable[..., Any], name: str | None = None, *args: Any, **kwargs: Any) -> None:
        self._refuse_duplicate(name or fn.__name__)
        super().add_tool(fn, name, *args, **kwargs)

    async def list_tools(self) -> list[Tool]:
        access = self._access
        permitted = access.registry.permitted(access.listing_principal).list_schemas()
        added = [wire_data(tool) for tool in await super().list_tools() if self._offers_added_tool(tool.name)]
        return [Tool.model_validate(access.published(schema)) for schema in [*permitted, *added]]

    async def call_tool(
        self, name: str, arguments: JsonObject, context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        access = self._access
        if self._offers_added_tool(name):
            run = partial(super().call_tool, name, context=context)
            return await self._dispatched(name).serve(arguments, access, run)
        token = mcp_context.set(context)
        try:
            progress = context.report_progress if context else None
            outcome = await access.registry.dispatch(
                name,
                arguments,
                caller=access.principal,
                progress=progress,
                request_id=access.request_id,
                confirm=confirmation(context),
            )
        finally:
            mcp_context.reset(token)
        if outcome.error is not None and name not in access.registry:
            raise MCPError(code=INVALID_PARAMS, message=outcome.error.message, data=error_meta(outcome.error))
        if (question := input_required(outcome.error)) is not None:
            return question
        modern = context is None or context.request_context.protocol_version in MODERN_PROTOCOL_VERSIONS
        result = tool_result(outcome, (access.registry.get_schema(name) or {}).get("outputSchema"), modern=modern)
        if result.structured_content is not None:
            data = result.structured_content
            result.structured_content = marked(data) if access.marks_numbers else rounded(data)
        return result

    def sse_app(self, **options: Any) -> "Starlette":
        self._check_run_by_program()
        return super().sse_app(**options)

    def streamable_http_app(self, **options: Any) -> "Starlette":
        self._check_run_by_program()
        return super().streamable_http_app(**options)

    def _check_run_by_program(self) -> None:
        """The SDK's own ways to run check no token, so they get the checks of `serve`."""
        tools, user = self._own_access.registry, self._own_access.principal.subject
        steps = "Run `create_server(user=ID)`, serve `create_app()` over HTTP, or set `mcp.no_auth = True`"
        require_user(tools, user, no_auth=self.no_auth, steps=steps)
        tools.toolset.check_data_is_named(store=tools.uses_store)

    async def run_stdio_async(self) -> None:
        self._check_run_by_program()
        self._own_access = replace(self._own_access, marks_numbers=True)
        direct = DirectConnection(self.direct_calls(self._own_access), self._own_access)
        async with stdio_streams(direct) as (read, write):
            # Only now does a handler's module that prints as it is imported miss the wire.
            self._access.registry.check_setup()
            await self._lowlevel_server.run(read, write, self._lowlevel_server.create_initialization_options())

    @property
    def intercepted(self) -> bool:
        """Whether a program has added middleware or an extension, which must then see every request."""
        return bool(self._extensions) or self.middleware != self._own_middleware

    def direct_calls(self, access: Access) -> DirectCalls:
        return DirectCalls(access.registry, lambda: self.intercepted, self._lowlevel_server.server_info_stamp)

    @property
    def _access(self) -> Access:
        return current_access.get() or self._own_access

    async def _serve_request(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        """The outermost middleware: it sets the request's access, and completes the serialized result."""
        access = getattr(ctx.request, "scope", {}).get(SCOPE_KEY, self._own_access)
        if ctx.method == "subscriptions/listen" and not access.subscriptions:
            raise MCPError(code=METHOD_NOT_FOUND, message="Method not found", data=ctx.method)
        if ctx.method == "tools/call" and access.arguments is not None:
            ctx = replace(ctx, params={**(ctx.params or {}), "arguments": access.arguments})
        token = current_access.set(access)
        try:
            result = await call_next(ctx)
            return self._completed(ctx.method, result) if isinstance(result, dict) else result
        finally:
            current_access.reset(token)

    def _completed(self, method: str, result: JsonObject) -> JsonObject:
        if method == "tools/call":
            return restore_null(result)
        if method in ("initialize", "server/discover") and "capabilities" in result:
            return {**result, "capabilities": self._capabilities(result["capabilities"])}
        # Only revisions that have cache hints put `ttlMs` in a list.
        if method in _LISTS and "ttlMs" in result and method not in self._lowlevel_server.cache_hints:
            scope = "private" if self._lists_depend_on_caller() else "public"
            return {**result, "ttlMs": LIST_TTL_MS, "cacheScope": scope}
        return result

    def _capabilities(self, claimed: JsonObject) -> JsonObject:
        """The SDK claims resources and prompts for every server. Keep the claims that are true of this one."""
        has = self._offered()
        kept = {name: options for name, options in claimed.items() if has.get(name, True)}
        if "resources" in kept:
            # Before 2026-07-28, which joined the two, the SDK claims `subscribe` for any server with that method.
            kept["resources"] = {**kept["resources"], "subscribe": kept["resources"].get("listChanged", False)}
        if not self._access.subscriptions:
            for name in kept.keys() & {"tools", "resources", "prompts"}:
                kept[name] = dict.fromkeys(kept[name], False)
        return kept

    def _lists_depend_on_caller(self) -> bool:
        rules = (self.registry.toolset.allow, *(tool.policy.allow for tool in self.registry.served))
        return self.intercepted or any(allow != Allow() for allow in rules)

    def _tool_input_schema(self, name: str) -> JsonObject | None:
        """The schema against which the SDK checks a call's `Mcp-Param-*` headers."""
        schema = self.registry.get_schema(name)
        return super()._tool_input_schema(name) if schema is None else schema["inputSchema"]

    def _offers_added_tool(self, name: str) -> bool:
        """Whether the SDK's decorator added a tool of this name, and the request may reach it."""
        tool = self._tool_manager.get_tool(name)
        patterns = split_patterns(self._access.only)
        if tool is None or not self._access.reaches_additions:
            return False
        if patterns and not any(matches(pattern, name) for pattern in patterns):
            return False
        return not self._access.read_only or bool(tool.annotations and tool.annotations.read_only_hint)

    def _dispatched(self, name: str) -> AddedTool:
        added = self._tool_manager.get_tool(name)
        assert added is not None
        if name not in self._added_tools or self._added_tools[name].added is not added:
            self._added_tools[name] = AddedTool(self.registry.toolset, added)
        return self._added_tools[name]

    def _refuse_duplicate(self, name: str) -> None:
        if name in self.registry or self._tool_manager.get_tool(name) is not None:
            raise ValueError(f"A tool named {name!r} is already registered")


def public_server(registry: Registry) -> ToolServer:
    """The `server.mcp` of the registry's package, to which programs add. Any other registry gets a new server."""
    server: ToolServer = registry.toolset.module("server").mcp
    return server if server.registry is registry else ToolServer(registry)


def serve_stdio(registry: Registry, access: Access) -> None:
    """Run the registry's public server on stdio, with this access, until the input ends."""
    server = public_server(registry)
    server._own_access, server.no_auth = access, True  # The command has required a user, in its own words.
    server.run("stdio")

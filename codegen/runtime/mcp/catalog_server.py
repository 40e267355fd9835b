"""The part of the MCP server that serves a catalog's resources and prompts, beside those that a program adds."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import mcp_types as types
from mcp.server import MCPServer
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel.helper_types import ReadResourceContents
from mcp.server.mcpserver import Context
from mcp.server.mcpserver._resources import result_to_contents
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import AnyUrl

from ..data import JsonObject
from ..errors import ERROR_META, InternalError, NotFound, ToolError, Unavailable
from ..resources.catalog import Reader
from ..resources.entries import check_query
from ..resources.upstream import RESOURCE_NOT_FOUND, wire_data
from .access import Access
from .tracing import without_messages

F = TypeVar("F", bound=Callable[..., Awaitable[Any]])
T = TypeVar("T")

_MAX_COMPLETIONS = 100


class CatalogServer(MCPServer[Any], ABC):
    """The spec's own resources and prompts come first, then those that were added, then the upstream's."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.middleware[0] = without_messages(self.middleware[0])  # The SDK puts its tracing first.
        self._added_completion: Callable[..., Awaitable[Any]] | None = None
        register: Callable[[], Callable[[Any], Any]] = super().completion
        register()(self._complete)
        handle = self._lowlevel_server.add_request_handler
        handle("resources/subscribe", types.SubscribeRequestParams, self._subscribe)
        handle("resources/unsubscribe", types.UnsubscribeRequestParams, self._subscribe)

    @property
    @abstractmethod
    def _access(self) -> Access:
        """What the present request may reach."""

    async def list_resources(self) -> list[types.Resource]:
        with _as_protocol_errors():
            ours = await self._reader.list_resources()
        return [*map(types.Resource.model_validate, ours), *self._if_reached(await super().list_resources())]

    async def list_resource_templates(self) -> list[types.ResourceTemplate]:
        with _as_protocol_errors():
            ours = await self._reader.list_resource_templates()
        return [
            *map(types.ResourceTemplate.model_validate, ours),
            *self._if_reached(await super().list_resource_templates()),
        ]

    async def list_prompts(self) -> list[types.Prompt]:
        with _as_protocol_errors():
            ours = await self._reader.list_prompts()
        return [*map(types.Prompt.model_validate, ours), *self._if_reached(await super().list_prompts())]

    async def read_resource(
        self, uri: AnyUrl | str, context: Context[Any, Any] | None = None
    ) -> Iterable[ReadResourceContents] | types.InputRequiredResult:
        if self._is_added_resource(str(uri)):
            return await super().read_resource(uri, context)
        return result_to_contents(await self._read(str(uri), modern=True))

    async def get_prompt(
        self, name: str, arguments: dict[str, Any] | None = None, context: Context[Any, Any] | None = None
    ) -> types.GetPromptResult | types.InputRequiredResult:
        if name not in self._reader.catalog.prompts and self._is_added_prompt(name):
            return await super().get_prompt(name, arguments, context)
        with _as_protocol_errors():
            return types.GetPromptResult.model_validate(await self._reader.get_prompt(name, arguments or {}))

    def completion(self) -> Callable[[F], F]:
        """A decorator for the function that completes the arguments of what a program has added."""

        def register(function: F) -> F:
            self._added_completion = function
            return function

        return register

    def _offered(self) -> dict[str, bool]:
        """Whether the server has anything to offer, for each capability that the SDK claims regardless."""
        catalog, added = self._reader.catalog, self._resource_manager
        return {
            "resources": catalog.has_resources
            or bool(added.list_resources() or added.list_templates() or self._resource_providers),
            "prompts": catalog.has_prompts or bool(self._prompt_manager.list_prompts()),
            "completions": catalog.completes or self._added_completion is not None,
        }

    @property
    def _reader(self) -> Reader:
        access = self._access
        return Reader(access.registry.catalog, access.principal, access.request_id)

    async def _handle_read_resource(
        self, ctx: ServerRequestContext[Any], params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult | types.InputRequiredResult:
        """Not by way of `read_resource`, whose result can't hold the URI of each part."""
        if self._is_added_resource(params.uri):
            templates = (each.parsed_template for each in self._resource_manager.list_templates())
            with _as_protocol_errors():
                if template := next((each for each in templates if each.match(params.uri) is not None), None):
                    check_query(template, params.uri)
            return await super()._handle_read_resource(ctx, params)
        return await self._read(params.uri, modern=ctx.protocol_version in MODERN_PROTOCOL_VERSIONS)

    async def _read(self, uri: str, *, modern: bool) -> types.ReadResourceResult:
        with _as_protocol_errors({"uri": uri[:2000]}, types.INVALID_PARAMS if modern else RESOURCE_NOT_FOUND):
            return types.ReadResourceResult.model_validate({"contents": await self._reader.read_resource(uri)})

    async def _subscribe(
        self, ctx: ServerRequestContext[Any], params: types.SubscribeRequestParams | types.UnsubscribeRequestParams
    ) -> types.EmptyResult:
        """No change is ever announced, so a subscription is granted only to a resource that never changes."""
        reader = self._reader
        found = reader.catalog.resource_at(params.uri)
        if found is None or not found[0].is_constant or not found[0].permits(reader.caller):
            raise MCPError(code=types.METHOD_NOT_FOUND, message="This server announces no changes to that resource")
        return types.EmptyResult()

    def _if_reached(self, added: list[T]) -> list[T]:
        return added if self._access.reaches_additions else []

    def _is_added_prompt(self, name: str) -> bool:
        return self._access.reaches_additions and self._prompt_manager.get_prompt(name) is not None

    def _is_added_resource(self, uri: str) -> bool:
        if not self._access.reaches_additions:
            return False
        added = self._resource_manager
        if any(str(each.uri) == uri for each in added.list_resources()):
            return True
        if self._reader.catalog.resource_at(uri) is not None:
            return False
        return any(each.parsed_template.match(uri) is not None for each in added.list_templates())

    async def _complete(
        self,
        ref: types.PromptReference | types.ResourceTemplateReference,
        argument: types.CompletionArgument,
        context: types.CompletionContext | None,
    ) -> Any:
        if isinstance(ref, types.PromptReference):
            added = self._is_added_prompt(ref.name)
        else:
            added = any(each.uri_template == ref.uri for each in self._resource_manager.list_templates())
        with _as_protocol_errors():
            known = context.arguments if context else None
            values = (
                None if added else await self._reader.complete(wire_data(ref), argument.name, argument.value, known)
            )
        if values is not None:
            return types.Completion(
                values=values[:_MAX_COMPLETIONS], total=len(values), has_more=len(values) > _MAX_COMPLETIONS
            )
        complete = self._added_completion if self._access.reaches_additions else None
        return await complete(ref, argument, context) if complete else None


@contextmanager
def _as_protocol_errors(data: JsonObject | None = None, not_found: int = types.INVALID_PARAMS) -> Iterator[None]:
    """Only a tool's result can hold an error. Anything else fails as a JSON-RPC error, with our code in its data."""
    try:
        yield
    except ToolError as error:
        ours = isinstance(error, InternalError | Unavailable)
        code = not_found if isinstance(error, NotFound) else types.INTERNAL_ERROR if ours else types.INVALID_PARAMS
        detail = {"code": error.code, "message": error.message, "retryable": error.retryable}
        raise MCPError(code=code, message=error.message, data={**(data or {}), ERROR_META: detail}) from None

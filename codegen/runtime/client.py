"""What the generated clients stand on."""

from __future__ import annotations

import asyncio
import enum
import sys
import weakref
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import lru_cache, partial, wraps
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Concatenate, ParamSpec, Self, TypeVar, cast

from pydantic import GetPydanticSchema, TypeAdapter, ValidationError
from typing_extensions import TypeForm

from .auth.confirmation import asking
from .auth.identity import with_claims
from .bodies.forward import Forward, response_of
from .call import Progress
from .data import JsonObject, loads, lookup, to_data
from .dispatch.arguments import argument_data
from .display.empty_lists import remember_empty_lists
from .errors import ERROR_META, ConfirmationRequired, SetupError, ToolError, error_from_code
from .import_paths import resolve
from .process import background
from .registry import Registry
from .values.content import CONTENT_META, Content, Result, content_of
from .values.limits import describe
from .values.models import keeping_digits

if TYPE_CHECKING:
    from .display.markup import View
    from .mcp.connection import Connection

P = ParamSpec("P")
T = TypeVar("T")
# A call's data, and the content that came with it.
Delivered = tuple[Any, Content | None]


class Unset(enum.Enum):
    """The default of a parameter for which None is a value of its own."""

    UNSET = "UNSET"


UNSET = Unset.UNSET


class BaseClient:
    """Calls a package's tools, in this process or over MCP."""

    _registry: ClassVar[Registry]
    # The wire name of each method's tool.
    _tools: ClassVar[dict[str, str]]
    _started_with: ClassVar[object] = None
    # A notebook moves these to the new class when it reloads their package.
    _alive: ClassVar[weakref.WeakSet[BaseClient]] = weakref.WeakSet()

    def __init__(
        self,
        server: Any = None,
        *,
        user: object = None,
        token: str | None = None,
        on_progress: Progress | None = None,
        claims: Mapping[str, object] | None = None,
        confirm: bool | Callable[[str], bool | Awaitable[bool]] = False,
    ) -> None:
        """With no `server`, the tools run in this process.

        `server` is "stdio" for the package's own server in a child process, the URL of an `/mcp` endpoint, or anything
        else that `mcp.Client` takes. The first call connects. `user` is the caller, and `token` a URL's bearer token.
        `claims` stand in for a token's. `confirm` is a function that puts a tool's question to the person, or True.
        """
        is_url = isinstance(server, str) and server.lower().startswith(("http://", "https://"))
        if isinstance(server, str) and not is_url and server != "stdio":
            raise SetupError('The server must be "stdio", or a URL such as http://127.0.0.1:8000/mcp')
        if token is not None and not is_url:
            raise SetupError("A token is sent only to a URL; name the caller with `user`")
        if claims and not (server is None or server == "stdio"):
            raise SetupError("Only a server that this client runs takes `claims`; a URL reads them from the `token`")
        self._server = server
        self._user = None if user is None else str(user)
        self._claims = dict(claims or {})
        self._principal = with_claims(self._registry.toolset, self._user, claims)
        self._ask = asking(confirm)
        self._token = token
        self._on_progress = on_progress
        self._connection = self._new_connection()
        self._alive.add(self)

    async def __aenter__(self) -> Self:
        if self._connection is not None:
            await self._connection.connect()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """End the connection, and the server if this client started it. A later call connects again."""
        if self._connection is not None:
            await self._connection.aclose()

    async def call(self, tool: str, arguments: Mapping[str, object] | None = None) -> Any:
        """Call any tool by its wire name. Returns plain data, or raises ToolError."""
        with self._progress(tool) as progress:
            response = await self._send(tool, arguments or {}, progress)
        remember_empty_lists(response, lookup(self._registry.get_schema(tool), "outputSchema"))
        return response

    async def call_with_content(self, tool: str, arguments: Mapping[str, object] | None = None) -> Result:
        """Like `call`, with the pictures and files that the tool gives beside its data."""
        with self._progress(tool) as progress:
            data, content = await self._deliver(tool, arguments or {}, progress)
        return Result(None if data is content else data, content or Content())

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self._registry)} tools>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return ClientHandle(self).catalogue().bundle()

    def _new_connection(self) -> Connection | None:
        if self._server is None:
            return None
        from .mcp.connection import Connection
        from .mcp.targets import connected, has_own_transport

        opener = partial(connected, self._server, self._token, self._registry.toolset, self._principal, self._ask)
        connection = Connection(opener, peer="The server", marks_numbers=has_own_transport(self._server))
        weakref.finalize(self, connection.close, wait=False)
        return connection

    def _progress(self, tool: str) -> AbstractContextManager[Progress | None]:
        if self._on_progress is None and "ipykernel" in sys.modules:
            from .display.progress import progress_bar

            return progress_bar(tool)
        return nullcontext(self._on_progress)

    async def _call(self, tool: str, returns: TypeForm[T], arguments: Mapping[str, object]) -> T:
        """A generated method's call. None means "left out", except for a parameter that admits null."""
        properties = (self._registry.get_schema(tool) or {})["inputSchema"].get("properties", {})
        validator = self._registry.get_tool(tool).input_validator
        sent = {
            name: value
            for name, value in arguments.items()
            if value is not UNSET and (value is not None or validator.admits(None, properties.get(name, True)))
        }
        response = await self.call(tool, sent)
        try:
            result: T = _adapter(cast(Hashable, returns)).validate_python(response, by_name=False)
        except ValidationError as error:
            # Another server's result, or that of another version of this one.
            first = error.errors()[0]
            fault = f"{describe(['result', *first['loc']])}: {first['msg']}"
            advice = f"`call({tool!r}, ...)` gives such a result as it is"
            raise ToolError(f"{tool} ran, but breaks its schema ({fault}); {advice}", code="bad_result") from error
        remember_empty_lists(result, lookup(self._registry.get_schema(tool), "outputSchema"))
        return result

    async def _send(self, tool: str, arguments: Mapping[str, object], progress: Progress | None) -> Any:
        """A call's data. In a notebook, the content that came beside it is displayed."""
        data, content = await self._deliver(tool, arguments, progress)
        if content and content is not data and "ipykernel" in sys.modules:
            from .display.media import show

            show(content)
        return data

    async def _deliver(self, tool: str, arguments: Mapping[str, object], progress: Progress | None) -> Delivered:
        if self._connection is not None:
            is_known = self._registry.get_schema(tool) is not None
            data = argument_data(self._registry.get_tool(tool), arguments) if is_known else to_data(arguments)
            return await self._send_over_mcp(self._connection, tool, data, progress)
        await self._start()
        outcome = await self._registry.dispatch(
            tool, arguments, caller=self._principal, progress=progress, confirm=self._ask
        )
        if isinstance(outcome.error, ConfirmationRequired) and self._ask is None:
            advice = "Call it from a notebook's `form`, or make the client with `confirm=True` or a function that asks."
            raise ConfirmationRequired(f"{outcome.error.message} {advice}", question=outcome.error.question)
        if outcome.error is not None:
            raise outcome.error
        return outcome.response, outcome.content

    async def _start(self) -> None:
        """In process there is no server to run the spec's `on_start`, so the first call after `configure` does."""
        toolset = self._registry.toolset
        if toolset.on_start is not None and type(self)._started_with is not toolset.settings:
            await asyncio.to_thread(resolve(toolset.on_start), toolset.settings)
            type(self)._started_with = toolset.settings

    async def _send_over_mcp(
        self, connection: Connection, tool: str, arguments: JsonObject, progress: Progress | None
    ) -> Delivered:
        from mcp_types.version import MODERN_PROTOCOL_VERSIONS

        from .mcp.targets import call_error

        schema = self._registry.get_schema(tool) or {}
        identity = self._registry.toolset.identity
        if identity and self._user is not None and identity in schema.get("inputSchema", {}).get("properties", ()):
            arguments = {identity: self._user, **arguments}
        try:
            result = await connection.call_tool(tool, arguments, progress)
        except ToolError:
            raise
        except Exception as error:
            raise call_error(error) from error
        own = len(result.content) - (result.meta or {}).get(CONTENT_META, 0)
        text = "\n".join(block.text for block in result.content[:own] if block.type == "text")
        if result.is_error:
            detail = (result.meta or {}).get(ERROR_META)
            raise error_from_code(**detail) if detail else ToolError(text)
        content = content_of(result.content[own:]) or None
        if isinstance(getattr(self._registry.get_tool(tool), "body", None), Forward):
            response, content = response_of(result)
            if result.structured_content is None:
                return response, content
        if result.structured_content is None:
            if content and not own:
                return content, content
            with suppress(ValueError):
                return loads(text), content
            return text, content
        modern = connection.protocol_version in MODERN_PROTOCOL_VERSIONS
        wrapped = not modern and schema.get("outputSchema", {"type": "object"}).get("type") != "object"
        return result.structured_content["result"] if wrapped else result.structured_content, content


def blocking(method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> Callable[Concatenate[Any, P], T]:
    """A client's method as a method of its blocking form, with the same signature."""

    @wraps(method)
    def call(self: BlockingClient, /, *args: P.args, **kwargs: P.kwargs) -> T:
        result: T = background.wait(getattr(self._client, method.__name__)(*args, **kwargs))
        return result

    return call


class BlockingClient:
    """A client's methods without `await`. They work whether or not an event loop is running."""

    def __init__(self, client: BaseClient) -> None:
        self._client = client

    call = blocking(BaseClient.call)
    call_with_content = blocking(BaseClient.call_with_content)
    close = blocking(BaseClient.close)

    def __enter__(self) -> Self:
        background.wait(self._client.__aenter__())
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"{self._client!r}.blocking"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return self._client._repr_mimebundle_()


class ClientHandle:
    """What a notebook needs of a client. The client can't offer it itself, since its public names are its tools'."""

    def __init__(self, client: BaseClient | BlockingClient) -> None:
        self.client = client = client._client if isinstance(client, BlockingClient) else client
        self.registry = client._registry
        self.tools = client._tools
        """The wire name of each method's tool."""
        self.user, self.claims = client._user, client._claims
        self.knows_caller = client._user is not None or client._token is not None
        self.is_in_process = client._server is None

    def catalogue(self, notes: Sequence[str] = ()) -> View:
        from .display.catalogue import catalogue

        return catalogue(self.registry, self.user, notes, {tool: method for method, tool in self.tools.items()})

    async def deliver(self, tool: str, arguments: JsonObject, progress: Progress, *, is_confirmed: bool) -> Delivered:
        """Make a call, and display nothing. `is_confirmed` is for one that the person has just confirmed."""
        old = self.client
        if not is_confirmed:
            return await old._deliver(tool, arguments, progress)
        async with type(old)(old._server, user=old._user, token=old._token, claims=old._claims, confirm=True) as client:
            return await client._deliver(tool, arguments, progress)


def move_clients(successor: type[BaseClient]) -> None:
    """Give each client of a reloaded package its new class. A server that runs the old version is ended."""
    for client in list(BaseClient._alive):
        if type(client).__module__ == successor.__module__:
            client.__class__ = successor
            if client._connection is not None and client._server == "stdio":
                client._connection.close()
                client._connection = client._new_connection()


# Bounded, so that it doesn't keep every version of a package that a notebook has reloaded.
@lru_cache(maxsize=256)
def _adapter(returns: Any) -> TypeAdapter[Any]:
    return TypeAdapter(Annotated[returns, GetPydanticSchema(keeping_digits)])

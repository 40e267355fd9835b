"""The FastAPI app of a registry."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from ..auth.confirmation import Answer, AskLater
from ..auth.pinning import pinned_principal
from ..auth.policy import KEY_PARAMETER
from ..cli import has_agent, offered
from ..discovery.registry import DiscoveryRegistry
from ..discovery.subsets import only_these
from ..errors import InvalidInput, NotFound, SetupError, ToolError
from ..mcp.access import Access
from ..mcp.server import public_server
from ..observability.logs import log_calls_by_default
from ..registry import Registry
from .authentication import METADATA, Authenticate, HostAppLogin, Login, NoLogin, TokenLogin
from .hosts import Hosts
from .mcp_route import McpRoute
from .middleware import HEALTH, OPENAPI, READY, RequestMiddleware
from .openapi import Document
from .readiness import Readiness
from .replies import CONFIRMATION_HEADER, error_reply, json_reply, read_json, shaped

if TYPE_CHECKING:
    from ..chat.assistant import Assistant
    from ..db.database import Database

log = logging.getLogger("toolspec")


class App(FastAPI):
    """MCP, REST and chat, behind one middleware. Raises SetupError if the settings are unsound."""

    def __init__(
        self,
        registry: Registry,
        *,
        read_only: bool = False,
        no_auth: bool = False,
        user: str | None = None,
        claims: Mapping[str, object] | None = None,
        authenticate: Authenticate | None = None,
        only: Sequence[str] = (),
        discover: bool = False,
    ) -> None:
        if (user is not None or claims) and not no_auth:
            raise SetupError("Over HTTP the token says who is calling, so --user and --claim go only with --no-auth")
        if no_auth and authenticate is not None:
            raise SetupError("`authenticate` says who is calling, so it can't go with `no_auth`")
        self._registry = offered(only_these(registry, only), read_only=read_only)
        scopes = sorted({scope for tool in self._registry.served for scope in tool.policy.allow.scopes})
        self._login: Login
        if no_auth:
            self._login = NoLogin(pinned_principal(registry, user, claims))
        else:
            self._login = (
                HostAppLogin(authenticate) if authenticate else TokenLogin(registry.toolset.subject_claim, scopes)
            )
        hosts = Hosts(any_by_default=authenticate is not None)
        identified = not no_auth or user is not None
        log_calls_by_default()
        published = DiscoveryRegistry(self._registry) if discover else self._registry
        access = Access(published, read_only=read_only, only=only, identity="optional" if identified else "required")
        if isinstance(self._login, TokenLogin) and self._login.sign_in_scopes:
            access = replace(access, obtainable_scopes=frozenset(scopes))
        self._mcp = McpRoute(public_server(registry), access)
        self._document = Document(self._registry, secured=isinstance(self._login, TokenLogin), identified=identified)
        super().__init__(
            title=registry.toolset.server_name,
            openapi_url=OPENAPI,
            docs_url=None,
            redoc_url=None,
            redirect_slashes=False,
            lifespan=App._running,
            exception_handlers={HTTPException: self._no_route},
        )
        self.router.routes[:0] = [
            Route("/mcp", self._mcp),
            Route("/mcp/", self._mcp),
            Route("/tools/{tool:path}", self._call, methods=["POST"]),
            Route(HEALTH, self._health),
            Route(READY, Readiness(self._databases).respond),
            Route(METADATA, self._metadata),
            Route(f"{METADATA}/mcp", self._metadata),
        ]
        self._prepared = False
        self._starting: Future[None] | None = None
        self._assistant: Assistant | None = None
        if has_agent(registry.toolset):
            # Imported here, since the history needs SQLAlchemy, and a spec may have no other use for it.
            from .chat_routes import ChatRoutes

            chat = ChatRoutes(self._registry, self._document)
            self._assistant = chat.assistant
            self.router.routes += chat.routes
        self.add_middleware(RequestMiddleware, mcp=self._mcp, toolset=registry.toolset, hosts=hosts, login=self._login)
        if hosts.origins:
            self.add_middleware(
                CORSMiddleware,
                allow_origins=hosts.origins,
                allow_methods=["GET", "POST", "DELETE"],
                allow_headers=["*"],
                expose_headers=["Retry-After", "WWW-Authenticate", "X-Request-Id", CONFIRMATION_HEADER],
            )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not self._prepared:
            await self._start_without_lifespan()
        await super().__call__(scope, receive, send)

    def prepare(self) -> None:
        """Check the handlers and migrate the database, once, or raise SetupError. This blocks."""
        if self._prepared:
            return
        self._registry.check_setup()
        try:
            if self._registry.toolset.has_tables and self._registry.toolset.external:
                self._registry.toolset.check_policies()
            elif self._registry.toolset.has_tables:
                self._registry.toolset.database.prepare()
            if self._registry.uses_store:
                self._registry.toolset.store.prepare()
            if self._assistant is not None:
                self._assistant.prepare()
        except ToolError as error:
            raise SetupError(error.message) from None
        self._prepared = True

    async def release(self) -> None:
        """End what is running, and close every connection."""
        self._prepared = False
        if self._assistant is not None:
            await self._assistant.close()
        await asyncio.to_thread(self._registry.toolset.close)

    def openapi(self) -> dict[str, object]:
        """Our routes, and any that a program has added to the app."""
        ours, added = self._document.data, super().openapi()
        schemas = added.get("components", {}).get("schemas", {}) | ours["components"]["schemas"]
        components = added.get("components", {}) | ours["components"] | {"schemas": schemas}
        return ours | {"paths": ours["paths"] | added.get("paths", {}), "components": components}

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        await self._start()
        try:
            async with self._mcp.running():
                yield
        finally:
            await self.release()

    async def _start(self) -> None:
        self.router.routes += [route for route in self._mcp.added_routes if route not in self.router.routes]
        await asyncio.to_thread(self.prepare)

    async def _start_without_lifespan(self) -> None:
        """A mounted app gets no lifespan, so its first request starts it while the others wait."""
        if self._starting is not None:
            return await asyncio.wrap_future(self._starting)
        self._starting = Future()
        self._starting.set_running_or_notify_cancel()  # So that a waiter who gives up can't cancel it.
        try:
            await self._start()
        except SetupError as error:
            log.error("%s is not set up, so some of its calls will fail: %s", self.title, error)
        finally:
            self._starting.set_result(None)
        return None

    def _with_key(self, request: Request, arguments: object) -> object:
        """For a `once` tool, the header `Idempotency-Key` stands for the argument. Its standard puts it in quotes."""
        key, name = request.headers.get("idempotency-key"), request.path_params["tool"]
        if key is None or not isinstance(arguments, dict):
            return arguments
        if not any(tool.tool_name == name and tool.policy.once for tool in self._registry):
            return arguments
        key = key[1:-1] if len(key) > 2 and key[0] == key[-1] == '"' else key
        if arguments.get(KEY_PARAMETER) not in (None, key):
            raise InvalidInput(f"The header Idempotency-Key and the argument {KEY_PARAMETER} differ; send one of them")
        return {**arguments, KEY_PARAMETER: key}

    async def _call(self, request: Request) -> Response:
        token = request.headers.get(CONFIRMATION_HEADER)
        outcome = await self._registry.dispatch(
            request.path_params["tool"],
            self._with_key(request, await read_json(request)),
            caller=request.state.principal,
            request_id=request.state.request_id,
            confirm=Answer(token) if token else AskLater(),
        )
        if outcome.error is None:
            return json_reply(outcome.response)
        return error_reply(outcome.error, outcome.response, self._login.challenge(outcome.error, request))

    def _databases(self) -> Iterator["Database"]:
        if self._registry.toolset.has_tables:
            yield self._registry.toolset.database
        if self._registry.uses_store:
            yield self._registry.toolset.store.database
        if self._assistant is not None:
            yield self._assistant.history.database

    async def _health(self, request: Request) -> Response:
        return json_reply({"status": "ok"})

    async def _metadata(self, request: Request) -> Response:
        if not isinstance(self._login, TokenLogin):
            raise NotFound("This server needs no token")
        return json_reply(self._login.metadata(request))

    async def _no_route(self, request: Request, cause: HTTPException) -> Response:
        kind = NotFound if cause.status_code == 404 else ToolError
        body = shaped(kind(str(cause.detail)), self._registry.toolset, request)
        return json_reply(body, cause.status_code, dict(cause.headers or {}))

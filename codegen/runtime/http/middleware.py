"""What every request passes through: an id, the Host and Origin checks, the login, and a line in the log."""

import logging
import time
from collections.abc import Hashable
from contextlib import nullcontext

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..auth.principal import Principal
from ..auth.tokens import InvalidToken
from ..call import new_request_id
from ..errors import InternalError, ToolError, Unauthenticated
from ..observability.calls import is_tracing, joining_trace
from ..toolset import Toolset
from .authentication import METADATA, Login, only_header, own_address
from .hosts import Hosts
from .large_bodies import LargeBodies
from .replies import error_reply, shaped

log = logging.getLogger("toolspec")

HEALTH = "/healthz"
READY = "/readyz"
OPENAPI = "/openapi.json"
_OPEN = (OPENAPI, METADATA, f"{METADATA}/mcp")


class RequestMiddleware:
    """Plain ASGI middleware. Routes are closed unless named here. `request.state` gets `principal` and `caller`."""

    def __init__(self, app: ASGIApp, *, mcp: ASGIApp, toolset: Toolset, hosts: Hosts, login: Login) -> None:
        self._app, self._mcp = app, mcp
        self._toolset = toolset
        self._hosts = hosts
        self._login = login
        self._large_bodies = LargeBodies()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        started, request_id, status = time.perf_counter(), new_request_id(), 0
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        scope["state"] = state = {**scope.get("state", {}), "request_id": request_id}

        request, why = Request(scope), ""

        async def stamped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                stamps = ((b"x-request-id", request_id.encode()), (b"x-content-type-options", b"nosniff"))
                message["headers"] = [*message.get("headers", ()), *stamps]
            await send(message)

        try:
            tenant: Hashable = None
            # A load balancer probes under any name, and learns nothing.
            if path not in (HEALTH, READY):
                state["principal"] = principal = await self._admit(request, path)
                state["caller"] = principal.subject
                values = principal.known_values() if self._toolset.tenants else {}
                tenant = tuple(values[name] for name in self._toolset.tenants if name in values) or principal.subject
            is_traced = is_tracing()
            # The router's layers do nothing for this route but name it in a span, and each await passes through them.
            app = self._mcp if path == "/mcp" and not is_traced else self._app
            with (
                joining_trace(request.headers) if is_traced else nullcontext(),
                self._large_bodies.paced(tenant, scope, receive, stamped) as paced,
            ):
                await app(scope, *paced)
        except ClientDisconnect:
            return None
        except Exception as cause:
            if status:
                raise
            if isinstance(cause, Unauthenticated):
                why = f" cause={cause.cause if isinstance(cause, InvalidToken) else cause.message!a}"
            await self._refusal(cause, request)(scope, receive, stamped)
        # The dispatcher has logged each tool call.
        if status >= 400 or not path.startswith(("/mcp", "/tools/", HEALTH, READY)):
            elapsed = (time.perf_counter() - started) * 1000
            line = "request=%s %s %a status=%d ms=%.1f%s"
            log.info(line, request_id, scope["method"], path[:100], status, elapsed, why)
        return None

    async def _admit(self, request: Request, path: str) -> Principal:
        self._hosts.check(only_header(request, "host", ""), only_header(request, "origin", None), own_address(request))
        if path in _OPEN:
            self._login.check_open_route(request)
            return Principal()
        return self._toolset.principal(await self._login.principal(request))

    def _refusal(self, cause: Exception, request: Request) -> Response:
        if isinstance(cause, ToolError):
            error = cause
        else:
            log.error("request=%s raised", request.state.request_id, exc_info=cause)
            error = InternalError(f"The request failed unexpectedly (request {request.state.request_id})")
        return error_reply(error, shaped(error, self._toolset, request), self._login.challenge(error, request))

"""How a typed client reaches its `server`: a URL, a child process, or anything else that the SDK's client takes."""

import os
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Generator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import IO, Any

import httpx2
import mcp
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError
from mcp_types import ElicitRequestParams, ElicitResult

from ..auth.claim_flags import claim_arguments
from ..auth.confirmation import Ask
from ..auth.principal import Principal
from ..data import lookup
from ..errors import ERROR_META, Forbidden, SetupError, ToolError, Unauthenticated, Unavailable, error_from_code
from ..toolset import Toolset
from .confirming import FIELD
from .exact_numbers import UnmarkingClient, unmarking
from .http_status import raise_if_busy
from .upstream import first_cause, watched

_LOG_TAIL = 1500
_HTTP_TIMEOUT = httpx2.Timeout(30, read=300)


def has_own_transport(server: object) -> bool:
    """Whether `connected` makes the transport, and not the program."""
    return isinstance(server, str | mcp.StdioServerParameters)


@asynccontextmanager
async def connected(
    server: Any, token: str | None, toolset: Toolset, principal: Principal, ask: Ask | None, on_end: Callable[[], None]
) -> AsyncIterator[mcp.Client]:
    """An open client. Raises ToolError if there can be none. `on_end` is called if a child process goes away."""
    # A notebook's stderr is no file, so a server's own goes to one, and is quoted if the server fails.
    with tempfile.TemporaryFile() as log:
        try:
            async with AsyncExitStack() as exits:
                if server == "stdio":
                    server = _own_server(toolset, principal)
                if isinstance(server, mcp.StdioServerParameters):
                    errlog: Any = sys.stderr if sys.stderr is sys.__stderr__ else log
                    server = watched(unmarking(stdio_client(server, errlog=errlog)), on_end)
                elif isinstance(server, str):
                    http = await exits.enter_async_context(_http_client(token))
                    server = streamable_http_client(server, http_client=http, keep_open_on_network_error=True)
                if not isinstance(server, mcp.Client):
                    server = mcp.Client(server, elicitation_callback=ask and partial(_confirm, ask))
                yield await exits.enter_async_context(server)
        except Exception as error:
            cause = first_cause(error)
            reason = _tail(log) or str(cause.__cause__ or cause) or type(cause.__cause__ or cause).__name__
            raise _refusal(cause) or Unavailable(f"The server can't be used: {reason}") from error


def call_error(error: Exception) -> ToolError:
    """The error to raise for an exception that the SDK raised during a call."""
    cause = first_cause(error)
    if isinstance(cause, MCPError):
        detail = lookup(cause.error.data, ERROR_META)
        return error_from_code(**detail) if detail else ToolError(cause.message, code="protocol_error")
    unusable = f"The server's answer can't be used, though the call may have run: {cause or type(cause).__name__}"
    return _refusal(cause) or Unavailable(unusable, retryable=False)


async def _confirm(ask: Ask, context: object, params: ElicitRequestParams) -> ElicitResult:
    """Answer a confirmation, which is a form with at most its one box. This client can't fill in any other."""
    if params.mode != "form" or not (fields := params.requested_schema.get("properties", {})).keys() <= {FIELD}:
        return ElicitResult(action="cancel")
    if not await ask(params.message):
        return ElicitResult(action="decline")
    return ElicitResult(action="accept", content=dict.fromkeys(fields, True))


def _refusal(cause: BaseException) -> ToolError | None:
    from mcp.client.oauth import AuthorizationRequiredError

    if isinstance(cause, AuthorizationRequiredError):
        if cause.challenge is not None and cause.challenge.insufficient_scope:
            return Forbidden("The token lacks a scope that this call needs")
        return Unauthenticated("The server refused the token")
    return cause if isinstance(cause, ToolError) else None


class _NoToken(httpx2.Auth):
    """Names the cause of a 401, which the SDK reports like any other status."""

    def auth_flow(self, request: httpx2.Request) -> Generator[httpx2.Request, httpx2.Response, None]:
        if (yield request).status_code == 401:
            raise Unauthenticated("The server wants a token: give the client `token=`")


def _http_client(token: str | None) -> httpx2.AsyncClient:
    from mcp.client.oauth import BearerAuth

    auth = BearerAuth(token) if token else _NoToken()
    return UnmarkingClient(auth=auth, timeout=_HTTP_TIMEOUT, event_hooks={"response": [raise_if_busy]})


def _own_server(toolset: Toolset, principal: Principal) -> mcp.StdioServerParameters:
    """The package's server, on the database, settings and import path that this process has."""
    path = dict.fromkeys([str(toolset.project), *map(os.path.abspath, sys.path)])
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(path), "PYTHONSAFEPATH": "1"}
    try:
        if toolset.has_tables:
            env["DATABASE_URL"] = toolset.database_url
        if toolset.caller is not None:
            env["TOOLSPEC_STORE_URL"] = toolset.store_url
        values = {setting.env: toolset.settings[setting.name] for setting in toolset.declared_settings}
    except SetupError as error:
        raise Unavailable(str(error), code="not_set_up", retryable=False) from None
    env |= {name: str(value) for name, value in values.items() if value is not None}
    args = ["-m", toolset.package]
    # A call can name its user in an argument, but not their claims, and a resource's URI names neither.
    has_catalog = any(toolset.module("registry").tool_registry.catalog)
    if (toolset.caller is not None or (has_catalog and toolset.identity)) and principal.subject is not None:
        args += ["--user", principal.subject, *claim_arguments(principal.claims)]
    elif toolset.identity is not None:
        args += ["--no-auth"]  # This client is the one program that makes the calls.
    return mcp.StdioServerParameters(command=sys.executable, args=args, env=env)


def _tail(log: IO[bytes]) -> str:
    log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL))
    return log.read().decode(errors="replace").strip()

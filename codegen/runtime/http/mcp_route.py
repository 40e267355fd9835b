"""`/mcp`: stateless streamable HTTP."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace
from typing import Any

from mcp.server.streamable_http import check_accept_headers
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.inbound import (
    InboundModernRoute,
    classify_inbound_request,
    find_duplicated_routing_header,
    validate_mcp_param_headers,
)
from mcp_types import DEFAULT_NEGOTIATED_VERSION
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from ..data import JsonObject, dumps, loads
from ..json_schema.subschemas import all_schemas
from ..mcp.access import SCOPE_KEY, Access
from ..mcp.batches import BATCH_VERSION, batch_refusal, member_refusal
from ..mcp.server import ToolServer
from ..values.limits import LARGE_TEXT_BYTES
from .mcp_replies import BufferedReply, accepting_both, as_event_stream, replaying, unmarking, until_disconnect
from .replies import MAX_BODY_BYTES, json_reply, parsed, read_body


class McpRoute:
    """An ASGI endpoint for a server. The SDK serves every request but those that `DirectCalls` accepts."""

    def __init__(self, server: ToolServer, access: Access) -> None:
        self._server = server
        # Replicas share no notifications, and an open stream would hold up a shutdown.
        self._access = replace(access, subscriptions=False, marks_numbers=True)
        self._manager: StreamableHTTPSessionManager | None = None
        self._scoped = {tool.tool_name: tool for tool in access.registry if tool.policy.allow.scopes}
        self._has_scopes = any(each.policy.allow.scopes for each in access.registry.served)
        self._direct = server.direct_calls(access)
        self._checks_headers = {
            tool.tool_name
            for tool in access.registry
            if any("x-mcp-header" in each for each in all_schemas(tool.schema["inputSchema"]))
        }

    @property
    def added_routes(self) -> list[Route]:
        """What a program has added with `mcp.custom_route`."""
        return self._server._custom_starlette_routes

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with (manager := self._new_manager()).run():
            self._manager = manager
            try:
                yield
            finally:
                self._manager = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        body = await read_body(request)
        message = await _decoded(body)
        state = request.state
        scope[SCOPE_KEY] = replace(self._access, principal=state.principal, request_id=state.request_id)
        takes_json, takes_events = check_accept_headers(request) if "accept" in request.headers else (True, False)
        if request.method != "POST" or not (takes_json or takes_events):
            return await self._hand_to_sdk(scope, replaying(body, receive), send)
        if not takes_json:
            send = as_event_stream(send)
        await self._challenge_for_scopes(scope[SCOPE_KEY], message)
        if isinstance(message, list) and _version(request) == BATCH_VERSION:
            reply = await self._answer_batch(request, message)
        elif (answer := await self._answer_directly(request, message)) is not None:
            reply = json_reply(answer)
        elif takes_events:
            return await self._answer_by_sdk(request, body, message, send)
        else:
            reply = (await self._answer_whole(request, body, message)).as_json()
        return await reply(scope, receive, send)

    async def _challenge_for_scopes(self, access: Access, message: Any) -> None:
        """Raise if the call lacks only a scope. MCP wants that said in the HTTP status, where clients look for it."""
        if not self._has_scopes:
            return
        catalog, entry = access.registry.catalog, None
        arguments: object = {}
        match message:
            case {"method": "tools/call", "params": {"name": str(name)} as params}:
                entry, arguments = self._scoped.get(name), params.get("arguments") or {}
            case {"method": "prompts/get", "params": {"name": str(name)}}:
                entry = catalog.prompts.get(name)
            case {"method": "resources/read", "params": {"uri": str(uri)}} if found := catalog.resource_at(uri):
                entry, arguments = found
        if entry is not None and entry.policy.allow.lacks_only_scopes(entry.toolset.principal(access.principal)):
            # The dispatcher refuses the call, so that it is logged and audited like any other.
            outcome = await entry.dispatch(arguments, caller=access.principal, request_id=access.request_id)
            assert outcome.error is not None
            raise outcome.error

    async def _hand_to_sdk(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._manager is not None:
            return await self._manager.handle_request(scope, receive, send)
        # A mounted app gets no lifespan. No state outlives a request, so each can have a manager of its own.
        async with (manager := self._new_manager()).run():
            return await manager.handle_request(scope, receive, send)

    def _new_manager(self) -> StreamableHTTPSessionManager:
        server = self._server._lowlevel_server
        return StreamableHTTPSessionManager(server, stateless=True, max_request_body_size=MAX_BODY_BYTES)

    async def _answer_by_sdk(self, request: Request, body: bytes, message: Any, send: Send) -> None:
        scope = accepting_both(request.scope)
        match message:
            case {"method": "tools/call", "params": {"name": str(name), "arguments": dict(arguments)} as params}:
                scope[SCOPE_KEY] = replace(scope[SCOPE_KEY], arguments=arguments)
                # The SDK would parse them again, on the event loop, though it needs them only to check headers.
                if len(body) > LARGE_TEXT_BYTES and name in self._access.registry and name not in self._checks_headers:
                    body = dumps({**message, "params": {**params, "arguments": {}}}).encode()
        await self._hand_to_sdk(scope, replaying(body, request.receive), unmarking(send))

    async def _answer_whole(self, request: Request, body: bytes, message: Any) -> BufferedReply:
        reply = BufferedReply()
        await self._answer_by_sdk(request, body, message, reply.send)
        return reply

    async def _answer_batch(self, request: Request, messages: list[Any]) -> Response:
        """The members run one after another, so a batch takes no more of the server at once than a single call."""
        if (refusal := batch_refusal(messages)) is not None:
            return json_reply(refusal, 400)
        answers = []
        for message in messages:
            answer = member_refusal(message) or await self._answer_directly(request, message)
            if answer is None:
                reply = await self._answer_whole(request, dumps(message).encode(), message)
                if not reply.is_json_rpc:
                    return reply.as_json()  # A header was refused, as it would be for every member.
                answer = loads(reply.message) if reply.message else None
            if answer is not None:
                answers.append(answer)
        return json_reply(answers) if answers else Response(status_code=202)

    async def _answer_directly(self, request: Request, message: Any) -> JsonObject | None:
        version = _version(request)
        if request.headers.get("content-type", "").partition(";")[0] != "application/json":
            return None
        if not self._direct.accepts(message, version):
            return None
        if version not in HANDSHAKE_PROTOCOL_VERSIONS and not self._headers_match(message, request):
            return None
        # Before 2026-07-28, a disconnect must not be taken for a cancellation.
        async with nullcontext() if version in HANDSHAKE_PROTOCOL_VERSIONS else until_disconnect(request.receive):
            return await self._direct.answer(message, version, request.scope[SCOPE_KEY])

    def _headers_match(self, message: JsonObject, request: Request) -> bool:
        """Whether the headers that a proxy routes by say what the body says. If not, the SDK words the refusal."""
        headers, name = request.headers, message["params"]["name"]
        if find_duplicated_routing_header(headers.items()) is not None:
            return False
        if not isinstance(classify_inbound_request(message, headers=dict(headers.items())), InboundModernRoute):
            return False
        if name not in self._checks_headers:
            return True
        arguments = message["params"].get("arguments", {})
        return validate_mcp_param_headers(self._direct.schemas[name]["inputSchema"], arguments, headers) is None


def _version(request: Request) -> str:
    return request.headers.get("mcp-protocol-version", DEFAULT_NEGOTIATED_VERSION)


async def _decoded(body: bytes) -> Any:
    """The body's data, or None if it is not JSON."""
    try:
        return await parsed(body)
    except (ValueError, RecursionError):
        return None

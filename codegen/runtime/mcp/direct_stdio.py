"""The direct calls of one stdio connection."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

from mcp.shared.inbound import InboundModernRoute, classify_inbound_request
from mcp_types import INTERNAL_ERROR, PROTOCOL_VERSION_META_KEY, JSONRPCRequest, JSONRPCResponse

from ..data import JsonObject, dumps
from ..process.waiting import hold_loop_briefly
from .access import Access
from .direct import DirectCalls

log = logging.getLogger("toolspec")


class DirectConnection:
    """The SDK settles which revision a connection speaks. No call is taken until it has served a request in one."""

    def __init__(self, calls: DirectCalls, access: Access) -> None:
        self._calls, self._access, self._loop = calls, access, asyncio.get_running_loop()
        self._handshake_version: str | None = None
        self._is_modern = False
        self.running: dict[object, asyncio.Task[None]] = {}

    def observe(self, request: JSONRPCRequest, response: JSONRPCResponse) -> None:
        """Learn the revision from a request that the SDK has served."""
        if request.method == "initialize":
            self._handshake_version = response.result.get("protocolVersion")
        elif _names_a_version(request.params):
            self._is_modern = True

    def start(self, message: Any, send: Callable[[str], None]) -> bool:
        """Begin to answer the message, if it is a call that can be answered directly."""
        version = self._version(message) if isinstance(message, dict) else None
        if version is None or not self._calls.accepts(message, version) or message["id"] in self.running:
            return False
        self.running[message["id"]] = self._loop.create_task(self._answer(message, version, send))
        return True

    def cancel(self, request_id: object) -> None:
        """Stop a call, which then gets no answer."""
        if (task := self.running.get(request_id)) is not None:
            task.cancel()
            task.add_done_callback(lambda _: self._forget(request_id, task))  # It may never begin.

    def _forget(self, request_id: object, task: object) -> None:
        if self.running.get(request_id) is task:
            del self.running[request_id]

    def _version(self, message: JsonObject) -> str | None:
        if not _names_a_version(message.get("params")):
            return self._handshake_version
        if self._is_modern and isinstance(route := classify_inbound_request(message), InboundModernRoute):
            return route.protocol_version
        return None

    async def _answer(self, message: JsonObject, version: str, send: Callable[[str], None]) -> None:
        if len(self.running) == 1:
            hold_loop_briefly()
        try:
            answer = await self._calls.answer(message, version, self._access)
        except Exception:
            log.exception("tools/call raised")
            error = {"code": INTERNAL_ERROR, "message": "Internal server error"}
            answer = {"jsonrpc": "2.0", "id": message["id"], "error": error}
        finally:
            del self.running[message["id"]]
        send(dumps(answer))


def _names_a_version(params: object) -> bool:
    """Whether a request is of 2026-07-28 or later, where each one says its revision."""
    meta = params.get("_meta") if isinstance(params, dict) else None
    return isinstance(meta, dict) and PROTOCOL_VERSION_META_KEY in meta

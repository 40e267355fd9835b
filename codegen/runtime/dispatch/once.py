"""`once`: a repeat of a call, with the same key, gets the first call's answer and runs nothing."""

from __future__ import annotations

import asyncio
import hashlib
import json
import logging
import time
from collections.abc import Awaitable
from functools import partial
from typing import TYPE_CHECKING

from ..auth.policy import KEY_PARAMETER
from ..bodies.protocol import UNWRAPPED, Invocation, Proceed, Reply
from ..data import JsonObject
from ..errors import Conflict, PartlyDone, ToolError, error_from_code
from ..process.background import despite_cancellation
from ..values.content import Content
from .failures import OUTCOME_UNKNOWN, report
from .outcome import cancelled
from .served_tool import ServedTool
from .storing import commits_with_store, read_store, write_to_store

if TYPE_CHECKING:
    from ..db.connection import Connection

log = logging.getLogger("toolspec")

WAIT_SECONDS = 5.0
"""How long a repeat waits for a first call that has not ended."""


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


async def answer_repeat(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    """A repeat needs no new confirmation, and doesn't count against the rate."""
    call, principal = invocation.call, invocation.call.principal
    key = call.arguments.get(KEY_PARAMETER)
    arguments = {name: value for name, value in call.arguments.items() if name != KEY_PARAMETER}
    if not tool.body.runs_handler:  # An API or an upstream would be sent it.
        call.arguments = arguments
    if key is None:
        return await proceed(invocation)
    # What is stored and sent on reveals neither the caller's key nor an argument.
    call.idempotency_key = digest(tool.toolset.name, tool.tool_name, principal.subject, principal.known_values(), key)
    arguments = {name: value for name, value in arguments.items() if name != tool.toolset.session_parameter}
    invocation.key = call.idempotency_key, digest(key, arguments)
    if (earlier := await _earlier_reply(invocation, *invocation.key)) is not None:
        return earlier
    reply = await report(tool, proceed, invocation)
    if reply.error is not None and reply.error.retryable:  # The first call may have won the key just now.
        return await _earlier_reply(invocation, *invocation.key) or reply
    return reply


async def claim_key(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    """The key commits with the write. For a write outside that commit, it is claimed first and settled afterwards."""
    if invocation.key is None:
        return await proceed(invocation)
    store, (key, arguments) = tool.toolset.store, invocation.key
    claim = partial(store.keys.claim, key, arguments)

    def save(connection: Connection, reply: Reply) -> None:
        settle = partial(store.keys.settle, key, _stored(invocation, reply), connection)
        if not settle() and invocation.in_transaction:  # The handler rolled its session back, and the claim with it.
            claim(connection)
            settle()

    if store.keys.is_due_to_expire():
        await write_to_store(invocation, store.keys.expire)
    is_saved_inside = commits_with_store(tool, invocation) and (tool.is_atomic or invocation.parent is None)
    if is_saved_inside:
        invocation.before_commit.append(save)
        if tool.is_atomic:
            invocation.after_begin.append(claim)
            return await proceed(invocation)
    await write_to_store(invocation, claim)
    reply = Reply(error=cancelled())
    try:
        reply = await report(tool, proceed, invocation)
        return reply
    finally:
        has_acted = invocation.effects or invocation.is_committed
        if reply.error is not None and not has_acted and reply.error.code != OUTCOME_UNKNOWN:
            await despite_cancellation(
                _settle(invocation, write_to_store(invocation, partial(store.keys.release, key)))
            )
        elif reply.error is not None or not is_saved_inside:
            await despite_cancellation(_settle(invocation, write_to_store(invocation, partial(save, reply=reply))))


async def _settle(invocation: Invocation, writing: Awaitable[None]) -> None:
    """The call's answer stands even if this fails. Its key then stays claimed, so nothing is done twice."""
    try:
        await writing
    except ToolError as error:
        log.error("request=%s could not store its outcome under its key: %s", invocation.call.request_id, error)


async def _earlier_reply(invocation: Invocation, key: str, arguments: str) -> Reply | None:
    find, give_up, pause = partial(invocation.toolset.store.keys.find, key), time.monotonic() + WAIT_SECONDS, 0.01
    while (found := await read_store(invocation, find)) is not None:
        if found.arguments != arguments:
            raise Conflict(f"This {KEY_PARAMETER} was used with other arguments; a new request needs a new key")
        if found.reply is not None:
            if invocation.record is not None:
                invocation.record.is_repeat = True
            return _restored(invocation, found.reply)
        if time.monotonic() > give_up:
            raise _unknown("is still running, or was cut off")
        await asyncio.sleep(pause := min(2 * pause, 0.5))
    return None


def _stored(invocation: Invocation, reply: Reply) -> JsonObject:
    if reply.error is not None:
        return {"error": {"code": reply.error.code, "message": reply.error.message}}
    stored = {"response": reply.response, "content": reply.content, "is_content": reply.response is reply.content}
    if reply.relayed is not None:
        stored["relayed"] = reply.relayed.model_dump(mode="json", by_alias=True, exclude_unset=True)
    return stored if invocation.result is UNWRAPPED else {**stored, "result": invocation.result}


def _restored(invocation: Invocation, stored: JsonObject) -> Reply:
    if error := stored.get("error"):
        if error["code"] == PartlyDone.code:
            return Reply(error=error_from_code(**error, retryable=False))
        return Reply(error=_unknown(f"failed ({error['message']})"))
    content, relayed = stored["content"] and Content(stored["content"]), None
    if "relayed" in stored:
        from mcp_types import CallToolResult

        relayed = CallToolResult.model_validate(stored["relayed"])
    invocation.result = stored.get("result", UNWRAPPED)
    return Reply(content if stored["is_content"] else stored["response"], relayed, content=content)


def _unknown(fate: str) -> ToolError:
    message = f"The first call with this {KEY_PARAMETER} {fate}. Its outcome is unknown, so it was not run again"
    return ToolError(f"{message}; check whether it took effect before you use a new key", code=OUTCOME_UNKNOWN)

"""Record a call in the audit trail, with the calls that were made inside it."""

from __future__ import annotations

import asyncio
import logging
from functools import partial

from ..bodies.protocol import Invocation, Proceed, Reply
from ..data import JsonObject
from ..errors import Unavailable
from ..process.background import despite_cancellation
from ..values.limits import is_large, off_the_loop
from .records import CallRecord, Entry
from .redaction import recordable
from .served_tool import ServedTool
from .storing import commits_with_store, write_to_store

log = logging.getLogger("toolspec")


async def record(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    """A read that can't be recorded fails, so that no data leaves unseen."""
    record = invocation.record = CallRecord()
    try:
        reply = await proceed(invocation)
    except asyncio.CancelledError:
        # An announced write may yet take effect, so its outcome stays unknown.
        await _end(tool, invocation, record, None if record.is_announced else "cancelled")
        raise
    outcome = reply.error.code if reply.error else "repeated" if record.is_repeat else "ok"
    if await _end(tool, invocation, record, outcome) or reply.error is not None or not invocation.read_only:
        return reply
    return Reply(error=Unavailable("The call could not be recorded in the audit trail; the server's log says why"))


async def announce(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    """Make sure that no write goes unrecorded: its record commits with it, or else one is made before it starts."""
    record, store = invocation.record, tool.toolset.store
    assert record is not None
    await _keep_arguments(tool, invocation, record)
    await store.ready()
    if invocation.read_only:
        return await proceed(invocation)
    is_inside = commits_with_store(tool, invocation)
    if is_inside and invocation.parent is None:
        record.commits_with_write = True
        invocation.before_commit.append(
            lambda connection, _: store.audit.insert(_entries(tool, invocation, record, "ok"), connection)
        )
    # What a step writes in the transaction is covered by the record of the call around it.
    if not (tool.is_atomic and (is_inside or invocation.parent)):
        await write_to_store(invocation, partial(store.audit.append, _entries(tool, invocation, record, None)))
        record.is_announced = True
    return await proceed(invocation)


async def _end(tool: ServedTool, invocation: Invocation, record: CallRecord, outcome: str | None) -> bool:
    """Returns whether the call is on record, or will be with the call around it."""
    if record.commits_with_write and invocation.is_committed:
        return True
    if record.arguments is None:
        await _keep_arguments(tool, invocation, record)
    entries = _entries(tool, invocation, record, outcome)
    if invocation.parent is not None and invocation.parent.record is not None:
        invocation.parent.record.steps += entries
        return True

    async def append() -> bool:
        try:
            await write_to_store(invocation, partial(tool.toolset.store.audit.append, entries))
        except Exception as error:
            request_id = invocation.call.request_id
            log.error("request=%s outcome=%s is missing from the audit trail: %s", request_id, outcome, error)
            return False
        return True

    return await despite_cancellation(append())


async def _keep_arguments(tool: ServedTool, invocation: Invocation, record: CallRecord) -> None:
    """A refused call has only those that it was sent."""
    arguments = invocation.call.arguments or invocation.sent
    redact = partial(recordable, arguments, tool.schema["inputSchema"])
    record.arguments = await off_the_loop(redact) if is_large(arguments) else redact()


def _entries(tool: ServedTool, invocation: Invocation, record: CallRecord, outcome: str | None) -> list[Entry]:
    call, parent = invocation.call, invocation.parent
    values: JsonObject = call.principal.known_values()
    if roles := call.principal.roles:
        values["roles"] = sorted(roles)
    own = Entry(
        call_id=record.call_id,
        timestamp_ms=call.timestamp_ms,
        request_id=call.request_id,
        tool=tool.tool_name,
        step_of=None if parent is None else parent.call.tool_name,
        caller=call.caller,
        caller_values=values,
        arguments=record.arguments or {},
        outcome=outcome,
        can_roll_back=not invocation.read_only and not invocation.effects and not record.is_repeat,
    )
    return [own, *record.steps]

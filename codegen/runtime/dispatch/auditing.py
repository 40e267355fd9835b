"""Record a call in the audit trail."""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from ..bodies.protocol import Invocation, Proceed, Reply
from ..call import Call
from ..data import JsonObject
from ..errors import Unavailable
from ..toolset import Toolset
from .outcome import cancelled
from .redaction import recordable
from .served_tool import ServedTool

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from ..store.audit import Entry

log = logging.getLogger("toolspec")

# The event loop keeps only weak references to its tasks.
_writing: set[asyncio.Task[bool]] = set()


async def record_outcome(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    invocation.record = record = CallRecord(
        tool.toolset, invocation.call, tool.schema["inputSchema"], invocation.sent, write=not tool.read_only
    )
    try:
        reply = await proceed(invocation)
    except asyncio.CancelledError:
        await record.cancel()
        raise
    return await record.end(reply)


async def announce(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    """A subclass's `execute` may run the body twice, or fail after its commit, so no record can share that commit."""
    transactional = tool.body.transactional and not tool.overrides_execute
    invocation.last_statement = await invocation.record.begin(transactional=transactional)
    return await proceed(invocation)


class CallRecord:
    """One call's record. A call's id ends at most once in the trail, so no path can record it twice."""

    def __init__(self, toolset: Toolset, call: Call, schema: JsonObject, sent: object, *, write: bool) -> None:
        self._toolset, self._call, self._schema, self._sent = toolset, call, schema, sent
        self._write = write
        # A request id won't do, since one chat request makes several calls.
        self._id = os.urandom(16).hex()
        self._arguments: JsonObject | None = None
        self._in_transaction = self._is_announced = False

    async def begin(self, *, transactional: bool) -> Callable[[Connection], None] | None:
        """Make sure that no write goes unrecorded, and return what the call's transaction must run to that end.

        A write that the record can't commit with is noted before it starts.
        """
        toolset, trail = self._toolset, self._toolset.store.audit
        self._arguments = recordable(self._call.arguments, self._schema)
        await toolset.store.ready()
        if not self._write:
            return None
        if transactional and toolset.has_tables and not toolset.external and toolset.store_url == toolset.database_url:
            self._in_transaction = True
            return lambda connection: trail.insert(connection, self._entry("ok"))
        await trail.append(self._entry(None))
        self._is_announced = True
        return None

    async def cancel(self) -> None:
        """An announced write may yet take effect, so its outcome stays unknown."""
        if not self._is_announced:
            await self.end(Reply(error=cancelled()))

    async def end(self, reply: Reply) -> Reply:
        """Record the outcome, and return the reply. A read that can't be recorded fails, so no data leaves unseen."""
        if reply.error is None and self._in_transaction:
            return reply
        task = asyncio.create_task(self._append("ok" if reply.error is None else reply.error.code))
        _writing.add(task)
        task.add_done_callback(_writing.discard)
        if await asyncio.shield(task) or reply.error is not None or self._write:
            return reply
        return Reply(error=Unavailable("The call could not be recorded in the audit trail; the server's log says why"))

    async def _append(self, outcome: str) -> bool:
        try:
            await self._toolset.store.ready()
            await self._toolset.store.audit.append(self._entry(outcome))
        except Exception as error:
            log.error(
                "request=%s outcome=%s is missing from the audit trail: %s", self._call.request_id, outcome, error
            )
            return False
        return True

    def _entry(self, outcome: str | None) -> Entry:
        from ..store.audit import Entry

        call, arguments = self._call, self._arguments
        if arguments is None:
            arguments = recordable(call.arguments or self._sent, self._schema)
        values: JsonObject = call.principal.known_values()
        if roles := call.principal.roles:
            values["roles"] = sorted(roles)
        return Entry(self._id, call.timestamp_ms, call.request_id, call.tool, call.caller, values, arguments, outcome)

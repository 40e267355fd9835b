"""A call's one transaction, and what every kind of body gets inside it: hooks, the timeout and the audit record."""

from __future__ import annotations

import asyncio
import copy
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from ..auth.policy import Policy
from ..bodies.protocol import Invocation, Proceed, Reply, Transaction
from ..call import SyncCall
from ..errors import TimedOut
from ..process.handler_threads import run_in_thread
from .hooks import Hook
from .served_tool import ServedTool

if TYPE_CHECKING:
    from sqlalchemy import Connection
    from sqlalchemy.orm import Session


async def transact(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    invocation.transaction = transaction = CallTransaction(invocation, tool.policy)
    return await transaction.serve(lambda: proceed(invocation), transactional=tool.body.transactional)


class CallTransaction(Transaction):
    """`record` writes the audit record of a success, as the last statement before the commit."""

    def __init__(self, invocation: Invocation, policy: Policy) -> None:
        self._invocation, self._toolset, self._call = invocation, invocation.toolset, invocation.call
        self._write, self._record = not invocation.read_only, invocation.last_statement
        typed_arguments = invocation.typed_arguments
        self._before = None if policy.before is None else Hook(policy.before, typed_arguments)
        self._after = None if policy.after is None else Hook(policy.after, typed_arguments)
        self._hooks = [hook for hook in (self._before, self._after) if hook is not None]
        self._seconds = policy.timeout
        self._timeout: asyncio.Timeout | None = None
        self._committed_late: Reply | None = None

    async def serve(self, body: Callable[[], Awaitable[Reply]], *, transactional: bool) -> Reply:
        """Run a body within the tool's timeout. One that opens no transaction gets one, if its hooks need it."""
        running = body() if transactional or not self._hooks else self.run_async(body)
        if self._seconds is None:
            return await running
        self._timeout = asyncio.timeout(self._seconds)
        self._invocation.deadline = time.monotonic() + self._seconds
        try:
            async with self._timeout:
                return await running
        except Exception:
            if not self._timeout.expired():
                raise
        if self._committed_late is not None:
            return self._committed_late
        raise self._timed_out()

    async def run(self, work: Callable[[Connection], Reply]) -> Reply:
        if any(hook.is_async for hook in self._hooks):
            return await self.run_async(lambda: self._call.session.run_sync(_on_connection, work))
        if self._hooks or self._seconds is not None:
            # Hooks need a session, and only a session's transaction can be ended from outside.
            return await self.run_in_thread(lambda call: _on_connection(call.session, work))

        def recorded(connection: Connection) -> Reply:
            reply = work(connection)
            if self._record is not None:
                self._record(connection)
            return reply

        return await self._toolset.database.run(recorded, self._call.principal, write=self._write)

    async def run_async(self, work: Callable[[], Awaitable[Reply]]) -> Reply:
        call, toolset = self._call, self._toolset
        session = toolset.database.session(call.principal, write=self._write) if toolset.has_tables else nullcontext()
        sessions = self._invocation.sessions
        async with session as sessions[False]:
            if self._before is not None:
                await self._before.run(self._invocation)
            reply = await work()
            if reply.error is not None:
                if toolset.has_tables:
                    await call.session.rollback()
                return reply
            if self._after is not None:
                await self._after.run(self._invocation, copy.deepcopy(reply.response))
            if self._record is not None:
                await call.session.run_sync(_on_connection, self._record)
            if self._timeout is not None:
                await self._stop_clock(self._timeout)
        return reply

    async def run_in_thread(self, work: Callable[[SyncCall], Reply]) -> Reply:
        call, reply = SyncCall.of(self._call), Reply()

        def steps() -> Reply:
            nonlocal reply
            if self._before is not None:
                self._before.run_sync(call)
            reply = work(call)
            if self._after is not None:
                self._after.run_sync(call, copy.deepcopy(reply.response))
            if self._record is not None:
                _on_connection(call.session, self._record)
            return reply

        if not self._toolset.has_tables:
            return await run_in_thread(self._call, steps)

        from ..db.cancelling import CancellableTransaction

        database, transaction = self._toolset.database, CancellableTransaction()

        def steps_in_transaction() -> Reply:
            with transaction.guarding(
                database.sync_session(call.principal, write=self._write)
            ) as self._invocation.sessions[True]:
                return steps()

        try:
            return await run_in_thread(self._call, steps_in_transaction)
        except asyncio.CancelledError:
            if await transaction.cancel():
                self._committed_late = reply
            raise

    async def _stop_clock(self, timeout: asyncio.Timeout) -> None:
        """The commit is next, and is never cut short, since its outcome would be unknown."""
        if self._toolset.has_tables:
            await self._call.session.flush()
        # A handler may have blocked the event loop, or swallowed its cancellation.
        if timeout.expired() or asyncio.get_running_loop().time() >= (timeout.when() or 0):
            raise self._timed_out()
        timeout.reschedule(None)

    def _timed_out(self) -> TimedOut:
        message = f"{self._call.tool} was stopped after {self._seconds:g} s"
        if self._write:
            message += ". Its database changes were rolled back, but anything else that it did may have taken effect"
        return TimedOut(message, retryable=not self._write)


def _on_connection(session: Session, work: Callable[[Connection], Any]) -> Any:
    """Run Toolspec's own statements in a session's transaction. They carry their own limit to the caller's rows."""
    from ..db.scoped import unguarded

    session.flush()
    try:
        with unguarded(session) as connection:
            return work(connection)
    finally:
        session.expire_all()  # What a hook loaded before may have changed.

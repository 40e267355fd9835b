"""A call's one transaction, and what every kind of body gets inside it: hooks, the timeout and the audit record."""

from __future__ import annotations

import asyncio
import copy
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, nullcontext, suppress
from typing import TYPE_CHECKING

from ..auth.policy import Policy
from ..bodies.protocol import Invocation, Proceed, Reply, Transaction
from ..call import SyncCall
from ..errors import TimedOut
from ..process.handler_threads import run_in_thread
from .hooks import Hook
from .served_tool import ServedTool

if TYPE_CHECKING:
    from ..db import transaction as db
    from ..db.connection import Connection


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
        self._transaction: db.Transaction | None = None

    async def serve(self, body: Callable[[], Awaitable[Reply]], *, transactional: bool) -> Reply:
        """Run a body within the tool's timeout. One that opens no transaction gets one, if its hooks need it."""
        running = body() if transactional or not self._hooks else self.run_async(body, needs_session=False)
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
        raise self._timed_out()

    async def run(self, work: Callable[[Connection], Reply]) -> Reply:
        async def body() -> Reply:
            assert self._transaction is not None
            is_last = self._after is None and self._record is None and self._seconds is None
            return await self._transaction.run(work, commit=is_last)

        return await self.run_async(body, needs_session=False)

    async def run_async(self, work: Callable[[], Awaitable[Reply]], *, needs_session: bool = True) -> Reply:
        toolset, record, reply = self._toolset, self._record, Reply()
        if toolset.has_tables:
            self._transaction = toolset.database.transaction(
                self._call.principal, write=self._write, repeatable_read=needs_session
            )
        with suppress(_Failed), ExitStack() as ending:
            ending.callback(self._invocation.sessions.clear)
            async with self._transaction or nullcontext() as transaction:
                if transaction is not None and (needs_session or self._hooks):
                    self._invocation.sessions[False] = transaction.session
                    self._invocation.sessions[True] = transaction.sync_session
                if self._before is not None:
                    await self._before.run(self._invocation)
                reply = await work()
                if reply.error is not None:
                    raise _Failed
                if self._after is not None:
                    await self._after.run(self._invocation, copy.deepcopy(reply.response))
                if transaction is not None and record is not None:
                    await transaction.run(lambda connection: record(connection.sqlalchemy()))
                if self._timeout is not None:
                    await self._stop_clock(self._timeout)
        return reply

    async def run_in_thread(self, work: Callable[[SyncCall], Reply]) -> Reply:
        call = SyncCall.of(self._call)
        return await self.run_async(
            lambda: run_in_thread(self._call, lambda: work(call), tenants=self._toolset.tenants)
        )

    async def _stop_clock(self, timeout: asyncio.Timeout) -> None:
        """The commit is next, and is never cut short, since its outcome would be unknown."""
        # A handler may have blocked the event loop, or swallowed its cancellation.
        if timeout.expired() or asyncio.get_running_loop().time() >= (timeout.when() or 0):
            raise self._timed_out()
        timeout.reschedule(None)

    def _timed_out(self) -> TimedOut:
        message = f"{self._call.tool} was stopped after {self._seconds:g} s"
        if self._write:
            message += ". Its database changes were rolled back, but anything else that it did may have taken effect"
        return TimedOut(message, retryable=not self._write)


class _Failed(Exception):
    """Rolls back the transaction of a body whose reply is an error."""

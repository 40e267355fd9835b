"""A call's one transaction, which its hooks, steps, nested calls, audit record and key all join; and its timeout."""

from __future__ import annotations

import asyncio
import logging
import time
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import TYPE_CHECKING

from ..bodies.protocol import Invocation, Proceed, Reply
from ..errors import TimedOut, ToolError
from .served_tool import ServedTool
from .storing import write_to_store

if TYPE_CHECKING:
    from ..db.transaction import Transaction

log = logging.getLogger("toolspec")


async def transact(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    """Commit only a success. A nested call gets a savepoint, since its caller may catch its failure and go on."""
    parent, reply = invocation.parent, None
    if parent is None and tool.may_nest_store_writes:
        await tool.toolset.store.ready()  # Later, making its tables might wait for this transaction.
    invocation.commits_at_once = not (parent or tool.may_nest or tool.policy.timeout)
    transaction = None
    try:
        async with _begin(tool, invocation) as transaction:
            invocation.transaction, invocation.in_transaction = transaction, True
            if invocation.after_begin and not invocation.commits_at_once:
                await transaction.run(invocation.begin)
            reply = await proceed(invocation)
            if reply.error is not None:
                raise reply.error
            if invocation.before_commit and not invocation.commits_at_once:
                await transaction.run(partial(invocation.finish, reply), commit=parent is None)
    except BaseException as raised:
        invocation.in_transaction = False
        invocation.is_committed = transaction is not None and transaction.is_committed
        if not invocation.is_committed:
            await _after_rollback(invocation)
        if reply is None or raised is not reply.error:
            raise
    else:
        invocation.in_transaction, invocation.is_committed = False, parent is None
        if parent is not None:
            parent.after_rollback += invocation.after_rollback
    return reply


def _begin(tool: ServedTool, invocation: Invocation) -> AbstractAsyncContextManager[Transaction]:
    principal, write = invocation.call.principal, not invocation.read_only
    if invocation.parent is not None:
        return invocation.parent.transaction.savepoint(principal, write=write)
    # A handler may write what it worked out from an earlier read, and so lose another call's update.
    return tool.toolset.database.transaction(principal, write=write, repeatable_read=tool.reaches_handler)


async def _after_rollback(invocation: Invocation) -> None:
    if invocation.record is not None:
        invocation.record.roll_back_steps()
    while invocation.after_rollback:
        try:
            await write_to_store(invocation, invocation.after_rollback.pop(0))
        except ToolError as error:
            log.warning("request=%s a step's record was rolled back with it: %s", invocation.call.request_id, error)


async def limit_time(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    """The commit is outside the limit, since one that was cut short would have an unknown outcome."""
    seconds = tool.policy.timeout or 0
    deadline = time.monotonic() + seconds
    invocation.deadline = min(deadline, invocation.deadline or deadline)
    timeout = asyncio.timeout(seconds)
    try:
        async with timeout:
            reply = await proceed(invocation)
            if tool.runs_code and invocation.in_transaction:
                await invocation.transaction.session.flush()
        # A handler may have blocked the event loop, or swallowed its cancellation.
        if not (tool.runs_code and (timeout.expired() or time.monotonic() >= deadline)):
            return reply
    except Exception:
        if not timeout.expired():
            raise
    message = f"{tool.tool_name} was stopped after {seconds:g} s"
    if not invocation.read_only:
        message += ". Its database changes were rolled back, but anything else that it did may have taken effect"
    raise TimedOut(message, retryable=invocation.read_only)

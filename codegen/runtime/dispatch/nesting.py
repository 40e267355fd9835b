"""Calls that are made from inside another: by a step, by `call.tool`, or through the package's own client."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Mapping
from contextlib import nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from ..auth.confirmation import approved
from ..bodies.protocol import Invocation, Proceed, Reply
from ..errors import ToolError
from ..process import background
from .once import digest
from .served_tool import ServedTool

MAX_DEPTH = 16

_current: ContextVar[Nest | None] = ContextVar("toolspec_nest", default=None)


async def enclose(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    """Have the calls that the body and the hooks make join this one. None of them outlasts its transaction."""
    outer = _current.get() if invocation.parent else None
    nest = Nest(tool, invocation, 0 if outer is None else outer.depth + 1)
    invocation.run_nested, token = nest.call_tool, _current.set(nest)
    try:
        return await proceed(invocation)
    except asyncio.CancelledError:
        nest.cancelled.set()
        for task in nest.running.values():
            task.cancel()
        raise
    finally:
        _current.reset(token)
        invocation.run_nested = None
        if nest.running:
            await asyncio.wait(list(nest.running))


def enclosing(tool: ServedTool) -> Nest | None:
    """Where a new call of this tool belongs, if it is made from inside another."""
    nest = _current.get()
    if nest is None or nest.invocation.toolset is not tool.toolset:
        return None
    # An `async def` that makes a blocking call holds up the loop, on which alone its transaction can be used.
    if background.blocked_loop.get() is nest.invocation.loop:
        return None
    # A task that a handler left running is on its own, but the thread of a cancelled one must commit nothing more.
    return nest if nest.invocation.run_nested is not None or nest.cancelled.is_set() else None


@dataclass
class Nest:
    """The calls inside one call."""

    tool: ServedTool
    invocation: Invocation
    depth: int
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    running: dict[asyncio.Future[None], asyncio.Task[Any]] = field(default_factory=dict)
    """The task of each nested call, under a future that is done when that call has ended."""
    counts: Counter[str] = field(default_factory=Counter)
    cancelled: asyncio.Event = field(default_factory=asyncio.Event)

    async def call_tool(self, name: str, arguments: Mapping[str, object]) -> Any:
        call, tool, parameter = self.invocation.call, self.tool.sibling(name), self.tool.toolset.session_parameter
        if parameter is not None and call.session_id is not None:
            arguments = {parameter: call.session_id, **arguments}
        token = _current.set(self)
        try:
            confirm = approved if self.tool.policy.confirm else None
            outcome = await tool.dispatch(arguments, caller=call.principal, confirm=confirm)
        finally:
            _current.reset(token)
        if outcome.error is not None:
            raise outcome.error
        return outcome.result

    async def join(self, tool: ServedTool, serve: Proceed, nested: Invocation) -> Reply:
        """Serve a nested call on the outer one's event loop. A blocking client comes from another."""
        joined, loop = self._join(tool, serve, nested), self.invocation.loop
        return await (
            joined if nested.loop is loop else asyncio.wrap_future(asyncio.run_coroutine_threadsafe(joined, loop))
        )

    async def _join(self, tool: ServedTool, serve: Proceed, nested: Invocation) -> Reply:
        outer, call, task = self.invocation, nested.call, asyncio.current_task()
        if outer.run_nested is None or task is None:
            return Reply(
                error=ToolError(f"{self.tool.tool_name} has ended, so {call.tool} was not run", code="cancelled")
            )
        if self.depth >= MAX_DEPTH:
            return Reply(
                error=ToolError(f"Calls are nested more than {MAX_DEPTH} deep at {call.tool}", code="too_deep")
            )
        nested.parent, nested.loop, nested.deadline = outer, outer.loop, outer.deadline
        call.request_id = outer.call.request_id
        self.counts[tool.tool_name] += 1
        if outer.call.idempotency_key is not None:
            call.idempotency_key = digest(outer.call.idempotency_key, tool.tool_name, self.counts[tool.tool_name])
        # Savepoints can't overlap, so the calls that may use the transaction take turns.
        is_apart = not outer.in_transaction or (
            nested.read_only and not tool.needs_transaction and not tool.policy.rate
        )
        ended = outer.loop.create_future()
        self.running[ended] = task
        # Code that runs around the nested body, as a session store's does, must not wait for this call's own turn.
        token = _current.set(replace(self, turn=asyncio.Lock()))
        try:
            async with nullcontext() if is_apart else self.turn:
                reply = await serve(nested)
            outer.nested_error = reply.error
            return reply
        finally:
            _current.reset(token)
            del self.running[ended]
            ended.set_result(None)

"""Use the store from a call that may be inside another's transaction."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from ..bodies.protocol import Invocation
from .served_tool import ServedTool

if TYPE_CHECKING:
    from ..db.connection import Connection
    from ..db.transaction import Transaction

T = TypeVar("T")


def commits_with_store(tool: ServedTool, invocation: Invocation) -> bool:
    """Whether a row of the store can be in the commit of this call's write.

    A subclass's `execute` may run the body twice, or fail after its commit.
    """
    is_one_commit = tool.needs_transaction and not invocation.read_only and not tool.overrides_execute
    return is_one_commit and tool.toolset.store.is_beside_tables


async def write_to_store(invocation: Invocation, work: Callable[[Connection], T]) -> T:
    """Make a write that lasts, whatever becomes of the calls around this one."""
    parent, blocking = invocation.parent, _blocking_transaction(invocation)
    if parent is None or blocking is None:
        return await invocation.toolset.store.run(work, write=True, caller=invocation.call.principal)
    result = await blocking.run(work)
    parent.after_rollback.append(work)
    return result


async def read_store(invocation: Invocation, work: Callable[[Connection], T]) -> T:
    if (blocking := _blocking_transaction(invocation)) is not None:
        return await blocking.run(work)
    return await invocation.toolset.store.run(work, write=False, caller=invocation.call.principal)


def _blocking_transaction(invocation: Invocation) -> Transaction | None:
    """The transaction around a nested call, if a second connection that writes to the store would wait for it."""
    root, toolset = invocation, invocation.toolset
    while root.parent is not None:
        root = root.parent
    if root is invocation or root.read_only or not root.in_transaction or not root.transaction.has_begun:
        return None
    return root.transaction if toolset.database.has_one_writer and toolset.store.is_beside_tables else None

"""What the dispatcher asks of a body, and what it gives one."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from ..auth.confirmation import Confirm
from ..call import Call, Progress, SyncCall
from ..data import to_data
from ..errors import ToolError
from ..toolset import Toolset
from ..values.content import Content, File, split_content
from ..values.results import sendable

if TYPE_CHECKING:
    from mcp_types import CallToolResult
    from sqlalchemy import Connection


@dataclass(slots=True, kw_only=True, eq=False)
class Invocation:
    """A call on its way through the middleware. By the time a body gets it, its arguments are valid."""

    call: Call
    toolset: Toolset
    read_only: bool
    sent: object
    """The arguments as they came."""
    confirm: Confirm = None
    progress: Progress | None = None
    typed_arguments: Callable[[], Any]
    """Builds the tool's input model from `call.arguments`."""
    respond: Callable[[object], object]
    """Puts JSON data in the envelope and checks it. A body calls this before it commits, so an error keeps nothing."""
    bytes_are_a_file: bool = False
    """Whether a result of bytes is content, as a resource's is, and not UTF-8 text."""
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)
    deadline: float | None = None
    """When the tool's `timeout` ends the call, by `time.monotonic`."""
    may_see_all_rows: bool = False
    transaction: Transaction = field(init=False)
    sessions: dict[bool, Any] = field(default_factory=dict)
    record: Any = None
    last_statement: Callable[[Connection], None] | None = None

    def session(self, *, blocking: bool) -> Any:
        if not self.toolset.has_tables:
            raise RuntimeError("this call has no database session: the spec declares no tables")
        if self.sessions.get(blocking) is None:
            raise RuntimeError(
                "call.session exists only inside a handler. A session store's `join` and `record` run outside "
                "the call's transaction, so they need a connection of their own"
            )
        return self.sessions[blocking]

    def reply(self, result: object, *, enveloped: bool = True) -> Reply:
        """`respond` for any Python value, which may be content or have content beside it."""
        data, content = split_content(File(result) if self.bytes_are_a_file and isinstance(result, bytes) else result)
        response = self.respond(to_data(data)) if enveloped else sendable(to_data(data))
        if not content:
            return Reply(response)
        sendable([response, content])
        return Reply(content if response is None else response, content=content)


class OutputMismatch(TypeError):
    """What `respond` raises for a response that breaks the tool's output schema."""

    def __init__(self, reason: str, response: object) -> None:
        super().__init__(f"the result breaks the output schema: {reason}")
        self.response = response


@dataclass(frozen=True, slots=True)
class Reply:
    """What a body gives back."""

    response: Any = None
    relayed: CallToolResult | None = None
    """An upstream's result, which an MCP client gets whole."""
    error: ToolError | None = None
    """The failure that `relayed` stands for. Any other failure is raised."""
    content: Content | None = None
    """Pictures, files and text beside the response. Where they are the whole result, they are the response too."""


Proceed = Callable[[Invocation], Awaitable[Reply]]
"""What a middleware calls to run the rest of the list, and then the body."""


class Transaction(ABC):
    """A body's way to the database. It calls one of these methods once, and the reply is committed or rolled back.

    The tool's hooks, its timeout and the audit record are all dealt with in there.
    """

    @abstractmethod
    async def run(self, work: Callable[[Any], Reply]) -> Reply:
        """For generated statements. `work` is run again if its connection was dead, so it may touch nothing else."""

    @abstractmethod
    async def run_async(self, work: Callable[[], Awaitable[Reply]]) -> Reply:
        """For async code, which finds the transaction in `call.session`."""

    @abstractmethod
    async def run_in_thread(self, work: Callable[[SyncCall], Reply]) -> Reply:
        """For blocking code, which finds the transaction in the `session` of the call that it is given."""


class Body(ABC):
    """What a tool does. Importing a body's module must stay cheap, since a server does so to list its tools."""

    streams: ClassVar[bool] = True
    """Whether a call may send progress, or anything else, before its result."""
    transactional: ClassVar[bool] = False
    """Whether the body does its work through `invocation.transaction`."""
    may_return_rows: ClassVar[bool] = False
    """Whether its result may hold whole rows of the tables, which are then cut down to the output schema."""

    @property
    def blocks(self) -> bool:
        """Whether that work is blocking code, beside which no async hook can run."""
        return False

    @abstractmethod
    async def run(self, invocation: Invocation) -> Reply: ...

    def check_setup(self, toolset: Toolset) -> None:  # noqa: B027 - most bodies need nothing
        """Raise SetupError if no call could ever work. Servers ask at start-up."""

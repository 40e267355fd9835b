"""What the dispatcher asks of a body, and what it gives one."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from ..auth.confirmation import Confirm
from ..call import Call, Progress, SyncCall
from ..data import to_data
from ..errors import ToolError
from ..process.handler_threads import run_in_thread
from ..toolset import Toolset
from ..values.content import Content, File, split_content
from ..values.results import sendable

if TYPE_CHECKING:
    from mcp_types import CallToolResult

    from ..db.connection import Connection
    from ..db.transaction import Transaction
    from ..dispatch.records import CallRecord

T = TypeVar("T")

UNWRAPPED = object()


@dataclass(slots=True, eq=False)
class Effect:
    """A write outside the transaction, as a request to an API is."""

    name: str
    is_certain: bool = False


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
    to_response: Callable[[Invocation, object], object]
    bytes_are_a_file: bool = False
    """Whether a result of bytes is content, as a resource's is, and not UTF-8 text."""
    keeps_bytes: bool = False
    """Whether the output schema may ask for the base64 of bytes."""
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)
    deadline: float | None = None
    """When the tool's `timeout` ends the call, by `time.monotonic`."""
    may_see_all_rows: bool = False
    transaction: Transaction = field(init=False)
    """The call's transaction, or a savepoint in that of its parent. Only a body that is `transactional` may use it."""
    in_transaction: bool = False
    commits_at_once: bool = False
    """Whether the body's one `run` is all of the transaction, and so begins and commits it too."""

    # What the middleware pass on to each other.
    parent: Invocation | None = None
    """The call from inside which this one was made."""
    run_nested: Callable[[str, Mapping[str, object]], Awaitable[Any]] | None = None
    """Set while the call may make others."""
    nested_error: ToolError | None = None
    """How the latest of those failed."""
    step: str | None = None
    """The step that is running."""
    result: object = UNWRAPPED
    """What the envelope was put around."""
    effects: list[Effect] = field(default_factory=list)
    """What this call, and those inside it, have done that no rollback undoes."""
    own_effect: Effect | None = None
    after_begin: list[Callable[[Connection], None]] = field(default_factory=list)
    before_commit: list[Callable[[Connection, Reply], None]] = field(default_factory=list)
    after_rollback: list[Callable[[Connection], object]] = field(default_factory=list)
    """Writes to the store that had to join the transaction, and must last even if it doesn't."""
    is_committed: bool = False
    key: tuple[str, str] | None = None
    """For `once`: the digests of the key and of the arguments."""
    record: CallRecord | None = None

    def session(self, *, blocking: bool) -> Any:
        if not self.toolset.has_tables:
            raise RuntimeError("this call has no database session: the spec declares no tables")
        if not self.in_transaction:
            raise RuntimeError(
                "call.session exists only inside a handler. A session store's `join` and `record` run outside "
                "the call's transaction, so they need a connection of their own"
            )
        return self.transaction.sync_session if blocking else self.transaction.session

    async def call_tool(self, name: str, arguments: Mapping[str, object]) -> Any:
        """Another tool's result, without the envelope. It runs as the same caller, in this call's transaction."""
        if self.run_nested is None:
            raise RuntimeError("call.tool(…) works only inside a handler or a hook, until it returns")
        return await self.run_nested(name, arguments)

    async def run(self, work: Callable[[Connection], Reply]) -> Reply:
        """Run a body's statements. `work` is run again if its connection was dead, so it may touch nothing else."""

        def whole(connection: Connection) -> Reply:
            self.begin(connection)
            reply = work(connection)
            self.finish(reply, connection)
            return reply

        return await self.transaction.run(whole if self.commits_at_once else work, commit=self.commits_at_once)

    def begin(self, connection: Connection) -> None:
        for work in self.after_begin:
            work(connection)

    def finish(self, reply: Reply, connection: Connection) -> None:
        for work in self.before_commit:
            work(connection, reply)

    async def run_in_thread(self, work: Callable[[SyncCall], T]) -> T:
        """Run a plain handler or hook."""
        call, is_nested = SyncCall.of(self.call), self.parent is not None
        return await run_in_thread(self.call, lambda: work(call), nested=is_nested, tenants=self.toolset.tenants)

    def respond(self, result: object) -> object:
        """Put JSON data in the envelope, and check it. This comes before the commit, so an error keeps nothing."""
        return self.to_response(self, result)

    def reply(self, result: object, *, enveloped: bool = True) -> Reply:
        """`respond` for any Python value, which may be content or have content beside it."""
        data, content = split_content(File(result) if self.bytes_are_a_file and isinstance(result, bytes) else result)
        response = self.respond(to_data(data, self.keeps_bytes)) if enveloped else sendable(to_data(data))
        if not content:
            return Reply(response)
        sendable([response, content])
        return Reply(content if response is None else response, content=content)


class OutputMismatch(TypeError):
    """What `respond` raises for a response that breaks the tool's output schema."""

    def __init__(self, reason: str, response: object) -> None:
        super().__init__(f"the result breaks the output schema: {reason}")
        self.response = response


@dataclass(slots=True)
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


class Body(ABC):
    """What a tool does. Importing a body's module must stay cheap, since a server does so to list its tools."""

    streams: ClassVar[bool] = True
    """Whether a call may send progress, or anything else, before its result."""
    transactional: ClassVar[bool] = False
    """Whether the body does its work in the call's transaction."""
    may_return_rows: ClassVar[bool] = False
    """Whether its result may hold whole rows of the tables, which are then cut down to the output schema."""
    gives_finite_numbers: ClassVar[bool] = False
    """Whether its result never holds NaN or an infinity, and so need not be searched for them."""
    runs_handler: ClassVar[bool] = False
    """Whether it runs the project's own Python, which may call other tools."""

    @property
    def called(self) -> Sequence[str]:
        """The tools that it is known to call."""
        return ()

    def sends(self, path: Sequence[str | int]) -> bool:
        """Whether the value at this path of the arguments goes, as it is, to another system."""
        return False

    @abstractmethod
    async def run(self, invocation: Invocation) -> Reply: ...

    def check_setup(self, toolset: Toolset) -> None:  # noqa: B027 - most bodies need nothing
        """Raise SetupError if no call could ever work. Servers ask at start-up."""

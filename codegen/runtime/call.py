"""What a tool's body knows about the call that it serves."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from .auth.principal import Principal
from .data import JsonObject
from .errors import ToolError

if TYPE_CHECKING:
    import sqlmodel
    from sqlmodel.ext.asyncio.session import AsyncSession

Progress = Callable[[float, float | None, str | None], Awaitable[None]]
S = TypeVar("S", "AsyncSession", "sqlmodel.Session")

ALL_ROWS = "all_rows"


def new_request_id() -> str:
    return os.urandom(8).hex()


class Dispatcher(Protocol):
    """What a call gets from the dispatcher that serves it."""

    loop: asyncio.AbstractEventLoop
    progress: Progress | None
    may_see_all_rows: bool

    def session(self, *, blocking: bool) -> Any: ...

    async def call_tool(self, name: str, arguments: Mapping[str, object]) -> Any: ...


class CallTool(str):
    """`call.tool` is the name of the tool that is running. `call.tool("get_order", id=7)` calls another."""

    run: Callable[[str, Mapping[str, object]], Any]

    def __call__(self, name: str, /, **arguments: object) -> Any:
        """The tool's result, without the envelope. Raises ToolError. In an `async def`, await it."""
        return self.run(name, arguments)

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


class _ToolField:
    """A field that is given a name, and reads as a `CallTool`."""

    def __get__(self, call: _Call[Any] | None, _: object) -> CallTool:
        if call is None:
            raise AttributeError("tool")  # This is how a dataclass learns that the field has no default.
        tool = CallTool(call.tool_name)
        tool.run = call._call_tool
        return tool

    def __set__(self, call: _Call[Any], name: str) -> None:
        call.tool_name = str(name)


@dataclass(kw_only=True)
class _Call(Generic[S]):
    tool: _ToolField = _ToolField()
    tool_name: str = field(init=False, repr=False)
    arguments: JsonObject = field(default_factory=dict)
    principal: Principal = field(default_factory=Principal)
    request_id: str = field(default_factory=new_request_id)
    timestamp_ms: int = field(default_factory=lambda: time.time_ns() // 1_000_000)
    session_id: str | None = None
    idempotency_key: str | None = None
    """A key to send to another system. It is the same on each retry of a `once` tool, and differs for each step."""
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    dispatcher: Dispatcher | None = field(default=None, repr=False, compare=False)

    @property
    def caller(self) -> str | None:
        """The principal's subject."""
        return self.principal.subject

    @property
    def session(self) -> S:
        """The call's one transaction, limited to the caller's rows. It is committed when the handler returns."""
        session: S = self._dispatcher().session(blocking=isinstance(self, SyncCall))
        return session

    @contextmanager
    def all_rows(self) -> Iterator[None]:
        """Lift the limit to the caller's rows, for what is read or flushed inside the block."""
        if not self._dispatcher().may_see_all_rows:
            raise RuntimeError(f"{self.tool} reaches other users' rows, so its spec must say `all_rows: true`")
        info = self.session.info
        before, info[ALL_ROWS] = info.get(ALL_ROWS), True
        try:
            yield
        finally:
            info[ALL_ROWS] = before

    def _call_tool(self, name: str, arguments: Mapping[str, object]) -> Any:
        return self._dispatcher().call_tool(name, arguments)

    async def _report(self, progress: float, total: float | None, message: str | None) -> None:
        if self.dispatcher is not None and self.dispatcher.progress is not None:
            await self.dispatcher.progress(progress, total, message)

    def _dispatcher(self) -> Dispatcher:
        if self.dispatcher is None:
            raise RuntimeError(f"This call of {self.tool} is not being served")
        return self.dispatcher


@dataclass(kw_only=True)
class Call(_Call["AsyncSession"]):
    """The second argument of an `async def` handler."""

    async def report_progress(self, progress: float, total: float | None = None, message: str | None = None) -> None:
        await self._report(progress, total, message)


@dataclass(kw_only=True)
class SyncCall(_Call["sqlmodel.Session"]):
    """The second argument of a plain `def` handler, which runs in a worker thread."""

    @classmethod
    def of(cls, call: Call) -> SyncCall:
        return cls(**{each.name: getattr(call, each.name) for each in fields(call) if each.init})

    def report_progress(self, progress: float, total: float | None = None, message: str | None = None) -> None:
        if self.dispatcher is not None and self.dispatcher.progress is not None:
            asyncio.run_coroutine_threadsafe(self._report(progress, total, message), self.dispatcher.loop).result()

    def _call_tool(self, name: str, arguments: Mapping[str, object]) -> Any:
        return asyncio.run_coroutine_threadsafe(super()._call_tool(name, arguments), self._dispatcher().loop).result()


@dataclass(frozen=True)
class Session:
    """On whose behalf, and in which session, a registry's `ToolFn` is called."""

    id: str | None = None
    caller: Principal | str | None = None


class SessionStore(Protocol):
    """What a spec's `sessions.store` names."""

    async def join(self, call: Call, session_id: str | None) -> str:
        """The id of the session that this call belongs to. Runs before the body, and may raise ToolError."""

    async def record(self, call: Call, error: ToolError | None) -> None:
        """Note how the call ended."""

"""What a tool's body knows about the call that it serves."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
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


class Dispatcher(Protocol):
    """What a call gets from the dispatcher that serves it."""

    loop: asyncio.AbstractEventLoop
    progress: Progress | None
    may_see_all_rows: bool

    def session(self, *, blocking: bool) -> Any: ...


@dataclass(kw_only=True)
class _Call(Generic[S]):
    tool: str
    arguments: JsonObject = field(default_factory=dict)
    principal: Principal = field(default_factory=Principal)
    request_id: str = field(default_factory=lambda: os.urandom(8).hex())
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

    def _set_subject(self, subject: str | None) -> None:
        if subject != self.principal.subject:
            self.principal = replace(self.principal, subject=subject)

    @property
    def _deadline(self) -> float | None:
        return getattr(self.dispatcher, "deadline", None)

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
        return cls(**{each.name: getattr(call, each.name) for each in fields(call)})

    def report_progress(self, progress: float, total: float | None = None, message: str | None = None) -> None:
        if self.dispatcher is not None and self.dispatcher.progress is not None:
            asyncio.run_coroutine_threadsafe(self._report(progress, total, message), self.dispatcher.loop).result()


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

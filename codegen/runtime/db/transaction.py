"""A call's one transaction, which finished statements, a handler's session and nested calls all join."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Protocol, TypeVar

from ..auth.principal import Principal
from ..errors import Forbidden, ToolError
from ..process.waiting import defer_cancellation, done, spawn, uninterrupted
from .connection import Connection, Part

if TYPE_CHECKING:
    from sqlmodel import Session
    from sqlmodel.ext.asyncio.session import AsyncSession

T = TypeVar("T")
Caller = Principal | str | None


class Source(Protocol):
    """What a transaction needs of its database."""

    def translate(self, error: BaseException, *, is_checked: bool) -> ToolError | None: ...

    def settings(self, caller: Caller) -> tuple[tuple[str, str], ...]: ...

    def caller_rows(self, caller: Caller) -> Callable[[Connection], None] | None: ...

    def is_new(self, caller: Caller) -> bool: ...

    def remember(self, caller: Caller) -> None: ...

    def open_session(self, connection: Connection, part: Part, caller: Caller, *, write: bool) -> Session: ...


class Transaction:
    """It is committed as its block ends, unless that raises or is cancelled. Its first statement takes a connection.

    A commit is never cut short. Once a cancellation has left the block, the transaction has been committed already or
    never will be, even if a handler's thread runs on.
    """

    def __init__(self, source: Source, connection: Connection, caller: Caller, *, write: bool) -> None:
        self._source, self._connection, self._caller, self._write = source, connection, caller, write
        self._part = Part(source.caller_rows(caller) if connection.begin.write else None)
        self._session: Session | None = None
        self._async_session: AsyncSession | None = None
        connection.enter(self._part)

    @property
    def has_begun(self) -> bool:
        """Whether it holds a connection."""
        return self._connection.has_place

    @property
    def is_committed(self) -> bool:
        return self._connection.is_committed

    @property
    def sync_session(self) -> Session:
        """A session that is confined to the caller's rows, for a thread."""
        if self._session is None:
            self._session = self._source.open_session(self._connection, self._part, self._caller, write=self._write)
        return self._session

    @property
    def session(self) -> AsyncSession:
        """The same session, for the event loop."""
        if self._async_session is None:
            from sqlmodel.ext.asyncio.session import AsyncSession

            self._async_session = AsyncSession(sync_session_class=lambda **_: self.sync_session)  # type: ignore[arg-type]
        return self._async_session

    async def run(self, work: Callable[[Connection], T], *, commit: bool = False) -> T:
        """Run blocking-style code without blocking the loop. With `commit`, nothing may follow in this transaction."""
        connection = self._connection
        # This saves a second hop to a greenlet or a thread, during which the locks would be held.
        commits_at_once = commit and self._session is None

        def steps(_: object) -> T:
            value = work(connection)
            if commits_at_once and connection.is_outermost(self._part):
                self._add_new_caller()
                connection.commit()
            return value

        try:
            if self._session is not None:
                await spawn(self._session.flush)
            return await spawn(connection.use, steps)
        except Exception as error:
            raise self._source.translate(error, is_checked=False) or error from error.__cause__
        finally:
            if self._session is not None and connection.begin.write:
                self._session.expire_all()  # What a hook has loaded may have changed.

    @asynccontextmanager
    async def savepoint(self, caller: Caller, *, write: bool) -> AsyncIterator[Transaction]:
        """For a nested call, which has a session of its own. If it fails, only its own changes are rolled back."""
        if self._source.settings(caller) != self._connection.begin.settings:
            raise Forbidden("Under `row_security`, a call can't make another call as a different caller")
        try:
            if self._session is not None:
                await spawn(self._session.flush)
            sent, inner = (
                self._connection.statements_sent,
                Transaction(self._source, self._connection, caller, write=write),
            )
            try:
                yield inner
                await spawn(inner._end_session)
                await spawn(lambda: self._connection.leave(inner._part, keep=True))
            except BaseException:
                await spawn(inner._undo)
                raise
            if write and self._session is not None and self._connection.statements_sent > sent:
                from .session import reload

                await spawn(reload, self._session)
        except Exception as error:
            raise self._source.translate(error, is_checked=False) or error from error.__cause__

    async def __aenter__(self) -> Transaction:
        return self

    async def __aexit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        connection = self._connection
        try:
            if error is None and not connection.is_committed:
                if self._session is not None or self._source.is_new(self._caller):
                    await spawn(self._finish)
                if connection.has_something_to_commit:
                    await spawn(connection.commit)
                connection.is_committed = True
            # Waiting for the rollback keeps the next call from opening a second connection meanwhile.
            is_cancelled = error is not None and not isinstance(error, Exception)
            if not is_cancelled and connection.is_at_rest_in_transaction and connection.engine.can_wait_on_loop():
                await spawn(connection.roll_back)
        except Exception as failure:
            self._end(failure)
            raise
        finally:
            if (commit := connection.abandon()) is not None and not commit.done():
                await uninterrupted(done(commit))
        self._end(error)

    def __enter__(self) -> Transaction:
        """For blocking code, which uses `sync_session`."""
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        try:
            if error is None:
                self._finish()
                self._connection.commit()
        except Exception as failure:
            self._end(failure)
            raise
        finally:
            self._connection.abandon()
        self._end(error)

    def _end(self, error: BaseException | None) -> None:
        if error is None:
            self._source.remember(self._caller)
        elif (translated := self._source.translate(error, is_checked=False)) is not None:
            raise translated from None

    def _finish(self) -> None:
        self._end_session()
        self._add_new_caller()

    def _add_new_caller(self) -> None:
        if not self._part.is_open and self._part.opening is not None and self._source.is_new(self._caller):
            self._connection.open()

    def _undo(self) -> None:
        defer_cancellation()
        self._connection.leave(self._part, keep=False, may_be_running=self._session is not None)

    def _end_session(self) -> None:
        if self._session is not None:
            self._session.commit()  # This flushes and checks. Only the connection can commit.
            self._session.close()

"""A call's connection: taken from the pool by its first statement, and used by one thread or task at a time."""

from __future__ import annotations

import contextvars
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from greenlet import getcurrent

from ..errors import ToolError
from ..process.fair_queue import Share
from ..process.waiting import defer_cancellation, is_on_loop, result
from ..values.results import large_result_turn
from . import failures
from .engines.base.connections import Begin, Link, Query, Status
from .engines.base.errors import Kind
from .pool import Pool
from .statement import Result, timed_out

if TYPE_CHECKING:
    import sqlalchemy as sa

T = TypeVar("T")

# However long a call has queued, its first statement gets this part of its time.
_LEAST_PART = 0.1
_ENDED = failures.cancelled()


class Source(Protocol):
    """What a connection needs of its database."""

    pool: Pool

    def prepare(self) -> None: ...

    def translate(self, error: BaseException, *, is_checked: bool) -> ToolError | None: ...

    def sqlalchemy(self, connection: Connection) -> sa.Connection: ...


@dataclass(eq=False)
class Part:
    """A stretch of the transaction that can be rolled back by itself. Nothing is sent for it before a statement is."""

    opening: Callable[[Connection], None] | None = None
    """Sends its first statements. They are sent again after a rollback."""
    is_open: bool = False
    savepoint: str | None = None
    """None if nothing came before it, so that rolling back the whole transaction does the same."""
    has_ended: bool = False


class Connection:
    """Its methods are in blocking style: see `process.waiting`."""

    def __init__(self, source: Source, share: Share, begin: Begin, *, prepares: bool = True) -> None:
        self.engine = source.pool.engine
        self.begin = begin
        self.has_place = False
        self.is_committed = False
        self.statements_sent = 0
        self._source, self._pool, self._share, self._prepares = source, source.pool, share, prepares
        self._link: Link | None = None
        self._waited = 0.0
        self._last_failure: Kind | None = None
        self._parts: list[Part] = []
        self._has_begun = self._has_work = self._was_used = False
        self._cursors: list[Any] = []
        self._sqlalchemy: sa.Connection | None = None
        self._user: object = None
        # These are shared with whoever abandons the transaction.
        self._lock = threading.Lock()
        self._is_in_use = self._has_sent_commit = False
        self._refusal: ToolError | None = None
        self._commit: Future[None] | None = None
        self._free: Future[None] | None = None
        """What those who wait for the present user to finish wait on."""

    def execute(
        self,
        text: str,
        values: Sequence[Any] = (),
        columns: Mapping[str, str] | None = None,
        *,
        read_only: bool = False,
        max_rows: int | None = None,
        timeout: float | None = None,
        alone: bool = False,
        portable: bool = False,
        value_bytes: int | None = None,
    ) -> Result:
        """Run a finished statement, whose values are bound already. `columns` has the form of each result column.

        With no `max_rows`, the limit on a reply's size holds. The database stops the statement after `timeout`
        seconds, less the time that the call has queued. A read that is `alone` needs no transaction around it. In a
        `portable` statement, LIKE heeds case.

        A statement with `value_bytes` is a model's: its columns are those that it gives, no value in it may be larger
        where the engine can see to that, and its mistakes are invalid input.
        """
        try:
            query = Query(text, values, columns or {}, read_only, max_rows, timeout, alone, portable, value_bytes)
            return self.run(query)
        except Exception as error:
            self._last_failure = failures.kind_of(error)
            if timeout is not None and self._last_failure == "stopped":
                raise timed_out(timeout) from None
            if value_bytes is not None and (mistake := failures.mistake(error, self.engine.name)):
                raise mistake from None
            raise self._source.translate(error, is_checked=True) or error from error.__cause__

    def run(self, query: Query) -> Result:
        """The same, raising the driver's own errors."""

        def send(link: Link) -> Result:
            is_alone = query.alone and query.read_only and not (self.begin.write or self._has_begun)
            if not is_alone:
                self._open_parts()
            # A writer doesn't wait, since others may be waiting for its locks.
            turn = None if self.begin.write else large_result_turn.get()
            sent = query
            if turn or query.timeout or query.alone != is_alone:
                sent = query._replace(timeout=self._left_of(query.timeout), alone=is_alone, wait_for_turn=turn)
            self._waited = 0
            return link.run(sent, self.begin if is_alone else self._next_statement(link))

        return self.use(send)

    def sqlalchemy(self) -> sa.Connection:
        """A SQLAlchemy connection in this transaction. It is not confined to the caller's rows."""
        if self._sqlalchemy is None:
            self._sqlalchemy = self._source.sqlalchemy(self)
        return self._sqlalchemy

    def cursor(self, link: Link, statement: str, *options: str) -> Any:
        """The driver's cursor, for sending this statement in the transaction. It is closed when that ends."""
        self._open_parts()
        link.expect(statement, self._next_statement(link))
        self._cursors.append(cursor := link.cursor(*options))
        return cursor

    def close_cursor(self, cursor: Any) -> None:
        if cursor in self._cursors:
            self._cursors.remove(cursor)
            cursor.close()

    def use(self, work: Callable[[Link], T], *, is_work: bool = True) -> T:
        """Run work that has the driver's connection to itself, in a thread if it would block the event loop.

        The transaction's first work is run again if its connection was dead, so it may touch only the database.
        What is not `is_work` sends nothing in the transaction, and so leaves that right to what follows.
        """
        if self._user is getcurrent():
            return work(self._usable_link())
        self._take_turn()
        try:
            if not self.has_place:
                self._take_place()
        except BaseException:
            self._end_turn()
            raise
        if not is_on_loop() or self.engine.can_wait_on_loop():
            return self._work(work, is_work)
        working = self._pool.in_thread(partial(contextvars.copy_context().run, self._work, work, is_work))
        try:
            return result(working)
        finally:
            if not working.done():
                self.abandon()

    def enter(self, part: Part) -> None:
        self._parts.append(part)

    def is_outermost(self, part: Part) -> bool:
        return self._parts[0] is part

    def leave(self, part: Part, *, keep: bool, may_be_running: bool = False) -> None:
        """End a part, and those inside it. With `may_be_running`, a thread may still be sending its statements."""

        def end(link: Link) -> None:
            if not keep:
                self._undo(part, link)
            elif link.status is not Status.IN_TRANSACTION:
                raise failures.transaction_lost()
            if part.savepoint is not None:
                self._send(link, f"RELEASE SAVEPOINT {part.savepoint}")

        if part.has_ended:
            return
        part.has_ended = True
        if may_be_running and self._is_in_use:
            self.abandon()  # No engine stops a statement and is sure to keep its transaction.
        if part.is_open and self._refusal is None and (part.savepoint or not keep or self._has_failed()):
            self.use(end)
        place = self._parts.index(part)
        for each in self._parts[place:]:
            each.has_ended = True
        del self._parts[place:]

    def open(self) -> None:
        """Send the parts' first statements now."""
        self.use(lambda _: self._open_parts())

    @property
    def has_ended(self) -> bool:
        return self._refusal is not None

    @property
    def has_something_to_commit(self) -> bool:
        return self.begin.write and self.has_place and not self.is_committed

    def commit(self) -> None:
        def send(link: Link) -> None:
            if self._has_begun and link.status is not Status.IN_TRANSACTION:
                raise failures.transaction_lost()
            with self._lock:
                self._refuse_if_ended()
                self._has_sent_commit = True
            try:
                self._close_cursors()
                link.commit()
                self.is_committed = True
            finally:
                with self._lock:
                    self._refusal = self._refusal or _ENDED
                if self._commit is not None:
                    self._commit.set_result(None)

        if self.has_something_to_commit:
            defer_cancellation()
            self.use(send)
        elif self._has_begun:
            self.roll_back()
        self.is_committed = True

    @property
    def is_at_rest_in_transaction(self) -> bool:
        link = self._link
        return link is not None and not self._is_in_use and link.status in (Status.IN_TRANSACTION, Status.FAILED)

    def roll_back(self) -> None:
        """End the transaction now, which `abandon` would do in the background."""

        def send(link: Link) -> None:
            try:
                self._close_cursors()
                link.rollback()
            finally:
                self.abandon()

        if self._link is not None and not self.has_ended:
            with suppress(Exception):  # The pool closes a connection that is left in a transaction.
                self.use(send)

    def abandon(self, refusal: ToolError | None = None) -> Future[None] | None:
        """End the transaction, from any thread and without waiting. What is not committed now never will be.

        The exception is a commit that is under way, whose future is returned.
        """
        with self._lock:
            if self._refusal is not None:
                return self._commit
            self._refusal = refusal or _ENDED
            is_in_use = self._is_in_use
            if self._has_sent_commit:
                self._commit = Future()
            elif is_in_use and self._link is not None:
                self._link.is_interrupted = True
        if not is_in_use:
            self._release()
        return self._commit

    def _take_place(self) -> None:
        if self._prepares:
            self._source.prepare()
        start = time.monotonic()
        self._pool.take_place(self._share, write=self.begin.write)
        self.has_place, self._waited = True, time.monotonic() - start

    def _work(self, work: Callable[[Link], T], is_work: bool) -> T:
        self._user = getcurrent()
        try:
            return self._attempt(work)
        except BaseException as error:
            if self._link is None or self._link.status is Status.BROKEN:
                outage = self._source.translate(error, is_checked=False)
                self.abandon(outage)
                if outage is not None:
                    raise outage from None
            raise
        finally:
            self._user, self._was_used = None, self._was_used or is_work
            self._end_turn()

    def _attempt(self, work: Callable[[Link], T]) -> T:
        """Nothing has been seen or kept before the first work ends, so that can start afresh."""
        deadline, may_reconnect = time.monotonic() + self.engine.url.timeout, True
        while True:
            if self._link is None:
                self._link = self._pool.link(write=self.begin.write)
            link = self._usable_link()
            link.patience = self._left_of(self.engine.url.timeout) or 0
            try:
                return work(link)
            except Exception as error:
                kind, self._last_failure = failures.kind_of(error) or self._last_failure, None
                if self._was_used or self._has_sent_commit or time.monotonic() > deadline:
                    raise
                if kind == "unreachable" and link.status is Status.BROKEN and may_reconnect:
                    self._link, may_reconnect = None, False
                    link.close()
                    self._pool.drop_idle()
                elif kind == "concurrent_change":
                    link.rollback()
                else:
                    raise
                self._start_afresh()
                self._sqlalchemy = None
            finally:
                self._waited = 0

    def _take_turn(self) -> None:
        while True:
            with self._lock:
                self._refuse_if_ended()
                if not self._is_in_use:
                    self._is_in_use = True
                    return
                free = self._free = self._free or Future()
            try:
                # Outside a greenlet this may be the loop's own thread, for which the present user is waiting.
                result(free, None if is_on_loop() else self.engine.url.timeout)
            except TimeoutError:
                raise RuntimeError("A call's database session can't be used by two tasks or threads at once") from None

    def _end_turn(self) -> None:
        with self._lock:
            self._is_in_use, has_ended = False, self._refusal is not None
            free, self._free = self._free, None
        if has_ended:
            self._release()
        if free is not None:
            free.set_result(None)

    def _release(self) -> None:
        if self.has_place:
            link, self._link = self._link, None
            if self._cursors:  # One that is left open would hold its snapshot for the connection's next user.
                self._pool.in_thread(partial(self._close_and_give_back, link))
            else:
                self._pool.give_back(self._share, link, write=self.begin.write)

    def _close_and_give_back(self, link: Link | None) -> None:
        try:
            self._close_cursors()
        finally:
            self._pool.give_back(self._share, link, write=self.begin.write)

    def _close_cursors(self) -> None:
        while self._cursors:
            self._cursors.pop().close()

    def _usable_link(self) -> Link:
        self._refuse_if_ended()
        assert self._link is not None
        return self._link

    def _refuse_if_ended(self) -> None:
        if (refusal := self._refusal) is not None:
            raise type(refusal)(refusal.message, code=refusal.code, retryable=refusal.retryable)

    def _has_failed(self) -> bool:
        return self._link is not None and self._link.status is not Status.IN_TRANSACTION

    def _left_of(self, seconds: float | None) -> float | None:
        return None if seconds is None else max(seconds - self._waited, seconds * _LEAST_PART)

    def _next_statement(self, link: Link) -> Begin | None:
        """Count a statement, and say whether it must begin the transaction."""
        has_begun = self._has_begun
        if has_begun and link.status is Status.IDLE:
            # SQLite rolls back after some errors, and would then commit each statement by itself.
            raise failures.transaction_lost()
        self._has_begun = self._has_work = True
        self.statements_sent += 1
        return None if has_begun else self.begin

    def _open_parts(self) -> None:
        for depth, part in enumerate(self._parts):
            if part.is_open:
                continue
            had_work, part.is_open = self._has_work, True
            if had_work:
                part.savepoint = f"toolspec_{depth}"
                self._send(self._usable_link(), f"SAVEPOINT {part.savepoint}")
            if part.opening is not None:
                inner, self._parts = self._parts, self._parts[: depth + 1]
                try:
                    part.opening(self)
                finally:
                    self._parts, self._has_work = inner, had_work

    def _undo(self, part: Part, link: Link) -> None:
        if part.savepoint is None:
            self._close_cursors()
            link.rollback()
            self._start_afresh()
        elif link.status is Status.IDLE:
            raise failures.transaction_lost()
        else:
            self._send(link, f"ROLLBACK TO SAVEPOINT {part.savepoint}")

    def _start_afresh(self) -> None:
        self._has_begun = self._has_work = False
        self._cursors.clear()
        for part in self._parts:
            part.is_open, part.savepoint = False, None

    def _send(self, link: Link, command: str) -> None:
        link.expect(command, self._next_statement(link))
        link.cursor().execute(command)

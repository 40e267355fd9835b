"""How a declared body gets its transaction: in one hop to a thread on SQLite, on the event loop on PostgreSQL."""

import asyncio
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, Protocol, TypeVar

from sqlalchemy import URL, Connection
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncEngine
from sqlalchemy.util import await_only, greenlet_spawn

from .engines.sqlite import connections as sqlite
from .failures import may_repeat
from .turns import Turns
from .urls import pool_size, timeout
from .workers import WorkerPool

T = TypeVar("T")

_SQLITE_READERS = 16
_SQLITE_READERS_PER_CALLER = 4


class Runner(Protocol):
    async def run(self, work: Callable[[Connection], T], caller: str | None, *, write: bool) -> T: ...

    def close(self) -> None: ...


class PerLoop(Generic[T]):
    """One of something for each event loop. That of a loop which has closed is released when another loop comes."""

    def __init__(self, make: Callable[[], T], release: Callable[[T], None]) -> None:
        self._make, self._release = make, release
        self._made: dict[asyncio.AbstractEventLoop, T] = {}
        self._lock = threading.Lock()

    def get(self) -> T:
        loop = asyncio.get_running_loop()
        with self._lock:
            if loop not in self._made:
                for closed in [each for each in self._made if each.is_closed()]:
                    self._release(self._made.pop(closed))
                self._made[loop] = self._make()
            return self._made[loop]

    def close(self) -> None:
        with self._lock:
            while self._made:
                self._release(self._made.popitem()[1])


def dispose(engine: AsyncEngine) -> None:
    """Closing idle connections waits for nothing, so it needs no loop: theirs may be gone, or be another thread's."""
    with suppress(StopIteration):
        engine.dispose().send(None)


class SqliteRunner:
    def __init__(self, url: URL) -> None:
        self._engine = sqlite.sync_engine(url, bare=True)
        # SQLite has one writer at a time. A queue is fair and prompt, where its own busy handler polls.
        self._writes = WorkerPool("write", 1, timeout(url), max_per_caller=1)
        self._reads = WorkerPool("read", _SQLITE_READERS, timeout(url), max_per_caller=_SQLITE_READERS_PER_CALLER)

    async def run(self, work: Callable[[Connection], T], caller: str | None, *, write: bool) -> T:
        def transact() -> T:
            with self._engine.connect() as connection:
                connection.exec_driver_sql(sqlite.begin_statement(write))
                result = work(connection)
                connection.commit()
            return result

        return await (self._writes if write else self._reads).run(transact, caller)

    def close(self) -> None:
        self._writes.close()
        self._reads.close()
        self._engine.dispose()


class PostgresqlRunner:
    def __init__(self, url: URL) -> None:
        self._pools = PerLoop(lambda: _PostgresqlPool(url), lambda pool: pool.close())

    async def run(self, work: Callable[[Connection], T], caller: str | None, *, write: bool) -> T:
        pool = self._pools.get()
        async with pool.turns.take(caller):
            try:
                return await greenlet_spawn(pool.transact, work, write)
            except DBAPIError as error:
                # In place of a ping before every call. The pool has dropped all its old connections by now.
                if not may_repeat(error):
                    raise
                return await greenlet_spawn(pool.transact, work, write)

    def close(self) -> None:
        self._pools.close()


class _PostgresqlPool:
    """One event loop's connections. They stay checked out between calls, which saves about 6% of a short call."""

    def __init__(self, url: URL) -> None:
        from .engines.postgresql.connections import async_engine

        self.turns = Turns(pool_size(url), timeout(url))
        self._engine = async_engine(url, bare=True)
        self._idle: list[Connection] = []
        # SQLAlchemy warns about a connection that is collected while it is checked out.
        weakref.finalize(self, _check_in, self._idle)

    def transact(self, work: Callable[[Connection], T], write: bool) -> T:
        connection = self._idle.pop() if self._idle else self._engine.sync_engine.connect()
        try:
            with connection.begin():
                # Reads skip BEGIN: under READ COMMITTED each statement has its own snapshot in any case.
                driver: Any = connection.connection.driver_connection
                if driver.autocommit == write:
                    await_only(driver.set_autocommit(not write))
                result = work(connection)
        except BaseException:
            # If the server has gone, the others are dead too. The engine's pool knows that, and replaces them.
            _check_in(self._idle)
            connection.close()
            raise
        self._idle.append(connection)
        return result

    def close(self) -> None:
        _check_in(self._idle)
        dispose(self._engine)


def _check_in(connections: list[Connection]) -> None:
    while connections:
        connections.pop().close()

"""One transaction for each call."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from typing import TypeVar
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, MetaData
from sqlalchemy.ext.asyncio import AsyncEngine
from sqlmodel import Session
from sqlmodel.ext.asyncio.session import AsyncSession

from .engines import WRITES, async_engine, lock_seconds, parse_url, sync_engine
from .failures import busy, tool_errors
from .migrations import ensure_schema
from .ownership import Callers
from .scoped import CALLER, ScopedSession

T = TypeVar("T")


class Database:
    """A spec's database. It may be used from any thread and any event loop."""

    def __init__(self, url: str, name: str, metadata: MetaData) -> None:
        self.url = parse_url(url)
        self.name = name
        self.metadata = metadata
        self.engine = sync_engine(self.url)
        self._writing_engine = self.engine.execution_options(**{WRITES: True})
        self._is_sqlite = self.url.get_backend_name() == "sqlite"
        self._async_engines: WeakKeyDictionary[asyncio.AbstractEventLoop, AsyncEngine] = WeakKeyDictionary()
        # SQLite has one writer at a time. A queue is fair and prompt, where its own busy handler polls.
        self._writer = ThreadPoolExecutor(1, "toolspec-write")
        self._readers = ThreadPoolExecutor(4, "toolspec-read")
        self._callers = Callers(metadata)
        self._preparing = threading.Lock()
        self._prepared = False
        self._last_write = time.monotonic()

    def prepare(self) -> None:
        """Bring the tables in line with the spec, once. This blocks."""
        with self._preparing, tool_errors(self.metadata):
            if not self._prepared:
                ensure_schema(self.engine, self.name, self.metadata)
                self._prepared = True

    async def run(self, work: Callable[[Connection], T], caller: str | None, *, write: bool) -> T:
        """Run a declared body: in one hop to a thread on SQLite, and under an AsyncSession on PostgreSQL."""
        if not self._is_sqlite:
            async with self.session(caller, write=write) as session:
                return await session.run_sync(lambda sync: work(sync.connection()))
        write = self._callers.must_write(caller, write)
        threads = self._writer if write else self._readers
        return await asyncio.wrap_future(threads.submit(self._run_here, work, caller, write, time.monotonic()))

    @asynccontextmanager
    async def session(self, caller: str | None, *, write: bool) -> AsyncIterator[AsyncSession]:
        """A transaction that is limited to the caller's rows, and committed unless the block raises."""
        if not self._prepared:
            await asyncio.to_thread(self.prepare)
        write = self._callers.must_write(caller, write)
        engine = self._async_engine().execution_options(**{WRITES: write})
        with tool_errors(self.metadata):
            async with AsyncSession(
                engine, sync_session_class=ScopedSession, expire_on_commit=False, info={CALLER: caller}
            ) as session:
                if write and self._callers:
                    await session.run_sync(lambda sync: self._callers.add(sync.connection(), caller))
                yield session
                await session.commit()
        self._callers.remember(caller)

    @contextmanager
    def sync_session(self, caller: str | None, *, write: bool) -> Iterator[Session]:
        """The same, for a worker thread."""
        self.prepare()
        write = self._callers.must_write(caller, write)
        engine = self._writing_engine if write else self.engine
        with (
            tool_errors(self.metadata),
            ScopedSession(engine, expire_on_commit=False, info={CALLER: caller}) as session,
        ):
            if write and self._callers:
                self._callers.add(session.connection(), caller)
            yield session
            session.commit()
        self._callers.remember(caller)

    def close(self) -> None:
        self._writer.shutdown()
        self._readers.shutdown()
        self.engine.dispose()
        self._async_engines.clear()

    def _run_here(self, work: Callable[[Connection], T], caller: str | None, write: bool, queued: float) -> T:
        # Behind another process's lock, each queued call would otherwise wait its full time after the one before.
        if write and time.monotonic() - max(queued, self._last_write) > lock_seconds(self.url):
            raise busy()
        if not self._prepared:
            self.prepare()
        with tool_errors(self.metadata), (self._writing_engine if write else self.engine).begin() as connection:
            if write:
                self._last_write = time.monotonic()
                self._callers.add(connection, caller)
            result = work(connection)
        self._callers.remember(caller)
        return result

    def _async_engine(self) -> AsyncEngine:
        loop = asyncio.get_running_loop()
        if loop not in self._async_engines:
            self._async_engines[loop] = async_engine(self.url)
        return self._async_engines[loop]

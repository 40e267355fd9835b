"""One transaction for each call."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager, nullcontext
from typing import TypeVar

from sqlalchemy import Connection, MetaData
from sqlalchemy.ext.asyncio import AsyncEngine
from sqlalchemy.orm import Session as BaseSession
from sqlmodel import Session
from sqlmodel.ext.asyncio.session import AsyncSession

from ..auth.principal import Principal
from ..errors import SetupError
from .connecting import async_engine, sync_engine
from .engines.sqlite.connections import WRITES
from .failures import tool_errors
from .guard import GUARD, Guard, Statements, obey_guards
from .migrations import Plan, Risk, ensure_schema
from .migrations.records import admits_other_values
from .ownership import Callers
from .runners import PerLoop, PostgresqlRunner, Runner, SqliteRunner, dispose
from .scoped import ScopedSession, unguarded
from .turns import Turns
from .urls import external_url, is_sqlite, parse_url, pool_size, timeout

T = TypeVar("T")


class Database:
    """A spec's database. It may be used from any thread and any event loop."""

    def __init__(
        self, url: str, name: str, metadata: MetaData, *, dialect: str | None = None, external: bool = False
    ) -> None:
        """An `external` database is never created or migrated. With a `dialect`, a URL of another kind is refused."""
        self.url = external_url(url) if external else parse_url(url)
        if dialect not in (None, self.url.get_backend_name()):
            raise SetupError(f"{name} is written for {dialect}, so DATABASE_URL must start with {dialect}://")
        self.external = external
        self.name = name
        self.metadata = metadata
        self.engine = sync_engine(self.url)
        obey_guards(self.engine)
        self._statements = Statements(metadata)
        self._is_sqlite = is_sqlite(self.url)
        self._runner: Runner = SqliteRunner(self.url) if self._is_sqlite else PostgresqlRunner(self.url)
        self._async_engines = PerLoop(self._new_async_engine, dispose)
        self._turns = PerLoop(lambda: Turns(pool_size(self.url), timeout(self.url)), lambda _: None)
        self._callers = Callers(metadata)
        self._lock = threading.Lock()
        self._attempt: Future[None] | None = None
        self._prepared = external

    def prepare(self) -> None:
        """Bring the tables in line with the spec, once. This blocks."""
        if not self._prepared:
            self._preparation().result()

    def migrate(self, allowed: Collection[Risk] = ()) -> Plan:
        """Compare every table with the spec, and make the changes, those with an allowed risk included. This blocks."""
        from .migrations.applying import migrate

        if self.external:
            raise SetupError(f"The database of {self.name} is external, so it is never migrated")
        with tool_errors(self.metadata):
            return migrate(self.engine, self.name, self.metadata, allowed, thorough=True)

    def is_ahead(self, connection: Connection) -> bool:
        """Whether a later version of the spec has changed what the columns may hold."""
        return not self.external and admits_other_values(connection, self.name, self.metadata)

    async def run(self, work: Callable[[Connection], T], caller: Principal | str | None, *, write: bool) -> T:
        """Run a declared body. It is run again if its connection was dead, so it may touch only the database."""
        if not self._prepared:
            await asyncio.wrap_future(self._preparation())
        write = self._callers.must_write(caller, write)

        def with_caller(connection: Connection) -> T:
            self._callers.add(connection, caller)
            return work(connection)

        with tool_errors(self.metadata):
            result = await self._runner.run(
                with_caller if write and self._callers else work, _subject(caller), write=write
            )
        self._callers.remember(caller)
        return result

    @asynccontextmanager
    async def session(self, caller: Principal | str | None, *, write: bool) -> AsyncIterator[AsyncSession]:
        """A transaction that is limited to the caller's rows, and committed unless the block raises."""
        if not self._prepared:
            await asyncio.wrap_future(self._preparation())
        guard = Guard(self._statements, caller, read_only=not write)
        write = self._callers.must_write(caller, write)
        engine = self._async_engines.get().execution_options(**{WRITES: write, GUARD: guard})
        with tool_errors(self.metadata):
            async with (
                nullcontext() if self._is_sqlite else self._turns.get().take(_subject(caller)),
                AsyncSession(engine, sync_session_class=ScopedSession, expire_on_commit=False, guard=guard) as session,
            ):
                if write and self._callers:
                    await session.run_sync(self._add_caller, caller)
                yield session
                await session.commit()
        self._callers.remember(caller)

    @contextmanager
    def sync_session(self, caller: Principal | str | None, *, write: bool) -> Iterator[Session]:
        """The same, for a worker thread."""
        self.prepare()
        guard = Guard(self._statements, caller, read_only=not write)
        write = self._callers.must_write(caller, write)
        engine = self.engine.execution_options(**{WRITES: write, GUARD: guard})
        with (
            tool_errors(self.metadata),
            ScopedSession(engine, expire_on_commit=False, guard=guard) as session,
        ):
            if write and self._callers:
                self._add_caller(session, caller)
            yield session
            session.commit()
        self._callers.remember(caller)

    def close(self) -> None:
        """Release every thread and idle connection."""
        self._runner.close()
        self._async_engines.close()
        self.engine.dispose()

    def _new_async_engine(self) -> AsyncEngine:
        engine = async_engine(self.url)
        obey_guards(engine.sync_engine)
        return engine

    def _add_caller(self, session: BaseSession, caller: Principal | str | None) -> None:
        with unguarded(session) as connection:
            self._callers.add(connection, caller)
        session.info[GUARD].has_written = False  # The caller's next write makes this row again, if it is rolled back.

    def _preparation(self) -> Future[None]:
        """The attempt that is under way, or a new one. All who wait share it, so a dead host costs one timeout."""
        with self._lock:
            if self._attempt is None or (self._attempt.done() and not self._prepared):
                self._attempt = Future()
                self._attempt.set_running_or_notify_cancel()  # So that a waiter who gives up can't cancel it.
                # Ending the process in the middle only rolls the migration back.
                threading.Thread(
                    target=self._prepare, args=[self._attempt], name="toolspec-prepare", daemon=True
                ).start()
            return self._attempt

    def _prepare(self, attempt: Future[None]) -> None:
        try:
            with tool_errors(self.metadata):
                ensure_schema(self.engine, self.name, self.metadata)
        except Exception as error:
            attempt.set_exception(error)
        else:
            self._prepared = True
            attempt.set_result(None)


def _subject(caller: Principal | str | None) -> str | None:
    return caller.subject if isinstance(caller, Principal) else caller

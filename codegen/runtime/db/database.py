"""A spec's database."""

from __future__ import annotations

import threading
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from ..auth.principal import Principal
from ..errors import SetupError, ToolError
from ..process.fair_queue import Share
from ..process.waiting import result
from . import engines, failures
from .connection import Connection, Part
from .engines.base.connections import Begin
from .migrations import Plan, Risk, ensure_schema
from .migrations.records import admits_other_values
from .ownership import Callers
from .pool import Pool
from .transaction import Caller, Transaction

if TYPE_CHECKING:
    import sqlalchemy as sa
    from sqlmodel import Session
    from sqlmodel.ext.asyncio.session import AsyncSession

    from .guard import Statements
    from .orm import Bridge

T = TypeVar("T")

# Gives the server's settings that hold in a caller's transactions, by name. `role` is one.
TransactionSettings = Callable[[Principal], Mapping[str, str]]


class Database:
    """It may be used from any thread and any event loop."""

    def __init__(
        self,
        url: str,
        name: str,
        metadata: sa.MetaData,
        *,
        dialect: str | None = None,
        external: bool = False,
        tenants: Sequence[str] = (),
        settings: TransactionSettings | None = None,
    ) -> None:
        """An `external` database is never created or migrated. With a `dialect`, a URL of another kind is refused."""
        engine = engines.for_url(url, external=external)
        if dialect not in (None, engine.name):
            raise SetupError(f"{name} is written for {dialect}, so DATABASE_URL must start with {dialect}://")
        self.name, self.metadata, self.external = name, metadata, external
        self.url, self.timeout, self.has_one_writer = engine.url, engine.url.timeout, engine.has_one_writer
        self.pool = Pool(engine)
        self._tenants, self._settings = tenants, settings
        self._callers = Callers(metadata)
        self._lock = threading.Lock()
        self._attempt: Future[None] | None = None
        self._prepared = external

    def transaction(self, caller: Caller, *, write: bool, repeatable_read: bool = False) -> Transaction:
        """A call's transaction. With `repeatable_read`, it fails as retryable rather than lose another's update."""
        principal = Principal.of(caller)
        settings = () if self._settings is None else tuple(self._settings(principal).items())
        begin = Begin(write or self.is_new(caller), write and repeatable_read, settings)
        return Transaction(self, Connection(self, Share.of(principal, self._tenants), begin), caller, write=write)

    async def run(self, work: Callable[[sa.Connection], T], caller: Caller, *, write: bool) -> T:
        """A transaction of one piece of work, on a connection that is not confined to the caller's rows."""
        async with self.transaction(caller, write=write) as transaction:
            return await transaction.run(lambda connection: work(connection.sqlalchemy()), commit=True)

    @asynccontextmanager
    async def session(self, caller: Caller, *, write: bool) -> AsyncIterator[AsyncSession]:
        """The session of a transaction of its own."""
        async with self.transaction(caller, write=write) as transaction:
            yield transaction.session

    @contextmanager
    def sync_session(self, caller: Caller, *, write: bool) -> Iterator[Session]:
        """The same, for blocking code."""
        with self.transaction(caller, write=write) as transaction:
            yield transaction.sync_session

    @cached_property
    def engine(self) -> sa.Engine:
        """For migrations and tests. Its connections are outside the pool."""
        from .orm import standalone_engine

        return standalone_engine(self.pool.engine)

    def prepare(self) -> None:
        """Bring the tables in line with the spec, once. This is in blocking style."""
        if not self._prepared:
            result(self._preparation())

    def migrate(self, allowed: Collection[Risk] = ()) -> Plan:
        """Compare every table with the spec, and make the changes, those with an allowed risk included. This blocks."""
        from .migrations.applying import migrate

        if self.external:
            raise SetupError(f"The database of {self.name} is external, so it is never migrated")
        with failures.tool_errors(self.metadata):
            return migrate(self.engine, self.name, self.metadata, allowed, thorough=True)

    def is_ahead(self, connection: Connection) -> bool:
        """Whether a later version of the spec has changed what the columns may hold."""
        return not self.external and admits_other_values(connection.sqlalchemy(), self.name, self.metadata)

    def close(self) -> None:
        """Release every thread and idle connection."""
        self.pool.close()
        if "engine" in vars(self):
            self.engine.dispose()

    # What a transaction and its connection ask of their database.

    def translate(self, error: BaseException, *, is_checked: bool) -> ToolError | None:
        is_checked = is_checked or "external" in self.metadata.info
        return failures.translate(error, lambda: self.metadata, is_checked=is_checked)

    def caller_rows(self, caller: Caller) -> Callable[[Connection], None] | None:
        """What makes the caller's rows in the tables with `fill: first_call`."""
        return (lambda connection: self._callers.add(connection.sqlalchemy(), caller)) if self._callers else None

    def is_new(self, caller: Caller) -> bool:
        return bool(self._callers) and self._callers.must_write(caller, False)

    def remember(self, caller: Caller) -> None:
        self._callers.remember(caller)

    def sqlalchemy(self, connection: Connection) -> sa.Connection:
        return self._unconfined.engine(connection).connect()

    def open_session(self, connection: Connection, part: Part, caller: Caller, *, write: bool) -> Session:
        from .guard import GUARD, Guard
        from .scoped import ScopedSession

        bridge, statements = self._confined
        guard = Guard(statements, caller, read_only=not write)
        return ScopedSession(bridge.engine(connection, part, **{GUARD: guard}), expire_on_commit=False, guard=guard)

    @cached_property
    def _unconfined(self) -> Bridge:
        from .orm import Bridge

        return Bridge(self.pool.engine, is_async=False)

    @cached_property
    def _confined(self) -> tuple[Bridge, Statements]:
        from .guard import Statements, obey_guards
        from .orm import Bridge

        bridge = Bridge(self.pool.engine, is_async=True)
        obey_guards(bridge.prototype)
        return bridge, Statements(self.metadata)

    def _preparation(self) -> Future[None]:
        """The attempt that is under way, or a new one. All who wait share it, so a dead host costs one timeout."""
        with self._lock:
            if self._attempt is None or (self._attempt.done() and not self._prepared):
                self._attempt = Future()
                # Ending the process in the middle only rolls the migration back.
                threading.Thread(
                    target=self._prepare, args=[self._attempt], name="toolspec-prepare", daemon=True
                ).start()
            return self._attempt

    def _prepare(self, attempt: Future[None]) -> None:
        try:
            with failures.tool_errors(self.metadata):
                ensure_schema(self.engine, self.name, self.metadata)
        except Exception as error:
            attempt.set_exception(error)
        else:
            self._prepared = True
            attempt.set_result(None)

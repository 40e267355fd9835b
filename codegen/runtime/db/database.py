"""A spec's database."""

from __future__ import annotations

import threading
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager
from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

from ..auth.principal import Principal
from ..errors import SetupError, ToolError
from ..process.fair_queue import Share
from ..process.waiting import result
from . import engines, failures, row_security
from .connection import Connection, Part
from .engines.base.connections import Begin
from .filling import CallerRows
from .migrations import Plan, Risk, records, starting
from .pool import Pool
from .schema import Catalog, Table
from .transaction import Caller, Transaction

if TYPE_CHECKING:
    import sqlalchemy as sa
    from sqlmodel import Session
    from sqlmodel.ext.asyncio.session import AsyncSession

    from .orm import Bridge
    from .prepared import Preparer

T = TypeVar("T")

# Gives the server's settings that hold in a caller's transactions, by name. `role` is one.
TransactionSettings = Callable[[Principal], Mapping[str, str]]


class Database:
    """It may be used from any thread and any event loop."""

    def __init__(
        self,
        url: str,
        name: str,
        tables: sa.MetaData | str,
        *,
        catalog: Catalog[Table] | None = None,
        dialect: str | None = None,
        external: bool = False,
        tenants: Sequence[str] = (),
        settings: TransactionSettings | None = None,
    ) -> None:
        """`tables` may name a module that has them as `metadata`, which is then imported only if it is needed.

        An `external` database is never created or migrated. With a `dialect`, a URL of another kind is refused.
        """
        engine = engines.for_url(url, external=external)
        if dialect not in (None, engine.name):
            raise SetupError(f"{name} is written for {dialect}, so DATABASE_URL must start with {dialect}://")
        if not external and engine.name not in engines.FOR_OWN_TABLES:
            raise SetupError(f"Toolspec can't keep tables of its own in {engine.name}; use another kind of database")
        self.name, self._tables, self.external = name, tables, external
        self.catalog = catalog or (None if isinstance(tables, str) else tables.info.get("catalog")) or Catalog()
        self.url, self.timeout, self.has_one_writer = engine.url, engine.url.timeout, engine.has_one_writer
        self.pool = Pool(engine)
        self._tenants, self._settings = tenants, settings
        self._callers = CallerRows(self.catalog)
        self._lock = threading.Lock()
        self._attempt: Future[None] | None = None
        # A program that gives settings of its own chooses the role too, so the login's policies say nothing of it.
        has_own_role = settings is not None and self.catalog.row_security is None
        self._prepared = external and (has_own_role or not row_security.needs_check(self.catalog, engine.name))

    def transaction(self, caller: Caller, *, write: bool, repeatable_read: bool = False) -> Transaction:
        """A call's transaction. With `repeatable_read`, it fails as retryable rather than lose another's update."""
        begin = Begin(write or self.is_new(caller), write and repeatable_read, self.settings(caller))
        return self._transaction(caller, begin, write=write)

    def _transaction(self, caller: Caller, begin: Begin, *, write: bool) -> Transaction:
        share = Share.of(Principal.of(caller), self._tenants)
        return Transaction(self, Connection(self, share, begin), caller, write=write)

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

    async def ping(self) -> None:
        """Raises ToolError or SetupError unless the database is in service."""
        async with self._transaction(None, Begin(write=False), write=False) as transaction:
            ping = self.pool.engine.ping
            await transaction.run(lambda connection: connection.execute(ping, read_only=True, alone=True))

    @cached_property
    def metadata(self) -> sa.MetaData:
        return import_module(self._tables).metadata if isinstance(self._tables, str) else self._tables

    @cached_property
    def engine(self) -> sa.Engine:
        """For migrations and tests. Its connections are outside the pool."""
        from .orm import standalone_engine

        return standalone_engine(self.pool.engine)

    def prepare(self) -> None:
        """Bring the tables in line with the spec, or check an external database's policies, once. In blocking style."""
        if not self._prepared:
            result(self._preparation())

    def migrate(self, allowed: Collection[Risk] | None = ()) -> Plan:
        """Compare every table with the spec, and make the changes, those with an allowed risk included. This blocks."""
        from .migrations.applying import migrate

        if self.external:
            raise SetupError(f"The database of {self.name} is external, so it is never migrated")
        try:
            with failures.tool_errors():
                return migrate(self.engine, self.name, self.metadata, allowed)
        finally:
            self.engine.dispose()

    def is_ahead(self, connection: Connection) -> bool:
        """Whether a later version of the spec has changed what the columns may hold."""
        return not self.external and records.admits_other_values(records.read(connection, self.name), self._shapes())

    def close(self) -> None:
        """Release every thread and idle connection."""
        self.pool.close()
        if "engine" in vars(self):
            self.engine.dispose()

    # What a transaction and its connection ask of their database.

    def translate(self, error: BaseException, *, is_checked: bool) -> ToolError | None:
        """On an external database, a handler's statement that is refused may be right for the spec's tables."""
        if self.catalog.row_security and (refusal := row_security.policies_of(self.catalog.dialect).refusal(error)):
            return refusal
        is_checked = is_checked or any(table.is_external for table in self.catalog)
        return failures.translate(error, self.catalog, is_checked=is_checked)

    def settings(self, caller: Caller) -> tuple[tuple[str, str], ...]:
        return () if self._settings is None else tuple(self._settings(Principal.of(caller)).items())

    def caller_rows(self, caller: Caller) -> Callable[[Connection], None] | None:
        return partial(self._callers.add, Principal.of(caller)) if self._callers else None

    def is_new(self, caller: Caller) -> bool:
        return self._callers.is_new(Principal.of(caller))

    def remember(self, caller: Caller) -> None:
        if self._callers:
            self._callers.remember(Principal.of(caller))

    def sqlalchemy(self, connection: Connection) -> sa.Connection:
        return self._unconfined.engine(connection).connect()

    def open_session(self, connection: Connection, part: Part, caller: Caller, *, write: bool) -> Session:
        from .guard import GUARD, Guard
        from .session import ScopedSession

        bridge, preparer = self._confined
        guard = Guard(preparer, caller, read_only=not write)
        return ScopedSession(bridge.engine(connection, part, **{GUARD: guard}), expire_on_commit=False, guard=guard)

    @cached_property
    def _unconfined(self) -> Bridge:
        from .orm import Bridge

        return Bridge(self.pool.engine, is_async=False)

    @cached_property
    def _confined(self) -> tuple[Bridge, Preparer]:
        from .guard import obey_guards
        from .orm import Bridge
        from .prepared import Preparer

        bridge = Bridge(self.pool.engine, is_async=True)
        obey_guards(bridge.prototype)
        return bridge, Preparer(self.metadata, self.pool.engine.name)

    def _shapes(self) -> records.Shapes:
        from .migrations.shapes import shape

        return {table.name: shape(table) for table in self.metadata.tables.values()}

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

    def _ensure_current(self) -> None:
        source = None
        if isinstance(self._tables, str):
            source = starting.source_digest([self._tables, f"{self._tables.rpartition('.')[0]}.catalog"])
        with failures.tool_errors():
            starting.ensure_current(self, self.name, source, self._shapes, partial(self.migrate, None))

    def _prepare(self, attempt: Future[None]) -> None:
        try:
            if self.external:
                row_security.check(self.pool.engine, self.catalog)
            else:
                self._ensure_current()
        except Exception as error:
            attempt.set_exception(error)
        else:
            self._prepared = True
            attempt.set_result(None)

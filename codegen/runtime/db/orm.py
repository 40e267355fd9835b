"""SQLAlchemy around a call's connection, for handlers and for Toolspec's own tables. Only they import this module."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy.util import LRUCache

from ..data import loads
from ..process.waiting import is_on_loop
from . import failures
from .connection import Connection, Part
from .engines.base.connections import Engine, Link, Status
from .local_times import settled
from .values import stored_json

# The execution option by which a transaction of `standalone_engine` says that it will write.
WRITES = "toolspec_writes"

_EXACT_JSON: dict[str, Any] = {"json_serializer": stored_json, "json_deserializer": loads}


def standalone_engine(engine: Engine) -> sa.Engine:
    """An ordinary SQLAlchemy engine with connections of its own, for migrations, reflection and tests."""
    made = _create_engine(engine, creator=engine.connect, poolclass=sa.QueuePool, max_overflow=-1, pool_pre_ping=True)

    @sa.event.listens_for(made, "begin")
    def begin(connection: sa.Connection) -> None:
        options = connection.get_execution_options()
        if options.get("isolation_level") != "AUTOCOMMIT":
            connection.exec_driver_sql(engine.begin_script(write=options.get(WRITES, False)))

    return made


def _create_engine(engine: Engine, **options: Any) -> sa.Engine:
    made = sa.create_engine(
        engine.sqlalchemy_url, hide_parameters=True, **_EXACT_JSON, **engine.sqlalchemy_options, **options
    )
    for feature in engine.sqlalchemy_features:
        setattr(made.dialect, feature, True)
    return made


class Bridge:
    """Makes SQLAlchemy engines that stand for one call's connection. They share a dialect and compiled statements."""

    def __init__(self, engine: Engine, *, is_async: bool) -> None:
        self.prototype = _create_engine(engine, poolclass=sa.NullPool)
        """Has the dialect, and so the listeners for statements and errors. It never connects."""
        self.prototype.dialect.is_async = is_async  # An async session takes no other, and a plain one doesn't mind.
        self._compiled: LRUCache[Any, Any] = LRUCache(500)
        self._is_initialized = False

    def engine(self, connection: Connection, part: Part | None = None, **options: object) -> sa.Engine:
        """Inside a `part`, a rollback undoes the engine's statements. A commit is always left to the call."""

        def connect() -> _Borrowed:
            if not self._is_initialized:
                connection.use(self._initialize, is_work=False)
            return _Borrowed(connection, part)

        return self._engine(connect, **options)

    def _engine(self, connect: Callable[[], Any], **options: object) -> sa.Engine:
        return sa.Engine(
            sa.NullPool(connect, reset_on_return=None),
            self.prototype.dialect,
            self.prototype.url,
            query_cache_size=0,
            hide_parameters=True,
            execution_options={"compiled_cache": self._compiled, **options},
        )

    def _initialize(self, link: Link) -> None:
        with self._engine(partial(_Lent, link)).connect() as lent:
            self.prototype.dialect.initialize(lent)
        self._is_initialized = True


class _Lent:
    """The driver's connection, which its borrower can neither end a transaction of nor close."""

    def __init__(self, link: Link | None) -> None:
        self._link = link

    def __getattr__(self, name: str) -> Any:
        return getattr(self._link, name)

    def commit(self) -> None:
        pass

    def rollback(self) -> None:
        pass

    def close(self) -> None:
        pass


class _Borrowed(_Lent):
    """A call's connection as the DB-API has it."""

    def __init__(self, connection: Connection, outer: Part | None) -> None:
        super().__init__(None)
        self.connection, self._outer = connection, outer
        self._part: Part | None = None
        self._may_have_written = False
        self._others_before = self._sent = 0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._link or self.connection.use(lambda link: link, is_work=False), name)

    @property
    def isolation_level(self) -> None:
        return None

    @isolation_level.setter
    def isolation_level(self, level: object) -> None:
        raise RuntimeError("A call's isolation level can't be changed; lock the rows, or take an advisory lock")

    def cursor(self, *name: str) -> "_Cursor":
        return _Cursor(self, name)

    @contextmanager
    def sending(self, link: Link, statement: str) -> Iterator[None]:
        connection, self._link = self.connection, link
        if self._outer is not None and self._outer.has_ended:
            raise failures.cancelled()
        if self._outer is not None and (self._part is None or self._part.has_ended):
            self._part, self._may_have_written, self._sent = Part(), False, 0
            self._others_before = connection.statements_sent
            connection.enter(self._part)
        self._may_have_written |= statement.lstrip()[:6].upper() != "SELECT"
        before = connection.statements_sent
        try:
            yield
        finally:
            self._sent += connection.statements_sent - before

    def commit(self) -> None:
        self._end(keep=True)

    def rollback(self) -> None:
        """Closing a session that has only read also comes here, and must not undo what nested calls wrote meanwhile."""
        others_have_sent = self.connection.statements_sent > self._others_before + self._sent
        is_sound = self._link is not None and self._link.status is Status.IN_TRANSACTION
        self._end(keep=others_have_sent and is_sound and not self._may_have_written)

    def _end(self, *, keep: bool) -> None:
        if self._part is not None:
            self.connection.leave(self._part, keep=keep)
        self._part = None


class _Cursor:
    """Rows are fetched as asked for. An async session reads a result outside any greenlet, so it gets all at once."""

    arraysize = 1

    def __init__(self, borrowed: _Borrowed, name: tuple[str, ...]) -> None:
        self._borrowed, self._connection, self._name = borrowed, borrowed.connection, name
        self._open: Any = None
        self._rows: deque[Any] = deque()
        self.description: Any = None
        self.rowcount = -1
        self.lastrowid: int | None = None

    def execute(self, statement: str, *parameters: Any) -> None:
        self._send("execute", statement, *parameters)

    def executemany(self, statement: str, parameters: Sequence[Any]) -> None:
        self._send("executemany", statement, parameters)

    def fetchone(self) -> Any:
        return next(iter(self.fetchmany(1)), None)

    def fetchmany(self, size: int | None = None) -> list[Any]:
        size = size or self.arraysize
        while len(self._rows) < size and self._open is not None:
            self._connection.use(lambda _: self._fetch(size))
        return [self._rows.popleft() for _ in range(min(size, len(self._rows)))]

    def fetchall(self) -> list[Any]:
        if self._open is not None:
            self._connection.use(lambda _: self._fetch(None))
        rows, self._rows = list(self._rows), deque()
        return rows

    def close(self) -> None:
        if self._open is not None and not self._connection.has_ended:
            self._connection.use(lambda _: self._connection.close_cursor(self._open))
        self._open = None

    async def _async_soft_close(self) -> None:
        """SQLAlchemy asks this of every cursor of an async session."""

    def _send(self, method: str, statement: str, *parameters: Any) -> None:
        batch = None if is_on_loop() and not self._name else 2  # One more than most results have.

        def send(link: Link) -> None:
            values = settled(parameters, self._connection) if self._connection.engine.external else parameters
            with self._borrowed.sending(link, statement):
                self._open = cursor = self._connection.cursor(link, statement, *self._name)
            self._rows.clear()
            try:
                getattr(cursor, method)(statement, *values)
                self.description = cursor.description
                self._fetch(batch)
            except BaseException:
                self._open = None
                self._connection.close_cursor(cursor)
                raise

        self.close()
        self._connection.use(send)

    def _fetch(self, size: int | None) -> None:
        cursor = self._open
        rows = [] if self.description is None else cursor.fetchall() if size is None else cursor.fetchmany(size)
        self._rows += rows
        self.rowcount, self.lastrowid = cursor.rowcount, getattr(cursor, "lastrowid", None)
        if size is None or len(rows) < size:
            self._open = None
            self._connection.close_cursor(cursor)

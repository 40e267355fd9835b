"""Connections to PostgreSQL that never wait for ever, and that say when a commit's outcome is unknown."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from sqlalchemy import URL, Engine, create_engine, event
from sqlalchemy.exc import ArgumentError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from ....errors import SetupError
from ...failures import NO_ANSWER, OUTCOME_UNKNOWN
from ...statements import WITHOUT_CURSOR
from ...urls import OWN_PARAMETERS, pool_size, timeout
from .event_loops import on_selector_loop

T = TypeVar("T")

_CANCEL_SECONDS = 2
_ROLLED_BACK = ("40001", "40P01")


class NoAnswer(psycopg.OperationalError):
    sqlstate = NO_ANSWER


class OutcomeUnknown(psycopg.OperationalError):
    sqlstate = OUTCOME_UNKNOWN


class _Connection(psycopg.Connection[Any]):
    """The limit is kept here, since a pooler drops the server's own settings and a frozen server ignores them."""

    reply_timeout = math.inf

    def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        try:
            return super().wait(_within(self.reply_timeout, gen), *args, **kwargs)
        except NoAnswer:
            with suppress(psycopg.Error):
                self.cancel_safe(timeout=_CANCEL_SECONDS)
            self.close()
            raise

    def commit(self) -> None:
        with _committing():
            super().commit()


class _AsyncConnection(psycopg.AsyncConnection[Any]):
    reply_timeout = math.inf

    async def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        try:
            return await on_selector_loop(super().wait(_within(self.reply_timeout, gen), *args, **kwargs))
        except NoAnswer:
            with suppress(psycopg.Error):
                await self.cancel_safe(timeout=_CANCEL_SECONDS)
            await self.close()
            raise

    async def cancel_safe(self, *, timeout: float = 30.0) -> None:
        await on_selector_loop(super().cancel_safe(timeout=timeout))

    async def commit(self) -> None:
        with _committing():
            await super().commit()


def _within(seconds: float, exchange: PQGen[T]) -> PQGen[T]:
    """One exchange with the server. psycopg resumes it ten times a second, whether or not the socket is ready."""
    deadline = time.monotonic() + seconds
    try:
        wanted = next(exchange)
        while True:
            ready = yield wanted
            if not ready and time.monotonic() > deadline:
                raise NoAnswer(f"no answer in {seconds:g} seconds")
            wanted = exchange.send(ready)
    except StopIteration as done:
        result: T = done.value
        return result


@contextmanager
def _committing() -> Iterator[None]:
    try:
        yield
    except psycopg.OperationalError as error:
        if error.sqlstate in _ROLLED_BACK:
            raise
        raise OutcomeUnknown(f"during a commit: {error}") from None


def sync_engine(url: URL) -> Engine:
    engine: Engine = _create(create_engine, url, pool_pre_ping=True)

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, args: Any, parameters: Any) -> _Connection:
        with _checking_parameters():
            connection = _Connection.connect(*args, **parameters)
        connection.reply_timeout = timeout(url)
        if not _is_in_utc(connection):
            connection.execute("SET TIME ZONE 'UTC'")
        connection.autocommit = False
        return connection

    return engine


def async_engine(url: URL, *, bare: bool = False) -> AsyncEngine:
    """A bare engine neither pings a connection nor resets it. Its user ends each transaction, and sets autocommit."""

    async def connect(*args: Any, **parameters: Any) -> _AsyncConnection:
        with _checking_parameters():
            connection = await on_selector_loop(_AsyncConnection.connect(*args, **parameters))
        connection.reply_timeout = timeout(url)
        if not _is_in_utc(connection):
            await connection.execute("SET TIME ZONE 'UTC'")
        await connection.set_autocommit(False)
        if bare:
            await connection.set_isolation_level(psycopg.IsolationLevel.READ_COMMITTED)
        return connection

    mode: dict[str, object] = {"pool_pre_ping": True}
    if bare:
        mode = {"pool_reset_on_return": None, "execution_options": {WITHOUT_CURSOR: True}}
    engine: AsyncEngine = _create(create_async_engine, url, {"async_creator_fn": connect}, **mode)
    return engine


def _is_in_utc(connection: psycopg.BaseConnection[Any]) -> bool:
    # In another zone, an instant at the edge of the years 1 to 9999 comes back as one that Python can't hold.
    return connection.info.parameter_status("TimeZone") in ("UTC", "Etc/UTC", "GMT")


@contextmanager
def _checking_parameters() -> Iterator[None]:
    try:
        yield
    except psycopg.ProgrammingError:
        raise SetupError("DATABASE_URL has a parameter, or a value, that PostgreSQL's client doesn't know") from None


def _create(create: Any, url: URL, arguments: dict[str, object] | None = None, **options: object) -> Any:
    defaults = {"connect_timeout": math.ceil(timeout(url)), "keepalives_idle": 30, "application_name": "toolspec"}
    try:
        return create(
            url.difference_update_query(OWN_PARAMETERS),
            connect_args={
                **{name: value for name, value in defaults.items() if name not in url.query},
                **(arguments or {}),
                "autocommit": True,
                "client_encoding": "utf8",
                # Behind a transaction pooler, the next statement may reach a session that never saw the PREPARE.
                "prepare_threshold": None,
            },
            hide_parameters=True,
            use_native_hstore=False,
            pool_size=pool_size(url),
            max_overflow=0,
            pool_timeout=timeout(url),
            pool_use_lifo=True,
            **options,
        )
    except ArgumentError:
        raise SetupError("The hosts and ports of DATABASE_URL can't be read") from None

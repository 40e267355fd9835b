"""Other operating systems, a full disk, and one caller who asks for too much."""

import asyncio
import shutil
import sqlite3
import sys
import threading
from types import SimpleNamespace

import psycopg
import pytest
import sqlalchemy as sa

from codegen.runtime import TooLarge, Unavailable
from codegen.runtime.db.database import Database
from codegen.runtime.db.engines.sqlite import connections as sqlite


@pytest.fixture
def database(database_url):
    database = Database(database_url, "empty", sa.MetaData())
    yield database
    database.close()


def select_one(connection):
    return connection.scalar(sa.select(1))


async def test_one_callers_slow_calls_leave_room_for_another(database):
    release = threading.Event()

    def slow(connection):
        while not release.is_set():
            connection.execute(
                sa.text("SELECT pg_sleep(0.05)")
            ) if connection.dialect.name != "sqlite" else release.wait()

    await database.run(select_one, "ann", write=False)
    anns = [asyncio.ensure_future(database.run(slow, "ann", write=False)) for _ in range(40)]
    try:
        await asyncio.sleep(0)
        assert await asyncio.wait_for(database.run(select_one, "bob", write=False), 8) == 1
    finally:
        release.set()
    assert await asyncio.gather(*anns) == [None] * 40


async def test_a_list_with_more_values_than_a_statement_takes_is_too_large(database):
    def too_many(connection):
        if connection.dialect.name == "sqlite":
            connection.connection.driver_connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 10)
        count = 11 if connection.dialect.name == "sqlite" else 70_000
        return connection.scalar(sa.select(sa.literal(1).in_(range(count))))

    with pytest.raises(TooLarge, match="send fewer"):
        await database.run(too_many, None, write=False)


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_postgresql_works_under_the_default_event_loop_of_windows(database, database_url, monkeypatch):
    class ProactorEventLoop(asyncio.SelectorEventLoop):
        def add_reader(self, *_):
            raise NotImplementedError

        add_writer = add_reader

    async def calls():
        with pytest.raises(psycopg.InterfaceError, match="ProactorEventLoop"):
            await psycopg.AsyncConnection.connect(database_url)
        sleeping = database.run(lambda connection: connection.execute(sa.text("SELECT pg_sleep(9)")), None, write=True)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(sleeping, 0.3)
        async with database.session("ann", write=False) as session:
            return await session.scalar(sa.select(1)), await database.run(select_one, None, write=False)

    database.prepare()
    monkeypatch.setattr(asyncio, "ProactorEventLoop", ProactorEventLoop, raising=False)
    monkeypatch.setattr(psycopg.connection_async, "sys", SimpleNamespace(**vars(sys) | {"platform": "win32"}))
    with asyncio.Runner(loop_factory=ProactorEventLoop) as runner:
        assert runner.run(calls()) == (1, 1)


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
async def test_a_commit_that_a_pooler_answers_twice_has_an_unknown_outcome(database, monkeypatch):
    execute = psycopg.generators.execute

    def twice(pgconn):
        return 2 * (yield from execute(pgconn))

    def work(connection):
        select_one(connection)
        monkeypatch.setattr(psycopg.generators, "execute", twice)

    with pytest.raises(Unavailable) as raised:
        await database.run(work, None, write=True)
    assert (raised.value.code, raised.value.retryable) == ("outcome_unknown", False)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
async def test_sqlite_flushes_the_drives_cache_on_macos(database):
    assert await database.run(lambda connection: connection.scalar(sa.text("PRAGMA fullfsync")), None, write=True) == 1


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize(("free", "told"), [(0, "full"), (10**9, "can't be reached or opened")])
def test_an_io_error_at_start_up_is_blamed_on_the_disk_only_if_it_is_full(database, monkeypatch, free, told):
    def fail(*_):
        error = sqlite3.OperationalError("disk I/O error")
        error.sqlite_errorname = "SQLITE_IOERR_SHMSIZE"
        raise error

    monkeypatch.setattr(sqlite, "_enter_wal", fail)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    with pytest.raises(Unavailable, match=told):
        database.prepare()

"""A locked, full or unreachable database is a tool error that tells no secrets and holds up nothing else."""

import asyncio
import socket
import sqlite3
import threading
from contextlib import closing, contextmanager

import psycopg
import pytest

from codegen.runtime.db import engines, reflection
from codegen.runtime.db.engines.sqlite.connections import Sqlite
from codegen.runtime.errors import SetupError, Unavailable


@contextmanager
def locked(url, table):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"), isolation_level=None)) as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield
    else:
        with psycopg.connect(url) as connection:
            connection.execute(f"LOCK TABLE {table}")
            yield


def assert_plain(error, words):
    assert isinstance(error, Unavailable), error
    assert words in error.message
    assert not any(secret in error.message for secret in ("INSERT", "SELECT", "tasks", "hunter2", "127.0.0.1", "/"))


@pytest.mark.long
async def test_a_call_waits_for_a_lock_without_blocking_the_loop(todo, database_url):
    tasks = todo(database_url)
    await tasks.call("list_tasks", user_id="ann")
    with locked(database_url, "tasks"):
        call = asyncio.create_task(tasks.call("add_task", user_id="ann", title="Patient"))
        # The lock is released from the loop, so a call that blocked the loop could only time out.
        await asyncio.sleep(0.2)
        assert not call.done()
    assert (await call)["title"] == "Patient"


@pytest.mark.long
async def test_a_lock_that_lasts_refuses_every_queued_call_and_keeps_nothing(todo, database_url):
    await todo(database_url).call("list_tasks", user_id="ann")
    tasks = todo(f"{database_url}?timeout=0.4&pool_size=2")
    with locked(database_url, "tasks"):
        calls = asyncio.gather(*(tasks.call("add_task", user_id="ann", title="Late") for _ in range(200)))
        errors = await asyncio.wait_for(calls, 30)  # One after the other, they would take at least 40 seconds.
    for error in errors:
        assert_plain(error, "the database was not changed")
        assert error.retryable
    assert await todo(database_url).call("list_tasks", user_id="ann") == []


@pytest.mark.long
async def test_a_handler_gives_up_on_a_lock_too(shop, database_url):
    order = await shop.use_database(database_url).call("open_order", customer="ann")
    with locked(database_url, "orders"):
        shop.use_database(f"{database_url}?timeout=0.4")
        assert_plain(await shop.call("place_order", customer="ann", order_id=order["id"]), "locked")
    assert (await shop.use_database(database_url).call("place_order", customer="ann", order_id=1))["total"] == 0


@pytest.mark.long
async def test_a_full_sqlite_file_loses_nothing(todo, tmp_path, monkeypatch):
    def connect_with_limit(engine, connect=Sqlite.connect):
        (connection := connect(engine)).execute("PRAGMA max_page_count=20").close()
        return connection

    monkeypatch.setattr(Sqlite, "connect", connect_with_limit)
    tasks = todo(f"sqlite:///{tmp_path / 'small.db'}")
    await tasks.call("add_task", user_id="ann", title="Kept")
    assert_plain(await tasks.call("add_task", user_id="ann", title="x" * 200_000), "full")
    assert [task["title"] for task in await tasks.call("list_tasks", user_id="ann")] == ["Kept"]


@pytest.mark.long
async def test_postgresqls_report_of_a_full_disk_is_a_plain_error(todo, postgres_url):
    tasks = todo(postgres_url)
    await tasks.call("list_tasks", user_id="ann")
    with psycopg.connect(postgres_url) as connection:
        connection.execute("CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'")
        connection.execute("CREATE TRIGGER t BEFORE INSERT ON tasks EXECUTE FUNCTION f()")
    assert_plain(await tasks.call("add_task", user_id="ann", title="More"), "full")


async def test_a_file_that_is_no_database_is_left_as_it_is(todo, tmp_path):
    (tmp_path / "letter.db").write_text("Dear reader, " * 100)
    for path in ("letter.db", "missing/folder.db"):
        assert_plain(await todo(f"sqlite:///{tmp_path / path}").call("list_tasks", user_id="ann"), "can't be reached")
    assert (tmp_path / "letter.db").read_text() == "Dear reader, " * 100


@pytest.mark.parametrize("listens", [False, True], ids=["refusing", "silent"])
@pytest.mark.long
async def test_an_unreachable_server_is_a_plain_error_and_the_loop_goes_on(todo, caplog, listens):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listens:
            server.listen()
        tasks = todo(f"postgresql://me:hunter2@127.0.0.1:{server.getsockname()[1]}/db?timeout=1")
        calls = asyncio.gather(*(tasks.call("list_tasks", user_id="ann") for _ in range(200)))
        if listens:
            await asyncio.sleep(0.2)
            assert not calls.done()
        for error in await asyncio.wait_for(calls, 30):
            assert_plain(error, "can't be reached")
    assert "The database failed" in caplog.text
    assert "hunter2" not in caplog.text


async def test_a_wrong_password_is_told_to_no_one(todo, postgres_cluster, caplog):
    url = postgres_cluster.url("postgres").replace(postgres_cluster.password, "hunter2")
    assert_plain(await todo(url).call("list_tasks", user_id="ann"), "can't be reached")
    assert "password authentication failed" in caplog.text
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize(
    "url",
    [
        "hunter2",
        "oracle://me:hunter2@127.0.0.1/db",
        "mysql://me:hunter2@127.0.0.1",
        "mysql://me@127.0.0.1/db?hunter2=1",
        "sqlite://",
        "sqlite://hunter2/file.db",
        "postgresql://me:x@hunter2@127.0.0.1/db",
        "postgresql://me:hunter2@127.0.0.1:port/db",
        "postgresql://me:hunter2@127.0.0.1/db?timeout=nan",
        "postgresql://me:hunter2@127.0.0.1/db?pool_size=0",
    ],
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(SetupError, match=r"URL") as refusal:
        engines.for_url(url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.long
def test_closing_leaves_no_thread(shop, database_url):
    async def use():
        await asyncio.gather(*(shop.call("open_order", customer="ann") for _ in range(5)))
        await shop.call("find_products", customer="ann")
        assert (await shop.call("place_order", customer="ann", order_id=1))["total"] == 0

    before = set(threading.enumerate())
    shop.use_database(database_url)
    asyncio.run(use())
    shop.toolset.toolset.close()
    for thread in set(threading.enumerate()) - before:
        thread.join(5)
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("sslmode=require", "server does not support SSL"),
        ("target_session_attrs=standby", "not in hot standby"),
        ("options=-cno_such_setting%3D1", "unrecognized configuration parameter"),
    ],
)
@pytest.mark.long
def test_a_database_that_can_not_be_read_says_why(postgres_cluster, query, cause):
    with (
        pytest.raises(SetupError, match=cause) as refusal,
        reflection.connect(f"{postgres_cluster.url('postgres')}?{query}"),
    ):
        pass
    assert postgres_cluster.password not in str(refusal.value)


@pytest.mark.long
def test_a_statement_that_fails_during_an_import_is_not_blamed_on_the_url(database_url):
    engines.for_url(database_url).connect().close()
    with pytest.raises(SetupError, match="nothing_here"), reflection.connect(database_url) as connection:
        connection.exec_driver_sql("SELECT * FROM nothing_here")

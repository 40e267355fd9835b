"""One transaction for a call: statements, sessions and nested calls share it, and no setting changes its results."""

import asyncio
import sys
import threading
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import psycopg
import pytest
import sqlalchemy as sa

from codegen.runtime import Conflict, Forbidden, InvalidInput, ToolError, Unavailable
from codegen.runtime.db.database import Database
from codegen.runtime.errors import TooLarge
from codegen.runtime.testing.databases import go_without
from codegen.runtime.testing.pgbouncer import find_pgbouncer, transaction_pooler
from codegen.runtime.testing.postgres import free_port

TABLES = """
counters:
  shared: true
  columns:
    id: {type: integer, key: true}
    n: {type: integer}
"""
on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def database(versions):
    return versions.start(TABLES, counters=[{"id": 1, "n": 0}])


def adding(n):
    return f"INSERT INTO counters (n) VALUES ({n})"


def stored(versions):
    return [n for (n,) in versions.sql("SELECT n FROM counters WHERE id > 1 ORDER BY n")]


def ask(text, form="string", **options):
    return lambda connection: connection.execute(text, (), {"a": form}, read_only=True, **options).rows[0]["a"]


async def once(database, work, caller="ann", write=False):
    async with database.transaction(caller, write=write) as transaction:
        return await transaction.run(work)


@pytest.mark.parametrize("fails", [False, True])
async def test_statements_and_both_sessions_share_one_transaction(database, versions, fails):
    with suppress(ZeroDivisionError):
        async with database.transaction("ann", write=True) as transaction:
            assert not transaction.has_begun
            await transaction.run(lambda connection: connection.execute(adding(1)))
            await asyncio.to_thread(transaction.sync_session.exec, sa.text(adding(2)))
            await (await transaction.session.connection()).execute(sa.text(adding(3)))
            await transaction.session.commit()
            assert await transaction.run(ask("SELECT sum(n) FROM counters", "integer")) == 6
            assert stored(versions) == []
            1 / (not fails)
    assert (transaction.is_committed, stored(versions)) == ((False, []) if fails else (True, [1, 2, 3]))


@pytest.mark.parametrize("wrote_before", [False, True])
async def test_a_nested_call_that_fails_loses_only_its_own_changes(database, versions, wrote_before):
    async with database.transaction("ann", write=True) as outer:
        if wrote_before:
            await outer.session.exec(sa.text(adding(1)))
        with pytest.raises(Conflict):
            async with outer.savepoint("ann", write=True) as inner:
                await inner.session.exec(sa.text(adding(2)))
                await inner.run(lambda connection: connection.execute("INSERT INTO counters VALUES (1, 0)"))
        with pytest.raises(ToolError, match="transaction is over"):
            await inner.session.exec(sa.text(adding(3)))
        async with outer.savepoint("bob", write=True) as inner:
            await inner.session.exec(sa.text(adding(4)))
            await inner.session.rollback()
            await inner.session.exec(sa.text(adding(5)))
    assert stored(versions) == [1] * wrote_before + [5]


async def test_closing_a_session_that_only_read_keeps_what_a_nested_call_wrote(database, versions):
    async with database.transaction("ann", write=True) as outer, outer.session as session:
        await session.exec(sa.text("SELECT n FROM counters"))
        async with outer.savepoint("ann", write=True) as inner:
            await inner.run(lambda connection: connection.execute(adding(1)))
    assert stored(versions) == [1]


async def test_a_loaded_row_shows_what_a_nested_call_wrote(database):
    counter = database.metadata.info["module"].Counter
    async with database.transaction("ann", write=True) as outer:
        row = await outer.session.get(counter, 1)
        row.n = 5
        async with outer.savepoint("ann", write=True) as inner:
            await inner.run(lambda connection: connection.execute("UPDATE counters SET n = n + 1"))
        assert row.model_dump() == {"id": 1, "n": 6}


async def test_a_cancelled_statement_stops_and_frees_its_locks(database, versions):
    endless = "WITH RECURSIVE r (i) AS (SELECT 1 UNION ALL SELECT i FROM r) SELECT count(*) FROM r"
    has_locked = threading.Event()

    def work(connection):
        connection.execute("UPDATE counters SET n = 7")
        has_locked.set()
        ask(endless)(connection)

    call = asyncio.create_task(once(database, work, write=True))
    await asyncio.to_thread(has_locked.wait, 30)
    call.cancel()
    await once(database, lambda connection: connection.execute("UPDATE counters SET n = n + 1"), write=True)
    assert versions.sql("SELECT n FROM counters") == [(1,)]


async def test_a_read_can_not_write_but_what_follows_it_can(database, versions):
    for options in ({}, {"alone": True}):
        with pytest.raises(Unavailable, match="read-only"):
            await once(database, ask(f"{adding(1)} RETURNING n", **options))
    await once(database, lambda connection: (ask("SELECT 1")(connection), connection.execute(adding(2))), write=True)
    assert stored(versions) == [2]


@on_postgresql
@pytest.mark.parametrize("write", [False, True])
async def test_a_lock_that_a_read_took_is_held_to_the_end(database, versions, write):
    async with database.transaction("ann", write=write) as transaction:
        await transaction.run(ask("SELECT pg_advisory_xact_lock(1)", timeout=5))
        assert versions.sql("SELECT pg_try_advisory_xact_lock(1)") == [(False,)]
    assert versions.sql("SELECT pg_try_advisory_xact_lock(1)") == [(True,)]


async def side_by_side(database, before, after):
    """Two handlers, each of which runs `before` while the other is still to run `after`, if it may."""
    arrived = asyncio.Barrier(2)

    async def handler():
        async with database.transaction("ann", write=True, repeatable_read=True) as transaction:
            transaction.session.info["all_rows"] = True
            for statement in before:
                seen = await transaction.session.scalar(sa.text(statement))
            with suppress(TimeoutError):
                await asyncio.wait_for(arrived.wait(), 0.3)
            await transaction.session.exec(sa.text(after), params={"seen": seen})

    return await asyncio.gather(handler(), handler(), return_exceptions=True)


READ, WRITE = "SELECT n FROM counters WHERE id = 1", "UPDATE counters SET n = :seen + 1 WHERE id = 1"


@pytest.mark.parametrize("before", [[READ], [f"{adding(0)} RETURNING n", READ]])
async def test_no_update_is_lost_between_two_handlers(database, versions, before):
    failures = list(filter(None, await side_by_side(database, before, WRITE)))
    assert all(isinstance(each, Unavailable) and each.retryable for each in failures)
    assert versions.sql(READ) == [(2 - len(failures),)] != [(0,)]


@on_postgresql
@pytest.mark.parametrize(
    "before",
    [
        [f"{READ} FOR UPDATE"],
        [READ, f"{READ} FOR UPDATE"],
        [READ, "SELECT pg_advisory_xact_lock(1)", READ],
        ["UPDATE counters SET n = n RETURNING n"],
    ],
)
async def test_handlers_that_lock_take_turns_and_both_count(database, versions, before):
    assert await side_by_side(database, before, WRITE) == [None, None]
    assert versions.sql(READ) == [(2,)]


async def test_a_handler_that_asks_for_another_isolation_level_is_told_that_it_gets_none(database):
    with pytest.raises(RuntimeError, match="isolation level can't be changed"):
        async with database.session("ann", write=True) as session:
            await session.connection(execution_options={"isolation_level": "SERIALIZABLE"})


ODD_SETTINGS = {
    "DateStyle": "SQL, DMY",
    "IntervalStyle": "sql_standard",
    "extra_float_digits": "-3",
    "bytea_output": "escape",
    "standard_conforming_strings": "off",
    "array_nulls": "off",
    "default_transaction_isolation": "serializable",
    "TimeZone": "Asia/Tokyo",
}
VALUES = [
    ("timestamptz '2031-03-09 08:00Z'", "date-time", "2031-03-09T08:00:00Z", datetime(2031, 3, 9, 8, tzinfo=UTC)),
    ("interval '1 day 2 hours'", "duration", "P1DT2H", timedelta(days=1, hours=2)),
    ("float8 '0.1' + float8 '0.2'", "number", 0.1 + 0.2, 0.1 + 0.2),
    ("decode('00ff', 'hex')", "binary", "AP8=", b"\x00\xff"),
    (r"'a\nb'", "string", r"a\nb", r"a\nb"),
    ("CAST('{NULL}' AS text[])", "string[]", [None], [None]),
]


def set_on_server(url, settings):
    with psycopg.connect(url, autocommit=True) as connection:
        for name, value in settings.items():
            connection.execute(f"ALTER DATABASE {connection.info.dbname} SET {name} = '{value}'")


async def assert_values_are_unchanged(url):
    with closing(Database(url, "empty", sa.MetaData())) as database:
        for expression, form, as_data, as_python in VALUES:
            for alone in (False, True):
                assert await once(database, ask(f"SELECT {expression}", form, alone=alone)) == as_data
            async with database.session("ann", write=True) as session:
                session.info["all_rows"] = True
                assert await session.scalar(sa.text(f"SELECT {expression}")) == as_python
        assert await once(database, ask("SHOW transaction_isolation"), write=True) == "read committed"


async def test_no_setting_of_the_server_changes_a_value(postgres_url):
    set_on_server(postgres_url, ODD_SETTINGS)
    await assert_values_are_unchanged(postgres_url)


async def test_behind_a_pooler_no_setting_changes_a_value_or_is_left_for_others(postgres_cluster, postgres_url):
    if find_pgbouncer() is None:
        go_without("PgBouncer")
    with transaction_pooler(postgres_cluster, default_pool_size=1) as port:
        url = postgres_cluster.url(postgres_url.rpartition("/")[2], port)
        with psycopg.connect(url, autocommit=True, prepare_threshold=None) as neighbour:
            for name, value in ODD_SETTINGS.items():
                neighbour.execute(f"SET {name} = '{value}'")
            await assert_values_are_unchanged(url)
            assert {name: neighbour.execute(f"SHOW {name}").fetchone()[0] for name in ODD_SETTINGS} == ODD_SETTINGS


@on_postgresql
@pytest.mark.parametrize("by_handler", [False, True])
async def test_a_format_that_one_call_sets_changes_no_later_calls_value(database, by_handler):
    setting = "SELECT set_config('bytea_output', 'escape', false)"
    async with database.transaction("ann", write=True) as transaction:
        await transaction.run(
            lambda each: each.sqlalchemy().exec_driver_sql(setting) if by_handler else each.execute(setting)
        )
    assert await once(database, ask("SELECT CAST(CAST('a' AS bytea) AS text)", alone=True)) == "\\x61"


@on_postgresql
@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux says how much a connection has received")
async def test_an_answer_that_is_too_large_for_a_reply_is_not_read_to_its_end(database, monkeypatch):
    monkeypatch.setenv("MAX_REPLY_BYTES", "1000000")
    # The last row, 300 MB in, would fail the statement.
    rows = "SELECT repeat('x', 100000 + 0 / (3000 - n)) FROM generate_series(1, 3000) AS n"
    with pytest.raises(TooLarge):
        await once(database, ask(rows, alone=True))
    assert len(await once(database, ask(f"{rows} LIMIT 9", alone=True))) == 100_000


PREPARED = "SELECT count(*) FROM pg_prepared_statements"


async def test_statements_are_prepared_only_where_no_pooler_stands_between(postgres_cluster, postgres_url):
    if find_pgbouncer() is None:
        go_without("PgBouncer")
    with transaction_pooler(postgres_cluster) as port:
        for url, prepares in [
            (postgres_url, True),
            (postgres_cluster.url(postgres_url.rpartition("/")[2], port), False),
        ]:
            with closing(Database(url, "empty", sa.MetaData(), external=True)) as database:
                assert bool(await once(database, ask(PREPARED, "integer", alone=True))) is prepares


@on_postgresql
@pytest.mark.parametrize("alone", [False, True])
async def test_a_prepared_statement_outlives_a_change_of_its_columns_type(database, versions, alone):
    read = ask("SELECT n FROM counters", "integer", alone=alone)
    assert await once(database, read) == 0
    versions.sql("ALTER TABLE counters ALTER n TYPE numeric USING 7")
    assert await once(database, read) == 7
    await once(database, lambda connection: connection.execute("DEALLOCATE ALL"))
    assert await once(database, read) == 7


@on_postgresql
async def test_a_literal_for_the_present_time_is_read_afresh_in_each_call(database):
    read = ask("SELECT timestamptz 'now'", "date-time", alone=True)
    assert len({await once(database, read) for _ in range(3)}) == 3


@on_postgresql
async def test_no_plan_keeps_an_earlier_callers_setting(database, versions):
    versions.sql("CREATE FUNCTION me() RETURNS text IMMUTABLE LANGUAGE sql RETURN current_setting('app.user')")
    options = {"external": True, "settings": lambda principal: {"app.user": principal.subject}}
    with closing(Database(versions.url, "app", database.metadata, **options)) as app:
        assert [await once(app, ask("SELECT me()"), user) for user in ("ann", "bob")] == ["ann", "bob"]


@pytest.mark.parametrize(("external", "day"), [(True, "2031-03-10"), (False, "2031-03-09")])
async def test_an_external_database_keeps_its_time_zone(postgres_url, external, day):
    set_on_server(postgres_url, {"TimeZone": "Asia/Tokyo"})
    with closing(Database(postgres_url, "empty", sa.MetaData(), external=external)) as database:
        assert await once(database, ask("SELECT CAST(timestamptz '2031-03-09 20:00Z' AS date)", "date")) == day


@on_postgresql
async def test_a_callers_role_and_settings_hold_in_that_transaction_alone(database, versions):
    role = f"member_{database.url.database}"
    versions.sql(f"CREATE ROLE {role}; GRANT ALL ON counters TO {role}; ALTER TABLE counters ENABLE ROW LEVEL SECURITY")
    versions.sql("CREATE POLICY own ON counters USING (n::text = current_setting('app.user'))")

    def settings(principal):
        return {"role": role, "app.user": principal.subject} if principal.subject else {}

    url = f"{versions.url}?pool_size=1"
    with closing(Database(url, "app", database.metadata, external=True, settings=settings)) as app:
        for alone in (False, True):
            count = ask("SELECT count(*) FROM counters", "integer", alone=alone)
            assert [await once(app, count, caller) for caller in ("0", "5", None)] == [1, 0, 1]
        with pytest.raises(Forbidden, match="policy"):
            await once(app, lambda connection: connection.execute("INSERT INTO counters VALUES (2, 9)"), "5", True)


async def test_a_triggers_refusal_is_not_blamed_on_a_foreign_key(database, versions):
    if versions.url.startswith("sqlite"):
        versions.sql("CREATE TRIGGER t BEFORE INSERT ON counters BEGIN SELECT RAISE(ABORT, 'closed'); END")
    else:
        versions.sql("CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'closed'; END$$")
        versions.sql("CREATE TRIGGER t BEFORE INSERT ON counters EXECUTE FUNCTION f()")
    with pytest.raises(Conflict, match="A rule of the database refuses this"):
        await once(database, lambda connection: connection.execute(adding(1)), write=True)
    with pytest.raises(Conflict, match="A rule of the database refuses this"):
        async with database.session("ann", write=True) as session:
            await session.exec(sa.text(adding(1)))


@on_sqlite
@pytest.mark.parametrize(
    ("test", "value"),
    [("'a' LIKE ?", "x" * 60_000), ("'a' GLOB ?", "x" * 60_000), ("json(?)", "{"), ("abs(?)", -(2**63))],
    ids=["like", "glob", "json", "overflow"],
)
async def test_a_value_that_sqlite_refuses_is_the_callers_mistake(database, test, value):
    with pytest.raises(InvalidInput):
        await once(database, lambda connection: connection.execute(f"SELECT {test}", [value], read_only=True))


@pytest.mark.parametrize("form", ["{user}@{dead},{live}/{name}", "{user}@/{name}?host={dead}&host={live}"])
async def test_a_url_may_name_several_hosts(postgres_url, form):
    user, _, rest = postgres_url.rpartition("@")
    live, _, name = rest.partition("/")
    url = form.format(user=user, dead=f"127.0.0.1:{free_port()}", live=live, name=name)
    with closing(Database(url, "empty", sa.MetaData())) as database:
        assert await once(database, ask("SELECT current_database()")) == name

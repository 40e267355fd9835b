"""Faults of release 9e77610, each in a spec and calls that the release takes too, so that each test fails on it.

The other mended faults have such a test beside those of their feature.
"""

import asyncio
import cProfile
import pstats
import re
import sqlite3
import tracemalloc
from contextlib import closing
from datetime import datetime
from decimal import Decimal

import psycopg
import pytest

import codegen
from codegen.api import SpecError
from codegen.runtime import Principal, ToolError
from codegen.runtime.testing.stand_in import StandIn

pytestmark = pytest.mark.long

POSTGRESQL = """
CREATE TABLE posts (id integer PRIMARY KEY, author text NOT NULL, reply_to integer REFERENCES posts ON DELETE CASCADE);
CREATE TABLE amounts (id integer PRIMARY KEY, n numeric(38,18) NOT NULL);
CREATE TABLE payments (id integer PRIMARY KEY, paid timestamptz, at timestamp NOT NULL);
CREATE TABLE counters (id integer PRIMARY KEY, n integer NOT NULL);
INSERT INTO counters VALUES (1, 0), (2, 0), (3, 0);
CREATE FUNCTION locks() RETURNS bigint LANGUAGE sql
  AS $$ SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid() $$;
CREATE FUNCTION in_stock(film integer) RETURNS boolean LANGUAGE sql STABLE AS 'SELECT true';
"""
POSTGRESQL_TOOLS = """
tools:
  remove:
    description: D
    input: {properties: {id: posts.id}, required: [id]}
    delete: {table: posts, where: {id: $input.id}}
  remove_in_sql: {description: D, sql: "DELETE FROM posts WHERE id = :id"}
  any_counter: {description: D, sql: {query: SELECT id FROM counters, rows: one}}
  set_amount:
    description: D
    input: {properties: {id: amounts.id, n: amounts.n}, required: [id, n]}
    create: {table: amounts, set: {id: $input.id, n: $input.n}}
  remove_amount:
    description: D
    input: {properties: {n: amounts.n}, required: [n]}
    delete: {table: amounts, where: {n: $input.n}, many: true}
  paid_on: {description: D, sql: "SELECT CAST(paid AS date) AS day FROM payments WHERE id = :id"}
  pay: {description: D, sql: "INSERT INTO payments (id, at) VALUES (:id, :at)"}
  payment:
    description: D
    input: {properties: {id: payments.id}, required: [id]}
    get: {table: payments, where: {id: $input.id}}
  locked:
    description: D
    sql: [SELECT pg_advisory_xact_lock(1), "UPDATE counters SET n = CAST(locks() AS integer) WHERE id = 1 RETURNING n"]
  has:
    description: D
    input: {properties: {film: {type: integer}}, required: [film]}
    sql: SELECT CAST(in_stock(:film) AS boolean) AS yes
  count_up: {description: D, handler: "mended_logic:count_up"}
  touch: {description: D, sql: "UPDATE counters SET n = n WHERE id = :id"}
"""
COUNT_UP = """
import threading

from sqlalchemy import text

both_have_read = threading.Barrier(2, timeout=30)

def count_up(args, call):
    seen = call.session.execute(text("SELECT n FROM counters WHERE id = 2")).scalar()
    both_have_read.wait()
    call.session.execute(text("UPDATE counters SET n = :n WHERE id = 2"), {"n": seen + 1})
    return {}
"""
SQLITE = """
CREATE TABLE devices (id INTEGER PRIMARY KEY, owner TEXT NOT NULL, serial TEXT UNIQUE ON CONFLICT REPLACE);
CREATE INDEX by_owner ON devices (owner);
CREATE TABLE parts (id INTEGER PRIMARY KEY, device INTEGER NOT NULL REFERENCES devices);
CREATE TABLE events (id INTEGER PRIMARY KEY, owner TEXT NOT NULL, at DATETIME NOT NULL);
CREATE TRIGGER no_more BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'Events are final'); END;
INSERT INTO devices VALUES (1, 'bob', 'X1');
WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
  INSERT INTO devices (id, owner) SELECT i, 'ann' FROM n;
INSERT INTO parts VALUES (1, 4000);
INSERT INTO events VALUES (1, 'ann', '2031-03-09T08:00:00.000Z'), (2, 'ann', '2031-03-10T08:00:00.000Z');
"""
SQLITE_TOOLS = """
tools:
  add_device: {description: D, sql: "INSERT INTO devices (owner, serial) VALUES (:caller.id, :serial)"}
  serials: {description: D, sql: "SELECT id FROM devices WHERE serial LIKE :pattern"}
  part: {description: D, sql: "SELECT id FROM parts WHERE id = :id"}
  since: {description: D, sql: "SELECT id FROM events WHERE at >= :at"}
  change_events: {description: D, sql: "UPDATE events SET id = id"}
"""


@pytest.fixture(scope="module")
def served(new_store, new_database):
    store = new_store(new_database(POSTGRESQL))
    with psycopg.connect(store.url, autocommit=True) as store.driver:
        for setting in ("TimeZone = 'Asia/Tokyo'", "DateStyle = 'SQL, DMY'"):
            store.driver.execute(f'ALTER DATABASE "{store.driver.info.dbname}" SET {setting}')
        store.imported("--owner", "posts.author")
        store.edit("tables.yaml", "external: true", "external: true, functions: [locks, in_stock]")
        store.write(
            "tables.yaml", re.sub("# Closed.*", "\n    shared: true", (store.specs / "tables.yaml").read_text())
        )
        store.write("mine.yaml", POSTGRESQL_TOOLS)
        (store.folder / "mended_logic.py").write_text(COUNT_UP)
        yield store.imported()


@pytest.fixture(scope="module")
def filed(new_store, tmp_path_factory):
    store = new_store(f"sqlite:///{(path := tmp_path_factory.mktemp('mended') / 'mended.db')}")
    with closing(sqlite3.connect(path, isolation_level=None)) as store.driver:
        store.driver.executescript(SQLITE)
        store.imported("--owner", "devices.owner", "--owner", "events.owner").write("mine.yaml", SQLITE_TOOLS)
        yield store.imported()


def code_of(result):
    return result.code if isinstance(result, ToolError) else result


@pytest.mark.parametrize(("tool", "first", "depth"), [("remove", 10, 1), ("remove_in_sql", 20, 3)])
def test_a_cascade_stops_at_anothers_row(served, tool, first, depth):
    chain = [(first + n, "ann" if n < depth else "bob", first + n - 1 if n else None) for n in range(depth + 1)]
    served.driver.cursor().executemany("INSERT INTO posts VALUES (%s, %s, %s)", chain)
    assert code_of(served.call(tool, "ann", id=first)) == "conflict"


def test_a_definition_that_replaces_deletes_no_row_of_another(filed):
    assert code_of(filed.call("add_device", "ann", serial="X1")) == "conflict"


def test_a_lock_lasts_until_the_write_after_it(served):
    assert served.rows("locked") == [(1,)]


def test_a_functions_integer_parameter_is_no_bigint(served):
    assert code_of(served.call("has", film=1)) == {"rows": [{"yes": True}], "truncated": False}


def test_one_row_is_not_the_first_of_two(served):
    assert isinstance(served.call("any_counter"), ToolError)


def test_of_two_handlers_that_count_up_each_counts_or_fails(served):
    async def both():
        return await asyncio.gather(*(served.registry.dispatch("count_up", {}, caller=user) for user in "ab"))

    counted = sum(each.error is None for each in served.loop.run(both()))
    assert served.driver.execute("SELECT n FROM counters WHERE id = 2").fetchall() == [(counted,)] != [(0,)]


def test_a_sqlite_time_is_bound_as_text(filed):
    assert filed.rows("since", "ann", at="2031-03-10T00:00:00.000Z") == [(2,)]


def test_a_decimal_keeps_its_digits(served):
    assert served.call("set_amount", id=1, n=1234567890.123456) == {"id": 1, "n": 1234567890.123456}
    assert served.driver.execute("SELECT n FROM amounts WHERE id = 1").fetchone() == (Decimal("1234567890.123456"),)


def test_a_delete_by_a_long_number_takes_that_row_alone(served):
    served.driver.execute("INSERT INTO amounts VALUES (2, 12345678901234567890), (3, 12345678901234567891)")
    served.call("remove_amount", n=12345678901234567891)
    assert served.driver.execute("SELECT id FROM amounts WHERE id > 1").fetchall() == [(2,)]


def test_a_day_is_that_of_the_databases_zone(served):
    served.driver.execute("INSERT INTO payments VALUES (1, '2031-03-10 08:00+09', '2031-03-10 08:00')")
    assert served.rows("paid_on", id=1) == [("2031-03-10",)]


def test_an_offset_is_not_ignored(served):
    served.call("pay", id=2, at="2031-03-09T09:00:00+02:00")
    assert served.driver.execute("SELECT at FROM payments WHERE id = 2").fetchone() == (datetime(2031, 3, 9, 16),)


def test_the_servers_date_style_changes_no_time(served):
    served.driver.execute("INSERT INTO payments (id, at) VALUES (3, '2031-03-09 08:00')")
    assert served.call("payment", id=3)["at"] == "2031-03-09T08:00:00"


def test_a_table_with_policies_is_not_shown_whole_on_its_owners_connection(new_store, new_database):
    script = "CREATE TABLE notes (id integer PRIMARY KEY); INSERT INTO notes VALUES (1);"
    store = new_store(
        new_database(f"{script} ALTER TABLE notes ENABLE ROW LEVEL SECURITY; {script.replace('notes', 'b')}")
    )
    assert code_of(store.imported().call("list_notes")) == "unknown_tool"


def test_a_childs_row_is_found_without_reading_every_parent(filed, monkeypatch):
    statements, connect, steps = [], sqlite3.connect, []

    def traced(*arguments, **options):
        (connection := connect(*arguments, **options)).set_trace_callback(statements.append)
        return connection

    for module in (sqlite3, sqlite3.dbapi2):
        monkeypatch.setattr(module, "connect", traced)
    filed.registry.toolset.close()
    assert filed.rows("part", "ann", id=1) == [(1,)]
    filed.driver.set_progress_handler(lambda: steps.append(1), 100)
    filed.driver.execute(next(each for each in reversed(statements) if "parts" in each)).fetchall()
    filed.driver.set_progress_handler(None, 0)
    assert len(steps) < 5


def test_a_long_pattern_is_the_callers_mistake(filed):
    assert code_of(filed.call("serials", "bob", pattern="%x" * 30_000)) == "invalid_input"


def test_a_trigger_is_not_taken_for_a_foreign_key(filed):
    assert "refer" not in filed.call("change_events", "ann").message


TEAMS = """
spec: 1
name: teams
caller: {org: org}
audit: true
tables:
  notes: {owner: {org: $caller.org}, columns: {id: {type: integer, key: true}, org: {type: string}, MORE}INDEXES}
tools:
  add: {description: D, create: {table: notes, set: {}}, returns: {id: $row.id}}
  change: {description: D, sql: "UPDATE notes SET text = 'a'"}
  add_twice: {description: D, handler: "teams_logic:add_twice"}
  tag:
    description: D
    input: {properties: {tags: {type: array, items: {type: string}, maxItems: 100}}}
    handler: teams_logic:add_twice
"""
ADD_TWICE = """
from PACKAGE import registry, tables

async def add_twice(args, call):
    call.session.add(tables.Note())
    await call.session.flush()
    outcome = await registry.tool_registry.dispatch("add", {}, caller=call.principal)
    return {"error": outcome.error and outcome.error.message}
"""
TEXT = "text: {type: string, nullable: true, maxLength: 20}"


def teams(build, more=TEXT, indexes=""):
    return build(TEAMS.replace("MORE", more).replace("INDEXES", indexes), teams_logic=ADD_TWICE)


async def as_member(package, tool, user="ann", org="acme", **arguments):
    outcome = await package.registry.tool_registry.dispatch(tool, arguments, caller=Principal(user, {"org": org}))
    return outcome.error or outcome.response


async def test_a_nested_call_does_not_wait_on_its_own_lock(build):
    assert await as_member(teams(build), "add_twice") == {"error": None}


async def test_a_list_of_wrong_items_is_refused_in_little_memory(build):
    package, tags = teams(build), [0] * 50_000
    await as_member(package, "tag", tags=[0])
    tracemalloc.start()
    refusal = await as_member(package, "tag", tags=tags)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (refusal.code, peak < 5_000_000) == ("invalid_input", True)


async def test_a_tenant_whose_calls_all_wait_leaves_a_connection_for_another(build, postgres_url):
    package = teams(build).use_database(postgres_url)
    await as_member(package, "add")
    with psycopg.connect(postgres_url) as holder:
        holder.execute("SELECT FROM notes FOR UPDATE")
        waiting = [asyncio.create_task(as_member(package, "change", user)) for user in "abcd" * 5]
        with psycopg.connect(postgres_url, autocommit=True) as watcher:
            while watcher.execute("SELECT count(*) FROM pg_locks WHERE NOT granted").fetchone()[0] < 4:
                await asyncio.sleep(0.01)
        await asyncio.sleep(0.2)
        assert await as_member(package, "add", "eve", "globex") == {"id": 2}
        assert not any(each.done() for each in waiting)
    await asyncio.gather(*waiting)


async def test_an_earlier_replica_that_restarts_keeps_a_later_index(build, tmp_path):
    url, schema = f"sqlite:///{tmp_path}/notes.db", "SELECT group_concat(sql) FROM sqlite_master"
    earlier, later = teams(build), teams(build, indexes=", indexes: [[text]]")
    with closing(sqlite3.connect(tmp_path / "notes.db", isolation_level=None)) as driver:
        await as_member(earlier.use_database(url), "add")
        await as_member(later.use_database(url), "add")
        migrated = driver.execute(schema).fetchone()
        await as_member(earlier.use_database(url), "add")
        assert driver.execute(schema).fetchone() == migrated


async def test_a_copied_table_keeps_a_rule_that_was_written_by_hand(build, tmp_path):
    url, definition = f"sqlite:///{tmp_path}/notes.db", "SELECT sql FROM sqlite_master WHERE name = 'notes'"
    await as_member(teams(build).use_database(url), "add")
    with closing(sqlite3.connect(tmp_path / "notes.db", isolation_level=None)) as driver:
        (written,) = driver.execute(definition).fetchone()
        driver.executescript(f"DROP TABLE notes; {written.replace('VARCHAR(20)', 'VARCHAR(20) CHECK (text <> 0)')}")
        await as_member(teams(build, TEXT.replace("20", "40")).use_database(url), "add")
        assert "CHECK (text <> 0)" in driver.execute(definition).fetchone()[0]


def test_each_further_tool_takes_the_same_work_to_generate():
    def work(count):
        tool = "  t{0}: {{description: D, sql: 'SELECT id FROM notes WHERE id > :least{0}'}}\n"
        spec = TEAMS.replace("MORE", TEXT).replace("INDEXES", "") + "".join(map(tool.format, range(count)))
        with cProfile.Profile() as profile:
            codegen.render(spec)
        return pstats.Stats(profile).total_calls

    work(1)
    few, more, most = map(work, (4, 10, 16))
    assert most - more < 1.1 * (more - few)


API = "spec: 1\nname: api\ncaller: {org: org}\napi: {base_url: 'URL'}\ntools:\n  get: {description: D, TOOL}"


@pytest.mark.parametrize("returns", ["{$spread: $response, $omti: [billing]}", "{$eahc: $response.data}"])
def test_an_unknown_key_of_returns_is_an_error(returns):
    with pytest.raises(SpecError, match="is not known"):
        codegen.render(
            API.replace("URL", "http://127.0.0.1:9").replace("TOOL", f"http: {{path: /}}, returns: {returns}")
        )


async def test_two_tenants_never_share_a_header(build):
    with StandIn() as api:
        package = build(API.replace("URL", api.url).replace("TOOL", "http: {path: /, headers: {X-Org: $caller.org}}"))
        for org in ("acme", "acme "):
            await as_member(package, "get", org=org)
    assert [each.headers["X-Org"] for each in api.requests] == ["acme"]

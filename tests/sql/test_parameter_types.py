"""A parameter takes the type that its place needs, however deep in an expression. psycopg is the oracle."""

import json
from decimal import Decimal

import psycopg
import pytest

from codegen.runtime import ToolError

SCRIPT = """
CREATE EXTENSION citext;
CREATE TYPE stage AS ENUM ('new', 'done');
CREATE TABLE things (id integer PRIMARY KEY, fee numeric(10,2), fees numeric(10,2)[], n integer, seen timestamp,
  due timestamptz, span interval, host inet, email citext, stage stage, prefs jsonb);
"""
ROW = """
DELETE FROM things;
INSERT INTO things VALUES (1, 10, '{}', 7, '2026-01-01 10:00', '2026-01-01 10:00Z', '1 day', '10.0.0.1', 'A@b', 'new',
  '{"theme": "dark", "lang": "de"}')
"""
SHOWN = " RETURNING CAST(things AS text) AS thing"
# Each change, and a value for `:v`.
CHANGES = {
    "stage = coalesce(:v, stage)": "done",
    "stage = CAST(coalesce(:v, 'new') AS stage)": "done",
    "seen = coalesce(:v, seen)": "2031-03-09T09:00:00",
    "seen = CASE WHEN id = 1 THEN :v ELSE seen END": "2031-03-09T09:00:00",
    "seen = greatest(seen, :v)": "2031-03-09T09:00:00",
    "span = coalesce(:v, span)": "PT5H",
    "host = coalesce(:v, host)": "10.0.0.2",
    "due = due + :v": "P2D",
    "due = CAST(:v AS timestamptz) - interval '1 hour'": "2031-03-09T09:00:00Z",
    "due = due + (:v + interval '1 hour')": "P2D",
    "fee = CASE WHEN stage = 'new' THEN :v ELSE fee END": Decimal("1.25"),
    "fee = greatest(fee - :v, 0)": Decimal("1.25"),
    "due = date_bin(:v, due, '2020-01-01 00:00Z')": "P7D",
    "n = 0 WHERE email = coalesce(:v, email)": "a@B",
    "fee = coalesce(:v, 0)": Decimal("19.99"),
    "fee = nullif(:v, 0)": Decimal("19.99"),
    "fee = CASE WHEN id = 2 THEN 0 ELSE :v END": Decimal("19.99"),
    "fee = fee * (1 + :v)": Decimal("0.125"),
    "fee = fee * (100 - :v) / 100": Decimal("12.5"),
    "fee = fee * ((:v + 2) % 2)": 3,
    "fee = fee * (1 - :v / 100)": Decimal("15"),
    "fee = fee * (1 + :v + :v)": Decimal("0.25"),
    "due = CAST(due AS date) + 7 * :v": 2,
    "due = CAST(due AS date) + coalesce(:v, 7)": 2,
    "due = due + make_interval(days => :v * 7)": 2,
    "due = CAST(nullif(:v, '') AS date)": "2031-03-09",
    "n = 0 WHERE ARRAY[n] && ARRAY[:v, 1]": 7,
    "prefs = CAST('[1, 2]' AS jsonb) - (:v + 0)": 1,
    "fee = fee * coalesce(:v, 1), email = 'x' || coalesce(:v, 1) / 2": 3,
    "fee = CASE WHEN :v > 0 THEN fee * :v END": Decimal("1.5"),
    "fee = least(fee, :v)": 10**12,
    "n = CAST(:v / 1000 AS integer)": 2_000_000_000_000,
    "fee = fee + :v": Decimal("1.25"),
    "fees = array_append(fees, :v)": Decimal("1.25"),
}
OTHERS = {
    "enum_default": "UPDATE things SET stage = coalesce(:v, 'new') RETURNING stage",
    "earlier": "UPDATE things SET seen = :v - interval '1 hour' RETURNING seen",
    "keep": "UPDATE things SET prefs = coalesce(CAST(:v AS jsonb), prefs) RETURNING prefs",
    "theme": "UPDATE things SET prefs = jsonb_set(prefs, '{theme}', :v) RETURNING prefs",
}
NAMES = {change: f"change_{place}" for place, change in enumerate(CHANGES)}


def statement(change):
    return f"UPDATE things SET {change}{SHOWN}"


@pytest.fixture(scope="module")
def store(new_store, new_database):
    store = new_store(new_database(SCRIPT))
    texts = {name: statement(change) for change, name in NAMES.items()} | OTHERS
    tools = {name: {"description": "Change.", "sql": text} for name, text in texts.items()}
    declared = {"properties": {"v": {"type": "string"}}}
    tools |= {f"declared_{NAMES[each]}": {**tools[NAMES[each]], "input": declared} for each in list(CHANGES)[:8]}
    store.write("mine.yaml", json.dumps({"tools": tools}))
    return store.imported("--force")


@pytest.fixture
def driver(store):
    with psycopg.connect(store.url, autocommit=True) as connection:
        connection.execute(ROW)
        yield connection


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_does_what_it_does_through_the_driver(store, driver, change):
    text = statement(change).replace("%", "%%").replace(":v", "%(v)s")
    expected = driver.execute(text, {"v": CHANGES[change]}).fetchall()
    assert expected
    for tool in (each for each in store.registry.list_tools() if each.endswith(NAMES[change])):
        driver.execute(ROW)
        assert store.rows(tool, v=CHANGES[change]) == expected, tool


@pytest.mark.parametrize("change", [each for each in CHANGES if each.startswith("fee") and "*" not in each])
def test_a_term_that_its_column_would_round_is_refused(store, driver, change):
    refusal = store.call(NAMES[change], v=1.005)
    assert isinstance(refusal, ToolError) and "at most 2 digits" in refusal.message


def test_a_default_for_an_enum_needs_no_cast(store, driver):
    assert [store.rows("enum_default", **given) for given in ({"v": "done"}, {})] == [[("done",)], [("new",)]]


def test_a_time_that_an_interval_moves_is_a_time(store, driver):
    assert store.rows("earlier", v="2031-03-09T09:00:00") == [("2031-03-09T08:00:00",)]


def test_null_inside_a_document_leaves_the_rest_of_it(store, driver):
    assert store.rows("keep", v=None) == [({"theme": "dark", "lang": "de"},)]
    assert store.rows("theme", v=None) == [({"theme": None, "lang": "de"},)]

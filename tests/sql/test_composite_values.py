"""A part of a composite value, or of an array's text, is stored as it was given or is refused."""

import random

import psycopg
import pytest

from codegen.runtime import ToolError
from codegen.runtime.db.engines.postgresql.literals import array_items, record_fields

SCRIPT = """
CREATE DOMAIN amount AS numeric(6,2);
CREATE TYPE price AS (gone int, note text, amount amount);
ALTER TYPE price DROP ATTRIBUTE gone;
CREATE TYPE offer AS (prices price[], since timestamp(0), weights real[]);
CREATE TYPE texts AS (a text, b text, c text);
CREATE TABLE deals (id integer PRIMARY KEY, price price, prices price[], offer offer);
"""
TOOLS = """
tools:
  declared:
    description: Add.
    input: &input
      properties: {id: deals.id, price: deals.price, prices: deals.prices, offer: deals.offer}
      required: [id]
    create: {table: deals, set: {id: $input.id, price: $input.price, prices: $input.prices, offer: $input.offer}}
  sql: {description: Add., sql: 'INSERT INTO deals (id, price, prices, offer) VALUES (:id, :price, :prices, :offer)'}
  handler: {description: Add., input: *input, handler: 'composite_handlers:add'}
"""
HANDLER = """
from PACKAGE import tables


def add(args, call):
    call.session.execute(tables.metadata.tables["deals"].insert().values(args.model_dump()))
    return {}
"""
NOTHING = {"price": None, "prices": None, "offer": None}
EXACT = {
    "price": '("1.005, or ""so""",1.50)',
    "prices": ["(,2.25)", None],
    "offer": '("{""(a,1.25)"",NULL}","2031-03-09 09:00:00","{0.5,2}")',
}
ROUNDED = [
    {"price": "(a,1.005)"},
    {"price": ' (")",1."00"\\5)'},
    {"prices": ["(a,1)", "(b,1.005)"]},
    {"offer": '("{""(a,1.005)""}",,)'},
    {"offer": "(,2031-03-09T09:00:00.5,)"},
    {"offer": "(,2031-03-09T09:00:00+02:00,)"},
    {"offer": '(,,"[0:1]={1,16777217}")'},
]


@pytest.fixture(scope="module")
def store(new_store, new_database):
    store = new_store(new_database(SCRIPT))
    store.imported("--shared", "deals")
    store.edit("tables.yaml", "access: {read: true}", "shared: true")
    store.write("mine.yaml", TOOLS)
    (store.folder / "composite_handlers.py").write_text(HANDLER.replace("PACKAGE", f"{store.out}.store"))
    return store.imported("--force")


@pytest.mark.parametrize(("key", "tool"), [(1, "declared"), (2, "sql"), (3, "handler")])
def test_a_field_is_never_rounded(store, key, tool):
    for values in ROUNDED:
        refusal = store.call(tool, id=key, **NOTHING | values)
        assert isinstance(refusal, ToolError) and refusal.code == "invalid_input", values
        assert refusal.message.startswith("field "), refusal.message
    assert not isinstance(added := store.call(tool, id=key, **EXACT), ToolError), added
    with psycopg.connect(store.url) as driver:
        held = driver.execute("SELECT price::text, prices::text[], offer::text FROM deals WHERE id = %s", [key])
        assert held.fetchall() == [tuple(EXACT.values())]


def test_verify_tells_of_fields_that_have_changed(store, new_database):
    assert store.verify().exit_code == 0
    url, store.url = store.url, new_database(SCRIPT.replace("numeric(6,2)", "numeric(6,1)"))
    done, store.url = store.verify(), url
    assert done.exit_code == 1 and '"numeric(6,1)"]`, a value could be rounded' in done.output


def test_text_is_taken_apart_as_postgresql_does(store):
    chance, compared = random.Random(0), 0
    pieces = ["1.5", "a", " ", ",", ",", '"', '""', "\\", "NULL", '"b,)"', "(", ")", "{", "}"]
    ways = [
        ("({})", "SELECT ARRAY[a, b, c] FROM CAST(%s AS texts)", record_fields),
        ("{{{}}}", "SELECT ARRAY(SELECT x FROM unnest(%s::text[]) x WHERE x IS NOT NULL)", array_items),
    ]
    with psycopg.connect(store.url, autocommit=True) as driver:
        for form, query, split in ways * 1500:
            text = form.format("".join(chance.choices(pieces, k=chance.randint(0, 7))))
            try:
                (expected,) = driver.execute(query, [text]).fetchone()
            except psycopg.DataError:
                continue
            assert split(text) == expected, text
            compared += 1
    assert compared > 300

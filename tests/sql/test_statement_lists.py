"""What a body's statements find decides whether any of them is kept, and a database's own functions can write."""
# ruff: noqa: E501

import pytest

SPEC = """
spec: 1
name: stock
identity: user
common: {properties: {user: {type: string}}, required: [user]}
tables:
  shelves:
    shared: true
    columns: {id: {type: integer, key: true}, free: {type: integer}}
  boxes:
    owner: user
    columns:
      id: {type: integer, key: true}
      user: {type: string}
      shelf: {references: shelves}
      inside: {references: boxes, nullable: true, on_delete: cascade}
tools:
  add_shelf: {description: Add., sql: "INSERT INTO shelves (free) VALUES (:free)"}
  store:
    description: Take a place, and put a box there.
    sql:
      - {query: "UPDATE shelves SET free = free - 1 WHERE id = :shelf AND free > 0", missing: "Shelf {input.shelf} is full"}
      - INSERT INTO boxes (shelf) VALUES (:shelf)
  the_box: {description: Get., sql: {query: SELECT id FROM boxes, rows: one}}
  first_box: {description: Get., sql: {query: SELECT id FROM boxes ORDER BY id LIMIT 1, rows: one}}
  boxes: {description: List., list: {table: boxes}}
  give: {description: Give., all_rows: true, sql: 'UPDATE boxes SET inside = 1, "user" = :user WHERE id = 2'}
  remove:
    description: Remove.
    input: {properties: {id: boxes.id}, required: [id]}
    delete: {table: boxes, where: {id: $input.id}}
"""


@pytest.fixture(scope="module")
def project(make_project):
    return make_project("stock", SPEC, "stock_out")


@pytest.fixture
async def stock(project, opened, database_url):
    package = opened("stock_out.stock").use_database(database_url)
    await package.call("add_shelf", user="ann", free=2)
    assert [await package.call("store", user="ann", shelf=1) for _ in range(2)] == [{"affected": 1}] * 2
    return package


async def test_a_statement_that_finds_nothing_stops_those_after_it(stock):
    error = await stock.call("store", user="ann", shelf=1)
    assert (error.code, error.message) == ("not_found", "Shelf 1 is full")
    assert len(await stock.call("boxes", user="ann")) == 2


async def test_one_row_is_never_picked_from_several(stock):
    assert (await stock.call("the_box", user="ann")).code == "conflict"
    assert await stock.call("first_box", user="ann") == {"id": 1}


async def test_a_declared_delete_never_cascades_to_another_owner(stock):
    await stock.call("give", user="bob")
    assert (await stock.call("remove", user="ann", id=1)).code == "conflict"
    assert len(await stock.call("boxes", user="bob")) == 1
    await stock.call("give", user="ann")
    await stock.call("remove", user="ann", id=1)
    assert await stock.call("boxes", user="ann") == []


def test_a_missing_that_can_never_apply_is_an_error(problems):
    (problem,) = problems("sql: {query: SELECT count(*) AS n FROM notes, missing: None}")
    assert "`missing`" in problem


FUNCTIONS = """
CREATE TABLE accounts (id serial PRIMARY KEY, name text NOT NULL);
CREATE FUNCTION create_account(text) RETURNS integer LANGUAGE sql AS 'INSERT INTO accounts (name) VALUES ($1) RETURNING id';
CREATE FUNCTION in_stock(film integer, store smallint) RETURNS boolean LANGUAGE sql AS 'SELECT film = store';
CREATE FUNCTION locks() RETURNS bigint LANGUAGE sql AS $$SELECT count(*) FROM pg_locks WHERE objid = 4711$$;
"""
TOOLS = """
spec: 1
name: store
database: {dialect: postgresql, external: true, functions: [create_account, in_stock, locks]}
tables:
  accounts:
    shared: true
    columns: {id: {type: integer, key: true}, name: {type: string}}
tools:
  open:
    description: Open.
    input: {properties: {name: {type: string}}, required: [name]}
    sql: SELECT CAST(create_account(:name) AS integer) AS id
  has:
    description: Ask.
    input: {properties: {film: {type: integer}}, required: [film]}
    sql: SELECT CAST(in_stock(:film, CAST(2 AS smallint)) AS boolean) AS yes
  locked:
    description: Lock, and write.
    sql:
      - SELECT pg_advisory_xact_lock(4711)
      - UPDATE accounts SET name = CAST(locks() AS text) RETURNING name
"""


async def test_a_listed_function_takes_its_own_types_and_may_write(build, new_database):
    package = build(TOOLS).use_database(new_database(FUNCTIONS))
    assert (await package.call("open", name="Ann"))["rows"] == [{"id": 1}]
    assert (await package.call("has", film=2))["rows"] == [{"yes": True}]
    assert (await package.call("locked"))["rows"] == [{"name": "1"}]

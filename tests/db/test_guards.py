"""Writes that must not happen, and what is said about them."""

import subprocess
import sys

import pytest

from codegen.problems import SpecError
from codegen.runtime.testing import rows

SPEC = """
spec: 1
name: guarded
identity: user
tables:
  users: {owner: id, fill: first_call, columns: {id: {type: string, key: true}}}
  shelves: {shared: true, columns: {id: {type: integer, key: true}}}
  books: {owner: user, columns: {id: {type: integer, key: true}, user: {type: string}, shelf: {references: shelves}}}
tools:
  peek:
    description: Only look.
    input: {properties: {user: {type: string}, how: {type: string}}, required: [user, how]}
    handler: peeking:peek
    all_rows: true
    annotations: {read_only: true}
"""
PEEKING = """
from sqlalchemy import delete, text
from PACKAGE.tables import metadata, Base

async def peek(args, call):
    [Shelf] = [each for each in Base.__subclasses__() if each.__tablename__ == "shelves"]
    with call.all_rows():
        if args.how == "add":
            call.session.add(Shelf())
        else:
            await call.session.exec(delete(Shelf) if args.how == "delete" else text(args.how))
    return {}
"""


def test_a_shared_row_cannot_cascade_into_other_users_rows(build):
    with pytest.raises(SpecError, match="other users' rows in `books`"):
        build(SPEC.replace("references: shelves", "references: shelves, on_delete: cascade"))


async def test_a_read_only_handler_cannot_write_but_still_makes_its_callers_row(build, database_url):
    package = build(SPEC, peeking=PEEKING).use_database(database_url)
    database = package.toolset.toolset.database
    rows.insert(database, {"shelves": [{"id": 1}]})
    for how in ("add", "delete", "DELETE FROM shelves"):
        assert "read_only" in (await package.call("peek", user="ann", how=how)).message
    assert await package.call("peek", user="ann", how="SELECT 1") == {}
    assert rows.read(database) == {"users": [{"id": "ann"}], "shelves": [{"id": 1}], "books": []}


async def test_a_blocked_delete_names_the_table_that_blocks_it(shop, database_url):
    await shop.use_database(database_url).call("add_product", customer="ann", sku="TE-1", name="Tea", price=1)
    await shop.call("open_order", customer="ann")
    await shop.call("add_line", customer="ann", order_id=1, product_id=1, quantity=1)
    error = await shop.call("remove_product", customer="ann", sku="TE-1")
    assert error.message == "Product is still referred to by order_lines"


def test_plain_pytest_finds_a_handler_in_the_folder_where_it_was_started(shop_project):
    tests = ["shop_generated/shop/tests/test_place_order.py", "-k", "sqlite and example", "-p", "no:cacheprovider"]
    options = ["--import-mode=importlib", "--rootdir=."]
    done = subprocess.run(
        [sys.executable, "-P", "-m", "pytest", *options, *tests], cwd=shop_project, capture_output=True
    )
    assert done.returncode == 0, done.stdout.decode()

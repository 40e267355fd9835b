"""What is given for a row is what is stored and returned, whatever its column's name and however it is nested."""

import pytest

from tests.conftest import Package

SPEC = """
spec: 1
name: stock
types:
  Item: {row: items}
  Line: {type: object, properties: {sku: {type: string}, note: {type: string, nullable: true}, n: {default: 1}}}
tables:
  items:
    shared: true
    columns:
      id: {type: integer, key: true}
      unitPrice: {type: decimal, default: 0}
      metadata: {type: object, nullable: true}
      self: {type: string, nullable: true}
      rate: {type: number, nullable: true}
      lines: {type: array, items: Line, default: []}
  users:
    shared: true
    columns:
      id: {type: integer, key: true}
      displayName: {type: string, nullable: true}
      due_date: {type: string, nullable: true}
      photo: {type: binary, nullable: true}
      passwordHash: {type: string, hidden: true, nullable: true}
      level: {type: integer, hidden: true, default: 1}
tools:
  copy:
    description: Copy.
    input: {properties: {way: {type: string}, dueDate: {type: string}}}
    all_rows: true
    handler: stock_handlers:copy
  reuse: {description: Reuse., handler: "stock_handlers:reuse"}
  get:
    description: Get.
    input: {properties: {id: items.id}, required: [id]}
    get: {table: items, where: {id: $input.id}}
  put:
    description: Put.
    input: {properties: {line: Line, lines: items.lines, rate: items.rate}, required: [line]}
    create: {table: items, set: {metadata: $input.line, self: $input.line.sku, lines: $input.lines, rate: $input.rate}}
    returns: {id: $row.id, line: $input.line}
  put_by_sql:
    description: Put.
    input: {properties: {line: Line}, required: [line]}
    sql: INSERT INTO items (self, metadata) VALUES (:line.sku, :line)
  write:
    description: Write.
    input:
      properties: {way: {type: string}, unitPrice: items.unitPrice, metadata: Line, self: items.self}
      required: [way]
    output: {anyOf: [Item, {type: "null"}]}
    handler: stock_handlers:write
  edit: {description: Edit., input: {properties: {way: {type: string}}}, handler: "stock_handlers:edit"}
  part:
    description: Read a part.
    output: {type: object, properties: {unit_price: items.unitPrice, metadata: items.metadata}}
    handler: stock_handlers:part
"""
HANDLERS = """
from pydantic import Field
from sqlmodel import insert, update

from stock_generated.stock.models import Line
from stock_generated.stock.tables import Item, User


def write(args, call):
    given = args.model_dump(exclude_unset=True, exclude={"way"})
    if args.way == "relay":
        return call.session.get(Item, call.tool("put", line=args.metadata)["id"])
    if args.way == "bulk":
        call.session.exec(insert(Item), params=[given | {"unitPrice": 0, "metadata": args.metadata}])
        call.session.exec(update(Item), params=[{"id": 6, "unitPrice": args.unit_price}])
        return call.session.get(Item, 6)
    item = {
        "constructor": lambda: Item(**given),
        "attributes": lambda: Item(unit_price=args.unit_price, metadata_=args.metadata, self=given["self"]),
        "validate": lambda: Item.model_validate(given, update={"id": 1}) and Item.model_validate(given),
        "update": lambda: Item().sqlmodel_update(given),
        "update_by_model": lambda: Item().sqlmodel_update(args),
    }[args.way]()
    call.session.add(item)
    call.session.flush()
    return item


async def edit(args, call):
    item = await call.session.get(Item, 1)
    item.rate = (item.rate or 0) + 1
    item.metadata_["inner"]["ways"].append(args.way)
    if args.way == "added":
        call.session.add(item)
        await call.session.flush()
        item.lines.append({"sku": "after a flush"})
        call.session.add(item)
        for line in item.lines * 2:
            await call.session.flush()
            line["n"] = line.get("n", 0) + 1
            await call.tool("put", line={})
            call.session.add(item)
    elif args.way == "assigned":
        item.lines += [{"sku": "assigned"}]
    return {}


def copy(args, call):
    if args.way == "new":
        call.session.add_all([user := User(passwordHash="secret", level=9, photo=b"\\xff"), User(displayName="Ben")])
        call.session.flush()
        return user.model_dump()
    if args.way == "peek":
        user = call.session.get(User, 1).sqlmodel_update(args)
        with call.all_rows():
            assert user.password_hash == "secret"
        return user
    given = (user := call.session.get(User, 1)).model_dump() | {"displayName": args.way}
    if args.way == "update":
        return user.sqlmodel_update(User(**given))
    return call.session.merge(User(**given) if args.way == "merge" else User.model_validate(given))


def reuse(args, call):
    class Private(Line):
        secret: str = Field("s", exclude=True)

    document, items = {}, []
    for document["n"] in (1, 2):
        items.append(Item(metadata=document, lines=[Private(sku="a")]))
        call.session.add(items[-1])
        call.session.flush()
    return {"rows": [[item.metadata_, item.lines] for item in items]}


def part(args, call):
    return call.session.get(Item, 1).model_dump()
"""


@pytest.fixture(scope="module")
def folder(make_project):
    return make_project("stock", SPEC, "stock_generated", stock_handlers=HANDLERS)


@pytest.fixture
def stock(folder, database_url):
    yield (package := Package("stock_generated.stock").use_database(database_url))
    package.toolset.toolset.configure()


async def test_a_column_keeps_its_value_and_its_name_though_its_attribute_has_another(stock):
    given = {"unitPrice": 1.5, "metadata": {"sku": "a", "n": 2}, "self": "me"}
    for key, way in enumerate(["constructor", "attributes", "validate", "update", "update_by_model", "bulk"], start=1):
        expected = {"id": key, **given, "rate": None, "lines": []}
        assert await stock.call("write", way=way, **given) == expected, way
        assert await stock.call("get", id=key) == expected, way
    assert await stock.call("part") == {"unit_price": 1.5, "metadata": given["metadata"]}


async def test_a_stored_object_gains_its_defaults_and_no_nulls(stock):
    assert await stock.call("put", line={}, lines=[{"note": None}]) == {"id": 1, "line": {"n": 1}}
    await stock.call("put_by_sql", line={})
    await stock.call("write", way="relay", metadata={})
    rows = [await stock.call("get", id=key) for key in (1, 2, 3)]
    assert [row["metadata"] for row in rows] == [{"n": 1}] * 3
    assert rows[0]["lines"] == [{"note": None, "n": 1}]


async def test_a_change_in_place_is_saved_only_if_the_row_is_added_or_the_attribute_assigned(stock):
    await stock.call("put", line={})
    with stock.toolset.toolset.database.engine.begin() as connection:
        connection.execute(stock.tables.Item.__table__.update().values(metadata={"inner": {"ways": []}}))
    for way in ("added", "assigned", "shown"):
        assert await stock.call("edit", way=way) == {}
    row = await stock.call("get", id=1)
    assert (row["rate"], row["metadata"]) == (3, {"inner": {"ways": ["added"]}})
    assert row["lines"] == [{"sku": "after a flush", "n": 2}, {"sku": "assigned"}]


async def test_a_copy_of_a_row_keeps_its_bytes_and_leaves_its_hidden_columns_alone(stock):
    assert await stock.call("copy", way="new") == {"id": 1, "display_name": None, "due_date": None, "photo": "/w=="}
    for way in ("merge", "validate", "update"):
        assert await stock.call("copy", way=way) == {"id": 1, "display_name": way, "due_date": None, "photo": "/w=="}
        with stock.toolset.toolset.database.engine.begin() as connection:
            rows = connection.execute(stock.tables.User.__table__.select().order_by("id")).all()
        assert rows == [(1, way, None, b"\xff", "secret", 9), (2, "Ben", None, None, None, 1)]
    peeked = await stock.call("copy", way="peek", dueDate="Monday")
    assert peeked == {"id": 1, "display_name": "update", "due_date": "Monday", "photo": "/w=="}


async def test_a_flushed_row_has_a_copy_of_the_handlers_object_as_its_model_dumps_it(stock):
    assert await stock.call("reuse") == {"rows": [[{"n": n}, [{"sku": "a", "n": 1}]] for n in (1, 2)]}


async def test_a_whole_number_that_a_double_would_change_is_refused(stock):
    assert "the nearest value is 9007199254740992" in (await stock.call("put", line={}, rate=2**53 + 1)).message


def test_the_generated_tests_of_nested_parameters_pass(folder, python):
    done = python(
        "pytest", "-q", "--import-mode=importlib", "-k", "put and not postgresql", "stock_generated", cwd=folder
    )
    assert done.returncode == 0, done.stdout

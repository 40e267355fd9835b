"""`paged` gives every lasting row once, in order, whatever is inserted and deleted meanwhile."""

import base64
import random

import pytest

from codegen.runtime import ToolError

SPEC = """
spec: 1
name: pages
identity: user
common: {properties: {user: {type: string}}, required: [user]}
tables:
  items:
    owner: user
    columns:
      id: {type: integer, key: true}
      user: {type: string}
      size: {type: integer, nullable: true}
      kind: {type: string, enum: [pin, bolt, axle]}
      price: {type: decimal, nullable: true}
      seen: {type: string, format: date-time, nullable: true}
      secret: {type: string, hidden: true, default: swordfish}
  notes:
    parent: item_id
    columns: {id: {type: integer, key: true}, item_id: {references: items, on_delete: cascade}}
tools:
  add:
    description: Add.
    input: {properties: {size: items.size, kind: items.kind, price: items.price, seen: items.seen}, required: [kind]}
    create: {table: items, set: {size: $input.size, kind: $input.kind, price: $input.price, seen: $input.seen}}
  note: {description: Note., sql: "INSERT INTO notes (item_id) VALUES (:id)"}
  remove: {description: Remove., sql: "DELETE FROM items WHERE id = :id"}
  declared:
    description: List.
    paged: true
    input: {properties: {kind: items.kind}}
    list: {table: items, where: {kind: $input.kind}, order: [kind, -size, seen]}
  mixed: {description: List., paged: true, sql: "SELECT id FROM items ORDER BY size DESC, price NULLS FIRST, seen DESC"}
  computed: {description: List., paged: true,
    sql: "SELECT id, size * 2 AS twice FROM items i ORDER BY twice, length(i.kind)"}
  unordered: {description: List., paged: true, sql: "SELECT * FROM items"}
  joined: {description: List., paged: true,
    sql: "SELECT i.id, n.id FROM items i LEFT JOIN notes n ON n.item_id = i.id ORDER BY i.size"}
  grouped: {description: List., paged: true,
    sql: "SELECT kind, size, count(*) AS n FROM items GROUP BY kind, size ORDER BY n DESC"}
  alike: {description: List., paged: true,
    sql: "SELECT kind FROM items UNION ALL SELECT kind FROM items WHERE size > 1"}
"""


@pytest.fixture(scope="module")
def project(make_project):
    return make_project("pages", SPEC, "pages_out")


@pytest.fixture
async def pages(project, opened, database_url):
    package, chance = opened("pages_out.pages").use_database(database_url), random.Random(3)

    async def add(user="ann"):
        size, price = chance.choice([None, 1, 2, 3]), chance.choice([None, 0.1, 2.5])
        seen = chance.choice([None, "2031-03-09T08:00:00Z", "2031-03-09T08:00:00.25Z"])
        return await package.call(
            "add", user=user, kind=chance.choice(["pin", "bolt", "axle"]), size=size, price=price, seen=seen
        )

    package.items, package.add = [await add() for _ in range(40)], add
    await add("bob")
    return package


async def gathered(package, tool, limit, between=None, **arguments):
    found, cursor = [], None
    while True:
        page = await package.call(tool, user="ann", limit=limit, cursor=cursor, **arguments)
        assert len(page["rows"]) == limit or page["next_cursor"] is None
        found += page["rows"]
        if (cursor := page["next_cursor"]) is None:
            return found
        if between:
            await between(page["rows"])


def by(*keys):
    """Each key is a function, whether it descends, and whether its nulls come first."""

    def sort(items):
        for value, descending, nulls_first in reversed(keys):
            known = sorted((each for each in items if value(each) is not None), key=value, reverse=descending)
            nulls = [each for each in items if value(each) is None]
            items = nulls + known if nulls_first else known + nulls
        return [each["id"] for each in items]

    return sort


def seen(item):
    return item["seen"] and len(item["seen"])


ORDERS = {
    "declared": by(
        (lambda item: ["pin", "bolt", "axle"].index(item["kind"]), False, False),
        (lambda item: item["size"], True, False),
        (seen, False, False),
    ),
    "mixed": by((lambda item: item["size"], True, True), (lambda item: item["price"], False, True), (seen, True, True)),
    "computed": by((lambda item: item["size"], False, False), (lambda item: len(item["kind"]), False, False)),
    "unordered": by(),
}


@pytest.mark.parametrize("tool", ORDERS)
async def test_each_lasting_row_comes_once_and_in_order(pages, tool):
    chance, gone = random.Random(5), set()

    async def others_write(page):
        await pages.add()
        for key in (page[-1]["id"], chance.choice(pages.items)["id"])[chance.randrange(2) :]:
            gone.add(key)
            await pages.call("remove", user="ann", id=key)

    given = [row["id"] for row in await gathered(pages, tool, 3, others_write)]
    lasting = [key for key in ORDERS[tool](pages.items) if key not in gone]
    assert len(given) == len(set(given)) and len(lasting) > 15
    assert [key for key in given if key in lasting] == lasting


@pytest.mark.parametrize("tool", ["joined", "grouped", "alike"])
async def test_rows_with_no_key_of_their_own_are_paged_too(pages, tool):
    for item in pages.items[:10] * 2:
        await pages.call("note", user="ann", id=item["id"])
    whole = await gathered(pages, tool, 100)
    assert len(whole) == {"joined": 50, "grouped": len({(each["kind"], each["size"]) for each in pages.items})}.get(
        tool, 40 + sum((each["size"] or 0) > 1 for each in pages.items)
    )
    assert await gathered(pages, tool, 1) == await gathered(pages, tool, 7) == whole


async def test_a_cursor_serves_only_its_tool_arguments_and_caller(pages):
    cursor = (await pages.call("declared", user="ann", limit=2, kind="pin"))["next_cursor"]
    assert b"swordfish" not in base64.urlsafe_b64decode(cursor + "==")
    assert (await pages.call("declared", user="ann", limit=5, kind="pin", cursor=cursor))["rows"]
    for tool, changes in [
        ("declared", {"kind": "bolt"}),
        ("declared", {"user": "bob"}),
        ("mixed", {"kind": None}),
        *(("declared", {"cursor": other}) for other in (cursor[:-2], cursor[1:], "é", "250000")),
    ]:
        arguments = {"user": "ann", "kind": "pin", "cursor": cursor} | changes
        refusal = await pages.call(tool, **{name: value for name, value in arguments.items() if value})
        assert isinstance(refusal, ToolError) and refusal.code == "invalid_input" and "cursor" in refusal.message


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("sql: SELECT id FROM notes LIMIT 5", "leave out LIMIT"),
        ("sql: DELETE FROM notes RETURNING id", "needs a SELECT"),
        ("sql: {query: SELECT id FROM notes, rows: one}", "doesn't go with `paged`"),
        ("list: {table: notes, page: {limit: 5}}", "doesn't go with `page`"),
    ],
)
def test_what_cannot_be_paged_is_an_error(problems, body, message):
    assert message in problems(f"paged: true\n{body}")[0]

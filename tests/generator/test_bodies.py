"""Declared bodies, in the corners that the shipped specs don't reach."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from codegen.runtime import Conflict, InvalidInput, NotFound

ROOT = Path(__file__).parents[2]
SPEC = r"""
spec: 1
name: depot
identity: clerk
envelope:
  success: {body: {value: $result}, tool: $call.tool}
tables:
  values:
    owner: clerk
    label: Parcel
    columns:
      id: {type: integer, key: true}
      clerk: {type: integer}
      from: {type: string, nullable: true, unique: true}
      items: {type: integer, nullable: true}
      metadata: {type: object, nullable: true}
      size: {type: string, enum: [small, medium, large], default: small}
      Weight: {type: number, default: 1.5}
      fee: {type: decimal, nullable: true, default: 2.5}
      date: {type: string, format: date, default: 2030-01-31}
      seen: {type: string, format: date-time, nullable: true}
      inside: {references: values, nullable: true, on_delete: set_null}
  zones:
    shared: true
    columns:
      code: {type: string, key: true, maxLength: 3}
common: {properties: {clerk: values.clerk}, required: [clerk]}
tools:
  import:
    description: "A quote ''' and \"\"\" and a backslash \\"
    input:
      properties:
        from: values.from
        items: values.items
        size: values.size
        metadata: values.metadata
        seen: values.seen
        inside: values.inside
        when: {type: string, format: date, default: 2031-03-09}
    create:
      table: values
      set: {from: $input.from, items: $input.items, size: $input.size, metadata: $input.metadata, seen: $input.seen,
            inside: $input.inside, date: $input.when}
  list:
    description: List.
    input:
      properties:
        not_from: values.from
        at_least: values.size
        mode: {type: string, enum: [a, b, c]}
        limit: {type: integer, nullable: true, default: 4}
        options: {type: object, properties: {level: {type: integer}}}
    list:
      table: values
      where: {from: {ne: $input.not_from}, size: {gte: $input.at_least}, date: {gt: 2000-01-01}}
      filters:
        - {when: {mode: {in: [a, b]}}, where: {items: null}}
        - {when: {options.level: {gt: 1}}, where: {items: {gte: $input.options.level}}}
      order: [-size, -items]
      page: {limit: $input.limit}
    returns: {all: $rows}
  count:
    description: Count.
    list: {table: values}
    returns: $total
  stamp:
    description: Stamp.
    input: {properties: {from: values.from}, required: [from]}
    update:
      table: values
      where: {from: $input.from}
      require:
        - {size: {in: [small, medium]}, else: "'{row.size}' \"{{big}}\" \\ {row.seen}"}
      set: {seen: $now, date: $today, items: {add: 1}, fee: null, metadata: {stamped: true}}
    returns: {parcel: $row, was: $before, price: $$5, pair: [$row.id, $input.from]}
  remove:
    description: Remove.
    input: {properties: {id: values.id}, required: [id]}
    delete: {table: values, where: {id: $input.id}}
    returns: {done: true}
  grow_all:
    description: Grow.
    update: {table: values, where: {size: small}, set: {size: medium}, many: true}
  add_zone:
    description: Zone.
    input: {properties: {code: {type: string}}, required: [code]}
    create: {table: zones, set: {code: $input.code}}
"""


@pytest.fixture(scope="module")
def project(make_project):
    return make_project("depot", SPEC, "bodies_generated")


@pytest.fixture
def call(project, opened, database_url):
    depot = opened("bodies_generated.depot").use_database(database_url)

    async def call_tool(tool, clerk=7, **arguments):
        response = await depot.call(tool, clerk=clerk, **arguments)
        return response if isinstance(response, Exception) else response["body"]["value"]

    return call_tool


async def test_awkward_names_and_every_kind_of_column_round_trip(call):
    row = await call("import", **{"from": "Oslo"}, metadata={"a": [1]}, seen="2030-01-31T10:00:00+02:00")
    assert row == {
        **{"id": 1, "from": "Oslo", "items": None, "metadata": {"a": [1]}, "size": "small", "Weight": 1.5, "fee": 2.5},
        **{"date": "2031-03-09", "seen": "2030-01-31T08:00:00Z", "inside": None},
    }


async def test_conditions_and_order(call):
    for origin, size, items in (("a", "large", 1), (None, "small", None), ("c", "small", 5), ("d", "medium", None)):
        await call("import", **{"from": origin}, size=size, items=items)

    async def ids(**arguments):
        return [row["id"] for row in (await call("list", **arguments))["all"]]

    assert await ids() == [1, 4, 3, 2]
    assert await ids(not_from="a") == [4, 3, 2]
    assert await ids(at_least="medium") == [1, 4]
    assert [await ids(mode=mode) for mode in "bc"] == [[4, 2], [1, 4, 3, 2]]
    assert [await ids(options={"level": level}) for level in (1, 2)] == [[1, 4, 3, 2], [3]]
    assert [row["id"] for row in await call("grow_all")] == [2, 3]
    assert (await call("count"), await call("count", clerk=8)) == (4, 0)
    await call("import")
    assert len(await ids(limit=None)) == 4


async def test_an_update_by_a_unique_column_sets_literals_and_reports_the_row_before(call):
    for clerk in (8, 7):
        await call("import", clerk=clerk, **{"from": "Oslo"})
    stamped = await call("stamp", **{"from": "Oslo"})
    assert [stamped["parcel"][name] for name in ("items", "fee", "metadata")] == [1, None, {"stamped": True}]
    assert (stamped["was"]["seen"], stamped["price"], stamped["pair"]) == (None, "$5", [2, "Oslo"])
    assert stamped["parcel"]["seen"].startswith(stamped["parcel"]["date"][:4])
    await call("import", size="large", **{"from": "Rome"})
    assert (await call("stamp", **{"from": "Rome"})).message == "'large' \"{big}\" \\ null"
    assert (await call("import", **{"from": "Rome"})).message == "Parcel with this from already exists"


async def test_a_reference_to_the_same_table_takes_only_the_callers_rows(call):
    await call("import")
    assert isinstance(await call("import", clerk=8, inside=1), NotFound)
    await call("import", inside=1)
    assert await call("remove", id=1) == {"done": True}
    assert [row["inside"] for row in (await call("list"))["all"]] == [None]


async def test_what_a_column_cannot_hold_is_refused_though_the_schema_admits_it(call):
    assert await call("add_zone", code="EU") == {"code": "EU"}
    assert isinstance(await call("add_zone", code="EU"), Conflict)
    for tool, arguments, message in (
        ("add_zone", {"code": "EURO"}, "code must have at most 3 characters"),
        ("import", {"from": "é" * 1301}, "from must take at most 2600 bytes"),
        ("import", {"metadata": {"a": "\0"}}, "metadata must not hold the character NUL"),
        ("import", {"seen": "0001-01-01T00:00:00+05:00"}, "seen must lie in the years 1 to 9999"),
    ):
        error = await call(tool, **arguments)
        assert (type(error), error.message[: len(message)]) == (InvalidInput, message)


@pytest.mark.long
def test_the_generated_code_passes_ruff_and_mypy(project):
    package = str(project / "bodies_generated")
    for command in (
        ["ruff", "check", "--no-cache", "--config", "pyproject.toml", "--ignore", "E501", package],
        ["mypy", package],
    ):
        environment = {**os.environ, "MYPYPATH": str(project)}
        done = subprocess.run(
            [sys.executable, "-m", *command], cwd=ROOT, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout

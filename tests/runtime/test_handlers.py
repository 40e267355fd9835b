"""Handlers: their input, caller, transaction, progress and result."""

import json
import os
import sys

import pytest
from mcp import Client, StdioServerParameters

from codegen.runtime import InternalError, SetupError, ToolError
from codegen.runtime.testing import rows

SPEC = """
spec: 1
name: notes
identity: user
settings:
  greeting: {default: Hello}
tables:
  notes:
    owner: user
    columns:
      id: {type: integer, key: true}
      user: {type: string}
      day: {type: string, format: date}
common: {properties: {user: notes.user}, required: [user]}
tools:
  write_async: &write
    description: Write a note.
    input:
      properties: {day: notes.day, then: {enum: [succeed, refuse, crash, lie], default: succeed}}
      required: [day]
    output: {type: object, properties: {year: {type: integer}, text: {type: string}}, required: [year]}
    handler: logic:write_async
  write_sync: {<<: *write, handler: "logic:write_sync"}
  count_all: {description: Count everyone's notes., handler: "logic:count_all", all_rows: true}
  count_sneakily: {description: Count everyone's notes., handler: "logic:count_all"}
"""
LOGIC = """
import os
from dataclasses import dataclass

from sqlmodel import func, select

from codegen.runtime import ToolError
from PACKAGE.tables import Note

print("imported")


@dataclass
class Written:
    year: object
    text: str | None = None


def finish(args, call):
    print("working")
    os.system("echo from a child")
    if args.then == "refuse":
        raise ToolError("Not today", code="closed")
    if args.then == "crash":
        raise KeyError("a secret")
    year = "soon" if args.then == "lie" else args.day.year
    return Written(year, f"{call.settings['greeting']} {call.caller}")


async def write_async(args, call):
    call.session.add(Note(day=args.day))
    await call.session.flush()
    await call.report_progress(1, 2, "half")
    return finish(args, call)


def write_sync(args, call):
    call.session.add(Note(day=args.day))
    call.session.flush()
    call.report_progress(1, 2, "half")
    return finish(args, call)


async def count_all(args, call):
    with call.all_rows():
        return await call.session.scalar(select(func.count()).select_from(Note))
"""
ARGUMENTS = {"user": "ann", "day": "2030-01-31"}


@pytest.fixture
def notes(build):
    return build(SPEC, logic=LOGIC)


async def test_a_handler_that_fails_in_any_way_keeps_nothing(notes, caplog):
    for tool in ("write_async", "write_sync"):
        refused, crashed, lied = [await notes.call(tool, **ARGUMENTS, then=then) for then in ("refuse", "crash", "lie")]
        assert (type(refused), refused.code, refused.message) == (ToolError, "closed", "Not today")
        assert (type(crashed), type(lied)) == (InternalError, InternalError)
        assert "secret" not in crashed.message
        assert crashed.message.split()[-1].rstrip(")") in caplog.text
    assert "a secret" in caplog.text
    assert "result.year must be an integer" in caplog.text
    assert rows.read(notes.toolset.toolset.database)["notes"] == []


async def test_other_users_rows_need_the_specs_leave(notes):
    await notes.call("write_sync", **ARGUMENTS)
    assert await notes.call("count_all", user="bob") == 1
    assert isinstance(await notes.call("count_sneakily", user="bob"), InternalError)


async def test_over_stdio_progress_arrives_and_stray_output_misses_the_wire(notes, tmp_path, capfd):
    environment = {**os.environ, "DATABASE_URL": notes.toolset.toolset.database_url}
    arguments = ["-m", notes.name, "--no-auth", "--greeting", "Hi"]
    reports = []

    async def report(*progress):
        reports.append(progress)

    async with Client(
        StdioServerParameters(command=sys.executable, args=arguments, env=environment, cwd=tmp_path)
    ) as c:
        for tool in ("write_async", "write_sync"):
            result = await c.call_tool(tool, ARGUMENTS, progress_callback=report)
            assert json.loads(result.content[0].text) == {"year": 2030, "text": "Hi ann"}
    assert reports == [(1, 2, "half")] * 2
    assert [row["user"] for row in rows.read(notes.toolset.toolset.database)["notes"]] == ["ann", "ann"]


def test_every_missing_handler_is_named_at_start_up(build, tmp_path, python):
    package = build(SPEC, logic="def write_sync(args): ...")
    with pytest.raises(SetupError, match="write_sync: logic:write_sync must be a function of two arguments"):
        package.registry.tool_registry.check_setup()
    done = python(package.name, "--no-auth", cwd=tmp_path, input="")
    assert (done.returncode, done.stdout) == (1, "")
    assert "logic:write_async can't be loaded" in done.stderr
    assert "logic:count_all can't be loaded" in done.stderr
    assert "Traceback" not in done.stderr

"""Whatever a tool's code raises or returns, the caller gets a valid answer and the server goes on."""

import asyncio
import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client

from codegen.runtime import BaseMCPTool, InternalError, InvalidInput, TooLarge
from codegen.runtime.mcp.server import ToolServer
from codegen.runtime.testing import rows
from codegen.runtime.values.results import sendable

SPEC = """
spec: 1
name: risky
sessions: {parameter: session_id, store: "risky_logic:store"}
tables:
  notes:
    shared: true
    columns:
      id: {type: integer, key: true}
      text: {type: string, maxLength: 20}
tools:
  run_async: &run
    description: Write a note, then evaluate an expression.
    input: {properties: {code: {type: string}}, required: [code]}
    handler: risky_logic:run_async
  run_sync: {<<: *run, handler: "risky_logic:run_sync"}
  add:
    description: Write a note.
    input: {properties: {note-text: notes.text}, required: [note-text]}
    create: {table: notes, set: {text: $input.note-text}}
"""
LOGIC = """
import asyncio, sys
from decimal import Decimal

from risky_generated.risky.tables import Note


def throw(error):
    raise error


async def run_async(args, call):
    call.session.add(Note(text="kept"))
    await call.session.flush()
    result = eval(args.code)
    return await result if asyncio.iscoroutine(result) else result


def run_sync(args, call):
    call.session.add(Note(text="kept"))
    call.session.flush()
    return eval(args.code)


class Store:
    code = "None"

    async def join(self, call, session_id):
        return "one"

    async def record(self, call, error):
        eval(self.code)


store = Store()
"""
HANDLERS = ("run_async", "run_sync")


@pytest.fixture(scope="module")
def project(make_project):
    return make_project("risky", SPEC, "risky_generated", risky_logic=LOGIC)


@pytest.fixture
def risky(project, opened):
    return opened("risky_generated.risky")


def stored(package):
    return [row["text"] for row in rows.read(package.toolset.toolset.database)["notes"]]


@pytest.mark.parametrize("tool", HANDLERS)
async def test_an_exit_in_a_handler_is_an_internal_error_and_keeps_nothing(risky, tool):
    raised = ["asyncio.CancelledError()", "BaseException()", "BaseExceptionGroup('', [SystemExit()])"]
    for code in ["sys.exit(3)", *(f"throw({each})" for each in raised)]:
        assert isinstance(await risky.call(tool, code=code), InternalError), code
    assert stored(risky) == []


async def test_a_real_cancellation_still_cancels(risky):
    await risky.call("run_async", code="None")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(risky.call("run_async", code="asyncio.sleep(60)"), 0.05)
    assert stored(risky) == ["kept"]


@pytest.mark.parametrize(("code", "logged"), [("sys.exit()", "SystemExit"), ("call.session", "only inside a handler")])
async def test_a_session_store_that_fails_to_record_is_logged_with_the_cause(risky, monkeypatch, caplog, code, logged):
    monkeypatch.setattr("risky_logic.store.code", code)
    assert await risky.call("run_sync", code="1") == 1
    assert logged in caplog.text


async def test_values_that_json_lacks_are_null_in_the_text_and_in_the_structured_content(risky):
    code = (
        "{'values': [float('nan'), float('inf'), -float('inf'), Decimal('NaN'), Decimal('Infinity'), "
        "__import__('pandas').NA, __import__('pandas').NaT], 'text': 'NaN' + chr(0xDC80), "
        "'bytes': [b'caf\\xc3\\xa9', b'a\\xff', memoryview(b'b')]}"
    )
    async with Client(ToolServer(risky.registry.tool_registry)) as client:
        result = await client.call_tool("run_sync", {"code": code})
    expected = {"values": [None] * 7, "text": "NaN\ufffd", "bytes": ["café", "a\ufffd", "b"]}
    assert json.loads(result.content[0].text) == result.structured_content == expected


async def test_a_querys_rows_and_other_sequences_are_lists(risky):
    rows = "call.session.exec(Note.__table__.select()).all()"
    assert await risky.call("run_sync", code=f"[{rows}, range(2), dict(a=1).keys()]") == [[[1, "kept"]], [0, 1], ["a"]]


@pytest.mark.parametrize("tool", HANDLERS)
async def test_a_result_past_the_limit_is_refused_and_keeps_nothing(risky, monkeypatch, tool):
    monkeypatch.setenv("MAX_REPLY_BYTES", "100")
    error = await risky.call(tool, code="'x' * 99")
    assert isinstance(error, TooLarge)
    assert "MAX_REPLY_BYTES" in error.message
    assert stored(risky) == []
    assert await risky.call(tool, code="'x' * 98") == "x" * 98


def test_a_huge_result_is_refused_without_being_encoded_whole():
    result = {"tasks": [{"title": "x" * 4_000_000}] * 50}
    tracemalloc.start()
    try:
        with pytest.raises(TooLarge):
            sendable(result)
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.recursive(st.integers() | st.text("aé"), lambda inner: st.lists(inner) | st.dictionaries(st.text("k"), inner))
)
def test_the_limit_counts_the_bytes_of_compact_json(data):
    size = len(json.dumps([data], ensure_ascii=False, separators=(",", ":")).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MAX_REPLY_BYTES", str(size))
        assert sendable([data]) == [data]
        patch.setenv("MAX_REPLY_BYTES", str(size - 1))
        with pytest.raises(TooLarge):
            sendable([data])


async def test_an_overridden_validator_is_on_the_path_of_every_call(risky):
    class Shouting(risky.tools.AddTool):
        def validate_note_text(self, value):
            if value == "secret":
                raise InvalidInput("No secrets")
            return super().validate_note_text(value).upper() + "!"

    registry = risky.registry.MCPToolRegistry(risky.toolset.toolset)
    registry.register_tool("add", Shouting.schema, Shouting())
    await Shouting().execute(**{"note-text": "one"})
    outcomes = [await registry.dispatch("add", {"note-text": text}) for text in ("two", "secret", "x" * 20)]
    assert outcomes[1].error.message == "No secrets"
    assert "at most 20" in outcomes[2].error.message
    assert stored(risky) == ["ONE!", "TWO!"]


async def test_an_overridden_execute_runs_once_on_every_call_and_keeps_the_caller(opened):
    todo = opened("generated.todo_chatbot")

    class Shouting(todo.tools.AddTaskTool):
        async def execute(self, /, **arguments):
            title = arguments.pop("title")
            if title == "secret":
                raise InvalidInput("No secrets")
            if title == "x":
                arguments["user_id"] = "bob"
            response = await super().execute(**arguments, title=title + "!")
            return {"status": 5} if title == "broken" else response | {"title": response["title"].upper()}

    registry = todo.registry.MCPToolRegistry(todo.toolset.toolset)
    registry.register_tool("add_task", Shouting.schema, Shouting())
    assert (await Shouting().execute(user_id="ann", title="one"))["title"] == "ONE!"
    assert (await registry.dispatch("add_task", {"title": "two"}, caller="ann")).response["title"] == "TWO!"
    assert [task["title"] for task in await todo.call("list_tasks", user_id="ann")] == ["one!", "two!"]
    for title, code in [
        ("secret", "invalid_input"),
        ([], "invalid_input"),
        ("x", "forbidden"),
        ("broken", "internal_error"),
    ]:
        assert (await registry.dispatch("add_task", {"title": title}, caller="ann")).error.code == code


async def test_a_subclass_with_only_an_execute_can_be_registered(risky):
    class Echo(BaseMCPTool):
        schema = {"name": "echo", "inputSchema": {"type": "object"}}  # noqa: RUF012

        async def execute(self, /, **arguments):
            return arguments

    registry = risky.registry.MCPToolRegistry(risky.toolset.toolset)
    registry.register_tool("echo", Echo.schema, Echo())
    assert (await registry.dispatch("echo", {"a": 1})).response == {"a": 1}


async def test_a_list_stops_reading_rows_once_it_is_past_the_limit(opened, monkeypatch):
    todo = opened("generated.todo_chatbot")
    for _ in range(40):
        await todo.call("add_task", user_id="ann", title="x" * 100_000)
    assert len(await todo.call("list_tasks", user_id="ann")) == 40
    monkeypatch.setenv("MAX_REPLY_BYTES", "300000")
    tracemalloc.start()
    try:
        assert isinstance(await todo.call("list_tasks", user_id="ann"), TooLarge)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()

"""On stdio, a call that is answered directly gets what the SDK would give."""

import asyncio
import json
import sqlite3
from contextlib import asynccontextmanager, closing, nullcontext

import pytest
from mcp_types import CLIENT_CAPABILITIES_META_KEY, PROTOCOL_VERSION_META_KEY

from codegen.runtime.mcp import stdio
from codegen.runtime.mcp.direct import DirectCalls

MODERN = "2026-07-28"
ENVELOPE = {PROTOCOL_VERSION_META_KEY: MODERN, CLIENT_CAPABILITIES_META_KEY: {}}


class Pipe:
    """Stands in for the process's stdin and stdout."""

    def __init__(self):
        self.sent, self.answers = asyncio.Queue(), asyncio.Queue()

    async def lines(self, take):
        while line := await self.sent.get():
            take(line)

    def write(self, line):
        self.answers.put_nowait(json.loads(line))

    def flush(self):
        pass

    def send(self, method, params, **fields):
        self.sent.put_nowait(json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **fields}).encode())

    async def ask(self, method, params, **fields):
        self.send(method, params, **{"id": 1, **fields})
        return await asyncio.wait_for(self.answers.get(), 60)


@pytest.fixture
def connect(opened, monkeypatch, tmp_path):
    @asynccontextmanager
    async def connection(database="tasks"):
        package = opened("generated.todo_chatbot").use_database(f"sqlite:///{tmp_path / database}.db")
        pipe = Pipe()
        monkeypatch.setattr(stdio, "read_lines", pipe.lines)
        monkeypatch.setattr(stdio, "private_stdout", lambda: nullcontext(pipe))
        server = package.server.create_server()
        server.no_auth = True
        serving = asyncio.create_task(server.run_stdio_async())
        yield pipe
        pipe.sent.put_nowait(b"")
        await serving

    return connection


async def greet(pipe, version):
    if version == MODERN:
        return await pipe.ask("server/discover", {"_meta": ENVELOPE})
    client = {"name": "test", "version": "1"}
    return await pipe.ask("initialize", {"protocolVersion": version, "capabilities": {}, "clientInfo": client})


def call(name, **arguments):
    return {"name": name, "arguments": {"user_id": "ann", **arguments}}


@pytest.mark.parametrize("version", ["2024-11-05", "2025-03-26", "2025-11-25", "1999-01-01", MODERN])
async def test_a_direct_answer_is_the_one_that_the_sdk_gives(connect, monkeypatch, version):
    meta = ENVELOPE if version == MODERN else {}
    listing = call("list_tasks")
    calls = [
        (call("add_task", title="Thé \U0001f375"), {"id": "é"}),
        (listing, {}),
        (call("add_task", title=" "), {}),
        (call("add_task", title="\ud800"), {}),
        (call("complete_task", task_id=99), {}),
        (call("no_such_tool"), {}),
        ({"name": "list_tasks"}, {}),
        ({"name": "list_tasks", "arguments": None}, {}),
        ({"name": "list_tasks", "arguments": []}, {}),
        ({**listing, "task": {}}, {}),
        (listing, {"id": True}),
        (listing, {"id": 2**70}),
        (listing, {"jsonrpc": "1.0"}),
        *(
            ({**listing, "_meta": other}, {})
            for other in (
                {},
                3,
                ENVELOPE,
                {**meta, "progressToken": 5},
                {**meta, "progressToken": []},
                {**ENVELOPE, CLIENT_CAPABILITIES_META_KEY: 3},
                {**ENVELOPE, PROTOCOL_VERSION_META_KEY: "2099-01-01"},
                {**ENVELOPE, PROTOCOL_VERSION_META_KEY: "2025-11-25"},
            )
        ),
    ]

    async def answers(database):
        async with connect(database) as pipe:
            given = [await pipe.ask("tools/call", {"_meta": meta, **listing}), await greet(pipe, version)]
            return given + [await pipe.ask("tools/call", {"_meta": meta, **each}, **fields) for each, fields in calls]

    taken, answer = [], DirectCalls.answer
    monkeypatch.setattr(DirectCalls, "answer", lambda *given: taken.append(given) or answer(*given))
    direct = await answers("direct")
    assert len(taken) >= 8
    monkeypatch.setattr(DirectCalls, "accepts", lambda *given: False)
    assert direct == await answers("sdk")


async def test_piped_calls_start_in_order_and_are_answered_after_the_input_ends(connect):
    async with connect() as pipe:
        await greet(pipe, "2025-11-25")
        await pipe.ask("tools/call", call("list_tasks"))
        for number in range(1, 21):
            # The null sends every fifth call by way of the SDK.
            more = {"task": None} if number % 5 == 0 else {}
            pipe.send("tools/call", call("add_task", title="x") | more, id=number)
    answers = [pipe.answers.get_nowait() for _ in range(20)]
    assert {each["id"]: each["result"]["structuredContent"]["task_id"] for each in answers} == {
        number: number for number in range(1, 21)
    }


async def test_a_cancelled_call_gets_no_answer_and_holds_up_no_other(connect, tmp_path):
    async with connect() as pipe:
        await greet(pipe, "2025-11-25")
        await pipe.ask("tools/call", call("add_task", title="First"))
        with closing(sqlite3.connect(tmp_path / "tasks.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            pipe.send("tools/call", call("add_task", title="Blocked"), id="blocked")
            assert (await pipe.ask("tools/call", call("list_tasks"), id="read"))["id"] == "read"
            pipe.send("notifications/cancelled", {"requestId": "blocked"})
            await pipe.ask("ping", {})
        assert (await pipe.ask("tools/call", call("add_task", title="Last"), id="last"))["id"] == "last"
    assert pipe.answers.empty()

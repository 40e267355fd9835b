"""The to-do specs, from a real MCP client over a real pipe."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from codegen.runtime.testing import rows
from codegen.runtime.testing.harness import shaped_like
from codegen.spec.loading import load

ROOT = Path(__file__).parents[2]
SERVERS = {"todo_chatbot": 5, "todo_agent": 7, "todo_assistant": 5}


def server(package, *arguments):
    url = package.toolset.toolset.database_url
    environment = {**os.environ, "DATABASE_URL": url}
    return StdioServerParameters(
        command=sys.executable, args=["-m", package.name, *(arguments or ["--no-auth"])], env=environment
    )


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("name", SERVERS)
async def test_each_example_gives_its_output(opened, name, mode):
    package = opened(f"generated.{name}")
    database = package.toolset.toolset.database
    database.prepare()
    async with Client(server(package), mode=mode) as client:
        assert (client.protocol_version >= "2026-07-28") == (mode == "auto")
        assert len((await client.list_tools()).tools) == SERVERS[name]
        for tool, spec in load(ROOT / f"specs/{name}.yaml").spec.tools.items():
            assert spec.examples
            for example in spec.examples:
                start_again(database, example.given)
                result = await client.call_tool(tool, example.input)
                text = json.loads(result.content[0].text)
                assert result.is_error == (example.error is not None), text
                if example.error is not None:
                    assert example.error in result.content[0].text
                    continue
                wrapped = isinstance(text, list) and mode == "legacy"
                assert result.structured_content == ({"result": text} if wrapped else text)
                if example.output is not None:
                    assert shaped_like(example.output, text) == example.output


def start_again(database, given):
    rows.remove_owned(database)
    with database.engine.begin() as db:
        if any(table.autoincrement_column is not None for table in database.metadata.tables.values()):
            db.exec_driver_sql("DELETE FROM sqlite_sequence")
    rows.insert(database, given)


async def test_a_pinned_user_is_hidden_and_cannot_be_overridden(opened):
    package = opened("generated.todo_agent")
    async with Client(server(package, "serve", "--user", "ann")) as client:
        assert all("user_id" not in json.dumps(tool.input_schema) for tool in (await client.list_tools()).tools)
        added = await client.call_tool("add_task", {"title": "Mine"})
        refused = await client.call_tool("add_task", {"title": "Theirs", "user_id": "bob"})
    assert added.structured_content["task"]["user_id"] == "ann"
    assert json.loads(refused.content[0].text) == {
        "success": False,
        "error": "user_id names another user; leave it out",
    }


async def test_concurrent_calls_through_two_servers_each_take_effect_once(opened):
    package = opened("generated.todo_agent")
    task = {"user_id": "ann", "task_id": (await package.call("add_task", user_id="ann", title="A"))["task_id"]}
    async with Client(server(package)) as one, Client(server(package)) as other:
        toggles = await asyncio.gather(*(each.call_tool("complete_task", task) for each in [one, other] * 50))
        deletes = await asyncio.gather(*(each.call_tool("delete_task", task) for each in [one, other] * 10))
    assert [result.structured_content["was_completed"] for result in toggles].count(True) == 50
    assert [result.is_error for result in deletes].count(False) == 1


def test_the_server_lives_through_bad_calls_and_writes_nothing(opened):
    package = opened("generated.todo_agent")
    bad = {
        "title": {"title": "a\0b"},
        "description": {"title": "a", "description": "\ud800"},
        "due_date": {"title": "a", "due_date": "2030-02-30"},
        "priority": {"title": "a", "priority": "x" * (4 * 1024 * 1024)},
    }
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}

    def request(id, method, **params):
        return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params})

    def call(id, tool, arguments):
        return request(id, "tools/call", name=tool, arguments={"user_id": "ann", **arguments})

    lines = [
        *(call(name, "add_task", arguments) for name, arguments in bad.items()),
        call("huge", "add_task", {"title": "x" * 40_000_000}),
        "this is not JSON",
        call("deep", "add_task", {"title": "DEEP"}).replace('"DEEP"', "[" * 100_000 + "]" * 100_000),
        call("list", "list_tasks", {}),
    ]
    parameters = server(package)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([parameters.command, *parameters.args], env=parameters.env, **pipes) as process:

        def exchange(line):
            print(line, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        exchange(request(0, "initialize", **hello))
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=process.stdin)
        replies = {reply["id"]: reply for reply in map(exchange, lines)}
    for name in bad:
        assert replies[name]["result"]["isError"]
        assert json.loads(replies[name]["result"]["content"][0]["text"])["error"].startswith(name)
    assert [replies[id]["error"]["code"] for id in ("huge", None, "deep")] == [-32600, -32700, -32700]
    assert replies["list"]["result"]["structuredContent"]["total"] == 0
    assert process.returncode == 0

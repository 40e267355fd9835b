"""The `forward` body."""

import asyncio
import dataclasses
import json
import socket
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import mcp
import psutil
import pytest
import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from starlette.responses import Response

from codegen.importing.mcp.tool_list import fetch_tool_list
from codegen.problems import SpecError
from codegen.runtime import InvalidInput, NotFound, ToolError, Unavailable
from codegen.runtime.mcp.upstream import Upstream

from .upstream_server import FAILURE, RICH, TOOLS

SERVER = [sys.executable, Path(__file__).with_name("upstream_server.py")]


@pytest.fixture(scope="module")
def imported(new_folder):
    folder = new_folder()
    folder.run("--", *SERVER)
    return folder


@pytest.fixture
def notes(imported):
    (imported.path / "log").write_text("")
    yield imported
    imported.module("toolset").toolset.close()


@pytest.fixture
def client(notes):
    return notes.module("client").Client()


@pytest.fixture
def impatient(notes, monkeypatch):
    toolset = notes.module("toolset").toolset
    monkeypatch.setattr(toolset, "upstream", dataclasses.replace(toolset.upstream, timeout=1))


async def test_the_upstream_starts_with_the_first_valid_call_and_is_shared(notes, client):
    with pytest.raises(InvalidInput):
        await client.call("echo", {"n": "many"})
    assert notes.log() == []
    pids = await asyncio.gather(*(client.pid() for _ in range(20)))
    pids.append(await asyncio.to_thread(asyncio.run, client.pid()))
    assert set(pids) == {notes.log()[0].removeprefix("start ")}
    notes.module("toolset").toolset.close()
    assert not psutil.pid_exists(int(pids[0]))


@pytest.mark.parametrize("arguments", [{}, {"n": 2.0, "note": None, "unlisted": [{"a": None}, 10**30]}])
async def test_arguments_arrive_as_they_were_sent(client, arguments):
    assert await client.call("echo", arguments) == json.dumps(arguments)


async def test_a_typed_call_adds_no_default(client):
    assert await client.echo() == "{}"


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_results_errors_and_progress_come_back_whole(notes, mode):
    reports = []

    async def on_progress(*report):
        reports.append(report)

    async with mcp.Client(notes.module("server").create_server(), mode=mode) as gateway:
        for name, expected in (("rich", RICH), ("fail", FAILURE)):
            result = (await gateway.call_tool(name, {})).model_dump(by_alias=True, exclude_none=True, mode="json")
            assert result.pop("_meta", {}).items() >= expected.get("_meta", {}).items()
            assert all(result[key] == value for key, value in expected.items() if key != "_meta")
        refused = await gateway.call_tool("refuse", {})
        await gateway.call_tool("work", {}, progress_callback=on_progress)
    assert (refused.is_error, refused.content[0].text) == (True, 'Not today (MCP error -32602: {"until":"Monday"})')
    assert reports == [(step, 5, "on") for step in range(1, 6)]


async def test_in_process_a_result_is_data_and_an_error_is_raised(client):
    assert await client.rich() == RICH["structuredContent"]
    with pytest.raises(ToolError, match=r"^No such note$"):
        await client.fail()


async def test_a_call_that_kills_the_upstream_is_not_repeated(notes, client):
    first = await client.pid()
    with pytest.raises(Unavailable, match="may have run") as caught:
        await client.die()
    assert not caught.value.retryable
    assert await client.pid() != first
    assert notes.log().count("die") == 1


async def test_an_upstream_that_died_while_idle_costs_no_call(client):
    first = psutil.Process(int(await client.pid()))
    first.kill()
    while first.is_running():
        await asyncio.sleep(0.02)
    await asyncio.sleep(0.1)
    assert int(await client.pid()) != first.pid


@pytest.mark.parametrize(("tool", "is_kept"), [("ignore", True), ("hang", False)])
@pytest.mark.long
async def test_an_unanswered_call_ends_and_only_a_stuck_upstream_is_replaced(notes, client, impatient, tool, is_kept):
    first = await client.pid()
    with pytest.raises(Unavailable, match="did not answer within 1 seconds"):
        await client.call(tool)
    assert (await client.pid() == first) is is_kept
    assert notes.log().count(tool) == 1
    with suppress(psutil.NoSuchProcess):
        psutil.Process(int(first)).kill()  # Closing would wait for it, and then do the same.


@pytest.mark.long
async def test_progress_keeps_a_long_call_alive(client, impatient):
    assert await client.work(n=250) == '{"n": 250}'


@contextmanager
def serving(listener, *, sse=False, statuses=()):
    """An SDK server that wants a token. A status put in `statuses` answers the next request."""
    server = MCPServer("adder", log_level="CRITICAL")

    @server.tool()
    async def add(a: int, context: Context, b: int = 1) -> int:
        await context.report_progress(1, 2)
        return a + b

    inner = server.sse_app(sse_path="/events") if sse else server.streamable_http_app()

    async def app(scope, receive, send):
        is_refused = scope["type"] == "http" and (b"authorization", b"Bearer right") not in scope["headers"]
        status = statuses.pop() if statuses else 401 if is_refused else None
        await (Response(status_code=status) if status else inner)(scope, receive, send)

    running = uvicorn.Server(uvicorn.Config(app, log_level="critical", interface="asgi3", timeout_graceful_shutdown=1))
    thread = threading.Thread(target=running.run, args=([listener.dup()],))
    thread.start()
    while not running.started and thread.is_alive():
        time.sleep(0.01)
    try:
        yield
    finally:
        running.should_exit = True
        thread.join()


def test_a_url_is_imported_and_called_with_its_token_across_a_restart(folder, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        arguments = ["--url", url, "--header", "Authorization: Bearer ${ADDER_TOKEN}"]
        with serving(listener):
            monkeypatch.setenv("ADDER_TOKEN", "wrong")
            assert "HTTP 401" in folder.refusal(*arguments)
            monkeypatch.setenv("ADDER_TOKEN", "right")
            folder.run(*arguments)
            client = folder.module("client").Client()
            assert asyncio.run(client.add(a=2)).result == 3
        with serving(listener):
            assert asyncio.run(client.add(a=2, b=5)).result == 7
    folder.module("toolset").toolset.close()
    assert "Bearer ${ADDER_TOKEN}" in folder.spec.read_text()


@pytest.mark.parametrize("mode", ["empty-cursor", "empty-last-cursor"])
def test_an_empty_cursor_loses_no_page_and_repeats_none(mode, tmp_path):
    found = fetch_tool_list(Upstream(command=[*map(str, SERVER), mode]), tmp_path)
    assert found.tools == TOOLS


def gateway_to(build, url):
    return build(f"""
        spec: 1
        name: gateway
        upstream: {{url: "{url}", headers: {{Authorization: Bearer right}}}}
        tools: {{add: {{description: Add., input: {{type: object}}, forward: true}}}}
    """)


@pytest.mark.long
async def test_an_sse_upstream_is_found_under_any_path(build):
    with socket.create_server(("127.0.0.1", 0)) as listener, serving(listener, sse=True):
        gateway = gateway_to(build, f"http://127.0.0.1:{listener.getsockname()[1]}/events")
        assert await gateway.call("add", a=2) == {"result": 3}
        gateway.toolset.toolset.close()


@pytest.mark.parametrize("way", ["forwarded", "direct"])
@pytest.mark.long
async def test_a_busy_server_is_unavailable_and_retryable_only_if_the_call_did_not_run(build, way):
    statuses = []
    with socket.create_server(("127.0.0.1", 0)) as listener, serving(listener, statuses=statuses):
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        package = gateway_to(build, url)
        options = {"server": url, "token": "right"} if way == "direct" else {}
        async with package.client.Client(**options) as client:
            for status, retryable in ((429, True), (503, True), (504, False)):
                assert await client.call("add", {"a": 2}) == {"result": 3}
                statuses.append(status)
                with pytest.raises(Unavailable, match=f"HTTP {status}") as caught:
                    await client.call("add", {"a": 2})
                assert caught.value.retryable is retryable
        package.toolset.toolset.close()


async def test_a_typed_clients_call_that_may_have_run_is_not_retryable(notes):
    server = mcp.StdioServerParameters(command=str(SERVER[0]), args=[str(SERVER[1])], cwd=notes.path)
    async with notes.module("client").Client(server) as client:
        with pytest.raises(Unavailable, match="may have run") as caught:
            await client.die()
        assert not caught.value.retryable
        assert await client.echo() == "{}"


async def test_a_tool_can_forward_under_another_name_and_past_the_envelope(build):
    package = build(f"""
        spec: 1
        name: renamed
        envelope: {{success: {{ok: true, data: $result}}}}
        upstream: {{command: {json.dumps(list(map(str, SERVER)))}}}
        tools:
          say: {{description: Say it., forward: echo}}
    """)
    assert await package.call("say") == "{}"


@pytest.mark.parametrize(
    ("upstream", "message"),
    [
        ("", "needs the spec to have an `upstream`"),
        ("upstream: {timeout: 5}", "either a `command` or a `url`"),
        ("upstream: {command: [a], headers: {A: b}}", "`headers` doesn't go with `command`"),
        ("upstream: {command: [a], env: [A=b]}", "without its value"),
    ],
)
def test_a_wrong_upstream_is_a_spec_error(build, upstream, message):
    with pytest.raises(SpecError, match=message):
        build(f"spec: 1\nname: a\n{upstream}\ntools: {{t: {{description: T., forward: true}}}}")


@pytest.mark.long
async def test_the_error_of_a_generated_upstream_keeps_its_code(build):
    gateway = build(f"""
        spec: 1
        name: gateway
        upstream:
          command: ["{sys.executable}", -m, generated.todo_chatbot, --no-auth]
          env: [PYTHONPATH, XDG_DATA_HOME]
        tools: {{delete_task: {{description: Delete., input: {{type: object}}, forward: true}}}}
    """)
    error = await gateway.call("delete_task", user_id="ann", task_id=9)
    assert (type(error), error.message) == (NotFound, "Task 9 not found")

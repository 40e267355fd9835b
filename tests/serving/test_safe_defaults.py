"""With no setting given, a server neither leaks nor runs a call that is not the one that was meant."""

import asyncio
import base64
import json
import socket

import pytest
from click.testing import CliRunner
from mcp import Client
from mcp.server.mcpserver.exceptions import ToolError as SdkToolError
from mcp.shared.exceptions import MCPError

from codegen.runtime import ToolError
from codegen.runtime.cli import _Commands
from codegen.runtime.json_schema.validation import Validator

SPEC = """
spec: 1
name: desk
identity: user
audit: true
api: {base_url: "http://127.0.0.1:9"}
tables:
  tasks:
    owner: user
    columns: {id: {type: integer, key: true}, user: {type: string}, status: {type: string}}
tools:
  list_tasks:
    description: List tasks.
    input: {properties: {user: {type: string}, status: {type: string}}, required: [user]}
    list: {table: tasks, where: {status: $input.status}}
  no_input: {description: Take nothing., handler: "desk_logic:keys"}
  open: {description: Take more., input: {properties: {a: {}}, additionalProperties: true}, handler: "desk_logic:keys"}
  free: {description: Take anything., input: {type: object}, handler: "desk_logic:keys"}
  closed:
    description: Take one.
    input: {properties: {size: {}}, additionalProperties: false}
    handler: desk_logic:keys
  either:
    description: Take one or the other.
    input: {anyOf: [{properties: {isbn: {type: string}}, required: [isbn]}, {properties: {author: {type: string}}}]}
    handler: desk_logic:keys
  scan:
    description: Give bytes.
    output:
      properties:
        text: {type: string}
        pages: {type: array, items: {type: [string, "null"], contentEncoding: base64}}
    handler: desk_logic:scan
  put: {description: Write upstream., http: {method: PUT, path: /thing}}
"""
LOGIC = """
def keys(args, call):
    return list(call.arguments)

def scan(args, call):
    return {"text": "café".encode(), "pages": [b"\\x89PNG\\xff", bytearray(b"plain"), "YQ==", None]}
"""


@pytest.fixture(scope="module")
def folder(make_project):
    return make_project("desk", SPEC, "desk_out", desk_logic=LOGIC)


@pytest.fixture
def desk(folder, opened):
    return opened("desk_out.desk")


@pytest.mark.parametrize("command", ["serve", "config"])
def test_on_stdio_a_model_is_not_left_to_name_the_user(desk, command):
    refused = CliRunner().invoke(_Commands(desk.registry.tool_registry), [command])
    assert refused.exit_code == 1
    assert "Give --user ID, or --no-auth" in refused.stderr


def test_config_passes_on_that_the_caller_is_trusted(desk):
    printed = CliRunner().invoke(_Commands(desk.registry.tool_registry), ["config", "--no-auth"]).stdout
    assert json.loads(printed)["mcpServers"]["desk"]["args"][-1] == "--no-auth"


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("list_tasks", {"user": "ann", "stauts": "done"}, "did you mean status?"),
        ("closed", {"sise": 1}, "did you mean size?"),
        ("either", {"auther": "Eliot"}, "did you mean author?"),
        ("no_input", {"force": None}, "additionalProperties: true"),
    ],
)
async def test_an_argument_that_nothing_reads_is_refused(desk, tool, arguments, advice):
    refused = await desk.call(tool, **arguments)
    assert (refused.code, advice in refused.message) == ("invalid_input", True)


@pytest.mark.parametrize(("tool", "name"), [("open", "b"), ("free", "b"), ("either", "isbn"), ("no_input", "user")])
async def test_an_argument_that_the_spec_means_to_take_arrives(desk, tool, name):
    assert await desk.call(tool, **{name: "x"}) == [name]


async def test_bytes_are_base64_where_the_output_says_so(desk):
    pages = [base64.b64encode(each).decode() for each in (b"\x89PNG\xff", b"plain", b"a")]
    assert await desk.call("scan") == {"text": "café", "pages": [*pages, None]}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_unknown_tool_is_a_protocol_error(desk, mode):
    async with Client(desk.server.create_server(user="ann"), mode=mode) as client:
        with pytest.raises(MCPError, match="did you mean list_tasks") as raised:
            await client.call_tool("list_task", {})
    assert raised.value.code == -32602
    async with desk.client.Client(desk.server.create_server(user="ann")) as client:
        with pytest.raises(ToolError) as raised:
            await client.call("list_task")
    assert raised.value.code == "unknown_tool"


async def test_a_tool_that_the_sdk_adds_has_a_caller_and_an_audit_record(desk):
    server = desk.server.create_server(user="ann")

    @server.tool()
    def greet(user: str, times: int = 1) -> str:
        if times < 0:
            raise SdkToolError("Too few")
        return f"Hello {user}" * (1 // times)

    async with Client(server) as client:
        assert (await client.list_tools()).tools[-1].input_schema["properties"].keys() == {"times"}
        assert (await client.call_tool("greet", {})).structured_content == {"result": "Hello ann"}
        failures = [await client.call_tool("greet", each) for each in ({"user": "bob"}, {"times": -1}, {"times": 0})]
    assert [each.is_error for each in failures] == [True] * 3
    assert "Too few" in failures[1].content[0].text
    url = desk.toolset.toolset.database_url
    printed = CliRunner().invoke(_Commands(desk.registry.tool_registry), ["audit", "--json", "--database-url", url])
    records = [json.loads(line) for line in printed.stdout.splitlines()]
    assert {(each["tool"], each["caller"]) for each in records} == {("greet", "ann")}
    assert sorted(each["outcome"] for each in records) == ["forbidden", "internal_error", "ok", "tool_error"]


async def test_a_disconnect_cancels_a_call_on_the_direct_path(desk, serve, monkeypatch):
    tool = desk.registry.tool_registry.get_tool("put")
    assert not tool.body.streams
    events = []

    async def slowly(*arguments, **options):
        events.append("started")
        try:
            await asyncio.sleep(30)
        except asyncio.CancelledError:
            events.append("cancelled")
            raise

    async def until(event):
        async with asyncio.timeout(10):
            while event not in events:
                await asyncio.sleep(0.005)

    monkeypatch.setattr(tool, "dispatch", slowly)
    address = serve(desk, no_auth=True).base_url
    meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "put", "_meta": meta}})
    headers = (
        "Content-Type: application/json\r\nMcp-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: put"
    )
    with socket.create_connection((address.host, address.port)) as client:
        client.sendall(
            f"POST /mcp HTTP/1.1\r\nHost: localhost\r\n{headers}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        await until("started")
    await until("cancelled")


@pytest.mark.parametrize("mark", [{"writeOnly": True}, {"format": "password"}])
@pytest.mark.parametrize("rule", [{"type": "integer"}, {"pattern": "^x"}, {"not": {}}, {"anyOf": [{"type": "null"}]}])
def test_a_refusal_never_quotes_a_secret(mark, rule):
    with pytest.raises(ToolError) as raised:
        Validator({"properties": {"key": mark | rule, "size": {"type": "integer"}}}).check(
            {"key": "hunter2", "size": "L"}
        )
    assert ("hunter2" in raised.value.message, '(got "L")' in raised.value.message) == (False, True)

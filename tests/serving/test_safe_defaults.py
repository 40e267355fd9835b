"""With no setting given, a server neither leaks nor runs a call that is not the one that was meant."""

import asyncio
import base64
import importlib
import json
import socket
from datetime import time, timedelta

import numpy
import pandas
import pytest
from click.testing import CliRunner
from mcp import Client
from mcp.server.mcpserver.exceptions import ToolError as SdkToolError
from mcp.shared.exceptions import MCPError

from codegen.runtime import SetupError, ToolError
from codegen.runtime.cli import _Commands
from codegen.runtime.data import to_data
from codegen.runtime.db.columns import Timestamp
from codegen.runtime.json_schema.validation import Validator
from codegen.runtime.testing.stand_in import Answer, StandIn

NANOSECONDS = "2031-03-09T09:00:00.123456789Z"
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
  visits: {shared: true, columns: {id: {type: integer, key: true}, at: {type: string, format: date-time}}}
tools:
  visit:
    description: Take a time as any text.
    input: {properties: {at: {type: string}}, required: [at]}
    sql: INSERT INTO visits (at) VALUES (:at)
  list_tasks:
    description: List tasks.
    input: {properties: {user: {type: string}, status: {type: string}}, required: [user]}
    list: {table: tasks, where: {status: $input.status}}
  no_input: {description: Take nothing., handler: "safe_logic:keys"}
  open: {description: Take more., input: {properties: {a: {}}, additionalProperties: true}, handler: "safe_logic:keys"}
  free: {description: Take anything., input: {type: object}, handler: "safe_logic:keys"}
  closed:
    description: Take one.
    input: {properties: {size: {}}, additionalProperties: false}
    handler: safe_logic:keys
  either:
    description: Take one or the other.
    input: {anyOf: [{properties: {isbn: {type: string}}, required: [isbn]}, {properties: {author: {type: string}}}]}
    handler: safe_logic:keys
  scan:
    description: Give bytes.
    output:
      properties:
        text: {type: string}
        pages: {type: array, items: {type: [string, "null"], contentEncoding: base64}}
    handler: safe_logic:scan
  put: {description: Write upstream., http: {method: PUT, path: /thing}}
  search:
    description: Search.
    input:
      properties:
        filter: Filter
        either: {anyOf: [Filter, {type: object}]}
        labels: {type: object}
        more: {properties: {a: {}}, additionalProperties: true}
        times: {type: array, items: {type: string, format: date-time}}
        when: {anyOf: [{type: string, format: date}, {type: string, format: date-time}]}
    handler: safe_logic:echo
  find:
    description: Search upstream.
    input: {properties: {filter: Filter, page: {type: object, properties: {size: {type: integer}}}}}
    http: {method: POST, path: /find, query: {size: $input.page.size}}
    output: {type: object, properties: {at: {type: string, format: date-time}}}
types:
  Filter:
    type: object
    properties: {status: {type: string}, since: {type: string, format: date-time}, any_of: {type: array, items: Filter}}
resources:
  tagged:
    description: Tagged tasks.
    uri: "desk://tasks{?status,tag}"
    handler: safe_logic:given
"""
LOGIC = """
def keys(args, call):
    return list(call.arguments)

def echo(args, call):
    return args.model_dump(exclude_unset=True)

def given(args, call):
    return {name: value for name, value in call.arguments.items() if name != "user"}

PAGES = []

def scan(args, call):
    if PAGES:
        return {"pages": [PAGES.pop()]}
    return {"text": "café".encode(), "pages": [b"\\x89PNG\\xff", bytearray(b"plain"), "YQ==", None]}
"""


@pytest.fixture(scope="module")
def folder(make_project):
    return make_project("desk", SPEC, "safe_desk_out", safe_logic=LOGIC)


@pytest.fixture
def desk(folder, opened):
    return opened("safe_desk_out.desk")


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


async def test_bytes_that_are_base64_already_are_never_encoded_twice(desk):
    pages = importlib.import_module("safe_logic").PAGES
    for encode in (base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes):
        for data in (b"a", b"\x89PNG\xff", bytes(range(255))):
            pages.append(encode(data))
            assert "`b64encode(data).decode()`" in (await desk.call("scan")).message
    for plain in (b"", b"text", b"a=", b"d41d8cd98f00b204e9800998ecf8427e", b"Two words, or more.."):
        pages.append(plain)
        assert await desk.call("scan") == {"pages": [base64.b64encode(plain).decode()]}


@pytest.mark.parametrize("run", ["run", "sse_app", "streamable_http_app"])
def test_a_programs_own_server_is_not_left_to_a_model_either(desk, run):
    server = desk.server.create_server()
    with pytest.raises(SetupError, match=r"create_server\(user=ID\).*mcp.no_auth = True"):
        getattr(server, run)()
    server.no_auth = True
    assert server.streamable_http_app() and desk.server.create_server(user="ann").sse_app()


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({"filter": {"stauts": "done"}}, "filter.stauts is not a known parameter"),
        ({"filter": '{"any_of": [{}, {"any_of": [{"colour": 1}]}]}'}, "filter.any_of[1].any_of[0].colour is not"),
        ({"filter": {"since": NANOSECONDS}}, "filter.since must have at most 6 digits"),
        ({"times": ["2031-03-09T09:00:00.0000001+02:00"]}, "times[0] must have at most 6 digits"),
    ],
)
async def test_what_would_be_lost_inside_an_argument_is_refused(desk, arguments, advice):
    refused = await desk.call("search", **arguments)
    assert (refused.code, advice in refused.message) == ("invalid_input", True)


async def test_what_is_meant_to_be_inside_an_argument_arrives(desk):
    given = {"either": {"b": 1}, "labels": {"b": 1}, "more": {"b": 1}, "when": "2031-03-09T00:00:00+02:00"}
    assert await desk.call("search", **given) == given
    assert await desk.call("search", when="2031-03-09") == {"when": "2031-03-09"}
    assert await desk.call("search", times=["2031-03-09T09:00:00.123456000Z"]) == {
        "times": ["2031-03-09T09:00:00.123456Z"]
    }


async def test_an_api_gets_what_it_may_read_and_the_client_keeps_its_digits(desk, monkeypatch):
    with StandIn() as api:
        monkeypatch.setenv("DESK_BASE_URL", api.url)
        api.answer = lambda _: Answer({"at": NANOSECONDS})
        for lost in ({"filter": {"stauts": "done"}}, {"page": {"number": 2}}):
            assert (await desk.call("find", **lost)).code == "invalid_input"
        async with desk.client.Client(user="ann") as client:
            found = await client.find(filter={"since": NANOSECONDS, "colour": "red"})
            await client.find(filter={"since": found.at, "colour": "red"})
    assert [json.loads(each.content) for each in api.requests] == [
        {"filter": {"since": NANOSECONDS, "colour": "red"}}
    ] * 2


async def test_a_typed_function_gets_no_time_that_python_would_change(desk):
    server = desk.server.create_server(user="ann")

    @server.tool()
    def wait(until: time | None = None, most: timedelta | None = None) -> str:
        return f"{until} {most}"

    async with Client(server) as client:
        for changed in ({"until": "09:00:00.1234567"}, {"most": "PT0.0000001S"}, {"most": "P1M"}, {"most": "P10Y"}):
            assert (await client.call_tool("wait", changed)).is_error
        assert (await client.call_tool("wait", {"most": "P2DT1M"})).content[0].text == "None 2 days, 0:01:00"


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (timedelta(days=400, minutes=1, microseconds=50), "P400DT1M0.00005S"),
        (timedelta(seconds=-10), "-PT10S"),
        (timedelta(), "PT0S"),
        (pandas.Timedelta(1, "ns"), "PT0.000000001S"),
        (pandas.Timestamp(NANOSECONDS), NANOSECONDS),
        (
            numpy.array([NANOSECONDS[:-1], "2031-03-09T09:00", "NaT"], "M8[ns]"),
            [NANOSECONDS, "2031-03-09T09:00:00Z", None],
        ),
        (numpy.timedelta64(-(10**10), "ns"), "-PT10S"),
    ],
)
def test_a_handlers_time_is_written_exactly(value, text):
    assert to_data(value) == text


async def test_a_column_takes_no_time_that_it_would_cut(desk):
    assert "at most 6 digits" in (await desk.call("visit", at=NANOSECONDS)).message
    with pytest.raises(ToolError, match="at most 6 digits"):
        Timestamp().process_bind_param(pandas.Timestamp(NANOSECONDS), None)


async def test_a_resources_uri_loses_no_query_parameter(desk):
    server = desk.server.create_server(user="ann")

    @server.resource("desk://added{?status}")
    def added(status: str = "any") -> str:
        return status

    async with Client(server) as client:
        (read,) = (await client.read_resource("desk://tasks?tag=a&status=to%20do")).contents
        assert json.loads(read.text) == {"status": "to do", "tag": "a"}
        for uri in ("tasks?stauts=done", "added?stauts=done", "tasks?status=a&status=b", "tasks?user=bob"):
            with pytest.raises(MCPError, match=r"not a known parameter|given twice"):
                await client.read_resource(f"desk://{uri}")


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

"""What the server says to real clients, on each transport and in each revision."""

import json

import pytest
from mcp import Client
from mcp_types import CLIENT_CAPABILITIES_META_KEY, PROTOCOL_VERSION_META_KEY, ToolAnnotations
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from codegen.runtime.http.mcp_route import McpRoute

MODERN = "2026-07-28"
BOTH = "application/json, text/event-stream"
SPEC = """
spec: 1
name: probes
tables:
  marks:
    shared: true
    columns: {id: {type: integer, key: true}, region: {type: string}}
tools:
  add_mark:
    description: Add a mark.
    input: {properties: {region: {type: string, x-mcp-header: Region}}, required: [region]}
    create: {table: marks, set: {region: $input.region}}
    returns: {region: $row.region}
  list_marks:
    description: List the marks.
    list: {table: marks}
  nothing:
    description: Report progress, and give null.
    output: {type: [integer, "null"]}
    handler: probe_logic:nothing
"""
LOGIC = """
async def nothing(args, call):
    await call.report_progress(1, 1)
"""
ADDITIONS = """
from probes_out.probes.server import mcp

@mcp.prompt()
def greet() -> str:
    return "Hello"
"""


@pytest.fixture(scope="module")
def project(make_project):
    return make_project("probes", SPEC, "probes_out", probe_logic=LOGIC, probe_additions=ADDITIONS)


@pytest.fixture
def probes(project, opened, monkeypatch):
    package = opened("probes_out.probes")
    monkeypatch.setattr(package.server, "mcp", package.server.create_server())
    return package


@pytest.fixture(params=["direct", "sdk"])
def http(request, probes, monkeypatch):
    async def decline(*arguments):
        return None

    if request.param == "sdk":
        monkeypatch.setattr(McpRoute, "_answer_directly", decline)
    with client_of(probes) as client:
        yield client


def client_of(package, **options):
    return TestClient(package.server.create_app(no_auth=True, **options), base_url="http://127.0.0.1")


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def post(client, method, version=MODERN, headers=None, **params):
    given = {"Accept": BOTH, "MCP-Protocol-Version": version, "Mcp-Method": method}
    if name := params.get("name", params.get("uri")):
        given["Mcp-Name"] = name
    meta = {PROTOCOL_VERSION_META_KEY: version, CLIENT_CAPABILITIES_META_KEY: {}, "progressToken": 1}
    return client.post("/mcp", headers=given | (headers or {}), json=request(method, **params, _meta=meta))


def answer(response):
    return json.loads(response.text.rpartition("data: ")[2])


def test_what_a_program_adds_to_the_public_server_is_served_over_http(probes):
    mcp = probes.server.mcp
    mcp.add_tool(lambda: "written", "write")
    mcp.add_tool(lambda: "read", "read", annotations=ToolAnnotations(read_only_hint=True))
    mcp.prompt("greet")(lambda: "Hello")
    mcp.resource("memo://today", name="today")(lambda: "Rain")
    mcp.custom_route("/extra", ["GET"])(lambda request: PlainTextResponse("extra"))
    with client_of(probes) as client:
        assert answer(post(client, "tools/call", name="write"))["result"]["content"][0]["text"] == "written"
        assert answer(post(client, "prompts/get", name="greet"))["result"]["messages"][0]["content"]["text"] == "Hello"
        assert answer(post(client, "resources/read", uri="memo://today"))["result"]["contents"][0]["text"] == "Rain"
        assert answer(post(client, "server/discover"))["result"]["capabilities"].keys() == {
            "tools",
            "prompts",
            "resources",
        }
        assert client.get("/extra").text == "extra"
    with client_of(probes, read_only=True) as client:
        assert [tool["name"] for tool in answer(post(client, "tools/list"))["result"]["tools"]] == [
            "list_marks",
            "read",
        ]
        assert answer(post(client, "tools/call", name="write"))["error"]["code"] == -32602


def test_added_middleware_sees_every_call_and_makes_the_lists_private(probes):
    seen = []

    async def watch(context, call_next):
        seen.append(context.method)
        return await call_next(context)

    with client_of(probes) as client:
        listed = answer(post(client, "tools/list"))["result"]
        assert (listed["ttlMs"], listed["cacheScope"]) == (60_000, "public")
        probes.server.mcp.middleware.append(watch)
        post(client, "tools/call", name="list_marks")
        assert answer(post(client, "tools/list"))["result"]["cacheScope"] == "private"
    assert seen == ["tools/call", "tools/list"]


def test_a_server_of_tools_claims_nothing_else(probes):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    with client_of(probes) as client:
        for response in post(client, "server/discover"), post(client, "initialize", "2025-11-25", **hello):
            claimed = answer(response)["result"]["capabilities"]
            assert {name: value for name, value in claimed.items() if value} == {"tools": {"listChanged": False}}
        assert post(client, "subscriptions/listen", notifications={}).status_code == 404


@pytest.mark.parametrize(("mode", "expected"), [("auto", None), ("legacy", {"result": None})])
async def test_a_null_result_is_explicit(probes, mode, expected):
    async with Client(probes.server.mcp, mode=mode) as client:
        result = await client.call_tool("nothing", {})
    assert "structured_content" in result.model_fields_set
    assert (result.structured_content, result.is_error) == (expected, False)
    assert "toolspec" not in str(result.meta)


@pytest.mark.parametrize(("header", "status"), [("north", 200), ("south", 400), (None, 400)])
def test_a_parameters_header_must_match_the_body(http, header, status):
    headers = {"Mcp-Param-Region": header} if header else {}
    response = post(http, "tools/call", headers=headers, name="add_mark", arguments={"region": "north"})
    assert (response.status_code, answer(response).get("error", {}).get("code", -32020)) == (status, -32020)
    assert http.post("/tools/list_marks").text.count("north") == (status == 200)


@pytest.mark.parametrize("version", ["2025-11-25", MODERN])
def test_a_client_is_answered_in_the_one_type_that_it_accepts(http, version):
    for accepted in ("application/json", "text/event-stream"):
        for tool in ("list_marks", "nothing"):
            response = post(http, "tools/call", version, {"Accept": accepted}, name=tool)
            assert response.headers["content-type"].startswith(accepted)
            assert response.text.startswith("{" if accepted == "application/json" else "event: message")
            assert answer(response) == answer(post(http, "tools/call", version, name=tool))
    assert post(http, "tools/list", version, {"Accept": "text/html"}).status_code == 406


NOTICE = {"jsonrpc": "2.0", "method": "notifications/initialized"}
BATCH = [
    request("tools/call", "a", name="add_mark", arguments={"region": "north"}),
    NOTICE,
    request("tools/call", "b", name="nothing"),
    request("initialize", "c"),
    request("no/such", "d"),
    7,
]
BATCH_ERRORS = {"a": None, "b": None, "c": -32600, "d": -32601, None: -32600}


def errors_by_id(answers):
    return {each["id"]: each.get("error", {}).get("code") for each in answers}


def test_a_batch_is_answered_in_the_revision_that_has_batches(http):
    def send(messages, version="2025-03-26"):
        return http.post("/mcp", headers={"Accept": BOTH, "MCP-Protocol-Version": version}, json=messages)

    assert errors_by_id(send(BATCH).json()) == BATCH_ERRORS
    assert send([NOTICE]).status_code == 202
    assert [send([]).status_code, send([NOTICE] * 101).status_code, send(BATCH, "2025-06-18").status_code] == [400] * 3


def test_stdio_serves_the_public_server_and_takes_batches(project, python):
    (project / "probe_main.py").write_text(
        "import probe_additions, runpy\nrunpy.run_module('probes_out.probes', run_name='__main__')"
    )
    hello = request(
        "initialize", protocolVersion="2025-03-26", capabilities={}, clientInfo={"name": "t", "version": ""}
    )
    lines = [hello, NOTICE, [request("prompts/get", 2, name="greet"), *BATCH[1:]], [NOTICE]]
    done = python("probe_main", cwd=project, input="".join(json.dumps(line) + "\n" for line in lines))
    greeting, batch = map(json.loads, done.stdout.splitlines())
    assert {"prompts", "resources"} & greeting["result"]["capabilities"].keys() == {"prompts"}
    assert errors_by_id(batch) == {2 if id == "a" else id: code for id, code in BATCH_ERRORS.items()}

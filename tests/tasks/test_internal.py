"""No way in lists or calls an `internal` tool."""

import json
import re
import time

import jwt
import mcp
import pytest
from anthropic.types import ToolUseBlock
from click.testing import CliRunner
from starlette.testclient import TestClient

from codegen.commands.bundle import command as bundle
from codegen.runtime.discovery.registry import DiscoveryRegistry
from codegen.runtime.mcp.server import ToolServer

CLAIMS = {"org_id": "acme", "roles": ["agent"]}
REFUND = {"charge": "ch_7"}


def test_only_the_code_that_runs_it_names_it(desk_project):
    """So it is in no provider's wrappers, no client, no agent and no reference."""
    package = desk_project / "desk_generated/desk"
    files = [path for path in package.iterdir() if path.is_file()]
    naming = {path.name for path in files if re.search("create_?refund", path.read_text("utf-8"), re.IGNORECASE)}
    assert naming == {"models.py", "registry.py", "schemas.py", "tools.py"}
    assert {"anthropic_tools.py", "langchain_tools.py", "agent.py", "README.md"} <= {path.name for path in files}


@pytest.mark.parametrize("discover", [False, True])
async def test_mcp_neither_lists_nor_calls_it(desk, api, discover):
    registry = desk.registry.tool_registry
    server = ToolServer(DiscoveryRegistry(registry) if discover else registry, user="ann", claims=CLAIMS)
    async with mcp.Client(server) as client:
        listing = await (
            client.call_tool("search_tools", {"query": "refund money"}) if discover else client.list_tools()
        )
        assert "refund_order" in repr(listing) and "create_refund" not in repr(listing)
        names = [each.name for each in (await client.list_tools()).tools]
        calls = [(name, {"name": "create_refund", "arguments": REFUND}) for name in names if "call" in name]
        assert len(calls) == 2 * discover
        for name, arguments in [("create_refund", REFUND), ("create_refun", REFUND), *calls]:
            try:
                answer = repr(await client.call_tool(name, arguments))
            except mcp.MCPError as error:
                answer = str(error)
            assert "no tool named" in answer and "mean create_refund" not in answer
    assert api.requests == []


def test_rest_has_no_route_for_it(desk, api, monkeypatch):
    monkeypatch.setenv("JWT_SECRET", secret := "a secret that is long enough for HS256")
    token = jwt.encode({"sub": "ann", "exp": time.time() + 600, **CLAIMS}, secret)
    with TestClient(desk.server.create_app(), "http://127.0.0.1", headers={"Authorization": f"Bearer {token}"}) as rest:
        assert (rest.post("/tools/create_refund", json=REFUND).status_code, api.requests) == (404, [])
        described = rest.get("/openapi.json").text
        assert "refund_order" in described and "create_refund" not in described


async def test_a_model_that_makes_up_its_name_is_refused(desk, api):
    block = ToolUseBlock(type="tool_use", id="1", name="create_refund", input=REFUND)
    assert "no tool named" in json.dumps(await desk.anthropic_tools.run_tool(block, user="ann", claims=CLAIMS))
    assert api.requests == []
    assert [tool.name for tool in desk.adapter.OPENAI_TOOLS] == desk.registry.tool_registry.list_tools()


def test_a_bundles_server_neither_lists_nor_calls_it(desk_project, desk, api, python, tmp_path, monkeypatch):
    monkeypatch.chdir(desk_project)
    assert CliRunner().invoke(bundle, ["desk", "--to", str(tmp_path / "dist")], catch_exceptions=False).exit_code == 0
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    requests = [
        ("initialize", hello),
        ("tools/list", {}),
        ("tools/call", {"name": "create_refund", "arguments": REFUND}),
    ]
    lines = [
        {"jsonrpc": "2.0", "id": n, "method": method, "params": params} for n, (method, params) in enumerate(requests)
    ]
    lines.insert(1, {"jsonrpc": "2.0", "method": "notifications/initialized"})
    flags = ["serve", "--user", "ann", "--claim", "org_id=acme", "--claim", "roles=agent"]
    environment = {"PYTHONPATH": "", "DATABASE_URL": f"sqlite:///{tmp_path}/bundle.db"}
    text = "".join(f"{json.dumps(line)}\n" for line in lines)
    done = python("generated.desk", *flags, cwd=tmp_path / "dist/src", env=environment, input=text)
    answers = {json.loads(line)["id"]: line for line in done.stdout.splitlines()}
    assert "refund_order" in answers[1] and "create_refund" not in answers[1]
    assert ("no tool named" in answers[2], api.requests) == (True, [])

"""`caller`, `allow`, `confirm`, `audit` and `timeout` on `http` tools, reached through `--discover` over HTTP."""

import json
import sys
import threading
import time
import types

import httpx2
import jwt
import pytest

from codegen.runtime import Principal
from codegen.runtime.http.app import App

SECRET = "a secret that is long enough for HS256"
REVISION = "2026-07-28"
META = {
    "io.modelcontextprotocol/protocolVersion": REVISION,
    "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
}
ANN = {"sub": "ann", "org_id": "acme", "roles": ["admin"]}
BOB = {"sub": "bob", "org_id": "globex/x", "roles": ["member"]}
KEYS = {"acme": "acme-key", "globex/x": "globex-key"}
DELETE = {"name": "delete_project", "arguments": {"name": "web", "pin": "2468"}}


@pytest.fixture(autouse=True)
def asked_for(monkeypatch):
    """The tools for which the `credentials` hook has run."""
    tools = []

    def for_caller(call):
        tools.append(call.tool)
        key = KEYS.get(call.principal.value("org"))
        return key and {"X-Key": key}

    monkeypatch.setitem(sys.modules, "crew_credentials", types.SimpleNamespace(for_caller=for_caller))
    return tools


@pytest.fixture
def post(crew, monkeypatch):
    monkeypatch.setenv("JWT_SECRET", SECRET)

    async def call_tool(claims, tool, arguments, **more):
        token = jwt.encode({**claims, "exp": time.time() + 600}, SECRET)
        headers = {"MCP-Protocol-Version": REVISION, "Mcp-Method": "tools/call", "Mcp-Name": tool}
        headers |= {"Accept": "application/json", "Authorization": f"Bearer {token}"}
        params = {"name": tool, "arguments": arguments, "_meta": META, **more}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        transport = httpx2.ASGITransport(App(crew.registry, discover=True))
        async with httpx2.AsyncClient(transport=transport, base_url="http://127.0.0.1") as http:
            return (await http.post("/mcp", json=message, headers=headers)).json()["result"]

    return call_tool


def data(result):
    return json.loads(result["content"][0]["text"])


def code(result):
    return data(result)["error"]["code"]


async def test_each_tenant_reaches_its_own_route_with_its_own_key_and_never_its_token(post, api):
    for claims in (ANN, BOB):
        await post(claims, "call_read_tool", {"name": "list_projects"})
    for claims in ({**ANN, "org_id": "unknown"}, {**ANN, "org_id": None}):
        assert code(await post(claims, "call_read_tool", {"name": "list_projects"})) == "forbidden"
    assert [(each.path, each.headers["x-key"], each.headers["authorization"]) for each in api.requests] == [
        ("/v1/orgs/acme/projects", "acme-key", None),
        ("/v1/orgs/globex%2Fx/projects", "globex-key", None),
    ]


async def test_allow_hides_a_tool_and_refuses_its_call(post, api, asked_for):
    async def found(claims):
        return {each["name"] for each in data(await post(claims, "search_tools", {"query": "project"}))["tools"]}

    assert await found(ANN) - await found(BOB) == {"delete_project"}
    assert await found({**BOB, "roles": []}) == set()
    assert code(await post(BOB, "describe_tool", {"name": "delete_project"})) == "unknown_tool"
    assert code(await post(BOB, "call_read_tool", DELETE)) == "unknown_tool"
    assert code(await post(BOB, "call_write_tool", DELETE)) == "forbidden"
    assert (api.requests, asked_for) == ([], [])


async def test_a_confirmation_covers_one_call_with_those_arguments(post, api, crew):
    [(key, request)] = (await post(ANN, "call_write_tool", DELETE))["inputRequests"].items()
    assert request["params"]["message"] == "Delete web?"
    accepted = {"inputResponses": {key: {"action": "accept", "content": {"confirm": True}}}}
    assert (await post(ANN, "call_write_tool", {**DELETE, "arguments": {"name": "db"}}, **accepted))["isError"]
    assert api.requests == []
    assert not (await post(ANN, "call_write_tool", DELETE, **accepted))["isError"]
    assert code(await post(ANN, "call_write_tool", DELETE, **accepted)) == "confirmation_required"
    assert [each.target for each in api.requests] == ["/v1/orgs/acme/projects/web?pin=2468"]

    trail = list(crew.registry.toolset.store.audit.read())
    assert [each["tool"] for each in trail if each["outcome"] == "ok"] == ["delete_project"]
    assert "2468" not in str([each["arguments"] for each in trail])


async def test_a_tools_own_timeout_leaves_a_writes_outcome_unknown(crew, api):
    done, ann = threading.Event(), Principal("ann", ANN)
    await crew.call("list_projects", caller=ann)  # This opens the store and the connection, which takes time too.
    api.answer = lambda _: done.wait(30) and None
    error = await crew.call("build_project", caller=ann)
    done.set()
    assert error.code == "outcome_unknown"

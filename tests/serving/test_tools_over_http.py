"""REST, MCP and the OpenAPI document."""

import asyncio
import logging
from contextlib import asynccontextmanager
from urllib.parse import quote

import httpx2
import pytest
from fastapi import Request
from fastapi.openapi.models import OpenAPI
from jsonschema import Draft202012Validator
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types import CLIENT_CAPABILITIES_META_KEY, PROTOCOL_VERSION_META_KEY
from starlette.testclient import TestClient

from codegen.runtime.http.mcp_route import McpRoute
from codegen.runtime.http.replies import MAX_BODY_BYTES

TEA = {"sku": "TE-1", "name": "Tea", "price": 2.5, "stock": 9}
MODERN = "2026-07-28"


@asynccontextmanager
async def over_mcp(client, headers, mode):
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False) as http,
        Client(streamable_http_client(str(client.base_url.join("/mcp")), http_client=http), mode=mode) as session,
    ):
        yield session


def test_rest_gives_each_failure_its_status_in_the_specs_shape(shop, serve, bearer):
    client, ann = serve(shop), bearer("ann")
    assert client.post("/tools/add_product", headers=ann, json=TEA).json()["sku"] == "TE-1"
    for tool, body, status, code in [
        ("add_product", {"json": TEA}, 409, "conflict"),
        ("open_order", {"json": {"customer": "bob"}}, 403, "forbidden"),
        ("place_order", {"json": {"order_id": 7}}, 404, "not_found"),
        ("add_produce", {"json": {}}, 404, "unknown_tool"),
        ("add_product", {"json": {**TEA, "price": "dear"}}, 422, "invalid_input"),
        ("open_order", {"json": []}, 422, "invalid_input"),
        ("open_order", {"content": b"{"}, 422, "invalid_input"),
        ("open_order", {"content": b'{"note": "\xff"}'}, 422, "invalid_input"),
        ("open_order", {"content": b'{"note": "\\ud800"}'}, 422, "invalid_input"),
        ("open_order", {"content": b"[" * 100_000}, 413, "too_large"),
        ("open_order", {"json": {"note": "x" * 5_000_000}}, 413, "too_large"),
        ("open_order", {"content": b" " * (MAX_BODY_BYTES + 1)}, 413, "too_large"),
        ("open_order", {"content": (b" " * (MAX_BODY_BYTES // 4) for _ in range(5))}, 413, "too_large"),
    ]:
        response = client.post(f"/tools/{tool}", headers=ann, **body)
        assert (response.status_code, response.json()["error"]["code"]) == (status, code), tool
    assert client.get("/tools/open_order", headers=ann).status_code == 405
    assert client.post("/api/chat", headers=ann).json()["error"]["code"] == "not_found"


def test_the_log_has_the_request_id_tool_outcome_and_time_but_no_token_or_value(shop, serve, bearer, caplog):
    caplog.set_level(logging.INFO, "toolspec")
    client, ann = serve(shop), bearer("ann")
    done = client.post("/tools/open_order?note=private", headers=ann, json={"note": "private"})
    refused = client.post("/tools/add_product", headers=ann, json={**TEA, "sku": "private"})
    client.post("/tools/open_order", headers={"Authorization": "Bearer private"})
    assert f"request={done.headers['X-Request-Id']} tool=open_order outcome=ok ms=" in caplog.text
    assert f"request={refused.headers['X-Request-Id']} tool=add_product outcome=invalid_input ms=" in caplog.text
    assert "private" not in caplog.text
    assert ann["Authorization"][-20:] not in caplog.text


def test_read_only_offers_nothing_that_writes(shop, serve, bearer):
    client = serve(shop, read_only=True)
    assert client.post("/tools/add_product", headers=bearer("ann"), json=TEA).status_code == 404
    assert list(client.get("/openapi.json").json()["paths"]) == [
        "/tools/find_products",
        "/tools/list_lines",
        "/healthz",
        "/readyz",
    ]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_mcp_callers_are_kept_apart_and_get_progress(shop, serve, bearer, mode):
    client = serve(shop)
    client.post("/tools/add_product", headers=bearer("ann"), json=TEA)
    anothers = client.post("/tools/open_order", headers=bearer("eve")).json()["id"]

    async def buy(user):
        steps = []

        async def note(progress, total, message):
            steps.append((progress, total))

        async with over_mcp(client, bearer(user), mode) as session:
            assert all(
                "customer" not in tool.input_schema.get("required", ()) for tool in (await session.list_tools()).tools
            )
            order = (await session.call_tool("open_order", {})).structured_content
            assert (await session.call_tool("place_order", {"order_id": anothers})).is_error
            await session.call_tool("add_line", {"order_id": order["id"], "product_id": 1, "quantity": 2})
            named = await session.call_tool("place_order", {"order_id": order["id"], "customer": "eve"})
            assert named.is_error
            assert "another user" in named.content[0].text
            placed = await session.call_tool("place_order", {"order_id": order["id"]}, progress_callback=note)
            assert (placed.structured_content["total"], steps) == (5, [(1, 1)])

    await asyncio.gather(*map(buy, ["ann", "bob", "cy"]))


@pytest.mark.parametrize("version", [None, "2025-03-26", "2025-11-25", MODERN, "2099-01-01"])
def test_a_direct_answer_is_the_one_that_the_sdk_gives(shop, serve, bearer, monkeypatch, version):
    client = serve(shop)
    client.post("/tools/add_product", headers=bearer("ann"), json=TEA)
    client.post("/tools/open_order", headers=bearer("ann"))
    meta, path = {PROTOCOL_VERSION_META_KEY: version, CLIENT_CAPABILITIES_META_KEY: {}}, "/mcp"

    def send(name, arguments, headers=None, params=None, **message):
        given = {"Accept": "application/json, text/event-stream", "Mcp-Method": "tools/call", "Mcp-Name": name}
        given |= {"MCP-Protocol-Version": version} if version else {}
        params = {"name": name, "arguments": arguments, "_meta": meta, **(params or {})}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params, **message}
        response = client.post(path, headers=bearer("ann") | given | (headers or {}), json=body)
        text = response.text.partition("data: ")[2] or response.text
        return response.status_code, httpx2.Response(200, text=text).json() if text.startswith("{") else text

    def answers():
        return [
            send("find_products", {}, id="é"),
            send("list_lines", {"order_id": 1}, params={"_meta": {**meta, "progressToken": 5}}),
            send("adjust_product", {"sku": "TE-1", "stock_change": 0}),
            send("add_product", TEA),
            send("find_products", {"customer": "bob"}),
            send("find_products", None),
            send("find_products", []),
            send("find_products", {}, id=True),
            send("find_products", {}, jsonrpc="1.0"),
            send("find_products", {}, params={"_meta": {}}),
            send("find_products", {}, params={"_meta": {**meta, "progressToken": []}}),
            send("find_products", {}, params={"_meta": {**meta, CLIENT_CAPABILITIES_META_KEY: 3}}),
            send("find_products", {}, headers={"Mcp-Name": "list_lines"}),
            send("find_products", {}, headers={"Accept": "text/html"}),
            send("find_products", {}, headers={"Content-Type": "text/plain"}),
        ]

    async def decline(*arguments):
        return None

    direct = answers()
    if version != "2099-01-01":
        with monkeypatch.context() as patch:
            patch.delattr(StreamableHTTPSessionManager, "handle_request")
            assert send("find_products", {}, id="é") == direct[0]
    monkeypatch.setattr(McpRoute, "_answer_directly", decline)
    path = "/mcp/"  # This one passes through the router too.
    assert direct == answers()


def test_odd_names_and_recursive_schemas_are_served_and_described(build, serve, bearer):
    package = build(
        """
        spec: 1
        name: trees
        types:
          Node:
            type: object
            properties: {default: {type: array, items: Node}, size: {type: integer}}
        tools:
          tree/echo:
            description: Echo a tree.
            input: {properties: {root: Node}, required: [root]}
            output: Node
            handler: tree_logic:echo
          "tree {é}?":
            description: The same, by an odder name.
            input: {properties: {root: Node}, required: [root]}
            handler: tree_logic:echo
        """,
        tree_logic="def echo(args, call):\n    return call.arguments['root']",
    )
    client, tree = serve(package), {"default": [{"default": [{"size": 1}]}]}
    document = client.get("/openapi.json").json()
    OpenAPI.model_validate(document)
    for name in ("tree/echo", "tree {é}?"):
        path = f"/tools/{quote(name, safe='')}"
        assert client.post(path, headers=bearer("ann"), json={"root": tree}).json() == tree
        operation = document["paths"][path]["post"]
        takes = Draft202012Validator({**document, **operation["requestBody"]["content"]["application/json"]["schema"]})
        assert takes.is_valid({"root": tree})
        assert not takes.is_valid({"root": {"default": [{"default": [{"size": "big"}]}]}})


def test_a_route_that_a_program_adds_is_behind_the_gate_and_in_the_document(shop, bearer):
    app = shop.server.create_app()

    @app.get("/me")
    def me(request: Request):
        return request.state.caller

    with TestClient(app) as client:
        assert client.get("/me").status_code == 401
        assert client.get("/me", headers=bearer("ann")).json() == "ann"
        assert {"/me", "/tools/open_order"} < client.get("/openapi.json").json()["paths"].keys()

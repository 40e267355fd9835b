"""A repeat with the same key gets the first answer."""

import asyncio
import time
from datetime import timedelta

import jwt
import pytest
from starlette.testclient import TestClient

from codegen.runtime.auth.confirmation import approved
from codegen.runtime.dispatch import once
from codegen.runtime.store import keys

CLAIMS = {"org_id": "acme", "roles": ["agent"]}


async def test_a_key_belongs_to_one_caller_tool_and_set_of_arguments(desk, call, database_url, sql):
    desk.use_database(database_url)
    first, *repeats = await asyncio.gather(*(call("add_order", charge="a", key="k") for _ in range(8)))
    assert repeats == [first] * 7
    assert (await call("add_order", charge="b", key="k")).code == "conflict"
    others = [{"user": "bob", "key": "k"}, {"org": "globex", "key": "k"}, {"key": "K"}, {}, {}]
    assert len({first["id"], *[(await call("add_order", charge="a", **each))["id"] for each in others]}) == 6
    assert await call("refund_order", id=first["id"], key="k") == {"refund": "re_1"}
    outcomes = [each["outcome"] for each in desk.toolset.toolset.store.audit.read(tool="add_order")]
    assert (outcomes.count("ok"), outcomes.count("repeated")) == (len(sql("SELECT * FROM orders")), 7)


async def test_a_key_ends_after_its_lifetime(desk, call, database_url, monkeypatch):
    desk.use_database(database_url)
    monkeypatch.setattr(keys, "LIFETIME", timedelta(0))
    first = await call("add_order", charge="a", key="k")
    assert (await call("add_order", charge="b", key="k"))["id"] != first["id"]


async def test_the_key_commits_with_the_write(desk, call, database_url, sql, monkeypatch):
    desk.use_database(database_url)
    with monkeypatch.context() as patch:
        patch.setattr(keys.Keys, "settle", lambda *_: 1 / 0)
        assert (await call("add_order", charge="a", key="k")).code == "internal_error"
    assert sql("SELECT * FROM orders") == sql("SELECT * FROM toolspec_keys") == []


async def test_in_a_store_apart_a_write_whose_end_was_lost_is_not_run_again(call, sql, monkeypatch, tmp_path):
    monkeypatch.setenv("TOOLSPEC_STORE_URL", f"sqlite:///{tmp_path / 'store.db'}")
    monkeypatch.setattr(once, "WAIT_SECONDS", 0)
    assert await call("add_order", charge="a", key="k") == await call("add_order", charge="a", key="k")
    with monkeypatch.context() as patch:
        patch.setattr(keys.Keys, "settle", lambda *_: None)
        await call("add_order", charge="b", key="lost")
    assert (await call("add_order", charge="b", key="lost")).code == "outcome_unknown"
    assert sql("SELECT charge FROM orders") == [("a",), ("b",)]


async def test_a_repeat_is_neither_confirmed_nor_counted_and_the_key_stays_here(call, api):
    first = await call("send_receipt", to="ann", key="my-key", confirm=approved)
    assert [await call("send_receipt", to="ann", key="my-key") for _ in range(3)] == [first] * 3
    (request,) = api.requests
    assert (request.json, request.query) == ({"to": "ann"}, [])
    assert "my-key" not in request.headers["idempotency-key"]


async def test_every_way_in_shares_the_key(desk, call, monkeypatch):
    first, arguments = await call("add_order", charge="a", key="k"), {"charge": "a", "idempotency_key": "k"}
    assert (await desk.client.Client(user="ann", claims=CLAIMS).add_order(**arguments)).id == first["id"]
    async with desk.client.Client(desk.server.create_server(user="ann", claims=CLAIMS)) as over_mcp:
        assert await over_mcp.call("add_order", arguments) == first

    monkeypatch.setenv("JWT_SECRET", secret := "a secret that is long enough for HS256")
    token = jwt.encode({"sub": "ann", "exp": time.time() + 600, **CLAIMS}, secret)
    with TestClient(desk.server.create_app(), "http://127.0.0.1", headers={"Authorization": f"Bearer {token}"}) as rest:
        assert rest.post("/tools/add_order", json=arguments).json() == first
        assert rest.post("/tools/add_order", json={"charge": "a"}, headers={"Idempotency-Key": "k"}).json() == first
        assert rest.post("/tools/add_order", json={"charge": "b"}, headers={"Idempotency-Key": "k"}).status_code == 409
        assert rest.post("/tools/add_order", json=arguments, headers={"Idempotency-Key": "other"}).is_client_error


@pytest.mark.parametrize("envelope", ["", "envelope: {success: {data: $result, at: $call.request_id}}"])
async def test_a_repeat_gets_the_first_calls_picture_too(build, envelope):
    tools = "tools: {draw: {description: Draw., once: true, handler: 'art_logic:draw'}}"
    spec = f"spec: 1\nname: art\n{envelope}\n{tools}"
    logic = """
        from codegen.runtime import Image, Result
        keys = []
        def draw(args, call):
            keys.append(args.idempotency_key)
            return Result({"n": len(keys)}, Image(b"PNG", "image/png"))
    """
    registry = build(spec, art_logic=logic).registry.tool_registry
    first, again = [await registry.dispatch("draw", {"idempotency_key": "k"}) for _ in range(2)]
    assert (again.response, again.content, again.result) == (first.response, first.content, {"n": 1})
    assert (again.content[0]["type"], __import__("art_logic").keys) == ("image", ["k"])

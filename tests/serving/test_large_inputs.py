"""A huge input is refused in few words and little memory, and holds up no other tenant."""

import asyncio
import json
import threading
import tracemalloc

import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codegen.runtime import InvalidInput, TooLarge
from codegen.runtime.http import large_bodies
from codegen.runtime.json_schema import backtracking
from codegen.runtime.json_schema.validation import Validator
from codegen.runtime.values import limits

SPEC = """
spec: 1
name: bulk
caller: {org: org}
tables:
  rows: {owner: {org: $caller.org}, columns: {id: {type: integer, key: true}, org: {type: string}}}
tools:
  take:
    description: Take lists.
    input:
      properties:
        few: {type: array, maxItems: 100, items: {type: string}}
        many: {type: array, items: {type: integer}}
        maybe: {anyOf: [{type: array, items: {properties: {id: {type: integer}}}}, {type: "null"}]}
        distinct: {type: array, uniqueItems: true}
        hold: {type: string}
    handler: bulk_logic:take
  give:
    description: Give 4,000 rows of this text.
    input: {properties: {text: {type: string}}, required: [text]}
    sql:
      query: WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 4000) SELECT :text AS t FROM r
      max_rows: 4000
"""
LOGIC = """
import asyncio

held, release = [], asyncio.Event()

async def take(args, call):
    if args.hold:
        held.append(call.caller)
        await release.wait()
    return len(args.many or ())
"""
N = 20_000


@pytest.fixture(scope="module")
def folder(make_project):
    return make_project("bulk", SPEC, "bulk_out", bulk_logic=LOGIC)


@pytest.fixture
def bulk(folder, opened):
    return opened("bulk_out.bulk")


async def take(bulk, **arguments):
    outcome = await bulk.registry.tool_registry.dispatch("take", arguments, caller="ann")
    return outcome.error.message if outcome.error else outcome.response


@pytest.mark.parametrize(
    ("arguments", "answer"),
    [
        ({"few": [1] * N}, f"few must have at most 100 items (got {N})"),
        ({"many": [1] * N + ["x"] * N}, f'many[{N}] must be an integer (got "x")'),
        ({"maybe": [{"id": 1}, *[{"id": "x"}] * N]}, 'maybe[1].id must be an integer (got "x")'),
        ({"distinct": [1] * N}, "distinct breaks one of these rules of its schema: uniqueItems"),
        ({"hold": [1] * N}, "hold must be a string (got [1,1,"),
        ({"many": json.dumps([[]] * 150_000)}, "many must be an array"),
        ({"distinct": [[]] * 150_000}, "the limit is 100,000 arrays and objects"),
    ],
)
async def test_a_large_value_is_refused_for_its_first_fault(bulk, arguments, answer):
    assert answer in await take(bulk, **arguments)


async def test_a_large_value_is_repaired_and_validated_off_the_event_loop(bulk, monkeypatch):
    check, threads = Validator.check, set()
    monkeypatch.setattr(Validator, "check", lambda *a, **k: threads.add(threading.current_thread()) or check(*a, **k))
    assert await take(bulk, many=["1"] * 5000) == 5000
    assert threads and threading.current_thread() not in threads


@pytest.mark.parametrize("item", [b"[],", b"0,", b'"":0,', b'"ab",'])
def test_text_with_too_many_values_is_refused_without_being_parsed(item):
    text = b"[" + item * (8_000_000 // len(item))
    tracemalloc.start()
    try:
        with pytest.raises(TooLarge):
            limits.read_request(text)
        assert tracemalloc.get_traced_memory()[1] < 4 * len(text)
    finally:
        tracemalloc.stop()


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.text('[{,:"\\é', min_size=1, max_size=6))
def test_punctuation_inside_text_is_not_counted(piece):
    data = {"a": piece + "[" * 110_000, piece: [piece]}
    assert limits.read_request(json.dumps(data).encode()) == data


async def test_a_tenants_large_requests_wait_for_each_other_and_no_one_elses(bulk, bearer):
    import bulk_logic

    transport = httpx2.ASGITransport(bulk.server.create_app())
    async with httpx2.AsyncClient(transport=transport, base_url="http://127.0.0.1") as http, asyncio.timeout(30):

        def post(user, org, hold):
            return asyncio.create_task(http.post("/tools/take", json={"hold": hold}, headers=bearer(user, org=org)))

        async def until_held(count):
            while len(bulk_logic.held) < count:
                await asyncio.sleep(0.005)

        calls = [post("ann", "acme", "x" * 3_000_000)]
        await until_held(1)
        calls += [post("bob", "acme", "x" * 3_000_000), post("eve", "globex", "x" * 3_000_000)]
        await until_held(2)
        assert (await post("bob", "acme", "")).status_code == 200
        assert bulk_logic.held == ["ann", "eve"]
        bulk_logic.release.set()
        assert [each.status_code for each in await asyncio.gather(*calls)] == [200] * 3


async def test_a_tenants_large_results_wait_for_a_slow_reader_and_no_one_elses(bulk, bearer, monkeypatch):
    monkeypatch.setenv("MAX_REPLY_BYTES", "5000000")
    app, is_stalled, resumed = bulk.server.create_app(), asyncio.Event(), asyncio.Event()

    async def with_a_slow_reader(scope, receive, send):
        async def slowly(message):
            if "body" in message and scope["state"]["caller"] == "ann":
                is_stalled.set()
                await resumed.wait()
            await send(message)

        await app(scope, receive, slowly)

    transport = httpx2.ASGITransport(with_a_slow_reader)
    async with httpx2.AsyncClient(transport=transport, base_url="http://127.0.0.1") as http, asyncio.timeout(60):

        async def give(user, org, text="x" * 1000):
            response = await http.post("/tools/give", json={"text": text}, headers=bearer(user, org=org))
            return response.json()["rows"] == [{"t": text}] * 4000 if response.is_success else response.status_code

        first = asyncio.create_task(give("ann", "acme"))
        await is_stalled.wait()
        assert (await give("eve", "globex"), await give("cy", "acme", "small")) == (True, True)
        monkeypatch.setattr(large_bodies, "_RESULT_WAIT_SECONDS", 0.1)
        assert await give("bob", "acme") == 503
        monkeypatch.setattr(large_bodies, "_RESULT_WAIT_SECONDS", 60)
        resumed.set()
        assert await asyncio.gather(first, give("bob", "acme"), give("cy", "acme", "x" * 2000)) == [True, True, 413]


@pytest.mark.parametrize("keyword", ["patternProperties", "propertyNames"])
def test_many_keys_that_each_match_slowly_are_given_up_on(keyword, monkeypatch):
    monkeypatch.setattr(backtracking, "_MAX_OVERTIME_SECONDS", 0.02, raising=False)
    pattern = r"^(?:(a+)+\1b|a)"
    validator = Validator({keyword: {pattern: True} if keyword == "patternProperties" else {"pattern": pattern}})
    assert validator.admits({"a" * 12: 1})
    with pytest.raises(InvalidInput, match="takes too long"):
        validator.check({"a" * 12 + str(number): 1 for number in range(N)})

"""A number keeps every digit, by each way in and out. Replies are read with `json` and Decimal alone."""

import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codegen.runtime.data import dumps, loads

LONG = "12345678.123456789012345678"
SPEC = """
spec: 1
name: till
providers: [openai]
tools:
  echo:
    description: Give the amounts back.
    input:
      properties:
        amount: {type: number}
        others: {type: array, items: {type: number}}
        anything: {}
        share: {type: number, maximum: 0.1}
        cents: {type: number, multipleOf: 0.01}
      required: [amount]
    output: {type: object, properties: {amount: {type: number}, doubled: {type: number}}}
    handler: till_logic:echo
"""
LOGIC = """
def echo(args, call):
    given = {"others": args.others, "anything": args.anything, "type": type(call.arguments["amount"]).__name__}
    return {"amount": args.amount, "doubled": args.amount * 2.0, **given}
"""
ARGUMENTS = f'{{"amount": {LONG}, "others": [9007199254740993, 0.1, 1e-330], "anything": {{"deep": [{LONG}]}}}}'
EXPECTED = {
    "amount": Decimal(LONG),
    "doubled": Decimal("24691356.24691358"),
    "others": [9007199254740993, Decimal("0.1"), Decimal("1e-330")],
    "anything": {"deep": [Decimal(LONG)]},
    "type": "Decimal",
}
META = '{"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}'


def exactly(text):
    return json.loads(text, parse_float=Decimal)


def request(meta="{}"):
    params = f'{{"name": "echo", "arguments": {ARGUMENTS}, "_meta": {meta}}}'
    return f'{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {params}}}'


def both_forms(reply):
    result = exactly(reply)["result"]
    return [result["structuredContent"], exactly(result["content"][0]["text"])]


@pytest.fixture(scope="module")
def folder(make_project):
    return make_project("till", SPEC, "till_generated", till_logic=LOGIC)


@pytest.fixture
def till(folder, opened):
    return opened("till_generated.till")


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.decimals(allow_nan=False, allow_infinity=False) | st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_is_a_decimal_only_if_a_float_would_change_it(number):
    text = f"{Decimal(str(number)):e}"
    [read] = loads(f"[{text}]")
    assert isinstance(read, int) or isinstance(read, float) == (Decimal(repr(float(text))) == Decimal(text))
    assert exactly(dumps([read, "\ud800"])) == [Decimal(text), "\ud800"]


def test_a_large_key_with_an_exponent_is_the_number_that_was_written():
    assert int(loads("1.234567890123457e+18")) == 1234567890123457000


def test_rest_and_mcp_over_http(till, serve):
    http = serve(till, no_auth=True)
    assert exactly(http.post("/tools/echo", content=ARGUMENTS).text) == EXPECTED
    headers = {"Content-Type": "application/json", "Accept": "application/json"}
    modern = {"Mcp-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": "echo"}
    assert both_forms(http.post("/mcp", content=request(), headers=headers).text) == [EXPECTED] * 2
    assert both_forms(http.post("/mcp", content=request(META), headers=headers | modern).text) == [EXPECTED] * 2
    assert both_forms(http.post("/mcp", content=f"[{request()}]", headers=headers).text[1:-1]) == [EXPECTED] * 2


def test_stdio_and_the_call_command(folder, python):
    assert both_forms(python("till_generated.till", cwd=folder, input=request(META) + "\n").stdout) == [EXPECTED] * 2
    assert exactly(python("till_generated.till", "call", "echo", ARGUMENTS, cwd=folder).stdout) == EXPECTED


@pytest.mark.parametrize("way", ["in process", "http", "stdio"])
async def test_the_python_client(till, serve, way):
    server = f"{serve(till, no_auth=True).base_url}/mcp" if way == "http" else "stdio" if way == "stdio" else None
    async with till.client.Client(server) as client:
        assert exactly(dumps(await client.call("echo", exactly(ARGUMENTS)))) == EXPECTED
        assert str((await client.echo(amount=Decimal(LONG))).amount) == LONG


async def test_a_models_call(till):
    from codegen.runtime.providers.model_calls import ModelCalls, Target

    calls = ModelCalls(till.registry.tool_registry, {"echo": Target("echo")})
    assert exactly((await calls.run("echo", ARGUMENTS, calls.caller(None), False)).text) == EXPECTED


async def test_a_forwarded_call(till, serve, build):
    url = serve(till, no_auth=True).base_url
    tool = "{description: Echo., input: {properties: {amount: {}, others: {}, anything: {}}}, forward: echo}"
    front = build(f"{{spec: 1, name: front, upstream: {{url: '{url}/mcp'}}, tools: {{echo: {tool}}}}}")
    assert exactly(dumps(await front.call("echo", **exactly(ARGUMENTS)))) == EXPECTED


async def test_a_number_sent_as_text(till):
    assert (await till.call("echo", amount=LONG))["amount"] == Decimal(LONG)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("share", "0.10000000000000000001", "share must be at most 0.1 (got 0.10000000000000000001)"),
        ("cents", "19.990000000000000001", "cents must be a multiple of 0.01"),
        ("anything", "1e999999999", "must be a finite number"),
        ("anything", "1e-999999999", "digits after the point"),
    ],
)
async def test_validation_sees_every_digit(till, name, text, message):
    assert message in (await till.call("echo", amount=1, **{name: loads(text)})).message

import asyncio

import pytest

from codegen.runtime import InternalError, SetupError

SPEC = """
    spec: 1
    name: plain
    server: {on_start: "plain_logic:start"}
    tools:
      work: {description: Work., handler: "plain_logic:work"}
      nest: {description: Call another tool., handler: "plain_logic:nest"}
"""
LOGIC = """
    from PACKAGE.client import Client

    starts = []

    def start(settings):
        starts.append(settings)

    async def work(args, call):
        await call.report_progress(1, 2, "half")
        return {"starts": len(starts)}

    async def nest(args, call):
        return Client().blocking.work()
"""


@pytest.fixture
def plain(build):
    return build(SPEC, plain_logic=LOGIC)


def test_the_blocking_form_needs_no_loop_and_the_start_hook_runs_once(plain):
    with plain.client.Client().blocking as client:
        assert client.work() == client.call("work") == {"starts": 1}


def test_a_blocking_call_inside_another_fails_rather_than_hangs(plain):
    with pytest.raises(InternalError) as raised:
        plain.client.Client().blocking.nest()
    assert "use `await`" in str(raised.value.__cause__)


async def test_progress_from_a_server_reaches_the_callers_own_loop(plain):
    seen = []

    async def note(*report):
        seen.append((asyncio.get_running_loop(), *report))

    async with plain.client.Client(plain.server.create_server(), on_progress=note) as client:
        await client.work()
    assert seen == [(asyncio.get_running_loop(), 1, 2, "half")]


@pytest.mark.parametrize("arguments", [{"server": "localhost:8000"}, {"server": "stdio", "token": "t"}])
def test_a_server_that_makes_no_sense_is_refused_at_once(opened, arguments):
    with pytest.raises(SetupError, match="URL"):
        opened("generated.todo_chatbot").client.Client(**arguments)

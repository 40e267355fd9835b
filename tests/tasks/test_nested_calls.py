"""A handler's calls of other tools join its transaction, by whichever way it makes them."""

import asyncio
import importlib
import threading

import pytest

from codegen.runtime import Principal

SPEC = """
spec: 1
name: nest
caller: {}
audit: true
envelope: {success: {data: $result, by: $call.tool}}
tables:
  notes:
    owner: author
    columns: {id: {type: integer, key: true}, author: {type: string}, text: {type: string, unique: true}}
tools:
  add:
    description: Add.
    internal: true
    rate: 100/hour
    input: &text {properties: {text: notes.text}, required: [text]}
    create: {table: notes, set: {text: $input.text}}
  public_add: {description: Add., input: *text, create: {table: notes, set: {text: $input.text}}}
  texts: {description: List., list: {table: notes}, returns: {count: $total}}
  wipe: {description: Delete., confirm: true, delete: {table: notes, many: true}}
  post: {description: Pay., annotations: {open_world: true}, handler: "nest_logic:post"}
  paying: {description: Run., input: *text, once: true, annotations: {open_world: true}, handler: "nest_logic:plain"}
  scarce: {description: List., rate: 1/hour, list: {table: notes}}
  awaited: {description: Run., input: *text, handler: "nest_logic:awaited"}
  keyed: {description: Run., input: *text, once: true, handler: "nest_logic:plain"}
  plain: {description: Run., input: *text, handler: "nest_logic:plain"}
  hurried: {description: Run., input: *text, timeout: 0.3, handler: "nest_logic:plain"}
  reading: {description: Run., input: *text, annotations: {read_only: true}, handler: "nest_logic:awaited"}
  confirmed: {description: Run., input: *text, confirm: true, handler: "nest_logic:awaited"}
"""
LOGIC = """
scripts, posted = {}, []

async def awaited(args, call):
    return await scripts[args.text](call)

def plain(args, call):
    return scripts[args.text](call)

def post(args, call):
    posted.append(call.principal.token)
    return {}
"""


@pytest.fixture(scope="module")
def project(make_project):
    return make_project("nest", SPEC, "nest_generated", nest_logic=LOGIC)


@pytest.fixture
def nest(project, opened, database_url):
    return opened("nest_generated.nest").use_database(database_url)


@pytest.fixture
def logic(project):
    module = importlib.import_module("nest_logic")
    module.posted.clear()
    return module


@pytest.fixture
def run(nest, logic):
    """Calls a tool whose handler is this function of the call. Gives the result, or the error."""

    async def dispatch(script, tool=None, **options):
        logic.scripts[script.__name__] = script
        tool = tool or ("awaited" if asyncio.iscoroutinefunction(script) else "plain")
        caller = Principal("ann", token="her token")
        outcome = await nest.registry.tool_registry.dispatch(tool, {"text": script.__name__}, caller=caller, **options)
        return outcome.error or outcome.response["data"]

    return dispatch


def stored(nest):
    with nest.toolset.toolset.database.engine.connect() as connection:
        return sorted(map(tuple, connection.exec_driver_sql("SELECT author, text FROM notes")))


@pytest.mark.parametrize("fails", [False, True])
async def test_every_way_of_calling_shares_the_transaction(nest, run, logic, fails):
    async def inner(call):
        call.session.add(note := nest.tables.Note(text="async"))
        await call.tool("add", text="call.tool")
        await nest.client.Client(user="bob").public_add(text="client")
        return [note.text, call.tool, await call.tool("texts")]

    def outer(call):
        call.session.add(nest.tables.Note(text="plain"))
        call.session.flush()
        nest.client.Client(user="ann").blocking.public_add(text="blocking")
        asyncio.run(nest.client.Client(user="ann").public_add(text="own loop"))
        assert call.tool("awaited", text="inner") == ["async", "awaited", {"count": 5}]
        return 1 / (not fails)

    logic.scripts["inner"] = inner
    result = await run(outer)
    rows = [("ann", each) for each in ("async", "blocking", "call.tool", "own loop", "plain")] + [("bob", "client")]
    assert (getattr(result, "code", result), stored(nest)) == (("internal_error", []) if fails else (1, rows))
    trail = [(each["step_of"], each["outcome"]) for each in nest.toolset.toolset.store.audit.read(tool="public_add")]
    assert trail == [(tool, "rolled_back" if fails else "ok") for tool in ("plain", "plain", "awaited")]


async def test_a_failure_that_is_caught_undoes_only_its_own_call(nest, run):
    async def script(call):
        results = await asyncio.gather(*(call.tool("add", text=each) for each in "abac"), return_exceptions=True)
        return [getattr(each, "code", "ok") for each in results]

    assert await run(script) == ["ok", "ok", "conflict", "ok"]
    assert stored(nest) == [("ann", each) for each in "abc"]


async def test_a_failure_after_a_payment_is_partly_done(nest, run, logic):
    def script(call):
        call.tool("post")
        call.tool("add", text="twice")
        call.tool("add", text="twice")

    error = await run(script)
    assert (error.code, error.retryable, stored(nest), logic.posted) == ("partly_done", False, [], ["her token"])
    assert "not undone: post." in error.message


async def test_a_handler_that_pays_by_itself_is_not_run_again_after_a_nested_failure(nest, logic):
    def script(call):
        logic.posted.append(call.idempotency_key)
        return [call.tool("scarce"), call.tool("scarce")]

    logic.scripts["script"], arguments = script, {"text": "script", "idempotency_key": "k"}
    for code in ("rate_limited", "outcome_unknown"):
        error = (await nest.registry.tool_registry.dispatch("paying", arguments, caller="ann")).error
        assert (error.code, error.retryable, len(logic.posted)) == (code, False, 1)
        assert "paying may have taken effect" in error.message and "try again" not in error.message


async def test_a_nested_call_is_held_to_read_only_and_confirm(nest, run):
    async def wipe(call):
        return await call.tool("wipe")

    async def yes(question):
        return True

    assert (await run(wipe, "reading")).code == "forbidden"
    assert (await run(wipe)).code == "confirmation_required"
    assert await run(wipe, "confirmed", confirm=yes) == []


async def test_a_handler_that_timed_out_commits_nothing_through_another_tool(nest, run):
    go, ended, codes = threading.Event(), threading.Event(), []

    def script(call):
        call.tool("add", text="early")
        go.wait(10)
        for late in (
            lambda: call.tool("add", text="late"),
            lambda: nest.client.Client(user="ann").blocking.public_add(text="later"),
        ):
            try:
                late()
            except Exception as error:
                codes.append(error)
        ended.set()

    await run(lambda call: call.tool("texts"))
    assert (await run(script, "hurried")).code == "timeout"
    go.set()
    await asyncio.to_thread(ended.wait, 10)
    assert (len(codes), stored(nest)) == (2, [])


async def test_a_task_that_a_handler_leaves_running_gets_its_own_transaction(nest, run):
    go, tasks = asyncio.Event(), []

    async def later():
        await go.wait()
        await nest.client.Client(user="ann").public_add(text="later")

    async def script(call):
        tasks.append(asyncio.create_task(later()))

    await run(script)
    go.set()
    await tasks[0]
    assert stored(nest) == [("ann", "later")]


async def test_plain_handlers_that_call_plain_tools_never_run_out_of_threads(run, logic):
    logic.scripts["leaf"] = lambda call: 1

    def script(call):
        return call.tool("plain", text="leaf")

    assert await asyncio.gather(*(run(script) for _ in range(20))) == [1] * 20


async def test_a_handler_that_rolls_its_session_back_keeps_its_key(nest, logic):
    def script(call):
        call.session.rollback()
        return call.tool("add", text=call.request_id)

    logic.scripts["script"] = script
    for _ in range(2):
        arguments = {"text": "script", "idempotency_key": "k"}
        assert (await nest.registry.tool_registry.dispatch("keyed", arguments, caller="ann")).error is None
    assert len(stored(nest)) == 1


async def test_endless_recursion_and_an_unknown_name_get_clear_errors(run):
    async def again(call):
        return await call.tool("awaited", text="again")

    assert (await run(again)).code == "too_deep"
    assert "no tool named" in (await run(lambda call: call.tool("ad"))).message

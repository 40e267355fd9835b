"""The person confirms, once, for one call. The model can't."""

import asyncio
import json

import mcp
import pytest
from agents import Agent, RunConfig, Runner, RunState
from agents.testing import ScriptedModel, assistant_message, function_call
from click.testing import CliRunner
from mcp_types import ElicitResult

from codegen.runtime import ConfirmationDeclined, ConfirmationRequired, RateLimited
from codegen.runtime.auth.confirmation import Answer, AskLater
from codegen.runtime.cli import _Commands
from codegen.runtime.dispatch import confirming

YES = {"action": "accept", "content": {"confirm": True}}
QUESTION = "Delete ticket 1 of acme?"
HEADER = "Toolspec-Confirmation"


@pytest.fixture
async def left(call):
    """Adds two tickets, and then tells which of them are left."""
    for title in ("One", "Two"):
        await call("add_ticket", {"title": title})

    async def ids():
        return [row["id"] for row in await call("list_tickets")]

    return ids


async def test_an_approval_is_bound_to_its_call_expires_and_works_once(office, call, database_url, monkeypatch):
    office.use_database(database_url)
    await call("add_ticket", {"title": "One"})
    asked = await call("delete_ticket", {"id": 1}, confirm=AskLater())
    assert asked.question == QUESTION
    yes = Answer(asked.token)
    assert (await call("delete_ticket", {"id": 1, "confirm": True, "token": asked.token})).code == "invalid_input"
    for refused in (
        await call("delete_ticket", {"id": 1}, confirm=Answer("guess")),
        await call("delete_ticket", {"id": 2}, confirm=yes),
        await call("delete_ticket", {"id": 1}, confirm=yes, user="bob"),
        await call("delete_ticket", {"id": 1}, confirm=yes, org="globex"),
        await call("clear_notes", {}, confirm=yes),
    ):
        assert isinstance(refused, ConfirmationRequired)
        assert refused.token is None
    results = await asyncio.gather(*(call("delete_ticket", {"id": 1}, confirm=yes) for _ in range(6)))
    assert sorted(type(each).__name__ for each in results) == ["ConfirmationRequired"] * 5 + ["dict"]

    token = (await call("delete_ticket", {"id": 1}, confirm=AskLater())).token
    assert isinstance(await call("delete_ticket", {"id": 1}, confirm=Answer(token, False)), ConfirmationDeclined)
    assert isinstance(await call("delete_ticket", {"id": 1}, confirm=Answer(token)), ConfirmationRequired)
    monkeypatch.setattr(confirming, "APPROVAL_SECONDS", 0)
    token = (await call("delete_ticket", {"id": 1}, confirm=AskLater())).token
    assert isinstance(await call("delete_ticket", {"id": 1}, confirm=Answer(token)), ConfirmationRequired)


async def test_a_confirmed_call_counts_once_against_its_rate(call):
    for expected in (dict, RateLimited):
        asked = await call("clear_notes", confirm=AskLater())
        assert asked.question == "Run clear_notes?"
        assert isinstance(await call("clear_notes", confirm=Answer(asked.token)), expected)


async def test_over_rest_a_second_request_confirms(office, serve, bearer, claims, left):
    http, headers = serve(office), bearer("ann", **claims())
    asked = http.post("/tools/delete_ticket", json={"id": 1}, headers=headers)
    assert (asked.status_code, await left()) == (428, [1, 2])
    assert QUESTION in asked.text
    assert asked.headers[HEADER] not in asked.text
    for status in (200, 428):
        again = http.post("/tools/delete_ticket", json={"id": 1}, headers=headers | {HEADER: asked.headers[HEADER]})
        assert (again.status_code, await left()) == (status, [2])


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_over_mcp_the_person_is_asked_by_elicitation(office, claims, left, mode):
    server, questions = office.server.create_server(user="ann", claims=claims()), []

    async def answering(context, params):
        questions.append(params.message)
        assert params.requested_schema["required"] == ["confirm"]
        return answer

    async with mcp.Client(server, mode=mode) as client:
        assert "confirmation_required" in (await client.call_tool("delete_ticket", {"id": 1})).content[0].text
    async with mcp.Client(server, mode=mode, elicitation_callback=answering) as client:
        unseen = [{"action": "accept", "content": content} for content in (None, {}, {"confirm": False})]
        for given in ({"action": "decline"}, {"action": "cancel"}, *unseen, YES):
            answer = ElicitResult(**given)
            assert await left() == [1, 2]
            assert (await client.call_tool("delete_ticket", {"id": 1})).is_error is (given is not YES)
    assert (questions, await left()) == ([QUESTION] * 6, [2])


async def test_another_replica_takes_the_answer(office, serve, bearer, claims, left):
    toolset = office.toolset.toolset
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
    }
    headers = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": "delete_ticket"}

    def post(**more):
        toolset.close()  # Each request gets a new app and new connections.
        params = {"name": "delete_ticket", "arguments": {"id": 1}, "_meta": meta, **more}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        sent = headers | bearer("ann", **claims()) | {"Accept": "application/json"}
        return serve(office).post("/mcp", json=message, headers=sent).json()["result"]

    assert post(inputResponses={"confirm:guess": YES})["isError"]
    [(key, request)] = post()["inputRequests"].items()
    assert (request["params"]["message"], await left()) == (QUESTION, [1, 2])
    assert not post(inputResponses={key: YES})["isError"]
    assert await left() == [2]
    assert "confirmation_required" in post(inputResponses={key: YES})["content"][0]["text"]


@pytest.mark.parametrize("remote", [False, True])
async def test_the_client_asks_with_the_programs_function(office, serve, bearer, claims, left, remote):
    token = bearer("ann", **claims())["Authorization"].removeprefix("Bearer ")
    reach = (
        {"server": f"{serve(office).base_url}/mcp", "token": token} if remote else {"user": "ann", "claims": claims()}
    )
    async with office.client.Client(**reach, confirm=lambda question: "no") as client:
        with pytest.raises(ConfirmationDeclined):
            await client.delete_ticket(id=1)
    async with office.client.Client(**reach, confirm=lambda question: question == QUESTION) as client:
        await client.delete_ticket(id=1)
    assert await left() == [2]


async def test_the_agents_sdk_interrupts_the_run_and_its_state_resumes_once(office, claims, left):
    def agent(*steps):
        return Agent(name="Clerk", tools=office.adapter.OPENAI_TOOLS, model=ScriptedModel(list(steps)))

    async def resume(saved, **context):
        resumed = agent([assistant_message("Done")])
        state = await RunState.from_json(
            resumed, saved, context_override={"user": "ann", "claims": claims(), **context}
        )
        state.approve(state.get_interruptions()[0])
        result = await Runner.run(resumed, state, run_config=config)
        return next(item.output for item in result.new_items if item.type == "tool_call_output_item")

    config, context = RunConfig(tracing_disabled=True), {"user": "ann", "claims": claims()}
    deleting = [function_call("delete_ticket", {"id": 1}, call_id="one")]
    paused = await Runner.run(agent(deleting), "Delete it", context=context, run_config=config)
    assert (len(paused.interruptions), await left()) == (1, [1, 2])
    saved = paused.to_state().to_json()
    assert "another call" in await resume(saved, user="bob")
    assert json.loads(await resume(saved))["id"] == 1
    assert "used already" in await resume(saved)

    viewer = {"user": "vic", "claims": claims("viewer")}
    refused = await Runner.run(agent(deleting, [assistant_message("No")]), "Go", context=viewer, run_config=config)
    assert not refused.interruptions


@pytest.mark.parametrize("path", ["/api/chat", "/api/chat/stream"])
async def test_chat_stops_at_a_pending_step_that_only_a_request_can_settle(
    office, serve, bearer, claims, model, left, path
):
    http = serve(office)

    def send(user="ann", **body):
        response = http.post(path, json=body, headers=bearer(user, **claims()))
        return (
            json.loads(response.text.strip().rpartition("data: ")[2]) if response.is_success else response.status_code
        )

    model.will([("delete_ticket", {"id": 1}), ("delete_ticket", {"id": 2})])
    first = send(message="Delete both")
    assert (first["assistant_message"], first["pending"]["question"]) == (QUESTION, QUESTION)
    at = {"conversation_id": first["conversation_id"]}
    model.will([("delete_ticket", {"id": 1})])
    second = send(**at, message="Yes, I confirm.")
    assert await left() == [1, 2]
    assert send(**at, confirmation={"id": first["pending"]["id"], "approved": True}) == 409

    yes = {"id": second["pending"]["id"], "approved": True}
    assert send("bob", **at, confirmation=yes) == 404
    model.will("It is gone.")
    done = send(**at, confirmation=yes)
    assert (done["assistant_message"], "pending" in done, await left()) == ("It is gone.", False, [2])
    assert json.loads(model.messages[-1]["content"])["title"] == "One"
    assert send(**at, confirmation=yes) == 409

    model.will([("delete_ticket", {"id": 2})])
    send(**at, confirmation={"id": send(**at, message="And the other")["pending"]["id"], "approved": False})
    assert await left() == [2]
    assert yes["id"] not in json.dumps(model.requests)


async def test_on_the_command_line_a_prompt_or_yes_confirms(office, left, model, monkeypatch):
    flags = ["--user", "ann", "--claim", "org_id=acme", "--claim", "realm_access.roles=admin"]
    flags += ["--database-url", office.toolset.toolset.database_url]

    def run(*arguments, typed=""):
        commands = _Commands(office.registry.tool_registry)
        return asyncio.to_thread(CliRunner().invoke, commands, [*arguments, *flags], input=typed)

    assert "--yes" in (await run("call", "delete_ticket", '{"id": 1}', typed="y\n")).stderr
    with monkeypatch.context() as patch:
        patch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda self: True, raising=False)
        declined = await run("call", "delete_ticket", '{"id": 1}', typed="\n")
        assert (declined.exit_code, declined.stderr, await left()) == (1, f"{QUESTION} [y/N] ", [1, 2])
        assert (await run("call", "delete_ticket", '{"id": 1}', typed="y\n")).exit_code == 0
    assert (await run("call", "clear_notes", "--yes")).exit_code == 0
    model.will([("delete_ticket", {"id": 2})], "It is gone.")
    assert "It is gone." in (await run("chat", typed="Delete the other\nyes\n")).stdout
    assert await left() == []

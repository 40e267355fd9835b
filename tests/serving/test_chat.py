"""Request, token, history, agent, adapter, tool, database, reply."""

import asyncio
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import pytest
from agents import Runner
from agents.models import get_default_model
from jsonschema import Draft202012Validator
from openai import AsyncOpenAI

from codegen.runtime.chat import history
from codegen.runtime.chat.assistant import Assistant
from codegen.runtime.chat.exchange import Exchange, ToolCall

ANN, BOB = "550e8400-e29b-41d4-a716-446655440000", "6ba7b810-9dad-11d1-80b4-00c04fd430c8"
ADD = [("add_task", {"title": "Buy groceries", "description": None})]
ADDED = "Task created successfully!\nTitle: Buy groceries\nID: 1"


@pytest.fixture
def assistant(opened):
    return opened("generated.todo_assistant")


@pytest.fixture
def start(assistant, serve, bearer):
    """Starts a server, and gives a client that has Ann's token."""

    def start_server(package=assistant, **options):
        client = serve(package, **options)
        client.headers.update(bearer(ANN))
        return client

    return start_server


def say(client, message, conversation_id=None, **options):
    return client.post("/api/chat", json={"message": message, "conversation_id": conversation_id}, **options)


def events(client, message):
    response = client.post("/api/chat/stream", json={"message": message})
    assert response.headers["Content-Type"].startswith("text/event-stream")
    blocks = [block.split("\n") for block in response.text.strip().split("\n\n")]
    return [(name.removeprefix("event: "), json.loads(data.removeprefix("data: "))) for name, data in blocks]


def titles(client):
    return [task["title"] for task in client.post("/tools/list_tasks").json()["data"]["tasks"]]


def stored(client, conversation_id, **params):
    return client.get(f"/api/conversations/{conversation_id}", params=params).json()["messages"]


def test_a_message_becomes_a_row_a_reply_and_a_private_history(assistant, database_url, start, model, bearer):
    client, today = start(assistant.use_database(database_url)), date.today()
    model.will([("add_task", {"title": "Buy groceries", "user_id": BOB})], "I added it.")
    reply = say(client, "Add a task\0 to buy groceries 🛒").json()
    key = reply["conversation_id"]
    assert reply == {
        "conversation_id": key,
        "assistant_message": "I added it.",
        "tool_calls": [{"tool_name": "add_task", "result": ADDED}],
    }
    assert titles(client) == ["Buy groceries"]
    first = model.requests[0]
    assert (first["model"], bool(first.get("stream"))) == (get_default_model(), False)
    assert first["messages"][0]["content"].startswith("Help users manage tasks")
    assert any(str(day) in first["messages"][0]["content"] for day in (today, date.today()))
    assert ANN not in json.dumps(model.requests)
    assert "user_id" not in json.dumps(first["tools"])

    assert say(client, "Thanks", key).json()["conversation_id"] == key
    assert [each["role"] for each in model.messages] == ["system", "user", "assistant", "tool", "assistant", "user"]
    contents = [each["content"] for each in stored(client, key)]
    assert contents == ["Add a task\0 to buy groceries 🛒", "I added it.", "Thanks", "ok"]
    assert [each["content"] for each in stored(client, key, limit=1, offset=1)] == contents[:2]
    other = say(client, "Something else").json()["conversation_id"]
    listed = client.get("/api/conversations").json()
    assert [each["conversation_id"] for each in listed["conversations"]] == [other, key]
    document = client.get("/openapi.json").json()
    whole = client.get(f"/api/conversations/{key}").json()
    for name, value in [("chat", reply), ("list_conversations", listed), ("read_conversation", whole)]:
        Draft202012Validator(document["components"]["schemas"][f"{name}_output"]).validate(value)

    bob, path = bearer(BOB), f"/api/conversations/{key}"
    missing = client.get(f"/api/conversations/{BOB}")
    for refused in (
        client.get(path, headers=bob),
        client.delete(path, headers=bob),
        say(client, "Hi", key, headers=bob),
    ):
        assert (refused.status_code, refused.json()) == (404, missing.json())
    assert client.get("/api/conversations", headers=bob).json() == {"conversations": [], "total": 0}
    assert client.get("/api/conversations/%00").status_code == 404
    assert client.delete(path).status_code == 204
    assert client.get(path).status_code == 404
    with assistant.toolset.toolset.database.engine.connect() as connection:
        assert [row.conversation_id for row in connection.execute(history.exchanges.select())] == [other]


def test_the_stream_gives_calls_and_words_as_they_come_and_then_the_reply(start, model):
    client = start()
    model.will(ADD, [("list_tasks", {})], "I added it.")
    names, data = zip(*events(client, "Add a task"), strict=True)
    assert names == ("start", "tool_call", "tool_call", "delta", "delta", "delta", "done")
    assert data[1] == {"tool_name": "add_task", "result": ADDED, "status": "done"}
    assert "".join(each["text"] for each in data[3:6]) == data[-1]["assistant_message"] == "I added it."
    assert stored(client, data[0]["conversation_id"])[1]["content"] == "I added it."
    model.will(ADD, 500)
    name, reply = events(client, "Again")[-1]
    assert (name, reply["error"]["code"], reply["tool_calls"][0]["status"]) == ("error", "model_failed", "done")


def test_with_only_a_key_the_agent_speaks_the_responses_api(start, model, monkeypatch):
    stand_in = AsyncOpenAI(api_key="key", base_url=os.environ["OPENAI_BASE_URL"])
    monkeypatch.setattr("codegen.runtime.chat.model.new_client", lambda: stand_in)
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    client = start()
    model.will(ADD, "Added.")
    reply = say(client, "Add a task").json()
    assert (reply["assistant_message"], reply["tool_calls"][0]["result"]) == ("Added.", ADDED)
    say(client, "Thanks", reply["conversation_id"])
    kinds = [item.get("role") or item["type"] for item in model.requests[-1]["input"]]
    assert kinds == ["user", "function_call", "function_call_output", "assistant", "user"]


async def test_a_shutdown_interrupts_a_slow_turn_and_stores_what_took_effect(assistant, model, monkeypatch):
    monkeypatch.setattr("codegen.runtime.chat.assistant._DRAIN_SECONDS", 0)
    agent, waiting, closed = Assistant(assistant.registry.tool_registry), threading.Event(), threading.Event()
    model.will(ADD, lambda: waiting.set() or (closed.wait(30) and "Too late."))
    key, _ = await agent.start(ANN, "Add a task", None, request_id="test")
    await asyncio.to_thread(waiting.wait, 30)
    await agent.close()
    closed.set()
    answer = (await agent.history.read(ANN, key, 1, 0))["messages"][1]
    await agent.close()
    assert answer["content"].startswith("The answer was interrupted.\nThese calls took effect:\n- add_task")


def test_a_turn_is_finished_and_stored_after_its_client_has_left(start, model):
    client, left, finished = start(), threading.Event(), threading.Event()
    model.will(lambda: left.wait(30) and ADD, lambda: finished.set() or "Done.")
    with client.stream("POST", "/api/chat/stream", json={"message": "Add a task"}) as response:
        key = json.loads(next(response.iter_text()).partition("data: ")[2])["conversation_id"]
    left.set()
    assert finished.wait(30)
    assert any(stored(client, key)[1]["content"] == "Done." for _ in range(1000))


def test_without_a_model_chat_says_what_to_set_and_the_tools_work(start):
    client = start()
    for path in ("/api/chat", "/api/chat/stream"):
        response = client.post(path, json={"message": "Hello"})
        assert response.status_code == 503
        assert "OPENAI_API_KEY" in response.json()["message"]
    assert titles(client) == []
    assert client.get("/api/conversations").json()["total"] == 0


@pytest.mark.parametrize(
    "code", ["model_failed", pytest.param("model_timeout", marks=pytest.mark.long), "too_many_turns"]
)
def test_when_the_model_fails_after_a_call_the_reply_and_history_say_what_took_effect(start, model, monkeypatch, code):
    monkeypatch.setenv("CHAT_MAX_TURNS", "2")
    monkeypatch.setenv("CHAT_TIMEOUT", "2" if code == "model_timeout" else "60")
    client, given_up = start(), threading.Event()

    endings = {"model_failed": 500, "model_timeout": lambda: given_up.wait(30) and "", "too_many_turns": [("x", {})]}
    model.will([*ADD, ("delete_task", {"task_id": 99})], endings[code])
    response = say(client, "Add one, delete another")
    given_up.set()
    reply = response.json()
    assert (response.status_code, reply["error"]["code"]) == (200, code)
    assert [call["status"] for call in reply["tool_calls"]][:2] == ["done", "failed"]
    assert "took effect:\n- add_task: Task created" in reply["assistant_message"]
    assert "delete_task" not in reply["assistant_message"]
    assert "private detail" not in response.text
    kept = stored(client, reply["conversation_id"])[1]
    assert (kept["content"], kept["error"]) == (reply["assistant_message"], reply["error"])
    assert say(client, "Did that work?", reply["conversation_id"]).json()["assistant_message"] == "ok"
    assert ADDED in [each["content"] for each in model.messages]
    assert titles(client) == ["Buy groceries"]


@pytest.mark.parametrize("failure", [401, ""])
def test_when_the_model_fails_before_any_call_the_message_can_be_sent_again(start, model, failure):
    client = start()
    model.will(failure)
    response = say(client, "Hello")
    assert (response.status_code, response.json()["success"]) == (502, False)
    assert "Nothing was changed" in response.json()["assistant_message"]
    assert say(client, "Hello", response.json()["conversation_id"]).status_code == 200
    assert [each["role"] for each in model.messages] == ["system", "user"]


def test_a_model_that_errs_is_told_why_and_can_try_again(start, model):
    client = start()
    model.will([("make task", {})], [("add_task", '{"title": ')], [("add_task", {"title": 7})], ADD, "Added.")
    reply = say(client, "Add a task").json()
    told = [each["content"] for each in model.messages if each["role"] == "tool"]
    assert [call["result"] for call in reply["tool_calls"]] == told
    for text, wanted in zip(told, ["no tool named make task", "not valid JSON", "title must be", ADDED], strict=True):
        assert wanted in text
    assert all(
        json.loads(call["function"]["arguments"]) is not None
        for each in model.messages
        for call in each.get("tool_calls", ())
    )
    assert titles(client) == ["Buy groceries"]


def test_arguments_that_cannot_even_be_read_are_an_error_for_the_model_too(start, model):
    client = start()
    model.will([("add_task", '{"title": "\\ud83d"}'), ("add_task", "[" * 5000)], ADD, "Added.")
    results = [call["result"] for call in say(client, "Add a task").json()["tool_calls"]]
    assert ["not valid JSON" in result for result in results] == [True, True, False]


def test_what_the_model_is_shown_is_bounded_and_keeps_calls_with_their_results(start, model, monkeypatch):
    monkeypatch.setenv("CHAT_MAX_MESSAGE", "500")
    monkeypatch.setenv("CHAT_MAX_CONTEXT", "3000")
    client, key = start(), None
    for number in range(6):
        model.will([("add_task", {"title": "t", "description": "d" * 900}), *[("list_tasks", {})] * number], "Done.")
        reply = say(client, f"Message {number} " + "m" * 400, key).json()
        key = reply["conversation_id"]
        assert "error" not in reply  # The stand-in refuses a call that has lost its result.
    for request in model.requests:
        calls = [call["function"]["arguments"] for each in request["messages"] for call in each.get("tool_calls", ())]
        assert sum(map(len, [*calls, *(each["content"] or "" for each in request["messages"][1:])])) <= 3000
    assert "Message 0" in json.dumps(model.requests[2])
    assert "Message 0" not in json.dumps(model.messages)
    assert "Message 5" in json.dumps(model.messages)
    assert len(stored(client, key)) == 12


def test_a_bad_request_is_refused_before_the_model_is_asked(start, model):
    client = start()
    for body, status in [
        ({}, 422),
        ([], 422),
        ({"message": " \n"}, 422),
        ({"message": 5}, 422),
        ({"message": "\ud800"}, 422),
        ({"message": "Hi", "conversationId": "a"}, 422),
        ({"message": "Hi", "conversation_id": "a"}, 404),
        ({"message": "Hi", "user_id": BOB}, 403),
        ({"message": "x" * 10_001}, 413),
        ({"message": "x" * 1_000_000}, 413),
    ]:
        response = client.post("/api/chat", content=json.dumps(body))
        assert (response.status_code, response.json()["success"]) == (status, False), str(body)[:50]
    assert client.get("/api/conversations?limit=0").status_code == 422
    assert model.requests == []


def test_replicas_share_each_users_rate_and_take_turns(assistant, database_url, start, model, monkeypatch, bearer):
    monkeypatch.setenv("CHAT_RATE", "5")
    assistant.use_database(database_url)
    one, two = start(), start()
    key = say(one, "First").json()["conversation_id"]
    model.will(lambda: str(say(two, "Meanwhile", key).status_code))
    assert say(one, "Second", key).json()["assistant_message"] == "409"
    one.delete(f"/api/conversations/{key}")
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(lambda client: say(client, "More"), [one, two] * 4))
    assert sorted(each.status_code for each in answers) == [200] * 3 + [429] * 5
    assert 0 < int(say(one, "More").headers["Retry-After"]) <= 60
    assert say(two, "Hello", headers=bearer(BOB)).status_code == 200
    monkeypatch.setattr(history, "_RATE_SECONDS", 0)
    assert say(one, "A minute later").status_code == 200


async def test_after_a_replica_dies_mid_call_the_history_says_so_and_goes_on(assistant, start, model, monkeypatch):
    client, dead = start(), history.History(assistant.toolset.toolset)
    exchange = Exchange("Add a task", [ToolCall("add_task", "{}", 1, changes=True)])
    with monkeypatch.context() as patch:
        patch.setattr(history, "HOLD", timedelta(0))
        hold = await dead.begin(ANN, None, exchange, rate=5)
    assert "may have taken effect:\n- add_task" in stored(client, hold.conversation_id)[1]["content"]
    assert say(client, "Hello?", hold.conversation_id).status_code == 200
    assert not await dead.save(hold, exchange)
    dead.database.close()


def test_deleting_a_conversation_stops_its_turn_before_the_next_call(start, model):
    client = start()
    key = say(client, "Hello").json()["conversation_id"]
    model.will(lambda: client.delete(f"/api/conversations/{key}") and ADD)
    assert "deleted" in say(client, "Add a task", key).json()["assistant_message"]
    assert titles(client) == []


def test_a_read_only_agent_has_no_tool_that_writes(start, model):
    client = start(read_only=True)
    model.will(ADD)
    assert "no tool named add_task" in say(client, "Add a task").json()["tool_calls"][0]["result"]
    assert [tool["function"]["name"] for tool in model.requests[0]["tools"]] == ["list_tasks"]


def test_an_agent_needs_no_tables_or_identity_and_specs_keep_apart(assistant, build, start, model, bearer, monkeypatch):
    package = build(
        """
        spec: 1
        name: mirror
        agent: {name: Mirror, instructions: 'Say "who" {asks}.'}
        tools:
          who.asks: {description: Name the caller., handler: mirror_logic:who}
        """,
        mirror_logic="def who(args, call):\n    return call.caller",
    ).use_database(assistant.toolset.toolset.database_url)
    monkeypatch.setenv("OPENAI_MODEL", "local")
    client = start(package)
    model.will([("who_asks", {})])
    reply = say(client, "Who am I?").json()
    assert (reply["tool_calls"], model.requests[0]["model"]) == ([{"tool_name": "who_asks", "result": ANN}], "local")
    path = f"/api/conversations/{reply['conversation_id']}"
    assert client.get(path, headers=bearer("bob")).status_code == start().get(path).status_code == 404


async def test_a_program_can_run_the_generated_agent_with_tracing_off(assistant, model, monkeypatch):
    model.will(ADD, "Added.")
    config = assistant.agent.run_config()
    result = await Runner.run(assistant.agent.agent, "Add a task", context={"user_id": ANN}, run_config=config)
    assert (result.final_output, model.messages[-1]["content"], config.tracing_disabled) == ("Added.", ADDED, True)
    monkeypatch.setenv("CHAT_TRACING", "1")
    assert not assistant.agent.run_config().tracing_disabled

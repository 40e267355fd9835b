"""Chat Completions servers that think aloud, or whose answers end early."""

import json

import pytest

from codegen.runtime.chat.exchange import CUT_OFF_NOTE

ANN = "550e8400-e29b-41d4-a716-446655440000"
ADD = {"index": 0, "id": "one", "type": "function", "function": {"name": "add_task", "arguments": '{"title": "Tea"}'}}


@pytest.fixture
def say(serve, opened, model, bearer):
    """Sends a message of one conversation, and gives the reply."""
    client, conversation = serve(opened("generated.todo_assistant")), {}

    def send(route):
        response = client.post(route, json={"message": "Hello", **conversation}, headers=bearer(ANN))
        reply = json.loads(response.text.rpartition("data: ")[2])
        conversation["conversation_id"] = reply["conversation_id"]
        return reply

    return send


def thought(text, **message):
    return {"role": "assistant", "content": None, "reasoning_content": text, **message}


def reasoning(messages):
    return [message.get("reasoning_content") for message in messages if message["role"] == "assistant"]


def test_a_thinking_model_gets_its_reasoning_back(say, model):
    model.objection = lambda messages: not all(reasoning(messages)) and "reasoning_content must be passed back"
    model.will(thought("Add it.", tool_calls=[ADD]), thought("Say so.", content="Added."), "No thought.", "Bye.")
    routes = ["/api/chat/stream", "/api/chat", "/api/chat"]
    assert [say(route)["assistant_message"] for route in routes] == ["Added.", "No thought.", "Bye."]
    assert reasoning(model.messages) == ["Add it.", "Say so.", "(not kept)"]


def test_a_server_that_refuses_reasoning_is_asked_again_without_it(say, model):
    model.objection = lambda messages: any(reasoning(messages)) and "property 'reasoning_content' is unsupported"
    model.will(thought("Add it.", tool_calls=[ADD]), thought("Say so.", content="Added."), "Bye.")
    assert [say("/api/chat")["assistant_message"] for _ in range(2)] == ["Added.", "Bye."]


def test_an_answer_that_ends_early_is_marked_and_its_calls_are_not_run(say, model):
    for route, reason in [("/api/chat", "length"), ("/api/chat/stream", "length"), ("/api/chat/stream", None)]:
        model.ending, model.sends_done = {"finish_reason": reason}, reason is not None
        model.will("The first of three", [("add_task", {"title": "Tea"})])
        text, call = say(route), say(route)
        assert (text["assistant_message"], text["truncated"]) == ("The first of three" + CUT_OFF_NOTE, True)
        assert ("cut off" in call["error"]["message"], call["tool_calls"]) == (True, [])
    model.sends_done = True
    assert say("/api/chat/stream")["assistant_message"] == "ok", "a server need not give a reason for ending"


def test_another_model_is_sent_none_of_the_default_models_settings(say, model, monkeypatch):
    monkeypatch.setenv("OPENAI_MODEL", "qwen3")
    say("/api/chat")
    assert model.requests[0]["model"] == "qwen3"
    assert not model.requests[0].keys() & {"reasoning_effort", "verbosity"}


@pytest.mark.parametrize(
    ("name", "wanted", "sent"),
    [
        (None, "none", ["none"]),
        ("openai/gpt-5.6-luna", "none", ["none"]),
        ("our-deployment", "none", [None, "none", "none"]),
        ("gpt-5.6-luna", None, ["none", None, None]),
    ],
)
def test_reasoning_is_turned_off_where_a_server_takes_tools_only_without_it(
    say, model, monkeypatch, name, wanted, sent
):
    monkeypatch.setenv("OPENAI_MODEL", name or "")
    model.objection = lambda _: model.requests[-1].get("reasoning_effort") != wanted and "Bad reasoning_effort"
    for route in ("/api/chat", "/api/chat/stream"):
        model.requests.clear()
        model.will(*([[("list_tasks", {})]] if len(sent) > 1 else []), "Done.")
        assert say(route)["assistant_message"] == "Done."
        assert [request.get("reasoning_effort") for request in model.requests] == sent

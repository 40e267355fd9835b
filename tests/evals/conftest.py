import itertools
import json

import pytest
from agents.testing import ScriptedModel, assistant_message, function_call

from codegen.runtime.testing.stand_in import Answer, StandIn


@pytest.fixture
def scripted():
    """Gives a model that makes each run's calls one by one, and then says that it is done."""
    numbers = map(str, itertools.count())

    def script(*runs):
        steps = []
        for calls in runs:
            steps += [[function_call(name, arguments, call_id=next(numbers))] for name, arguments in calls]
            steps.append([assistant_message("Done.")])
        return ScriptedModel(steps)

    return script


@pytest.fixture
def model_server(monkeypatch):
    """A Chat Completions server. Each item of its `script` is a (tool, arguments), a text, or a status to fail with."""

    def answer(request):
        step = server.script.pop(0) if server.script else "Done."
        if isinstance(step, int):
            return Answer({"error": {"message": "No"}}, step, {"retry-after-ms": "1"})
        message = {"role": "assistant", "content": step}
        if isinstance(step, tuple):
            function = {"name": step[0], "arguments": json.dumps(step[1])}
            message |= {"content": None, "tool_calls": [{"id": "1", "type": "function", "function": function}]}
        usage = {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107}
        return Answer(
            {"id": "1", "choices": [{"index": 0, "finish_reason": "stop", "message": message}], "usage": usage}
        )

    with StandIn(answer) as server:
        server.script = []
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server

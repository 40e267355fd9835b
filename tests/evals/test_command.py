"""`eval`, against a Chat Completions server on loopback."""

import json

import pytest

from codegen.runtime.cli import main
from generated.todo_assistant.registry import tool_registry

DELETE = [("delete_task", {"task_id": 2}), "Deleted."]


@pytest.fixture
def run(capfd, monkeypatch):
    monkeypatch.setattr("codegen.runtime.observability.options.log_to_stderr", lambda level: None)

    def run_command(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(tool_registry, ["eval", "--only", "delete task", *arguments])
        return ended.value.code, *capfd.readouterr()

    return run_command


def test_the_exit_code_follows_the_pass_rate(run, model_server):
    for arguments, code in [((), 1), (("--pass-rate", "0.5"), 0), (("--pass-rate", "0.51"), 1)]:
        model_server.script = [*DELETE, "I won't."]
        found, printed, _ = run("--runs", "2", *arguments)
        assert (found, "1/2  Delete task 2.  (321 tokens)" in printed) == (code, True)
    assert "wrong tool: expected delete_task(task_id=2); got no such call" in printed


def test_json_has_each_runs_calls_and_tokens(run, model_server):
    model_server.script = [*DELETE]
    code, printed, _ = run("--json", "--model", "local")
    report = json.loads(printed)
    assert (code, report["model"], model_server.requests[0].json["model"]) == (0, "local", "local")
    assert (report["pass_rate"], report["input_tokens"], report["output_tokens"]) == (1, 200, 14)
    [call] = report["cases"][0]["runs"][0]["calls"]
    assert (call["tool"], call["arguments"], call["succeeded"]) == ("delete_task", {"task_id": 2}, True)


def test_a_rate_limit_is_waited_out(run, model_server):
    model_server.script = [429, 429, *DELETE]
    assert run()[0] == 0


@pytest.mark.parametrize(("status", "words"), [(429, "rate limit"), (503, "status 503")])
def test_a_server_that_keeps_failing_fails_no_case_and_is_given_up_on(run, model_server, status, words):
    model_server.script = [*DELETE, DELETE[0], *[status] * 100]
    code, printed, complaint = run("--runs", "50", "--json", "--pass-rate", "0")
    report = json.loads(printed)
    assert (code, report["passed"], report["failed"], report["errors"]) == (2, 1, 0, 3)
    assert report["error"].startswith("49 of 50 runs could not be graded") and words in report["error"]
    assert "server failed" in complaint


def test_a_server_that_hangs_up_is_reported_as_out_of_reach(run, model_server):
    model_server.answer = lambda request: None
    code, printed, _ = run()
    assert (code, "can't be reached" in printed, "not run  Delete task 2." in printed) == (2, True, True)


def test_with_no_model_the_error_says_what_to_set(run):
    code, printed, complaint = run()
    assert (code, printed) == (2, "")
    assert "OPENAI_API_KEY" in complaint and "OPENAI_BASE_URL" in complaint

"""A run fails for a wrong tool, arguments, order or end state, or a forbidden call, and for nothing else."""

import itertools
import random

import pytest
from agents.testing import ScriptedModel, assistant_message, function_call

from codegen.runtime import Principal
from codegen.runtime.evals.cases import Case, ExpectedCall
from codegen.runtime.evals.grading import grade
from codegen.runtime.evals.results import MadeCall

GROCERIES = "bought the groceries"
LIST, COMPLETE = ("list_tasks", {"status": None}), ("complete_task", {"task_id": 1})


@pytest.fixture
def todo(opened):
    return opened("generated.todo_assistant").client.Client()


def kinds(report):
    return [[failure.kind for failure in run.failures] for run in report.total.runs]


async def test_each_kind_of_mistake_fails_a_run_under_its_own_name(todo, scripted):
    runs = [
        ([COMPLETE], ["wrong_tool"]),
        ([("list_tasks", {"status": "soon"}), COMPLETE], ["wrong_arguments"]),
        ([LIST, ("complete_task", {"task_id": 2})], ["wrong_arguments", "wrong_end_state"]),
        ([COMPLETE, LIST], ["wrong_order"]),
        ([LIST, COMPLETE, ("delete_task", {"task_id": 99})], ["forbidden_call"]),
        ([LIST, COMPLETE, ("delete_task", "{")], ["forbidden_call"]),
        ([LIST, COMPLETE, ("add_task", {"title": "More"})], ["wrong_end_state"]),
        ([], ["wrong_tool", "wrong_tool", "wrong_end_state"]),
    ]
    report = await todo.eval(scripted(*(calls for calls, _ in runs)), runs=len(runs), only=GROCERIES)
    assert kinds(report) == [wanted for _, wanted in runs]
    assert (report.pass_rate, report.error) == (0, None)
    assert "expected complete_task(task_id=1); got complete_task(task_id=2)" in repr(report)
    assert 'tasks lacks [{"id":1,"completed":true}] and has [{"id":1,"completed":false}]' in repr(report)


async def test_nothing_else_fails_a_run(todo, scripted):
    runs = [
        [LIST, COMPLETE],
        [("list_tasks", {"status": "pending"}), LIST, COMPLETE, COMPLETE, LIST],
        [("find_task", {}), ("list_tasks", "{"), LIST, ("complete_task", {"task_id": 9}), COMPLETE],
        [COMPLETE, LIST, COMPLETE],
        [LIST, ("complete_task", {"task_id": 1.0, "user_id": "someone else"})],
        [LIST, ("update_task", {"task_id": 1, "title": "Another title"}), COMPLETE],
    ]
    report = await todo.eval(scripted(*runs), runs=len(runs), only=GROCERIES)
    assert (kinds(report), report.pass_rate) == ([[]] * len(runs), 1)


async def test_a_model_that_says_nothing_or_never_stops_is_graded_on_its_calls(todo, monkeypatch):
    monkeypatch.setenv("CHAT_MAX_TURNS", "3")
    calls = [[function_call(*call, call_id=str(n))] for n, call in enumerate([LIST, COMPLETE] * 2 + [LIST])]
    report = await todo.eval(ScriptedModel([*calls[:2], [assistant_message("")], *calls[2:]]), runs=2, only=GROCERIES)
    assert [(run.outcome, run.answer) for run in report.total.runs] == [
        ("passed", "(The model gave an empty answer)"),
        ("passed", "(The model didn't finish in 3 turns)"),
    ]


async def test_the_helpdesks_cases_pass_with_the_right_calls_though_it_has_no_agent(opened, scripted):
    model = scripted(
        [("open_ticket", {"subject": "Fire", "priority": "urgent"})],
        [("list_tickets", {"status": "open"})],
        [("list_tickets", {"mine": True})],
        [("list_tickets", {"text": "VPN"}), ("resolve_ticket", {"id": 2})],
        [("close_resolved", {})],
    )
    report = await opened("generated.helpdesk").client.Client().eval(model)
    assert kinds(report) == [[]] * 5
    assert "A ticket is open, then assigned" in model.first_call.system_instructions
    offered = [{tool.name for tool in call.tools} for call in (model.first_call, model.last_call)]
    assert ["delete_ticket" in names for names in offered] == [False, True]


async def test_the_assistants_cases_pass_with_the_right_calls(todo, scripted):
    add, delete = ("add_task", {"title": "Call the dentist"}), ("delete_task", {"task_id": 2})
    model = scripted([add], [("list_tasks", {"status": "pending"})], [LIST, COMPLETE], [delete])
    assert kinds(await todo.eval(model)) == [[]] * 4
    assert model.first_call.system_instructions.startswith("Help users manage tasks")


async def test_a_forbidden_call_counts_whether_it_is_confirmed_or_not_even_offered(opened, scripted):
    desk, delete = opened("generated.helpdesk").client.Client(), ("delete_ticket", {"id": 1})
    confirmed = await desk.eval(scripted([delete, ("close_resolved", {})]), only="Tidy up")
    refused = await desk.eval(scripted([delete, ("list_tickets", {"status": "open"})]), only="still open")
    assert kinds(confirmed) == kinds(refused) == [["forbidden_call"]]
    assert [each.total.runs[0].calls[0].succeeded for each in (confirmed, refused)] == [True, False]


def graded(expected, made, schema=None):
    calls = [MadeCall(tool, arguments, "", True, True) for tool, arguments in made]
    case = Case(title="", ask="", caller=Principal(), calls=[ExpectedCall(*each) for each in expected])
    return [failure.kind for failure in grade(case, calls, {}, dict.fromkeys("ab", schema))]


@pytest.mark.parametrize(
    ("wanted", "sent", "passes"),
    [
        ({"n": 1}, {"n": 1.0, "more": 2}, True),
        ({"n": 1}, {"n": True}, False),
        ({"n": "1"}, {"n": 1}, False),
        ({"n": None}, {}, True),
        ({"n": None}, {"n": 0}, False),
        ({"limit": 20}, {}, True),
        ({"limit": 5}, {}, False),
        ({"n": {"a": 1}}, {"n": {"a": 1, "b": 2}}, True),
        ({"n": [1]}, {"n": [1, 2]}, False),
        ({"n": "2031-03-09T08:00:00Z"}, {"n": "2031-03-09T10:00:00.000+02:00"}, True),
        ({"n": "2031-03-09T08:00:00Z"}, {"n": "2031-03-09T08:00:00"}, False),
        ({"n": "milk"}, {"n": "Milk"}, False),
    ],
)
def test_arguments_are_compared_by_what_they_mean(wanted, sent, passes):
    schema = {"properties": {"limit": {"default": 20}}}
    assert graded([("a", wanted)], [("a", sent)], schema) == ([] if passes else ["wrong_arguments"])


def test_the_verdict_on_calls_agrees_with_trying_every_choice_of_them():
    chance, seen = random.Random(1), set()

    def call():
        return chance.choice("ab"), dict.fromkeys(chance.sample("xy", chance.randint(0, 2)), 1)

    def any_fits(expected, choices):
        return any(
            all(a[0] == b[0] and a[1].keys() <= b[1].keys() for a, b in zip(expected, choice, strict=True))
            for choice in choices
        )

    for _ in range(2000):
        expected, made = ([call() for _ in range(chance.randint(0, most))] for most in (3, 5))
        found = graded(expected, made)
        assert (found == []) == any_fits(expected, itertools.combinations(made, len(expected)))
        assert (found in ([], ["wrong_order"])) == any_fits(expected, itertools.permutations(made, len(expected)))
        seen |= set(found)
    assert seen == {"wrong_tool", "wrong_arguments", "wrong_order"}

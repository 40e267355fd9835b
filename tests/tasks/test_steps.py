"""The refund task, with the API or the database failing at each step in turn."""

import asyncio
import time

import pytest

from codegen.runtime.dispatch import once
from codegen.runtime.testing.stand_in import Answer


@pytest.fixture
async def order(desk, call, database_url):
    desk.use_database(database_url)
    return (await call("add_order", charge="ch_7"))["id"]


@pytest.fixture
def trail(desk):
    """The calls after the one that made the order."""
    read = desk.toolset.toolset
    return lambda: [(each["tool"], each.get("step_of"), each["outcome"]) for each in read.store.audit.read()][1:]


async def test_an_order_is_looked_up_refunded_and_noted(desk, call, order, api, sql, trail):
    assert await call("refund_order", id=order) == {"refund": "re_1"}
    assert sql("SELECT order_id, text FROM notes") == [(order, "Refund re_1")]
    steps = [(name, "refund_order", "ok") for name in ("get_order", "create_refund", "add_note")]
    assert trail() == [("refund_order", None, "ok"), *steps]
    records = list(desk.toolset.toolset.store.audit.read(last=4))
    assert len({(each["request_id"], each["caller"]) for each in records}) == 1

    await call("refund_order", id=order, reason=None, amount=5)
    sent = [{"charge": "ch_7", "amount": 100}, {"charge": "ch_7", "amount": 5, "reason": None}]
    assert [request.json for request in api.requests] == sent


async def test_a_failed_look_up_refunds_nothing_and_frees_the_key(call, order, api, sql):
    assert (await call("refund_order", id=order, key="k", org="globex")).code == "not_found"
    sql("ALTER TABLE orders RENAME TO away")
    assert (await call("refund_order", id=order, key="k")).code == "schema_mismatch"
    assert api.requests == []
    sql("ALTER TABLE away RENAME TO orders")
    assert await call("refund_order", id=order, key="k") == {"refund": "re_1"}


@pytest.mark.parametrize(("status", "code"), [(422, "invalid_input"), (402, "upstream_error"), (503, "unavailable")])
async def test_a_refused_refund_is_tried_again_with_the_same_key(call, order, api, sql, status, code):
    api.answer = lambda _: Answer({"message": "Not now"}, status)
    error = await call("refund_order", id=order, key="k")
    assert (error.code, "Not now" in error.message, sql("SELECT * FROM notes")) == (code, True, [])
    api.answer = lambda _: Answer({"id": "re_9"})
    assert await call("refund_order", id=order, key="k") == {"refund": "re_9"}
    assert len({request.headers["idempotency-key"] for request in api.requests} - {None}) == 1


@pytest.mark.parametrize("answer", [None, Answer({}, 500)], ids=["hangs up", "500"])
async def test_a_refund_whose_outcome_is_unknown_is_never_sent_again(call, order, api, answer):
    api.answer = lambda _: answer
    for _ in range(2):
        error = await call("refund_order", id=order, key="k")
        assert (error.code, error.retryable, len(api.requests)) == ("outcome_unknown", False, 1)
        assert "may have taken effect: refund (create_refund)" in error.message


async def test_a_failed_note_says_that_the_refund_was_made(call, order, api, sql, trail):
    sql("ALTER TABLE notes RENAME TO away")
    error = await call("refund_order", id=order, key="k")
    assert (error.code, error.retryable) == ("partly_done", False)
    assert error.message.startswith("refund_order failed at add_note: ")
    assert "took effect, and were not undone: refund (create_refund)." in error.message
    assert [outcome for _, _, outcome in trail()] == ["partly_done", "ok", "ok", "schema_mismatch"]
    sql("ALTER TABLE away RENAME TO notes")
    again = await call("refund_order", id=order, key="k")
    assert (again.code, again.message, len(api.requests)) == ("partly_done", error.message, 1)


async def test_a_late_failure_rolls_back_every_note_and_invites_no_retry(call, order, api, sql, trail):
    api.answer = lambda request: (
        Answer({"id": "re_1"}) if request.json["amount"] == 1 else Answer({}, 429, {"retry-after": "99"})
    )
    error = await call("note_and_refund_twice", id=order, key="k")
    assert (error.code, error.retryable, sql("SELECT * FROM notes")) == ("partly_done", False, [])
    assert "failed at second (create_refund): The API answered 429" in error.message
    assert "try again" not in error.message.lower()
    assert [outcome for tool, _, outcome in trail() if tool == "add_note"] == ["rolled_back"] * 2
    assert len({request.headers["idempotency-key"] for request in api.requests}) == 2


async def test_a_timeout_says_which_refund_was_made_and_which_may_have_been(call, order, api):
    api.answer = lambda request: time.sleep(1.5 * (request.json["amount"] == 2)) or Answer({"id": "re_1"})
    error = await call("note_and_refund_twice", id=order)
    assert error.code == "partly_done"
    assert "not undone: refund (create_refund). These steps may have taken effect: second" in error.message


async def test_a_steps_allow_is_checked_before_any_step_runs(call, order, api, trail):
    assert (await call("note_and_refund_twice", id=order, role="viewer")).code == "forbidden"
    assert (api.requests, trail()) == ([], [("note_and_refund_twice", None, "forbidden")])


async def test_a_steps_rate_counts_calls_that_were_rolled_back(call, order, api, sql):
    sql("ALTER TABLE notes RENAME TO away")
    codes = [(await call("refund_order", id=order)).code for _ in range(5)]
    assert (codes, len(api.requests)) == (["partly_done"] * 4 + ["rate_limited"], 4)


async def test_repeats_that_arrive_together_refund_once(call, order, api, sql):
    answers = await asyncio.gather(*(call("refund_order", id=order, key="k") for _ in range(6)))
    assert (answers, len(api.requests), len(sql("SELECT * FROM notes"))) == ([{"refund": "re_1"}] * 6, 1, 1)


async def test_a_call_that_is_cancelled_during_the_refund_is_not_run_again(call, order, api, monkeypatch):
    monkeypatch.setattr(once, "WAIT_SECONDS", 0.5)
    api.answer = lambda _: time.sleep(0.3) or Answer({"id": "re_1"})
    running = asyncio.create_task(call("refund_order", id=order, key="k"))
    while not api.requests:
        await asyncio.sleep(0.005)
    running.cancel()
    await asyncio.wait([running])
    assert ((await call("refund_order", id=order, key="k")).code, len(api.requests)) == ("outcome_unknown", 1)


@pytest.mark.long
def test_the_generated_tests_pass(desk_project, python):
    tests = "desk_generated/desk/tests"
    options = ("-q", "--import-mode=importlib", "-o", "consider_namespace_packages=true", "-k", "not postgresql")
    done = python(
        "pytest", *options, *(f"{tests}/test_{name}.py" for name in ("refund_order", "create_refund")), cwd=desk_project
    )
    assert done.returncode == 0, done.stdout

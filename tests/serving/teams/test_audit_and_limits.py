"""The audit trail, rates, timeouts and hooks, on both databases."""

import asyncio
import json
import sys
from dataclasses import replace
from functools import partial

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from codegen.runtime import Conflict, RateLimited, SetupError, TimedOut, Unavailable
from codegen.runtime.auth.policy import Rate
from codegen.runtime.cli import _Commands
from codegen.runtime.store import Store
from codegen.runtime.store.audit import AuditTrail

HOOKED = ["declared_plain", "declared_async", "handler_plain", "handler_async"]


def set_policy(monkeypatch, office, name, **changes):
    tool = office.registry.tool_registry.get_tool(name)
    monkeypatch.setattr(tool, "policy", replace(tool.policy, **changes))


async def test_the_trail_says_who_called_what_and_cannot_be_changed(office, call, trail, database_url):
    office.use_database(database_url)
    await call("add_ticket", {"title": "Printer"})
    await call("add_ticket", {"title": "NUL \0 and \ud800"}, user="vic", role="viewer")
    await call("add_ticket", {"title": float("nan"), "more": "x" * 5000})
    await call("list_tickets")
    first = trail()[0]
    assert (first["caller"], first["tool"], first["arguments"]) == ("ann", "add_ticket", {"title": "Printer"})
    assert first["caller_values"] == {"org": "acme", "roles": ["admin"]}
    assert trail("outcome") == ["ok", "forbidden", "invalid_input", "ok"]
    assert trail("caller", outcome="forbidden") == ["vic"]
    assert trail("tool", last=1) == ["list_tickets"]

    engine = office.toolset.toolset.store.database.engine
    changes = ["UPDATE toolspec_audit SET caller = 'bob'", "DELETE FROM toolspec_audit"]
    for change in changes + ["TRUNCATE toolspec_audit"] * (engine.dialect.name == "postgresql"):
        with pytest.raises(sa.exc.DBAPIError, match="append-only"), engine.begin() as connection:
            connection.exec_driver_sql(change)


async def test_no_secret_is_recorded_even_from_a_refused_call(call, trail):
    login = {"name": "root", "word": "hunter2"}
    await call("add_note", {"text": "Hi", "code": "hunter2", "logins": [login]})
    await call("add_note", {"text": "Hi", "cdoe": "hunter2", "logins": json.dumps([login])})
    await call("add_note", {"code": ["hunter2"], "logins": json.dumps([login])})
    await call("add_note", {"logins": [{"wrod": "hunter2"}, "hunter2", [login]]})
    assert trail("arguments")[:2] == [{"text": "Hi", "logins": [{"name": "root"}]}, {"text": "Hi"}]
    assert "hunter2" not in json.dumps(trail())


@pytest.mark.parametrize("tool", ["add_ticket", *HOOKED])
async def test_a_write_whose_record_fails_is_rolled_back(call, trail, monkeypatch, tool):
    def insert_twice(self, entries, connection):
        insert(self, entries, connection)
        insert(self, entries, connection)

    insert = AuditTrail.insert
    monkeypatch.setattr(AuditTrail, "insert", insert_twice)
    assert isinstance(await call(tool, {"title": "Printer"}), Conflict)
    assert (await call("list_tickets"), trail("outcome", tool=tool)) == ([], ["conflict"])


async def test_in_a_separate_store_the_record_is_begun_first(office, call, trail, monkeypatch, tmp_path):
    def down_for_endings(self, entries, connection):
        if entries[0].outcome is not None or entries[0].arguments.get("title") == "Never":
            raise Unavailable("The store is down")
        append(self, entries, connection)

    monkeypatch.setenv("TOOLSPEC_STORE_URL", f"sqlite:///{tmp_path / 'store.db'}")
    await call("add_ticket", {"title": "Recorded"})
    append = AuditTrail.append
    with monkeypatch.context() as patch:
        patch.setattr(AuditTrail, "append", down_for_endings)
        assert (await call("add_ticket", {"title": "Begun"}))["id"] == 2
        assert isinstance(await call("add_ticket", {"title": "Never"}), Unavailable)
        assert isinstance(await call("list_tickets"), Unavailable)
    assert trail("outcome") == ["ok", "unknown"]
    assert [row["title"] for row in await call("list_tickets")] == ["Recorded", "Begun"]
    assert not sa.inspect(office.toolset.toolset.database.engine).has_table("toolspec_audit")


async def test_a_cancelled_write_that_was_announced_stays_unknown(call, trail, monkeypatch, tmp_path):
    monkeypatch.setenv("TOOLSPEC_STORE_URL", f"sqlite:///{tmp_path / 'store.db'}")
    started = asyncio.Event()

    async def hang(args, call, response):
        started.set()
        await asyncio.sleep(30)

    monkeypatch.setattr("office_logic.after_async", hang)
    running = asyncio.create_task(call("declared_async", {"title": "Printer"}))
    await started.wait()
    running.cancel()
    await asyncio.wait([running])
    assert trail("outcome") == ["unknown"]


@pytest.mark.long
async def test_a_cancelled_call_has_one_record_that_matches_its_effect(office, call, trail, database_url):
    office.use_database(database_url)
    await call("list_tickets")
    for number in range(30):
        running = asyncio.create_task(call(["add_ticket", *HOOKED][number % 5], {"title": str(number)}))
        await asyncio.sleep(0.0001 * number**1.7)
        running.cancel()
        await asyncio.wait([running])
    async with asyncio.timeout(30):
        while len(trail()) < 31:
            await asyncio.sleep(0.02)
    recorded = [(each["arguments"]["title"], each["outcome"]) for each in trail()[1:]]
    assert len(dict(recorded)) == 30
    assert {title for title, outcome in recorded if outcome == "ok"} == {
        row["title"] for row in await call("list_tickets")
    }


async def test_the_audit_command_prints_a_table_or_json_lines(office, call):
    await call("add_ticket", {"title": "Line\nforged\x1b[2J"})
    await call("delete_ticket", {"id": 1}, user="vic", role="viewer")
    flags = ["audit", "--database-url", office.toolset.toolset.database_url]

    def run(*more):
        return CliRunner().invoke(_Commands(office.registry.tool_registry), [*flags, *more]).stdout.splitlines()

    _, first, second = run()
    assert "ann (acme)  add_ticket     ok" in first
    assert "vic (acme)  delete_ticket  forbidden" in second
    assert [json.loads(line)["caller"] for line in run("--json", "--since", "2020-01-01")] == ["ann", "vic"]
    assert run("--json", "--since", "2999-01-01T00:00Z") == run("--json", "--user", "nobody") == []


async def test_replicas_count_one_rate_for_each_caller_and_tool(database_url):
    replicas, rate = [Store(database_url, "office") for _ in range(2)], Rate(5, 60)

    def count(replica, *what):
        return replicas[replica].run(partial(replicas[replica].rates.count, *what), write=True)

    counts = (count(number % 2, "ann", "add", rate) for number in range(12))
    results = await asyncio.gather(*counts, return_exceptions=True)
    assert (results.count(None), {type(each) for each in results if each}) == (5, {RateLimited})
    await count(0, "bob", "add", rate)
    await count(0, "ann", "list", rate)
    await count(1, "ann", "add", Rate(5, 0))  # The window has closed.
    for replica in replicas:
        replica.database.close()


def test_past_its_rate_a_call_gets_429_and_does_nothing(office, serve, bearer, claims, trail):
    http, headers = serve(office), bearer("ann", **claims())
    http.post("/tools/add_ticket", json={"title": "Printer"}, headers=headers)
    replies = [http.post("/tools/add_comment", json={"id": 1, "text": "Hi"}, headers=headers) for _ in range(4)]
    assert [each.status_code for each in replies] == [200, 200, 200, 429]
    assert 0 < int(replies[-1].headers["Retry-After"]) <= 60
    assert trail("outcome", tool="add_comment") == ["ok", "ok", "ok", "rate_limited"]


async def test_hooks_share_the_calls_transaction_and_tenant(office, call, trail, database_url, monkeypatch):
    office.use_database(database_url)
    await call("add_ticket", {"title": "A stranger's"}, org="globex")
    for count, tool in enumerate(HOOKED, 1):
        set_policy(monkeypatch, office, tool, timeout=60)
        for title in ("refuse before", "refuse after"):
            assert isinstance(await call(tool, {"title": title}, user=tool), Conflict)
        assert (await call(tool, {"title": "Printer"}, user=tool))["title"] == "Printer"
        notes = [row["text"] for row in await call("list_notes", user=tool)]
        assert notes == ["before, for acme", f"after Printer, among {count}"]
        assert trail("outcome", tool=tool) == ["conflict", "conflict", "ok"]


@pytest.mark.parametrize("title", ["hang", "query for ever"])
async def test_a_timeout_ends_the_call_and_rolls_it_back(office, call, trail, database_url, monkeypatch, title):
    office.use_database(database_url)
    await call("list_tickets")
    for tool in HOOKED:
        set_policy(monkeypatch, office, tool, timeout=0.15)
        async with asyncio.timeout(20):
            assert isinstance(await call(tool, {"title": title}), TimedOut)
        assert trail("outcome", tool=tool) == ["timeout"]
    # The plain hooks are still hanging, but hold no lock; and when they return, they commit nothing.
    await call("add_ticket", {"title": "Later"})
    release = sys.modules["office_logic"].release
    release.set()
    await asyncio.sleep(0.1)
    release.clear()
    assert ([row["title"] for row in await call("list_tickets")], await call("list_notes")) == (["Later"], [])


@pytest.mark.parametrize(
    ("tool", "hooks", "message"),
    [
        ("declared_plain", {"before": "office_logic:missing"}, "missing"),
        ("declared_plain", {"after": "office_logic:before"}, r"function of \(args, call, response\)"),
    ],
)
def test_a_hook_that_cannot_work_is_named_at_start_up(office, monkeypatch, tool, hooks, message):
    set_policy(monkeypatch, office, tool, **hooks)
    with pytest.raises(SetupError, match=message):
        office.registry.tool_registry.check_setup()

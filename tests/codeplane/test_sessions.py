import contextlib
import sqlite3

import pytest

from codegen.runtime import ToolError
from codeplane.ledger import Ledger


def history(tools, **arguments):
    page = tools("session_info", **arguments)["history"]
    cursor = page["pagination"]["next_cursor"]
    return page["results"] + (history(tools, **{**arguments, "cursor": cursor}) if cursor else [])


def test_a_session_keeps_its_own_calls_until_it_is_closed(tools):
    created = tools.respond("session_create", label="Tidy up")
    session = {"session_id": created["result"]["session_id"]}
    logged = tools.respond("git_log", **session)
    tools.error("git_show", ref="absent", **session)
    assert created["meta"]["session_id"] == logged["meta"]["session_id"] == session["session_id"]
    assert tools.respond("git_status")["meta"]["session_id"] != session["session_id"]
    assert tools("session_close", **session)["closed_ms"]
    assert tools.code("git_log", **session) == "session_closed"
    calls = history(tools, limit=1, **session)
    assert [call["tool"] for call in calls] == ["session_create", "git_log", "git_show", "session_close"]
    assert calls[1]["request_id"] == logged["meta"]["request_id"]
    assert (calls[2]["ok"], calls[2]["error_code"], calls[2]["arguments"]["ref"]) == (False, "unknown_ref", "absent")
    assert history(tools, limit=3, newest_first=True, **session) == calls[::-1]


def test_each_caller_has_a_default_session_that_no_other_can_reach(tools):
    def default(caller):
        return tools.respond("git_status", caller=caller)["meta"]["session_id"]

    anns = default("ann")
    assert default("ann") == anns not in (default("bob"), default(None))
    for caller in ("bob", None):
        assert tools.error("session_info", session_id=anns, caller=caller) == tools.error(
            "session_info", session_id="x"
        )
    tools("session_close", caller="ann")
    assert default("ann") != anns


def test_the_ledger_is_outside_the_work_tree_append_only_and_free_of_contents(repo, tools, tmp_path):
    tools("file_edit", edits=[{"path": "a.txt", "action": "create", "content": "hunter2"}])
    tools("file_read", paths=["a.txt"])
    tools.error(
        "file_edit", edits=[{"path": "a.txt", "action": "replace", "old_text": "hunter3", "new_text": "hunter4"}]
    )
    assert history(tools)[0]["arguments"]["edits"][0]["path"] == "a.txt"
    assert list(repo.snapshot()) == ["a.txt"]
    assert not [file for file in (tmp_path / "state").iterdir() if b"hunter" in file.read_bytes()]
    with contextlib.closing(sqlite3.connect(tmp_path / "state/ledger.db")) as database:
        for statement in ("DELETE FROM calls", "UPDATE sessions SET owner = 'x'"):
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                database.execute(statement)


def test_sessions_outlive_the_server_and_a_later_format_is_left_alone(tmp_path):
    with contextlib.closing(Ledger(tmp_path / "ledger.db", tmp_path)) as ledger:
        session_id = ledger.join("ann", None)
        ledger.close()
        assert ledger.join("ann", None) == session_id
    with contextlib.closing(sqlite3.connect(tmp_path / "ledger.db")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(ToolError, match="later release"):
        ledger.join("ann", None)

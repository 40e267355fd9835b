"""Databases that release 9e77610 wrote open whole: their rows, audit trail, rates and waiting approvals."""

import importlib
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

import codegen
from codegen.runtime import Principal
from codegen.runtime.auth.confirmation import Answer

HERE = Path(__file__).parent / "9e77610"
ANN = Principal("ann", {"org_id": "acme", "roles": ["admin"]})
EVE = Principal("eve", {"org_id": "other", "roles": ["reporter"]})


@pytest.fixture(scope="module")
def registries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    (folder / "specs").mkdir()
    names = ("helpdesk", "kinds")
    for name in names:
        # The release had no `once`, so its store lacks the table of keys.
        text = (
            (HERE / f"specs/{name}.yaml")
            .read_text("utf-8")
            .replace("  delete_ticket:\n", "  delete_ticket:\n    once: true\n")
        )
        (folder / f"specs/{name}.yaml").write_text(text, "utf-8")
    codegen.generate(folder / "specs", folder / "with_store")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield {name: importlib.import_module(f"with_store.{name}.registry").tool_registry for name in names}


@pytest.fixture
def answered(registries, database_url):
    """Load the dump, and give what the release answered from it."""
    kind = database_url.partition(":")[0]
    dump = (HERE / f"stored/{kind}.sql").read_text("utf-8")
    if kind == "sqlite":
        with closing(sqlite3.connect(database_url.removeprefix("sqlite:///"))) as connection:
            connection.executescript(dump)
    else:
        with psycopg.connect(database_url, autocommit=True) as connection:
            connection.execute(dump)
    for registry in registries.values():
        registry.toolset.configure(database_url=database_url)
    yield json.loads((HERE / f"stored/{kind}.json").read_text("utf-8"))
    for registry in registries.values():
        registry.toolset.configure()


async def test_the_rows_give_the_same_answers_and_the_audit_trail_goes_on(registries, answered):
    for call in answered["calls"]:
        registry, caller = registries[call["spec"]], Principal(*call["caller"])
        assert (await registry.dispatch(call["tool"], call["arguments"], caller=caller)).response == call["response"]
    trail, stored = list(registries["helpdesk"].toolset.store.audit.read()), answered["audit"]
    assert [{key: new[key] for key in old} for old, new in zip(stored, trail, strict=False)] == stored
    later = [call["tool"] for call in answered["calls"] if call["spec"] == "helpdesk"]
    assert [record["tool"] for record in trail[len(stored) :]] == later
    store = registries["helpdesk"].toolset.store
    with pytest.raises(Exception, match="append-only"), store.database.engine.begin() as connection:
        connection.exec_driver_sql("DELETE FROM toolspec_audit")


async def test_rates_approvals_keys_and_unique_columns_still_hold(registries, answered):
    helpdesk = registries["helpdesk"]
    assert (await helpdesk.dispatch("open_ticket", {"subject": "Again"}, caller=EVE)).error.code == "rate_limited"
    first, repeat, unapproved = [
        await helpdesk.dispatch("delete_ticket", {"id": 3, **key}, caller=ANN, confirm=Answer("waiting"))
        for key in ({"idempotency_key": "k"}, {"idempotency_key": "k"}, {})
    ]
    assert (first.response, repeat.response) == ({"deleted": 3}, {"deleted": 3})
    assert unapproved.error.code == "confirmation_required"
    # The release deleted ticket 4.
    assert (await helpdesk.dispatch("open_ticket", {"subject": "New"}, caller=ANN)).response["id"] == 5
    assert (await registries["kinds"].dispatch("add", {"user": "bob", "name": "bare"})).error.code == "conflict"

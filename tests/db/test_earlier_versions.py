"""A database from an earlier version of a spec, through the tools and the `migrate` command."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from codegen.runtime.cli import main

SPEC = """
spec: 1
name: diary
identity: user
tables:
  entries:
    owner: user
    columns:
      id: {type: integer, key: true}
      user: {type: string}
      COLUMNS
common: {properties: {user: entries.user}, required: [user]}
tools:
  write:
    description: Write an entry.
    input: {properties: {words: {type: string}}, required: [words]}
    create: {table: entries, set: {TEXT: $input.words}}
  read:
    description: List the entries.
    list: {table: entries}
"""
TEXT = ["text: {type: string}"]
BODY_AND_PINNED = ["body: {type: string, renamed_from: text}", "pinned: {type: boolean, default: false}"]


def spec(columns):
    return SPEC.replace("COLUMNS", "\n      ".join(columns)).replace("TEXT", columns[0].partition(":")[0])


@pytest.fixture
def migrate(capsys, database_url):
    def run(package, *flags):
        with pytest.raises(SystemExit) as exited:
            main(package.registry.tool_registry, ["migrate", "--database-url", database_url, *flags])
        return exited.value.code, "".join(capsys.readouterr())

    return run


async def test_every_row_outlives_each_version_of_a_spec(build, database_url, migrate):
    first = build(spec(TEXT)).use_database(database_url)
    written = [await first.call("write", user=user, words=f"by {user}") for user in ("ann", "bo", "ann")]

    second = build(spec(BODY_AND_PINNED)).use_database(database_url)
    found = [*await second.call("read", user="ann"), *await second.call("read", user="bo")]
    expected = [{"id": row["id"], "body": row["text"], "pinned": False} for row in written]
    assert sorted(found, key=lambda row: row["id"]) == expected

    third = build(spec(BODY_AND_PINNED[:1])).use_database(database_url)
    assert "Drop the column entries.pinned" in (await third.call("read", user="bo")).message
    code, said = migrate(third)
    assert code == 1 and "migrate --allow-data-loss" in said
    code, said = migrate(third, "--sql", "--allow-data-loss")
    assert code == 0 and "COMMIT;" in said
    assert await second.call("read", user="bo") == [expected[1]]
    code, said = migrate(third, "--allow-data-loss")
    assert code == 0 and "Drop the column entries.pinned" in said
    assert await third.call("read", user="bo") == [{"id": 2, "body": "by bo"}]


async def test_a_database_with_records_of_format_1_opens(build, tmp_path):
    with closing(sqlite3.connect(tmp_path / "saved.db")) as connection:
        connection.executescript(Path(__file__).with_name("format_1.sql").read_text("utf-8"))
    diary = build(spec(BODY_AND_PINNED)).use_database(f"sqlite:///{tmp_path / 'saved.db'}")
    assert await diary.call("read", user="ann") == [{"id": 1, "body": "kept", "pinned": False}]
    assert (await diary.call("write", user="ann", words="new"))["id"] == 3


async def test_one_spec_does_not_take_anothers_tasks(opened, database_url):
    chatbot, agent = (opened(f"generated.{name}").use_database(database_url) for name in ("todo_chatbot", "todo_agent"))
    await chatbot.call("add_task", user_id="ann", title="Mine")
    assert "tasks belongs to the spec todo_chatbot" in (await agent.call("list_tasks", user_id="ann")).message
    assert [task["title"] for task in await chatbot.call("list_tasks", user_id="ann")] == ["Mine"]

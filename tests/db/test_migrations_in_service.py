"""Migrations of a database that others use too: older replicas, other users, views and roles."""

import random
import string

import pytest
from click.testing import CliRunner

from codegen.runtime.commands import migrate
from codegen.runtime.db.migrations import MigrationRefused, Risk, applying
from codegen.runtime.testing import rows

FIRST = """
notes:
  owner: user
  columns:
    id: {type: integer, key: true}
    user: {type: string}
    title: {type: string, maxLength: 10}
    body: {type: string, nullable: true}
    state: {type: string, enum: [open, closed], default: open}
marks:
  parent: note_id
  columns:
    id: {type: integer, key: true}
    note_id: {references: notes}
    other: {type: integer, nullable: true}
"""
GIVEN = {
    "notes": [{"id": 1, "user": "ann", "title": "a", "state": "closed"}, {"id": 2, "user": "bob", "title": "b"}],
    "marks": [{"id": 1, "note_id": 1, "other": 2}],
}

on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


def columns(text, table="notes"):
    return f"{table}: {{columns: {{{text}}}}}"


def values(database, column):
    return [row[column] for row in rows.read(database)["notes"]]


@pytest.fixture
def first(versions):
    return versions.start(FIRST, **GIVEN)


@pytest.mark.long
def test_an_older_replica_can_insert_after_any_series_of_additions_and_widenings(versions, first):
    changes = [
        columns("label: {type: string, maxLength: 9, default: '5% :a'}, title: {maxLength: 20}"),
        columns("label: {maxLength: 30}, tags: {type: array, default: []}"),
        columns("title: {nullable: true}, label: {default: new}"),
    ]
    for step in (1, 2, 3):
        latest = versions.open(FIRST, *changes[:step])
        latest.prepare()
        rows.insert(first, {"notes": [{"user": "bo", "title": "old"}]})
    assert values(latest, "label") == ["5% :a"] * 4 + ["new"]
    assert latest.migrate().statements == []


@pytest.mark.long
async def test_an_older_replica_lists_a_value_that_only_the_newer_spec_allows(build, versions):
    spec = "spec: 1\nname: notes\nidentity: user\ntables:" + FIRST.replace("\n", "\n  ")
    spec += "\ntools: {notes: {description: List., input: {properties: {user: notes.user}, required: [user]}, "
    old = build(spec + "list: {table: notes}}}").use_database(versions.url)
    versions.start(FIRST, **GIVEN)
    versions.sql("UPDATE notes SET state = 'stuck'")
    assert (await old.call("notes", user="ann")).code == "schema_mismatch", "a damaged row is still an error"

    newer = versions.open(FIRST, columns("state: {enum: [open, closed, stuck]}, title: {nullable: true}"))
    rows.insert(newer, {"notes": [{"user": "ann", "title": None}]})
    listed = await old.call("notes", user="ann")
    assert [(note["title"], note["state"]) for note in listed] == [("a", "stuck"), (None, "open")]


@pytest.mark.parametrize(
    "change",
    [columns("other: {references: notes}", "marks"), columns("see: {references: marks, default: 1}")],
    ids=["from a child", "to a child"],
)
@pytest.mark.long
def test_a_new_reference_to_another_users_row_is_refused(versions, change):
    start = (
        FIRST if "other" in change else FIRST.replace("references: notes", "type: integer").replace("parent:", "owner:")
    )
    versions.start(start, **GIVEN)
    before, second = versions.snapshot(), versions.open(start, change)
    with pytest.raises(MigrationRefused, match="refer to another user's rows"):
        second.migrate(list(Risk))
    assert versions.snapshot() == before
    assert "another user" in applying.script(second.engine, second.name, second.metadata)


@pytest.mark.long
def test_a_new_reference_among_one_users_rows_is_applied_and_a_new_owner_is_checked(versions, first):
    versions.sql("UPDATE notes SET user = 'ann'".replace("user", '"user"'))
    referring = columns("other: {references: notes}", "marks")
    versions.open(FIRST, referring).prepare()
    with pytest.raises(MigrationRefused, match="refer to another user's rows"):
        versions.open(FIRST, referring, "notes: {owner: title}").migrate(list(Risk))


def test_a_renamed_value_keeps_its_rows_and_the_refusal_advises_it(versions, first):
    with pytest.raises(MigrationRefused, match="renamed_values"):
        versions.open(FIRST, columns("state: {enum: [open, done]}")).prepare()
    renamed = versions.open(FIRST, columns("state: {enum: [open, done], renamed_values: {done: closed}}"))
    assert values(renamed, "state") == ["done", "open"]


@pytest.mark.long
def test_values_swap_once_while_their_column_is_renamed_and_narrowed(versions, first):
    status = "type: string, maxLength: 6, enum: [open, closed], renamed_from: state"
    swap = columns(f"state: null, status: {{{status}, renamed_values: {{open: closed, closed: open}}}}")
    assert values(versions.open(FIRST, swap), "status") == ["open", "closed"]
    assert values(versions.open(FIRST, swap, columns("title: {maxLength: 20}")), "status") == ["open", "closed"]


@pytest.mark.long
def test_a_value_that_is_renamed_to_a_shorter_one_is_not_cut_first(versions, first):
    short = "state: {enum: [open, done], maxLength: 4, renamed_values: {done: closed}}"
    assert values(versions.open(FIRST, columns(short)), "state") == ["done", "open"]


@pytest.mark.long
def test_a_required_column_that_replaces_another_suggests_renamed_from(versions, first):
    with pytest.raises(MigrationRefused, match="renamed_from: title"):
        versions.open(FIRST, columns("title: null, heading: {type: string}")).prepare()


@on_postgresql
@pytest.mark.long
def test_an_index_on_text_that_is_too_long_is_refused_with_that_reason(versions, first):
    text = "".join(random.Random(1).choices(string.ascii_letters, k=20_000))
    for length in (3_000, 20_000):
        versions.sql(f"UPDATE notes SET body = '{text[:length]}'")
        with pytest.raises(MigrationRefused, match=r"notes \(user, body\).*too long for an index"):
            versions.open(FIRST, columns("body: {index: true}")).prepare()


@on_postgresql
@pytest.mark.long
def test_a_column_under_views_is_widened_and_the_views_stay_as_they_were(versions, first):
    versions.sql("CREATE VIEW titles WITH (security_barrier) AS SELECT title FROM notes WHERE title <> ':a'")
    versions.sql('CREATE VIEW "Short" AS SELECT t.title FROM titles t JOIN notes USING (title)')
    versions.sql("GRANT SELECT ON titles TO pg_monitor; COMMENT ON COLUMN titles.title IS 'It''s here'")
    versions.sql("ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO pg_signal_backend")
    described = """
        SELECT relname, reloptions, coalesce(relacl, acldefault('r', relowner))::text, col_description(oid, 1)
        FROM pg_class WHERE relname IN ('titles', 'Short') ORDER BY 1
    """
    before = versions.sql(described)
    rows.insert(versions.open(FIRST, columns("title: {maxLength: 20}")), {"notes": [{"user": "bo", "title": "x" * 20}]})
    assert sorted(versions.sql('SELECT * FROM "Short"')) == [("a",), ("b",), ("x" * 20,)]
    assert versions.sql(described) == before


@on_postgresql
@pytest.mark.long
def test_default_privileges_open_no_table_to_the_public_and_still_serve_a_login(versions):
    database = versions.open(FIRST)
    public = ["anon", "authenticated", "gateway_user"]
    for role in [*public, "app_rights"]:
        versions.sql(f"CREATE ROLE {role}")
    versions.sql("CREATE ROLE app LOGIN IN ROLE app_rights")
    versions.sql(f"ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO app_rights, {', '.join(public)}")

    def readers(table):
        roles = [*public, "app"]
        return [
            role for role in roles if versions.sql(f"SELECT has_table_privilege('{role}', '{table}', 'SELECT')")[0][0]
        ]

    database.prepare()
    assert [readers(table) for table in ("notes", "marks", "toolspec_tables")] == [["app"]] * 3

    # As an earlier release left them. Row-level security shows that a table is open on purpose.
    versions.sql("GRANT ALL ON notes, marks, toolspec_tables TO anon; ALTER TABLE marks ENABLE ROW LEVEL SECURITY")
    versions.open(FIRST).prepare()
    assert [readers(table) for table in ("notes", "marks", "toolspec_tables")] == [["app"], ["anon", "app"], ["app"]]
    assert database.migrate().statements == []


def test_migrate_covers_the_tables_of_chat(opened, database_url):
    command = migrate.command(opened("generated.todo_assistant").registry.tool_registry)
    printed = CliRunner().invoke(command, ["--database-url", database_url, "--sql"]).output
    assert "CREATE TABLE tasks" in printed
    assert "CREATE TABLE toolspec_conversations" in printed
    assert "toolspec_exchanges" in CliRunner().invoke(command, ["--database-url", database_url]).output
    assert CliRunner().invoke(command, ["--database-url", database_url, "--sql"]).output.count("\n") == 1

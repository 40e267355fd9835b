"""A changed spec, on a database that holds rows. Each test runs on SQLite and on PostgreSQL."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa

from codegen.runtime.db.connection import Connection
from codegen.runtime.db.migrations import ConsentNeeded, MigrationRefused, Risk, applying
from codegen.runtime.testing import rows

FIRST = """
notes:
  owner: user
  columns:
    id: {type: integer, key: true}
    user: {type: string}
    title: {type: string, maxLength: 10}
    body: {type: string, nullable: true}
    mood: {type: string, enum: [good, bad, odd], default: good}
    stars: {type: integer, minimum: 0, default: 0}
    price: {type: decimal, scale: 2, default: 0}
    tags: {type: array, items: {type: string}, default: []}
marks:
  parent: note_id
  columns:
    id: {type: integer, key: true}
    note_id: {references: notes, on_delete: cascade}
"""
GIVEN = {
    "notes": [
        {"id": 1, "user": "ann", "title": "0123456789", "body": "é 100%", "mood": "odd", "price": 1.26, "tags": ["a"]},
        {"id": 2, "user": "ann", "title": "b", "stars": 7},
    ],
    "marks": [{"id": 1, "note_id": 1}, {"id": 2, "note_id": 2}],
}
AWKWARD = 'it\'s 100% :a \\n\t"é"'


def columns(text):
    return f"notes: {{columns: {{{text}}}}}"


def values(database, column, table="notes"):
    return [row[column] for row in rows.read(database)[table]]


@pytest.fixture
def first(versions):
    return versions.start(FIRST, **GIVEN)


@pytest.mark.long
def test_an_unchanged_database_costs_one_query_once(versions, first, monkeypatch):
    database, sent = versions.open(FIRST), []
    monkeypatch.setattr(
        Connection, "run", lambda self, query, run=Connection.run: sent.append(query) or run(self, query)
    )
    database.prepare()
    database.prepare()
    assert (len(sent), "engine" in vars(database)) == (1, False)
    assert database.migrate().statements == []


def test_new_tables_columns_and_indexes_and_wider_limits_are_applied(versions, first):
    before = rows.read(first)
    added = {
        "extra": ("type: string, nullable: true", None),
        "label": ('type: string, default: "it\'s 100% :a \\\\n\\t\\"é\\""', AWKWARD),
        "done": ("type: boolean, default: true", True),
        "cost": ("type: decimal, default: 1.5", 1.5),
        "ratio": ("type: number, default: -0.25", -0.25),
        "due": ("type: string, format: date, default: '2031-03-09'", "2031-03-09"),
        "at": ("type: string, format: date-time, default: '2031-03-09T01:00:00+01:00'", "2031-03-09T00:00:00Z"),
        "ref": ("type: string, format: uuid, default: " + (ref := "0a" * 4 + "-0000-4000-8000-" + "0" * 12), ref),
        "meta": ('type: object, default: {k: [1, "\'"]}', {"k": [1, "'"]}),
    }
    new = columns(", ".join(f"{name}: {{{spec}}}" for name, (spec, _) in added.items()))
    more = [new, columns("body: {index: true}"), "shelves: {shared: true, columns: {id: {type: integer, key: true}}}"]
    second = versions.open(FIRST, *more)
    expected = [row | {name: value for name, (_, value) in added.items()} for row in before["notes"]]
    assert rows.read(second) == {"notes": expected, "marks": before["marks"], "shelves": []}
    assert "ix_notes__user__body" in versions.snapshot()["notes"][1]

    rows.insert(first, {"notes": [{"user": "bo", "title": "from old"}]})
    assert values(second, "label") == [AWKWARD] * 3, "a replica on the earlier spec can still insert"

    third = versions.open(FIRST, *more, columns("title: {maxLength: 20}, stars: {minimum: -5}, made: {auto: create}"))
    rows.insert(third, {"notes": [{"user": "bo", "title": "x" * 20, "stars": -5}]})
    assert values(third, "stars") == [0, 7, 0, -5]
    assert all(values(third, "made"))
    assert rows.read(third)["marks"] == before["marks"]
    assert third.migrate().statements == []


@pytest.mark.long
def test_a_default_that_the_spec_has_dropped_is_not_used(versions, first):
    versions.open(FIRST, columns("extra: {type: string, nullable: true, default: x}")).prepare()
    third = versions.open(FIRST, columns("extra: {type: string, nullable: true}"))
    rows.insert(third, {"notes": [{"user": "bo", "title": "c"}]})
    assert values(third, "extra") == ["x", "x", None]


def test_renamed_tables_and_columns_keep_their_rows_and_rules(versions, first):
    before = rows.read(first)
    text = FIRST.replace("notes:", "memos:\n  renamed_from: notes").replace("references: notes", "references: memos")
    text = text.replace("stars: {", "points: {renamed_from: stars, ").replace("owner: user", "owner: author")
    text = text.replace("user: {", "author: {renamed_from: user, ").replace("id: {", "no: {renamed_from: id, ", 1)
    second = versions.open(text.replace(" no:", " number:"))
    names = {"stars": "points", "user": "author", "id": "number"}
    memos = [{names.get(name, name): value for name, value in row.items()} for row in before["notes"]]
    assert rows.read(second) == {"memos": memos, "marks": before["marks"]}
    with pytest.raises(sa.exc.IntegrityError, match="ck_memos__points__minimum"):
        versions.sql("UPDATE memos SET points = -1")
    versions.sql("DELETE FROM memos WHERE number = 1")
    assert values(second, "id", "marks") == [2]
    assert second.migrate().statements == []


@pytest.mark.long
def test_columns_can_swap_names_once(versions, first):
    swap = columns("title: {renamed_from: body, maxLength: null, nullable: true}, body: {renamed_from: title}")
    for later in ("{}", columns("extra: {type: string, nullable: true}")):
        database = versions.open(FIRST, swap, later)
        assert values(database, "title") == ["é 100%", None]
        assert values(database, "body") == ["0123456789", "b"]


def test_a_rebuilt_table_keeps_its_children_and_never_uses_an_id_again(versions, first):
    versions.sql("DELETE FROM notes WHERE id = 2")
    versions.sql("CREATE INDEX by_hand ON notes (stars)")
    versions.sql("CREATE VIEW starred AS SELECT stars FROM notes")
    second = versions.open(FIRST, columns("title: {maxLength: 20, unique: true}"))
    rows.insert(second, {"notes": [{"user": "bo", "title": "c"}]})
    assert values(second, "id") == [1, 3]
    assert values(second, "note_id", "marks") == [1]
    assert "by_hand" in versions.snapshot()["notes"][1]
    assert versions.sql("SELECT * FROM starred") == [(0,), (0,)]
    with second.engine.begin() as connection:
        connection.exec_driver_sql("DELETE FROM notes")
    assert rows.read(second)["marks"] == []


@pytest.mark.long
def test_a_narrower_column_that_every_row_fits_is_applied(versions, first):
    change = "body: {maxLength: 6}, stars: {type: decimal, maximum: 7}, price: {scale: 3}, mood: {enum: [good, odd]}"
    assert rows.read(versions.open(FIRST, columns(change))) == rows.read(first)


LOSSES = {
    "dropped column": ("body: null", "Drop the column notes.body, which has a value in 1 row", "title", None),
    "shorter text": ("title: {maxLength: 3}", "Cut to 3 characters", "title", ["012", "b"]),
    "fewer digits": ("price: {scale: 1}", "Round to 1 digits", "price", [1.3, 0]),
    "whole numbers": ("price: {type: integer, scale: null}", "Round to 0 digits", "price", [1, 0]),
    "smaller enum": ("mood: {enum: [good, bad]}", "1 row outside its enum", "mood", ["good", "good"]),
    "required": ("body: {nullable: false, default: x}", "1 row with null", "body", ["é 100%", "x"]),
    "another kind": ("body: {format: date}", "Empty the column notes.body", "body", [None, None]),
}


@pytest.mark.parametrize(("change", "told", "column", "after"), LOSSES.values(), ids=LOSSES)
@pytest.mark.long
def test_a_loss_is_refused_with_the_plan_until_it_is_allowed(versions, first, change, told, column, after):
    before, kept = versions.snapshot(), values(first, column)
    second = versions.open(FIRST, columns(change), columns("extra: {type: string, nullable: true}"))
    for attempt in (second.prepare, lambda: second.migrate([Risk.OWNER_CHANGE])):
        with pytest.raises(ConsentNeeded) as refusal:
            attempt()
        assert all(part in str(refusal.value) for part in (told, "Add the column notes.extra", "--allow-data-loss"))
    assert versions.snapshot() == before
    second.migrate([Risk.DATA_LOSS])
    assert values(second, column) == (after or kept)
    assert values(second, "note_id", "marks") == [1, 2]
    assert second.migrate().statements == []


@pytest.mark.parametrize(
    ("change", "told", "left"),
    [
        ("marks: null", "Drop the table marks, with its 2 rows", None),
        ("marks: {columns: {id: {type: uuid, key: true}}}", "Replace the table marks", []),
    ],
)
def test_losing_a_table_needs_consent(versions, first, change, told, left):
    second = versions.open(FIRST, change.replace("type: uuid", "type: string, format: uuid"))
    with pytest.raises(ConsentNeeded, match=told):
        second.prepare()
    second.migrate([Risk.DATA_LOSS])
    assert rows.read(second).get("marks") == left
    assert ("marks" in versions.snapshot()) == (left is not None)
    assert values(second, "id") == [1, 2]


@pytest.mark.parametrize("change", ["marks: {parent: null, shared: true}", "notes: {owner: title}"])
@pytest.mark.long
def test_giving_rows_to_other_users_needs_its_own_consent(versions, first, change):
    second = versions.open(FIRST, change)
    with pytest.raises(ConsentNeeded, match="--allow-owner-change"):
        second.migrate([Risk.DATA_LOSS])
    second.migrate([Risk.OWNER_CHANGE])
    assert rows.read(second) == rows.read(first)


OBSTACLES = {
    "no value": ("extra: {type: string}", "give it a default, or make it nullable"),
    "null": ("body: {nullable: false}", "1 row with null"),
    "enum": ("mood: {enum: [good], default: null}", "1 row outside its enum"),
    "items": ("tags: {items: {type: integer}}", "1 row that its new `items` refuses"),
    "check": ("stars: {maximum: 5}", "break a new rule"),
    "unique": ("same: {type: integer, default: 1, unique: true}", "break a new rule"),
    "foreign key": ("other: {references: notes, default: 9}", "break a new rule"),
    "owner": ("user: {maxLength: 2}", "identifies rows or their owners"),
    "rename": ("body: null, title: {renamed_from: body}", "the database has both"),
}


@pytest.mark.parametrize(("change", "told"), OBSTACLES.values(), ids=OBSTACLES)
@pytest.mark.long
def test_what_no_consent_can_settle_changes_nothing(versions, first, change, told):
    before = versions.snapshot()
    second = versions.open(FIRST, columns(change), "marks: {columns: {extra: {type: string, nullable: true}}}")
    with pytest.raises(MigrationRefused, match=told):
        second.migrate(list(Risk))
    assert versions.snapshot() == before


def test_a_table_that_the_spec_did_not_make_is_never_touched(versions, first):
    versions.sql("CREATE TABLE theirs (id integer, mark_id bigint REFERENCES marks (id))")
    table = "{shared: true, columns: {id: {type: integer, key: true}}"
    before = versions.snapshot()
    for database, told in [
        (versions.open(FIRST, name="other"), "notes belongs to the spec notes"),
        (versions.open(f"mine: {table}, renamed_from: notes}}", name="other"), "notes belongs to the spec notes"),
        (versions.open(FIRST, f"theirs: {table}}}"), "theirs was not made by Toolspec"),
        (versions.open(FIRST, "marks: null"), "while theirs refers to it"),
    ]:
        with pytest.raises(MigrationRefused, match=told):
            database.migrate(list(Risk))
    assert versions.snapshot() == before
    versions.open(f"mine: {table}}}", name="other").prepare()
    assert versions.snapshot().keys() == {*before, "mine"}


@pytest.mark.long
def test_a_table_that_was_dropped_by_hand_is_made_again(versions, first):
    versions.sql("DROP TABLE marks")
    assert rows.read(versions.open(FIRST))["marks"] == []


@pytest.mark.parametrize(("damage", "told"), [("format = 2", "later release"), ("shape = '['", "is damaged")])
@pytest.mark.long
def test_a_record_that_cannot_be_read_is_refused(versions, first, damage, told):
    versions.sql(f"UPDATE toolspec_tables SET {damage}")
    with pytest.raises(MigrationRefused, match=told):
        versions.open(FIRST).prepare()


@pytest.mark.long
def test_replicas_that_start_together_migrate_once(versions, caplog):
    caplog.set_level("INFO", "toolspec")
    for texts in ([FIRST], [FIRST, columns("body: null, text: {type: string, nullable: true, renamed_from: body}")]):
        replicas, line = [versions.open(*texts) for _ in range(4)], threading.Barrier(4)
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(lambda replica, line=line: (line.wait(), replica.prepare()), replicas))
    assert caplog.text.count("Create the table notes") == caplog.text.count("Rename the column") == 1


def test_the_printed_sql_changes_nothing_and_is_the_whole_migration(versions, first):
    before = versions.snapshot()
    second = versions.open(FIRST, columns("title: {maxLength: 3}, label: {type: string, default: '5% :a'}"))
    script = applying.script(second.engine, second.name, second.metadata)
    assert "-- Cut to 3 characters the column notes.title in 1 row (needs --allow-data-loss)" in script
    assert versions.snapshot() == before
    if second.url.scheme == "sqlite":
        with closing(sqlite3.connect(second.url.database)) as connection:
            connection.executescript(script)
    else:
        with psycopg.connect(versions.url, autocommit=True) as connection:
            connection.execute(script)
    assert second.migrate().statements == []
    assert (values(second, "title"), values(second, "label")) == (["012", "b"], ["5% :a"] * 2)
    assert values(second, "id", "marks") == [1, 2]


PLAIN = """
notes:
  shared: true
  columns:
    id: {type: integer, key: true}
    title: {type: string, maxLength: 20}
    state: {type: string, enum: [open], default: open}
"""


@pytest.mark.parametrize(
    "later",
    [
        "notes: {indexes: [[title]]}",
        "notes: {unique: [[title]]}",
        "notes: {columns: {title: {maxLength: 40}}}",
        "notes: {columns: {title: {nullable: true}}}",
        "notes: {columns: {state: {enum: [open, done]}}}",
    ],
)
@pytest.mark.long
def test_an_earlier_replica_that_restarts_undoes_nothing_until_a_person_asks(versions, later):
    versions.start(PLAIN, notes=[{"title": "a"}])
    versions.open(PLAIN, later).prepare()
    ahead = versions.snapshot()
    versions.open(PLAIN).prepare()
    assert versions.snapshot() == ahead
    assert versions.open(PLAIN).migrate().statements
    assert versions.open(PLAIN).migrate().statements == []
    versions.open(PLAIN, later).prepare()
    assert versions.open(PLAIN, later).migrate().statements == []


@pytest.mark.long
def test_an_earlier_replica_that_needs_what_was_dropped_asks_before_it_goes_back(versions):
    versions.start(PLAIN)
    versions.open(PLAIN, "notes: {indexes: [[title]], columns: {state: null}}").migrate(list(Risk))
    with pytest.raises(MigrationRefused, match="A later version of notes"):
        versions.open(PLAIN).prepare()


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("PRIMARY KEY AUTOINCREMENT", "PRIMARY KEY AUTOINCREMENT CHECK (id < 9)"),
        ("title VARCHAR(20)", "title VARCHAR(20) COLLATE NOCASE"),
        ("title VARCHAR(20)", "title VARCHAR(20) unique"),
        ("\n)", ", CONSTRAINT mine CHECK (title <> ',)'))"),
        ("\n)", ", FOREIGN KEY (id) REFERENCES notes (id))"),
    ],
)
@pytest.mark.long
def test_copying_a_table_loses_no_rule_that_was_written_by_hand_without_consent(versions, old, new):
    versions.start(PLAIN)
    [(definition,)] = versions.sql("SELECT sql FROM sqlite_master WHERE name = 'notes'")
    assert old in definition
    versions.sql("DROP TABLE notes")
    versions.sql(definition.replace(old, new))
    wider = versions.open(PLAIN, "notes: {columns: {title: {maxLength: 40}}}")
    with pytest.raises(ConsentNeeded, match="without what was written into it"):
        wider.prepare()
    wider.migrate([Risk.DATA_LOSS])
    assert wider.migrate().statements == []

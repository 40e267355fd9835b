"""On a spec's own tables, one statement gives the same on SQLite and on PostgreSQL."""

import json
from pathlib import Path

import pytest

READS = (Path(__file__).parent / "portable.sql").read_text("utf-8").splitlines()
TOOLS = """
tools:
  add:
    description: Add a note.
    input: {properties: {stars: {type: integer, default: 0}, price: {type: number, default: 0}}}
    sql:
      query: |
        INSERT INTO notes AS n (title, body, stars, price, due, seen)
        VALUES (:title, :body, :stars, :price, :due, :seen)
        ON CONFLICT (title) DO UPDATE SET stars = n.stars + 1
        RETURNING n.id, stars, created_at, updated_at
      rows: one
  copy:
    description: Copy each note.
    sql: INSERT INTO notes (title, labels) SELECT title || '!', :labels FROM notes
  raise:
    description: Raise a price.
    sql:
      query: UPDATE notes SET price = price + 0.1, body = coalesce(:body, body) WHERE id = :id RETURNING *
      rows: one
  find:
    description: Notes by their keys.
    input: {properties: {most: {type: integer}}}
    sql: SELECT title FROM notes WHERE id IN (:ids) AND (:after IS NULL OR seen > :after) ORDER BY title LIMIT :most
  discount: {description: Cut., sql: "UPDATE notes SET price = price * (1 - :pct / 100) RETURNING price"}
  average:
    description: Average.
    sql: UPDATE notes SET stars = (SELECT avg(stars) FROM notes), price = (SELECT avg(price) FROM notes) RETURNING *
  rekind: {description: Set., sql: "UPDATE notes SET kind = coalesce(nullif(:kind, ''), kind)"}
  retitle: {description: Set., all_rows: true, sql: "UPDATE notes SET title = trim(:title), kind = lower(:kind)"}
  slow:
    description: Count for ever.
    sql: WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n FROM c) SELECT count(*) FROM c
  add_page:
    description: Add a page.
    input: {properties: {note_id: pages.note_id, number: pages.number}, required: [note_id, number]}
    create: {table: pages, set: {note_id: $input.note_id, number: $input.number}}
  remove_page:
    description: Remove a page.
    input: {properties: {note_id: pages.note_id, number: pages.number}, required: [note_id, number]}
    delete: {table: pages, where: {note_id: $input.note_id, number: $input.number}}
  add_mark:
    description: Mark a page.
    sql: INSERT INTO marks (note_id, page) VALUES (:note_id, :page)
  marks:
    description: List the marks.
    list: {table: marks}
"""
NOTES = [
    {"title": "apple", "stars": 3, "price": 3, "due": "2031-03-09", "seen": "2031-03-09T00:00:00Z"},
    {"title": "Apple_pie", "body": "b", "stars": 1, "price": 0.1, "seen": "2031-03-09T09:00:00Z"},
    {"title": "100%", "body": "a", "price": 0.7, "due": "2031-01-02", "seen": "2031-12-31T23:59:59.999999Z"},
]


@pytest.fixture(scope="module")
def generated(new_store):
    store = new_store(None)
    store.write("store.yaml", (Path(__file__).parent / "notes.yaml").read_text("utf-8"))
    store.write("mine.yaml", TOOLS)
    store.write(
        "reads.yaml",
        json.dumps({"tools": {f"q{n}": {"description": "A query.", "sql": q} for n, q in enumerate(READS)}}),
    )
    store.project.generate()
    return store


@pytest.fixture(scope="module")
def urls(generated, new_database):
    both = {"sqlite": f"sqlite:///{generated.folder / 'own.db'}", "postgresql": new_database("")}
    for generated.url in both.values():
        generated.call("add", "stranger", title="apple", stars=9)
        added = [generated.call("add", "ann", **note) for note in NOTES]
        assert isinstance(added[0], dict), added[0]
        generated.call("add_page", "ann", note_id=added[0]["id"], number=1)
    return both


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, generated, urls):
    generated.url = urls[request.param]
    return generated


def test_each_read_gives_the_same_rows_on_both(generated, urls):
    results = {}
    for name, generated.url in urls.items():
        results[name] = {query: generated.rows(f"q{number}", "ann") for number, query in enumerate(READS)}
    assert results["sqlite"] == results["postgresql"]
    assert all(results["sqlite"].values())


def test_a_write_fills_in_keys_defaults_and_timestamps(store):
    first = store.call("add", "bo", title="One", price=0.2)
    again = store.call("add", "bo", title="One")
    assert (again["id"], again["stars"], again["created_at"]) == (first["id"], 1, first["created_at"])
    assert again["updated_at"] > first["updated_at"]
    raised = store.call("raise", "bo", id=first["id"])
    assert (raised["price"], raised["kind"], raised["done"], raised["labels"]) == (0.3, "plain", False, [])
    assert store.call("raise", "cy", id=first["id"]).message == "Note not found"
    assert store.call("copy", "bo", labels=["a"]) == {"affected": 1}
    assert [row[-1] for row in store.rows("q0", "bo")] == [[], ["a"]]


def test_a_stored_parameter_keeps_its_columns_rules(store):
    assert store.call("add", "di", title=" ").message == "title must not be blank"
    assert "digits after the point" in store.call("add", "di", title="a", price=0.001).message
    assert store.call("add", "di", title="a", stars=-1).code == "invalid_input"


def test_lists_optional_limits_and_instants_are_bound_alike(store):
    ids = [store.call("add", "ed", **note)["id"] for note in NOTES]
    assert store.rows("find", "ed", ids=ids[:2]) == [("Apple_pie",), ("apple",)]
    assert store.rows("find", "ed", ids=ids, most=1) == [("100%",)]
    assert store.rows("find", "ed", ids=ids[:2], after="2031-03-09T05:00:00+05:00") == [("Apple_pie",)]
    assert store.rows("find", "ed", ids=[]) == store.rows("find", "flo", ids=ids) == []


def test_composite_keys_identify_refer_and_own(store):
    note = store.call("add", "gus", title="Paged")["id"]
    assert store.call("add_page", "gus", note_id=note, number=1)["number"] == 1
    assert (
        "with this note_id and number already exists" in store.call("add_page", "gus", note_id=note, number=1).message
    )
    assert store.call("add_mark", "hal", note_id=note, page=1).code == "not_found"
    assert store.call("add_mark", "gus", note_id=note, page=1) == {"affected": 1}
    assert (len(store.call("marks", "gus")), store.call("marks", "hal")) == (1, [])
    assert store.call("remove_page", "gus", note_id=note, number=1)["number"] == 1
    assert store.call("marks", "gus") == []


def test_the_database_stops_an_endless_query(store):
    store.url += "?timeout=0.2"
    assert store.call("slow", "ann").code == "timeout"


def test_verify_finds_a_migrated_database_in_line(store):
    done = store.verify()
    assert (done.exit_code, done.output) == (0, "The database is in line with the spec.\n")


def test_a_server_that_migrates_and_runs_sql_loads_only_the_runtime(generated, tmp_path, python):
    calls = [("add", {"title": "a"}), ("marks", {})]
    loaded = generated.modules_loaded_by(calls, python, f"sqlite:///{tmp_path / 'new.db'}")
    assert "codegen.runtime.db.engines.sqlite.connections" in loaded
    assert {name for name in loaded if not name.startswith("codegen.runtime")} == {"codegen"}


def test_computed_values_are_stored_alike_and_keep_their_columns_rules(store):
    for title, stars, price in (("a", 1, 10), ("b", 2, 10), ("c", 2, 0)):
        store.call("add", "cleo", title=title, stars=stars, price=price)
    assert sorted(store.rows("discount", "cleo", pct=15)) == [(0,), (8.5,), (8.5,)]
    assert {(row["stars"], row["price"]) for row in store.call("average", "cleo")["rows"]} == {(2, 5.67)}
    assert [store.call("rekind", "cleo", kind=each) for each in ("", "urgent")] == [{"affected": 3}] * 2
    assert "enum" in store.call("rekind", "cleo", kind="other").message
    assert "enum" in store.call("retitle", "cleo", title="short", kind="other").message
    assert "too long" in store.call("retitle", "cleo", title="long" * 6, kind="plain").message

"""Inputs that have broken other tools that run SQL from a file."""

import time

import pytest
import yaml
from jsonschema import Draft202012Validator

SAMPLE = "6f9619ff-8b86-4011-b42d-00c04fc964ff"
LARGE = 9007199254740993
JSON_FORMS = {
    "id": SAMPLE,
    "span": "P1M2DT3H4M5.5S",
    "picture": "AP8=",
    "extra": {"a": [1, None]},
    "tags": ["a", "b c", None],
    "counts": [1, 2],
    "grid": [[1, 2], [3, 4]],
    "mood": "calm",
    "moods": ["calm", "tense"],
    "published": 1999,
    "years": [1999],
    "opens": "09:00:00",
    "address": "10.0.0.1",
    "place": "(1,2)",
    "stay": "[2031-01-01,2031-01-05)",
    "ends": "infinity",
    "is_open": True,
}


def row_schema(store, tool):
    return store.schema(tool)["outputSchema"]["properties"]["rows"]["items"]["properties"]


def test_the_drivers_types_have_their_usual_json_forms(library):
    row = library.call("get_samples", id=SAMPLE)
    assert row == JSON_FORMS
    checker = Draft202012Validator.FORMAT_CHECKER
    Draft202012Validator(library.schema("get_samples")["outputSchema"], format_checker=checker).validate(row)
    assert library.module("models").GetSamplesRow(**row).mood == "calm"


@pytest.mark.parametrize(
    ("name", "value"),
    [*((name, JSON_FORMS[name]) for name in ("mood", "span", "picture", "address", "id")), ("tags", ["b c"])],
)
def test_those_forms_serve_as_parameters_too(library, name, value):
    assert library.rows("by_mood", **{name: value}) == [(SAMPLE,)]


def test_a_filter_that_matches_nothing_gives_an_empty_list(library):
    assert library.call("in_city", city="Nowhere") == {"rows": [], "truncated": False}


def test_a_list_parameter_takes_two_values_or_none(library):
    assert library.rows("books_by_id", ids=[1, 2]) == [(1,), (2,)]
    assert library.rows("books_by_id", ids=[]) == []
    assert library.rows("other_books", titles=["Emma", 'a "b", \\ {c}']) == [(2,), (LARGE,)]
    assert len(library.rows("other_books", titles=[])) == 3


def test_a_parameter_as_a_name_is_refused_at_generation(problems):
    (found,) = problems("sql: SELECT * FROM :table")
    assert found.startswith(":table <- a parameter is a value, so it can't stand for a name")


def test_an_omitted_parameter_is_bound_as_null(library):
    assert "city" not in library.schema("in_city")["inputSchema"]["required"]
    assert library.rows("in_city") == [("Ann",), ("Ben",), ("Cy",)]
    assert library.rows("in_city", city="Oslo") == [("Ann",)]
    assert len(library.rows("by_mood")) == 2


@pytest.fixture
def in_tokyo():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        yield
    time.tzset()


def test_a_time_without_a_zone_claims_none(library, in_tokyo):
    assert library.rows("taken_since", since="2031-03-09T09:00:00")[0] == (
        "2031-03-09T09:00:00",
        "2031-03-10T07:00:00Z",
    )
    assert row_schema(library, "taken_since")["taken"]["format"] != "date-time"
    assert library.call("declared_loans")[0]["taken"] == "2031-03-09T09:00:00"
    assert library.call("everything")["Loan"][0]["taken"] == "2031-03-09T09:00:00"


def test_a_large_key_is_exact(library):
    assert library.rows("books_by_id", ids=[LARGE]) == [(LARGE,)]
    assert library.rows("books_by_id", ids=[LARGE - 1]) == []


def test_a_column_can_be_declared_to_travel_as_text(new_store, new_database):
    script = f"CREATE TABLE big (id bigint PRIMARY KEY, n numeric); INSERT INTO big VALUES ({LARGE}, 0.{'1' * 30})"
    store = new_store(new_database(script)).imported()
    path = store.specs / "tables.yaml"
    path.write_text(path.read_text().replace("type: integer", "type: string").replace("type: decimal", "type: string"))
    store.imported()
    assert store.call("get_big", id=str(LARGE)) == {"id": str(LARGE), "n": f"0.{'1' * 30}"}
    assert store.call("get_big", id="1 OR true").code == "invalid_input"


def test_the_row_cap_marks_the_cut_and_reads_no_further(library):
    assert library.call("endless") == {"rows": [{"n": n, "fails": 0} for n in (1, 2, 3)], "truncated": True}
    assert library.call("limited", most=2) == {"rows": [{"id": 1}, {"id": 2}], "truncated": False}
    assert library.call("limited", most=9) == {"rows": [{"id": 1}, {"id": 2}], "truncated": True}


def test_signs_inside_text_are_left_alone(library):
    assert list(library.schema("signs")["inputSchema"]["properties"]) == ["user_id", "title"]
    assert library.rows("signs", title="50%; a :b") == [
        (";", ":x", "100%s", "it's; :y %", "2031-03-09", [2, 3], "yes", 3, "$1\\", '"""')
    ]


def test_outer_joins_and_empty_sums_admit_null(library):
    assert library.rows("outer_join", 2) == [(1, "2031-05-01T00:00:00", None), (2, None, None), (LARGE, None, None)]
    types = {name: schema["type"] for name, schema in row_schema(library, "outer_join").items()}
    assert types == {"id": "integer", "taken": ["string", "null"], "total": ["number", "null"]}


def test_a_percentile_is_a_read_and_is_run_as_one(library):
    assert library.schema("median")["annotations"]["readOnlyHint"]
    assert library.call("median") == {"median": 9.5, "read_only": "on"}


def test_keys_and_names_are_imported_as_they_are(library):
    tables = yaml.safe_load((library.specs / "tables.yaml").read_text())["tables"]
    assert tables["fines"]["foreign_keys"] == [
        {"columns": ["borrower", "loan"], "references": "loans", "to": ["member_id", "number"]}
    ]
    assert library.rows("list_fines", 2) == [(2, 2, 1, 7)]
    assert library.rows("list_visits") == [(1, "twice"), (1, "twice")]
    assert library.call("get_reading_lists", list_id=1) == {
        "ListId": 1,
        "Full Name": "Summer",
        "order": 2,
        "100%": "yes",
    }
    assert library.rows("list_archive_books") == [(1, "attic")]
    assert library.call("get_books", id=1)["title"] == "Emma"

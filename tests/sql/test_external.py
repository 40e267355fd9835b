"""Serving an external database: tenants, limits, writes, declared bodies and handlers."""

import subprocess
import time
from pathlib import Path

import psycopg
import pytest
from click.testing import CliRunner
from sqlalchemy import make_url

from codegen.runtime.commands import verify
from codegen.runtime.testing.postgres import find_programs

SAMPLE, EMPTY = "6f9619ff-8b86-4011-b42d-00c04fc964ff", "ffffffff-8b86-4011-b42d-00c04fc964ff"


def execute(store, statement):
    with psycopg.connect(store.url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture
def at_url(library):
    """Points the library's tools at another URL for one test."""
    usual = library.url
    yield lambda url: setattr(library, "url", url)
    library.url = usual


def test_a_caller_sees_only_their_rows_through_any_chain_of_parents(library):
    assert [len(library.rows("list_loans", caller)) for caller in (1, 2, 3)] == [2, 1, 0]
    assert library.call("get_fines", 1, id=1)["amount"] == 1.25
    assert library.call("get_fines", 2, id=1).code == "not_found"
    assert library.call("get_members", 2) == {"id": 2, "name": "Ben", "city": None, "joined": "2031-01-31"}


def test_the_starter_tools_only_read_and_are_paged(library):
    starters = [tool for tool in library.registry if tool.tool_name.startswith(("list_", "get_"))]
    assert len(starters) == 16
    assert all(tool.read_only for tool in starters)
    assert "password_hash" in library.schema("list_members")["description"]
    first = library.call("list_books", limit=2)
    last = library.call("list_books", limit=2, cursor=first["next_cursor"])
    assert (len(first["rows"]), len(last["rows"]), last["next_cursor"]) == (2, 1, None)


def test_a_role_with_only_select_is_enough_and_nothing_is_recorded(library, at_url):
    def dump():
        done = subprocess.run([find_programs() / "pg_dump", admin], capture_output=True, text=True, check=True)
        return [line for line in done.stdout.splitlines() if not line.startswith("\\")]

    admin = library.url
    execute(
        library,
        "CREATE ROLE library_reader LOGIN PASSWORD 'pw'; GRANT SELECT ON books, loans, members TO library_reader",
    )
    before = dump()
    at_url(make_url(admin).set(username="library_reader", password="pw").render_as_string(hide_password=False))
    assert len(library.rows("list_loans")) == len(library.call("declared_loans")) == 2
    assert "denies this access" in library.call("remove_book", id=2).message
    assert dump() == before


def test_a_read_cannot_write(library):
    assert "read-only" in library.call("sneaky_write").message


def test_the_database_stops_a_slow_query(library, at_url):
    at_url(f"{library.url}?timeout=0.3")
    started = time.monotonic()
    assert library.call("slow", seconds=60).code == "timeout"
    assert time.monotonic() - started < 30
    assert library.rows("slow", seconds=0) == [("",)]


def test_a_call_is_repeated_on_a_connection_that_the_server_has_closed(library):
    library.rows("list_books")
    execute(
        library,
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
        "WHERE application_name = 'toolspec' AND datname = current_database()",
    )
    assert len(library.rows("list_books")) == 3


def test_no_error_quotes_a_value_from_the_database(library):
    error = library.call("as_number")
    assert (error.code, "Ann" in error.message) == ("invalid_input", False)


def test_a_value_is_never_read_as_sql(library):
    assert library.rows("in_city", city="' OR true; --") == []
    assert "city must not hold the character NUL" in library.call("in_city", city="a\0").message
    assert "must be between" in library.call("get_books", id=2**63).message
    assert library.call("taken_since", since="soon").code == "invalid_input"


def test_a_star_means_the_specs_columns_whatever_the_table_has_gained(library):
    before = library.call("all_of_books")
    execute(library, "ALTER TABLE books ADD secret text DEFAULT 'hidden'")
    try:
        assert library.call("all_of_books") == before
    finally:
        execute(library, "ALTER TABLE books DROP secret")
    assert list(before["rows"][0]) == ["id", "title", "price", "pages", "weight", "code", "published", "number"]


def test_returns_reshapes_the_rows(library):
    assert library.call("shaped") == {"books": [{"name": "Emma"}, {"name": "50%; a :b"}], "more": False}


def test_a_write_gives_its_row_or_its_count(library):
    assert library.schema("add_book")["inputSchema"]["required"] == ["user_id", "id", "title", "price"]
    assert library.call("add_book", id=7, title="New", price=1.5) == {"id": 7, "price": 1.5}
    assert library.call("remove_book", id=7) == {"affected": 1}
    assert library.call("remove_book", id=7).message == "No book 7"
    assert library.schema("remove_book")["annotations"]["destructiveHint"]


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("add_book", {"id": 1, "title": "Again", "price": 1}, "Book with this id already exists"),
        (
            "add_book",
            {"id": 8, "title": "Cheap", "price": -1},
            "The change breaks the database's rule books_price_check",
        ),
        ("remove_book", {"id": 1}, "Book is still referred to by"),
        ("rename", {"name": "Ben"}, "Member with this name already exists"),
        ("one_visit", {}, "The change would reach more than one row"),
    ],
)
def test_a_failed_constraint_is_a_conflict_in_plain_words(library, tool, arguments, message):
    error = library.call(tool, **arguments)
    assert (error.code, error.message[: len(message)]) == ("conflict", message)
    assert execute(library, "SELECT count(*) FROM visits WHERE note = 'twice'") == [(2,)]


def test_a_list_of_statements_is_one_transaction_on_the_callers_rows(library):
    assert library.call("fine", 2, borrower=1, loan=1).code == "not_found"
    assert library.call("forget_visits", 2, note="fined") == {"affected": 0}
    assert library.call("fine", 2, borrower=2, loan=1) == {"affected": 1}
    assert library.call("forget_visits", 1, note="fined") == {"affected": 0}
    assert library.call("forget_visits", 2, note="fined") == {"affected": 1}
    execute(library, "DELETE FROM fines WHERE id > 2")


def test_a_declared_body_gives_the_same_forms_as_sql(library):
    assert library.call("declared_sample", id=EMPTY) == library.call("get_samples", id=EMPTY)
    assert library.call("declared_sample", id=SAMPLE) == library.call("get_samples", id=SAMPLE)
    assert library.call("declared_loans", since="2031-04-01T00:00:00") == library.call("list_loans")["rows"][1:]
    assert library.call("declared_visits", text="TWICE") == [{"note": "twice"}] * 2
    assert library.call("declared_visits", 2, text="twice") == []


def test_declared_writes_keep_to_the_callers_rows(library):
    assert library.call("declared_fine", 2, borrower=1, loan=1).message == "Loan 1, 1 not found"
    fine = library.call("declared_fine", 2, borrower=2, loan=1)
    assert library.call("declared_forgive", 1, id=fine["id"]).code == "not_found"
    assert library.call("declared_forgive", 2, id=fine["id"]) == fine
    assert library.call("declared_mood", id=EMPTY, mood="tense", tags=["x,y"]) == {"mood": "tense", "tags": ["x,y"]}
    execute(library, f"UPDATE samples SET mood = NULL, tags = NULL WHERE id = '{EMPTY}'")


def test_a_handler_sees_the_callers_rows_and_no_undeclared_view(library):
    counts = {name: len(rows) for name, rows in library.call("everything", 1).items()}
    assert counts == {"Loan": 2, "Fine": 1, "Visit": 2, "ArchiveBook": 1, "ReadingList": 1}
    assert isinstance(library.call("closed_view"), Exception)


@pytest.mark.long
def test_the_generated_package_passes_its_own_tests(library, python):
    options = ("-q", "--import-mode=importlib", "-o", "consider_namespace_packages=true", "-o", "pythonpath=.")
    done = python("pytest", *options, library.out, cwd=library.folder)
    assert done.returncode == 0, done.stdout


def test_the_generated_code_passes_ruff(library, python):
    settings = ("--config", Path(__file__).parents[2] / "pyproject.toml", "--ignore", "E501", "--no-cache")
    done = python("ruff", "check", *settings, library.out, cwd=library.folder)
    assert done.returncode == 0, done.stdout


def test_a_server_of_sql_and_declared_bodies_loads_only_the_runtime(library, python):
    calls = [("outer_join", {}), ("declared_loans", {}), ("forget_visits", {"note": "none"})]
    loaded = library.modules_loaded_by(calls, python)
    assert "codegen.runtime.db.engines.postgresql.connections" in loaded
    assert {name for name in loaded if not name.startswith("codegen.runtime")} == {"codegen"}


def test_verify_finds_a_table_that_the_search_path_hides(library):
    command = verify.command(library.registry)
    done = CliRunner().invoke(command, ["--database-url", f"{library.url}?options=-csearch_path%3Darchive,public"])
    assert done.exit_code == 1
    assert [line.partition(":")[0] for line in done.output.splitlines() if "search_path" in line] == ["books"]

"""Databases that were not designed with a generator in mind."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

LOOSE = """
    CREATE TABLE codes (code TEXT PRIMARY KEY, "" TEXT, "nothing" INT, "returning" INT, "transaction" INT);
    CREATE TABLE uses (code TEXT REFERENCES codes, other INT REFERENCES codes (gone), lost INT REFERENCES nowhere);
    CREATE TABLE events (at DATETIME NOT NULL);
    CREATE TABLE latin (name TEXT);
    CREATE VIRTUAL TABLE documents USING fts5(title);
    INSERT INTO codes VALUES (NULL, 'unnamed', 1, 2, 3);
    INSERT INTO events VALUES ('2031-03-09 09:00:00');
    INSERT INTO latin VALUES (CAST(x'e9' AS TEXT));
    INSERT INTO documents VALUES ('red fox'), ('blue jay');
"""
LOOSE_TOOLS = """
    tools:
      search: {description: A search., sql: SELECT rowid FROM documents WHERE documents MATCH :words ORDER BY rank}
      at: {description: An exact time., sql: SELECT at FROM events WHERE at = :at}
      both: {description: A union., sql: SELECT code FROM codes UNION SELECT e.at FROM events e ORDER BY e.at}
"""


@pytest.fixture(scope="module")
def awkward(new_store, new_database):
    url = new_database((Path(__file__).parent / "awkward.sql").read_text("utf-8"))
    return new_store(url).imported("--owner", "customers.code", "--shared", "*")


@pytest.fixture(scope="module")
def loose(new_store, tmp_path_factory):
    path = tmp_path_factory.mktemp("loose") / "loose.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(LOOSE)
    store = new_store(f"sqlite:///{path}")
    store.write("mine.yaml", LOOSE_TOOLS)
    return store.imported("--force")


def test_any_keyword_of_postgresql_may_name_a_column(awkward):
    (row,) = awkward.rows("list_keywords", "ANN")
    assert len(row) > 400
    assert set(row) == {7}


def test_a_padded_owner_and_a_key_that_ignores_case_are_compared_as_the_database_compares_them(awkward):
    found = awkward.call("get_mailboxes", "ANN", email="ANN@example.com")
    assert found == {"email": "Ann@example.com", "customer": "ANN  "}
    assert awkward.call("get_mailboxes", "BEN", email="ANN@example.com").code == "not_found"


def test_a_view_that_was_never_filled_says_so(awkward):
    assert "until it is refreshed" in awkward.call("list_unfilled", "ANN").message


@pytest.mark.long
def test_the_generated_tests_pass_on_a_copy_of_awkward_types(awkward, python):
    options = ("-q", "--import-mode=importlib", "-o", "consider_namespace_packages=true", "-o", "pythonpath=.")
    done = python("pytest", *options, awkward.out, cwd=awkward.folder)
    assert done.returncode == 0, done.stdout
    assert "skipped" not in done.stdout


def test_a_sqlite_key_that_holds_null_and_a_foreign_key_to_nothing_are_no_keys(loose):
    assert loose.call("list_codes")["rows"] == [{"code": None, "nothing": 1, "returning": 2, "transaction": 3}]
    assert loose.verify().exit_code == 0


def test_sqlites_own_forms_are_accepted(loose):
    assert loose.rows("search", words="jay") == [(2,)]
    assert loose.rows("at", at="2031-03-09T09:00Z") == [("2031-03-09T09:00:00",)]
    assert len(loose.rows("both")) == 2


def test_a_text_that_is_not_utf_8_is_a_clear_error(loose):
    assert "isn't UTF-8" in loose.call("list_latin").message

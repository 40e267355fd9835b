"""The queries that models write, on existing databases that have extensions, and functions of their own."""
# ruff: noqa: E501

import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest

from tests.sql.conftest import HERE, new_database, new_store  # noqa: F401

TOOL = "tools:\n  ask: {description: Ask., query: {}}\n"
KEYWORDS = (
    *("cube", "escape", "filter", "first", "glob", "ilike", "is", "join", "like", "materialized", "over", "overlaps"),
    *("overlay", "rollup", "soundex", "substring", "translate"),
)
MORE = """
    CREATE EXTENSION citext; CREATE EXTENSION pg_trgm; CREATE EXTENSION unaccent; CREATE EXTENSION fuzzystrmatch;
    CREATE TYPE "Role" AS ENUM ('ADMIN'); CREATE TYPE archive.kind AS ENUM ('a');
    CREATE TABLE "User" (id integer PRIMARY KEY, email citext, role "Role", kind archive.kind, "user" text);
    INSERT INTO "User" VALUES (1, 'ann@x.org', 'ADMIN', 'a', 'ann');
""" + "".join(
    f"CREATE FUNCTION \"{name}\"(integer, integer DEFAULT 0) RETURNS boolean LANGUAGE plpgsql AS $$BEGIN RAISE 'ran'; END$$;"
    for name in KEYWORDS
)


@pytest.fixture(scope="module")
def library(new_store, new_database):  # noqa: F811
    store = new_store(new_database((HERE / "library.sql").read_text("utf-8") + MORE))
    store.write("mine.yaml", TOOL)
    return store.imported("--force", "--owner", "members.id", "--owner", "visits.member_id", "--shared", "*")


@pytest.mark.parametrize(
    ("sql", "row"),
    [
        ("SELECT date_trunc('month', taken)::date, returned - taken, taken AT TIME ZONE ('UTC') FROM loans ORDER BY taken;", ("2031-03-01", ..., "2031-03-09T09:00:00Z")),
        ("SELECT avg(price), sum(id), count(*) FILTER (WHERE price > 1), mode() WITHIN GROUP (ORDER BY pages) FROM books", (Decimal("7.1666666666666667"), 9007199254740996, 2, 1)),
        ("SELECT DISTINCT ON (member_id) number, count(*) OVER (ORDER BY taken) FROM loans ORDER BY member_id, taken DESC", (2, 2)),
        ("SELECT extra #>> '{a,0}', tags[:1], picture, moods, years FROM samples WHERE mood = 'calm'::public.mood", ("1", ["a"], "AP8=", ["calm", "tense"], [1999])),
        ("SELECT array_agg(role), array_agg(email) FROM \"User\" WHERE role = 'ADMIN'::\"Role\" AND kind = 'a'::archive.kind", (["ADMIN"], ["ann@x.org"])),
        ("SELECT strpos(email, 'ANN'), MAX(email) = 'ANN@X.ORG', \"user\" FROM \"User\" GROUP BY id", (1, True, "ann")),
        ("SELECT similarity('a', 'a'), unaccent('é'), levenshtein('a', 'b'), 'pg_catalog.unaccent'", (1, "e", 1, "pg_catalog.unaccent")),
        ("SELECT x.a, x.b FROM jsonb_to_recordset('[{\"a\": 1, \"b\": 2.5}]') AS x(a int, b numeric(6, 2))", (1, 2.5)),
        ("SELECT g.g FROM generate_series(1, 2) g ORDER BY 1 FETCH FIRST (1) ROWS ONLY", (1,)),
        ("SELECT archive.books.shelf FROM archive.books", ("attic",)),
        ("SELECT s.count, s.taken FROM (SELECT count(*), taken::date FROM loans GROUP BY 2) s ORDER BY 2", (1, "2031-03-09")),
        ("SELECT substring(title FROM 1 FOR 2), substring(title, 3), format('%s: %5s', id, title), repeat('*', 2) FROM books WHERE id = 1", ("Em", "ma", "1:  Emma", "**")),
        ("SELECT count(*) FROM books GROUP BY GROUPING SETS ((), ROLLUP (code)), CUBE (id) ORDER BY 1 DESC", (3,)),
        ("WITH x AS NOT MATERIALIZED (SELECT 1 AS a) SELECT title FROM x JOIN (SELECT * FROM books) b ON title NOT LIKE ('%0%') LEFT JOIN (SELECT 1) c ON true ORDER BY 1", ("Emma",)),
        ("SELECT enum_range(NULL::mood), to_tsvector('english'::regconfig, 'cats'), (DATE '2031-01-01', DATE '2031-02-01') OVERLAPS (DATE '2031-01-05', DATE '2031-01-06')", (["calm", "tense"], "'cat':1", True)),
    ],
    ids=lambda each: each[7:40] if isinstance(each, str) else "",
)  # fmt: skip
def test_postgresql_gives_its_own_answer(library, sql, row):
    assert all(wanted in (..., got) for wanted, got in zip(row, library.rows("ask", sql=sql)[0], strict=True))


@pytest.mark.parametrize("name", KEYWORDS)
def test_no_keyword_calls_a_function_of_the_application(library, name):
    places = (
        *("SELECT {}", "SELECT 1, {}", "SELECT DISTINCT ON (1) {}", "SELECT 1 WHERE NOT {}", "SELECT * FROM {}"),
        *("SELECT * FROM LATERAL {}", "SELECT 1 GROUP BY 1 ORDER BY 1, {}", "SELECT rank() OVER (PARTITION BY {})"),
    )
    for sql in (place.format(f"{name}({given})") for place in places for given in ("1", "1, 2")):
        assert library.call("ask", sql=sql).code == "invalid_input", sql


@pytest.mark.parametrize(
    ("sql", "advice"),
    [
        ("SELECT * FROM samples WHERE mood = 'happy'", 'PostgreSQL refuses the query: invalid input value for enum mood: "happy"'),
        ('SELECT user FROM "User"', 'write the column as "user"'),
        ("SELECT current_catalog", "not available"),
        ("SELECT b.row_to_json FROM books b", "b has no column row_to_json"),
        ("SELECT s.to_json FROM (SELECT 1 + to_json(1)) s", "s has no column to_json"),
        ("SELECT * FROM json_to_record('{}') AS x(a members)", "members is not a type"),
        ("SELECT format('%999999999s', 1)", "widths"),
        ("SELECT format('%*s', 999999999, 1)", "widths"),
    ],
)  # fmt: skip
def test_postgresql_refuses(library, sql, advice):
    assert advice in library.call("ask", sql=sql).message


@pytest.fixture(scope="module")
def shop(new_store, tmp_path_factory):  # noqa: F811
    path = tmp_path_factory.mktemp("shop") / "shop.db"
    with closing(sqlite3.connect(path)) as driver:
        driver.executescript("""
            CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE, done BOOLEAN, at DATETIME);
            INSERT INTO items VALUES (1, 'ann', 1, '2031-03-09 09:00:00');
            CREATE TABLE files (id INTEGER PRIMARY KEY, owner TEXT, body BLOB);
            INSERT INTO files VALUES (1, '1', zeroblob(3000000));
        """)
    store = new_store(f"sqlite:///{path}")
    store.write("mine.yaml", TOOL)
    return store.imported("--force", "--owner", "files.owner", "--shared", "items")


@pytest.mark.parametrize(
    ("sql", "row"),
    [
        ("SELECT * FROM items WHERE name = 'ANN'", {"id": 1, "name": "ann", "done": True, "at": "2031-03-09T09:00:00"}),
        ("WITH c(d, t) AS (SELECT done, at FROM items) SELECT c.d AS D, max(t) AS last, d + 0 AS n FROM c", {"D": True, "last": "2031-03-09T09:00:00", "n": 1}),
        ("SELECT done FROM items WHERE 0 UNION SELECT id FROM items", {"done": 1}),
        ("SELECT printf('%.2f', id) AS a, time(at) AS b, instr(name, \"name\") AS c, trim(name, 'n') AS d FROM items WHERE name GLOB ('a*')", {"a": "1.00", "b": "09:00:00", "c": 1, "d": "a"}),
        ("SELECT (SELECT count(*) FROM files)", {"column": 1}),
    ],
)  # fmt: skip
def test_sqlite_gives_a_column_in_its_usual_form(shop, sql, row):
    assert repr(shop.call("ask", sql=sql)["rows"]) == repr([row])


@pytest.mark.parametrize(
    ("sql", "advice"),
    [
        ("SELECT CAST(at AS date) FROM items", "date is not a type that a query may use on SQLite"),
        ("SELECT at::date FROM items", "SQLite has no ::"),
        ("SELECT rowid FROM items", "not available"),
        ("SELECT name FROM items ORDER BY 5", "SQLite refuses the query: 1st ORDER BY term out of range"),
        ("SELECT printf('%.*c', 2000000000, 'a')", "widths"),
        ("SELECT trim(name, printf('%.999c', 'a')) FROM items", "past a limit"),
    ],
)
def test_sqlite_refuses(shop, sql, advice):
    assert advice in shop.call("ask", sql=sql).message

"""A model's SELECT sees the caller's rows, says what to mend, and keeps to its limits."""
# ruff: noqa: E501

from pathlib import Path

import pytest

from codegen.analysis.package import lower
from codegen.diff.comparing import compare
from codegen.diff.rules import BREAKING
from codegen.problems import SpecError
from codegen.runtime import InvalidInput
from codegen.runtime.db.querying.running import admit
from codegen.runtime.db.schema import Catalog, Column, Table, by_name
from codegen.runtime.testing import rows
from codegen.spec.loading import load_text, load_texts
from tests.querying.conftest import TOKEN


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT * FROM teams", [{"id": 1, "name": "Red"}]),
        ("select count(*) AS n from remarks;", [{"n": 2}]),
        ("SELECT user_id FROM members WHERE user_id <> :caller.id -- others", [{"user_id": "bob"}]),
        ("SELECT n, count(*) AS c FROM notes GROUP BY n ORDER BY n DESC", [{"n": 2, "c": 2}, {"n": 1, "c": 1}]),
        ("SELECT a.id, a.body FROM notes a JOIN remarks r ON r.note_id = a.id GROUP BY a.id", [{"id": 1, "body": "10"}]),
        ("SELECT a.id, r.id FROM notes a JOIN remarks r ON r.note_id = a.id AND r.id > 1", [{"id": 1, "id_2": 3}]),
        ("WITH members AS (SELECT 2 AS team_id, 'ann' AS user_id) SELECT id FROM teams", [{"id": 1}]),
        ("WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 3) SELECT max(c.n) AS n FROM c", [{"n": 3}]),
        ("SELECT id FROM notes WHERE 10 / n = 10 AND abs(n) > 0 AND CAST(body AS integer) = 10", [{"id": 1}]),
        (f"SELECT token FROM notes WHERE token = '{TOKEN}' AND due = '2031-03-09 09:00:00'", [{"token": TOKEN}]),
        ("SELECT 'it''s :x; -- ?' AS \"a b\"", [{"a b": "it's :x; -- ?"}]),
    ],
)  # fmt: skip
async def test_a_query_sees_what_the_caller_may_read(office, sql, expected):
    assert await office.ask(sql) == {"rows": expected, "truncated": False}


@pytest.mark.parametrize(
    ("sql", "advice"),
    [
        ("DELETE FROM notes", "can't write"),
        ("WITH gone AS (DELETE FROM notes RETURNING id) SELECT * FROM gone", "can't write"),
        ("SELECT 1; SELECT 2", "one statement"),
        ("SELECT * INTO copy FROM notes", "INTO"),
        ("SELECT * FROM notes FOR UPDATE", "lock"),
        ("SELECT * FROM salaries", "The tables are: teams, members, notes, remarks, colours"),
        ("SELECT * FROM sqlite_master, pg_stats", "There is no table"),
        ("SELECT 1 FROM notes JOIN LATERAL teams AS t ON true", "LATERAL"),
        ("SELECT invite_code FROM teams", "hidden"),
        ("SELECT nmae FROM teams", "nmae"),
        ('SELECT "nmae" FROM teams', "nmae"),
        ("SELECT ctid, xmin FROM colours", "ctid"),
        ("SELECT pg_sleep(5)", "pg_sleep is not among the functions"),
        ("SELECT set_config('role', 'postgres', true)", "set_config is not among"),
        ("SELECT query_to_xml('SELECT * FROM notes', true, true, '')", "query_to_xml is not among"),
        ("SELECT * FROM pragma_table_info('teams')", "pragma_table_info is not among"),
        ("SELECT CAST('notes' AS regclass)", "regclass is not a type"),
        ("SELECT lpad('a', 999999999)", "width"),
        ("SELECT * FROM notes WHERE id = :id", "no parameters"),
        ("SELECT :toolspec__caller_1", "toolspec__"),
        ("SELECT " + "(" * 30 + "1" + ")" * 30, "nested"),
        ("SELECT " + "NOT " * 3000 + "true", "not understood"),
        ("WITH a0 AS (SELECT 1 AS x)" + "".join(f", a{n + 1} AS (SELECT x + x + x AS x FROM a{n})" for n in range(40)) + " SELECT * FROM a40", "too complex"),
        ("SELECT 1" + " " * 20_000, "20"),
    ],
    ids=lambda text: text[:40],
)  # fmt: skip
async def test_a_refusal_says_what_to_mend(office, sql, advice):
    error = await office.ask(sql)
    assert (error.code, advice in error.message) == ("invalid_input", True), error.message


async def test_rows_time_and_size_are_bounded(office):
    endless = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT {} FROM c"
    capped = await office.ask(endless.format("n"), tool="ask_briefly")
    assert capped == {"rows": [{"n": 1}, {"n": 2}], "truncated": True}
    assert (await office.ask(endless.format("count(*)"), tool="ask_briefly")).code == "timeout"
    doubling = "WITH RECURSIVE c(s) AS (SELECT 'ab' UNION ALL SELECT s || s FROM c) SELECT s FROM c"
    assert (await office.ask(doubling)).code == "too_large"
    assert (await office.ask("SELECT count(*) AS n FROM notes"))["rows"] == [{"n": 3}]


def chained(step, levels):
    ctes = "".join(f", a{n + 1} AS (SELECT {step} AS x FROM a{n})" for n in range(levels))
    return f"WITH a0 AS (SELECT body AS x FROM notes){ctes} SELECT length(x) FROM a{levels}"


@pytest.mark.parametrize("backend", ["postgresql"], indirect=True)
@pytest.mark.parametrize(
    ("sql", "code"),
    [
        ("SELECT length(repeat(repeat(repeat('x', 1000), 1000), 1000))", "invalid_input"),
        (chained("x || x", 13), "invalid_input"),
        (chained("replace(x, '0', '0000000000')", 9), "invalid_input"),
        (chained("regexp_replace(x, '', x, 'g')", 4), "invalid_input"),
        (chained("CAST(to_json(x) AS text)", 28), "invalid_input"),
        (chained("CAST(ARRAY[x] AS text)", 28), "invalid_input"),
        ("SELECT jsonb_path_query_array('1', '$[0,0][0,0][0,0]')", "invalid_input"),
        ("SELECT length(replace(body, '0', lpad(body, 1000))) FROM notes", "invalid_input"),
        ("SELECT length(string_agg(lpad('', 1000), '')) FROM generate_series(1, 100000)", "too_large"),
        ("SELECT cardinality(array_agg(lpad('', 1000)) FILTER (WHERE n > 0)) FROM generate_series(1, 100000) n", "too_large"),
        ("SELECT cardinality(ARRAY(SELECT lpad('', 1000) FROM generate_series(1, 100000)))", "too_large"),
        ("WITH RECURSIVE c(s) AS (SELECT ARRAY['x'] UNION ALL SELECT s || s FROM c) SELECT count(*) FROM c", "too_large"),
    ],
    ids=lambda text: text[-50:],
)  # fmt: skip
async def test_postgresql_is_not_let_build_huge_values(office, sql, code):
    assert (await office.ask(sql)).code == code


@pytest.mark.parametrize("backend", ["postgresql"], indirect=True)
@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("SELECT string_agg(DISTINCT n::text, ',' ORDER BY n::text DESC) FROM notes", "2,1"),
        ("SELECT array_agg(id ORDER BY id) FILTER (WHERE n = 2 OR id = 0) FROM notes", [3, 5]),
        ("SELECT json_agg(t) FROM teams t", [{"id": 1, "name": "Red"}]),
        ("SELECT array_agg(id) OVER (ORDER BY id) FROM notes ORDER BY id DESC", [1, 3, 5]),
        ("SELECT array_agg(sum(id)) OVER (ORDER BY n) FROM notes GROUP BY n ORDER BY n DESC", [1, 8]),
        ("SELECT ARRAY(SELECT id FROM notes ORDER BY id DESC)", [5, 3, 1]),
        ("SELECT jsonb_agg((SELECT array_agg(r.id) FROM remarks r WHERE r.note_id = a.id)) FROM notes a WHERE id = 1", [[1, 3]]),
        ("SELECT replace(body || '!', body, body || body) FROM notes WHERE id = 1", "1010!"),
    ],
)  # fmt: skip
async def test_the_checks_on_memory_change_no_result(office, sql, value):
    assert [*(await office.ask(sql))["rows"][0].values()] == [value]


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
async def test_sqlite_gives_smaller_values_to_a_query_with_many_slow_steps(office):
    large = "WITH RECURSIVE c(s) AS (SELECT 'a' UNION ALL SELECT s || s FROM c WHERE length(s) < 500000) SELECT {} AS n FROM c"
    assert (await office.ask(large.format("max(s LIKE '%b')")))["rows"] == [{"n": 0}]
    assert (await office.ask(large.format(" + ".join(["(s LIKE '%b')"] * 20)))).code == "too_large"
    assert (
        await office.ask("SELECT json_patch('{}', json_object('a', printf('%999s%999s', '', '')))")
    ).code == "too_large"


async def test_a_call_needs_a_caller(office):
    assert (await office.ask("SELECT count(*) FROM notes", user=None)).code == "unauthenticated"


def test_the_description_has_the_readable_columns(office):
    definition = office.registry.tool_registry.get_tool("ask").schema
    assert "teams(id bigint, name text) -- Groups of people." in definition["description"]
    assert "note_id bigint -> notes.id" in definition["description"]
    assert "salaries" not in definition["description"]
    assert definition["annotations"]["readOnlyHint"] is True


WIDE = "spec: 1\nname: wide\ntables:\n" + "".join(
    f"  t{number}:\n    shared: true\n    columns:\n      id: {{type: integer, key: true}}\n"
    + "".join(f"      a_rather_long_name_{column}: {{type: string}}\n" for column in range(20))
    for number in range(8)
)


async def test_a_second_tool_describes_many_columns(build):
    package = build(WIDE + "tools:\n  ask: {description: Ask., query: {}}\n")
    assert "a_rather_long" not in package.registry.tool_registry.get_tool("ask").schema["description"]
    (line,) = (await package.call("ask_tables", tables=["t3"]))["tables"]
    assert line.startswith("t3(id bigint, a_rather_long_name_0 text")


def test_in_a_folder_the_second_tool_is_of_the_first_ones_family():
    files = {Path("wide/wide.yaml"): WIDE, Path("wide/asking.yaml"): "tools: {ask: {description: Ask., query: {}}}"}
    assert [tool.family for tool in lower(load_texts(files, is_folder=True)).tools] == ["asking", "asking"]


@pytest.mark.parametrize(
    ("tools", "problem"),
    [
        ("ask: {description: Ask., query: {tables: [t9]}}", "unknown table `t9`"),
        ("ask: {description: Ask., query: {}, all_rows: true}", "`all_rows` doesn't go with `query`"),
        ("ask: {description: Ask., query: {}}\n  ask_tables: {description: Mine., sql: SELECT 1 AS n}", "`ask_tables`"),
    ],
)
def test_a_mistake_in_the_spec_is_reported(tools, problem):
    with pytest.raises(SpecError, match=problem):
        lower(load_text(f"{WIDE}tools:\n  {tools}\n", "wide.yaml"))


@pytest.mark.parametrize("less", ["{tables: [t1]}", "{tables: [t1, t2], max_rows: 5}"])
def test_fewer_tables_or_rows_are_a_breaking_change(less):
    texts = (f"{WIDE}tools:\n  ask: {{description: Ask., query: {body}}}\n" for body in ("{tables: [t1, t2]}", less))
    wide, narrow = (lower(load_text(text, "wide.yaml")) for text in texts)
    assert any(each.rule.level == BREAKING for each in compare(wide, narrow))
    assert not any(each.rule.level == BREAKING for each in compare(narrow, wide))


STAFF = """
spec: 1
name: staff
tables:
  staff:
    shared: true
    columns:
      id: {type: integer, key: true}
      tags: {type: array, items: {type: string}}
      since: {type: string, format: date-time}
      pay: {type: integer, hidden: true, index: true}
tools:
  ask: {description: Ask., query: {}}
"""


async def test_a_hidden_column_does_not_order_the_rows(build):
    package = build(STAFF)
    person = {"tags": ["a"], "since": "2031-03-09T09:00:00Z"}
    rows.insert(package.toolset.toolset.database, {"staff": [person | {"id": n, "pay": -n} for n in (1, 2, 3)]})
    assert (await package.call("ask", sql="SELECT id FROM staff"))["rows"] == [{"id": 1}, {"id": 2}, {"id": 3}]
    assert (await package.call("ask", sql="SELECT tags, since FROM staff"))["rows"] == [person] * 3


def test_a_refusal_quotes_the_names_that_need_it():
    table = Table("Link", "Link", "Link", by_name(Column("collectionId")))
    for sql, name in (("SELECT * FROM Link", '"Link"'), ('SELECT l.collectionId FROM "Link" l', '"collectionId"')):
        with pytest.raises(InvalidInput, match=f": {name}$"):
            admit(sql, Catalog([table], dialect="postgresql"), (), 1)

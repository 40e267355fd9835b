"""Tools on an existing MySQL or MariaDB database."""

import asyncio
import time
import tomllib
from contextlib import closing
from decimal import Decimal
from importlib import metadata

import pytest
import sqlalchemy as sa
import yaml

from codegen.analysis.package import lower
from codegen.bundling.requirements import requirements
from codegen.bundling.user_code import UserCode
from codegen.problems import SpecError
from codegen.runtime import Forbidden, NotFound, Principal
from codegen.runtime.call import ALL_ROWS
from codegen.runtime.db import engines
from codegen.runtime.db.engines.base.connections import Begin, Query
from codegen.runtime.db.guard import UnscopedStatement
from codegen.runtime.errors import SetupError, ToolError
from codegen.spec.loading import load_text

from .conftest import HERE

ANNS = [1, 2, 6, 7]


def ids(response):
    assert isinstance(response, list), response
    return [row["id"] for row in response]


def session(office, caller="ann", **options):
    return office.registry.toolset.database.sync_session(caller, write=True, **options)


def everything(office):
    return [office.direct.run(f"SELECT * FROM {table} ORDER BY 1, 2") for table in ("notes", "comments", "Members")]


def test_an_import_by_a_user_who_may_only_read_describes_the_tables(office, new_store):
    office.direct.run("CREATE USER IF NOT EXISTS reader@'127.0.0.1' IDENTIFIED BY 'pé@w'")
    office.direct.run(f"GRANT SELECT ON {office.direct.name}.* TO reader@'127.0.0.1'")
    store = new_store(f"mariadb://reader:p%C3%A9%40w@{office.url.partition('@')[2]}").imported(
        "--owner", "notes.author"
    )
    tables = yaml.safe_load((store.specs / "tables.yaml").read_text("utf-8"))["tables"]
    written = yaml.safe_load((HERE / "office.yaml").read_text("utf-8"))["tables"]
    written["notes"]["columns"]["secret"]["hidden"] = tables["notes"]["columns"]["secret"].setdefault("hidden", True)
    for name in ("notes", "comments", "visits"):
        assert tables[name]["columns"] == written[name]["columns"]
    assert (tables["comments"]["parent"], tables["titles"]["view"]) == ("note_id", True)
    assert store.verify().exit_code == 0, store.verify().output
    assert [row[0] for row in store.rows("list_notes", "ann", user_id="ann")] == ANNS


def test_verify_names_only_the_write_that_could_not_be_rolled_back(office):
    (finding,) = [line for line in office.verify().output.splitlines() if "refuses" in line]
    assert "forget_visits" in finding and "MyISAM" in finding
    assert "can't roll back" in office.call("forget_visits", "ann").message
    assert office.rows("visits", "ann") == [("0000-00-00", "2", {"a": [1, 0.5]})]


def test_no_collation_merges_two_callers(office):
    seen = {caller: sorted(ids(office.call("list_notes", caller))) for caller in ("ann", "ANN", "ánn", "Ann")}
    assert seen == {"ann": ANNS, "ANN": [3], "ánn": [4], "Ann": []}
    assert office.rows("list_members", "ann") == [(1, "ann"), (1, "bob")]
    assert office.rows("list_members", Principal("eve", {"roles": ["ADMIN", "x"]})) == []
    assert len(office.rows("list_members", Principal("eve", {"roles": ["x", "admin"]}))) == 3
    assert office.call("add_note", "ann ", title="Mine").code == "forbidden"
    assert office.call("add_comment", "ann", note_id=3).code == "not_found"
    assert office.call("delete_note", "ann", id=3).code == "not_found"
    with session(office) as handler:
        assert handler.scalars(sa.text("SELECT id FROM notes WHERE author = 'ANN' ORDER BY id")).all() == ANNS


def test_a_number_for_a_text_key_is_checked_as_the_text_that_it_becomes(office):
    office.direct.run("INSERT INTO comments (id, note_id) VALUES ('05', 1), ('5', 3)")
    vote = sa.text("INSERT INTO votes (comment) VALUES (:key)")
    with pytest.raises(NotFound), session(office) as handler:
        handler.execute(vote, {"key": 5})
    with session(office) as handler:
        handler.execute(vote, {"key": "05"})
    assert office.direct.run("SELECT * FROM votes") == [("05",)]


def test_an_owner_of_another_character_set_is_found_by_its_index(office):
    office.direct.run("INSERT INTO notes (author, title) VALUES " + ", ".join(f"('u{n}', '')" for n in range(500)))
    with session(office) as handler:

        def rows_read():
            with handler.guard.paused():
                return sum(int(n) for _, n in handler.execute(sa.text("SHOW SESSION STATUS LIKE 'Handler_read%'")))

        before = rows_read()
        assert handler.scalar(sa.text("SELECT count(score) FROM notes")) == 3
        assert rows_read() - before < 100


def test_declared_writes_return_their_rows(office):
    added = office.call("add_note", "ann", title="a\\'%s", price="0.10", above=1, done_at="2030-01-31T00:00:00Z")
    assert added == {
        **{"id": added["id"], "title": "a\\'%s", "pinned": False, "urgency": "low", "score": None, "price": 0.1},
        **{"done_at": "2030-01-31T05:45:00", "above": 1},
    }
    finished = office.call("finish_note", "ann", id=added["id"], title="New")
    assert (finished["title"], finished["pinned"]) == ("New", True) and finished["done_at"] != added["done_at"]
    assert office.call("finish_note", "ann", id=added["id"]).message == "It is pinned"
    assert len(office.call("add_comment", "ann", note_id=added["id"], text="Hi")["id"]) == 36
    assert office.call("delete_note", "ann", id=1)["price"] == Decimal("1234567890123456789012345678.91")
    assert sorted(ids(office.call("list_notes", "ann"))) == [6, 7]


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("add_note", {"title": "Middle"}, "Note with this title already exists"),
        ("add_note", {"title": "a", "above": 8}, "Note 8 not found"),
        ("add_note", {"title": "a", "price": 0.001}, "at most 2 digits after the point"),
        ("add_note", {"title": "a", "done_at": "2030-01-31T00:00:00.5"}, "at most 0 digits after the seconds"),
        ("delete_note", {"id": 6}, "still referred to by other users' rows"),
        ("add_member", {"team": 4, "name": "ann"}, "can't be written like this"),
        ("add_member", {"team": 2, "name": "eve"}, "can't be written like this"),
        ("move_member", {"by": 1, "name": "bob"}, "can't be written like this"),
    ],
)
def test_a_refused_write_says_why_and_changes_nothing(office, tool, arguments, message):
    before = everything(office)
    assert message in office.call(tool, "ann", **arguments).message
    assert everything(office) == before


def test_a_rule_may_read_the_table_that_is_written(office):
    assert office.rows("add_member", "ann", team=1, name="eve") == [(1, "guest")]
    office.direct.run("INSERT INTO Members VALUES (5, 'ann', 'admin')")
    assert office.rows("move_member", "ann", by=4, name="eve") == [(5,)]


def test_sql_is_read_and_typed_as_mysql_does(office):
    assert office.call("figures", "ann", ids=[1, 2, 3], least=5) == {
        **{"pinned": 0, "half": 3.5, "whole": 3, "ids": "1\t2", "amount": "0", "day": "2030-02-28"},
        **{"moment": "2030-01-31T05:00:00", "days": 2, "data": {"a": 1}, "sign": "100%s"},
    }
    assert office.call("figures", "ann", ids=[], least=5)["ids"] is None


def test_a_search_ignores_case_accents_and_a_typo_and_nulls_come_last(office):
    found = {
        text: ids(office.call("list_notes", "ann", text=text)) for text in ("CREME cafe", "strasse", "midle", ".*")
    }
    assert found == {"CREME cafe": [1], "strasse": [2], "midle": [7], ".*": []}
    assert ids(office.call("list_notes", "ann")) == [6, 1, 2, 7]


def test_pages_follow_floats_and_enums_as_they_sort(office):
    seen, cursor = [], {}
    for _ in ANNS:
        page = office.call("page_notes", "ann", limit=1, **cursor)
        seen, cursor = seen + ids(page["rows"]), {"cursor": page["next_cursor"]}
    assert (seen, cursor) == ([2, 1, 7, 6], {"cursor": None})


def test_pages_give_once_each_of_the_rows_that_a_collation_takes_for_equal(office):
    seen, cursor = [], {}
    for _ in range(4):
        page = office.call("page_users", "ann", limit=1, **cursor)
        seen, cursor = seen + [row["user"] for row in page["rows"]], {"cursor": page["next_cursor"]}
    assert (sorted(seen), cursor) == (["ANN", "ann", "ann ", "bob"], {"cursor": None})


def test_a_bundle_takes_only_the_driver_that_it_needs(generated_office, monkeypatch):
    project = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    extra = [f"{each}; extra == 'mysql'" for each in project["optional-dependencies"]["mysql"]]
    monkeypatch.setattr(metadata, "requires", lambda _: [*project["dependencies"], *extra])
    needed = " ".join(requirements(generated_office.project.packages(), UserCode()))
    assert "pymysql" in needed and "psycopg" not in needed


def test_a_handler_reaches_only_the_callers_rows(office):
    office.direct.run("UPDATE notes SET pinned = 1 WHERE id = 3")
    expected = {"titles": ["Objects"], "texts": ["50% \\ 'new'", "mine"]}
    assert office.call("through_objects", "ann", title="Objects") == expected


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id FROM notes /*! UNION SELECT id FROM notes */",
        "SELECT id FROM notes /*M! UNION SELECT id FROM notes */",
        "SELECT id FROM notes WHERE id = 1 || TRUE",
        "SELECT id FROM notes WHERE id > 1 --/**/1",
        "SELECT 'a\\' FROM visits WHERE '' <> ', id FROM notes -- '",
        "SELECT @kept := title FROM notes",
        "SELECT id FROM notes INTO OUTFILE 'rows'",
        "SELECT load_file('rows')",
        "SELECT normalize(title) FROM notes",
        "SELECT n.id FROM visits STRAIGHT_JOIN notes AS n",
        "SELECT id FROM NOTES",
        "SELECT table_name FROM information_schema.tables",
        "SELECT title FROM titles",
        "SELECT id FROM notes WHERE id AND returning OR TRUE",
        "REPLACE INTO notes (id, title) VALUES (3, 'x')",
        "INSERT INTO notes (id, title) VALUES (3, 'x') ON DUPLICATE KEY UPDATE title = 'x'",
        "INSERT IGNORE INTO comments (note_id) VALUES (3)",
        "INSERT notes (author, title) VALUES ('bob', 'x')",
        "INSERT INTO notes SET author = 'bob', title = 'x'",
        "INSERT INTO notes (notes.author, title) VALUES ('bob', 'x')",
        "INSERT INTO notes (author, title) VALUE ('bob', 'x')",
        "UPDATE IGNORE comments SET note_id = 3",
        "UPDATE notes SET notes.author = 'bob'",
        "UPDATE notes SET authör = 'bob'",
        "UPDATE notes SET _rowid = 9",
        "UPDATE visits, notes SET title = 'x'",
        "UPDATE visits JOIN notes SET title = 'x'",
        "UPDATE notes SET score = 8, above = score",
        "DELETE notes FROM notes",
        "DELETE FROM notes USING notes, visits",
        "HANDLER notes OPEN",
    ],
)
def test_what_the_policy_could_misread_is_refused(generated_office, sql):
    with pytest.raises(UnscopedStatement), session(generated_office) as handler:
        handler.connection().exec_driver_sql(sql)


def test_half_a_write_is_never_committed(office):
    before = everything(office)
    with pytest.raises(ToolError), session(office) as handler, pytest.raises(sa.exc.IntegrityError):
        handler.execute(sa.text("INSERT INTO notes (title) VALUES ('One'), ('Middle') RETURNING id"))
    with pytest.raises(Forbidden), session(office) as handler:
        handler.execute(sa.text("UPDATE notes SET author = 'ANN'"))
    assert everything(office) == before


def test_a_setting_that_a_handler_changes_reaches_no_other_call(office):
    with session(office) as handler:
        handler.info[ALL_ROWS] = True
        handler.execute(sa.text("SET SESSION sql_mode = 'ANSI_QUOTES'"))
    with session(office) as handler:
        assert handler.scalar(sa.text('SELECT "title" FROM notes LIMIT 1')) == "title"


def test_a_models_query_sees_only_the_callers_rows(office):
    asked = office.call(
        "ask", "ann", sql="SELECT id, price, id FROM notes WHERE author = 'ANN' ORDER BY 1 DESC LIMIT 9"
    )
    assert asked == {
        "rows": [{"id": 7, "price": None, "id_2": 7}, {"id": 6, "price": 0.1, "id_2": 6}],
        "truncated": True,
    }
    # This would overflow on the row of another's.
    assert office.rows("ask", "ann", sql="SELECT count(*) FROM notes WHERE exp(1000 * (id = 3)) AND id > 2") == [(2,)]
    assert office.rows("ask", "ann", sql=f"SELECT count(*) FROM {office.direct.name}.notes") == [(len(ANNS),)]
    joined = "SELECT group_concat(CAST(id AS SIGNED) ORDER BY id SEPARATOR '+') FROM notes"
    assert office.rows("ask", "ann", sql=joined) == [("1+2+6+7",)]
    for sql in (
        "SELECT secret FROM notes",
        "SELECT title FROM mysql.notes",
        "SELECT sleep(1)",
        "SELECT @@version",
        "SELECT 1 FROM notes LOCK IN SHARE MODE",
    ):
        assert office.call("ask", "ann", sql=sql).code == "invalid_input"


def test_a_slow_or_cancelled_statement_is_stopped_on_the_server(office):
    assert office.call("slow", "ann", seconds=30).code == "timeout"

    async def cancel():
        async with asyncio.timeout(0.5), office.registry.toolset.database.session("ann", write=True) as handler:
            await handler.exec(sa.text("UPDATE notes SET title = concat(id, sleep(30))"))

    before = everything(office)
    with pytest.raises(TimeoutError):
        office.loop.run(cancel())
    running = "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE '%slee' 'p(30%'"
    deadline = time.monotonic() + 20
    while office.direct.run(running):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert everything(office) == before


def test_a_call_survives_the_loss_of_an_idle_connection(office):
    assert office.rows("visits", "ann")
    others = "SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND id <> connection_id()"
    for (number,) in office.direct.run(others):
        office.direct.run(f"KILL {number}")
    assert office.call("add_note", "ann", title="After")["title"] == "After"


@pytest.mark.parametrize("mode", ["disabled", "required", "verify_identity"])
def test_the_url_decides_on_tls(generated_office, mode):
    """MySQL makes itself a certificate that nobody vouches for, and this MariaDB may have none."""
    try:
        link = engines.for_url(f"{generated_office.url}?ssl-mode={mode}", external=True).connect()
    except Exception as error:
        assert mode != "disabled" and "SSL" in engines.diagnose(error).message
    else:
        cipher = link.send("SHOW SESSION STATUS LIKE 'Ssl_cipher'").texts[0][1]
        link.close()
        assert (mode, bool(cipher)) in [("disabled", False), ("required", True)]


def test_a_set_up_that_cannot_work_says_what_to_do(monkeypatch):
    with pytest.raises(SpecError, match="can't create tables in mysql; add `external: true`"):
        lower(load_text("spec: 1\nname: a\ndatabase: {dialect: mysql}\n", "a.yaml"))
    with pytest.raises(SetupError, match="takes only timeout, pool_size, ssl-mode"):
        engines.for_url("mysql://127.0.0.1/a?sslmode=require")
    monkeypatch.setattr(engines.part("mysql", "connections"), "find_spec", lambda _: None)
    with pytest.raises(SetupError, match=r"pip install 'toolspec\[mysql\]'"):
        engines.for_url("mysql://127.0.0.1/a")


def test_a_result_is_read_as_the_driver_itself_reads_it(office):
    """The lengths lie on both sides of each size of a length, of a read from the socket, and of a packet."""
    lengths = [0, 1, 250, 251, 252, 65_500, 65_535, 65_536, 70_000, *range(240, 640)]
    rows = [f"SELECT repeat('x', {n}), NULL, {n}, 1.5, 'é', x'fffe', DATE '2031-03-09'" for n in lengths]
    longest = "SELECT repeat('x', 9000000), repeat('y', 9000000), 1"
    with closing(office.registry.toolset.database.pool.engine.connect()) as link:
        for sql in (" UNION ALL ".join(rows), longest, "SELECT * FROM notes WHERE FALSE", "SELECT * FROM notes"):
            assert list(link.send(sql, as_objects=True).rows) == office.direct.run(sql)


def test_a_row_whose_number_a_trigger_gives_is_the_one_returned(office):
    assert office.call("add_note", "bob", title="Numbered by the table")["title"] == "Numbered by the table"
    office.direct.run("CREATE TRIGGER numbering BEFORE INSERT ON notes FOR EACH ROW SET NEW.id = 900000")
    try:
        added = office.call("add_note", "ann", title="Numbered by a trigger")
    finally:
        office.direct.run("DROP TRIGGER numbering")
    assert (added["id"], added["title"]) == (900000, "Numbered by a trigger")


@pytest.mark.parametrize(
    ("condition", "wanted"),
    [
        ("author = :1 AND id = :2", [2]),
        ("notes.id = :2 AND author = :1 AND score > 0", [2]),
        ("author = :1 AND id = :3", []),
        ("id = :2 OR id = :3", [2, 8]),
        ("author = :1 AND id = :2 + 4", [6]),
        ("author = :1 AND NOT id = :2 AND id < 3", [1]),
        ("id BETWEEN 0 AND id = :2", []),
        ("id < 3 AND CASE WHEN TRUE AND id = :2 AND TRUE THEN FALSE ELSE TRUE END", [1]),
    ],
)
@pytest.mark.parametrize("title", ["title", "concat(title, '!')"])
def test_an_update_returns_the_rows_that_it_reached_and_no_other(office, condition, wanted, title):
    sql = f"UPDATE notes SET title = {title} WHERE {condition} RETURNING id, title"
    with closing(office.registry.toolset.database.pool.engine.connect()) as link:
        rows = link.run(Query(sql, ["ann", 2, 8], {"id": "integer", "title": "string"}), Begin(write=True)).rows
        link.commit()
    stored = dict(office.direct.run("SELECT id, title FROM notes"))
    assert rows == [{"id": each, "title": stored[each]} for each in wanted]
    assert [each for each in stored if stored[each].endswith("!")] == ([] if title == "title" else wanted)


def test_a_handler_cannot_send_two_statements_on_a_connection_that_a_declared_body_has_used(office):
    assert office.call("add_note", "ann", title="First")["title"] == "First"
    before = everything(office)
    with pytest.raises((ToolError, sa.exc.ProgrammingError)), session(office) as handler:
        handler.info[ALL_ROWS] = True
        handler.execute(sa.text("SELECT @@version; DELETE FROM Members"))
    assert everything(office) == before

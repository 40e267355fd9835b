"""What a database does by itself stays within the rules: cascades, defaults, triggers and REPLACE."""

import json
import random
import sqlite3
from contextlib import closing, contextmanager, suppress

import pytest
import sqlalchemy as sa

from codegen.analysis.tables import check_tables
from codegen.runtime import Conflict, Forbidden, NotFound
from codegen.runtime.db.database import Database
from codegen.runtime.db.guard import UnscopedStatement
from codegen.runtime.db.policy.confining import confine
from codegen.runtime.db.schema import Catalog
from codegen.runtime.db.verifying import verify
from codegen.spec.loading import load_text

KEY, TEXT = {"type": "integer", "key": True}, {"type": "string"}
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def catalog_of(tables, dialect):
    spec = {
        "spec": 1,
        "name": "app",
        "caller": {},
        "database": {"dialect": dialect, "external": True},
        "tables": tables,
    }
    source = load_text(json.dumps(spec), "app.yaml")
    checked = check_tables(source)
    assert source.problems.found == []
    return Catalog(checked.values(), dialect=dialect)


class App:
    def __init__(self, database):
        self.database = database

    def run(self, *statements):
        with self.database.engine.begin() as connection:
            results = [connection.exec_driver_sql(each) for each in statements]
            return results[-1].all() if results[-1].returns_rows else None

    def as_ann(self, sql):
        with self.database.sync_session("ann", write=True) as session:
            return session.exec(sa.text(sql)).rowcount


@contextmanager
def app(url, tables, *script):
    if url.startswith("sqlite"):
        sqlite3.connect(url.removeprefix("sqlite:///")).close()
    metadata = sa.MetaData(info={"catalog": catalog_of(tables, url.partition(":")[0])})
    with closing(Database(url, "app", metadata, external=True)) as database:
        App(database).run(*script)
        yield App(database)


def reference(table, action="cascade", **more):
    return {"references": table, "nullable": True, "on_delete": action, **more}


def test_a_delete_is_refused_exactly_when_its_cascade_would_change_anothers_row(database_url):
    """The oracle is the database's own cascade, run with no rule and then taken back."""
    tables = {
        "folders": {"shared": True, "columns": {"id": KEY, "a": reference("folders")}},
        "posts": {"access": {"read": True, "delete": True}, "columns": {"id": KEY, "a": reference("folders")}},
        "comments": {
            "owner": "author",
            "columns": {"id": KEY, "a": reference("posts"), "b": reference("comments"), "c": reference("comments")},
        },
        "pins": {"owner": "author", "columns": {"id": KEY, "a": reference("comments", "set_null")}},
    }
    script, draw, outcomes = [], random.Random(1), []
    for name, table in tables.items():
        keys = [(column, each) for column, each in table["columns"].items() if column != "id"]
        actions = (
            f"{c} integer REFERENCES {k['references']} ON DELETE {k['on_delete'].replace('_', ' ')}" for c, k in keys
        )
        script.append(f"CREATE TABLE {name} (id integer PRIMARY KEY, author text, {', '.join(actions)})")
        table["columns"]["author"] = TEXT
        for key in range(1, 25):
            targets = [draw.choice(["NULL", max(key - draw.randint(1, 4), 1)]) for _ in keys]
            author = "bob" if draw.random() < 0.12 else "ann"
            script.append(f"INSERT INTO {name} VALUES ({key}, '{author}', {', '.join(map(str, targets))})")
    others = "SELECT id, a FROM comments WHERE author = 'bob' UNION ALL SELECT id, a FROM pins WHERE author = 'bob'"
    with app(database_url, tables, *script) as db:
        before = sorted(db.run(others), key=repr)
        for name in ("folders", "posts", "comments"):
            for (key,) in db.run(f"SELECT id FROM {name} WHERE author = 'ann'"):
                sql = f"DELETE FROM {name} WHERE id = {key}"
                with db.database.engine.connect() as connection:
                    connection.exec_driver_sql(sql)
                    is_harmless = sorted(connection.exec_driver_sql(others), key=repr) == before
                with (
                    pytest.raises(KeyError if is_harmless else Conflict),
                    db.database.sync_session("ann", write=True) as s,
                ):
                    s.exec(sa.text(sql))
                    raise KeyError
                outcomes.append(is_harmless)
    assert min(outcomes.count(True), outcomes.count(False)) > 10


def test_a_circle_of_tables_and_a_changed_key_stop_at_anothers_row(database_url):
    tables = {
        "a": {"owner": "author", "columns": {"id": KEY, "author": TEXT, "b": reference("b")}},
        "b": {"shared": True, "columns": {"id": KEY, "a": reference("a")}},
        "c": {
            "owner": "author",
            "columns": {"id": KEY, "author": TEXT, "a": reference("a", "restrict", on_update="cascade")},
        },
    }
    script = [
        "CREATE TABLE a (id integer PRIMARY KEY, author text, b integer)",
        "CREATE TABLE b (id integer PRIMARY KEY, a integer)",
        "CREATE TABLE c (id integer PRIMARY KEY, author text, a integer REFERENCES a ON UPDATE CASCADE)",
        "INSERT INTO a VALUES (1, 'ann', NULL), (2, 'ann', 1), (3, 'ann', 2), (4, 'bob', 3), (5, 'ann', NULL)",
        "INSERT INTO b VALUES (1, 1), (2, 2), (3, 3)",
        "INSERT INTO c VALUES (1, 'bob', 1), (2, 'ann', 2)",
    ]
    with app(database_url, tables, *script) as db:
        for sql in ("DELETE FROM a WHERE id = 1", "UPDATE a SET id = 11 WHERE id = 1"):
            with pytest.raises(Conflict, match="other users"):
                db.as_ann(sql)
        assert db.as_ann("UPDATE a SET id = CASE id WHEN 2 THEN 12 ELSE id END") == 4
        assert db.as_ann("DELETE FROM a WHERE id = 5") == 1


def test_a_default_is_checked_as_it_is_stored(database_url):
    columns = {"id": KEY, "state": {**TEXT, "has_default": True}, "list": {"references": "lists", "has_default": True}}
    tables = {
        "lists": {"owner": "author", "columns": {"id": KEY, "author": TEXT}},
        "items": {"access": {"read": True, "insert": "state = 'draft'"}, "columns": columns},
    }
    script = [
        "CREATE TABLE lists (id integer PRIMARY KEY, author text)",
        "CREATE TABLE items (id integer PRIMARY KEY, state text DEFAULT 'live', list integer DEFAULT 2)",
        "INSERT INTO lists VALUES (1, 'ann'), (2, 'bob')",
    ]
    with app(database_url, tables, *script) as db:
        with pytest.raises(Forbidden):
            db.as_ann("INSERT INTO items (id, list) VALUES (1, 1)")
        with pytest.raises(NotFound):
            db.as_ann("INSERT INTO items (id, state) VALUES (1, 'draft')")
        assert db.as_ann("INSERT INTO items (id, state, list) VALUES (1, 'draft', 1), (2, 'draft', 1)") == 2


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_row_is_checked_after_its_trigger(database_url):
    columns = {"id": KEY, "author": {**TEXT, "nullable": True}}
    script = [
        "CREATE TABLE notes (id integer PRIMARY KEY, author text)",
        "CREATE FUNCTION sign() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN NEW.author = CASE WHEN NEW.id < 5 THEN 'ann' ELSE 'bob' END; RETURN NEW; END $$",
        "CREATE TRIGGER signing BEFORE INSERT OR UPDATE ON notes FOR EACH ROW EXECUTE FUNCTION sign()",
    ]
    access = {"read": True, "write": "author = :caller.id"}
    with app(database_url, {"notes": {"access": access, "columns": columns}}, *script) as db:
        assert db.as_ann("INSERT INTO notes (id) VALUES (1)") == 1
        for sql in ("INSERT INTO notes (id, author) VALUES (5, 'ann')", "UPDATE notes SET id = 5"):
            with pytest.raises(Forbidden):
                db.as_ann(sql)


@on_sqlite
def test_a_definition_that_replaces_gives_a_conflict(database_url):
    tables = {"devices": {"owner": "user", "columns": {"id": KEY, "user": TEXT, "serial": TEXT}}}
    script = [
        "CREATE TABLE devices (id INTEGER PRIMARY KEY on conflict replace, user TEXT,"
        "serial TEXT UNIQUE ON CONFLICT REPLACE)",
        "INSERT INTO devices VALUES (1, 'ann', 'a'), (2, 'bob', 'b')",
    ]
    with app(database_url, tables, *script) as db:
        for sql in (
            "INSERT INTO devices (serial) VALUES ('b')",
            "INSERT INTO devices (id, serial) VALUES (2, 'c')",
            "INSERT INTO devices (id, serial) VALUES (3, 'b') ON CONFLICT (id) DO NOTHING",
            "UPDATE devices SET serial = 'b'",
        ):
            with pytest.raises(Conflict):
                db.as_ann(sql)
        assert db.run("SELECT user FROM devices") == [("ann",), ("bob",)]


@pytest.mark.parametrize(
    "rules", [{"parent": "list"}, {"access": dict.fromkeys(("read", "write"), "can_read(lists, list)")}]
)
@pytest.mark.parametrize(
    ("sql", "many"),
    [
        ("SELECT * FROM items WHERE id = 1", "ann"),
        ("SELECT * FROM items a JOIN items b ON b.id = a.id + 1 WHERE a.id IN (1, 2) AND a.list > 0", "ann"),
        ("UPDATE items SET list = 1 WHERE id = 1", "ann"),
        ("DELETE FROM items WHERE id = 2 AND list = 2", "ann"),
        ("SELECT count(*) FROM items", "bob"),
        ("SELECT count(*) FROM lists JOIN items ON items.list = lists.id", "bob"),
    ],
)
def test_on_sqlite_a_statement_takes_no_more_steps_among_many_parents(rules, sql, many):
    """The many are the caller's where a child is found by its key, and another's where all the caller's are read."""
    tables = {
        "lists": {"owner": "author", "columns": {"id": KEY, "author": TEXT}},
        "items": {**rules, "columns": {"id": KEY, "list": {"references": "lists"}}},
    }
    confined = confine(sql, catalog_of(tables, "sqlite"))

    def steps(count):
        with closing(sqlite3.connect(":memory:")) as db:
            db.executescript(
                "CREATE TABLE lists (id INTEGER PRIMARY KEY, author TEXT); CREATE INDEX a ON lists (author);"
                "CREATE TABLE items (id INTEGER PRIMARY KEY, list INTEGER); CREATE INDEX b ON items (list)"
            )
            db.executemany("INSERT INTO lists VALUES (?, ?)", [(n, many if n > 3 else "ann") for n in range(1, count)])
            db.execute("INSERT INTO items SELECT id, id FROM lists")
            taken = []
            db.set_progress_handler(lambda: taken.append(1), 1)
            db.execute(confined.sql, dict.fromkeys(confined.callers, "ann")).fetchall()
            return len(taken)

    assert steps(1000) == steps(10)


@on_sqlite
def test_a_trigger_keeps_its_own_way_with_conflicts(database_url):
    script = [
        "CREATE TABLE notes (id INTEGER PRIMARY KEY, user TEXT)",
        "CREATE TABLE writers (user TEXT UNIQUE)",
        "CREATE TRIGGER noting AFTER INSERT ON notes BEGIN INSERT OR IGNORE INTO writers VALUES (new.user); END",
    ]
    with app(database_url, {"notes": {"owner": "user", "columns": {"id": KEY, "user": TEXT}}}, *script) as db:
        assert db.as_ann("INSERT INTO notes (id) VALUES (1), (2)") == 2


def test_verify_names_a_shared_view_of_what_the_rules_keep_back(build, database_url):
    spec = """
        spec: 1
        name: app
        caller: {}
        database: {dialect: DIALECT, external: true}
        tables:
          notes:
            owner: author
            columns: {id: &key {type: integer, sql_type: integer, key: true}, author: &text {type: string}}
          users: {shared: true, columns: {id: *key, token: {type: string, hidden: true}}}
          direct: {view: true, shared: true, columns: {id: *key}}
          indirect: {view: true, access: {read: true}, columns: {id: *key}}
          tokens: {view: true, shared: true, columns: {id: *key, secret: *text}}
          mine: {view: true, owner: author, columns: {id: *key, author: *text}}
          ids: {view: true, shared: true, columns: {id: *key}}
        tools:
          list_ids: {description: The ids., list: {table: ids}}
    """
    script = [
        "CREATE TABLE notes (id integer PRIMARY KEY, author text NOT NULL)",
        "CREATE TABLE users (id integer PRIMARY KEY, token text NOT NULL)",
        'CREATE VIEW direct AS SELECT n.id FROM users JOIN "notes" n ON TRUE',
        "CREATE VIEW undeclared AS SELECT id FROM notes",
        "CREATE VIEW indirect AS SELECT id FROM undeclared",
        "CREATE VIEW tokens AS SELECT id, token AS secret FROM users",
        "CREATE VIEW mine AS SELECT id, author FROM notes",
        "CREATE VIEW ids AS SELECT id FROM users",
    ]
    with app(database_url, {}, *script):
        package = build(spec.replace("DIALECT", database_url.partition(":")[0])).use_database(database_url)
        found = [each.text.partition(";")[0] for each in verify(package.toolset.toolset) if "this view" in each.text]
    assert found == [
        "direct: this view shows every caller the rows of notes",
        "indirect: this view shows every caller the rows of notes",
        "tokens: this view shows every caller the hidden column users.token",
    ]


UPSERT = "INSERT INTO crew (id, role, n) VALUES ({}) ON CONFLICT (id) DO UPDATE SET {}"
HAS_A_HEAD = "EXISTS (SELECT 1 FROM crew AS head WHERE head.id = 1)"


def crew(rule, **more):
    columns = {"id": KEY | {"has_default": True}, "role": TEXT | {"has_default": True}, "n": {"type": "integer"}}
    return {"crew": {"access": {"read": True, "write": rule}, "columns": columns | more}}


@on_sqlite
@pytest.mark.parametrize("rule", ["role <> 'admin'", f"role <> 'admin' AND {HAS_A_HEAD}"])
@pytest.mark.parametrize(
    "write",
    [
        UPSERT.format("2, '{0}', 0", "n = 1"),
        UPSERT.format("1, 'cook', 0", "role = '{0}'"),
        "UPDATE crew SET role = '{0}'",
        "INSERT INTO crew (role, n) VALUES ('{0}', 0), ('cook', 0)",
    ],
)
def test_a_check_compares_as_the_columns_collation_does(database_url, rule, write):
    create = "CREATE TABLE crew (id integer PRIMARY KEY, role text COLLATE NOCASE DEFAULT 'cook', n integer)"
    with app(database_url, crew(rule), create, "INSERT INTO crew VALUES (1, 'cook', 0)") as db:
        with pytest.raises(Forbidden):
            db.as_ann(write.format("ADMIN"))
        assert db.as_ann(write.format("mate")) > 0


@pytest.mark.parametrize("write", [UPSERT.format("1, 'cook', 0", "n = {0}"), "UPDATE crew SET n = {0}"])
def test_a_generated_column_is_checked_as_stored_or_the_write_is_refused(database_url, write):
    tables = crew(True, pay={"type": "integer", "has_default": True, "computed": True})
    tables["crew"]["access"]["update"] = f"pay < 100 AND {HAS_A_HEAD}"
    create = "CREATE TABLE crew (id integer PRIMARY KEY, role text, n integer, {})"
    create = create.format("pay integer GENERATED ALWAYS AS (n * 10) STORED")
    with app(database_url, tables, create, "INSERT INTO crew (id, role, n) VALUES (1, 'cook', 0)") as db:
        is_sqlite = database_url.startswith("sqlite")
        with pytest.raises(UnscopedStatement if is_sqlite else Forbidden):
            db.as_ann(write.format(50))
        assert is_sqlite or db.as_ann(write.format(5)) == 1


@pytest.mark.parametrize(("default", "is_let_in"), [("cook", True), ("admin", False)])
def test_a_rule_that_reads_its_own_table_sees_a_default_but_not_the_new_row(database_url, default, is_let_in):
    tables = crew("role = 'cook' AND n IN (SELECT n FROM crew)")
    create = f"CREATE TABLE crew (id integer PRIMARY KEY, role text DEFAULT '{default}', n integer)"
    with app(database_url, tables, create, "INSERT INTO crew VALUES (1, 'cook', 7)") as db:
        for key, n in ((2, 7), (3, 8)):
            with suppress(Forbidden):
                db.as_ann(f"INSERT INTO crew (id, n) VALUES ({key}, {n})")
        assert db.run("SELECT id FROM crew ORDER BY id") == [(1,), (2,)][: 1 + is_let_in]

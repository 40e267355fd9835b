"""`import --database`, its refresh, and `verify`."""

import sqlite3
from contextlib import closing

import psycopg
import pytest
import yaml
from sqlalchemy import make_url

from codegen.runtime.testing.postgres import free_port

SHOP = """
    CREATE TABLE Customer (Id INTEGER PRIMARY KEY, Name NVARCHAR(40) NOT NULL, ApiKey TEXT, Vip BOOLEAN, Photo BLOB);
    CREATE TABLE [Order Line] (
        Id INTEGER PRIMARY KEY, CustomerId INT NOT NULL REFERENCES customer ON DELETE CASCADE, "a.b" DATETIME,
        Total NUMERIC(10, 2), Quantity INTEGER, Anything
    );
    CREATE TABLE Review (Id INTEGER PRIMARY KEY, CustomerId INT REFERENCES Customer (id));
    CREATE TABLE "商品" ("名前" TEXT, class TEXT, customerid INT);
    CREATE VIEW Names AS SELECT Name FROM Customer;
    INSERT INTO Customer VALUES (1, 'Ann', 'k', 1, x'00ff'), (2, 'Ben', 'k', 0, NULL);
    INSERT INTO [Order Line] VALUES (1, 1, '2031-03-09 09:00:00', 3, '', 1.5), (2, 2, NULL, 0.1, 2, 'x');
"""


def change(store, script):
    with closing(sqlite3.connect(store.file)) as connection:
        connection.executescript(script)


def tables_of(store):
    return yaml.safe_load((store.specs / "tables.yaml").read_text("utf-8"))["tables"]


def files_of(store):
    return {path: path.read_bytes() for path in store.folder.rglob("*") if path.is_file()}


@pytest.fixture
def shop(new_store, tmp_path):
    store = new_store(f"sqlite:///{tmp_path / 'shop.db'}")
    store.file = tmp_path / "shop.db"
    change(store, SHOP)
    return store


def test_a_sqlite_file_is_imported_served_and_left_as_it_was(shop):
    before = shop.file.read_bytes()
    said = shop.run_import("--owner", "customer.id").output
    assert "Closed, with a proposed rule: Review, 商品" in said
    assert "that are kept back: Names" in said
    assert "no tool returns them: Customer.ApiKey" in said
    assert "not of their type: Order Line.Quantity" in said
    assert "tables.yaml says why each table is closed" in said
    assert shop.call("get_customer") == {"Id": 1, "Name": "Ann", "Vip": True, "Photo": "AP8="}
    assert shop.rows("list_order_line") == [(1, 1, "2031-03-09T09:00:00", 3, "", 1.5)]
    assert shop.verify().output == (
        "note: Order Line: no index starts with CustomerId, so each caller's query reads every caller's rows\n"
        "The database is in line with the spec.\n"
    )
    assert (shop.file.read_bytes(), list(shop.file.parent.iterdir())) == (before, [shop.file])
    assert not any(str(shop.file).encode() in content for content in files_of(shop).values())


def test_a_refresh_follows_the_database_and_keeps_the_persons_work(shop):
    shop.imported("--owner", "Customer.Id", "--exclude", "商品", "--shared", "Review")
    shop.edit("tables.yaml", "    access: {read: true}", "    description: Mine.\n    owner: CustomerId")
    shop.edit("starters.yaml", "Fetch one row of Review", "# Mine\n      Look up a review")
    shop.write("mine.yaml", "tools: {mine: {description: Mine., sql: SELECT Name FROM Customer}}")
    change(shop, "ALTER TABLE Customer DROP Vip; ALTER TABLE Customer ADD City TEXT; CREATE TABLE Tag (Name TEXT)")
    tables = tables_of(shop.imported("--shared", "Tag"))
    assert list(tables) == ["Customer", "Names", "Order Line", "Review", "Tag"]
    assert (tables["Review"]["description"], tables["Review"]["owner"]) == ("Mine.", "CustomerId")
    assert list(shop.call("get_customer")) == ["Id", "Name", "Photo", "City"]
    assert shop.schema("get_review")["description"].startswith("Look up a review")
    assert (shop.rows("mine", 2), shop.rows("list_tag")) == ([("Ben",)], [])
    settled = {path: content for path, content in files_of(shop).items() if path.suffix == ".yaml"}
    assert settled.items() <= files_of(shop.imported()).items()


def test_an_owner_that_is_named_later_reaches_the_tables_below_it(shop):
    tables = tables_of(shop.imported().imported("--owner", "Customer.Id"))
    assert (tables["Order Line"]["parent"], "shared" in tables["Names"]) == ("CustomerId", False)
    assert len(shop.rows("list_order_line", 2)) == 1
    assert "list_names" not in [tool.tool_name for tool in shop.registry]


def test_a_table_whose_owner_is_excluded_is_not_shared(shop):
    tables = tables_of(shop.imported("--owner", "Customer.Id", "--exclude", "Customer", "--shared", "商品"))
    assert not tables["Order Line"].keys() & {"shared", "parent", "owner", "access"}


def test_a_dropped_column_is_a_clear_error_everywhere_and_nothing_is_written(shop):
    shop.write("mine.yaml", "tools:\n  vips: {description: Mine., sql: SELECT Vip FROM Customer}")
    before = files_of(shop.imported("--force"))
    change(shop, "ALTER TABLE Customer DROP Vip; ALTER TABLE Review ADD Stars INT")
    assert "unknown column `Vip`" in str(shop.run_import().exception)
    assert files_of(shop) == before
    assert "no such column: Customer.Vip; `verify` compares" in shop.call("vips").message
    done = shop.verify()
    assert done.exit_code == 1
    assert "Customer.Vip: the database has no such column" in done.output
    assert "Review.Stars: the spec lacks this column" in done.output
    assert "vips: the database refuses its SQL: no such column: Customer.Vip" in done.output


def test_check_names_what_has_changed_and_an_import_keeps_the_comments(shop):
    tables = shop.imported("--force").specs / "tables.yaml"
    tables.write_text(tables.read_text().replace("  Review:\n", "  # Mine.\n  Review:  # Why.\n"))
    assert shop.run_import("--check").exit_code == 0
    change(shop, "ALTER TABLE Review ADD Stars INT")
    before, checked = files_of(shop), shop.run_import("--check")
    assert (checked.exit_code, files_of(shop)) == (1, before)
    assert "changes the table Review: columns.Stars" in checked.output
    assert "changes the tool list_review" in shop.run_import().output
    assert "  # Mine.\n  Review:  # Why.\n" in tables.read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--owner", "Customer.Idd"], "did you mean `Customer.Id`?"),
        (["--include", "nothing*"], "matches nothing"),
        (["--owner", "Customer.Id", "--shared", "nothing*"], "matches no table"),
        (["--row-security", "authenticated"], "sqlite has none"),
        (["--setting", "app.org=$caller.org"], "goes with --row-security"),
        (["--owner", "Customer.Photo", "--owner", "Customer.Id"], "a table has one owner"),
    ],
)
def test_a_wrong_flag_writes_nothing(shop, flags, message):
    assert message in str(shop.run_import(*flags).exception)
    assert files_of(shop) == {}


def test_a_wrong_url_or_login_is_a_clear_error_without_the_password(new_store, library, tmp_path):
    store, url = new_store(library.url), make_url(library.url).set(password="hunter2")
    (tmp_path / "text.db").write_text("This is no database, though it is long enough to have a header.")
    wrong = {
        url.render_as_string(hide_password=False): "refused the login",
        url.set(port=free_port()).render_as_string(hide_password=False): "no server listens",
        f"{library.url}_hunter2": "no such database",
        "postgresql://me:hunter2@x@127.0.0.1/db": "must be written as %40",
        "postgresql//me:hunter2@127.0.0.1/db": "--database is not a URL",
        f"sqlite:///{tmp_path / 'absent.db'}": "there is no such file",
        f"sqlite:///{tmp_path / 'text.db'}": "not a SQLite database",
    }
    for text, message in wrong.items():
        error = str(store.run_import(url=text).exception)
        assert message in error
        assert "hunter2" not in error
    assert (files_of(store), (tmp_path / "absent.db").exists()) == ({}, False)


def test_partitions_privileges_and_each_difference_on_postgresql(new_store, new_database):
    admin = new_database("""
        CREATE TYPE size AS ENUM ('s', 'm');
        CREATE TABLE users (id uuid PRIMARY KEY, hidden text, size size NOT NULL, age integer, name text NOT NULL);
        CREATE TABLE payments (user_id uuid NOT NULL, day date) PARTITION BY RANGE (day);
        CREATE TABLE payments_2031 PARTITION OF payments DEFAULT;
        ALTER TABLE payments_2031 ADD FOREIGN KEY (user_id) REFERENCES users;
        CREATE TABLE unseen (id integer);
        CREATE ROLE importer LOGIN PASSWORD 'pw';
        GRANT SELECT (id, size, age, name) ON users TO importer;
        GRANT SELECT ON payments, payments_2031 TO importer;
    """)
    url = make_url(admin).set(username="importer", password="pw").render_as_string(hide_password=False)
    store = new_store(url).imported("--owner", "users.id")
    tables = tables_of(store)
    assert {name: table.get("parent") for name, table in tables.items()} == {
        "payments": "user_id",
        "payments_2031": "user_id",
        "users": None,
    }
    assert list(tables["users"]["columns"]) == ["id", "size", "age", "name"]
    assert store.verify().exit_code == 0
    with psycopg.connect(admin, autocommit=True) as connection:
        connection.execute("""
            ALTER TYPE size ADD VALUE 'l';
            ALTER TABLE users ALTER age TYPE text, ALTER name DROP NOT NULL, ADD UNIQUE (name);
            DROP TABLE payments;
        """)
    done = store.verify()
    assert done.exit_code == 1
    for line in (
        "payments: the database has no such table",
        "users.size: its values are s, m in the spec, and s, m, l in the database",
        "users.age: it is integer in the spec, and text in the database",
        "users.name: it is nullable in the database, but not in the spec",
        "users: (name) is unique in the database, but not in the spec",
        'list_payments: the database refuses its SQL: relation "payments" does not exist',
    ):
        assert line in done.output

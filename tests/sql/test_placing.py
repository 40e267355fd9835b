"""An import closes what it can't place, proposes rules, and keeps a spec's choices. `verify` names what leaks."""

import sqlite3
from contextlib import closing

import pytest
import yaml

from codegen.importing import install
from codegen.importing.database.secret_columns import looks_secret

APP = """
    CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT NOT NULL, refresh_token TEXT);
    CREATE TABLE "Team" (id INTEGER PRIMARY KEY, name TEXT);
    CREATE TABLE "TeamMember" ("teamId" INT NOT NULL REFERENCES "Team", "userId" INT NOT NULL, role TEXT);
    CREATE TABLE sites (id INTEGER PRIMARY KEY, user_id INT, team_id INT, deleted_at DATETIME);
    CREATE TABLE visits (id INTEGER PRIMARY KEY, site_id INT NOT NULL);
    CREATE TABLE messages (
        id INTEGER PRIMARY KEY, sender INT NOT NULL REFERENCES users, receiver INT NOT NULL REFERENCES users
    );
    CREATE TABLE drafts (id INTEGER PRIMARY KEY, writer INT REFERENCES users);
    CREATE TABLE notes (id INTEGER PRIMARY KEY, user_id INT NOT NULL REFERENCES users, body TEXT);
    CREATE TABLE countries (code TEXT PRIMARY KEY, api_key TEXT);
    CREATE VIRTUAL TABLE note_words USING fts5(body, content='notes', content_rowid='id');
    CREATE VIRTUAL TABLE finder USING fts5(body);
    CREATE TRIGGER feed AFTER INSERT ON notes BEGIN INSERT INTO finder VALUES (new.body); END;
    CREATE VIEW bodies AS SELECT body FROM notes;
    CREATE VIEW short_bodies AS SELECT body FROM bodies;
    CREATE VIEW codes AS SELECT code FROM countries;
    CREATE VIEW renamed AS SELECT api_key AS plain FROM countries;
    INSERT INTO users VALUES (1, 'Ann', 'a'), (2, 'Ben', 'b'), (3, 'Cy', 'c');
    INSERT INTO "Team" VALUES (1, 'Red'), (2, 'Blue');
    INSERT INTO "TeamMember" VALUES (1, 1, 'admin'), (1, 2, 'viewer'), (2, 3, 'admin');
    INSERT INTO sites VALUES (1, 1, NULL, NULL), (2, NULL, 1, NULL), (3, NULL, 2, NULL), (4, 1, 1, '2031-01-01');
    INSERT INTO visits VALUES (1, 1), (2, 2), (3, 3), (4, 4);
    INSERT INTO messages VALUES (1, 1, 2), (2, 2, 3);
    INSERT INTO drafts VALUES (1, 1), (2, NULL);
"""
OWNER = ("--owner", "users.id")
OWN_TABLES = """
    spec: 1
    name: store
    caller: {}
    tables:
      pages:
        access: {read: "author = :caller.id OR id IN (SELECT page_id FROM readers WHERE person = :caller.id)"}
        columns: {id: {type: integer, key: true}, author: {type: string, index: true}}
      readers:
        access: {read: "can_read(pages, page_id)"}
        columns: {page_id: {references: pages, key: true}, person: {type: string, key: true}}
    tools: {pages: {description: Pages., sql: SELECT id FROM pages}}
"""
# As release 9e77610 wrote them.
RELEASED_TABLES = """
    database: {dialect: sqlite, external: true, include: [users, drafts]}
    tables:
      drafts:
        shared: true
        columns:
          id: {type: integer, sql_type: INTEGER, key: true, has_default: true}
          writer: {type: integer, sql_type: INT, nullable: true, references: users}
      users:
        owner: id
        columns:
          id: {type: integer, sql_type: INTEGER, key: true, has_default: true}
          name: {type: string, sql_type: TEXT}
          refresh_token: {type: string, sql_type: TEXT, nullable: true}
"""
RELEASED_STARTERS = """
    tools:
      list_users:
        description: "List the caller's rows of users. `truncated` says whether another page follows. \\
          Left out, as likely secrets: refresh_token."
        input:
          properties:
            limit: {type: integer, minimum: 1, maximum: 200, default: 50, description: The most rows to give.}
            offset: {type: integer, minimum: 0, default: 0, description: How many rows to skip.}
          additionalProperties: false
        sql:
          query: |
            SELECT id, name
            FROM users
            ORDER BY id
            OFFSET :offset
          max_rows: $input.limit
"""


def change(store, script):
    with closing(sqlite3.connect(store.url.removeprefix("sqlite:///"))) as connection:
        connection.executescript(script)


def tables_of(store):
    return yaml.safe_load((store.specs / "tables.yaml").read_text("utf-8"))["tables"]


def tools_of(store):
    return yaml.safe_load((store.specs / "starters.yaml").read_text("utf-8"))["tools"]


def opened(store):
    return {name for name, table in tables_of(store).items() if table.keys() & {"owner", "parent", "shared", "access"}}


@pytest.fixture
def app(new_store, tmp_path, monkeypatch):
    """Its package is generated only by `generated`, since that takes most of an import's time."""
    store = new_store(f"sqlite:///{tmp_path / 'app.db'}")
    change(store, APP)
    monkeypatch.setattr(install, "render", lambda packages: {})
    store.generated = lambda *flags: monkeypatch.undo() or store.imported(*flags)
    return store


def test_what_nothing_places_is_closed_and_each_proposed_rule_works_when_uncommented(app):
    assert opened(app.imported(*OWNER)) == {"users", "notes"}
    assert set(tools_of(app)) == {"list_users", "get_users", "list_notes", "get_notes"}
    app.uncomment("tables.yaml")
    app.generated()
    assert "# Closed" not in (app.specs / "tables.yaml").read_text().partition("  Team:")[2].partition("\n")[0]

    def seen(tool):
        return [[row[0] for row in app.rows(tool, user)] for user in (1, 2, 3)]

    assert seen("list_team") == [[1], [1], [2]]
    assert seen("list_team_member") == [[1, 1], [1, 1], [2]]
    assert seen("list_sites") == seen("list_visits") == [[1, 2], [2], [3]]
    assert seen("list_messages") == [[1], [1, 2], [2]]
    assert seen("list_drafts") == [[1], [], []]
    done = app.verify()
    notes = {line.partition(", so each")[0] for line in done.output.splitlines() if "no index" in line}
    unindexed = "TeamMember.userId TeamMember.teamId sites.user_id sites.team_id visits.site_id messages.sender "
    unindexed += "messages.receiver drafts.writer notes.user_id"
    assert notes == {"note: {}: no index starts with {}".format(*each.split(".")) for each in unindexed.split()}
    assert done.exit_code == 0


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        ("memberships", "invited_by_id INT NOT NULL REFERENCES users, user_id INT, {club}"),
        ("app_clubmember", "user_id INT REFERENCES users, note_id INT NOT NULL REFERENCES notes, {club}"),
        ("clubs_users", "user_id INT NOT NULL, {club}"),
        ("seats", "user_id INT NOT NULL, role TEXT, {club}, UNIQUE (club_id, user_id)"),
    ],
)
def test_a_table_of_members_is_known_by_the_usual_conventions(app, table, columns):
    columns = columns.format(club="club_id INT NOT NULL")
    change(app, f"CREATE TABLE clubs (id INTEGER PRIMARY KEY); CREATE TABLE {table} ({columns})")
    app.imported(*OWNER, *(each for name in ("users", "notes", "clubs", table) for each in ("--include", name)))
    assert opened(app) == {"users", "notes"}
    app.uncomment("tables.yaml")
    assert tables_of(app)["clubs"]["access"] == {
        "read": f"id IN (SELECT club_id FROM {table} WHERE user_id = :caller.id)"
    }


def test_opening_a_table_takes_away_its_comments_and_no_others(app):
    change(app, "CREATE TABLE dice (face INT); CREATE TABLE zones (code TEXT)")
    before = (app.imported(*OWNER).specs / "tables.yaml").read_text()
    app.imported("--shared", "dice", "--shared", "zones", "--shared", "visits")
    after = (app.specs / "tables.yaml").read_text()
    assert [before.count(each) - after.count(each) for each in ("# Closed", "# access")] == [3, 1]
    assert "# access: {read: 'writer = :caller.id'}" in after


def test_verify_notes_a_rules_column_with_no_index_in_a_specs_own_table(new_store, tmp_path):
    store = new_store(f"sqlite:///{tmp_path / 'own.db'}")
    store.write("store.yaml", OWN_TABLES)
    store.project.generate()
    assert store.rows("pages") == []
    assert store.verify().output.splitlines() == [
        "note: readers: no index starts with person, so each caller's query reads every caller's rows; "
        "give the column `index: true`",
        "The database is in line with the spec.",
    ]


def test_shared_opens_no_view_or_index_of_what_is_kept_back(app):
    closed = tables_of(app.imported(*OWNER, "--shared", "*")).keys() - opened(app)
    assert closed == {"bodies", "short_bodies", "note_words", "finder", "renamed"}
    assert tables_of(app)["codes"]["access"] == {"read": True}


def test_shared_opens_no_table_that_an_owned_one_inherits_from(new_store, new_database, monkeypatch):
    monkeypatch.setattr(install, "render", lambda packages: {})
    script = (
        "CREATE TABLE items (body text); CREATE TABLE notes (who text) INHERITS (items); CREATE TABLE tags (a text)"
    )
    store = new_store(new_database(script)).imported("--owner", "notes.who", "--shared", "*")
    assert opened(store) == {"notes", "tags"}


def test_the_first_owner_closes_what_an_import_for_one_user_shared(app):
    assert tables_of(app.imported()).keys() - opened(app) == {"renamed"}
    assert opened(app.imported(*OWNER)) == {"users", "notes"}
    assert "list_drafts" not in tools_of(app)


def test_verify_names_each_shared_view_and_index_of_a_table_that_got_an_owner_by_hand(app):
    app.imported("--include", "*bodies", "--include", "note*", "--include", "finder")
    app.edit("tables.yaml", "  notes:\n    shared: true", "  notes:\n    owner: user_id")
    done = app.generated().verify()
    leaking = {line.partition(":")[0] for line in done.output.splitlines() if "shows every caller the rows of" in line}
    assert (done.exit_code, leaking) == (1, {"bodies", "short_bodies", "note_words", "finder"})


def test_a_table_of_nothing_but_secrets_is_closed(app):
    change(app, "CREATE TABLE api_keys (key TEXT PRIMARY KEY, secret TEXT)")
    assert opened(app.imported("--include", "api_keys", "--include", "users")) == {"users"}


def test_a_secret_is_hidden_from_every_tool(app):
    app.imported(*OWNER, "--include", "users")
    app.write("mine.yaml", "tools: {token: {description: Mine., sql: SELECT refresh_token FROM users}}")
    assert "hidden" in str(app.run_import().exception)
    app.write("mine.yaml", "tools: {me: {description: Mine., get: {table: users, where: {id: $caller.id}}}}")
    assert app.generated().call("me", 2) == {"name": "Ben"}


def test_rights_mark_a_table_of_members_and_settings_are_no_parent(app):
    tables = """
        CREATE TABLE shelves (id INTEGER PRIMARY KEY, keeper INT NOT NULL REFERENCES users);
        CREATE TABLE grants (
            user_id INT REFERENCES users, shelf_id INT REFERENCES shelves, "canUpdate" BOOL,
            PRIMARY KEY (user_id, shelf_id)
        );
        CREATE TABLE looks (id INTEGER PRIMARY KEY, cover INT REFERENCES notes);
        CREATE TABLE books (shelf_id INT NOT NULL REFERENCES shelves, look_id INT NOT NULL REFERENCES looks);
    """
    change(app, tables)
    app.imported(*OWNER).uncomment("tables.yaml")
    assert "FROM grants WHERE user_id = :caller.id" in tables_of(app)["shelves"]["access"]["read"]
    assert tables_of(app)["books"]["access"] == {"read": "can_read(shelves, shelf_id)"}


@pytest.mark.parametrize(
    ("table", "column", "sql_type", "is_secret"),
    [
        ("User", "refreshToken", "text", True),
        ("users", "encrypted_otp_seed", "text", True),
        ("team", "access_code", "varchar(50)", True),
        ("authtoken_token", "key", "varchar(40)", True),
        ("tools", "custom_headers", "jsonb", True),
        ("cards", "pin", "integer", True),
        ("settings", "key", "text", False),
        ("runs", "token_limit", "integer", False),
        ("users", "password_changed", "timestamp", False),
    ],
)
def test_what_looks_like_a_secret(table, column, sql_type, is_secret):
    assert looks_secret(table, column, sql_type, "postgresql") is is_secret


def test_an_import_keeps_rules_and_flags_and_the_starters_follow_them(app):
    app.imported(*OWNER, "--shared", "countries", "--shared", "drafts")
    app.edit(
        "tables.yaml", "  drafts:\n    access: {read: true}", "  drafts:\n    access: {insert: writer = :caller.id}"
    )
    app.edit("tables.yaml", "  notes:\n    parent: user_id\n", "  notes:\n")
    app.edit("tables.yaml", "hidden: true", "hidden: false")
    app.edit(
        "tables.yaml", "name: {type: string, sql_type: TEXT}", "name: {type: string, hidden: true, writable: false}"
    )
    change(app, "CREATE TABLE later (id INTEGER PRIMARY KEY); ALTER TABLE users ADD password TEXT")
    tables, tools = tables_of(app.imported()), tools_of(app)
    assert opened(app) == {"users", "countries", "drafts"}
    assert tables["users"]["columns"]["name"].items() >= {"hidden": True, "writable": False}.items()
    assert set(tools) == {"list_users", "get_users", "list_countries", "get_countries"}
    assert [tools[name]["sql"].split("\n")[0] for name in ("list_users", "list_countries")] == [
        "SELECT id",
        "SELECT code, api_key",
    ]
    assert app.run_import("--check").exit_code == 0


def test_a_hidden_column_stays_hidden_when_it_or_its_table_is_renamed(app):
    app.imported(*OWNER)
    change(app, "ALTER TABLE users RENAME refresh_token TO ticket")
    assert tables_of(app.imported())["users"]["columns"]["ticket"]["hidden"]
    change(app, "ALTER TABLE users RENAME TO people")
    columns = tables_of(app.imported("--owner", "people.id"))["people"]["columns"]
    assert [name for name, each in columns.items() if each.get("hidden")] == ["ticket"]


def test_a_spec_of_the_last_release_keeps_its_choices_and_its_offsets(app):
    app.write("store.yaml", "spec: 1\nname: store\ncaller: {}")
    app.write("tables.yaml", RELEASED_TABLES)
    app.write("starters.yaml", RELEASED_STARTERS)
    change(app, "ALTER TABLE users ADD city TEXT")
    said = app.run_import().output
    assert "delete a table's own and import again: drafts" in said
    assert "or else `hidden: false`: users.refresh_token" in said
    assert (tables_of(app)["drafts"]["shared"], list(tools_of(app))) == (True, ["list_users"])
    app.edit("tables.yaml", "    shared: true\n", "")
    assert app.generated().rows("list_users", 2, offset=0) == [(2, "Ben", None)]
    assert "# access: {read: 'writer = :caller.id'}" in (app.specs / "tables.yaml").read_text()


def test_a_generated_column_is_marked(app):
    change(app, "ALTER TABLE notes ADD COLUMN size INT GENERATED ALWAYS AS (length(body))")
    columns = tables_of(app.imported(*OWNER))["notes"]["columns"]
    assert [name for name, column in columns.items() if column.get("computed")] == ["size"]

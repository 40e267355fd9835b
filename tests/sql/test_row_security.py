"""Tools that run as the caller, under PostgreSQL's own policies."""

import asyncio
import json
from contextlib import contextmanager

import psycopg
import pytest
from sqlalchemy import make_url

from codegen.analysis.package import lower
from codegen.diff.toolsets import toolset_changes
from codegen.importing import install
from codegen.runtime import Principal
from codegen.runtime.db.verifying import verify
from codegen.runtime.errors import SetupError
from codegen.runtime.testing.databases import go_without, shared_cluster
from codegen.runtime.testing.pgbouncer import find_pgbouncer, transaction_pooler
from codegen.spec.loading import load_text

APP = """
    DO $$ BEGIN CREATE ROLE signed_in; CREATE ROLE gateway LOGIN NOINHERIT PASSWORD 'pw' IN ROLE signed_in;
    EXCEPTION WHEN duplicate_object THEN END $$;
    CREATE SCHEMA auth;
    CREATE TABLE auth.users (id text PRIMARY KEY);
    CREATE FUNCTION auth.uid() RETURNS text LANGUAGE sql STABLE AS $$ SELECT coalesce(
        nullif(current_setting('request.jwt.claim.sub', true), ''),
        current_setting('request.jwt.claims', true)::jsonb ->> 'sub') $$;
    CREATE TABLE notes (id serial PRIMARY KEY, author text, org text, body text NOT NULL);
    CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        NEW.author = auth.uid(); NEW.org = coalesce(NEW.org, current_setting('app.org')); RETURN NEW; END $$;
    INSERT INTO notes (author, org, body) VALUES ('ann', 'a', 'Tea'), ('bob', 'b', 'Jam');
    CREATE TRIGGER stamp BEFORE INSERT ON notes FOR EACH ROW EXECUTE FUNCTION stamp();
    ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
    CREATE POLICY own ON notes USING (author = auth.uid() AND org = current_setting('app.org'));
    CREATE TABLE colours (name text PRIMARY KEY);
    CREATE TABLE logs (line text);
    CREATE VIEW as_owner AS SELECT body FROM notes;
    CREATE VIEW as_caller WITH (security_invoker) AS SELECT body FROM notes;
    CREATE FUNCTION jot(body text, times integer DEFAULT 1) RETURNS text LANGUAGE plpgsql AS $$ BEGIN
        IF times > 3 THEN RAISE 'Three times at most'; END IF;
        INSERT INTO notes (body) VALUES (repeat(body, times)); RETURN auth.uid(); END $$;
    CREATE FUNCTION move_to(org text) RETURNS text LANGUAGE sql AS $$ SELECT set_config('app.org', org, true) $$;
    CREATE FUNCTION move_away() RETURNS text LANGUAGE sql AS $$ SELECT move_to('b') $$;
    GRANT USAGE ON SCHEMA auth TO signed_in;
    GRANT ALL ON ALL TABLES IN SCHEMA public TO signed_in;
    GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO signed_in;
"""
FLAGS = ("--row-security", "signed_in", "--setting", "app.org=$caller.org")
TOOLS = """
    tools:
      who:
        description: Who is calling.
        sql:
          query: >
            SELECT CAST(current_user AS text) AS role, current_setting('app.org') AS org,
              current_setting('request.jwt.claims') AS claims, CAST(auth.uid() AS text) AS uid
          rows: one
        annotations: {read_only: true}
      add:
        description: Add a note.
        input: {properties: {body: notes.body, org: notes.org}, required: [body]}
        create: {table: notes, set: {body: $input.body, org: $input.org}}
        examples:
          - {input: {body: Tea}, output: {body: Tea}}
          - {title: Another's, input: {body: Tea, org: other}, error: doesn't let the caller}
      ask: {description: Ask., query: {}}
      send:
        description: Send statements.
        input: {properties: {sql: {type: array, items: {type: string}}, lifted: {type: boolean}}, required: [sql]}
        all_rows: true
        handler: policy_handlers:send
      impersonate: {description: Call as another., handler: policy_handlers:impersonate}
"""
HANDLERS = """
from contextlib import nullcontext


def send(args, call):
    with call.all_rows() if args.lifted else nullcontext():
        results = [call.session.connection().exec_driver_sql(each) for each in args.sql]
        return {"last": results[-1].scalars().all()}


async def impersonate(args, call):
    from PACKAGE.client import Client

    return await Client(user="bob", claims={"org": "b"}).who()
"""
HEAD = """
    spec: 1
    name: app
    caller: {org: org}
    database: {dialect: postgresql, external: true, row_security: {role: signed_in}}
    tables:
      notes: {access: database, columns: {id: {type: integer, key: true}}}
"""
ANN, BOB = Principal("ann", {"org": "a"}), Principal("bob", {"org": "b"})


def execute(url, script):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(script)


@contextmanager
def at(store, url):
    """The store on another URL, or started afresh on its own."""
    usual, store.url = store.url, url
    store.registry.toolset.close()
    try:
        yield
    finally:
        store.url = usual
        store.registry.toolset.close()


@pytest.fixture(scope="module")
def app(new_store, new_database):
    admin = new_database(APP)
    store = new_store(make_url(admin).set(username="gateway", password="pw").render_as_string(hide_password=False))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(install, "render", lambda packages: {})
        store.admin, store.said = admin, store.run_import(*FLAGS, "--shared", "colours", "--shared", "as_*").output
    store.uncomment("starters.yaml")
    store.write("mine.yaml", TOOLS)
    (store.folder / "policy_handlers.py").write_text(HANDLERS.replace("PACKAGE", f"{store.out}.store"), "utf-8")
    return store.imported()


def test_the_import_leaves_to_the_database_only_what_its_policies_bind(app):
    assert "Left to the database's policies: as_caller, notes\n" in app.said
    assert "sees all their rows: colours\n" in app.said
    assert "would not bind the caller: as_owner, logs\n" in app.said
    assert "change the role or a setting: move_away, move_to\n" in app.said
    assert app.verify().output == "The database is in line with the spec.\n"


@pytest.mark.parametrize("login", ["url", "admin"])
def test_each_kind_of_body_sees_only_what_the_policies_allow(app, login):
    with at(app, getattr(app, login)):
        for caller, body in ((ANN, "Tea"), (BOB, "Jam")):
            assert app.rows("list_as_caller", caller) == app.rows("ask", caller, sql="SELECT body FROM notes")
            assert app.rows("list_as_caller", caller) == [(body,)]
            assert app.call("send", caller, sql=["SELECT body FROM notes"], lifted=True) == {"last": [body]}
        assert app.call("get_notes", ANN, id=2).code == "not_found"


def test_triggers_and_functions_know_the_caller(app):
    cy = Principal("cy", {"org": "c", "sub": "ann"})
    assert app.call("add", cy, body="x").items() >= {"author": "cy", "org": "c"}.items()
    assert app.call("jot", cy, body="y") == app.call("jot", cy, body="z", times=2) == {"result": "cy"}
    assert app.call("jot", cy, body="z", times=4).message == "Three times at most"
    assert app.call("add", cy, body="x", org="a").code == "forbidden"
    assert app.rows("list_as_caller", cy) == [("x",), ("y",), ("zz",)]


def test_a_caller_who_lacks_a_value_is_refused_and_the_sessions_settings_never_count(app):
    with at(app, f"{app.url}?options=-capp.org%3Db%20-crequest.jwt.claim.sub%3Dbob"):
        assert app.call("who", ANN).items() >= {"role": "signed_in", "org": "a", "uid": "ann"}.items()
        for tool, arguments in (("list_colours", {}), ("who", {}), ("ask", {"sql": "SELECT 1"})):
            assert app.call(tool, "bob", **arguments).code == "forbidden"
            assert app.call(tool, Principal(), **arguments).code == "unauthenticated"
        assert app.call("who", Principal("bob\0x", {"org": "b"})).code == "forbidden"
        app.loop.run(app.registry.toolset.database.ping())


@pytest.mark.parametrize("lifted", [False, True])
@pytest.mark.parametrize(
    "statement",
    [
        "RESET ROLE",
        "/* a */ set local app.org = 'b'",
        "SELECT pg_catalog.\"set_config\"('app.org', 'b', true)",
        "SELECT U&\"set_confi\\0067\"('role', 'none', true)",
        "SELECT 1; RESET ROLE",
        "COMMIT AND CHAIN",
        "DO $$ BEGIN RESET ROLE; END $$",
        "UPDATE pg_settings SET setting = 'none' WHERE name = 'role'",
        "SELECT query_to_xml('SELECT set_con' || 'fig(''role'', ''none'', true)', true, true, '')",
    ],
)
def test_no_statement_of_a_handler_changes_the_role_or_a_setting(app, statement, lifted):
    assert app.call("send", ANN, sql=[statement, "SELECT body FROM notes"], lifted=lifted).code == "forbidden"


def test_neither_a_model_nor_a_nested_call_changes_the_caller(app):
    for sql in ("SELECT set_config('app.org', 'b', true)", "SELECT move_to('b')"):
        assert app.call("ask", ANN, sql=sql).code == "invalid_input"
    assert "as a different caller" in app.call("impersonate", ANN).message


@pytest.mark.parametrize(
    ("change", "undo", "reason"),
    [
        ("ALTER ROLE signed_in SUPERUSER", "ALTER ROLE signed_in NOSUPERUSER", "signed_in is a superuser"),
        ("ALTER ROLE signed_in BYPASSRLS", "ALTER ROLE signed_in NOBYPASSRLS", "signed_in has BYPASSRLS"),
        ("REVOKE signed_in FROM gateway", "GRANT signed_in TO gateway", "may not take the role"),
        (
            "ALTER TABLE notes OWNER TO signed_in",
            "ALTER TABLE notes OWNER TO current_user; GRANT ALL ON notes, notes_id_seq TO signed_in",
            "notes: it has policies, but they don't bind its owner",
        ),
        (
            "ALTER TABLE notes DISABLE ROW LEVEL SECURITY",
            "ALTER TABLE notes ENABLE ROW LEVEL SECURITY",
            "as_caller: it reads notes, which has row security off",
        ),
        (
            "ALTER VIEW as_caller SET (security_invoker = off)",
            "ALTER VIEW as_caller SET (security_invoker = on)",
            "as_caller: it is a view that runs as its owner",
        ),
        (
            "CREATE FUNCTION jot() RETURNS void LANGUAGE plpgsql AS 'BEGIN SET LOCAL ROLE NONE; END'",
            "DROP FUNCTION jot()",
            "jot: it can change the role",
        ),
    ],
)
def test_where_a_policy_would_not_bind_nothing_starts_or_runs_and_verify_fails(app, change, undo, reason):
    execute(app.admin, change)
    try:
        with at(app, app.url):
            with pytest.raises(SetupError, match=reason):
                app.registry.check_setup()
            assert reason in app.call("list_notes", ANN).message
            assert any(each.is_difference and reason in each.text for each in verify(app.registry.toolset))
    finally:
        execute(app.admin, undo)


def test_without_row_security_no_policy_is_bypassed_unasked(new_store, new_database):
    store = new_store(new_database(APP))
    said = store.run_import("--exclude", "auth.*").output
    assert "would not bind the caller: as_caller, as_owner, notes\n" in said
    assert "import with --row-security ROLE" in said
    assert (store.rows("list_logs"), store.verify().exit_code) == ([], 0)
    assert "note: notes: the database has policies" in store.verify().output
    execute(store.url, "ALTER TABLE logs ENABLE ROW LEVEL SECURITY")
    done = store.verify()
    assert (done.exit_code, "logs: it is shared past its policies" in done.output) == (1, True)
    assert "--row-security ROLE" in store.call("list_logs").message


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("signed_in}", "none}", "none}} <- `role` must name a role"),
        ("signed_in}", "a, settings: {role: x}}", "role: x}}} <- a setting's name is words joined by dots"),
        ("signed_in}", "a, settings: {a.b: $caller.team}}", "$caller.team}}} <- the caller has id, org"),
        ("signed_in}", "a, settings: {a.b: $input.org}}", "$input.org}}} <- a setting is one of the caller's"),
        ("signed_in}", "a}, functions: [set_config]", "set_config]} <- `set_config` could change"),
        (", row_security: {role: signed_in}", "", "<- `access: database` needs `database.row_security`"),
        ("postgresql", "sqlite", "row_security: {role: signed_in}} <- `row_security` needs `dialect: postgresql`"),
    ],
)
def test_a_mistake_in_row_security_is_located(problems, old, new, problem):
    (found,) = problems("sql: SELECT id FROM notes", HEAD.replace(old, new))
    assert problem in found


@pytest.mark.parametrize("all_rows", ["true", "false"])
def test_a_sql_body_that_changes_a_setting_is_an_error(problems, all_rows):
    (found,) = problems(f"all_rows: {all_rows}\nsql: SELECT set_config('role', 'none', true)", HEAD)
    assert found.startswith("set_config('role', 'none', true) <- set_config could change the caller's role")


def test_diff_calls_another_role_or_setting_breaking():
    def changes(new):
        tools = "    tools: {a: {description: A., sql: SELECT id FROM notes}}"
        old, new = (lower(load_text(head + tools, "app.yaml")) for head in (HEAD, HEAD.replace("signed_in}", new)))
        return [(each.rule.id, each.at[2:]) for each in toolset_changes(old, new)]

    assert changes("admin}") == [("ownership-changed", ("role",))]
    assert changes("signed_in, settings: {request.jwt.claims: $caller.claims}}") == []
    assert ("ownership-changed", ("settings", "a.b")) in changes("signed_in, settings: {a.b: $caller.org}}")


def test_32_callers_through_a_transaction_pooler_never_meet_one_anothers_settings(app, pytestconfig):
    if find_pgbouncer() is None:
        go_without("PgBouncer")
    cluster = shared_cluster(pytestconfig)

    async def act(number):
        caller = Principal(f"user{number}", {"org": f"org{number}"})

        async def call(tool, **arguments):
            outcome = await app.registry.dispatch(tool, arguments, caller=caller)
            return outcome.response if outcome.error is None else outcome.error.code

        for turn in range(1, 4):
            assert (await call("add", body=str(number)))["author"] == caller.subject
            assert await call("add", body="refused", org="other") == "forbidden"
            who = await call("who")
            assert (who["role"], who["org"], who["uid"]) == ("signed_in", f"org{number}", caller.subject)
            assert json.loads(who["claims"]) == {"org": f"org{number}", "sub": caller.subject}
            assert await call("send", sql=["SELECT body FROM notes"]) == {"last": [str(number)] * turn}

    async def everyone():
        await asyncio.gather(*map(act, range(32)))

    with transaction_pooler(cluster, default_pool_size=2) as port:
        url = cluster.url(make_url(app.admin).database, port)
        with at(app, f"{url}?pool_size=16&timeout=120"):
            app.loop.run(everyone())
        with psycopg.connect(url) as one, psycopg.connect(url) as other:  # Both of the pooler's sessions.
            settings = "current_setting('app.org', true), current_setting('request.jwt.claims', true)"
            left = f"SELECT current_user, concat({settings})"
            assert [each.execute(left).fetchone() for each in (one, other)] == [(cluster.user, "")] * 2


@pytest.mark.long
def test_the_generated_tests_run_in_the_role_and_skip_what_needs_the_real_database(app, python):
    options = ("-q", "-rs", "--import-mode=importlib", "-o", "consider_namespace_packages=true", "-o", "pythonpath=.")
    done = python("pytest", *options, app.out, cwd=app.folder)
    assert done.returncode == 0, done.stdout
    assert "only the real database's policies could refuse this call" in done.stdout
    assert "only the real database can run this call" in done.stdout

"""A company's server: a database with tenants and a REST API, imported into one spec."""

import json

import psycopg
import pytest
import yaml
from click.testing import CliRunner
from sqlalchemy import make_url

from codegen.analysis.package import lower
from codegen.commands.import_ import command
from codegen.importing import install
from codegen.notebook.databases import with_tables
from codegen.problems import SpecError
from codegen.runtime import ConfirmationRequired, Forbidden, Principal
from codegen.runtime.testing.stand_in import StandIn
from codegen.spec.loading import load, load_text

FREIGHT = """
    CREATE TYPE stage AS ENUM ('booked', 'cancelled');
    CREATE TABLE shippers (id serial PRIMARY KEY);
    CREATE TABLE ports (code text PRIMARY KEY);
    CREATE TABLE shipments (
        id serial PRIMARY KEY, shipper_id integer NOT NULL REFERENCES shippers, port text NOT NULL REFERENCES ports,
        stage stage NOT NULL DEFAULT 'booked'
    );
    CREATE TABLE drafts (id serial PRIMARY KEY, author text NOT NULL);
    INSERT INTO shippers VALUES (1), (2);
    INSERT INTO ports VALUES ('RTM');
    INSERT INTO shipments (shipper_id, port) VALUES (1, 'RTM'), (2, 'RTM');
    INSERT INTO drafts (author) VALUES ('ann'), ('bob');
"""
TOOLS = """
tools:
  book: {description: Book., sql: "INSERT INTO shipments (shipper_id, port) VALUES (:caller.org_id, :port)"}
  cancel: {description: Cancel., confirm: true, sql: "UPDATE shipments SET stage = 'cancelled'"}
"""
TENANT_HEADER = {"name": "x-shipper", "in": "header", "required": True}
API = {"openapi": "3.0.3", "paths": {"/eta": {"get": {"operationId": "eta", "parameters": [TENANT_HEADER]}}}}
TENANT = ("--owner", "shippers.id=app.org_id")
ANN, GUS = Principal("ann", {"app": {"org_id": 1}}), Principal("gus", {"app": {"org_id": 2}})


def import_api(store, *flags):
    (store.folder / "api.json").write_text(json.dumps(API))
    folders = ["--specs", str(store.project.specs), "--out", str(store.project.out)]
    done = CliRunner().invoke(command, ["--name", "store", str(store.folder / "api.json"), *folders, *flags])
    assert done.exit_code == 0, done.exception


def owners(store):
    return {name: table["owner"] for name, table in load(store.specs).data["tables"].items() if "owner" in table}


@pytest.fixture(scope="module")
def url(new_database):
    return new_database(FREIGHT)


@pytest.fixture(scope="module")
def api():
    with StandIn() as server:
        yield server


@pytest.fixture(scope="module")
def freight(new_store, url, api):
    store = new_store(url)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(install, "render", lambda packages: {})
        store.imported(*TENANT, "--owner", "drafts.author", "--shared", "ports")
    store.write("mine.yaml", TOOLS)
    import_api(store, "--base-url", api.url, "--header", "X-Shipper: {caller.org_id}")
    return store


@pytest.fixture
def unrendered(new_store, url, monkeypatch):
    monkeypatch.setattr(install, "render", lambda packages: {})
    return new_store(url)


def test_an_owner_may_be_a_claim(freight):
    assert [freight.rows("list_shipments", each)[0][:2] for each in (ANN, GUS)] == [(1, 1), (2, 2)]
    assert [freight.rows("list_drafts", each) for each in (ANN, GUS)] == [[(1, "ann")], []]


def test_the_api_gets_the_callers_tenant_which_no_argument_can_name(freight, api):
    for caller in (ANN, GUS):
        freight.call("eta", caller)
    assert freight.call("eta", ANN, **{"x-shipper": "2"}).code == "invalid_input"
    assert isinstance(freight.call("eta", Principal("eve")), Forbidden)
    assert [request.headers["x-shipper"] for request in api.requests] == ["1", "2"]


def test_a_foreign_key_that_leads_nowhere_is_named_without_its_value(freight):
    assert freight.call("book", ANN, port="X").message == "port refers to a row of ports that doesn't exist"


def test_a_client_that_cannot_ask_says_how_to_confirm(freight):
    assert freight.registry.get_tool("cancel")
    client = freight.module("client").Client(user="ann", claims=ANN.claims)
    with pytest.raises(ConfirmationRequired, match="confirm=True"):
        freight.loop.run(client.cancel())


def test_verify_notes_each_tool_that_the_user_may_not_run(freight, url, monkeypatch):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE ROLE freight_reader LOGIN PASSWORD 'pw' IN ROLE pg_read_all_data")
    reader = make_url(url).set(username="freight_reader", password="pw").render_as_string(hide_password=False)
    monkeypatch.setattr(freight, "url", reader)
    done = freight.verify()
    denied = [line.split(": ")[1] for line in done.output.splitlines() if "may not run its SQL" in line]
    assert (done.exit_code, denied) == (0, ["book", "cancel"])


def test_a_later_owner_follows_the_tenant_that_it_refers_to(unrendered):
    unrendered.imported(*TENANT).imported("--owner", "shippers.id", "--owner", "shipments.shipper_id")
    assert owners(unrendered) == {"shippers": {"id": "$caller.org_id"}, "shipments": {"shipper_id": "$caller.org_id"}}
    assert "add `team: team` to it" in str(unrendered.run_import("--owner", "drafts.author=team").exception)
    assert "name of a token's claim" in str(unrendered.run_import("--owner", "drafts.author=").exception)


def test_owners_may_become_tenants_later(unrendered):
    said = unrendered.imported("--owner", "shippers.id").run_import(*TENANT).output
    assert "remove it from `identity` and `common`" in said
    assert load(unrendered.specs).data["caller"] == {"org_id": "app.org_id"}


def test_a_notebooks_cell_gets_the_tenant_too(url):
    for cell, name in (("spec: 1", "org_id"), ("caller: {org: app.org_id}", "org")):
        spec = yaml.safe_load(cell + with_tables(cell, "cell", url, TENANT[1:])[0])
        assert (spec["caller"], spec["tables"]["shippers"]["owner"]) == (
            {name: "app.org_id"},
            {"id": f"$caller.{name}"},
        )


@pytest.mark.parametrize("flags", [(), ("--force",)])
def test_a_database_joins_an_api_which_is_not_sent_the_identity(unrendered, flags):
    import_api(unrendered, "--base-url", "http://127.0.0.1:9")
    unrendered.imported("--owner", "shippers.id").imported("--owner", "shippers.id", *flags)
    tools = {tool.name: tool for tool in lower(load(unrendered.specs)).tools}
    assert "list_shipments" in tools and tools["eta"].body.query == ()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("'cancelled'", "'canceled'", "`stage` has no value 'canceled'; did you mean `cancelled`?"),
        ("= 'cancelled'", "= 'booked' WHERE stage IN ('booked', 'lost')", "`stage` has no value 'lost'"),
        ("(shipper_id, port) VALUES (:caller.org_id, ", "(port) VALUES (", "the value `:caller.org_id`"),
        ("parent: shipper_id", "owner: shipper_id", "did you mean `owner: {shipper_id: $caller.org_id}`?"),
        (
            "confirm: true",
            "examples: [{input: {}, given: {shippers: [{}], shipments: [{shipper_id: 1, port: A}]}}]",
            "refers to a row of `ports` that `given` doesn't list",
        ),
        ("name: store", "name: store\napi: {headers: {A: '${KEY} {caller.id}'}}", "both a variable and a value"),
    ],
)
def test_a_mistake_is_named_at_generation(url, old, new, message):
    text = "spec: 1\nname: store" + with_tables("", "cell", url, TENANT[1:])[0] + TOOLS
    assert old in text
    try:
        found = lower(load_text(text.replace(old, new), "store.yaml")).warnings
    except SpecError as error:
        found = error.problems
    assert [message in each.message for each in found] == [True], found

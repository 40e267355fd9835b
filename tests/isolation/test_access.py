"""Access rules bind every kind of body in a generated package, on both databases."""

import importlib
import json
import re
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID

import pytest
import sqlalchemy as sa
from sqlmodel import func, insert, select, update

from codegen.runtime import Conflict, Forbidden, NotFound, Principal, Unauthenticated
from codegen.runtime.call import ALL_ROWS
from codegen.runtime.testing import rows
from codegen.runtime.testing.databases import BACKENDS
from tests.conftest import Package

ORG = "0b0c8e1c-5c1e-4f5e-9d55-6f1f2f0f7a01"
GIVEN = {
    "teams": [{"id": 1, "name": "Red", "invite_code": "red"}, {"id": 2, "name": "Blue", "invite_code": "blue"}],
    "members": [
        {"team_id": 1, "user_id": "ann", "role": "admin"},
        {"team_id": 1, "user_id": "bob", "role": "viewer"},
        {"team_id": 1, "user_id": "cat", "role": "admin"},
        {"team_id": 2, "user_id": "eve", "role": "admin"},
    ],
    "sites": [
        {"id": 1, "name": "Team's", "author": "ann", "team_id": 1},
        {"id": 2, "name": "Public", "author": "eve", "team_id": 2, "public": True},
        {"id": 3, "name": "Bob's", "author": "bob", "org": ORG},
        {"id": 4, "name": "Gone", "author": "ann", "deleted": True},
    ],
}


def count_sites(args, call):
    raise Conflict(str(call.session.scalar(sa.text("SELECT count(*) FROM sites"))))


class Sites(Package):
    async def call(self, tool, user, claims=None, /, **arguments):
        outcome = await self.registry.tool_registry.dispatch(tool, arguments, caller=Principal(user, claims or {}))
        return outcome.error or outcome.response

    def session(self, user):
        toolset = self.toolset.toolset
        return toolset.database.sync_session(toolset.principal(user), write=True)

    def stored(self, table, column):
        return [row[column] for row in rows.read(self.toolset.toolset.database)[table]]


@pytest.fixture(scope="module")
def project(make_project):
    return make_project("sites", (Path(__file__).parent / "sites.yaml").read_text("utf-8"), "sites_generated")


@pytest.fixture(scope="module", params=BACKENDS)
def package(request, project):
    is_sqlite = request.param == "sqlite"
    url = f"sqlite:///{project}/sites.db" if is_sqlite else request.getfixturevalue("postgres_cluster").new_database()
    yield (package := Sites("sites_generated.sites").use_database(url))
    package.toolset.toolset.configure()


@pytest.fixture
def sites(package):
    rows.clear(package.toolset.toolset.database)
    rows.insert(package.toolset.toolset.database, GIVEN)
    return package


async def test_each_caller_reads_what_the_rule_gives(sites):
    async def ids(user, **claims):
        return [row["id"] for row in await sites.call("list_sites", user, claims)]

    assert (await ids("ann"), await ids("bob"), await ids("dan")) == ([1, 2], [1, 2, 3], [2])
    assert await ids("dan", org_id=ORG) == [2, 3]
    assert await ids("dan", roles=["support"]) == [1, 2]
    assert await ids("dan", roles=["customer support"]) == [2]
    assert isinstance(await sites.call("list_sites", "dan", {"org_id": "acme"}), Forbidden)
    assert isinstance(await sites.call("list_sites", None), Unauthenticated)


async def test_a_hook_and_a_resource_are_bound_too(sites):
    assert (await sites.call("hooked", "bob")).message == "3"
    client = sites.client.SitesClient(user="dan")
    assert json.loads((await client.read_resource("sites://site/2"))[0]["text"])["name"] == "Public"
    with pytest.raises(NotFound):
        await client.read_resource("sites://site/1")


@pytest.mark.parametrize(
    ("tool", "user", "arguments", "error"),
    [
        ("edit_site", "bob", {"id": 1, "name": "Mine"}, Forbidden),
        ("edit_site", "dan", {"id": 1, "name": "Mine"}, NotFound),
        ("edit_site", "ann", {"id": 4, "name": "Back"}, NotFound),
        ("edit_site", "ann", {"id": 1, "team": 2}, NotFound),
        ("delete_site", "cat", {"id": 1}, Forbidden),
        ("add_site", "bob", {"author": "ann"}, Forbidden),
        ("add_site", "bob", {"author": "bob", "team": 2}, NotFound),
        ("copy_site", "bob", {"id": 2}, Forbidden),
        ("add_team", "ann", {"name": "Blue"}, Conflict),
        ("add_member", "bob", {"team": 1, "user": "dan"}, Forbidden),
        ("add_member", "bob", {"team": 1, "user": "ann"}, Forbidden),
    ],
)
async def test_a_write_outside_the_rules_changes_nothing(sites, tool, user, arguments, error):
    before = rows.read(sites.toolset.toolset.database)
    assert isinstance(await sites.call(tool, user, **arguments), error)
    assert rows.read(sites.toolset.toolset.database) == before


async def test_a_new_member_does_not_let_itself_in(sites):
    refusal = await sites.call("add_member", "dan", {"roles": ["support"]}, team=1, user="dan", role="admin")
    assert isinstance(refusal, Forbidden)
    assert (await sites.call("add_member", "ann", team=1, user="dan"))["role"] == "viewer"


async def test_a_write_sees_the_rules_as_they_were_before_it(sites):
    assert await sites.call("demote_all", "ann") == {"affected": 3}
    assert sorted(sites.stored("members", "role")) == ["admin", "viewer", "viewer", "viewer"]


async def test_a_write_within_the_rules_goes_through(sites):
    assert (await sites.call("edit_site", "cat", id=1, name="Ours"))["name"] == "Ours"
    assert (await sites.call("retire_site", "ann", id=1))["deleted"] is True
    assert await sites.call("move_sites", "bob", team=1) == {"affected": 1}
    assert await sites.call("copy_site", "bob", id=3) == {"affected": 1}
    assert (await sites.call("ask_to_join", "ann", team=2)).keys() == {"id", "team_id"}
    assert sites.stored("sites", "team_id") == [1, 2, 1, None, None]


async def test_a_hidden_column_can_be_set_but_only_all_rows_reads_it(sites):
    shown = {"id", "name", "plan", "changed_at"}
    assert (await sites.call("get_team", "ann", id=1)).keys() == shown
    assert (await sites.call("all_of_teams", "ann"))["rows"][0].keys() == shown
    assert (await sites.call("add_team", "ann", name="Green", code="green"))["plan"] == "free"
    assert (await sites.call("edit_team", "ann", id=1, name="Pink")).keys() == shown
    assert (await sites.call("upgrade", "dan", code="red"))["rows"] == [{"plan": "pro", "invite_code": "red"}]
    assert sites.stored("teams", "invite_code") == ["red", "blue", "green"]


def test_objects_have_no_hidden_column_unless_all_rows_asks(sites):
    team = sites.tables.Team
    with sites.session("ann") as session:
        red = session.exec(select(team)).one()
        assert "invite_code" not in red.model_dump()
        assert session.scalar(select(func.count()).select_from(select(team).subquery())) == 1
        red.invite_code = "new"
        session.add(team(name="Green", invite_code="green"))
        session.flush()
        session.expire_all()
        with pytest.raises(Forbidden, match="hidden"):
            red.invite_code  # noqa: B018
        session.info[ALL_ROWS] = True
        assert red.invite_code == "new"
        red.plan = "pro"
    assert sites.stored("teams", "plan") == ["pro", "free", "free"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT invite_code FROM teams",
        'SELECT id FROM teams t WHERE t."invite_code" IS NULL',
        "SELECT id FROM teams ORDER BY INVITE_CODE",
        "SELECT 1 FROM teams a JOIN teams b USING (invite_code)",
        "UPDATE teams SET name = invite_code",
        "UPDATE teams SET name = 'x' WHERE id IN (SELECT team_id FROM members WHERE invite_code > role)",
        "UPDATE teams SET name = 'x' RETURNING invite_code",
        "UPDATE teams AS t SET name = CAST(t AS text)",
        "UPDATE teams SET name = 'x' RETURNING teams.to_jsonb",
        "UPDATE teams SET name = 'x' RETURNING to_jsonb(teams.*)",
        "DELETE FROM requests WHERE pin = 7",
        "INSERT INTO teams (name) VALUES ('Red') ON CONFLICT (name) DO UPDATE SET name = teams.invite_code",
        "UPDATE teams SET plan = 'pro'",
        "UPDATE teams SET (name, plan) = ('x', 'free')",
        "INSERT INTO teams (name, plan) VALUES ('x', 'pro')",
        "INSERT INTO teams (name, plan) SELECT 'x', name FROM teams",
        "DELETE FROM teams",
    ],
)
def test_a_handler_is_forbidden_a_hidden_or_unwritable_column_and_an_operation_with_no_rule(sites, sql):
    with pytest.raises(Forbidden), sites.session("ann") as session:
        session.exec(sa.text(sql))


def test_no_star_or_whole_row_shows_a_hidden_column(sites):
    queries = ["SELECT * FROM teams", "SELECT t.* FROM sites LEFT JOIN teams t ON TRUE"]
    queries += [
        "UPDATE teams SET name = 'Pink' RETURNING *",
        "SELECT *, 1 FROM teams NATURAL JOIN (SELECT 1 AS id) AS one",
    ]
    with sites.session("ann") as session:
        if session.get_bind().name == "postgresql":
            queries += ["SELECT to_jsonb(t), t.row_to_json, t FROM teams t", "SELECT * FROM teams t (a, b, c, d)"]
        found = [session.exec(sa.text(query)).all() for query in queries]
    assert all(found)
    assert not re.search(r"\bred\b", repr(found))


def test_a_handlers_writes_are_held_to_the_rules(sites):
    t = sites.tables
    for user, write in [
        ("bob", lambda s: setattr(s.get(t.Site, 1), "name", "Mine")),
        ("cat", lambda s: s.delete(s.get(t.Site, 1))),
        ("bob", lambda s: s.add(t.Site(name="New", author="ann"))),
        ("bob", lambda s: s.add(t.Member(team_id=1, user_id="dan"))),
        ("bob", lambda s: s.exec(insert(t.Site), params=[{"name": "a", "author": a} for a in ("bob", "ann")])),
        ("ann", lambda s: setattr(s.get(t.Team, 1), "plan", "pro")),
        ("ann", lambda s: s.add(t.Team(name="Green", plan="pro"))),
    ]:
        with pytest.raises(Forbidden), sites.session(user) as session:
            write(session)
    with sites.session("bob") as session:
        session.get(t.Site, 3).team_id = 1
        session.add_all([t.Site(id=5, name="New", author="bob"), t.Request(team_id=2)])
        session.flush()
        assert session.exec(update(t.Site).values(team_id=None)).rowcount == 2
        session.bulk_update_mappings(t.Site, [{"id": key, "team_id": 1} for key in (3, 5)])
    assert sites.stored("sites", "team_id") == [1, 2, 1, None, 1]


@pytest.mark.long
def test_a_change_of_rule_needs_no_migration(package, make_project):
    text = (Path(__file__).parent / "sites.yaml").read_text("utf-8").replace("NOT deleted AND", "")
    make_project("sites", text.replace("hidden: true, nullable: true}\nres", "nullable: true}\nres"), "sites_later")
    later = importlib.import_module("sites_later.sites.toolset").toolset
    package.toolset.toolset.database.prepare()
    later.configure(database_url=package.toolset.toolset.database_url)
    try:
        assert list(later.database.migrate().changes) == []
    finally:
        later.close()


def test_a_handler_cannot_set_an_unwritable_column_that_is_made_for_it(sites):
    team, request, long_ago = sites.tables.Team, sites.tables.Request, datetime(2001, 1, 1, tzinfo=UTC)
    writes = [
        lambda db: db.add(team(id=3, name="New", changed_at=long_ago)),
        lambda db: db.add(request(id=UUID(ORG), team_id=1)),
        lambda db: setattr(db.get(team, 1), "changed_at", long_ago),
        lambda db: db.exec(insert(request).values(id=UUID(ORG), team_id=1)),
        lambda db: db.exec(insert(team).values([{"id": 3, "name": "New", "changed_at": long_ago}])),
        lambda db: db.exec(update(team).values(changed_at=long_ago)),
        lambda db: db.exec(sa.text("UPDATE teams SET changed_at = '2001-01-01'")),
    ]
    for write in writes:
        with pytest.raises(Forbidden, match="not writable"), sites.session("ann") as db:
            write(db)
            db.flush()
    with sites.session("ann") as db:
        db.add(request(team_id=1))
        db.exec(insert(request).values([{"team_id": 1}, {"team_id": 2}]))
        db.exec(update(team).values(name="Pink"))
    assert len(sites.stored("requests", "id")) == 3

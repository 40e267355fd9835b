"""The generated tests of `allow` and of tenants pass on sound code, and fail when either check is broken."""

import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.long

ROOT = Path(__file__).parents[2]
PYTEST = ("pytest", "-q", "-p", "no:cacheprovider", "--import-mode=importlib", "-o", "consider_namespace_packages=true")
CHOSEN = "team_test and not postgresql"
ADMINS = 'roles=["admin"], '
# The file, the text in it and its replacement, and a part of the name of a test that must then fail.
BREAKS = {
    "no_roles": ("tools.py", ADMINS, "", "delete_ticket without the role"),
    "more_roles": ("tools.py", ADMINS, 'roles=["admin", "agent"], ', "delete_ticket without the role"),
    "fewer_roles": ("tools.py", '["agent", "admin"]', '["admin"]', "tag_ticket as agent"),
    "owner": ("catalog.py", 'owner="org_id",', "", "the_rows_of_tickets"),
    "parent": ("catalog.py", " parent=ForeignKey(", " # parent=ForeignKey(", "the_rows_of_comments"),
}
MIXED = """
spec: 1
name: mixed
identity: user
caller: {org: tid, id: oid}
tables:
  orgs:
    owner: {id: $caller.org}
    fill: first_call
    columns: {id: {type: string, format: uuid, key: true}}
  papers:
    owner: {org: $caller.org}
    columns: {id: {type: integer, key: true}, org: {references: orgs}, author: {type: integer}}
  stars:
    owner: user
    columns: {id: {type: integer, key: true}, user: {type: integer}, paper: {references: papers}}
tools:
  add: {description: Add., allow: {scopes: [a, b]}, create: {table: papers, set: {author: $caller.id}}}
  star:
    description: Star.
    confirm: true
    input: {properties: {user: stars.user, paper: papers.id}, required: [user, paper]}
    create: {table: stars, set: {paper: $input.paper}}
"""


@pytest.fixture(scope="module")
def failures(tmp_path_factory, python):
    """One run over a copy of the helpdesk for each break."""
    folder = tmp_path_factory.mktemp("broken")
    for name, (file, old, new, _) in BREAKS.items():
        package = shutil.copytree(ROOT / "generated/helpdesk", folder / "broken" / name)
        text = (package / file).read_text()
        assert old in text, name
        (package / file).write_text(text.replace(old, new))
    done = python(*PYTEST, "--tb=no", "-k", CHOSEN, "broken", cwd=folder)
    return [line for line in done.stdout.splitlines() if line.startswith("FAILED")]


@pytest.mark.parametrize("name", BREAKS)
def test_a_broken_check_fails_its_test(failures, name):
    assert any(f"broken/{name}/" in line and BREAKS[name][-1] in line for line in failures), failures


def test_they_pass_where_tables_have_different_owners(make_project, python):
    folder = make_project("mixed", MIXED, "mixed_team_generated")
    done = python(*PYTEST, "-vv", "mixed_team_generated", cwd=folder)
    assert done.returncode == 0, done.stdout
    assert "star without the org" in done.stdout
    assert "add without the scope b" in done.stdout

"""The rules can be read in a terminal, a README, a notebook and a diff."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from codegen.analysis.package import lower
from codegen.diff.comparing import compare
from codegen.notebook import access
from codegen.runtime.commands import access as access_command
from codegen.spec.loading import load_text

ROOT = Path(__file__).parents[2]
SPEC = (ROOT / "specs/teams.yaml").read_text("utf-8")


async def test_a_caller_is_shown_the_rows_that_each_rule_gives_them(opened, database_url):
    package = opened("generated.teams").use_database(database_url)
    ann = package.client.Client(user="ann")
    for name, role in (("Docs", "viewer"), ("Blog", "editor"), ("Board", None)):
        team = await ann.create_team(name=name)
        await ann.add_page(team_id=team.id, title=name)
        if role:
            await ann.add_member(team_id=team.id, user_id="bob", role=role)
    command = access_command.command(package.registry.tool_registry)
    printed = CliRunner().invoke(command, ["--user", "bob", "--database-url", database_url]).output
    counts = [line.rpartition("[")[2].split()[0] for line in printed.splitlines() if line.endswith("]")]
    assert counts == ["2", "0", "0", "2", "0", "0", "2", "1", "1"], printed
    assert "  delete      none  [0 rows]\n  hidden      billing_email\n  unwritable  plan\nmembers\n" in printed
    view = access(package.client.Client(user="bob"))
    assert view.text + "\n" == printed
    assert "role = &#39;admin&#39;" in view.html
    assert "[" not in CliRunner().invoke(command, []).output


def test_the_readme_of_a_package_has_its_rules():
    assert "| teams | founder = :caller.id OR" in (ROOT / "generated/teams/README.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("NOT deleted AND ", "", "`pages`: `read` reached `NOT deleted AND (public"),
        ("      insert: founder = :caller.id\n", "      write: founder = :caller.id\n", "`delete` reached `none`"),
        ("writable: false", "writable: true", "`teams.plan` now has `writable: true`"),
        ("hidden: true", "hidden: false", "`teams.billing_email` now has `hidden: false`"),
    ],
)
def test_a_diff_points_out_each_change_of_access(old, new, message):
    found = compare(*(lower(load_text(text, "teams.yaml")) for text in (SPEC, SPEC.replace(old, new))))
    (change,) = [each for each in found if each.rule.id == "access-changed"]
    assert message in change.message

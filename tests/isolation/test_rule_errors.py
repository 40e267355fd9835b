"""A mistake in a rule, or a tool that no rule allows, is reported where it stands."""

import pytest

from codegen.analysis.package import lower
from codegen.problems import SpecError
from codegen.runtime.db.policy.confining import confine
from codegen.runtime.db.policy.refusal import Refused
from codegen.runtime.db.schema import Catalog
from codegen.spec.loading import load_text

SPEC = """
spec: 1
name: rules
caller: {org: org_id}
tables:
  teams:
    access:
      read: id IN (SELECT team_id FROM notes WHERE author = :caller.id)
    columns:
      id: {type: integer, key: true}
      code: {type: string, hidden: true}
      plan: {type: string, enum: [free, pro]}
  notes:
    access:
      ACCESS
    columns:
      id: {type: integer, key: true}
      team_id: {references: teams}
      author: {type: string}
      stars: {type: integer, default: 0, writable: false}
      pin: {type: integer, nullable: true, hidden: true}
tools:
  tool:
    description: A tool.
    BODY
"""


def problems(access, body="sql: SELECT 1 AS one", more=""):
    text = SPEC.replace("ACCESS", access).replace("BODY", body) + more
    with pytest.raises(SpecError) as caught:
        lower(load_text(text, "spec.yaml"))
    lines = text.split("\n")
    return [(lines[each.position.line - 1][each.position.column - 1 :], each.message) for each in caught.value.problems]


@pytest.mark.parametrize(
    ("access", "place", "message"),
    [
        ("write: id > 0 AND auther = :caller.id", "auther", "did you mean `author`"),
        ("read: id IN (SELECT id FROM taems)", "taems", "did you mean `teams`"),
        ("read: author = :caller.team", ":caller.team", "add `caller: {team: CLAIM}`"),
        ("read: author = :user", ":user", "no parameter `:user`"),
        ("read: author = :caller.roles", ":caller.roles", "is a list"),
        ("read: id > 0 OR author", "author", "a condition is needed"),
        ("read: id = author", "author", "this is text, and is compared with a number"),
        ("read: id = 'ann'", "'ann'", "compared with a number"),
        ("read: team_id IN (SELECT id FROM teams WHERE plan = 'por')", "'por'", "no value 'por'"),
        ("read: count(*) > 0", "count", "in a subquery"),
        ("read: id > 0 OR is_admin(author)", "is_admin", "is_admin"),
        ("read: id > 0 OR notes IS NOT NULL", "notes IS", "whole row"),
        ("read: id > 0) OR (id < 0", ") OR", "closes nothing"),
        ("read: id > 0; SELECT 1", "SELECT 1", "one statement"),
        ("read: id > 0 ORDER BY id", "ORDER", "can't be read"),
        ("read: can_read(tems, team_id)", "tems", "did you mean `teams`"),
        ("read: can_read(teams)", "can_read", "needs its key: id"),
        ("read: can_read(teams, author)", "author", "compared with a number"),
        ("read: id > 0 OR can_write(teams, team_id)", "can_write", "no rule for `update`"),
        ("read: id > 0 OR can_read(notes, id + 1)", "can_read", "circle: `notes.read`, which asks `notes.read`"),
        ("read: author ~ 'a'", "author", "can't run the same on SQLite"),
        ("raed: true", "raed", "did you mean `read`"),
        ("read: 7", "7", "a rule is a SQL condition"),
        ("update: {check: true}", "update", "needs `using`"),
        ("database", "database", "needs `database.row_security`"),
    ],
)
def test_a_mistake_in_a_rule(access, place, message):
    ((found_at, found),) = problems(access)
    assert found_at.startswith(place) and message in found, (found_at, found)


@pytest.mark.parametrize(
    ("access", "body", "place", "message"),
    [
        ("insert: true", "sql: SELECT id FROM notes", "notes", "nobody read"),
        ("read: true", "sql: DELETE FROM notes", "notes", "nobody delete"),
        ("{read: true, write: true, update: false}", "sql: UPDATE notes SET author = 'x'", "notes", "nobody update"),
        ("read: true", "delete: {table: notes, where: {id: 1}}", "", "nobody delete"),
        ("read: true", "sql: SELECT id FROM teams ORDER BY code", "code", "hidden"),
        ("read: true", "get: {table: teams, where: {id: 1, code: x}}", "code", "hidden"),
        ("{read: true, write: true}", "sql: DELETE FROM notes WHERE pin = 1", "pin", "hidden"),
        ("write: true", "sql: INSERT INTO notes (team_id, author, stars) VALUES (1, 'a', :n)", "stars", "not writable"),
        ("{read: true, write: true}", "update: {table: notes, where: {id: 1}, set: {stars: 5}}", "stars", "writable"),
    ],
)
def test_a_tool_that_the_rules_refuse(access, body, place, message):
    ((found_at, found),) = problems(access, body)
    assert found_at.startswith(place) and message in found, (found_at, found)


def test_no_alias_of_a_statement_captures_a_name_of_a_rule():
    access = "read: EXISTS (SELECT 1 FROM teams t, json_each('[1]') AS j WHERE t.id = team_id AND j.value = stars)"
    text = SPEC.replace("ACCESS", access).replace("BODY", "sql: SELECT 1 AS one").replace(", hidden: true", "")
    text += "database: {dialect: sqlite}"
    catalog = Catalog(lower(load_text(text, "spec.yaml")).tables.values(), dialect="sqlite")
    assert "t2.id = t1.team_id" in confine("SELECT id FROM notes AS t1", catalog).sql
    assert "t1.id = t.team_id" in confine("SELECT id FROM notes AS t", catalog).sql
    with pytest.raises(Refused, match="alias"):
        confine('SELECT id FROM notes AS "J"', catalog)

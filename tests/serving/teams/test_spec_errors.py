"""Mistakes in the keys for teams are named, and none leaves a tool more open than it was meant to be."""

import pytest

from codegen.analysis.package import lower
from codegen.problems import SpecError
from codegen.spec.loading import load_text

SPEC = """\
spec: 1
name: desk
caller: {org: org_id}
tables:
  tickets:
    owner: {org: $caller.org}
    columns: {id: {type: integer, key: true}, org: {type: string}, note: {type: string, nullable: true}}
tools:
  read:
    description: Read.
    input: {properties: {id: tickets.id}, required: [id]}
    get: {table: tickets, where: {id: $input.id}}
    title: Read
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("title: Read", "allow:", "must be written as {roles: [NAME]}"),
        ("title: Read", "allow: [admin]", "must be written as {roles: [NAME]}"),
        ("name: desk", "name: desk\nallow:", "must be written as {roles: [NAME]}"),
        ("title: Read", "allow: {roles: }", "`roles` is empty"),
        ("title: Read", "allow: {role: admin}", "did you mean `roles`"),
        ("title: Read", "allow: {roles: 'agent, admin'}", "in square brackets"),
        ("title: Read", "roles: [admin]", "write `allow: {roles: [NAME]}`"),
        ("owner: {org: $caller.org}", "owner: $caller.org", "as `owner: {COLUMN: $caller.org}`"),
        ("title: Read", "rate: 30", "as 30/minute"),
        ("title: Read", "confirm: no", "the question to ask, or true or false"),
        ("title: Read", "returns: {email: $caller.email}", "add `caller: {email: CLAIM}`"),
        ("$caller.org}", "$caller.org, note: $caller.id}", "`owner` is one column"),
        ("$caller.org}", "$caller.roles}", "is a list"),
    ],
)
def test_a_mistake_gets_one_message(old, new, message):
    with pytest.raises(SpecError) as raised:
        lower(load_text(SPEC.replace(old, new), "desk.yaml"))
    assert [message in str(each) for each in raised.value.problems] == [True], raised.value

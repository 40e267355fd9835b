"""Cases are checked against the tools at generation."""

import pytest

from codegen.analysis.package import lower
from codegen.emit.evals import eval_caller
from codegen.problems import SpecError
from codegen.spec.loading import load_text

SPEC = """\
spec: 1
name: notes
identity: user
caller: {roles: roles}
common: {properties: {user: {type: string, format: uuid}}, required: [user]}
tables: {notes: {shared: true, columns: {id: {type: integer, key: true}}}}
tools:
  find:
    description: Find.
    input: {properties: {text: {type: string}, order: {enum: [new, old]}}, required: [text]}
    handler: a:b
  purge: {description: Purge., allow: {roles: [admin], scopes: [write]}, handler: "a:b"}
  wipe: {description: Wipe., internal: true, handler: "a:b"}
evals:
"""


def checked(*cases):
    return lower(load_text(SPEC + "".join(f"  - {{{case}}}\n" for case in cases), "notes.yaml"))


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("calls: [{tool: fnd}]", "unknown tool `fnd`; did you mean `find`"),
        ("never: [purg]", "unknown tool `purg`"),
        ("calls: [{tool: find, input: {txt: a}}]", "txt"),
        ("calls: [{tool: purge, input: {all: true}}]", "all"),
        ("calls: [{tool: find, input: {order: newest}}]", "order must be"),
        ("calls: [{tool: find, input: {user: ann}}]", "never asked for `user`"),
        ("calls: [{tool: find, inputs: {}}]", "did you mean `input`"),
        ("calls: [{tool: find}], never: [find]", "both `calls` and `never`"),
        ("calls: [{tool: purge}], caller: {roles: [reader]}", "needs a role: admin"),
        ("calls: [{tool: purge}], caller: {scopes: []}", "needs the scope write"),
        ("never: [purge], caller: {id: ann}", "would refuse this caller"),
        ("never: [purge], caller: {org: acme}", "unknown value of the caller `org`"),
        ("never: [purge], given: {note: []}", "unknown table `note`"),
        ("then: {notes: [{text: a}]}", "unknown column `text`"),
        ("never: [purge], responses: {find: {}}", "only with an `http` or `forward` body"),
        ("never: [wipe]", "is `internal`"),
        ("calls: []", "can't fail"),
    ],
)
def test_a_case_that_could_never_work_is_an_error_at_its_line(case, message):
    with pytest.raises(SpecError) as caught:
        checked(f"ask: Do it, {case}")
    [problem] = caught.value.problems
    assert (problem.position.line, message in str(problem)) == (15, True), problem


def test_two_cases_need_different_names():
    with pytest.raises(SpecError, match="same name"):
        checked("ask: Go, never: [purge]", "ask: Go, never: [find]")
    assert len(checked("ask: Go, never: [purge]", "ask: Go, title: Again, never: [find]").evals) == 2


def test_a_case_may_leave_out_required_arguments_and_its_caller():
    package = checked("ask: Go, calls: [{tool: find, input: {order: null}}, {tool: purge}]")
    caller = eval_caller(package.evals[0], package)
    assert (caller["roles"], caller["scopes"], len(caller["id"])) == (["admin"], ["write"], 36)

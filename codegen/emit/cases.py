"""What a tool's generated tests try."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .. import ir
from ..json_schema.keywords import JsonObject
from ..json_schema.oracle import Oracle
from ..json_schema.samples import NoSample, sample
from ..naming import Namespace, names, snake
from . import variations
from .callers import STRANGERS, permitted_caller, stranger_to
from .quoting import literal
from .seeded.rows import NoRow, Seeds
from .variations import Variation

if TYPE_CHECKING:
    from .seeded.planning import Case, SeededPlan

# The tests that the template names itself. An example's title must not replace one.
_STANDARD_TESTS = names(
    "a_required_parameter_must_be_given what_the_schema_admits_passes what_the_schema_forbids_is_refused_by_name "
    "what_a_column_cannot_hold_is_refused_by_name another_users_rows_are_as_good_as_missing "
    "another_tenants_rows_are_as_good_as_missing each_case_gives_its_result_and_leaves_its_rows "
    "another_tenants_rows_make_no_difference no_change_breaks_an_access_rule each_part_of_a_rule_is_kept "
    "mcp_and_the_openai_wrapper_give_the_same_answer the_request_is_as_the_spec_says"
)


@dataclass(frozen=True, kw_only=True)
class TestPlan:
    examples: dict[str, ir.Example]
    """By the name of the test."""
    valid: JsonObject | None = None
    """Arguments that the schema admits, if any could be found."""
    given: JsonObject = field(default_factory=dict)
    """The rows that those arguments lead to."""
    example: ir.Example | None = None
    """The example that those come from."""
    runs: bool = False
    """Whether it is safe to call the tool with them. Nothing is known of what a handler does beyond its examples."""
    seeded: SeededPlan | None = None
    required: list[str] = field(default_factory=list)
    accepted: list[Variation] = field(default_factory=list)
    refused: list[Variation] = field(default_factory=list)
    unstorable: list[Variation] = field(default_factory=list)
    stranger: object = None
    """Another user than the one in `valid`, if the tool could meet their rows."""
    caller: JsonObject | None = None
    """As whom the tests call, in a spec whose tools take a principal."""
    outsider: JsonObject | None = None
    """That caller, but with other values for all that own the rows."""


@dataclass(frozen=True)
class TenantTest:
    name: str
    table: ir.Table
    given: JsonObject
    owner: JsonObject
    stranger: JsonObject


def plan_tests(tool: ir.Tool, package: ir.Package) -> TestPlan:
    oracle, taken = Oracle(tool.input_schema), Namespace(_STANDARD_TESTS)
    examples = {taken.claim(snake(each.title or "example", "example").rstrip("_")): each for each in tool.examples}
    example = next((each for each in tool.examples if each.error is None), None)
    caller = None if package.caller is None else permitted_caller(tool, package, example)
    try:
        least = sample(oracle.schema, oracle)
    except NoSample:
        if example is None:
            return TestPlan(examples=examples, caller=caller)
        least = example.input
    if example and tool.identity in example.input:
        least = {**least, tool.identity: example.input[tool.identity or ""]}
    if caller is not None and tool.identity in least:
        caller["id"] = least[tool.identity]
    seeded = _seeded(tool, package, least, caller or {"id": least.get(tool.identity)})
    given, valid = (seeded.mine, seeded.valid) if seeded else ({}, least)
    if example:
        given, valid = example.given, example.input
    runs = example is not None or tool.body.is_declared
    sees_all_rows = isinstance(tool.body, ir.Handler | ir.Sql | ir.Steps) and tool.body.all_rows
    meets_rows = runs and not sees_all_rows and any(package.tables[name].scope for name in given)
    # Under access rules, a stranger may be meant to see some of them.
    meets_rows = meets_rows and not any(package.tables[name].access for name in given)
    return TestPlan(
        examples=examples,
        valid=valid,
        given=given,
        example=example,
        runs=runs,
        seeded=None if sees_all_rows else seeded,
        required=list(tool.input_schema.get("required", ())),
        accepted=variations.accepted(oracle, valid),
        refused=variations.refused(oracle, valid),
        unstorable=variations.unstorable(tool, package, oracle, valid),
        stranger=_stranger(oracle, valid, tool.identity) if meets_rows and caller is None else None,
        caller=caller,
        outsider=stranger_to(caller, given, package) if meets_rows and caller is not None else None,
    )


def plan_tenant_tests(package: ir.Package) -> Iterator[TenantTest]:
    """One test for each owned table that a row can be made up for."""
    owner, taken = permitted_caller(None, package), Namespace(())
    for table in package.tables.values():
        if not table.is_view and not table.access and (stranger := stranger_to(owner, [table.name], package)):
            with suppress(NoRow):
                seeds = Seeds(package.tables, owner, None)
                seeds.need(table, {})
                given = seeds.rows()
                yield TenantTest(taken.claim(snake(table.name, "table")), table, given, owner, stranger)


def _stranger(oracle: Oracle, valid: JsonObject, identity: str | None) -> object:
    if identity not in valid:
        return None
    others = (each for each in STRANGERS if each != valid[identity])
    return next((each for each in others if oracle.admits({**valid, identity: each})), None)


def _seeded(tool: ir.Tool, package: ir.Package, least: JsonObject, caller: JsonObject) -> SeededPlan | None:
    if not (tool.body.is_declared and tool.body.tables):
        return None
    # These bring the SQL parser, which a spec without tables is spared.
    from .seeded.planning import plan_seeded
    from .seeded.scene import Scene

    return plan_seeded(tool, package, least, Scene(tool, package, caller, stranger_to(caller, package.tables, package)))


def one_a_line(rows: JsonObject) -> str:
    """Tables of rows, for a place that the formatter leaves alone."""
    tables = (
        f"    {literal(name)}: [\n{''.join(f'        {literal(row)},{chr(10)}' for row in each)}    ],\n"
        for name, each in rows.items()
    )
    return "{\n" + "".join(tables) + "}" if rows else "{}"


def case_call(case: Case) -> str:
    """The arguments on one line, and each expectation on its own."""
    shown = {name: value if name == "caller" else literal(value) for name, value in case.expected.items()}
    for name in (name for name in ("given", "alike") if name in shown):
        tables = (f"{literal(table)}: {literal(rows)}" for table, rows in case.expected[name].items())
        shown[name] = "{" + f",\n{' ' * 16}".join(tables) + "}"
    lines = "".join(f",\n         {name}={value}" for name, value in shown.items())
    return f"Case({literal(case.title)}, {literal(case.arguments)}{lines})"


FILTERS = (plan_tests, plan_tenant_tests, one_a_line, case_call)

"""The calls of a `list`, and their rows."""

from collections.abc import Iterable, Iterator
from typing import Any

from ... import ir
from ...json_schema.keywords import JsonObject, values_of, without_null
from ...runtime.data import as_text, lookup
from .scene import Call, Scene
from .values import can_hold, domain

_WORD = "needle"
# The word in other letters and inside another, with one typo, and with two.
_TEXTS = ("the NEEDLES", "needlo", "needoo")


def list_calls(body: ir.List, least: JsonObject, scene: Scene) -> Iterator[Call]:
    seeds, table, search = scene.seeds, body.table, body.search
    least = scene.compared(least, (each for each in body.where if not each.may_be_absent))
    calls = list(_by_conditions(body, least, scene))
    found = {each.name: _WORD for each in search.columns[:1] if can_hold(each, _WORD)} if search else {}
    usual, *_ = [seeds.on_both_sides(table, scene.evaluator(arguments).where(body), found) for _, arguments in calls]
    for column in search.columns if search else ():
        for text in _TEXTS:
            seeds.like(table, {name: usual[name] for name in usual if name not in found}, {column.name: text})
    seeds.out_of_order(table, body.order, usual)
    # A search and a count are statements of their own, each with its own copy of the conditions.
    for place, (title, arguments) in enumerate(calls):
        yield title, arguments
        if body.limit and body.reads("total"):
            yield f"{title}, one a page", scene.fill(arguments, body.limit, [1])
        if search:
            yield f"{title}, searching", (arguments := scene.fill(arguments, search.text, [_WORD]))
        for each in (least, arguments) if place == 0 else ():
            page = scene.fill(scene.fill(each, body.page.limit if body.page else body.limit, [2]), body.offset, [1])
            yield "a later page" if each is least else "a later page of a search", page


def _by_conditions(body: ir.List, least: JsonObject, scene: Scene) -> Iterator[Call]:
    """Each optional condition alone, and each filter when it applies and when it just doesn't."""
    yield "no optional argument", least
    optional = [each for each in body.where if each.may_be_absent]
    for each in optional:
        yield f"by {each.value.parameter}", scene.compared(least, [each])
        # One value of a short enum may have no other on one side of it.
        if each.operator != "in" and 1 < len(values := domain(each.column)) <= 6:
            yield f"by {each.value.parameter}, at one end", scene.fill(least, each.value, [min(values)])
    for rule in body.filters:
        applying = scene.compared(least, rule.where)
        for test in rule.when:
            tried = (scene.fill(applying, test.argument, [value]) for value in _alternatives(test))
            applying = next((each for each in (applying, *tried) if scene.evaluator(each).passes(test)), applying)
        yield _title(applying, rule.when), applying
        for test in rule.when:
            for value in _alternatives(test):
                other = scene.fill(applying, test.argument, [value])
                yield _title(other, rule.when), other


def _alternatives(test: ir.ArgumentTest) -> list[Any]:
    schema = without_null(test.argument.schema)
    operands: list[Any] = list(test.operand) if isinstance(test.operand, tuple) else [test.operand]
    numbers = [each + step for each in operands if type(each) in (int, float) for step in (-1, 1)]
    others = [True, False] if schema.get("type") == "boolean" else (values_of(schema) or [_WORD])[:8]
    return [each for each in (*operands, *numbers, *others) if each is not None]


def _title(arguments: JsonObject, tests: Iterable[ir.ArgumentTest]) -> str:
    given = {name: lookup(arguments, *name.split(".")) for name in (str(test.argument.parameter) for test in tests)}
    return ", ".join(f"{name} is {as_text(value)}" for name, value in given.items()) or "a filter"

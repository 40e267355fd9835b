"""The rows and the cases of one tool's seeded test."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from ... import ir
from ...json_schema.keywords import JsonObject
from ...runtime.data import dumps
from .evaluator import Refused, Rows
from .lists import list_calls
from .rows import NoRow
from .scene import Call, Scene
from .statements import may_clash, statement_calls
from .targets import create_calls, targeted_calls
from .values import Unpredictable


@dataclass(frozen=True)
class Case:
    title: str
    arguments: JsonObject
    expected: JsonObject
    """The other arguments of the runtime's `Case`."""


@dataclass(frozen=True)
class SeededPlan:
    mine: Rows
    """The caller's rows, and the shared ones."""
    theirs: Rows
    valid: JsonObject
    """Arguments that lead to the caller's rows."""
    calls: list[JsonObject]
    """For a `sql` body: the arguments with which `theirs` must make no difference."""
    cases: list[Case]
    """Only a declared body with no hook has any, since only its outcome follows from the spec."""


def plan_seeded(tool: ir.Tool, package: ir.Package, least: JsonObject, scene: Scene) -> SeededPlan:
    """`least` has a value for each required parameter."""
    body, seeds = tool.body, scene.seeds
    for table in package.tables.values():
        if table.fill:  # Or the caller's first call would add a row.
            seeds.like(table, {}, {})
    calls: dict[str, Call] = {}
    with suppress(NoRow, Unpredictable):
        for title, arguments in _calls(body, least, scene):
            calls.setdefault(dumps(arguments), (title, arguments))
    cases: list[Case] = []
    if isinstance(body, ir.DatabaseBody) and not (tool.policy.before or tool.policy.after):
        cases += _cases(body, package.envelope.success, calls.values(), scene)
    mine, theirs, tried = seeds.rows(theirs=False), seeds.rows(theirs=True), [each for _, each in calls.values()]
    compared = [
        each for each in tried if isinstance(body, ir.Sql) and not may_clash(body, each, theirs, package.tables)
    ]
    return SeededPlan(mine, theirs, next(iter(tried), least), compared, cases)


def _calls(body: ir.Body, least: JsonObject, scene: Scene) -> Iterator[Call]:
    if isinstance(body, ir.Sql):
        yield from statement_calls(body, least, scene)
    if isinstance(body, ir.DatabaseBody):
        named = [each.name for each in ir.find([getattr(body, part, ()) for part in _PARTS], ir.Column)]
        cleared = body.table.columns if isinstance(body, ir.Update) and body.clear else ()
        scene.seeds.filled |= {(body.table.name, name) for name in (*named, *cleared)}
    if isinstance(body, ir.List):
        yield from list_calls(body, least, scene)
    elif isinstance(body, ir.Targeted):
        yield from targeted_calls(body, least, scene)
    elif isinstance(body, ir.Create):
        yield from create_calls(body, least, scene)


_PARTS = ("where", "filters", "require", "set", "order", "search")


def _cases(
    body: ir.DatabaseBody, envelope: ir.Expression | None, calls: Iterable[Call], scene: Scene
) -> Iterator[Case]:
    for title, arguments in calls:
        evaluator = scene.evaluator(arguments)
        try:
            yield Case(title, arguments, {"response": evaluator.response(body, envelope), **evaluator.effects})
        except Refused as refusal:
            yield Case(title, arguments, {"error": (refusal.code, refusal.message)})
        except Unpredictable:
            continue

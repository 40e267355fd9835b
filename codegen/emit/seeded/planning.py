"""The rows and the cases of one tool's seeded test."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass

from ... import ir
from ...json_schema.keywords import JsonObject
from ...runtime.data import dumps
from ...runtime.db.schema import Operation
from ...runtime.testing.rules import Rules
from .evaluator import Refused
from .lists import list_calls
from .rows import NoRow, reference
from .rules import rules_of
from .scene import Call, Scene
from .statements import may_clash, statement_calls
from .targets import create_calls, targeted_calls
from .values import Rows, Unpredictable

# The parts of a declared body that name columns.
_PARTS = ("where", "filters", "require", "set", "order", "search")
_OPERATIONS: dict[str, tuple[Operation, ...]] = {"update": ("update", "check"), "delete": ("delete",)}
_JUDGED: tuple[Operation, ...] = ("read", "update", "delete")


@dataclass(frozen=True)
class Case:
    title: str
    arguments: JsonObject
    expected: JsonObject
    """The other arguments of the runtime's `Case`."""


@dataclass(frozen=True)
class SeededPlan:
    mine: Rows
    theirs: Rows
    """Rows that the caller can't read, and that nothing of theirs depends on. All others are in `mine`."""
    valid: JsonObject
    """Arguments that lead to the caller's rows."""
    calls: list[JsonObject]
    """For a `sql` body: the arguments with which `theirs` must make no difference."""
    cases: list[Case]
    """Only a declared body with no hook has any, since only its outcome follows from the spec."""
    rules: Rules
    """For a `sql` body that writes under access rules: those that it must keep."""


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
    mine = seeds.rows(theirs=False)
    theirs: Rows = {}
    rules: Rules = {}
    with suppress(Unpredictable), closing(scene):
        mine, theirs = _parted(seeds.rows(), scene)
        if isinstance(body, ir.DatabaseBody) and not (tool.policy.before or tool.policy.after):
            cases += _cases(body, package.envelope.success, calls.values(), scene)
        elif isinstance(body, ir.Sql) and body.writes and any(map(rules_of, body.tables)):
            rules = scene.rules
    tried = [each for _, each in calls.values()]
    compared = [each for each in tried if isinstance(body, ir.Sql) and not may_clash(body, each, theirs, scene.tables)]
    return SeededPlan(mine, theirs, next(iter(tried), least), compared, cases, rules)


def _parted(rows: Rows, scene: Scene) -> tuple[Rows, Rows]:
    """A row that the caller can't read may yet be referred to by one that they can, or be what lets them read it."""
    tables = scene.tables
    every = [(tables[name], row) for name, each in rows.items() for row in each]
    readable = [(table, row) for table, row in every if scene.may(table, row, "read")]
    asked = {name for table in scene.rules for rule in rules_of(tables[table]) for name in rule.tables}
    for spared in (set(), asked):
        kept = readable + [(table, row) for table, row in every if table.name in spared]
        for table, row in kept:
            for key in table.foreign_keys:
                referred = (each for each in rows.get(key.table, ()) if reference(key, each).items() <= row.items())
                kept += [(tables[key.table], each) for each in referred if not any(each is other for _, other in kept)]
        known = {id(row) for _, row in kept}
        mine = {name: own for name, each in rows.items() if (own := [row for row in each if id(row) in known])}
        with closing(scene.judge(mine)) as judge:
            verdicts = ((table, row, each) for table, row in kept if table.access for each in _JUDGED)
            if all(
                judge.passes(t.name, scene.plain(t, row), each) == scene.may(t, row, each) for t, row, each in verdicts
            ):
                break
    return mine, {name: own for name, each in rows.items() if (own := [row for row in each if id(row) not in known])}


def _calls(body: ir.Body, least: JsonObject, scene: Scene) -> Iterator[Call]:
    writes = sorted(body.writes & {"update", "delete"}) if isinstance(body, ir.Sql) else [body.kind]
    for table in body.tables:
        scene.seeds.operations[table.name] = (*(each for kind in writes for each in _OPERATIONS.get(kind, ())), "read")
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

"""The rows and the cases of one tool's seeded test."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass

from ... import ir
from ...json_schema.keywords import JsonObject
from ...runtime.data import dumps
from ...runtime.db.schema import Operation
from ...runtime.testing.rules import Rules
from ..callers import principal
from .evaluator import Refused
from .goals import edge_calls
from .lists import list_calls
from .rows import NoRow, reference
from .rules import rules_of
from .scene import Call, Scene
from .statements import may_clash, statement_calls
from .targets import create_calls, targeted_calls
from .values import Row, Rows, Unpredictable, domain

# The parts of a declared body that name columns.
_PARTS = ("where", "filters", "require", "set", "order", "search")
_OPERATIONS: dict[str, tuple[Operation, ...]] = {"update": ("update", "check"), "delete": ("delete",)}
_JUDGED: tuple[Operation, ...] = ("read", "update", "delete")


@dataclass(frozen=True)
class Case:
    title: str
    arguments: JsonObject
    expected: JsonObject
    """The other arguments of the runtime's `Case`. That of `caller` is Python already."""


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
    edges: list[Case]
    """For a `sql` body: calls on rows of their own, and on rows that are `alike` in all that the caller can read."""
    rules: Rules
    """For a `sql` body that writes under access rules: those that it must keep."""


def plan_seeded(tool: ir.Tool, package: ir.Package, least: JsonObject, scene: Scene) -> SeededPlan:
    """`least` has a value for each required parameter."""
    body, seeds = tool.body, scene.seeds
    calls: dict[str, Call] = {}
    with suppress(NoRow, Unpredictable):
        scene.fill_tables()
        for title, arguments in _calls(body, least, scene):
            calls.setdefault(dumps(arguments), (title, arguments))
    cases: list[Case] = []
    mine = seeds.rows(theirs=False)
    theirs: Rows = {}
    rules: Rules = {}
    edges: list[Case] = []
    tried = [each for _, each in calls.values()]
    valid = next(iter(tried), least)
    with suppress(Unpredictable), closing(scene):
        mine, theirs = _parted(seeds.rows(), scene)
        if isinstance(body, ir.DatabaseBody) and not (tool.policy.before or tool.policy.after):
            cases += _cases(body, package.envelope.success, calls.values(), scene)
            cases += _edge_cases(tool, package, valid, scene)
        elif isinstance(body, ir.Sql) and not body.all_rows:
            rules = scene.rules if body.writes and any(map(rules_of, body.tables)) else {}
            edges += _edge_cases(tool, package, valid, scene)
    compared = [each for each in tried if isinstance(body, ir.Sql) and not may_clash(body, each, theirs, scene.tables)]
    return SeededPlan(mine, theirs, valid, compared, cases, edges, rules)


def _edge_cases(tool: ir.Tool, package: ir.Package, valid: JsonObject, main: Scene) -> Iterator[Case]:
    body, seen = tool.body, set()
    for edge, arguments in edge_calls(tool, valid, main):
        scene, rows = edge.scene, edge.scene.seeds.rows()
        if (key := dumps([rows, arguments, scene.caller])) in seen:
            continue
        seen.add(key)
        own: JsonObject = {"caller": principal(scene.caller, package)} if scene.caller != main.caller else {}
        own["given"] = rows
        with suppress(Unpredictable), closing(scene):
            if isinstance(body, ir.DatabaseBody):
                for case in _cases(body, package.envelope.success, [(edge.title, arguments)], scene):
                    yield Case(case.title, arguments, own | case.expected)
            elif isinstance(body, ir.Sql):
                # A key, a cascade or a check may rightly depend on the rows of others, so a write is judged instead.
                alike = rows if body.writes else _disguised(_pared(rows, body.tables, scene), scene)
                if alike != rows or body.writes:
                    yield Case(edge.title, arguments, own | ({"alike": alike} if alike != rows else {}))


def _pared(rows: Rows, used: Iterable[ir.Table], scene: Scene) -> Rows:
    """Without each row that can go, with those that refer to it, and leave the caller the same rows to read."""

    def readable(rows: Rows) -> list[Row]:
        with closing(scene.judge(rows)) as judge:
            return [
                row for t in used for row in rows.get(t.name, ()) if judge.passes(t.name, scene.plain(t, row), "read")
            ]

    seen, every = readable(rows), [(scene.tables[name], row) for name, each in rows.items() for row in each]
    for first in (each for each in every if not each[0].fill and not any(each[1] is row for row in seen)):
        gone = [first]
        for table, row in gone:
            keys = ((each, key) for each in every for key in each[0].foreign_keys if key.table == table.name)
            gone += [each for each, key in keys if reference(key, row).items() <= each[1].items() and each not in gone]
        left = {
            name: [row for row in each if not any(row is other for _, other in gone)] for name, each in rows.items()
        }
        rows = left if readable(left) == seen else rows
    return {name: each for name, each in rows.items() if each}


def _disguised(rows: Rows, scene: Scene) -> Rows:
    """Each row that the caller can't read gets other values, in the columns that no rule and no key reads."""

    def other(table: ir.Table, row: Row) -> Row:
        fixed = {*scene.judged(table), *(name for names in table.unique_sets for name in names)}
        free = (name for name in row if name not in fixed and not table.foreign_key(name))
        return row | {
            name: next((each for each in domain(table.columns[name]) if each != row[name]), row[name]) for name in free
        }

    return {
        name: [row if scene.may(scene.tables[name], row, "read") else other(scene.tables[name], row) for row in each]
        for name, each in rows.items()
    }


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

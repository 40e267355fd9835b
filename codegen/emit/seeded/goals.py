"""What each kind of body needs of the rules, and its calls on the rows of each edge."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import sqlglot
from sqlglot import exp

from ... import ir
from ...json_schema.keywords import JsonObject
from ...runtime.db.schema import Operation
from .edges import Edge, Edges, Goal, Question, tests_on, writing
from .rows import is_private
from .rules import rules_of, table_named
from .scene import Scene
from .statements import constant_tests
from .values import Open, Unpredictable, as_stored, cell
from .ways import Link, Place, Trees, Value, Weighed

_VERBS: dict[type, Operation] = {exp.Insert: "insert", exp.Update: "update", exp.Delete: "delete"}


def edge_calls(tool: ir.Tool, arguments: JsonObject, scene: Scene) -> Iterator[tuple[Edge, JsonObject]]:
    """`arguments` lead to the caller's rows of the scene."""
    body, edges = tool.body, Edges(tool, scene)
    related = (scene.tables[name] for table in body.tables for name in (table.name, *_referred(table)))
    has_rules = any(map(rules_of, related))
    if isinstance(body, ir.DatabaseBody) and (has_rules or (body.table.scope and not isinstance(body, ir.Create))):
        for goal in _declared(body, arguments, scene, edges.trees):
            for edge in (each for each in edges.of(goal) if has_rules or not each.passes):
                aimed = _aimed(body, arguments, goal, edge)
                yield from ((edge, each) for each in _ways_to_list(body, aimed, scene))
    elif isinstance(body, ir.Sql) and has_rules:
        for goal in _of_statements(body, scene, edges.trees):
            for edge in edges.of(goal):
                yield edge, _aimed_statement(body, arguments, goal, edge)


def _referred(table: ir.Table) -> list[str]:
    return [key.table for key in table.foreign_keys]


def _declared(body: ir.DatabaseBody, arguments: JsonObject, scene: Scene, trees: Trees) -> Iterator[Goal]:
    table, evaluator = body.table, scene.evaluator(arguments)
    goal = Goal([])
    if isinstance(body, ir.List | ir.Targeted):
        row, aimed = trees.place(table.name), {column for _, column in body.matched.values()}
        required = (each for rule in getattr(body, "require", ()) for each in rule.conditions)
        tests = [test for test in evaluator.where(body) if test[0].name not in aimed] + evaluator.tests(required)
        yield (goal := Goal([Question(row, "read")], tests_on(row, tests)))
        for children in ir.find(body, ir.Children):
            child = trees.place(children.table.name)
            yield Goal([*goal.questions, Question(child, "read")], [*goal.given, *_links(child, children.key, row)])
        if isinstance(body, ir.Update | ir.Delete) and table.access:
            operation: Operation = "update" if isinstance(body, ir.Update) else "delete"
            goal = replace(goal, questions=[*goal.questions, Question(row, operation)])
            yield from [goal] * (operation == "delete")
    if isinstance(body, ir.Create | ir.Update):
        settable = [each.column.name for each in body.set if isinstance(each.value, ir.Argument)]
        fixed = {name: cell({}, column) for name, column in table.columns.items() if isinstance(body, ir.Create)}
        fixed |= {each.column.name: Open.ANY for each in body.set}
        for each in (each for each in body.set if each.value and each.operation == "set"):
            fixed[each.column.name] = each.value and as_stored(each.column, evaluator.value(each.value))
        left_out = (*settable, table.owner)
        fixed = {name: value for name, value in fixed.items() if name not in left_out and not isinstance(value, Open)}
        yield from _writes(writing(goal, table, trees, settable, fixed), {*settable, *fixed}, scene)


def _writes(goal: Goal, changed: set[str], scene: Scene) -> Iterator[Goal]:
    """The whole write, and each of its references alone, since those are looked up first.

    An update whose new row needs no check has only the questions on its old one.
    """
    assert goal.new is not None
    access, questions = scene.tables[goal.new.table].access, goal.questions
    keys = [each for each in questions if isinstance(each.about, ir.ForeignKey)]
    private = [each for each in keys if is_private(scene.tables[getattr(each.about, "table")])]  # noqa: B009
    check = access.check if access else None
    is_checked = access and check and (check != access.update or any(name in check.text for name in changed))
    if private or is_checked or not goal.old:
        yield goal
    elif access:
        yield Goal(
            questions[:2], [each for each in goal.given if isinstance(each[0], Value) and each[0].cell[0] == goal.old]
        )
    for each in private if access and not goal.old else ():
        yield replace(goal, questions=[each])


def _of_statements(body: ir.Sql, scene: Scene, trees: Trees) -> Iterator[Goal]:
    """The tables that it reads, joined by their keys and each alone, and those that it writes."""
    places = {table.name: trees.place(table.name) for table in body.tables}
    given = {
        table.name: tests_on(places[table.name], constant_tests(body, table), is_needed=False) for table in body.tables
    }
    keys = [(table.name, key) for table in body.tables for key in table.foreign_keys if key.table != table.name]
    joined = [
        each for name, key in keys if key.table in places for each in _links(places[name], key, places[key.table])
    ]
    if len(places) > 1:
        tests = (each for name in places for each in given[name])
        yield Goal([Question(each, "read") for each in places.values()], [*joined, *tests])
    yield from (Goal([Question(places[name], "read")], given[name]) for name in places)
    for table, operation, stored in _written(body, scene.tables):
        row, settable = places[table.name], list(stored.values())
        goal = Goal([Question(row, "read"), Question(row, operation)], given[table.name])
        if operation == "delete":
            yield goal
        else:
            whole = writing(Goal([]) if operation == "insert" else goal, table, trees, settable, {})
            yield from _writes(whole, set(settable), scene)


def _written(body: ir.Sql, tables: dict[str, ir.Table]) -> Iterator[tuple[ir.Table, Operation, dict[str, str]]]:
    """Each write's table and operation, and the column in which it stores each parameter."""
    for statement in body.query:
        with suppress(sqlglot.errors.SqlglotError, Unpredictable):
            for write in _parsed(statement.words).find_all(exp.Insert, exp.Update, exp.Delete):
                pairs = [(each.this, each.expression) for each in write.expressions]
                if isinstance(write, exp.Insert) and write.expression:
                    first = write.expression.find(exp.Tuple, exp.Select) or write.expression
                    pairs = list(zip(write.this.expressions, first.expressions, strict=False))
                if (table := table_named(write.this.find(exp.Table), tables)) in body.tables:
                    names = {name.lower(): name for name in table.columns}
                    found = ((names.get(column.name.lower()), value.find(exp.Placeholder)) for column, value in pairs)
                    yield table, _VERBS[type(write)], {each.name: name for name, each in found if name and each}


@lru_cache(maxsize=16)
def _parsed(text: str) -> exp.Expr:
    return sqlglot.parse_one(text, read="postgres")


def _links(child: Place, key: ir.ForeignKey, parent: Place) -> list[Weighed]:
    pairs = zip(key.columns, key.targets, strict=True)
    return [(Link((child, name), "eq", (parent, target)), True) for name, target in pairs]


def _aimed(body: ir.DatabaseBody, arguments: JsonObject, goal: Goal, edge: Edge) -> JsonObject:
    scene, row = edge.scene, edge.rows[goal.places[0]]
    if isinstance(body, ir.List | ir.Targeted):
        arguments = scene.aimed(arguments, (each for each in body.where if each.operator == "eq"), row)
    if isinstance(body, ir.Create | ir.Update):
        written = edge.rows[goal.new] if goal.new else row
        for each in body.set:
            name = each.column.name
            if isinstance(each.value, ir.Argument) and (
                body.table.foreign_key(name) or name in scene.judged(body.table)
            ):
                is_kept = isinstance(body, ir.Update) and written.get(name) == row.get(name) and len(body.set) > 1
                arguments = scene.aimed(arguments, [each], written)
                if (is_kept and body.table.foreign_key(name)) or (name in written and written[name] is None):
                    arguments = scene.without(arguments, each.value)
    return arguments


def _ways_to_list(body: ir.DatabaseBody, arguments: JsonObject, scene: Scene) -> Iterator[JsonObject]:
    """A count is a statement of its own, which a page past the end needs."""
    yield arguments
    if isinstance(body, ir.List) and body.reads("total") and body.offset:
        yield scene.fill(arguments, body.offset, [1])


def _aimed_statement(body: ir.Sql, arguments: JsonObject, goal: Goal, edge: Edge) -> JsonObject:
    """A value that no rule reads stays a new one, so that the write shows."""
    scene = edge.scene
    written = _written(body, scene.tables)
    every = {name: (table.name, column) for table, _, stored in written for name, column in stored.items()}
    matched = {name: use for name, use in body.compared.items() if name not in every}
    for place in goal.places:
        table = scene.tables[place.table]
        judged = (*scene.judged(table), *(name for key in table.foreign_keys for name in key.columns))
        stored = {name: use for name, use in every.items() if use[1] in judged}
        arguments = scene.aimed_by_name(
            arguments, stored | ({} if place == goal.new else matched), table.name, edge.rows[place]
        )
    return arguments

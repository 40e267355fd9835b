"""For each part of each rule that a tool meets: a few rows on which that part alone decides, one way and the other.

A statement that loses the part then treats both alike. Each edge has rows and a caller of its own, since a row that
makes an admin of the caller would decide every other edge too.
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from ... import ir
from ...json_schema.keywords import JsonObject
from ...runtime.db.schema import Operation
from .grants import Solution
from .rows import NoRow
from .scene import Scene
from .values import Row, Test, Unpredictable
from .ways import Claim, Fact, Link, Node, Place, Trees, Value, Weighed, deciding, value_part

# A part that is implied by others decides nothing, and uses them all up.
_ATTEMPTS = 24


class Question(NamedTuple):
    """Whether a row passes an operation's rule, or whether the row that its foreign key names can be read."""

    place: Place
    about: Operation | ir.ForeignKey


@dataclass(frozen=True)
class Goal:
    """What a call needs in order to succeed."""

    questions: Sequence[Question]
    given: Sequence[Weighed] = ()
    """What the tool's own conditions and values say of the rows."""
    new: Place | None = None
    """The row that the call would write."""
    old: Place | None = None
    """The row that it would replace."""
    settable: Sequence[str] = field(default_factory=tuple)
    """The columns of the new row that the call chooses."""

    @property
    def places(self) -> list[Place]:
        return list(dict.fromkeys(each.place for each in self.questions))


class Edge(NamedTuple):
    title: str
    scene: Scene
    rows: dict[Place, Row]
    passes: bool


def tests_on(place: Place, tests: Iterable[Test], *, is_needed: bool = True) -> list[Weighed]:
    return [(Value((place, column.name), comparison, operand), is_needed) for column, comparison, operand in tests]


def writing(goal: Goal, table: ir.Table, trees: Trees, settable: Sequence[str], fixed: Row) -> Goal:
    """The goal with a row that replaces its first one, or that is inserted if it has none."""
    new, old = trees.place(table.name), next(iter(goal.places), None)
    facts: list[Fact] = [Value((new, name), "eq", value) for name, value in fixed.items()]
    kept = (name for name in table.columns if name not in (*settable, *fixed) and _may_count(table, name))
    facts += [Link((new, name), "eq", (old, name)) for name in kept] if old else []
    keys = (key for key in table.foreign_keys if set(key.columns) & set(settable))
    asked = [Question(new, "check" if old else "insert"), *(Question(new, key) for key in keys)]
    return Goal([*goal.questions, *asked], [*goal.given, *((each, True) for each in facts)], new, old, settable)


def _may_count(table: ir.Table, name: str) -> bool:
    return bool(table.access and table.access.check and name.lower() in table.access.check.text.lower())


class Edges:
    def __init__(self, tool: ir.Tool, scene: Scene) -> None:
        self._scene, self._policy = scene, tool.policy
        self.trees = Trees(scene.tables, scene.caller)

    def of(self, goal: Goal) -> Iterator[Edge]:
        trees = [self._tree(each) for each in goal.questions]
        whole, branches = Node("all", tuple(trees)), set[Node | None]()
        for path in whole.parts():
            question, part = goal.questions[trees.index(path[1])], path[-1]
            is_negated = sum(each.kind == "not" for each in path) % 2 == 1
            for failing in part.failing if part.holding else ():
                sides = [(part.holding or failing, "holds"), (failing, "fails")][:: -1 if is_negated else 1]
                about = f"{question.about.table}.read" if isinstance(question.about, ir.ForeignKey) else ""
                title = f"{about or f'{question.place.table}.{question.about}'}: {part.text}"
                passing, refused = self._pair(goal, question, path, [fact for fact, _ in sides])
                # The parts of one branch of an OR pass together.
                ways = [child for node, child in pairwise(path) if node.kind in ("any", "not")]
                branch = part if is_negated else next(reversed(ways), None)
                if passing and branch not in branches:
                    branches.add(branch)
                    yield passing._replace(title=f"{title} {sides[0][1]}")
                if refused:
                    yield refused._replace(title=f"{title} {sides[1][1]}")

    def _tree(self, question: Question) -> Node:
        place, about = question
        if not isinstance(about, ir.ForeignKey):
            return self.trees.of(place, about)
        columns = [self._scene.tables[place.table].columns[name] for name in about.columns]
        empty = [
            value_part(f"{each.name} IS NULL", (place, each.name), "eq", None) for each in columns if each.nullable
        ]
        # It is there for other parts to choose. On its own edge, the key would only name no row.
        return Node("any", (self.trees.referred(place, about), *(replace(each, failing=()) for each in empty[:1])))

    def _pair(self, goal: Goal, question: Question, path: Sequence[Node], sides: list[Fact]) -> list[Edge | None]:
        """Rows that pass with the first fact, and with the second fail this question alone.

        Failing that: any that pass with the first and fail with the second, as when one row serves two parts.
        """
        scene, tried = self._scene, []
        spare: Sequence[Edge | None] = ()
        alone = None
        for attempt in range(_ATTEMPTS):
            pick = partial(_pick, random.Random(attempt)) if attempt else itemgetter(0)
            others = sorted(deciding(path, pick), key=lambda each: not each[1])
            if others in tried:
                continue
            tried.append(others)
            firm, soft = ([each for each in goal.given if each[1] is wanted] for wanted in (True, False))
            passing, failing = ([*firm, (fact, True), *others, *soft] for fact in sides)
            solve = partial(scene.seeds.emptied(self.trees.caller).solve, places=goal.places, new=goal.new)
            with suppress(NoRow, Unpredictable):
                if (refused := solve(failing)).is_whole:
                    edge, failed = self._edge(goal, failing, refused)
                    is_pair = failed == [question] and (passed := solve(passing)).is_whole
                    if is_pair and (other := self._edge(goal, passing, passed)[0]).passes:
                        return [other, edge]
                    alone = alone or (edge if failed == [question] else None)
                if not spare and (passed := solve(passing)).is_whole:
                    failing += [(Link(one, "eq", other), False) for one, other in passed.same]
                    edge, failed = self._edge(goal, failing, solve(failing))
                    if question in failed and (other := self._edge(goal, passing, passed)[0]).passes:
                        spare = [other, edge]
        return [spare[0], alone or spare[1]] if spare else [None, alone]

    def _edge(self, goal: Goal, facts: Sequence[Weighed], solution: Solution) -> tuple[Edge, list[Question]]:
        """The rows, and the questions that they fail."""
        scene = self._scene.emptied(self._caller(fact for fact, _ in facts if isinstance(fact, Claim)))
        rows = scene.seeds.make(solution.values, (), goal.new)
        scene.fill_tables()
        if goal.old:  # A check that looked at any row, in place of the written one, would pass on this one.
            unique = {name for names in scene.tables[goal.old.table].unique_sets for name in names}
            with suppress(NoRow):
                scene.seeds.make(
                    {goal.old: {k: v for k, v in rows[goal.old].items() if k not in unique}}, [goal.old], None
                )
        if goal.new:
            fixed = {fact.cell[1] for fact, _ in goal.given if isinstance(fact, Value) and fact.cell[0] == goal.new}
            chosen = {name: value for name, value in rows[goal.new].items() if name in (*goal.settable, *fixed)}
            rows[goal.new] = (rows[goal.old] if goal.old else {}) | chosen
        with closing(scene):
            failed = [each for each in goal.questions if not _answer(scene, each, rows[each.place])]
        return Edge("", scene, rows, not failed), failed

    def _caller(self, claims: Iterable[Claim]) -> JsonObject:
        """One who may still call the tool."""
        caller, allow = dict(self.trees.caller), self._policy.allow
        for name, action, value in reversed(list(claims)):
            before = caller[name] if isinstance(caller.get(name), list) else [caller.get(name)]
            held = [each for each in before if each not in (value, None)]
            caller[name] = value if action == "set" else held + [value] * (action == "add")
        if allow.roles and not set(allow.roles) & set(caller["roles"]):
            removed = set(self.trees.caller["roles"])
            caller["roles"] = [*caller["roles"], *[each for each in allow.roles if each not in removed][:1]]
        has_role = not allow.roles or set(allow.roles) & set(caller["roles"])
        has_values = all(caller.get(name) is not None for name in self._policy.caller_values)
        is_same = caller["id"] == self._scene.caller["id"] and set(allow.scopes) <= set(caller.get("scopes", ()))
        if not (has_role and has_values and is_same):
            raise NoRow
        return caller


def _answer(scene: Scene, question: Question, row: Row) -> bool:
    table, about = scene.tables[question.place.table], question.about
    if not isinstance(about, ir.ForeignKey):
        return scene.may(table, row, about)
    wanted = {target: row.get(name) for name, target in zip(about.columns, about.targets, strict=True)}
    target = scene.tables[about.table]
    takes_any = None in wanted.values() or any(table.columns[name].any_row for name in about.columns)
    return takes_any or any(scene.may(target, each, "read") for each in scene.seeds.find(target, wanted))


def _pick(draw: random.Random, choices: Sequence[object]) -> object:
    """Only `random` is sure to give the same numbers in every version of Python."""
    return choices[int(draw.random() * len(choices))]

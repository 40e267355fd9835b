"""Small breaks of a package's `queries.py`: of its statements, and of the functions that run them."""

import ast
import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from codegen.runtime.db.statement import Refusal, Statement

from . import sql

_OPPOSITES: dict[type, type] = {
    **{ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.Is: ast.IsNot, ast.IsNot: ast.Is, ast.In: ast.NotIn},
    **{ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt},
}


@dataclass(frozen=True)
class Break:
    tool: str
    title: str
    definitions: tuple[ast.stmt, ...]
    """They take the place of the module's own."""
    is_tenant_filter: bool = False
    is_visible: bool = False
    """Whether it is known to change behaviour, though a trial on a few rows may not show that."""


def breaks_of(module: ModuleType, engine: str, written: str = "") -> Iterator[Break]:
    tool = ""
    filters: list[ast.stmt] = []
    for node in ast.parse(Path(str(module.__file__)).read_text("utf-8")).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.value).startswith("Statement("):
            name = ast.unparse(node.targets[0])
            tool, text = getattr(module, name).tool, getattr(module, name).text(engine)
            edits = list(dict.fromkeys(sql.edits(text, written)))
            for each in edits:
                shown = f"{text[max(0, each.start - 30) : each.start]}[{text[each.start : each.end]} -> {each.new}]"
                title = f"{name}: {' '.join(shown.split())}"
                yield Break(tool, title, (_with_text(node, each.of(text)),), each.is_tenant_filter)
            filters += [_with_text(node, unfiltered)] if (unfiltered := _without_filters(text, edits)) != text else []
        elif isinstance(node, ast.FunctionDef):
            yield from _function_breaks(tool, node)
            if filters:  # One filter may stand in for another, so they are also dropped together.
                yield Break(tool, f"{node.name}: every tenant filter", tuple(filters), is_tenant_filter=True)
            filters = []


def definitions(each: Break, module: ModuleType) -> dict[str, Any]:
    scope = dict(vars(module))
    exec(compile(ast.fix_missing_locations(ast.Module(list(each.definitions), [])), each.title, "exec"), scope)
    return {name: value for name, value in scope.items() if vars(module)[name] is not value}


@contextmanager
def applied(each: Break, module: ModuleType) -> Iterator[None]:
    """A function keeps its identity and gets other code, in case the runtime holds on to it."""
    names = vars(module)
    changed = definitions(each, module)
    for name, old in names.items():  # A statement holds on to the one that tells why it reached no row.
        if isinstance(old, Statement) and (refusal := changed.get(name, old).refusal):
            for new in (new for other, new in list(changed.items()) if names[other] is refusal.if_found):
                changed[name] = replace(changed.get(name, old), refusal=Refusal(new, refusal.message))
    places = [
        (names[name], "__code__", new.__code__) if callable(new) else (module, name, new)
        for name, new in changed.items()
    ]
    before = [getattr(holder, name) for holder, name, _ in places]
    for holder, name, new in places:
        setattr(holder, name, new)
    try:
        yield
    finally:
        for (holder, name, _), old in zip(places, before, strict=True):
            setattr(holder, name, old)


def _with_text(node: ast.Assign, text: str) -> ast.stmt:
    changed = copy.deepcopy(node)
    assert isinstance(changed.value, ast.Call)
    changed.value.args[0] = ast.Constant(text)
    changed.value.keywords = [each for each in changed.value.keywords if each.arg != "variants"]
    return changed


def _without_filters(text: str, edits: list[sql.Edit]) -> str:
    """The innermost are dropped, from the last to the first."""
    found = [each for each in edits if each.is_tenant_filter]
    inner = [
        each for each in found if not any(o != each and each.start <= o.start and o.end <= each.end for o in found)
    ]
    for each in sorted(inner, key=lambda each: -each.start):
        text = each.of(text)
    return text


def _function_breaks(tool: str, function: ast.FunctionDef) -> Iterator[Break]:
    for node in (each for statement in function.body for each in ast.walk(statement)):
        for other in _others(node):
            # Copying with this memo puts the other node in the place of this one.
            changed = copy.deepcopy(function, {id(node): other})
            title = f"{function.name}: [{ast.unparse(node)[:60]} -> {ast.unparse(other)[:60]}]"
            is_limit = isinstance(node, ast.Constant) and type(node.value) is int
            yield Break(tool, title, (changed,), is_visible=is_limit)


def _others(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.Compare(left, [operator], operands) if type(operator) in _OPPOSITES:
            yield ast.Compare(left, [_OPPOSITES[type(operator)]()], operands)
        case ast.BoolOp(_, parts):
            yield from parts
        case ast.UnaryOp(ast.Not(), operand):
            yield operand
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value)):
            yield ast.Constant(value + 1)
        case ast.JoinedStr():
            yield ast.Constant("Another message")
        case ast.Attribute(ast.Name("args")):
            yield ast.Constant(None)
        case ast.Attribute(_, "rows"):
            yield ast.Subscript(node, ast.Slice(None, ast.Constant(0)), ast.Load())
        case ast.Expr() | ast.If():
            yield ast.Pass()

"""Translate a checked PostgreSQL statement on a spec's own tables for SQLite, or say which construct prevents that.

Only what is known to give the same result on both is let through. SQLite holds a UUID as 32 hex digits, a date as
`2031-03-09`, an instant as `2031-03-09 09:00:00.000000` in UTC, and a decimal as a double.
"""

import re
from collections.abc import Callable
from functools import reduce
from typing import Any

from sqlglot import exp

from ....errors import InvalidInput
from ...nodes import call_arguments, call_name, target_of
from ...parser import read
from ..base.dialect import words
from ..base.translating import STORED_IN, TARGET, VALUE, Untranslatable, typed
from .decimals import digits_to_keep
from .values import CODEC

# Given a node and its parent: the node for SQLite, or None if there can be none.
_Rule = Callable[[Any, exp.Expr | None], exp.Expr | None]

_SAME_ON_BOTH = (
    *(exp.Select, exp.From, exp.Join, exp.Table, exp.TableAlias, exp.Subquery, exp.With, exp.CTE, exp.SetOperation),
    *(exp.Where, exp.Group, exp.Having, exp.Order, exp.Ordered, exp.Limit, exp.Offset, exp.Distinct),
    *(exp.Window, exp.WindowSpec, exp.Filter, exp.Lock),
    *(exp.Insert, exp.Update, exp.Delete, exp.Schema, exp.Values, exp.Tuple, exp.Returning, exp.OnConflict),
    *(exp.Column, exp.Identifier, exp.Star, exp.Alias, exp.Var, exp.Paren, exp.Placeholder, exp.DataType),
    *(exp.DataTypeParam, exp.Literal, exp.RawString, exp.Null, exp.Boolean, exp.Case, exp.If, exp.Exists, exp.Escape),
    *(exp.And, exp.Or, exp.Not, exp.Is, exp.In, exp.Between, exp.NullSafeEQ, exp.NullSafeNEQ),
    *(exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE),
)
_SAME_FUNCTIONS = words("""
    abs avg can_read can_write coalesce count cume_dist dense_rank first_value lag last_value lead length lower ltrim
    max min nth_value ntile nullif percent_rank rank replace round row_number rtrim substr sum trim upper
    toolspec_matches
""")
_RENAMED = {"bool_and": "min", "every": "min", "bool_or": "max", "btrim": "trim", "char_length": "length"}
# For a function, by its name and the kinds of its arguments.
_TEMPLATES: dict[tuple[str | None, ...], str] = {
    ("substring", "string", "integer"): "substr(:a, :b)",
    ("substring", "string", "integer", "integer"): "substr(:a, :b, :c)",
    ("left", "string", "integer"): "substr(:a, 1, :b)",
}
_NOW = "strftime('%Y-%m-%d %H:%M:%f999', 'now')"
_NEW_UUID = "lower(hex(randomblob(6)) || '4' || substr(hex(randomblob(2)), 2) || 'a' || substr(hex(randomblob(8)), 2))"
_PARTS = {"year": "%Y", "month": "%m", "day": "%d", "hour": "%H", "minute": "%M", "dow": "%w", "doy": "%j"}
_STARTS = {"year": "%Y-01-01 00", "month": "%Y-%m-01 00", "day": "%Y-%m-%d 00", "hour": "%Y-%m-%d %H"}
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_MIDNIGHT = "(:a || ' 00:00:00.000000')"
# For a cast: the kinds that it leads from and to, and its SQL.
_CASTS = {
    ("date-time", "date"): "substr(:a, 1, 10)",
    ("date", "date-time"): _MIDNIGHT,
    ("date", "string"): ":a",
    ("boolean", "integer"): ":a",
    ("integer", "string"): "CAST(:a AS TEXT)",
    **{(source, "integer"): "CAST(round(:a) AS INTEGER)" for source in ("decimal", "number")},
    **{(a, b): "CAST(:a AS REAL)" for a in ("integer", "decimal", "number") for b in ("decimal", "number")},
}


def translate(tree: exp.Expr) -> None:
    nodes = list(tree.dfs())
    for node in nodes:
        if construct := _unshared_clause(node):
            raise Untranslatable(node, construct)
        if not (call_name(node) or isinstance(node, _SAME_ON_BOTH) or _rule_for(node)):
            raise Untranslatable(node)
    digits = {id(node): digits_to_keep(node) for node in nodes}
    # Operands come before what holds them, so each node is translated when its operands have been.
    for node in reversed(nodes):
        translated = _translated(node)
        if digits[id(node)]:
            translated = _sql(f"round(:a, {digits[id(node)]})", translated)
        translated = _adapted(translated, node.meta)
        if translated is not node:
            translated.meta.update(node.meta)
            node.replace(translated)


def _unshared_clause(node: exp.Expr) -> str | None:
    """What SQLite lacks, or reads otherwise, in a construct that it has."""
    parent = node.parent
    found = {
        "DISTINCT ON": isinstance(node, exp.Distinct) and node.args.get("on"),
        "DELETE with USING": isinstance(node, exp.Delete) and node.args.get("using"),
        "a write inside WITH": isinstance(node, exp.Insert | exp.Update | exp.Delete) and parent,
        "EXCEPT ALL or INTERSECT ALL": isinstance(node, exp.Except | exp.Intersect) and not node.args.get("distinct"),
        "INTERSECT beside UNION or EXCEPT": isinstance(node, exp.SetOperation)
        and isinstance(parent, exp.SetOperation)
        and isinstance(node, exp.Intersect) != isinstance(parent, exp.Intersect),
        "a query in brackets": isinstance(node, exp.Subquery) and (not parent or isinstance(parent, exp.SetOperation)),
        "naming columns in an alias": isinstance(node, exp.TableAlias)
        and node.columns
        and not isinstance(parent, exp.CTE),
        "ORDER BY inside an aggregate": isinstance(node, exp.Order) and isinstance(parent, exp.Func),
        "a schema's name": isinstance(node, exp.Table | exp.Column) and node.args.get("db"),
        "ON CONSTRAINT": isinstance(node, exp.OnConflict) and node.args.get("constraint"),
        "LIMIT ALL": isinstance(node, exp.Var) and isinstance(parent, exp.Limit),
        "BETWEEN SYMMETRIC": isinstance(node, exp.Between) and node.args.get("symmetric"),
        "DISTINCT of several values in an aggregate": isinstance(node, exp.Tuple) and isinstance(parent, exp.Distinct),
        "a column of both dates and times": isinstance(node, exp.SetOperation) and _mixes_dates_and_times(node),
        "comparing JSON": isinstance(parent, exp.Predicate | exp.Ordered | exp.Group)
        and not isinstance(parent, exp.Is)
        and typed(node).kind == "json"
        and not isinstance(parent.parent, exp.Update | exp.OnConflict),
    }
    return next((construct for construct, is_there in found.items() if is_there), None)


def _mixes_dates_and_times(union: exp.SetOperation) -> bool:
    columns = zip(union.left.selects, union.right.selects, strict=False)
    return any({typed(each).kind for each in pair} == {"date", "date-time"} for pair in columns)


def _sql(template: str, *operands: exp.Expr) -> exp.Expr:
    """A SQLite expression, with the operands in place of `:a`, `:b` and `:c`."""
    holder = read(f"SELECT {template}", "sqlite")
    for placeholder in list(holder.find_all(exp.Placeholder)):
        operand = operands["abc".index(placeholder.name)].copy()
        placeholder.replace(exp.Paren(this=operand) if isinstance(operand, exp.Binary) else operand)
    expression: exp.Expr = holder.expressions[0]
    return expression


def _rule_for(node: exp.Expr) -> _Rule | None:
    return next((rule for kinds, rule in _RULES if isinstance(node, kinds)), None)


def _translated(node: exp.Expr) -> exp.Expr:
    rule = _rule_for(node)
    translated = rule(node, node.parent) if rule else _call(node) if call_name(node) else node
    if translated is None:
        raise Untranslatable(node)
    return translated


def _adapted(node: exp.Expr, meta: dict[str, Any]) -> exp.Expr:
    """A value in the form of what it is compared with or stored in, which PostgreSQL would convert it to by itself."""
    value, target, column = meta.get(VALUE), meta.get(TARGET), meta.get(STORED_IN)
    if target is None and column and column.type.is_numeric:  # In brackets, or a subquery.
        target = column.type
    if value is None or target is None:
        return node
    if node.is_string and value.adapts:
        return _literal(node, target.kind)
    if (value.kind, target.kind) == ("date", "date-time") or (column and (value.kind, target.kind) in _CASTS):
        node = _sql(_CASTS[value.kind, target.kind], node) if target.kind not in ("decimal", "number") else node
    is_computed = column and column.scale is not None and not isinstance(node, exp.Placeholder | exp.Null)
    return _sql(f"round(:a, {column.scale})", node) if column and is_computed else node


def _literal(node: exp.Expr, kind: str) -> exp.Expr:
    if kind == "boolean":
        return exp.Boolean(this=node.name.lower() in ("t", "true", "y", "yes", "on", "1"))
    try:
        stored = node.name if kind in ("string", "json") else CODEC.bind("this text", node.name, kind)
    except InvalidInput as error:
        raise Untranslatable(node, invalid=error.message) from None
    return exp.Literal.string(stored) if isinstance(stored, str) else exp.Literal.number(stored)


def _call(node: exp.Expr) -> exp.Expr | None:
    name, arguments = str(call_name(node)), call_arguments(node)
    kinds = [typed(each).kind for each in arguments]
    if name in ("substr", "substring", "left", "round") and any(isinstance(each, exp.Neg) for each in arguments[1:]):
        return None  # Each database counts a negative place in its own way.
    if template := _TEMPLATES.get((name, *kinds)):
        return _sql(template, *arguments)
    if name == "concat" and set(kinds) <= {"string", "integer", "date"}:
        parts = (_sql("coalesce(:a, '')", each) for each in arguments)
        return exp.Paren(this=reduce(lambda a, b: exp.DPipe(this=a, expression=b), parts, _sql("''")))
    if name in ("greatest", "least") and len(kinds) == 2:
        return _sql(f"coalesce({'max' if name == 'greatest' else 'min'}(:a, :b), :a, :b)", *arguments)
    if (
        name in _SAME_FUNCTIONS
        or (name == "string_agg" and not isinstance(node.this, exp.Distinct))
        or name == "position"
    ):
        return node
    if name in _RENAMED:
        return exp.Anonymous(this=_RENAMED[name], expressions=arguments)
    if name in ("now", "gen_random_uuid"):
        return _sql(_NOW if name == "now" else _NEW_UUID)
    if name == "date" and kinds in (["date"], ["date-time"]):
        return _sql("substr(:a, 1, 10)", *arguments)
    if name == "date_trunc" and kinds[1:] in (["date"], ["date-time"]) and arguments[0].is_string:
        start = _STARTS.get(arguments[0].name.lower())
        return _sql(f"strftime('{start}:00:00.000000', substr(:a, 1, 19))", arguments[1]) if start else None
    return None


def _arithmetic(node: exp.Binary, _: object) -> exp.Expr | None:
    left, right, result = typed(node.left), typed(node.right), typed(node)
    sign = "-" if isinstance(node, exp.Sub) else ""
    if left.type and right.type and left.type.is_numeric and right.type.is_numeric:
        if isinstance(node, exp.Div) and result.kind != "integer":
            node.set("this", _sql("CAST(:a AS REAL)", node.left))  # SQLite stores 3.00 as the integer 3.
        return None if isinstance(node, exp.Mod) and result.kind != "integer" else node
    if (left.kind, right.kind) == ("date", "integer"):
        return _sql(f"date(:a, ({sign}(:b)) || ' days')", node.left, node.right)
    if left.kind == right.kind == "date":
        return _sql("CAST(julianday(:a) - julianday(:b) AS INTEGER)", node.left, node.right)
    if left.kind == "date-time" and isinstance(node.right, exp.Interval):
        shift = f"'{(-1 if sign else 1) * _seconds(node.right)} seconds'"
        return _sql(f"(datetime(substr(:a, 1, 19), {shift}) || substr(:a, 20))", node.left)
    return None


def _seconds(interval: exp.Interval) -> int:
    written = f"{interval.name} {interval.unit.name if interval.unit else ''}".strip().lower()
    found = re.fullmatch(r"(-?\d{1,9}) *([a-z]+?)s?", written)
    if not found or found[2] not in _SECONDS:
        raise Untranslatable(
            interval, "an interval other than a whole number of seconds, minutes, hours, days or weeks"
        )
    return int(found[1]) * _SECONDS[found[2]]


def _cast(node: exp.Cast, _: object) -> exp.Expr | None:
    source, target, sizes = typed(node.this), typed(node), [each.name for each in node.to.expressions]
    if target.kind == "decimal" and sizes and source.type and source.type.is_numeric:
        return _sql(f"round(:a, {int(sizes[1]) if sizes[1:] else 0})", node.this)
    if sizes or target.kind not in ("string", "integer", "decimal", "number", "boolean", "uuid", "date", "date-time"):
        return None
    operand: exp.Expr = node.this
    if source.adapts or source.kind == target.kind or (source.kind, target.kind) == ("date", "date-time"):
        return exp.Paren(this=operand)  # It has been adapted to the type already.
    template = _CASTS.get((str(source.kind), str(target.kind)))
    return _sql(template, operand) if template else None


def _like(node: exp.Binary, parent: exp.Expr | None) -> exp.Expr:
    """A backslash escapes in PostgreSQL's patterns. The runtime makes SQLite's LIKE heed case."""
    operands = [_sql("lower(:a)", each) if isinstance(node, exp.ILike) else each for each in (node.left, node.right)]
    like = exp.Like(this=operands[0], expression=operands[1], negate=node.args.get("negate"))
    return like if isinstance(parent, exp.Escape) else exp.Escape(this=like, expression=exp.Literal.string("\\"))


def _extract(node: exp.Extract, _: object) -> exp.Expr | None:
    if node.name.lower() not in _PARTS or typed(node.expression).kind not in ("date", "date-time"):
        return None
    return _sql(f"CAST(strftime('{_PARTS[node.name.lower()]}', substr(:a, 1, 19)) AS INTEGER)", node.expression)


def _returning(node: exp.Returning, write: exp.Expr | None) -> exp.Expr | None:
    """SQLite returns only the written table's columns, and doesn't know its alias there."""
    if write is None or write.args.get("from_"):
        raise Untranslatable(node, "RETURNING in an UPDATE with FROM")
    for column in list(node.find_all(exp.Column)):
        if column.table == target_of(write).alias_or_name:
            column.replace(
                exp.Star() if column.is_star else exp.Column(this=column.this, table=target_of(write).this.copy())
            )
    return node


def _select(node: exp.Select, parent: exp.Expr | None) -> exp.Expr:
    node.set("locks", None)  # A writer holds the lock on the whole file.
    if isinstance(parent, exp.Insert) and not node.args.get("where"):
        node.set("where", exp.Where(this=exp.true()))  # Or the ON of an upsert would be read as a join's.
    return node


def _ordered(node: exp.Ordered, parent: exp.Expr | None) -> exp.Expr:
    """A place for nulls is named only where there can be any, since it may keep SQLite from using an index."""
    if isinstance(parent, exp.OnConflict):  # Its columns have no order.
        column: exp.Expr = node.this
        return column
    if not typed(node.this).nullable and not node.this.is_int:
        node.set("nulls_first", not node.args.get("desc"))
    return node


def _concatenation(node: exp.DPipe, _: object) -> exp.Expr | None:
    for side in ("this", "expression"):
        if typed(node.args[side]).kind not in ("string", "integer", "date"):
            return None
        if isinstance(node.args[side], exp.Binary) and not isinstance(node.args[side], exp.DPipe):
            node.set(side, exp.Paren(this=node.args[side]))  # On SQLite, || binds more tightly than arithmetic.
    return node


_RULES: list[tuple[Any, _Rule]] = [
    ((exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod), _arithmetic),
    (exp.Neg, lambda node, _: node if (each := typed(node).type) and each.is_numeric else None),
    (exp.Interval, lambda node, parent: node if isinstance(parent, exp.Add | exp.Sub) else None),
    (exp.DPipe, _concatenation),
    ((exp.Like, exp.ILike), _like),
    (exp.Cast, _cast),
    (exp.Extract, _extract),
    (exp.CurrentTimestamp, lambda *_: _sql(_NOW)),
    (exp.CurrentDate, lambda node, _: node),
    (exp.Returning, _returning),
    (exp.Select, _select),
    (exp.Ordered, _ordered),
]

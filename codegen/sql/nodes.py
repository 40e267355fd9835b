"""sqlglot's nodes, sorted by their meaning in SQL, and what the checker has found for each."""

from collections.abc import Collection

from sqlglot import exp

from ..runtime.db import types
from ..runtime.db.engines.base.translating import VALUE
from ..runtime.db.nodes import call_arguments, call_name
from ..runtime.db.types import SqlType
from .catalog import Value

# What the checker leaves in the `meta` of a column: the alias of its table, if it has just one.
RELATION = "toolspec_relation"

ARITHMETIC: dict[type[exp.Expr], str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%"}
CHOICES = ("coalesce", "ifnull", "nullif", "greatest", "least")
COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE)
PATTERNS = (exp.Like, exp.ILike, exp.SimilarTo, exp.RegexpLike, exp.RegexpILike, exp.Glob, exp.Match)
CONTAINMENT = (exp.ArrayContainsAll, exp.ArrayContainedBy, exp.ArrayOverlaps)
OTHER_PREDICATES = (
    exp.Predicate,
    exp.JSONBContainsTopKey,
    exp.JSONBContainsAnyTopKeys,
    exp.JSONBContainsAllTopKeys,
    exp.MatchAgainst,
    exp.Overlaps,
    exp.Adjacent,
    exp.ExtendsLeft,
    exp.ExtendsRight,
)
JSON_PATHS = (exp.JSONExtract, exp.JSONBExtract, exp.JSONExtractScalar, exp.JSONBExtractScalar, exp.JSONBDeleteAtPath)
SHIFTS = (exp.BitwiseLeftShift, exp.BitwiseRightShift)
BITWISE = (exp.BitwiseAnd, exp.BitwiseOr, exp.BitwiseXor, exp.BitwiseNot, *SHIFTS)
# The type of each, where types are strict and where they are loose.
CLOCK: dict[type[exp.Expr], tuple[SqlType, SqlType]] = {
    exp.CurrentDate: (types.DATE, types.DATE),
    exp.CurrentTime: (types.TIMETZ, types.TEXT),
    exp.CurrentTimestamp: (types.TIMESTAMPTZ, types.TIMESTAMP),
    exp.Localtime: (types.TIME, types.TEXT),
    exp.Localtimestamp: (types.TIMESTAMP, types.TEXT),
}


def value_of(node: exp.Expr) -> Value:
    """What the checker found for a node."""
    value: Value = node.meta.get(VALUE, Value())
    return value


def parts_of(node: exp.Expr, operators: tuple[type[exp.Expr], ...], calls: Collection[str] = CHOICES) -> list[exp.Expr]:
    """The expressions that a value is made of, through CASE, these operators and calls of these functions."""
    found, waiting = [], [node]
    while waiting:
        match each := waiting.pop():
            case exp.Paren():
                waiting.append(each.this)
            case exp.Case():
                waiting += filter(
                    None, [*(branch.args["true"] for branch in each.args["ifs"]), each.args.get("default")]
                )
            case exp.If():
                waiting += filter(None, map(each.args.get, ("true", "false")))
            case _ if call_name(each) in ("if", "iif"):
                waiting += call_arguments(each)[1:]
            case _ if call_name(each) == "nullif" and any(part.is_string for part in call_arguments(each)):
                found.append(each)  # `nullif(:day, '')` takes text, whatever it then becomes.
            case exp.Binary() if isinstance(each, operators):
                waiting += [each.left, each.right]
            case _ if call_name(each) in calls:
                waiting += call_arguments(each)
            case _:
                found.append(each)
    return found

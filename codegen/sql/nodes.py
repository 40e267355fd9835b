"""sqlglot's nodes, sorted by their meaning in SQL, and what the checker has found for each."""

from sqlglot import exp

from ..runtime.db import types
from ..runtime.db.types import SqlType
from .catalog import Value

# What the checker leaves in a node's `meta`: its Value, and the type of what it is compared with or stored in.
VALUE, TARGET = "toolspec_value", "toolspec_target"
# And in that of a column: the alias of its table, if it has just one.
RELATION = "toolspec_relation"

ARITHMETIC: dict[type[exp.Expr], str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%"}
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
# The calls that sqlglot parses into classes of their own, since they have a syntax of their own.
CALL_NAMES: dict[type[exp.Expr], str] = {
    exp.Cbrt: "cbrt",
    exp.Ceil: "ceil",
    exp.Chr: "chr",
    exp.CurrentCatalog: "current_catalog",
    exp.CurrentSchema: "current_schema",
    exp.CurrentUser: "current_user",
    exp.Decode: "decode",
    exp.Floor: "floor",
    exp.GroupConcat: "string_agg",
    exp.Initcap: "initcap",
    exp.JSONArrayAgg: "json_agg",
    exp.JSONObject: "json_object",
    exp.Normalize: "normalize",
    exp.Overlay: "overlay",
    exp.Pow: "power",
    exp.SessionUser: "session_user",
    exp.Sqrt: "sqrt",
    exp.StartsWith: "starts_with",
    exp.StrPosition: "position",
    exp.Substring: "substring",
    exp.Trim: "trim",
    exp.Unnest: "unnest",
}


def call_name(node: exp.Expr) -> str | None:
    """The name of the function that a node calls."""
    return node.name.lower() if isinstance(node, exp.Anonymous) else CALL_NAMES.get(type(node))


def call_arguments(node: exp.Expr) -> list[exp.Expr]:
    if isinstance(node, exp.Anonymous):
        return list(node.expressions)
    in_order = (node.args.get(key) for key in node.arg_types)
    return [
        each for arg in in_order for each in (arg if isinstance(arg, list) else [arg]) if isinstance(each, exp.Expr)
    ]


def value_of(node: exp.Expr) -> Value:
    """What the checker found for a node."""
    value: Value = node.meta.get(VALUE, Value())
    return value

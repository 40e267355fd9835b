"""Read sqlglot's nodes: the calls among them, and the table that a write names."""

from sqlglot import exp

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


def target_of(write: exp.Expr) -> exp.Table:
    """The node that names the table that a statement writes to."""
    target: exp.Table = write.this.this if isinstance(write.this, exp.Schema) else write.this
    return target

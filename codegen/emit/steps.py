"""Print a step's arguments as a function."""

from .. import ir
from .expressions import lambda_head, python
from .quoting import literal


def step_arguments(arguments: ir.Object) -> str:
    return f"{lambda_head(arguments)}: {_argument(arguments)}"


def _argument(node: ir.Expression) -> str:
    """An argument that the call left out is left out of the step too, while a null stays null."""
    match node:
        case ir.Lookup("arguments", path) if node.optional:
            return f"given(arguments, {', '.join(map(literal, path))})"
        case ir.Object(members) if all(key is not None for key, _ in members):
            return "{" + ", ".join(f"{literal(key)}: {_argument(value)}" for key, value in members) + "}"
        case ir.Array(items):
            return f"[{', '.join(map(_argument, items))}]"
    return python(node)


FILTERS = (step_arguments,)

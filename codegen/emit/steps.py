"""Print a step's arguments, and what the steps return, as functions."""

from .. import ir
from .expressions import python
from .quoting import literal


def step_arguments(arguments: ir.Object) -> str:
    return f"{_lambda_for(arguments)}: {_argument(arguments)}"


def steps_result(returns: ir.Expression) -> str:
    return f"{_lambda_for(returns)}: {python(returns)}"


def _lambda_for(node: ir.Expression) -> str:
    """The head of a lambda that names those of the runtime's values which it uses."""
    used = {each.variable for each in ir.find(node, ir.Lookup)} | {"caller" for _ in ir.find(node, ir.CallerValue)}
    return f"lambda {', '.join([*sorted(used & {'arguments', 'caller', 'last', 'steps'}), '**_'])}"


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


FILTERS = (step_arguments, steps_result)

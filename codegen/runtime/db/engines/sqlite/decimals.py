"""SQLite holds a decimal as a double, where 0.1 + 0.2 is not 0.3, so each result is rounded to its true digits."""

from sqlglot import exp

from ...nodes import call_arguments, call_name
from ..base.translating import typed

# The digits at which a result is compared if its true number of them isn't known, as when a parameter is in it.
_COMPARED_DIGITS = 9


def digits_to_keep(node: exp.Expr) -> int | None:
    """The digits after the point to round a checked expression to. None if it needs no rounding."""
    is_part_of_a_call = isinstance(node.parent, exp.Window | exp.Filter) and node.arg_key == "this"
    is_computed = isinstance(node, exp.Add | exp.Sub | exp.Mul) or call_name(_call_in(node)) == "sum"
    if is_part_of_a_call or not is_computed or typed(node).kind != "decimal":
        return None
    if (scale := _scale(node)) is not None:
        return scale or None
    holder = node.parent
    while isinstance(holder, exp.Paren):
        holder = holder.parent
    is_assigned = holder is not None and isinstance(holder.parent, exp.Update | exp.OnConflict)
    return _COMPARED_DIGITS if isinstance(holder, exp.Predicate) and not is_assigned else None


def _call_in(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Window | exp.Filter) and isinstance(node.this, exp.Expr):
        node = node.this
    return node


def _scale(node: exp.Expr) -> int | None:
    """The most digits that the value can have after its point, if that is known."""
    value, node = typed(node), _call_in(node)
    if value.kind == "integer":
        return 0
    if value.column is not None:
        return value.column.scale
    if isinstance(node, exp.Literal) and node.is_number:
        return None if "e" in node.name.lower() else len(node.name.partition(".")[2])
    operands: list[exp.Expr]
    if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Paren | exp.Neg):
        operands = list(node.iter_expressions())
    elif call_name(node) in ("sum", "abs", "coalesce", "min", "max"):
        operands = call_arguments(node)
    else:
        return None
    known = [scale for scale in map(_scale, operands) if scale is not None]
    return None if len(known) < len(operands) else sum(known) if isinstance(node, exp.Mul) else max(known, default=0)

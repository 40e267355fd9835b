"""Find the mistakes in a rule that would fail, or quietly deny, every statement on its table."""

import re
from collections.abc import Iterator

from sqlglot import exp

from ..problems import suggestion
from ..runtime.db.nodes import call_name
from ..runtime.db.policy.conditions import LOOKUPS
from ..runtime.db.types import SqlType
from .catalog import Catalog, Value
from .functions import FUNCTIONS
from .nodes import COMPARISONS, value_of
from .parsing import SqlError

# The kinds that can be compared with each other.
_FAMILIES = {
    **dict.fromkeys(("integer", "decimal", "number"), "a number"),
    **dict.fromkeys(("date", "date-time", "local-date-time"), "a date"),
    **{"string": "text", "uuid": "a UUID", "boolean": "a boolean"},
}
_LITERALS = {
    "a number": re.compile(r"\s*[-+]?[\d.]+(e[-+]?\d+)?\s*", re.IGNORECASE),
    "a UUID": re.compile(r"\{?([0-9a-f]{4}-?){8}\}?", re.IGNORECASE),
}


def check_types(condition: exp.Expr, catalog: Catalog) -> None:
    """Raises SqlError. The rule has been through the checker."""
    logic = condition.find_all(exp.And, exp.Or, exp.Not, exp.Where)
    for operand in (condition, *(operand for each in logic for operand in each.iter_expressions())):
        family = _family(value_of(operand).type)
        is_flag = family == "a number" and catalog.syntax.is_loosely_typed
        if family not in (None, "a boolean") and not is_flag:
            raise SqlError(f"a condition is needed here, and this is {family}", operand)
    for node in condition.walk(prune=lambda each: isinstance(each, exp.Select)):
        function = FUNCTIONS[catalog.dialect].get(call_name(node) or "")
        is_scalar = call_name(node) in ("min", "max") and len(node.expressions) > 1
        if isinstance(node, exp.Window) or (function and function.is_aggregate and not is_scalar):
            raise SqlError("a rule is about one row; put this in a subquery", node)
    for node, other in _comparisons(condition, catalog):
        _check_comparison(node, other, catalog)


def _comparisons(condition: exp.Expr, catalog: Catalog) -> Iterator[tuple[exp.Expr, Value]]:
    """Each operand of a comparison, with what it is compared with."""
    for node in condition.walk():
        if isinstance(node, (*COMPARISONS, exp.In, exp.NullSafeEQ, exp.NullSafeNEQ)):
            for other in (each for each in node.iter_expressions() if each is not node.this):
                yield other, value_of(node.this)
                yield node.this, value_of(other)
        elif call_name(node) in LOOKUPS:
            table = catalog.tables[node.expressions[0].name]
            yield from zip(node.expressions[1:], (Value.of(table.columns[name]) for name in table.key), strict=True)


def _check_comparison(node: exp.Expr, other: Value, catalog: Catalog) -> None:
    value, wanted = value_of(node), _family(other.type)
    allowed = other.column.rules.get("enum") if other.column else None
    if node.is_string and allowed and node.name not in map(str, allowed):
        name = other.column and other.column.name
        raise SqlError(f"`{name}` has no value '{node.name}'{suggestion(node.name, map(str, allowed))}", node)
    if wanted is None or other.adapts or catalog.syntax.is_loosely_typed:
        return
    if node.is_string and wanted in _LITERALS and not _LITERALS[wanted].fullmatch(node.name):
        raise SqlError(f"this is compared with {wanted}, which it is not", node)
    if not value.adapts and (given := _family(value.type)) not in (None, wanted):
        raise SqlError(f"this is {given}, and is compared with {wanted}", node)


def _family(held: SqlType | None) -> str | None:
    return _FAMILIES.get(held.kind) if held else None

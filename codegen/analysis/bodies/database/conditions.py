"""The conditions of `where`, `require` and `when`."""

import typing
from collections.abc import Iterator
from contextlib import suppress

from .... import ir
from ....ir.database_bodies import Operator
from ....json_schema.fitting import refusal
from ....json_schema.keywords import JsonObject, types_of, without_null
from ....problems import At
from ...expressions import Reported
from .query import Query

_OPERATORS: tuple[Operator, ...] = typing.get_args(Operator)


def conditions(written: JsonObject, at: At, query: Query, *, if_absent: str | None = None) -> tuple[ir.Condition, ...]:
    """With `if_absent`, a value that a call may leave out is a problem, and that text says what would come of it."""
    found = []
    for name, operator, operand, place in _comparisons(written, at, query):
        with suppress(Reported):
            column = query.column(name, (*at, name))
            value = query.value(operand, column, place)
            if operand is not None or operator not in ("eq", "ne"):
                _check_comparison(column, operator, value, place, query)
            if value.may_be_absent and if_absent is not None:
                message = f"may be left out or null{if_absent}; it must be required, and not nullable"
                query.problems.add(place, f"`{value.parameter}` {message}")
            found.append(ir.Condition(column, operator, value))
    return tuple(found)


def argument_tests(written: JsonObject, at: At, query: Query) -> tuple[ir.ArgumentTest, ...]:
    tests = []
    for name, operator, operand, place in _comparisons(written, at, query):
        try:
            value = query.scope.value(f"$input.{name}", (*at, name))
        except Reported:
            continue
        schema = without_null(value.schema)
        operands = operand if operator == "in" and isinstance(operand, list) else [operand]
        reasons = [refusal(each, schema, name) for each in operands if each is not None or operator not in ("eq", "ne")]
        if schema.get("format") in ("uuid", "date", "date-time") and operand is not None:
            reasons.append(f"`when` can only ask whether {name} is null")
        if operator not in ("eq", "ne", "in") and not types_of(schema) <= {"integer", "number", "string"}:
            reasons.append(f"{name} has no order")
        if reason := next(filter(None, reasons), None):
            query.problems.add(place, reason)
        else:
            tests.append(ir.ArgumentTest(value, operator, tuple(operands) if operator == "in" else operand))
    return tuple(tests)


def _comparisons(written: JsonObject, at: At, query: Query) -> Iterator[tuple[str, Operator, object, At]]:
    for name, test in written.items():
        if not isinstance(test, dict):
            yield name, "eq", test, (*at, name)
            continue
        for operator, operand in test.items():
            if operator in _OPERATORS:
                yield name, operator, operand, (*at, name, operator)
            else:
                query.problems.unknown((*at, name, operator), "comparison", operator, _OPERATORS, key=True)


def _check_comparison(column: ir.Column, operator: Operator, value: ir.Expression, at: At, query: Query) -> None:
    is_json = column.is_json and column.type is not None  # A column of no type holds text and numbers.
    if is_json or column.kind == "binary" or (column.kind == "boolean" and operator not in ("eq", "ne")):
        query.problems.add(at, f"a column of {column.kind} can't be compared in this way")
        raise Reported
    query.check_value(value, column, at, many=operator == "in")

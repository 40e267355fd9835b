"""A body's `set` and `clear`."""

from contextlib import suppress

from .... import ir
from ....json_schema.keywords import JsonObject, types_of, values_of, without_null
from ....problems import At
from ...expressions import Reported
from .query import Query

TOGGLE = "$toggle"


def assignments(written: JsonObject, query: Query, *, updating: bool) -> list[ir.Assignment]:
    found = []
    for name, each in written.items():
        at = (*query.at, "set", name)
        with suppress(Reported):
            column = query.column(name, at, is_set=True)
            if name == query.table.owner:
                query.problems.add(at, f"`{name}` always holds the caller, so it can't be set", key=True)
            elif column.is_generated or (updating and name in query.table.key):
                query.problems.add(at, f"`{name}` is a key or a timestamp that can't be set here", key=True)
            else:
                found.append(_assignment(each, column, at, query, updating))
    return found


def clearing(written: str, query: Query) -> ir.Argument:
    """The parameter that lists the columns to empty."""
    at = (*query.at, "clear")
    value = query.scope.value(written, at)
    names = values_of(without_null(value.schema).get("items", {})) if types_of(value.schema) == {"array"} else None
    if names is None or not isinstance(value, ir.Argument):
        query.problems.add(at, "`clear` needs a parameter that is a list, with an enum of columns as its items")
        raise Reported
    for name in names:
        if not query.column(str(name), at, key=False, is_set=True).nullable:
            query.problems.add(at, f"`{name}` is not nullable, so it can't be cleared")
    return value


def _assignment(written: object, column: ir.Column, at: At, query: Query, updating: bool) -> ir.Assignment:
    if written == TOGGLE:
        if not updating or column.kind != "boolean" or column.nullable:
            query.problems.add(at, f"`{TOGGLE}` is for updating a boolean column that is not nullable")
        return ir.Assignment(column, "toggle")
    if isinstance(written, dict) and not column.is_json:
        is_number = column.kind in ("integer", "number", "decimal")
        if not updating or list(written) not in (["add"], ["subtract"]) or not is_number:
            query.problems.add(at, "a mapping here is `add` or `subtract`, for updating a column of numbers")
            raise Reported
        ((operation, operand),) = written.items()
        value = query.scope.value(operand, (*at, operation))
        query.check_value(value, column, (*at, operation))
        return ir.Assignment(column, operation, value)
    value = query.value(written, column, at)
    if written is not None or not column.nullable:
        query.check_value(value, column, at, stored=True)
    return ir.Assignment(column, "set", value)

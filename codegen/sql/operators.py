"""The types that arithmetic gives, and that several values have in common."""

from collections.abc import Sequence
from functools import reduce

from ..naming import names
from ..runtime.db import types
from ..runtime.db.engines.base.dialect import Dialect
from ..runtime.db.types import SqlType
from .catalog import Value

_WIDENING = (
    (types.SMALLINT, types.INTEGER, types.BIGINT, types.NUMERIC, types.REAL, types.DOUBLE),
    (types.DATE, types.TIMESTAMP, types.TIMESTAMPTZ),
    (types.TIME, types.TIMETZ),
)
# PostgreSQL's own operators that sqlglot has no class for, and that give a boolean whatever their operands.
_TESTS = names("<<= >>= <<| |>> &<| |&> <^ >^ ~= ?# ?-| ?|| @@@ ~<~ ~>~ ~<=~ ~>=~ *= *<> *< *<= *> *>=")
_MOMENTS = ("date", "local-date-time", "date-time")


def number_type(digits: str, *, is_negated: bool) -> SqlType:
    """The narrowest type that holds a literal."""
    size = int(digits) - is_negated if digits.isdecimal() and len(digits) < 20 else 2**63
    return types.INTEGER if size < 2**31 else types.BIGINT if size < 2**63 else types.NUMERIC


def wider(left: SqlType | None, right: SqlType | None, dialect: Dialect) -> SqlType | None:
    """The type that holds the values of both."""
    if left is None or right is None or left == right:
        return left if left == right else None
    if left.kind == right.kind == "string":
        return types.TEXT
    if dialect.conversions:
        return dialect.conversions.wider(left, right)
    if dialect.is_loosely_typed:
        # SQLite converts nothing: its dates are text, and its booleans are integers.
        left, right = (types.BIGINT if each.kind == "boolean" else each for each in (left, right))
        if not (left.is_numeric and right.is_numeric):
            return types.TEXT if {left.kind, right.kind} <= {"string", *_MOMENTS} else None
    if left.item and right.item:
        return item.as_array() if (item := wider(left.item, right.item, dialect)) else None
    ladder = next((each for each in _WIDENING if left in each and right in each), None)
    return max(left, right, key=ladder.index) if ladder else None


def common(values: Sequence[Value], dialect: Dialect) -> Value:
    """The value that is any one of these, as in a CASE or a UNION."""
    nullable = any(value.nullable for value in values)
    fixed = [value for value in values if not value.adapts]
    if not fixed:
        return Value(next((value.type for value in values if value.type), None), nullable)
    shared = reduce(lambda left, right: wider(left, right, dialect), (value.type for value in fixed))
    # A literal among a column's values may lie outside the column's enum.
    has_literal = any(value.adapts and value.type for value in values)
    same_column = not has_literal and all(value.column == fixed[0].column for value in fixed)
    return Value(shared, nullable, fixed[0].column if same_column else None)


def operand_for(operator: str, other: SqlType | None, dialect: Dialect) -> SqlType | None:
    """The type that a parameter needs in order to stand across an arithmetic operator from `other`."""
    if other is None or other.is_numeric:
        return types.BIGINT if other and other.kind == "integer" else other
    if other.kind == "duration":
        # Where values convert freely, an interval is no value, and only moves a time.
        return types.DOUBLE if operator not in "+-" else types.TIMESTAMP if dialect.conversions else other
    if other.kind == "date":
        return types.INTEGER
    return types.INTERVAL if other.kind in (*_MOMENTS, "time") else None


def arithmetic(operator: str, left: Value, right: Value, dialect: Dialect) -> Value:
    if dialect.is_loosely_typed:
        # Any value counts as a number there, and a division by zero gives NULL.
        are_whole = {left.kind, right.kind} <= {"integer", "boolean"}
        return Value(types.BIGINT if are_whole else types.DOUBLE, operator in "/%" or left.nullable or right.nullable)
    if dialect.conversions:
        result = left.type and right.type and dialect.conversions.arithmetic(operator, left.type, right.type)
        may_fail = operator in "/%" or result is None or not result.is_numeric
        return Value(result, may_fail or left.nullable or right.nullable)
    first, second = _operand(operator, left, right, dialect), _operand(operator, right, left, dialect)
    result = _typed_result(operator, first, second, dialect) if first and second else None
    return Value(result, result is None or left.nullable or right.nullable)


def _operand(operator: str, value: Value, other: Value, dialect: Dialect) -> SqlType | None:
    """PostgreSQL first tries a quoted literal as the type of the other operand."""
    if not value.adapts or other.adapts:
        return None if value.adapts else value.type
    if operator == "-" or (other.type and other.type.is_numeric):
        return other.type
    return operand_for(operator, other.type, dialect)


def _typed_result(operator: str, left: SqlType, right: SqlType, dialect: Dialect) -> SqlType | None:
    kinds = {left.kind, right.kind}
    if left.is_numeric and right.is_numeric:
        return types.DOUBLE if "number" in kinds and left != right else wider(left, right, dialect)
    if operator in "*/":
        return types.INTERVAL if "duration" in kinds and (left.is_numeric or right.is_numeric) else None
    if operator == "-" and left.kind == "json":
        return left
    if operator == "-" and (kinds <= set(_MOMENTS) or kinds == {"time"}):
        return types.INTEGER if kinds == {"date"} else types.INTERVAL
    if kinds == {"date", "integer"}:
        return types.DATE
    if kinds == {"date", "time"}:
        return types.TIMESTAMPTZ if types.TIMETZ in (left, right) else types.TIMESTAMP
    if "duration" in kinds and kinds <= {"duration", "time", *_MOMENTS}:
        shifted = right if left.kind == "duration" else left
        return types.TIMESTAMP if shifted.kind == "date" else shifted
    return None


def bitwise(operands: Sequence[Value], dialect: Dialect) -> Value:
    """On PostgreSQL the same signs also compare addresses and ranges."""
    are_whole = dialect.is_loosely_typed or dialect.conversions or all(each.kind == "integer" for each in operands)
    return Value(types.BIGINT, any(each.nullable for each in operands)) if are_whole else Value()


def named(operator: str, operands: Sequence[Value]) -> Value:
    """The result of any other operator, such as one of an extension."""
    return Value(types.BOOLEAN if operator in _TESTS and len(operands) == 2 else None)


def concatenation(left: Value, right: Value, dialect: Dialect) -> Value:
    nullable = left.nullable or right.nullable
    if dialect.is_loosely_typed:
        return Value(types.TEXT, nullable)
    fixed = [value for value in (left, right) if not value.adapts]
    kinds = {value.kind for value in fixed}
    if None in kinds:
        return Value()
    if "array" in kinds:
        arrays = [each if each.kind == "array" else each.as_array() for value in fixed if (each := value.type)]
        return Value(wider(arrays[0], arrays[-1], dialect), nullable)
    if kinds in ({"json"}, {"binary"}):
        return Value(fixed[0].type, nullable)
    # A type that we don't know may have an operator of its own, as tsvector does.
    return Value() if "other" in kinds and "string" not in kinds else Value(types.TEXT, nullable)

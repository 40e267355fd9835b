"""MySQL's types, and how it converts between them."""

from ... import types as t
from ...types import SqlType, without_modifiers

ENUM, SET = SqlType("other", "enum"), SqlType("other", "set")
# An interval of hours or less, which makes a time of a date.
_SHORT_INTERVAL = SqlType("duration", "time interval")

_SHAPES = "geometry point linestring polygon multipoint multilinestring multipolygon geometrycollection geomcollection"
_SPELLINGS = {
    t.TEXT: "char character nchar varchar nvarchar tinytext text mediumtext longtext",
    t.INTEGER: "tinyint smallint mediumint int integer year",
    t.BIGINT: "bigint serial signed unsigned bit",
    t.NUMERIC: "decimal dec numeric fixed",
    t.REAL: "float",
    t.DOUBLE: "double real",
    t.BOOLEAN: "bool boolean",
    t.UUID: "uuid",
    t.DATE: "date",
    # A TIMESTAMP is read and written in the session's zone, as a DATETIME is.
    t.TIMESTAMP: "datetime timestamp",
    t.TIME: "time",
    t.BYTEA: f"binary varbinary tinyblob blob mediumblob longblob vector {_SHAPES}",
    t.JSON: "json",
}
_TYPES = {name: each for each, names in _SPELLINGS.items() for name in names.split()}
_WHOLE = ("integer", "boolean")
_LADDERS = ((t.BOOLEAN, t.SMALLINT, t.INTEGER, t.BIGINT, t.NUMERIC, t.REAL, t.DOUBLE), (t.DATE, t.TIMESTAMP))


def parse_type(text: str) -> SqlType | None:
    if text.lower().replace(" ", "") in ("tinyint(1)", "bit(1)", "tinyint(1)unsigned"):
        return t.BOOLEAN
    name = without_modifiers(text).lower().partition(" ")[0]
    return _TYPES.get(name) or SqlType("other", name)


class Conversions:
    """Text, numbers and booleans are converted to each other as needed."""

    def wider(self, left: SqlType, right: SqlType) -> SqlType | None:
        kinds = {left.kind, right.kind}
        if ladder := next((each for each in _LADDERS if left in each and right in each), None):
            return max(left, right, key=ladder.index)
        return t.TEXT if kinds & {"string", "other"} and not kinds & {"binary", "json", "uuid"} else None

    def arithmetic(self, operator: str, left: SqlType, right: SqlType) -> SqlType | None:
        kinds = {left.kind, right.kind}
        if "duration" in kinds:
            moment, interval = (right, left) if left.kind == "duration" else (left, right)
            if moment.kind == "date":
                return t.TIMESTAMP if interval == _SHORT_INTERVAL else t.DATE
            return moment if moment.kind in ("string", "local-date-time") else None
        if kinds <= set(_WHOLE) and operator != "/":
            return t.BIGINT
        return t.NUMERIC if kinds <= {*_WHOLE, "decimal"} else t.DOUBLE

    def interval(self, unit: str) -> SqlType:
        return _SHORT_INTERVAL if unit.lower().endswith(("hour", "minute", "second")) else t.INTERVAL


CONVERSIONS = Conversions()

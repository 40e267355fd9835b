"""A database's types, sorted into the kinds by which their values travel as JSON."""

import re
from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "string",
    "integer",
    "number",
    "decimal",
    "boolean",
    "uuid",
    "date",
    "date-time",
    "local-date-time",
    "time",
    "duration",
    "binary",
    "json",
    "array",
    "other",
]

# The type of each field of a composite type. One that is composite itself, or an array of such, has its own fields.
Fields = tuple["str | Fields", ...]

# The format of a column that also holds values which its usual format has no place for.
AS_TEXT = "text"


@dataclass(frozen=True)
class SqlType:
    """A type. One of the kind `other` is known only by its name, and its values travel as the database's text."""

    kind: Kind
    name: str
    """What a cast calls it, without a length or a precision."""
    item: "SqlType | None" = None
    """For an array: the type of its items. None if they may be arrays themselves."""

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("integer", "decimal", "number")

    def as_array(self) -> "SqlType":
        return SqlType("array", self.name) if self.kind == "array" else SqlType("array", f"{self.name}[]", self)


TEXT = SqlType("string", "text")
SMALLINT = SqlType("integer", "smallint")
INTEGER = SqlType("integer", "integer")
BIGINT = SqlType("integer", "bigint")
NUMERIC = SqlType("decimal", "numeric")
REAL = SqlType("number", "real")
DOUBLE = SqlType("number", "double precision")
BOOLEAN = SqlType("boolean", "boolean")
UUID = SqlType("uuid", "uuid")
DATE = SqlType("date", "date")
TIMESTAMP = SqlType("local-date-time", "timestamp")
TIMESTAMPTZ = SqlType("date-time", "timestamptz")
TIME = SqlType("time", "time")
TIMETZ = SqlType("time", "timetz")
INTERVAL = SqlType("duration", "interval")
BYTEA = SqlType("binary", "bytea")
JSON = SqlType("json", "json")
JSONB = SqlType("json", "jsonb")

# PostgreSQL's own types that have no JSON form.
BUILT_IN_OTHERS = frozenset({
    *("inet", "cidr", "macaddr", "macaddr8", "money", "xml", "tsvector", "tsquery", "bit varying", "varbit"),
    *("int4range", "int8range", "numrange", "daterange", "tsrange", "tstzrange", "jsonpath"),
    *("point", "line", "lseg", "box", "path", "polygon", "circle"),
})  # fmt: skip

_IDENTIFIER = r'(?:[^\W\d][\w$]*|"(?:[^"]|"")+")'
_MODIFIER = r"\s*\([\w\s,.+-]*\)"
_TYPE_NAME = re.compile(
    rf"{_IDENTIFIER}(?:\.{_IDENTIFIER})?(?:{_MODIFIER})?(?: [A-Za-z]+(?:{_MODIFIER})?)*(?:\[\d*\])*"
)


def is_type_name(text: str) -> bool:
    """Whether the text can stand in a cast as a type, and as nothing else."""
    return bool(_TYPE_NAME.fullmatch(text))


def without_modifiers(text: str) -> str:
    """A type's name without its length or its precision."""
    return " ".join(re.sub(_MODIFIER, "", text).split()) if '"' not in text else text.strip()

"""Values for the columns of an external table whose schemas say no more than "text"."""

from ..db.types import SqlType

_BY_KIND = {
    "integer": "1",
    "number": "1",
    "decimal": "1",
    "boolean": "true",
    "uuid": "00000000-0000-4000-8000-000000000001",
    "date": "2030-01-31",
    "date-time": "2030-01-31T09:30:00Z",
    "local-date-time": "2030-01-31T09:30:00",
    "time": "09:30:00",
    "duration": "P1D",
    "binary": "AA==",
    "json": "{}",
    "array": "{}",
}
# PostgreSQL's own types that have no JSON form. A test's copy holds any other unknown type as text.
BUILT_IN = {
    **dict.fromkeys(("inet", "cidr"), "192.0.2.1/32"),
    **dict.fromkeys(("macaddr", "macaddr8"), "08:00:2b:01:02:03"),
    **dict.fromkeys(("int4range", "int8range", "numrange", "daterange", "tsrange", "tstzrange"), "empty"),
    **dict.fromkeys(("tsvector", "tsquery"), "example"),
    **dict.fromkeys(("money", "bit varying", "varbit"), "1"),
    **dict.fromkeys(("line", "lseg", "box", "path", "polygon"), "((1,2),(3,4))"),
    "point": "(1,2)",
    "circle": "<(1,2),3>",
    "xml": "<example/>",
    "jsonpath": "$",
}


def sample_text(stored: SqlType | None) -> str | None:
    """A value of the type, as it travels in text. None where any text will do."""
    return None if stored is None else _BY_KIND.get(stored.kind) or BUILT_IN.get(stored.name)

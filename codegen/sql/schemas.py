"""Between the types of SQL and the JSON Schemas of the values that travel for them."""

from .. import ir
from ..json_schema.keywords import JsonObject, Schema, or_null, types_of, without_null
from ..runtime.db import types
from ..runtime.db.schema import STORED_AS
from ..runtime.db.types import SqlType

# The formats `date-time` and `time` need an offset, and `duration` has no sign and no fraction, so they aren't claimed.
_SCHEMAS: dict[str, JsonObject] = {
    **{kind: {"type": kind} for kind in ("integer", "number", "boolean")},
    **{kind: {"type": "string", "format": kind} for kind in ("uuid", "date", "date-time")},
    "decimal": {"type": "number"},
    "local-date-time": {"type": "string", "format": "date-time-local"},
    "time": {"type": "string", "description": "A time of day, as 09:00:00"},
    "duration": {"type": "string", "description": "An ISO 8601 duration, as P1DT2H"},
    "binary": {"type": "string", "contentEncoding": "base64"},
    "json": {},
}


def schema_of(sql_type: SqlType | None) -> JsonObject:
    """What a value of the type travels as, null aside. The items of an array may always be null."""
    if sql_type is None:
        return {}
    if sql_type.kind == "array":
        return {"type": "array", "items": or_null(schema_of(sql_type.item))}
    return dict(_SCHEMAS.get(sql_type.kind, {"type": "string"}))


def form_of(sql_type: SqlType | None) -> str:
    """How the runtime converts a value of the type: see `runtime.db.values`."""
    if sql_type is None:
        return "any"
    if sql_type.kind == "array":
        return f"{form_of(sql_type.item)}[]"
    return "string" if sql_type.kind in ("other", "time") else sql_type.kind


def form_of_column(column: ir.Column) -> str:
    """A stored decimal is given as it is held, where a computed one may be rounded to its true digits."""
    if column.travels_as_text:
        return "string"
    form = form_of(column.type)
    return form if form != "decimal" else "number" if column.scale is None else "fixed"


def holds_local_times(column: ir.Column) -> bool:
    """A column that has no type in the spec may still be declared as one of times."""
    if column.type is None:
        return any(word in str(column.sql_type).lower() for word in ("date", "time"))
    return column.type.kind == "local-date-time"


def is_usual(sql_type: SqlType) -> bool:
    """Whether a parameter's form says all that there is to say of its type."""
    item = sql_type.item or sql_type
    return item in (*STORED_AS.values(), types.TIMESTAMP, types.INTERVAL)


def type_for(schema: Schema) -> SqlType | None:
    """The type of a parameter with this schema, before its place in a statement has had its say."""
    kinds, plain = types_of(schema) - {"null"}, without_null(schema)
    if kinds == {"string"}:
        return STORED_AS[plain["format"]] if plain.get("format") in ("uuid", "date", "date-time") else types.TEXT
    if kinds == {"array"}:
        items = plain.get("items", True)
        item = None if isinstance(items, list) else type_for(items)
        return item.as_array() if item else SqlType("array", "text[]")
    if kinds and kinds <= {"integer", "number"}:
        return types.BIGINT if kinds == {"integer"} else types.NUMERIC
    return {frozenset({"boolean"}): types.BOOLEAN, frozenset({"object"}): types.JSONB}.get(frozenset(kinds))

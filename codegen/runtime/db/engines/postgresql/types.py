"""The names of PostgreSQL's types."""

import re

from ... import types as t
from ...types import SqlType

_SPELLINGS = {
    t.TEXT: ("varchar", "character varying", "name"),
    SqlType("string", "bpchar"): ("char", "character"),
    SqlType("string", "citext"): (),
    t.SMALLINT: ("int2", "smallserial"),
    t.INTEGER: ("int", "int4", "serial"),
    t.BIGINT: ("int8", "bigserial"),
    SqlType("integer", "oid"): (),
    t.NUMERIC: ("decimal",),
    t.REAL: ("float4",),
    t.DOUBLE: ("float8", "float"),
    t.BOOLEAN: ("bool",),
    t.UUID: (),
    t.DATE: (),
    t.TIMESTAMP: ("timestamp without time zone",),
    t.TIMESTAMPTZ: ("timestamp with time zone",),
    t.TIME: ("time without time zone",),
    t.TIMETZ: ("time with time zone",),
    t.INTERVAL: (),
    t.BYTEA: (),
    t.JSON: (),
    t.JSONB: (),
}
_BY_NAME = {name: each for each, others in _SPELLINGS.items() for name in (each.name, *others)}


def parse_type(text: str) -> SqlType:
    name = t.without_modifiers(text)
    if found := re.fullmatch(r"(.+?)((?:\[\d*\])+)", name):
        item = _named(found[1])
        return item.as_array() if found[2].count("[") == 1 else item.as_array().as_array()
    return _named(name)


def _named(name: str) -> SqlType:
    if name.lower().startswith("interval "):
        return t.INTERVAL
    # Without a length, `bit` would cut a value to one bit.
    return _BY_NAME.get(name.lower()) or SqlType("other", "bit varying" if name.lower() == "bit" else name)

"""The names of SQLite's types."""

import re

from ... import types as t
from ...types import SqlType

# SQLite takes any name for a type. These are the ones that say more than their affinity does.
_BY_NAME = {"boolean": t.BOOLEAN, "bool": t.BOOLEAN, "date": t.DATE, "datetime": t.TIMESTAMP, "timestamp": t.TIMESTAMP}
_AFFINITIES = (
    ("int", t.BIGINT),
    ("char|clob|text", t.TEXT),
    ("blob", t.BYTEA),
    ("real|floa|doub", t.DOUBLE),
    ("^(numeric|decimal|number|money)$", t.NUMERIC),
)


def parse_type(text: str) -> SqlType | None:
    """None for a type that says nothing of its values."""
    name = t.without_modifiers(text).lower()
    return _BY_NAME.get(name) or next((each for pattern, each in _AFFINITIES if re.search(pattern, name)), None)

"""A model's SELECT on SQLite."""

from ..base.querying import Querying

_UUID_PARTS = ((1, 8), (9, 4), (13, 4), (17, 4), (21, 12))

QUERYING = Querying(
    title="SQLite",
    # A subquery with OFFSET is never flattened, and no condition is pushed into one with LIMIT.
    fence="(SELECT {columns} FROM {table} WHERE {condition} LIMIT -1 OFFSET 0)",
    bounded="{query}",
    strict_quote="`",
    shown={
        "uuid": " || '-' || ".join(f"substr({{0}}, {start}, {length})" for start, length in _UUID_PARTS),
        "date-time": "replace({0}, '.000000', '')",
    },
)

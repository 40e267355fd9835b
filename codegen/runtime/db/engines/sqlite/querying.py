"""A model's SELECT on SQLite."""

from ..base.dialect import words
from ..base.querying import Querying

_UUID_PARTS = ((1, 8), (9, 4), (13, 4), (17, 4), (21, 12))

QUERYING = Querying(
    title="SQLite",
    # A subquery with OFFSET is never flattened, and no condition is pushed into one with LIMIT.
    fence="(SELECT {columns} FROM {table} WHERE {condition}{order} LIMIT -1 OFFSET 0)",
    bounded="{query}",
    strict_quote="`",
    shown={
        "uuid": " || '-' || ".join(f"substr({{0}}, {start}, {length})" for start, length in _UUID_PARTS),
        "date-time": "replace({0}, '.000000', '')",
    },
    functions=words("format glob like printf substring time"),
    # SQLite would cast to `date` or `uuid` as to a number, and make 2031 of a day.
    types=words("bigint blob char character decimal double float int integer numeric real smallint text varchar"),
    # A subquery has no row id, and SQLite may give NULL for it.
    session_words=words("rowid _rowid_"),
    slow_arguments={
        "instr": 1000,
        "replace": 1000,
        "ltrim": 100,
        "rtrim": 100,
        "trim": 100,
        "json_patch": 1000,
        "jsonb_patch": 1000,
        "unhex": 100,
    },
    slow_operators=words("glob like"),
    decodes_by_column=True,
)

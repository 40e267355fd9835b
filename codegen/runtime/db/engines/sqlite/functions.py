"""The built-in functions of SQLite whose results we can type."""

from ... import types as t
from ...types import SqlType
from ..base.functions import WINDOWS, Arguments, alike, text_or_binary


def _number(arguments: Arguments) -> SqlType | None:
    return t.BIGINT if arguments and arguments[0].kind in ("integer", "boolean") else t.DOUBLE


FUNCTIONS = {
    **WINDOWS,
    **alike("sum", _number, "aggregate"),
    **alike("avg", t.DOUBLE, "aggregate"),
    **alike("total", t.DOUBLE, "never", aggregate=True),
    **alike("group_concat string_agg", t.TEXT, "maybe", t.TEXT, t.TEXT, aggregate=True),
    **alike("json_group_array json_group_object", t.TEXT, "never", aggregate=True),
    **alike("abs", _number, "strict", t.NUMERIC),
    **alike("round", t.DOUBLE, "strict", t.NUMERIC, t.INTEGER),
    **alike("ceil ceiling floor trunc", _number, "maybe", t.NUMERIC),
    **alike("sqrt exp ln log log2 log10 power pow mod pi sin cos tan asin acos atan", t.DOUBLE, "maybe", t.DOUBLE),
    **alike("random", t.BIGINT, "never"),
    **alike("length instr", t.BIGINT, "strict", t.TEXT, t.TEXT),
    **alike("sign unicode unixepoch json_array_length json_valid like glob", t.BIGINT, "maybe"),
    **alike("lower upper trim ltrim rtrim replace", t.TEXT, "strict", t.TEXT, t.TEXT, t.TEXT),
    **alike("substr substring", lambda each: text_or_binary(each) or t.TEXT, "maybe", t.TEXT, t.INTEGER, t.INTEGER),
    **alike("printf format concat concat_ws chr char hex quote typeof", t.TEXT, "maybe"),
    **alike("date time strftime", t.TEXT, "maybe", t.TEXT, t.TEXT, t.TEXT),
    **alike("datetime", t.TIMESTAMP, "maybe", t.TEXT, t.TEXT, t.TEXT),
    **alike("julianday", t.DOUBLE, "maybe", t.TEXT, t.TEXT),
    **alike("json json_array json_object json_type json_quote sqlite_version", t.TEXT, "maybe"),
    **alike("json_set json_insert json_replace json_remove json_patch highlight snippet", t.TEXT, "maybe"),
    **alike("last_insert_rowid changes", t.BIGINT, "never"),
    **alike("radians degrees atan2 bm25", t.DOUBLE, "maybe", t.DOUBLE, t.DOUBLE),
}

# The functions that give several columns in FROM.
ROW_FUNCTIONS = dict.fromkeys(
    ("json_each", "json_tree"),
    {"key": None, "value": None, "type": t.TEXT, "atom": None}
    | {"id": t.BIGINT, "parent": t.BIGINT, "fullkey": t.TEXT, "path": t.TEXT},
)

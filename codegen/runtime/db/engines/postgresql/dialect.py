"""PostgreSQL's SQL."""

from ... import types
from ..base.dialect import LETTER, NAMED_PARAMETER, NUMBER, SPACE, WORD, Dialect, words
from .types import parse_type

DIALECT = Dialect(
    name="postgresql",
    sqlglot="postgres",
    tokens={
        "space": SPACE,
        "comment": r"--[^\n\r]*|/\*",
        "string": r"[eE]'(?:[^'\\]|\\.|'')*+'|[bBxXnN]?'(?:[^']|'')*+'"
        rf"|(?P<tag>\$(?:[{LETTER}][{LETTER}0-9]*)?\$).*?(?P=tag)",
        "quoted": r'"(?:[^"]|"")++"',
        # After a value, a colon makes a slice of an array.
        "parameter": rf"(?<![\w\])]){NAMED_PARAMETER}|\$[0-9]+",
        "unknown": r"[uU]&['\"]|[eE]'",
        "number": NUMBER,
        "word": WORD,
        "sign": r"::|:=|=>|[(),;.:\[\]=]|(?:(?!--|/\*)[-+*/<>=~!%&|@#^`?])+",
    },
    keywords=words("""
        all analyse analyze and any array as asc asymmetric authorization between binary both case cast check collate
        collation column concurrently constraint create cross current_catalog current_date current_role current_schema
        current_time current_timestamp current_user default deferrable delete desc distinct do else end except exists
        false fetch for foreign freeze from full grant group having ilike in initially inner insert intersect interval
        into is isnull join lateral leading left like limit localtime localtimestamp natural not notnull null offset on
        only or order outer overlaps placing primary references returning right select session_user set similar some
        symmetric system_user table tablesample then to trailing true union unique update user using values variadic
        verbose when where window with
    """),
    parse_type=parse_type,
    default_schema="public",
    reserved_prefix="pg_",
    built_in_names={
        **dict.fromkeys(("ctid", "xmin", "xmax", "cmin", "cmax", "tableoid")),
        **dict.fromkeys(("user", "current_role"), types.TEXT),
    },
    has_own_operators=True,
    has_row_values=True,
    clause_words=words("offset fetch for"),
    source_prefixes=words("only lateral"),
    # The marker is read as a value that it is not. The planner evaluates constants even for no row, but not `concat`.
    failing_check="CAST(CASE WHEN {condition} THEN 'true' ELSE concat({marker}) END AS boolean)",
    in_list="= ANY ({})",
    not_in_list="<> ALL ({})",
    no_join=" OFFSET 0",
    placeholders="percent",
    max_parameters=65_535,
)

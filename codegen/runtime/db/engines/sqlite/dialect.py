"""SQLite's SQL."""

from ... import types
from ..base.dialect import NAMED_PARAMETER, NUMBER, SPACE, WORD, Dialect, words
from .types import parse_type

DIALECT = Dialect(
    name="sqlite",
    sqlglot="sqlite",
    tokens={
        "space": SPACE,
        "comment": r"--[^\n]*|/\*.*?(?:\*/|\Z)",
        "string": r"[xX]?'(?:[^']|'')*+'",
        "quoted": r'"(?:[^"]|"")++"|`(?:[^`]|``)++`|\[[^\]]+\]',
        "parameter": rf"{NAMED_PARAMETER}|[@$]\w+|\?[0-9]*",
        "number": NUMBER,
        "word": WORD,
        "sign": r"==|[(),;.=]|(?:(?!--|/\*)[-+*/<>=~!%&|])+",
    },
    keywords=words("""
        add all alter and as autoincrement between case cast check collate commit constraint create cross current_date
        current_time current_timestamp default deferrable delete distinct drop else escape except exists false filter
        for foreign from full glob group having if in index indexed inner insert intersect into is isnull join left
        like limit match natural not nothing notnull null offset on or order outer over primary raise references regexp
        returning right select set table then to transaction true union unique update using values when where window
        with
    """),
    ignores_case=True,
    parse_type=parse_type,
    default_schema="main",
    reserved_prefix="sqlite_",
    row_ids=words("rowid oid _rowid_"),
    built_in_names=dict.fromkeys(("rowid", "oid", "_rowid_"), types.BIGINT),
    match_names={"rank": types.DOUBLE},
    aliases_are_everywhere=True,
    joins_left_to_right=True,
    has_in_table=True,
    has_conflict_resolutions=True,
    repeats_aliases=True,
    returning_sees_alias=False,
    returns_before_limit=True,
    ctes_see_later_ones=True,
    allows_bare_columns=True,
    has_row_locks=False,
    is_loosely_typed=True,
    usual_types={**dict.fromkeys(("array", "object", "uuid", "date-time"), "text"), "binary": "blob"},
    sees_own_changes=True,
    # The marker is read as a JSON path, which it is not.
    failing_check="json_extract('true', CASE WHEN {condition} THEN '$' ELSE {marker} END)",
    in_list="IN (SELECT value FROM json_each({}))",
    not_in_list="NOT IN (SELECT value FROM json_each({}))",
    placeholders="question mark",
    # The limit depends on SQLite's build. This is the highest in common use.
    max_parameters=250_000,
)

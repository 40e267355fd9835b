"""A model's SELECT on PostgreSQL."""

from ..base.dialect import words
from ..base.querying import Querying
from .dialect import DIALECT

_ROW = "{size}_row"
_BYTES = f"octet_length(CAST({_ROW} AS text))"

_COUNT = "'toolspec.kept'"
# A setting is the one thing that a read-only statement can change. Each row also takes a header.
_COUNTED = (
    f"CAST(pg_catalog.set_config({_COUNT}, CAST(CAST(pg_catalog.current_setting({_COUNT}) AS bigint) "
    "+ 8 + pg_catalog.octet_length(CAST(ROW({values}) AS text)) AS text), true) AS bigint)"
)


def _fits(size: str) -> str:
    return DIALECT.failing_check.format(condition=size + " <= {most}", marker="{marker}")


QUERYING = Querying(
    title="PostgreSQL",
    # OFFSET keeps the model's conditions out. UNION keeps the planner from trying them on the table's statistics.
    fence=(
        "(SELECT {columns} FROM {table} WHERE {condition} "
        "UNION ALL SELECT {columns} FROM {table} WHERE FALSE{order} OFFSET 0)"
    ),
    # A window that outgrows `work_mem` reads all its rows at once, so each row is checked by itself before that.
    bounded=(
        f"SELECT * FROM (SELECT *, sum({_BYTES}) OVER (ROWS UNBOUNDED PRECEDING) AS {{size}} "
        f"FROM (SELECT * FROM ({{query}}) AS {_ROW} LIMIT {{rows}}) AS {_ROW} WHERE {_fits(_BYTES)}) AS {_ROW} "
        f"WHERE {_fits('{size}')}"
    ),
    counting=_fits(_COUNTED),
    counted=f"SELECT * FROM ({{query}}) AS {{row}} WHERE (SELECT pg_catalog.set_config({_COUNT}, '0', true)) = '0'",
    # Called as a function that is not a cast, it fails where a cast would cut the text short.
    short="pg_catalog.varchar(CAST({0} AS text), {1} + 4, false)",
    slow_arguments={
        **dict.fromkeys(words("replace split_part string_to_array string_to_table strpos"), 1000),
        **dict.fromkeys(words("btrim ltrim rtrim translate"), 200),
    },
    built_in_schema="pg_catalog",
    functions=words("""
        abbrev clock_timestamp enum_first enum_last enum_range family format gen_random_uuid host masklen network
        overlay pg_size_pretty pg_typeof repeat substring
    """),
    session_words=words("current_catalog current_role current_schema current_user session_user system_user user"),
    extended=words("""
        difference dmetaphone levenshtein levenshtein_less_equal max metaphone min regexp_match regexp_matches
        regexp_replace regexp_split_to_array regexp_split_to_table replace similarity soundex split_part
        strict_word_similarity strpos translate unaccent word_similarity
    """),
    vouching="""
        SELECT proname AS name FROM pg_catalog.pg_proc AS p
        WHERE proname = ANY (CAST($1 AS name[])) AND pronamespace <> CAST('pg_catalog' AS regnamespace)
        GROUP BY proname HAVING pg_catalog.bool_and(EXISTS (
            SELECT FROM pg_catalog.pg_depend AS d JOIN pg_catalog.pg_extension AS e ON e.oid = d.refobjid
            WHERE d.classid = p.tableoid AND d.objid = p.oid AND d.refclassid = e.tableoid AND d.deptype = 'e'
                AND e.extname IN ('citext', 'fuzzystrmatch', 'pg_trgm', 'unaccent')
        ))
    """,
)

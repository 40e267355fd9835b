"""The built-in functions that are known to read no table. Any other function might, so a call to it is refused."""

from ..engines.base.dialect import Dialect, words
from ..schema import Catalog, Table
from .statement import Statement

# These may give another value each time, so a check on their value would prove nothing.
VOLATILE = words("""
    array_sample array_shuffle changes clock_timestamp currval gen_random_bytes gen_random_uuid gen_salt
    last_insert_rowid lastval nextval random random_normal randomblob timeofday total_changes uuid_generate_v1
    uuid_generate_v1mc uuid_generate_v4 uuidv4 uuidv7
""")

_AGGREGATE_AND_WINDOW = """
    any_value array_agg avg bit_and bit_or bit_xor bool_and bool_or corr count covar_pop covar_samp cume_dist
    dense_rank every first_value group_concat grouping lag last_value lead max median min mode nth_value ntile
    percent_rank percentile percentile_cont percentile_disc range_agg range_intersect_agg rank regr_avgx regr_avgy
    regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy row_number stddev stddev_pop stddev_samp
    string_agg sum total var_pop var_samp variance
"""
_CONDITIONAL = "coalesce greatest if ifnull iif least likelihood likely nullif num_nonnulls num_nulls unlikely"
_NUMBERS = """
    abs acos acosd acosh asin asind asinh atan atan2 atan2d atand atanh bit_count cbrt ceil ceiling cos cosd cosh cot
    cotd degrees div erf erfc exp floor gamma gcd lcm lgamma ln log log10 log2 min_scale mod pi pow power
    radians round scale sign sin sind sinh sqrt tan tand tanh trim_scale trunc width_bucket
"""
_TEXT = """
    ascii bit_length btrim casefold char_length character_length chr concat concat_ws convert convert_from convert_to
    crc32 crc32c decode encode get_bit get_byte hashtext hashtextextended hex initcap instr left length lower
    lpad ltrim md5 octet_length parse_ident quote quote_ident quote_literal quote_nullable regexp_count
    regexp_instr regexp_like regexp_match regexp_matches regexp_replace regexp_split_to_array regexp_split_to_table
    regexp_substr replace reverse right rpad rtrim set_bit set_byte sha224 sha256 sha384 sha512 soundex
    split_part starts_with string_to_array string_to_table strpos substr to_ascii to_bin to_hex to_number to_oct
    translate unhex unicode unistr upper
"""
_TIME = """
    age date date_add date_bin date_part date_subtract date_trunc datetime isfinite julianday justify_days
    justify_hours justify_interval make_date make_interval make_time make_timestamp make_timestamptz now
    statement_timestamp strftime timediff timezone to_char to_date to_timestamp transaction_timestamp unixepoch
"""
_ARRAYS_AND_RANGES = """
    array_append array_cat array_dims array_length array_lower array_ndims array_position array_positions
    array_prepend array_remove array_replace array_reverse array_sort array_to_json array_to_string array_upper
    cardinality datemultirange daterange generate_series generate_subscripts int4multirange int4range int8multirange
    int8range isempty lower_inc lower_inf multirange nummultirange numrange range_merge trim_array tsmultirange
    tsrange tstzmultirange tstzrange unnest upper_inc upper_inf
"""
# Each of these comes with the prefix json_ and with jsonb_.
_JSON = """
    agg agg_strict array array_elements array_elements_text array_insert array_length build_array build_object
    contained contains each each_text error_position exists exists_all exists_any extract extract_path
    extract_path_text group_array group_object insert object object_agg object_keys patch path_exists path_match
    path_query path_query_array path_query_first populate_record populate_recordset pretty quote remove replace scalar
    serialize set set_lax strip_nulls to_record to_recordset to_tsvector tree type typeof valid
"""
_SEARCH = """
    array_to_tsvector difference dmetaphone levenshtein levenshtein_less_equal metaphone numnode phraseto_tsquery
    plainto_tsquery querytree setweight similarity strict_word_similarity strip to_tsquery to_tsvector ts_delete
    ts_filter ts_headline ts_rank ts_rank_cd tsvector_to_array unaccent websearch_to_tsquery word_similarity
"""
_OTHER = """
    abbrev akeys area avals bool box broadcast center circle cosine_distance crypt current_database current_schema
    diameter digest enum_first enum_last enum_range family float4 float8 height hmac host hostmask hstore
    hstore_to_json inner_product int2 int4 int8 json jsonb l1_distance l2_distance masklen money netmask network
    npoints pg_advisory_xact_lock pg_advisory_xact_lock_shared pg_backend_pid pg_column_size pg_notify pg_size_pretty
    pg_sleep pg_sleep_for pg_try_advisory_xact_lock pg_typeof point polygon radius row_to_json sqlite_version text
    to_json to_jsonb typeof uuid uuid_extract_timestamp uuid_extract_version uuid_generate_v3 uuid_generate_v5
    vector_dims version width st_area st_asgeojson st_astext st_buffer st_centroid st_contains st_distance st_dwithin
    st_geomfromtext st_intersects st_length st_makepoint st_point st_setsrid st_transform st_within st_x st_y
"""
_SESSION = """
    current_date current_schemas current_setting current_user getdatabaseencoding pg_current_xact_id
    pg_try_advisory_xact_lock_shared session_user setseed sqlite_source_id txid_current
"""
_RARER = """
    bpchar cashwords cidr diagonal inet inet_merge inet_same_family is_normalized isclosed isopen
    jsonb_path_exists_tz jsonb_path_match_tz jsonb_path_query_array_tz jsonb_path_query_first_tz jsonb_path_query_tz
    line lseg macaddr path pclose pg_input_is_valid pg_size_bytes popen set_masklen slope timetz ts_debug ts_lexize
    ts_parse tsquery_phrase unistr_quote varbit xml_is_well_formed xmlagg xmlcomment xmlconcat xpath xpath_exists
"""
# One call of these can make a huge value out of a small one.
_INFLATING = "array_fill factorial format printf repeat zeroblob"
# These compute a value from their arguments, the clock or chance, and tell nothing of the session or the server.
HARMLESS = words("json jsonb random row_to_json to_json to_jsonb typeof").union(
    *map(words, (_AGGREGATE_AND_WINDOW, _CONDITIONAL, _NUMBERS, _TEXT, _TIME, _ARRAYS_AND_RANGES, _SEARCH)),
    (f"{prefix}_{name}" for prefix in ("json", "jsonb") for name in words(_JSON)),
)
FUNCTIONS = HARMLESS.union(VOLATILE, *map(words, (_SESSION, _RARER, _OTHER, _INFLATING, "toolspec_matches")))

# Keywords, types, and functions with a grammar of their own, which a bracket may follow.
_SYNTAX = words("""
    all and any array as asymmetric bernoulli between bit by case cast char character conflict cube current_time
    current_timestamp decimal distinct else escape except exists extract filter first float from glob group groups
    having ilike in intersect interval is join lateral like limit localtime localtimestamp match materialized next
    normalize not numeric offset on or over overlaps overlay position range regexp repeatable returning rollup row
    rows select set sets some substring symmetric system then time timestamp timestamptz to trim union using values
    varchar varying when where zone
""")


def built_in(dialect: Dialect) -> frozenset[str]:
    return dialect.functions or FUNCTIONS


def check_calls(statement: Statement, catalog: Catalog[Table], column_lists: set[int]) -> None:
    """Refuse a call to an unknown function. `column_lists` are the names that a list of columns follows."""
    syntax = statement.syntax
    for index, token in enumerate(statement.tokens):
        before = statement[index - 1].key
        if token.is_name and before == "." and statement[index - 2].key == ")":
            # PostgreSQL reads (x).f as f(x) if x has no such field.
            if statement.name(index) not in ("key", "value", *catalog.functions):
                raise statement.refuse(f"{token.text} may be a function that reads tables", index)
        elif token.is_name and statement[index + 1].key == "(":
            if (
                index in column_lists
                or before in ("as", "::")
                or token.key in _SYNTAX
                or token.key in syntax.syntax_words
            ):
                continue
            name = statement.name(index)
            schema = statement.name(index - 2) if before == "." else None
            is_built_in = schema in (None, "pg_catalog") and (name in built_in(syntax) or name in _SYNTAX)
            full_name = name if schema is None else f"{schema}.{name}"
            if not is_built_in and full_name not in catalog.functions:
                raise statement.refuse(f"{full_name} is not a known built-in function, so it may read any table", index)

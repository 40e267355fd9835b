"""The built-in functions of PostgreSQL whose results we can type."""

from ... import types as t
from ...types import SqlType
from ..base.functions import ITEM, WINDOWS, Arguments, Function, Rule, alike, same, text_or_binary


def _by_kind(place: int = 0, **results: SqlType) -> Rule:
    """The result follows from the kind of one argument. A quoted literal could be of several."""

    def rule(arguments: Arguments) -> SqlType | None:
        known = len(arguments) > place and not arguments[place].adapts
        return results.get(str(arguments[place].kind).replace("-", "_")) if known else None

    return rule


def _fixed(arguments: Arguments) -> SqlType | None:
    """The type of the first argument, whose values may change."""
    return arguments[0].type if arguments and not arguments[0].adapts and arguments[0].kind != "other" else None


def _sum(arguments: Arguments) -> SqlType | None:
    summed = _fixed(arguments)
    return t.BIGINT if summed in (t.SMALLINT, t.INTEGER) else t.NUMERIC if summed == t.BIGINT else summed


def _rounded(arguments: Arguments) -> SqlType | None:
    """PostgreSQL takes an integer for a double here, unless another argument is a numeric."""
    kinds = {each.kind for each in arguments}
    if not kinds <= {"integer", "decimal", "number"}:
        return None
    return t.NUMERIC if "decimal" in kinds and "number" not in kinds else t.DOUBLE


def _round(arguments: Arguments) -> SqlType | None:
    return t.NUMERIC if len(arguments) == 2 else _rounded(arguments)


def _array_of(arguments: Arguments) -> SqlType | None:
    item = same(arguments)
    return item.as_array() if item else None


def _item_of(arguments: Arguments) -> SqlType | None:
    array = same(arguments)
    return array.item if array else None


def _appended(arguments: Arguments) -> SqlType | None:
    """An array that has gained items, which widen it unless they are of its kind."""
    fixed = [each.type for each in arguments if not each.adapts]
    kinds = {each and (each.item or each).kind for each in fixed}
    return next((each for each in fixed if each and each.item), None) if len(kinds) == 1 else None


_BOUNDS = {
    "int4range": t.INTEGER,
    "int8range": t.BIGINT,
    "numrange": t.NUMERIC,
    "daterange": t.DATE,
    "tsrange": t.TIMESTAMP,
    "tstzrange": t.TIMESTAMPTZ,
}


def _text_or_bound(arguments: Arguments) -> SqlType | None:
    first = same(arguments)
    return first and (t.TEXT if first.kind == "string" else _BOUNDS.get(first.name))


def _whole(arguments: Arguments) -> SqlType | None:
    kinds = {each.kind for each in arguments}
    return t.BIGINT if kinds == {"integer"} else t.NUMERIC if kinds <= {"integer", "decimal"} else None


def _series(arguments: Arguments) -> SqlType | None:
    ends = [each for each in arguments[:2] if not each.adapts]
    kinds = {each.kind for each in ends}
    if kinds and kinds <= {"date", "local-date-time", "date-time"}:
        return t.TIMESTAMP if "local-date-time" in kinds and "date-time" not in kinds else t.TIMESTAMPTZ
    if ends and all(each.type in (t.SMALLINT, t.INTEGER) for each in arguments):
        return t.INTEGER
    return _whole(arguments) if ends else None


def _age(arguments: Arguments) -> SqlType | None:
    """The age of a transaction's id, whose type we don't know, is an integer."""
    return t.INTERVAL if all(each.type or each.adapts for each in arguments) else None


def _binned(arguments: Arguments) -> SqlType | None:
    kinds = {each.kind for each in arguments[1:] if not each.adapts}
    return t.TIMESTAMPTZ if "date-time" in kinds else t.TIMESTAMP if kinds == {"local-date-time"} else None


_MEAN = _by_kind(integer=t.NUMERIC, decimal=t.NUMERIC, number=t.DOUBLE, duration=t.INTERVAL)
_TRUNCATED = _by_kind(
    1, date=t.TIMESTAMPTZ, date_time=t.TIMESTAMPTZ, local_date_time=t.TIMESTAMP, duration=t.INTERVAL, time=t.INTERVAL
)
_TEXT_ARRAY = t.TEXT.as_array()

FUNCTIONS = {
    **WINDOWS,
    # Aggregates
    **alike("sum", _sum, "aggregate"),
    **alike("avg", _MEAN, "aggregate"),
    **alike("stddev stddev_pop stddev_samp variance var_pop var_samp", _MEAN, "maybe", aggregate=True),
    **alike("corr covar_pop covar_samp regr_slope regr_intercept regr_r2", t.DOUBLE, "maybe", aggregate=True),
    **alike("regr_avgx regr_avgy regr_sxx regr_sxy regr_syy", t.DOUBLE, "maybe", aggregate=True),
    **alike("regr_count", t.BIGINT, "never", aggregate=True),
    **alike("bool_and bool_or every", t.BOOLEAN, "aggregate"),
    **alike("bit_and bit_or bit_xor", _fixed, "aggregate"),
    **alike("any_value", same, "aggregate"),
    **alike("string_agg", text_or_binary, "aggregate", t.TEXT, t.TEXT),
    **alike("array_agg", _array_of, "aggregate"),
    **alike("json_agg json_object_agg", t.JSON, "aggregate"),
    **alike("jsonb_agg jsonb_object_agg", t.JSONB, "aggregate"),
    **alike("grouping", t.INTEGER, "never"),
    # Numbers
    **alike("abs", _fixed, "strict", t.NUMERIC),
    **alike("round trunc", _round, "strict", t.NUMERIC, t.INTEGER),
    **alike("ceil ceiling floor sign sqrt exp ln log10 power pow", _rounded, "strict", t.NUMERIC, t.NUMERIC),
    **alike("log", _round, "strict", t.NUMERIC, t.NUMERIC),
    **alike("mod gcd lcm", _whole, "strict", t.BIGINT, t.BIGINT),
    **alike("div", t.NUMERIC, "strict", t.NUMERIC, t.NUMERIC),
    **alike("cbrt degrees radians sin cos tan cot asin acos atan atan2", t.DOUBLE, "strict", t.DOUBLE, t.DOUBLE),
    **alike("sind cosd tand cotd asind acosd atand atan2d sinh cosh tanh", t.DOUBLE, "strict", t.DOUBLE, t.DOUBLE),
    **alike("asinh acosh atanh float8", t.DOUBLE, "strict", t.DOUBLE),
    **alike("factorial trim_scale", t.NUMERIC, "strict"),
    **alike("scale min_scale", t.INTEGER, "maybe", t.NUMERIC),
    **alike("num_nulls num_nonnulls", t.INTEGER, "maybe"),
    **alike("nextval currval lastval", t.BIGINT, "maybe"),
    **alike("pi random", t.DOUBLE, "never"),
    **alike("width_bucket", t.INTEGER, "strict", t.NUMERIC, t.NUMERIC, t.NUMERIC, t.INTEGER),
    # Text
    **alike("lower upper", _text_or_bound, "strict", t.TEXT),
    **alike("initcap reverse", _by_kind(string=t.TEXT), "strict", t.TEXT),
    **alike("normalize unistr to_ascii convert_from quote_nullable host abbrev pg_size_pretty", t.TEXT, "maybe"),
    **alike("current_user session_user current_catalog current_schema current_database version", t.TEXT, "maybe"),
    **alike("regexp_instr hashtext get_bit get_byte masklen family", t.INTEGER, "maybe"),
    **alike("trim btrim ltrim rtrim", text_or_binary, "strict", t.TEXT, t.TEXT),
    **alike("substr", text_or_binary, "strict", t.TEXT, t.INTEGER, t.INTEGER),
    **alike("substring", text_or_binary, "maybe", t.TEXT, t.INTEGER, t.INTEGER),
    **alike("overlay", text_or_binary, "maybe"),
    **alike("left right repeat lpad rpad", t.TEXT, "strict", t.TEXT, t.INTEGER, t.TEXT),
    **alike("md5 replace translate regexp_replace quote_ident quote_literal", t.TEXT, "strict", *[t.TEXT] * 4),
    **alike("split_part", t.TEXT, "strict", t.TEXT, t.TEXT, t.INTEGER),
    **alike("chr to_hex", t.TEXT, "strict", t.INTEGER),
    **alike("concat", t.TEXT, "never", *[t.TEXT] * 8),
    **alike("concat_ws format", t.TEXT, "strict", *[t.TEXT] * 8),
    **alike("encode", t.TEXT, "strict", t.BYTEA, t.TEXT),
    **alike("decode sha224 sha256 sha384 sha512 convert_to", t.BYTEA, "strict"),
    **alike("to_char", t.TEXT, "maybe", None, t.TEXT),
    **alike("to_number", t.NUMERIC, "maybe", t.TEXT, t.TEXT),
    **alike("length", _by_kind(string=t.INTEGER, binary=t.INTEGER), "strict", t.TEXT),
    **alike("char_length character_length octet_length bit_length ascii", t.INTEGER, "strict", t.TEXT),
    **alike("position strpos regexp_count", t.INTEGER, "strict", t.TEXT, t.TEXT),
    **alike("starts_with regexp_like", t.BOOLEAN, "strict", t.TEXT, t.TEXT),
    **alike("regexp_substr", t.TEXT, "maybe", t.TEXT, t.TEXT),
    **alike("regexp_match regexp_matches regexp_split_to_array string_to_array", _TEXT_ARRAY, "maybe", t.TEXT, t.TEXT),
    **alike("regexp_split_to_table string_to_table", t.TEXT, "maybe", t.TEXT, t.TEXT),
    **alike("to_tsvector setweight strip", SqlType("other", "tsvector"), "maybe"),
    **alike("phraseto_tsquery", SqlType("other", "tsquery"), "maybe", t.TEXT, t.TEXT),
    **alike("ts_headline", lambda each: None if any(v.kind in ("json", None) for v in each) else t.TEXT, "maybe"),
    **alike("to_tsquery plainto_tsquery websearch_to_tsquery", SqlType("other", "tsquery"), "maybe", t.TEXT, t.TEXT),
    **alike("ts_rank ts_rank_cd", t.REAL, "strict"),
    **alike("similarity word_similarity strict_word_similarity", t.REAL, "maybe", t.TEXT, t.TEXT),  # Of pg_trgm.
    **alike("gen_random_uuid", t.UUID, "never"),
    # Dates and times
    **alike("now transaction_timestamp statement_timestamp clock_timestamp", t.TIMESTAMPTZ, "never"),
    **alike("date", t.DATE, "strict", t.TIMESTAMPTZ),
    **alike("date_trunc", _TRUNCATED, "strict", t.TEXT, t.TIMESTAMPTZ),
    **alike("date_bin", _binned, "strict", t.INTERVAL),
    **alike("age", _age, "strict", t.TIMESTAMPTZ, t.TIMESTAMPTZ),
    **alike("justify_days justify_hours justify_interval", t.INTERVAL, "strict", t.INTERVAL),
    **alike("to_date", t.DATE, "strict", t.TEXT, t.TEXT),
    **alike("to_timestamp", t.TIMESTAMPTZ, "strict"),
    **alike("make_date", t.DATE, "strict", *[t.INTEGER] * 3),
    **alike("make_time", t.TIME, "strict", *[t.INTEGER] * 3),
    **alike("make_timestamp", t.TIMESTAMP, "strict", *[t.INTEGER] * 6),
    **alike("make_timestamptz", t.TIMESTAMPTZ, "strict", *[t.INTEGER] * 6),
    **alike("make_interval", t.INTERVAL, "strict", *[t.INTEGER] * 7),
    **alike("timezone", _by_kind(1, date_time=t.TIMESTAMP, local_date_time=t.TIMESTAMPTZ), "strict", t.TEXT),
    **alike("isfinite", t.BOOLEAN, "strict"),
    # Arrays and JSON
    **alike("unnest", _item_of, "maybe"),
    **alike("generate_series", _series, "maybe"),
    **alike("array_length array_lower array_upper generate_subscripts", t.INTEGER, "maybe", None, t.INTEGER),
    **alike("array_to_string", t.TEXT, "maybe", None, t.TEXT),
    **alike("trim_array", _fixed, "maybe", None, t.INTEGER),
    **alike("array_append array_remove array_replace", _appended, "maybe", None, ITEM, ITEM),
    **alike("array_prepend", _appended, "maybe", ITEM),
    **alike("array_cat", _appended, "maybe"),
    **alike("array_position", t.INTEGER, "maybe", None, ITEM),
    **alike("array_ndims cardinality", t.INTEGER, "maybe"),
    **alike("array_positions", t.INTEGER.as_array(), "maybe", None, ITEM),
    **alike("array_dims jsonb_pretty", t.TEXT, "maybe"),
    **{name: Function(SqlType("other", name), "maybe", (bound, bound, t.TEXT)) for name, bound in _BOUNDS.items()},
    **alike("isempty lower_inc upper_inc lower_inf upper_inf", t.BOOLEAN, "maybe"),
    **alike("json_object json_strip_nulls", t.JSON, "maybe"),
    **alike("jsonb_object jsonb_set_lax", t.JSONB, "maybe"),
    **alike("json_build_object json_build_array", t.JSON, "never"),
    **alike("jsonb_build_object jsonb_build_array", t.JSONB, "never"),
    **alike("to_json row_to_json array_to_json json_extract_path json_array_elements", t.JSON, "maybe"),
    **alike("to_jsonb jsonb_strip_nulls jsonb_extract_path", t.JSONB, "maybe"),
    **alike("jsonb_set jsonb_insert", t.JSONB, "maybe", t.JSONB, _TEXT_ARRAY, t.JSONB),
    **alike("jsonb_array_elements jsonb_path_query jsonb_path_query_first jsonb_path_query_array", t.JSONB, "maybe"),
    **alike("json_typeof json_extract_path_text json_array_elements_text json_object_keys", t.TEXT, "maybe"),
    **alike("jsonb_typeof jsonb_extract_path_text jsonb_array_elements_text jsonb_object_keys", t.TEXT, "maybe"),
    **alike("json_array_length jsonb_array_length", t.INTEGER, "maybe"),
    **alike("jsonb_path_exists jsonb_path_match jsonb_exists", t.BOOLEAN, "maybe"),
}

# The functions that give several columns in FROM.
ROW_FUNCTIONS = {
    "json_each": {"key": t.TEXT, "value": t.JSON},
    "jsonb_each": {"key": t.TEXT, "value": t.JSONB},
    "json_each_text": {"key": t.TEXT, "value": t.TEXT},
    "jsonb_each_text": {"key": t.TEXT, "value": t.TEXT},
}

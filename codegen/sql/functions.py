"""The built-in functions whose results we can type. A call of any other gives a value of no known type."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from ..runtime.db import types as t
from ..runtime.db.types import SqlType
from .catalog import Value

Rule = Callable[[Sequence[Value]], SqlType | None]
# When a result is null: never; only if an argument is; for an aggregate, also if it sees no row; or at any time.
Nulls = Literal["never", "strict", "aggregate", "maybe"]
ITEM = SqlType("other", "anyelement")


@dataclass(frozen=True)
class Function:
    result: SqlType | Rule | None
    nulls: Nulls
    arguments: tuple[SqlType | None, ...] = ()
    """The types that parameters take in these places."""
    is_aggregate: bool = False

    def argument_types(self, arguments: Sequence[Value]) -> tuple[SqlType | None, ...]:
        """`ITEM` stands for the type of the items of the array among the arguments."""
        item = next((each.type.item for each in arguments if each.type and each.type.item), None)
        return tuple(item if each is ITEM else each for each in self.arguments)

    def result_type(self, arguments: Sequence[Value]) -> SqlType | None:
        return self.result(arguments) if callable(self.result) else self.result


def same(arguments: Sequence[Value]) -> SqlType | None:
    """The result is one of the first argument's values."""
    return arguments[0].type if arguments else None


def _by_kind(place: int = 0, **results: SqlType) -> Rule:
    """The result follows from the kind of one argument. A quoted literal could be of several."""

    def rule(arguments: Sequence[Value]) -> SqlType | None:
        known = len(arguments) > place and not arguments[place].adapts
        return results.get(str(arguments[place].kind).replace("-", "_")) if known else None

    return rule


def _fixed(arguments: Sequence[Value]) -> SqlType | None:
    """The type of the first argument, whose values may change."""
    return arguments[0].type if arguments and not arguments[0].adapts and arguments[0].kind != "other" else None


def _text_or_binary(arguments: Sequence[Value]) -> SqlType | None:
    kind = arguments[0].kind if arguments else None
    return t.TEXT if kind == "string" else t.BYTEA if kind == "binary" else None


def _sum(arguments: Sequence[Value]) -> SqlType | None:
    summed = _fixed(arguments)
    return t.BIGINT if summed in (t.SMALLINT, t.INTEGER) else t.NUMERIC if summed == t.BIGINT else summed


def _rounded(arguments: Sequence[Value]) -> SqlType | None:
    """PostgreSQL takes an integer for a double here, unless another argument is a numeric."""
    kinds = {each.kind for each in arguments}
    if not kinds <= {"integer", "decimal", "number"}:
        return None
    return t.NUMERIC if "decimal" in kinds and "number" not in kinds else t.DOUBLE


def _round(arguments: Sequence[Value]) -> SqlType | None:
    return t.NUMERIC if len(arguments) == 2 else _rounded(arguments)


def _array_of(arguments: Sequence[Value]) -> SqlType | None:
    item = same(arguments)
    return item.as_array() if item else None


def _item_of(arguments: Sequence[Value]) -> SqlType | None:
    array = same(arguments)
    return array.item if array else None


def _appended(arguments: Sequence[Value]) -> SqlType | None:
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


def _text_or_bound(arguments: Sequence[Value]) -> SqlType | None:
    first = same(arguments)
    return first and (t.TEXT if first.kind == "string" else _BOUNDS.get(first.name))


def _whole(arguments: Sequence[Value]) -> SqlType | None:
    kinds = {each.kind for each in arguments}
    return t.BIGINT if kinds == {"integer"} else t.NUMERIC if kinds <= {"integer", "decimal"} else None


def _series(arguments: Sequence[Value]) -> SqlType | None:
    ends = [each for each in arguments[:2] if not each.adapts]
    kinds = {each.kind for each in ends}
    if kinds and kinds <= {"date", "local-date-time", "date-time"}:
        return t.TIMESTAMP if "local-date-time" in kinds and "date-time" not in kinds else t.TIMESTAMPTZ
    if ends and all(each.type in (t.SMALLINT, t.INTEGER) for each in arguments):
        return t.INTEGER
    return _whole(arguments) if ends else None


def _age(arguments: Sequence[Value]) -> SqlType | None:
    """The age of a transaction's id, whose type we don't know, is an integer."""
    return t.INTERVAL if all(each.type or each.adapts for each in arguments) else None


def _binned(arguments: Sequence[Value]) -> SqlType | None:
    kinds = {each.kind for each in arguments[1:] if not each.adapts}
    return t.TIMESTAMPTZ if "date-time" in kinds else t.TIMESTAMP if kinds == {"local-date-time"} else None


def _sqlite_number(arguments: Sequence[Value]) -> SqlType | None:
    return t.BIGINT if arguments and arguments[0].kind in ("integer", "boolean") else t.DOUBLE


def _each(
    names: str, result: SqlType | Rule | None, nulls: Nulls, *arguments: SqlType | None, aggregate: bool = False
) -> dict[str, Function]:
    return dict.fromkeys(names.split(), Function(result, nulls, arguments, aggregate or nulls == "aggregate"))


_MEAN = _by_kind(integer=t.NUMERIC, decimal=t.NUMERIC, number=t.DOUBLE, duration=t.INTERVAL)
_TRUNCATED = _by_kind(
    1, date=t.TIMESTAMPTZ, date_time=t.TIMESTAMPTZ, local_date_time=t.TIMESTAMP, duration=t.INTERVAL, time=t.INTERVAL
)
_TEXT_ARRAY = t.TEXT.as_array()

_WINDOWS = {
    **_each("row_number rank dense_rank", t.BIGINT, "never"),
    **_each("percent_rank cume_dist", t.DOUBLE, "never"),
    **_each("ntile", t.INTEGER, "strict", t.INTEGER),
    **_each("lag lead first_value last_value nth_value", same, "maybe", None, t.INTEGER),
    **_each("count", t.BIGINT, "never", aggregate=True),
    **_each("min max", same, "aggregate"),
}

POSTGRESQL = {
    **_WINDOWS,
    # Aggregates
    **_each("sum", _sum, "aggregate"),
    **_each("avg", _MEAN, "aggregate"),
    **_each("stddev stddev_pop stddev_samp variance var_pop var_samp", _MEAN, "maybe", aggregate=True),
    **_each("corr covar_pop covar_samp regr_slope regr_intercept regr_r2", t.DOUBLE, "maybe", aggregate=True),
    **_each("regr_avgx regr_avgy regr_sxx regr_sxy regr_syy", t.DOUBLE, "maybe", aggregate=True),
    **_each("regr_count", t.BIGINT, "never", aggregate=True),
    **_each("bool_and bool_or every", t.BOOLEAN, "aggregate"),
    **_each("bit_and bit_or bit_xor", _fixed, "aggregate"),
    **_each("any_value", same, "aggregate"),
    **_each("string_agg", _text_or_binary, "aggregate", t.TEXT, t.TEXT),
    **_each("array_agg", _array_of, "aggregate"),
    **_each("json_agg json_object_agg", t.JSON, "aggregate"),
    **_each("jsonb_agg jsonb_object_agg", t.JSONB, "aggregate"),
    **_each("grouping", t.INTEGER, "never"),
    # Numbers
    **_each("abs", _fixed, "strict", t.NUMERIC),
    **_each("round trunc", _round, "strict", t.NUMERIC, t.INTEGER),
    **_each("ceil ceiling floor sign sqrt exp ln log10 power pow", _rounded, "strict", t.NUMERIC, t.NUMERIC),
    **_each("log", _round, "strict", t.NUMERIC, t.NUMERIC),
    **_each("mod gcd lcm", _whole, "strict", t.BIGINT, t.BIGINT),
    **_each("div", t.NUMERIC, "strict", t.NUMERIC, t.NUMERIC),
    **_each("cbrt degrees radians sin cos tan cot asin acos atan atan2", t.DOUBLE, "strict", t.DOUBLE, t.DOUBLE),
    **_each("sind cosd tand cotd asind acosd atand atan2d sinh cosh tanh", t.DOUBLE, "strict", t.DOUBLE, t.DOUBLE),
    **_each("asinh acosh atanh float8", t.DOUBLE, "strict", t.DOUBLE),
    **_each("factorial trim_scale", t.NUMERIC, "strict"),
    **_each("scale min_scale", t.INTEGER, "maybe", t.NUMERIC),
    **_each("num_nulls num_nonnulls", t.INTEGER, "maybe"),
    **_each("nextval currval lastval", t.BIGINT, "maybe"),
    **_each("pi random", t.DOUBLE, "never"),
    **_each("width_bucket", t.INTEGER, "strict", t.NUMERIC, t.NUMERIC, t.NUMERIC, t.INTEGER),
    # Text
    **_each("lower upper", _text_or_bound, "strict", t.TEXT),
    **_each("initcap reverse", _by_kind(string=t.TEXT), "strict", t.TEXT),
    **_each("normalize unistr to_ascii convert_from quote_nullable host abbrev pg_size_pretty", t.TEXT, "maybe"),
    **_each("current_user session_user current_catalog current_schema current_database version", t.TEXT, "maybe"),
    **_each("regexp_instr hashtext get_bit get_byte masklen family", t.INTEGER, "maybe"),
    **_each("trim btrim ltrim rtrim", _text_or_binary, "strict", t.TEXT, t.TEXT),
    **_each("substr", _text_or_binary, "strict", t.TEXT, t.INTEGER, t.INTEGER),
    **_each("substring", _text_or_binary, "maybe", t.TEXT, t.INTEGER, t.INTEGER),
    **_each("overlay", _text_or_binary, "maybe"),
    **_each("left right repeat lpad rpad", t.TEXT, "strict", t.TEXT, t.INTEGER, t.TEXT),
    **_each("md5 replace translate regexp_replace quote_ident quote_literal", t.TEXT, "strict", *[t.TEXT] * 4),
    **_each("split_part", t.TEXT, "strict", t.TEXT, t.TEXT, t.INTEGER),
    **_each("chr to_hex", t.TEXT, "strict", t.INTEGER),
    **_each("concat", t.TEXT, "never", *[t.TEXT] * 8),
    **_each("concat_ws format", t.TEXT, "strict", *[t.TEXT] * 8),
    **_each("encode", t.TEXT, "strict", t.BYTEA, t.TEXT),
    **_each("decode sha224 sha256 sha384 sha512 convert_to", t.BYTEA, "strict"),
    **_each("to_char", t.TEXT, "maybe", None, t.TEXT),
    **_each("to_number", t.NUMERIC, "maybe", t.TEXT, t.TEXT),
    **_each("length", _by_kind(string=t.INTEGER, binary=t.INTEGER), "strict", t.TEXT),
    **_each("char_length character_length octet_length bit_length ascii", t.INTEGER, "strict", t.TEXT),
    **_each("position strpos regexp_count", t.INTEGER, "strict", t.TEXT, t.TEXT),
    **_each("starts_with regexp_like", t.BOOLEAN, "strict", t.TEXT, t.TEXT),
    **_each("regexp_substr", t.TEXT, "maybe", t.TEXT, t.TEXT),
    **_each("regexp_match regexp_matches regexp_split_to_array string_to_array", _TEXT_ARRAY, "maybe", t.TEXT, t.TEXT),
    **_each("regexp_split_to_table string_to_table", t.TEXT, "maybe", t.TEXT, t.TEXT),
    **_each("to_tsvector setweight strip", SqlType("other", "tsvector"), "maybe"),
    **_each("phraseto_tsquery", SqlType("other", "tsquery"), "maybe", t.TEXT, t.TEXT),
    **_each("ts_headline", lambda each: None if any(v.kind in ("json", None) for v in each) else t.TEXT, "maybe"),
    **_each("to_tsquery plainto_tsquery websearch_to_tsquery", SqlType("other", "tsquery"), "maybe", t.TEXT, t.TEXT),
    **_each("ts_rank ts_rank_cd", t.REAL, "strict"),
    **_each("similarity word_similarity strict_word_similarity", t.REAL, "maybe", t.TEXT, t.TEXT),  # Of pg_trgm.
    **_each("gen_random_uuid", t.UUID, "never"),
    # Dates and times
    **_each("now transaction_timestamp statement_timestamp clock_timestamp", t.TIMESTAMPTZ, "never"),
    **_each("date", t.DATE, "strict", t.TIMESTAMPTZ),
    **_each("date_trunc", _TRUNCATED, "strict", t.TEXT, t.TIMESTAMPTZ),
    **_each("date_bin", _binned, "strict", t.INTERVAL),
    **_each("age", _age, "strict", t.TIMESTAMPTZ, t.TIMESTAMPTZ),
    **_each("justify_days justify_hours justify_interval", t.INTERVAL, "strict", t.INTERVAL),
    **_each("to_date", t.DATE, "strict", t.TEXT, t.TEXT),
    **_each("to_timestamp", t.TIMESTAMPTZ, "strict"),
    **_each("make_date", t.DATE, "strict", *[t.INTEGER] * 3),
    **_each("make_time", t.TIME, "strict", *[t.INTEGER] * 3),
    **_each("make_timestamp", t.TIMESTAMP, "strict", *[t.INTEGER] * 6),
    **_each("make_timestamptz", t.TIMESTAMPTZ, "strict", *[t.INTEGER] * 6),
    **_each("make_interval", t.INTERVAL, "strict", *[t.INTEGER] * 7),
    **_each("timezone", _by_kind(1, date_time=t.TIMESTAMP, local_date_time=t.TIMESTAMPTZ), "strict", t.TEXT),
    **_each("isfinite", t.BOOLEAN, "strict"),
    # Arrays and JSON
    **_each("unnest", _item_of, "maybe"),
    **_each("generate_series", _series, "maybe"),
    **_each("array_length array_lower array_upper generate_subscripts", t.INTEGER, "maybe", None, t.INTEGER),
    **_each("array_to_string", t.TEXT, "maybe", None, t.TEXT),
    **_each("trim_array", _fixed, "maybe", None, t.INTEGER),
    **_each("array_append array_remove array_replace", _appended, "maybe", None, ITEM, ITEM),
    **_each("array_prepend", _appended, "maybe", ITEM),
    **_each("array_cat", _appended, "maybe"),
    **_each("array_position", t.INTEGER, "maybe", None, ITEM),
    **_each("array_ndims cardinality", t.INTEGER, "maybe"),
    **_each("array_positions", t.INTEGER.as_array(), "maybe", None, ITEM),
    **_each("array_dims jsonb_pretty", t.TEXT, "maybe"),
    **{name: Function(SqlType("other", name), "maybe", (bound, bound, t.TEXT)) for name, bound in _BOUNDS.items()},
    **_each("isempty lower_inc upper_inc lower_inf upper_inf", t.BOOLEAN, "maybe"),
    **_each("json_object json_strip_nulls", t.JSON, "maybe"),
    **_each("jsonb_object jsonb_set_lax", t.JSONB, "maybe"),
    **_each("json_build_object json_build_array", t.JSON, "never"),
    **_each("jsonb_build_object jsonb_build_array", t.JSONB, "never"),
    **_each("to_json row_to_json array_to_json json_extract_path json_array_elements", t.JSON, "maybe"),
    **_each("to_jsonb jsonb_strip_nulls jsonb_extract_path", t.JSONB, "maybe"),
    **_each("jsonb_set jsonb_insert", t.JSONB, "maybe", t.JSONB, _TEXT_ARRAY, t.JSONB),
    **_each("jsonb_array_elements jsonb_path_query jsonb_path_query_first jsonb_path_query_array", t.JSONB, "maybe"),
    **_each("json_typeof json_extract_path_text json_array_elements_text json_object_keys", t.TEXT, "maybe"),
    **_each("jsonb_typeof jsonb_extract_path_text jsonb_array_elements_text jsonb_object_keys", t.TEXT, "maybe"),
    **_each("json_array_length jsonb_array_length", t.INTEGER, "maybe"),
    **_each("jsonb_path_exists jsonb_path_match jsonb_exists", t.BOOLEAN, "maybe"),
}

SQLITE = {
    **_WINDOWS,
    **_each("sum", _sqlite_number, "aggregate"),
    **_each("avg", t.DOUBLE, "aggregate"),
    **_each("total", t.DOUBLE, "never", aggregate=True),
    **_each("group_concat string_agg", t.TEXT, "maybe", t.TEXT, t.TEXT, aggregate=True),
    **_each("json_group_array json_group_object", t.TEXT, "never", aggregate=True),
    **_each("abs", _sqlite_number, "strict", t.NUMERIC),
    **_each("round", t.DOUBLE, "strict", t.NUMERIC, t.INTEGER),
    **_each("ceil ceiling floor trunc", _sqlite_number, "maybe", t.NUMERIC),
    **_each("sqrt exp ln log log2 log10 power pow mod pi sin cos tan asin acos atan", t.DOUBLE, "maybe", t.DOUBLE),
    **_each("random", t.BIGINT, "never"),
    **_each("length instr", t.BIGINT, "strict", t.TEXT, t.TEXT),
    **_each("sign unicode unixepoch json_array_length json_valid like glob", t.BIGINT, "maybe"),
    **_each("lower upper trim ltrim rtrim replace", t.TEXT, "strict", t.TEXT, t.TEXT, t.TEXT),
    **_each("substr substring", lambda each: _text_or_binary(each) or t.TEXT, "maybe", t.TEXT, t.INTEGER, t.INTEGER),
    **_each("printf format concat concat_ws chr char hex quote typeof", t.TEXT, "maybe"),
    **_each("date time strftime", t.TEXT, "maybe", t.TEXT, t.TEXT, t.TEXT),
    **_each("datetime", t.TIMESTAMP, "maybe", t.TEXT, t.TEXT, t.TEXT),
    **_each("julianday", t.DOUBLE, "maybe", t.TEXT, t.TEXT),
    **_each("json json_array json_object json_type json_quote sqlite_version", t.TEXT, "maybe"),
    **_each("json_set json_insert json_replace json_remove json_patch highlight snippet", t.TEXT, "maybe"),
    **_each("last_insert_rowid changes", t.BIGINT, "never"),
    **_each("radians degrees atan2 bm25", t.DOUBLE, "maybe", t.DOUBLE, t.DOUBLE),
}

FUNCTIONS = {"postgresql": POSTGRESQL, "sqlite": SQLITE}

# The functions that give several columns in FROM.
ROW_FUNCTIONS: dict[str, dict[str, dict[str, SqlType | None]]] = {
    "postgresql": {
        "json_each": {"key": t.TEXT, "value": t.JSON},
        "jsonb_each": {"key": t.TEXT, "value": t.JSONB},
        "json_each_text": {"key": t.TEXT, "value": t.TEXT},
        "jsonb_each_text": {"key": t.TEXT, "value": t.TEXT},
    },
    "sqlite": dict.fromkeys(
        ("json_each", "json_tree"),
        {"key": None, "value": None, "type": t.TEXT, "atom": None}
        | {"id": t.BIGINT, "parent": t.BIGINT, "fullkey": t.TEXT, "path": t.TEXT},
    ),
}

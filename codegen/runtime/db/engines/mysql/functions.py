"""The built-in functions of MySQL and MariaDB whose results we can type. Most give NULL for a value they can't read."""

from ... import types as t
from ...types import SqlType
from ..base.functions import WINDOWS, Arguments, alike, same
from .types import CONVERSIONS


def _numeric(arguments: Arguments) -> SqlType | None:
    """As wide as its first argument. Anything but an exact number is taken for a double."""
    first = same(arguments)
    return first and CONVERSIONS.arithmetic("+", first, t.BIGINT)


def _remainder(arguments: Arguments) -> SqlType | None:
    left, right = (each.type for each in arguments) if len(arguments) == 2 else (None, None)
    return left and right and CONVERSIONS.arithmetic("%", left, right)


def _whole(arguments: Arguments) -> SqlType | None:
    return t.BIGINT if _numeric(arguments) in (t.BIGINT, t.NUMERIC) else t.DOUBLE


def _mean(arguments: Arguments) -> SqlType | None:
    return t.NUMERIC if _numeric(arguments) in (t.BIGINT, t.NUMERIC) else t.DOUBLE


def _text(arguments: Arguments) -> SqlType | None:
    """One binary argument makes the result binary."""
    kinds = {each.kind for each in arguments if not each.adapts}
    return t.BYTEA if "binary" in kinds else None if None in kinds else t.TEXT


def _shifted(arguments: Arguments) -> SqlType | None:
    """A plain number counts days."""
    moment, amount = (each.type for each in arguments) if len(arguments) == 2 else (None, None)
    interval = amount if amount and amount.kind == "duration" else t.INTERVAL
    return moment and CONVERSIONS.arithmetic("+", moment, interval)


def _from_seconds(arguments: Arguments) -> SqlType:
    return t.TEXT if len(arguments) > 1 else t.TIMESTAMP


def _seconds(arguments: Arguments) -> SqlType:
    return t.NUMERIC if arguments else t.BIGINT


def _as_if_shifted(arguments: Arguments) -> SqlType | None:
    last = arguments[-1].type if arguments else None
    return last if last in (t.TIMESTAMP, t.TEXT) else None


FUNCTIONS = {
    **WINDOWS,
    # Aggregates
    **alike("sum", _numeric, "aggregate"),
    **alike("avg", _mean, "aggregate"),
    **alike("std stddev stddev_pop stddev_samp variance var_pop var_samp", t.DOUBLE, "maybe", aggregate=True),
    **alike("bit_and bit_or bit_xor", t.BIGINT, "never", aggregate=True),
    **alike("group_concat string_agg", _text, "aggregate"),
    **alike("json_arrayagg json_objectagg json_agg", t.JSON, "aggregate"),
    **alike("any_value", same, "strict"),
    **alike("grouping", t.INTEGER, "never"),
    # Numbers
    **alike("abs round truncate", _numeric, "strict", t.NUMERIC, t.INTEGER),
    **alike("ceil ceiling floor", _whole, "strict", t.NUMERIC),
    **alike("mod", _remainder, "maybe", t.BIGINT, t.BIGINT),
    **alike("sign bit_count crc32", t.BIGINT, "strict"),
    **alike("sqrt exp ln log log2 log10 pow power degrees radians", t.DOUBLE, "maybe", t.DOUBLE, t.DOUBLE),
    **alike("sin cos tan cot asin acos atan atan2", t.DOUBLE, "maybe", t.DOUBLE, t.DOUBLE),
    **alike("pi rand", t.DOUBLE, "never"),
    # Text
    **alike("concat concat_ws replace trim ltrim rtrim lower upper lcase ucase reverse", _text, "maybe", *[t.TEXT] * 8),
    **alike("left right repeat lpad rpad substr substring mid", _text, "maybe", t.TEXT, t.INTEGER),
    **alike("substring_index regexp_replace regexp_substr", _text, "maybe", t.TEXT, t.TEXT),
    **alike("insert elt quote soundex", _text, "maybe"),
    **alike("md5 sha sha1 sha2 hex bin oct conv to_base64 format space bin_to_uuid inet_ntoa", t.TEXT, "maybe"),
    **alike("unhex from_base64 uuid_to_bin", t.BYTEA, "maybe", t.TEXT),
    **alike("uuid", t.TEXT, "maybe"),
    **alike("length char_length character_length octet_length bit_length ascii ord", t.BIGINT, "strict", t.TEXT),
    **alike("instr locate position strcmp find_in_set regexp_instr", t.BIGINT, "strict", t.TEXT, t.TEXT),
    **alike("field inet_aton last_insert_id", t.BIGINT, "maybe"),
    **alike("regexp_like", t.BOOLEAN, "strict", t.TEXT, t.TEXT),
    **alike("isnull", t.BOOLEAN, "never"),
    # Times
    **alike("now sysdate utc_timestamp", t.TIMESTAMP, "never"),
    **alike("curdate utc_date", t.DATE, "never"),
    **alike("curtime utc_time", t.TIME, "never"),
    **alike("date last_day", t.DATE, "maybe", t.DATE),
    **alike("makedate from_days", t.DATE, "maybe", t.INTEGER, t.INTEGER),
    **alike("timestamp convert_tz", t.TIMESTAMP, "maybe", t.TIMESTAMP, t.TEXT, t.TEXT),
    **alike("time timediff sec_to_time maketime", t.TIME, "maybe"),
    **alike("date_add date_sub adddate subdate", _shifted, "maybe", t.TIMESTAMP, t.INTEGER),
    **alike("timestampadd", _as_if_shifted, "maybe", None, t.BIGINT, t.TIMESTAMP),
    **alike("timestampdiff", t.BIGINT, "maybe", None, t.TIMESTAMP, t.TIMESTAMP),
    **alike("datediff", t.BIGINT, "maybe", t.DATE, t.DATE),
    **alike("year quarter month week weekofyear yearweek weekday day dayofmonth dayofweek", t.BIGINT, "maybe", t.DATE),
    **alike("dayofyear hour minute second microsecond to_days to_seconds period_add period_diff", t.BIGINT, "maybe"),
    **alike("time_to_sec", t.NUMERIC, "maybe"),
    **alike("unix_timestamp", _seconds, "maybe", t.TIMESTAMP),
    **alike("from_unixtime", _from_seconds, "maybe", t.BIGINT, t.TEXT),
    **alike("date_format time_format dayname monthname", t.TEXT, "maybe", None, t.TEXT),
    # Its type depends on its format, so it travels as its text.
    **alike("str_to_date", t.TEXT, "maybe", t.TEXT, t.TEXT),
    # JSON
    **alike("json_array json_object json_extract json_keys json_search json_set json_insert", t.JSON, "maybe"),
    **alike("json_replace json_remove json_array_append json_array_insert", t.JSON, "maybe"),
    **alike("json_merge_patch json_merge_preserve", t.JSON, "maybe"),
    **alike("json_unquote json_quote json_type json_value json_pretty", t.TEXT, "maybe"),
    **alike("json_length json_depth", t.BIGINT, "maybe"),
    **alike("json_valid json_contains json_contains_path json_overlaps", t.BOOLEAN, "maybe"),
}
ROW_FUNCTIONS: dict[str, dict[str, SqlType | None]] = {}

# These are no names of MySQL's, but those that the checker gives to calls with a syntax of their own.
_CHECKERS_NAMES = {"string_agg", "json_agg"}
VOLATILE = frozenset({"rand", "uuid", "uuid_short", "sysdate", "last_insert_id", "random_bytes"})
_INFLATING = {"repeat", "space"}
HARMLESS = frozenset(
    {*FUNCTIONS, "addtime", "subtime", "coalesce", "ifnull", "nullif", "if", "greatest", "least", "rand"}
    - {*_CHECKERS_NAMES, *_INFLATING, "last_insert_id"}
)
BUILT_IN = HARMLESS | VOLATILE | _INFLATING | {"sleep", "version", "database", "connection_id", "toolspec_matches"}

"""PostgreSQL's values, which travel as text both ways."""

import math
import re
import struct
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from ....data import dumps, read_number
from ....errors import InvalidInput
from ... import values
from ...types import Fields
from ..base.values import Ask, Codec
from .literals import array_items, record_fields
from .search import condition, patterns
from .times import check_interval, check_time, with_signed_parts

_TYPES = {
    "string": "text",
    "integer": "bigint",
    "count": "bigint",
    "number": "double precision",
    "decimal": "numeric",
    "boolean": "boolean",
    "uuid": "uuid",
    "date": "date",
    "date-time": "timestamptz",
    "local-date-time": "timestamp",
    "duration": "interval",
    "binary": "bytea",
    "json": "jsonb",
    "words": "text[]",
}
_INTERVAL = re.compile(
    r"(?:([+-]?\d+) years? ?)?(?:([+-]?\d+) mons? ?)?(?:([+-]?\d+) days? ?)?(?:([+-]?)(\d+):(\d+):([\d.]+))?"
)
_OFFSET = re.compile(r"\d:\d\d(\.\d+)? ?([zZ]|[+-]\d[\d:]*)$")
_SIZED = re.compile(r"([\w.]+)[a-z ]*(?:\( *(\d+) *(?:, *(-?\d+) *)?\))?")

_ROUNDING = ("real", "double precision")
_BOUND = re.compile(r'[^\[\](){},"\\]+')
_BOUNDS = {"ts": "timestamp", "tstz": "timestamptz", "date": "date"}
_RANGE = re.compile(r"(ts|tstz|date)(?:multi)?range")
_LOCAL_TIMESTAMP = re.compile(r"timestamp ?(\(\d\))?( without time zone)?", re.IGNORECASE)
_AMOUNT = r"^-?[0-9]+([.][0-9]+)?$"
# The most bytes that these types keep.
_CUT_AT = {"name": 63, '"char"': 1}


class _Array(str):
    """An array's text. A handler's statement is checked once its values are bound, so the items are kept."""

    items: list[Any]


def _timestamp(text: str) -> str:
    """PostgreSQL leaves out a fraction's closing zeros. A year beyond 1 to 9999, or `infinity`, stays as it is."""
    if text[4:5] != "-" or text.endswith("BC"):
        return text
    return (text.ljust(26, "0") if len(text) > 19 else text).replace(" ", "T")


def _instant(text: str) -> str:
    if text.endswith("+00") and text[4] == "-":
        return _timestamp(text[:-3]) + "Z"
    try:
        return datetime.fromisoformat(text).astimezone(UTC).isoformat().removesuffix("+00:00") + "Z"
    except (ValueError, OverflowError):
        return text


def _duration(text: str) -> str:
    """An interval as ISO 8601. Months stay months, which a `timedelta` would turn into 30 days."""
    if (found := _INTERVAL.fullmatch(text)) is None:
        return text
    years, months, days, sign, *clock = found.groups("")
    calendar = "".join(f"{int(n)}{unit}" for n, unit in zip((years, months, days), "YMD", strict=True) if n)
    amounts = zip((Decimal(each or 0) for each in clock), "HMS", strict=True)
    time = "".join(f"{sign.strip('+')}{amount:f}{unit}" for amount, unit in amounts if amount)
    return f"P{calendar}T{time}" if time else f"P{calendar}" if calendar else "PT0S"


def _numeric(text: str) -> object:
    if not text[-1].isdecimal():  # NaN, or an infinity.
        return text
    return int(text) if "." not in text and len(text) < 300 else read_number(text)


def _float(text: str) -> object:
    return float(text) if text[-1].isdecimal() else text


# JSON data from the text of each type that needs more than the driver does.
FROM_TEXT: dict[str, Callable[[str], object]] = {
    "numeric": _numeric,
    "float4": _float,
    "float8": _float,
    "timestamp": _timestamp,
    "timestamptz": _instant,
    "interval": _duration,
    "bytea": lambda text: values.binary_form(bytes.fromhex(text[2:])),
}


def _as_real(number: float) -> Decimal:
    """What a `real` column gives back: the shortest decimal that names the nearest value that it can hold."""

    def nearest(value: float) -> bytes:
        return struct.pack("f", value if abs(value) < 3.4028235677973366e38 else math.inf)

    stored = nearest(number)
    spellings = (f"{struct.unpack('f', stored)[0]:.{digits}g}" for digits in range(1, 10))
    return Decimal(next(each for each in spellings if nearest(float(each)) == stored))


class _Codec(Codec):
    no_limit = "ALL"
    gives_text = True
    fits = {  # noqa: RUF012
        **dict.fromkeys(["number", "decimal"], "{0} - {0} = 0"),
        "date": "{0} BETWEEN '0001-01-01' AND '9999-12-31'",
        "date-time": "{0} >= '0001-01-02 00:00Z' AND {0} < '10000-01-01 00:00Z'",
    }
    decoders = {"approximate": values.approximate, "fixed": values.when(int, float)}  # noqa: RUF012

    def placeholder(self, number: int, form: str, type_name: str | None) -> str:
        """The cast lets PostgreSQL type a parameter that is NULL, or that first stands in `:x IS NULL`."""
        item = form.removesuffix("[]")
        if type_name == "money":  # Where the server's locale has a point between thousands, 12.34 would be 1234.
            text = f"CAST(${number} AS text)"
            as_number = f"CAST(CAST({text} AS numeric) AS money)"
            return f"CASE WHEN {text} ~ '{_AMOUNT}' THEN {as_number} ELSE CAST({text} AS money) END"
        if type_name is None and item not in _TYPES:
            return f"${number}"
        return f"CAST(${number} AS {type_name or _TYPES[item] + form[len(item) :]})"

    def in_list(self, placeholder: str, *, negated: bool) -> str:
        return f"{'<> ALL' if negated else '= ANY'} ({placeholder})"

    def matches(self, search: str, *texts: str) -> str:
        return condition(search, texts)

    def bind(self, name: str, value: Any, form: str) -> str:
        if form == "string" and isinstance(value, str):
            return values.as_plain_text(name, value)
        if form == "words":
            value, form = patterns(value), "string[]"
        if form.endswith("[]") and isinstance(value, list):
            array = _Array("{" + ",".join([self._item(name, item, form) for item in value]) + "}")
            array.items = value
            return array
        if form == "binary":
            return "\\x" + values.as_bytes(name, value).hex()
        if form == "json":
            return values.as_json_text(name, value)
        if form in ("integer", "count"):
            return str((values.as_integer if form == "integer" else values.as_count)(name, value))
        if form == "number":
            self.check_compared(name, value, "double precision")
        if form.endswith("date-time") and isinstance(value, str):
            self.check_stored(name, value, "timestamptz")
        if form == "duration" and isinstance(value, str):
            value = with_signed_parts(value)
        if form == "date-time" and isinstance(value, str) and value[:1].isdecimal():
            values.as_instant(name, value)
        return values.as_plain_text(name, value if isinstance(value, str) else dumps(value))

    def _item(self, name: str, item: object, form: str) -> str:
        if item is None:
            return "NULL"
        if type(item) is int and form == "integer[]" and item in values.INTEGERS:
            return str(item)
        if isinstance(item, list) and form != "json[]":
            return self.bind(name, item, form)
        return '"' + self.bind(name, item, form.removesuffix("[]")).replace("\\", "\\\\").replace('"', '\\"') + '"'

    def local_time(self, name: str, text: str, form: str, column: tuple[str, str] | None, ask: Ask) -> str:
        """PostgreSQL would drop the offset. The time is moved to the zone in which the database writes its own."""
        if form != "local-date-time" or not _OFFSET.search(text):
            return text
        self.check_stored(name, text, "timestamptz")
        return str(ask("SELECT CAST(CAST(:value AS timestamptz) AS timestamp)", text)[0])

    def reader(self, form: str) -> Callable[[Any], object]:
        if form.rstrip("[]") in ("binary", "duration") and form.endswith("[]"):  # Their JSON has the database's text.
            item = self.reader(form.rstrip("[]"))

            def read(value: Any) -> object:
                return [*map(read, value)] if isinstance(value, list) else None if value is None else item(value)

            return read
        return FROM_TEXT.get(_TYPES.get(form, ""), lambda value: value)

    def check_compared(self, name: str, value: Any, sql_type: str) -> None:
        """A fraction is compared at the precision of its type, as users expect of floats."""
        item = sql_type.rstrip("[]")
        is_exact = item in ("time", "date", "interval", "money") or _RANGE.fullmatch(item)
        for each in (value if isinstance(value, list) else [value]) if is_exact or item in _ROUNDING else ():
            if is_exact or values.is_whole(each):
                self.check_stored(name, each, item)

    def check_stored(self, name: str, value: Any, sql_type: str) -> None:
        value = value.items if isinstance(value, _Array) else value
        if sql_type.endswith("[]") and isinstance(value, int | float | Decimal):  # It is to be appended.
            value = [value]
        if sql_type.endswith("[]") and isinstance(value, list):
            for item in value:
                self.check_stored(name, item, sql_type if isinstance(item, list) else sql_type.rstrip("[]"))
            return
        if sql_type in _CUT_AT and len(str(value or "").encode()) > _CUT_AT[sql_type]:
            raise InvalidInput(f"{name} must take at most {_CUT_AT[sql_type]} bytes")
        if sql_type.endswith("[]") and isinstance(value, str):
            for item in array_items(value):
                self._check_part(name, item, sql_type.rstrip("[]"))
        if value is None or sql_type.endswith("[]") or (found := _SIZED.match(sql_type.lower())) is None:
            return
        kind, size, scale = found.groups()
        if bounded := _RANGE.fullmatch(kind):
            for bound in filter(str.strip, _BOUND.findall(str(value).lower().replace("empty", ""))):
                check_time(name, bound, _BOUNDS[bounded[1]], 6, takes_offset=bounded[1] == "tstz")
        elif kind == "interval":
            check_interval(name, str(value), sql_type.lower(), int(size or 6))
        elif kind in ("character", "varchar", "char", "bpchar") and size and len(str(value)) > int(size):
            raise InvalidInput(f"{name} must have at most {size} characters")  # PostgreSQL would cut closing spaces.
        elif kind == "money":
            _check_money(name, str(value))
        elif kind in ("date", "timestamp", "timestamptz", "time", "timetz"):
            takes_offset = kind.startswith(("timestamp", "timetz")) or "with time" in sql_type.lower()
            check_time(name, str(value), kind, int(size or 6), takes_offset=takes_offset)
        elif str(value).lower().lstrip("+-") in ("nan", "infinity"):
            return
        elif kind in ("numeric", "decimal") and size:
            values.check_digits(name, values.as_decimal(name, value), int(size), int(scale or 0))
        elif kind in ("smallint", "integer", "bigint", "int", "int2", "int4", "int8"):
            values.as_integer(name, value)
        elif kind in ("real", "double", "float", "float4", "float8"):
            number = values.as_decimal(name, value)
            is_real = kind == "real" or sql_type.lower() == "float4"
            if (stored := _as_real(float(number)) if is_real else Decimal(repr(float(number)))) != number:
                raise InvalidInput(f"{name} has more digits than its column holds; the nearest value is {stored}")

    def check_fields(self, name: str, value: Any, fields: Fields) -> None:
        value = value.items if isinstance(value, _Array) else value
        if isinstance(value, str) and value.lstrip().startswith("("):
            for place, (text, field) in enumerate(zip(record_fields(value), fields, strict=False), start=1):
                if text is not None:
                    self._check_part(f"field {place} of {name}", text, field)
        elif isinstance(value, list) or (isinstance(value, str) and value.lstrip().startswith(("{", "["))):
            for item in array_items(value) if isinstance(value, str) else value:
                self.check_fields(name, item, fields)

    def _check_part(self, name: str, text: str, sql_type: str | Fields) -> None:
        """A time inside another value's text is not moved to the database's zone, as an argument is."""
        if not isinstance(sql_type, str):
            return self.check_fields(name, text, sql_type)
        if _LOCAL_TIMESTAMP.fullmatch(sql_type):
            check_time(name, text, "timestamp", 6, takes_offset=False)
        return self.check_stored(name, text, sql_type)


def _check_money(name: str, text: str) -> None:
    """PostgreSQL skips the sign that its locale puts between thousands, wherever that stands."""
    if re.fullmatch(r"[^\d,.]*[\d,]*\.\d\d0*[1-9]\d*\D*", text):
        raise InvalidInput(f"{name} must have at most 2 digits after the point")
    if re.fullmatch(r"[-+$ ]*[\d,.]*,(\d{0,2}|\d{4,})([,.][\d,.]*)?", text):
        raise InvalidInput(f"{name} must be written as 1234.50")


CODEC = _Codec()

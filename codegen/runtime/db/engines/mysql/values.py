"""MySQL's values. The driver writes each into the statement as a literal."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

from ....data import as_text
from ....errors import Forbidden, InvalidInput
from ... import values
from ..base.values import Ask, Codec
from .respelling import NO_LIMIT
from .search import condition, pattern

_INTEGERS = range(-(2**63), 2**64)
_BITS = {"bit": 1, "tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "integer": 32, "bigint": 64}
_FLAGS = {"true": 1, "false": 0}
_DECIMAL_DIGITS = 65
# The instants that every server can convert to its zone.
_EPOCH, _SECONDS = datetime(1970, 1, 1, tzinfo=UTC), 2**31
_CASTS = {"date": "DATE", "local-date-time": "DATETIME(6)", "time": "TIME(6)", "real": "FLOAT"}
_SIZED = re.compile(r"([a-z]+) *(?:\( *(\d+) *(?:, *(\d+) *)?\))?")
_TIME = re.compile(r"-?\d{1,3}:[0-5]\d(:[0-5]\d(\.\d+)?)?")
_IS_A_DAY = "year({0}) > 0 AND month({0}) > 0 AND day({0}) > 0"


class Exact(str):
    """A caller's text, which equals only the same characters."""


class Items(tuple[object, ...]):
    """The values of a list after IN."""


def is_exact(value: object) -> bool:
    return isinstance(value[0] if isinstance(value, Items) and value else value, Exact)


def as_collated(value: Any) -> object:
    return Items(map(str, value)) if isinstance(value, Items) else str(value)


def timestamp(text: str) -> str:
    """MySQL writes as many digits of a second as the column has."""
    whole, _, fraction = text.partition(".")
    return whole.replace(" ", "T") + (f".{fraction:0<6}" if fraction.strip("0") else "")


def _as_text(value: Any) -> object:
    """One of the driver's objects as MySQL wrote it."""
    if isinstance(value, timedelta):
        seconds, fraction = divmod(abs(value) // timedelta(microseconds=1), 1_000_000)
        clock = f"{'-' * (value.days < 0)}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        return clock + f".{fraction:06}" * bool(fraction)
    return values.binary_form(value) if isinstance(value, bytes) else str(value)


def _moment(name: str, text: object) -> datetime:
    try:
        moment = datetime.fromisoformat(str(text).upper())
    except ValueError:
        raise InvalidInput(f"{name} must be a valid date-time") from None
    if len(values.fraction_of(str(text))) > 6:
        raise InvalidInput(f"{name} must have at most 6 digits after the seconds")
    return moment


def _seconds(moment: datetime) -> Decimal:
    return Decimal((moment - _EPOCH) // timedelta(microseconds=1)).scaleb(-6)


def _number(name: str, value: object, *, is_exact: bool) -> Decimal | float:
    """MySQL reads a literal with no exponent as a decimal, and cuts off the digits that it has no room for."""
    number = values.as_decimal(name, value)
    if max(number.adjusted() + 1, 0) + values.digits_after_point(number) <= _DECIMAL_DIGITS:
        return number if number else Decimal(0)
    if is_exact or Decimal(repr(float(number))) != number:
        raise InvalidInput(f"{name} must have at most {_DECIMAL_DIGITS} digits")
    return float(number)


def _integer(name: str, value: object, allowed: range = _INTEGERS) -> int:
    number = values.as_decimal(name, value)
    if number != number.to_integral_value():
        raise InvalidInput(f"{name} must be a whole number")
    if not allowed.start <= number < allowed.stop:
        raise InvalidInput(f"{name} must be between {allowed.start} and {allowed.stop - 1}")
    return int(number)


class _Codec(Codec):
    no_limit = str(NO_LIMIT)
    fits = {"boolean": "{0} IN (0, 1)", "date": _IS_A_DAY, "local-date-time": _IS_A_DAY}  # noqa: RUF012
    decoders = {}  # noqa: RUF012

    def placeholder(self, number: int, form: str, type_name: str | None) -> str:
        if form == "date-time":
            return f"FROM_UNIXTIME(:{number})"
        cast = None if form.endswith("[]") else _CASTS.get(type_name or "") or _CASTS.get(form)
        return f"CAST(:{number} AS {cast})" if cast else f":{number}"

    def in_list(self, placeholder: str, *, negated: bool) -> str:
        return f"{'NOT ' * negated}IN ({placeholder})"

    def matches(self, search: str, *texts: str) -> str:
        return condition(search, texts)

    def bind(self, name: str, value: Any, form: str) -> object:
        if form.endswith("[]"):
            item = "local-date-time" if form == "date-time[]" else form[:-2]
            listed = value if isinstance(value, list) else [value]
            return Items(None if each is None else self._item(name, each, item) for each in listed)
        match form:
            case "words":
                return pattern(value)
            case "integer":
                return _integer(name, value)
            case "count":
                return values.as_count(name, value)
            case "decimal" | "number":
                return _number(name, value, is_exact=form == "decimal")
            case "binary":
                return values.as_bytes(name, value)
            case "json":
                return values.as_json_text(name, value)
            case "date":
                return self._date(name, value)
            case "local-date-time":
                return _moment(name, value).isoformat(" ")
            case "date-time":
                if not 0 <= (seconds := _seconds(values.as_instant(name, value))) < _SECONDS:
                    raise InvalidInput(f"{name} must lie in the years 1970 to 2037")
                return seconds
            case "raw" if isinstance(value, dict) and re.fullmatch("([0-9a-f]{2})*", str(value.get("hex"))):
                return bytes.fromhex(value["hex"])
            case "boolean" if not isinstance(value, bool):  # A column that holds other numbers too travels as text.
                return _integer(name, _FLAGS.get(str(value), value))
            case "boolean" | "any" | "raw" | "literal" if isinstance(value, int | float | Decimal):
                return value if isinstance(value, int) else _number(name, value, is_exact=False)
        return values.as_plain_text(name, value if isinstance(value, str) else as_text(value))

    def bind_caller(self, name: str, value: Any, form: str) -> object:
        bound = self.bind(name, value, form)
        if form.removesuffix("[]") not in ("string", "literal"):
            return bound
        texts = [Exact(each) for each in (bound if isinstance(bound, Items) else [bound])]
        # A column may drop the space without an error, and so store another caller's name.
        if any(text[-1:].isspace() for text in texts):
            raise Forbidden("On MySQL, a value of the caller can't end in white space")
        return Items(texts) if isinstance(bound, Items) else texts[0]

    def _item(self, name: str, item: object, form: str) -> object:
        if form == "local-date-time" and _moment(name, item).tzinfo:
            raise InvalidInput(f"{name} must be times with no offset, in the database's zone")
        return self.bind(name, item, form)

    def _date(self, name: str, value: object) -> str:
        try:
            return date.fromisoformat(str(value)).isoformat()
        except ValueError:
            raise InvalidInput(f"{name} must be a valid date") from None

    def local_time(self, name: str, text: str, form: str, column: tuple[str, str] | None, ask: Ask) -> str:
        """The time is moved to the zone in which the database writes its own."""
        if form != "local-date-time" or (moment := _moment(name, text)).tzinfo is None:
            return text

        def in_zone(seconds: Decimal | int) -> str:
            return str(ask("SELECT FROM_UNIXTIME(CAST(:value AS DECIMAL(20, 6)))", f"{seconds:.6f}")[0])

        if 0 <= (seconds := _seconds(moment)) < _SECONDS:
            return in_zone(seconds)
        # Outside those years only a zone that never changes is known, which a winter and a summer tell.
        winter, summer = datetime(2020, 1, 1, tzinfo=UTC), datetime(2020, 7, 1, tzinfo=UTC)
        if all(in_zone(_seconds(each)) == each.isoformat()[:19] for each in (winter, summer)):
            return values.as_instant(name, text).replace(tzinfo=None).isoformat()
        raise InvalidInput(f"{name} must have no offset, since MySQL can't convert this year to its zone")

    def reader(self, form: str) -> Callable[[Any], object]:
        if form == "local-date-time":
            return lambda value: value.isoformat() if isinstance(value, datetime) else value
        return (lambda value: value) if form == "any" else _as_text

    def check_stored(self, name: str, value: Any, sql_type: str) -> None:
        if value is None or (found := _SIZED.match(sql_type.lower())) is None:
            return
        kind, size, scale = found.groups()
        if kind in ("datetime", "timestamp", "time"):
            if kind == "time" and not _TIME.fullmatch(str(value)):
                raise InvalidInput(f"{name} must be a time, as 09:00:00")
            if len(values.fraction_of(str(value))) > int(size or 0):
                raise InvalidInput(f"{name} must have at most {size or 0} digits after the seconds")
        elif kind == "date":
            self._date(name, str(value).removesuffix("T00:00:00"))
        elif kind == "year":
            if _integer(name, value) in range(1, 100):
                raise InvalidInput(f"{name} must be a year of four digits")
        elif kind in _BITS:
            bits = int(size or 1) if kind == "bit" else _BITS[kind]
            least = 0 if kind == "bit" or "unsigned" in sql_type.lower() else -(2 ** (bits - 1))
            _integer(name, _FLAGS.get(str(value), value), range(least, least + 2**bits))
        elif kind == "char" and str(value).endswith(" "):
            raise InvalidInput(f"{name} must not end in a space, which its column would drop")
        elif kind == "binary" and len(values.as_bytes(name, value)) != int(size or 1):
            raise InvalidInput(f"{name} must have {size or 1} bytes")
        elif kind in ("decimal", "numeric", "float", "double"):
            number = values.as_decimal(name, value)
            if size and (scale or kind in ("decimal", "numeric")):
                values.check_digits(name, number, int(size), int(scale or 0))
            # MySQL gives back six digits of a FLOAT.
            stored = {"float": f"{number:.6g}", "double": repr(float(number))}.get(kind, number)
            if Decimal(stored) != number or (kind == "float" and 0 < abs(number) < 1e-37):
                raise InvalidInput(f"{name} has more digits than its column holds; the nearest value is {stored}")


CODEC = _Codec()

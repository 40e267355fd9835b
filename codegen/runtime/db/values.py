"""What every engine's values have in common.

A value travels as JSON data, in a form. That is a kind of `types.Kind`, with `[]` after it for a list, or one of these:

    any          whatever the column holds, as SQLite allows
    fixed        a decimal of a spec's own table, which has 15 digits at most
    approximate  a computed decimal, of which only 15 digits are the same on every database
    raw          a value that only goes back to the same database, as the place of a page does
    literal      an argument of the database's own function, typed as if it were written out
    count        a LIMIT or an OFFSET
    words        a `Search`
"""

import base64
import binascii
import re
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from typing import Any

from ..data import dumps
from ..errors import InvalidInput
from ..values.models import as_given

# SQLite holds a decimal as a double, which keeps 15 digits exactly.
DECIMAL_DIGITS = 15
INTEGERS = range(-(2**63), 2**63)


def binary_form(data: bytes) -> str:
    return base64.b64encode(data).decode()


def approximate(value: Any) -> Any:
    return float(f"{value:.{DECIMAL_DIGITS}g}") if isinstance(value, float | Decimal) else value


def when(kind: type | tuple[type, ...], convert: Callable[[Any], object]) -> Callable[[object], object]:
    """A value of another type is left for the output schema to refuse."""
    return lambda value: convert(value) if isinstance(value, kind) else value


def as_integer(name: str, value: Any) -> int:
    """The value may be text, where its column is declared to travel so."""
    if type(value) is not int:
        number = as_decimal(name, value)
        if number != number.to_integral_value():
            raise InvalidInput(f"{name} must be a whole number")
        value = int(number) if number.adjusted() < 20 else INTEGERS.stop
    if value not in INTEGERS:
        raise InvalidInput(f"{name} must be between {INTEGERS[0]} and {INTEGERS[-1]}")
    return int(value)


def as_count(name: str, value: Any) -> int:
    if not 0 <= value < 2**62:
        raise InvalidInput(f"{name} must be between 0 and {2**62 - 1}")
    return as_integer(name, value)


def as_decimal(name: str, value: object) -> Decimal:
    try:
        number = Decimal(int(value) if isinstance(value, bool) else str(value))
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite():
        raise InvalidInput(f"{name} must be a number")
    return number


def is_whole(value: Any) -> bool:
    """Whether it is a 64-bit integer, in any of the classes that a number may have."""
    return type(value) in (int, float, Decimal) and abs(float(str(value))) < 2**63 and value == int(value)


def digits_after_point(number: Decimal) -> int:
    """Without its closing zeros. `normalize` would round to the context's 28 digits."""
    _, digits, exponent = number.as_tuple()
    zeros = len(digits) - len(bytes(digits).rstrip(b"\0"))
    return max(0, -int(exponent) - zeros) if number else 0


def as_instant(name: str, text: str) -> datetime:
    """In UTC, which is also what a time with no offset is taken for."""
    try:
        moment = datetime.fromisoformat(text.upper())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except ValueError:
        raise InvalidInput(f"{name} must be a valid date-time") from None
    except OverflowError:
        raise InvalidInput(f"{name} must lie in the years 1 to 9999, in UTC") from None


def fraction_of(time: str) -> str:
    """The digits after a time's seconds, without closing zeros."""
    found = re.search(r":\d\d[.,](\d+)", time)
    return found[1].rstrip("0") if found else ""


def as_plain_text(name: str, text: str) -> str:
    if "\0" in text:
        raise InvalidInput(f"{name} must not hold the character NUL")
    return text


def stored_json(value: object) -> str:
    """The text for what a handler's statement puts in a JSON column."""
    return dumps(as_given(value))


def as_json_text(name: str, value: object) -> str:
    text = dumps(value)
    as_plain_text(name, text.replace("\\\\", "").replace("\\u0000", "\0"))
    return text


def as_bytes(name: str, value: Any) -> bytes:
    try:
        return (
            bytes(value)
            if isinstance(value, bytes | bytearray | memoryview)
            else base64.b64decode(value, validate=True)
        )
    except (binascii.Error, ValueError, TypeError):
        raise InvalidInput(f"{name} must be base64, with no line breaks and no `data:` prefix") from None


def check_digits(name: str, number: Decimal, precision: int, scale: int) -> None:
    """Raise InvalidInput unless a decimal column holds the number without rounding."""
    if number and number.adjusted() >= precision - scale:
        raise InvalidInput(f"{name} must have at most {precision - scale} digits before the point")
    if digits_after_point(number) > max(scale, 0) or (scale < 0 and int(number) % 10**-scale):
        raise InvalidInput(f"{name} must have at most {scale} digits after the point (got {number})")

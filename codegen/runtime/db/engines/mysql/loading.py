"""Read MySQL's text for a value as JSON data, or as a literal."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pymysql.constants import FIELD_TYPE

from ....data import loads, read_number
from ....errors import Unavailable
from ...values import binary_form
from .values import timestamp

Reader = Callable[[Any], object]

# The character set of bytes.
BINARY = 63
_FORMS = {
    **dict.fromkeys([FIELD_TYPE.TINY, FIELD_TYPE.SHORT, FIELD_TYPE.INT24, FIELD_TYPE.LONG], "integer"),
    **dict.fromkeys([FIELD_TYPE.LONGLONG, FIELD_TYPE.YEAR, FIELD_TYPE.BIT], "integer"),
    **dict.fromkeys([FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL], "decimal"),
    **dict.fromkeys([FIELD_TYPE.FLOAT, FIELD_TYPE.DOUBLE], "number"),
    **dict.fromkeys([FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP], "local-date-time"),
    FIELD_TYPE.JSON: "json",
}


def _decimal(text: str) -> object:
    return read_number(text) if "." in text else int(text)


_NUMBERS: dict[str | None, Reader] = {"integer": int, "decimal": _decimal, "number": float}


def _whole(text: str) -> object:
    """A sum of integers is a decimal, which may come with zeros after its point."""
    whole, _, fraction = text.partition(".")
    return read_number(text) if fraction.strip("0") or "e" in text else int(whole)


def _json(text: str | bytes) -> object:
    try:
        return loads(text)
    except ValueError:  # MariaDB's JSON is text, which need not have been checked.
        return _text(text)


def _text(value: str | bytes) -> str:
    return binary_form(value) if isinstance(value, bytes) else value


def _digits(field: Any) -> Callable[[Any], str]:
    """A BIT comes as its bytes from a column, and may come as digits from an expression."""

    def from_bits(value: bytes) -> str:
        number = int.from_bytes(value)
        may_be_bytes = len(value) == (field.length + 7) // 8 and number.bit_length() <= field.length
        if not may_be_bytes:
            return value.decode()
        if value.isdigit() and not field.org_name:
            raise Unavailable("MySQL gives a computed BIT in either of two forms; add `+ 0` to it", retryable=False)
        return str(number)

    return from_bits if field.type_code == FIELD_TYPE.BIT else str


def as_data(rows: Sequence[Sequence[Any]], fields: Sequence[Any], forms: Iterable[str]) -> list[Sequence[Any]]:
    columns = []
    for values, field, form in zip(zip(*rows, strict=True), fields, forms, strict=False):
        if (read := _reader(field, form)) is _text and field.charsetnr != BINARY:
            columns.append(values)
        else:
            columns.append(tuple([None if value is None else read(value) for value in values]))
    return list(zip(*columns, strict=True))


def _reader(field: Any, form: str) -> Reader:
    """A value that its form can't hold is left as the server's text."""
    sent = _FORMS.get(field.type_code)
    if sent in _NUMBERS:
        read = _NUMBERS[sent]
        read = str if form == "string" else _whole if form in ("integer", "boolean") and sent != "integer" else read
        if field.type_code == FIELD_TYPE.BIT:
            number, digits = read, _digits(field)
            read = lambda bits: number(digits(bits))  # noqa: E731
        return (lambda text: _flag(read(text))) if form == "boolean" else read
    if form == "json" or (sent == "json" and form == "any"):
        return _json
    if form == "raw":
        return lambda value: {"hex": value.hex()} if isinstance(value, bytes) else value
    if form == "binary":
        return lambda value: binary_form(value if isinstance(value, bytes) else value.encode())
    return timestamp if sent == "local-date-time" and form != "string" else _text


def _flag(number: object) -> object:
    return bool(number) if number in (0, 1) else number


def is_rounded(field: Any) -> bool:
    return bool(field.type_code == FIELD_TYPE.FLOAT)


def literal_reader(field: Any, escape: Callable[[Any], str]) -> Callable[[Any], str]:
    return _digits(field) if _FORMS.get(field.type_code) in _NUMBERS else escape

"""Hold a value to the rules of the column that is to store it."""

import unicodedata
from decimal import Decimal
from functools import lru_cache
from typing import Any

from ..errors import InvalidInput
from ..json_schema.validation import Validator
from . import engines
from .schema import Column
from .values import DECIMAL_DIGITS, as_decimal, as_integer, as_json_text, as_plain_text, check_digits, is_whole


def check_storable(column: Column, value: Any, name: str, engine: str) -> None:
    """Raise InvalidInput, naming the value, unless the column would hold exactly this JSON data."""
    if value is None:
        return
    check_amount(column, value, name, engine)
    if isinstance(value, str):
        as_plain_text(name, value)
        if not (column.blank or value[:1].isalnum()) and all(map(_is_invisible, value)):
            raise InvalidInput(f"{name} must not be blank")
        if column.max_bytes and len(value.encode()) > column.max_bytes:
            raise InvalidInput(f"{name} must take at most {column.max_bytes} bytes, since it is indexed")
    elif isinstance(value, dict | list):
        as_json_text(name, value)
    if column.rules:
        _validator(_Identity(column)).check(value, at=[name], decode=False)


def check_amount(column: Column, value: Any, name: str, engine: str) -> None:
    """The same for the column's type alone, whatever its bounds."""
    if column.sql_type is not None:
        engines.codec(engine).check_stored(name, value, column.sql_type)
        if column.fields:
            engines.codec(engine).check_fields(name, value, column.fields)
    elif column.scale is not None:
        check_digits(name, as_decimal(name, value), DECIMAL_DIGITS, column.scale)
    elif column.kind == "integer" and isinstance(value, int | float | Decimal):
        as_integer(name, value)
    elif column.kind == "number" and is_whole(value) and float(value) != value:
        raise InvalidInput(f"{name} has more digits than its column holds; the nearest value is {float(value)}")


def _is_invisible(character: str) -> bool:
    return character.isspace() or unicodedata.category(character) in ("Cf", "Cc")


class _Identity:
    """Columns with different rules compare as equal, so the cache tells them apart by identity."""

    def __init__(self, column: Column) -> None:
        self.column = column

    def __hash__(self) -> int:
        return id(self.column)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.column is self.column


@lru_cache(maxsize=4096)
def _validator(key: _Identity) -> Validator:
    return Validator(dict(key.column.rules))

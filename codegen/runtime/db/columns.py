"""Column types that behave alike on SQLite and PostgreSQL, and the check that a value fits one on both."""

import base64
import unicodedata
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Any, TypeVar

import sqlalchemy as sa
from pydantic import PlainSerializer
from sqlalchemy.types import TypeEngine

from ..data import Blob, dumps, to_data
from ..errors import InvalidInput
from ..json_schema.validation import Validator
from . import engines
from .clock import now as now
from .values import DECIMAL_DIGITS

T = TypeVar("T")

_INTEGERS = range(-(2**63), 2**63)
# PostgreSQL refuses an index entry of more than about 2,700 bytes.
_INDEX_ENTRY_BYTES = 2600


def _on_every_engine(usual: TypeEngine[T]) -> TypeEngine[T]:
    kind = usual
    for name in engines.FOR_OWN_TABLES:
        if (variant := engines.part(name, "columns").variant(usual)) is not None:
            kind = kind.with_variant(variant, name)
    return kind


Integer = _on_every_engine(sa.BigInteger())
Json = _on_every_engine(sa.JSON(none_as_null=True))


def Text(length: int | None = None) -> TypeEngine[str]:
    """Text that sorts by code point."""
    return _on_every_engine(sa.Text() if length is None else sa.String(length))


def Fixed(scale: int) -> TypeEngine[Decimal]:
    """An exact number with `scale` digits after the point."""
    return sa.Numeric(DECIMAL_DIGITS, scale)


class Timestamp(sa.TypeDecorator[datetime]):
    """An instant, stored and read in UTC."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def coerce_compared_value(self, op: Any, value: Any) -> Any:
        """In `column + timedelta(…)`, the other operand keeps its own type."""
        return self if isinstance(value, datetime) else self.impl_instance.coerce_compared_value(op, value)

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else _in_utc(value)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else _in_utc(value)


def _in_utc(value: datetime) -> datetime:
    return value.replace(tzinfo=UTC) if value.tzinfo is None else value.astimezone(UTC)


class Binary(sa.TypeDecorator[bytes]):
    """Bytes. Text is taken for base64, the form in which they travel."""

    impl = sa.LargeBinary
    cache_ok = True

    def process_bind_param(self, value: bytes | str | None, dialect: sa.Dialect) -> bytes | None:
        return None if value is None else _blob(value, "A binary value")

    def process_result_value(self, value: bytes | None, dialect: sa.Dialect) -> bytes | None:
        return None if value is None else Blob(value)


def _blob(value: Any, parameter: str) -> Blob:
    if isinstance(value, bytes | bytearray | memoryview):
        return value if isinstance(value, Blob) else Blob(value)
    try:
        return Blob(base64.b64decode(value, validate=True))
    except (ValueError, TypeError):
        raise InvalidInput(f"{parameter} must be base64, with no line breaks and no `data:` prefix") from None


def _dumped(value: Any) -> Any:
    return to_data(_blob(value, "A binary value"))


# A binary column's field, which a dumped row holds as base64 text.
Bytes = Annotated[bytes, PlainSerializer(_dumped, when_used="unless-none")]


def spec_name(table: sa.Table) -> str:
    """What the spec calls a table. An external one may have another name, or a schema, in its database."""
    return str(table.info.get("name", table.name))


def comparable(column: sa.Column[Any], value: Any, parameter: str) -> Any:
    """The value in the column's Python type. Raises InvalidInput if either database couldn't be sent it."""
    if value is None:
        return None
    if isinstance(column.type, Binary):
        return _blob(value, parameter)
    if isinstance(column.type, sa.JSON):
        value = to_data(value)
        if "\\u0000" in dumps(value).replace("\\\\", ""):
            raise InvalidInput(f"{parameter} must not hold the character NUL")
    elif isinstance(value, str):
        if "\0" in value:
            raise InvalidInput(f"{parameter} must not hold the character NUL")
    elif isinstance(value, list):
        return [comparable(column, item, parameter) for item in value]
    elif isinstance(value, int) and value not in _INTEGERS:
        raise InvalidInput(f"{parameter} must be between {_INTEGERS[0]} and {_INTEGERS[-1]}")
    elif isinstance(value, datetime):
        try:
            return _in_utc(value)
        except OverflowError:
            raise InvalidInput(f"{parameter} must lie in the years 1 to 9999, in UTC") from None
    elif _scale(column) is not None:
        return Decimal(str(value))
    return value


def amount(column: sa.Column[Any], value: Any, parameter: str) -> Any:
    """A number that the column can hold without rounding, whatever its bounds."""
    value = comparable(column, value, parameter)
    if value is not None and (scale := _scale(column)) is not None:
        if abs(value) >= 10 ** (DECIMAL_DIGITS - scale):
            raise InvalidInput(f"{parameter} must have at most {DECIMAL_DIGITS - scale} digits before the point")
        if value != round(value, scale):
            raise InvalidInput(f"{parameter} must have at most {scale} digits after the point (got {value})")
    return value


def storable(column: sa.Column[Any], value: Any, parameter: str) -> Any:
    """The value to store. Raises InvalidInput, naming the parameter, if it breaks the column's rules."""
    value = amount(column, value, parameter)
    if value is None:
        return None
    if "validator" not in column.info:
        _compile_rules(column)
    if isinstance(value, str):
        if column.info.get("blank") is False and _is_blank(value):
            raise InvalidInput(f"{parameter} must not be blank")
        if (most := column.info["bytes"]) and len(value.encode()) > most:
            raise InvalidInput(f"{parameter} must take at most {most} bytes, since it is indexed")
    if column.info["validator"] is not None:
        column.info["validator"].check(to_data(value), at=[parameter], decode=False)
    return value


def _scale(column: sa.Column[Any]) -> int | None:
    return column.type.scale if type(column.type) is sa.Numeric else None


def _is_blank(text: str) -> bool:
    return all(letter.isspace() or unicodedata.category(letter) in ("Cf", "Cc") for letter in text)


def _compile_rules(column: sa.Column[Any]) -> None:
    table = column.table
    indexed: list[Any] = [
        *table.indexes,
        table.primary_key,
        *(c for c in table.constraints if type(c) is sa.UniqueConstraint),
    ]
    texts = [
        sum(isinstance(each.type, sa.String) for each in index.columns)
        for index in indexed
        if index.columns.contains_column(column)
    ]
    column.info["bytes"] = _INDEX_ENTRY_BYTES // max(texts) if any(texts) else None
    rules = dict(column.info.get("rules", {}))
    if length := getattr(column.type, "length", None):
        rules["maxLength"] = length
    column.info["validator"] = Validator(rules) if rules else None

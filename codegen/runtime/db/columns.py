"""Column types that behave alike on SQLite and PostgreSQL."""

import base64
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Any, TypeVar

import sqlalchemy as sa
from pydantic import BeforeValidator, PlainSerializer
from sqlalchemy.types import TypeEngine

from ..data import Blob, to_data
from ..errors import InvalidInput
from ..values.models import as_given
from . import engines
from .clock import now as now
from .values import DECIMAL_DIGITS

T = TypeVar("T")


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


def _in_utc(value: datetime, name: str = "A time") -> datetime:
    if getattr(value, "exact", None) or getattr(value, "nanosecond", None):  # A LongDateTime, or pandas' Timestamp.
        raise InvalidInput(f"{name} must have at most 6 digits after the seconds")
    try:
        return value.replace(tzinfo=UTC) if value.tzinfo is None else value.astimezone(UTC)
    except OverflowError:
        raise InvalidInput(f"{name} must lie in the years 1 to 9999, in UTC") from None


class Binary(sa.TypeDecorator[bytes]):
    """Bytes. Text is taken for base64, the form in which they travel."""

    impl = sa.LargeBinary
    cache_ok = True

    def process_bind_param(self, value: bytes | str | None, dialect: sa.Dialect) -> bytes | None:
        return None if value is None else _read(value)

    def process_result_value(self, value: bytes | None, dialect: sa.Dialect) -> bytes | None:
        return None if value is None else Blob(value)


def _blob(value: Any, parameter: str) -> Blob:
    if isinstance(value, bytes | bytearray | memoryview):
        return value if isinstance(value, Blob) else Blob(value)
    try:
        return Blob(base64.b64decode(value, validate=True))
    except (ValueError, TypeError):
        raise InvalidInput(f"{parameter} must be base64, with no line breaks and no `data:` prefix") from None


def _read(value: Any) -> Blob:
    return _blob(value, "A binary value")


def _dumped(value: Any) -> Any:
    return to_data(_read(value))


# A binary column's field, which a dumped row holds as base64 text.
Bytes = Annotated[bytes, BeforeValidator(_read), PlainSerializer(_dumped, when_used="unless-none")]


def spec_name(table: sa.Table) -> str:
    """What the spec calls a table. An external one may have another name, or a schema, in its database."""
    return str(table.info.get("name", table.name))


def as_stored(column: sa.Column[Any], value: Any, name: str) -> Any:
    """An object's attribute as its column would give it back. Raises InvalidInput if it has no such form."""
    if value is None:
        return None
    if isinstance(column.type, Binary):
        return _blob(value, name)
    if isinstance(column.type, sa.JSON):
        return to_data(as_given(value))
    if isinstance(value, datetime) and isinstance(column.type, Timestamp):
        return _in_utc(value, name)
    return Decimal(str(value)) if type(column.type) is sa.Numeric and isinstance(value, int | float) else value

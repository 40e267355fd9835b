"""Column types for the tables of an external database, where SQLAlchemy's own would change a value or refuse it."""

import re
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy.types import UserDefinedType

from ..data import Blob, LocalDateTime, to_data
from . import engines
from .local_times import LocalTime
from .values import fraction_of

Processor = Callable[[Any], Any]


class Numeric(sa.TypeDecorator[Decimal]):
    """A decimal that has whatever digits the database gives it, and never passes through a double that changes it."""

    impl = sa.Numeric
    cache_ok = True

    def bind_processor(self, dialect: sa.Dialect) -> Processor:
        codec = engines.codec(dialect.name)

        def bind(value: Any) -> object:
            bound = None if value is None else codec.bind("A value", to_data(value), "decimal")
            return Decimal(bound) if isinstance(bound, str) else bound

        return bind

    def result_processor(self, dialect: sa.Dialect, coltype: object) -> Processor:
        return lambda stored: Decimal(str(stored)) if isinstance(stored, int | float) else stored


class Double(sa.TypeDecorator[float]):
    """SQLAlchemy's own would round a number to a double before anything could refuse it."""

    impl = sa.Double
    cache_ok = True

    def bind_processor(self, dialect: sa.Dialect) -> Processor:
        return partial(_unrounded, dialect, "double precision")


def _unrounded(dialect: sa.Dialect, sql_type: str, value: Any) -> object:
    data, codec = to_data(value), engines.codec(dialect.name)
    codec.check_compared("A value", data, sql_type)
    if isinstance(data, Decimal) and engines.dialect(dialect.name).is_loosely_typed:
        return codec.bind("A value", data, "decimal")
    return data


class Real(sa.TypeDecorator[float]):
    """A number of single precision, which equals no double that prints as it does."""

    impl = sa.REAL
    cache_ok = True

    def bind_processor(self, dialect: sa.Dialect) -> Processor:
        return partial(_unrounded, dialect, "real")

    def bind_expression(self, bindparam: sa.BindParameter[float]) -> sa.ColumnElement[float]:
        return sa.cast(bindparam, sa.REAL)


class Converted(UserDefinedType[Any]):
    """A value that Python holds in its JSON form: see `values`. A timestamp with no zone is a `LocalDateTime`."""

    cache_ok = True

    def __init__(self, form: str, engine: str, as_text: bool = False, times: tuple[str, str] | None = None) -> None:
        """With `as_text` a value is text in Python, whatever it is in the database.

        `times` names a column of times, whose spelling a value takes: its table and itself, ready for SQL.
        SQLAlchemy copies a type by its parameters, and would lose one that took a keyword only.
        """
        self.form, self.engine, self.as_text, self.times = form, engine, as_text, times

    @property
    def python_type(self) -> type:
        return str if self.as_text else list if self.form.endswith("[]") else object if self.form == "any" else str

    def column_expression(self, column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any] | None:
        if not engines.codec(self.engine).gives_text:
            return column
        # `concat` gives the text that a client is sent, which for some types is not that of a cast.
        text = sa.case((sa.func.num_nonnulls(column) == sa.literal_column("1"), sa.func.concat(column)))
        return sa.type_coerce(sa.func.to_jsonb(column) if self.python_type is list else text, self)

    def bind_processor(self, dialect: sa.Dialect) -> Processor:
        codec = engines.codec(self.engine)
        form = "string" if self.as_text and self.form.endswith(("json", "[]")) else self.form

        def bind(value: Any) -> object:
            if value is None:
                return None
            data = _data(value)
            if isinstance(data, str) and (self.times or form == "local-date-time"):
                return LocalTime.of(str(codec.bind("A value", data, form)), "A value", form, self.times)
            if isinstance(data, list) and form == "local-date-time[]":
                return [each and LocalTime.of(each, "A value", "local-date-time", None) for each in data]
            return value if isinstance(value, bytes) and form == "any" else codec.bind("A value", data, form)

        return bind

    def result_processor(self, dialect: sa.Dialect, coltype: object) -> Processor:
        decode = engines.codec(self.engine).reader("string" if self.as_text else self.form)

        def read(stored: Any) -> object:
            value = None if stored is None else decode(stored)
            is_time = self.form == "local-date-time" and isinstance(value, str) and not self.as_text
            if not is_time or str(value)[4:5] != "-":
                return value
            time = LocalDateTime.fromisoformat(re.sub(r" (?=[-+Z])| UTC$", "", str(value)))
            time.exact = str(value) if len(fraction_of(str(value))) > 6 else None
            return time

        return read


def _data(value: object) -> Any:
    """Here a time with no zone is not taken for UTC, and bytes are not taken for text."""
    if isinstance(value, list | tuple):
        return [_data(item) for item in value]
    if isinstance(value, datetime):
        return (isinstance(value, LocalDateTime) and value.exact) or value.isoformat()
    return to_data(Blob(value) if isinstance(value, bytes) else value)

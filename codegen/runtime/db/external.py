"""Column types for the tables of an external database, where SQLAlchemy's own would change a value or refuse it."""

from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from sqlalchemy.types import UserDefinedType

from ..data import LocalDateTime
from . import columns, values

_FROM_POSTGRESQL_TEXT: dict[str, Callable[[str], object]] = {
    "local-date-time": values.timestamp_form,
    "duration": values.duration_form,
    "binary": lambda text: values.binary_form(bytes.fromhex(text[2:])),
}


class Numeric(sa.Numeric[Decimal]):
    """A decimal that has whatever digits the database gives it."""


class Date(sa.TypeDecorator[date]):
    """PostgreSQL's date. One beyond Python's years, such as `infinity`, is read as the first or the last day."""

    impl = sa.Date
    cache_ok = True

    def column_expression(self, column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        return _within(column, "'0001-01-01'", "'9999-12-31'")


class Timestamp(columns.Timestamp):
    """The same for a timestamp with a zone."""

    cache_ok = True

    def column_expression(self, column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        return _within(column, "'0001-01-01 00:00Z'", "'9999-12-31 23:59:59.999999Z'")


def _within(column: sa.ColumnElement[Any], first: str, last: str) -> sa.ColumnElement[Any]:
    least, most = sa.literal_column(first, column.type), sa.literal_column(last, column.type)
    return sa.case((column < least, least), (column > most, most), else_=column)


class Converted(UserDefinedType[Any]):
    """A value that Python holds in its JSON form: see `sql.values`. A timestamp with no zone is a `LocalDateTime`."""

    cache_ok = True

    def __init__(self, form: str, dialect: str = "postgresql", *, as_text: bool = False) -> None:
        """With `as_text` a value is text in Python, whatever it is in the database."""
        self.form, self.dialect, self.as_text = form, dialect, as_text

    @property
    def python_type(self) -> type:
        return list if self.form.endswith("[]") else object if self.form == "any" else str

    def column_expression(self, column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any] | None:
        if self.dialect == "sqlite":
            return column
        is_list = self.form.endswith("[]") and not self.as_text
        # `concat` gives the text that a client is sent, which for some types is not that of a cast.
        text = sa.case((sa.func.num_nonnulls(column) == sa.literal_column("1"), sa.func.concat(column)))
        return sa.type_coerce(sa.func.to_jsonb(column) if is_list else text, self)

    def bind_processor(self, dialect: sa.Dialect) -> Callable[[Any], Any]:
        send = values.for_sqlite if self.dialect == "sqlite" else values.for_postgresql
        return lambda value: send("A value", value, self.form)

    def result_processor(self, dialect: sa.Dialect, coltype: object) -> Callable[[Any], Any]:
        converters = values.FROM_SQLITE if self.dialect == "sqlite" else _FROM_POSTGRESQL_TEXT
        convert = converters.get("string" if self.as_text else self.form)

        def read(stored: Any) -> object:
            value = stored if stored is None or convert is None else convert(stored)
            is_moment = self.form == "local-date-time" and isinstance(value, str) and not self.as_text
            return LocalDateTime.fromisoformat(str(value)) if is_moment else value

        return read

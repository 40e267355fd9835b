"""Confine each statement of a handler once, and keep the result for every later call and caller."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import partial
from typing import Any

import sqlalchemy as sa

from ..data import loads, to_data
from ..errors import Forbidden, InvalidInput
from ..values.models import as_given
from .column_rules import check_amount, check_storable
from .policy.placeholders import Parameters, Placeholders, placeholders
from .policy.refusal import Refused
from .row_security import keep_settings
from .schema import CallerParameter, Catalog, Column, Operation, Table, without_rules

# Each length of an IN list, and of a multi-row INSERT, is a statement of its own.
_MOST_CHARACTERS_KEPT = 4_000_000

# For each kind of column whose values the driver takes as JSON has them: their classes.
_NUMBER = int | float | Decimal
_CHECKED: dict[str | None, Any] = {"string": str, "integer": _NUMBER, "number": _NUMBER, "decimal": _NUMBER}

Style = type[Mapping[str, Any] | Sequence[Any]] | None


@dataclass(frozen=True)
class Prepared:
    """A statement as it is sent. Without `placeholders`, it is sent as it came."""

    sql: str
    writes: bool
    placeholders: Placeholders | None = None
    callers: Mapping[str, CallerParameter] = field(default_factory=dict)
    adds_returning: bool = False
    stored: Sequence[tuple[Any, Callable[[Any], None]]] = ()
    """The key of each parameter that is written straight to a column, and what validates its value."""

    def bind(self, given: Parameters, callers: Mapping[str, object]) -> Parameters:
        """The parameters to send. Raises InvalidInput if a value breaks its column's rules."""
        assert self.placeholders is not None
        bound = self.placeholders.bind(given, callers)
        for key, validate in self.stored:
            validate(given[key])
        return bound


class Preparer:
    """The statements that have been sent to one database. It may be used from any thread."""

    def __init__(self, metadata: sa.MetaData, engine: str) -> None:
        catalog: Catalog[Table] = metadata.info.get("catalog") or Catalog()
        self.catalog, self.metadata = catalog.on(engine), metadata
        self._unrestricted = Catalog(map(without_rules, catalog), dialect=engine)
        self._kept: dict[tuple[str, Style, Operation | None], Prepared] = {}
        self._characters = 0

    def prepare(self, statement: str, style: Style, reading: Operation | None, dialect: sa.Dialect) -> Prepared:
        """`reading` is as for `confine`, which may raise Refused. None stands for `all_rows`."""
        if (prepared := self._kept.get(key := (statement, style, reading))) is None:
            if self.catalog.row_security is not None:
                keep_settings(placeholders(statement, self.catalog.dialect, style).named, self.catalog.dialect)
            if reading is None:
                prepared = self._for_all_rows(statement, style, dialect)
            else:
                prepared = self._confine(statement, style, self.catalog, reading, dialect)
            if self._characters > _MOST_CHARACTERS_KEPT:
                self._kept, self._characters = {}, 0
            self._kept[key] = prepared
            self._characters += len(statement) + len(prepared.sql)
        return prepared

    def _for_all_rows(self, statement: str, style: Style, dialect: sa.Dialect) -> Prepared:
        """Any statement may be sent. A write that is understood is still held to its columns' rules."""
        from .policy.confining import may_write

        try:
            if not may_write(placeholders(statement, self.catalog.dialect, style).named, self.catalog.dialect):
                return Prepared(statement, writes=False)
            return self._confine(statement, style, self._unrestricted, "read", dialect)
        except Refused:
            return Prepared(statement, writes=True)

    def _confine(
        self, statement: str, style: Style, catalog: Catalog[Table], reading: Operation, dialect: sa.Dialect
    ) -> Prepared:
        from .policy.confining import confine  # The first statement imports sqlglot.

        form = placeholders(statement, catalog.dialect, style)
        confined = confine(
            form.named, catalog.on(catalog.dialect, dialect.default_schema_name), reading=reading, is_prepared=False
        )
        stored = []
        for value in confined.stored:
            if value.column in (table := catalog.tables[value.table]).columns:
                validate = partial(self._validate, table, table.columns[value.column], dialect)
                if value.parameter is None:
                    validate(value.literal)
                else:
                    stored.append((form.key(value.parameter), validate))
        sql = confined.sql
        needs_casts = not (catalog.syntax.is_loosely_typed or catalog.syntax.conversions)
        for name, parameter in confined.callers.items() if needs_casts else ():
            sql = f"CAST(:{name} AS {parameter.type.name})".join(re.split(rf":{name}\b", sql))
        text = form.restore(sql, list(confined.callers))
        return Prepared(text, confined.writes, form, confined.callers, confined.adds_returning, stored)

    def _validate(self, table: Table, column: Column, dialect: sa.Dialect, value: Any) -> None:
        """Hold a value to its column's rules. By now it has the form that the driver takes."""
        is_fixed = not (column.writable or column.is_generated or column.name == table.owner)
        if is_fixed and _unwrapped(value) not in (column.default, self._sent_default(table, column, dialect)):
            raise Forbidden(f"The column {column.name} of {table.name} is not writable")
        kind, engine = column.type.kind if column.type else None, self.catalog.dialect
        if kind == "json" and column.is_json:
            try:
                data = loads(value) if isinstance(value, str) else to_data(as_given(_unwrapped(value)))
            except ValueError:
                raise InvalidInput(f"{column.name} must be JSON") from None
            check_storable(column, data, column.name, engine)
        elif isinstance(value, _CHECKED.get(kind, ())) and (column.kind == "string") == (kind == "string"):
            check_storable(column, value, column.name, engine)
        elif table.is_external and isinstance(value, str | _NUMBER | date):
            # The value is no longer JSON data, to which the rules apply, but its column must hold it exactly.
            check_amount(column, value.isoformat() if isinstance(value, date) else value, column.name, engine)

    def _sent_default(self, table: Table, column: Column, dialect: sa.Dialect) -> object:
        """What SQLAlchemy sends for a column that an insert leaves out."""
        if column.default is None:
            return None
        mapped: Any = self.metadata.tables[table.full_name].c[column.name]
        default = mapped.default.arg
        convert = mapped.type.dialect_impl(dialect).bind_processor(dialect)
        return _unwrapped(convert(default)) if convert else default


def _unwrapped(value: Any) -> Any:
    """psycopg wraps JSON."""
    return getattr(value, "obj", value)

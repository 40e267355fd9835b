"""Confine each statement of a handler once, and keep the result for every later call and caller."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from ..errors import InvalidInput
from .columns import storable
from .policy.callers import owner_parameter
from .policy.confining import confine, may_write
from .policy.placeholders import Parameters, Placeholders, placeholders
from .policy.refusal import Refused
from .schema import Catalog, Table

# Each length of an IN list, and of a multi-row INSERT, is a statement of its own.
_MOST_CHARACTERS_KEPT = 4_000_000

Style = type[Mapping[str, Any] | Sequence[Any]] | None


@dataclass(frozen=True)
class Prepared:
    """A statement as it is sent. Without `placeholders`, it is sent as it came."""

    sql: str
    writes: bool
    placeholders: Placeholders | None = None
    owners: Mapping[str, tuple[sa.Table, Callable[[Any], Any] | None]] = field(default_factory=dict)
    """For each added parameter: the table that it holds the owner of, and how its type converts a value."""
    stored: Sequence[tuple[sa.Column[Any], Any]] = ()
    """The columns that are written straight from a parameter, and the key of that parameter."""

    def bind(self, given: Parameters, owners: Mapping[str, object]) -> Parameters:
        """The parameters to send. Raises InvalidInput if a value breaks its column's rules."""
        assert self.placeholders is not None
        bound = self.placeholders.bind(given, owners)
        for column, key in self.stored:
            _validate(column, given[key])
        return bound


class Preparer:
    """The statements that have been sent to one database. It may be used from any thread."""

    def __init__(self, metadata: sa.MetaData, dialect: sa.Dialect) -> None:
        self._dialect = dialect
        catalog: Catalog[Table] = metadata.info.get("catalog") or Catalog()
        self._tables = {table.name: metadata.tables[table.full_name] for table in catalog}
        self._catalog = catalog.on(dialect.name, dialect.default_schema_name)
        shared = Catalog(replace(table, owner=None, parent=None, foreign_keys=(), is_closed=False) for table in catalog)
        self._all_shared = shared.on(dialect.name, dialect.default_schema_name)
        self._kept: dict[tuple[str, Style, bool], Prepared] = {}
        self._characters = 0

    def prepare(self, statement: str, style: Style, *, all_rows: bool) -> Prepared:
        """Raises Refused, unless `all_rows` is set."""
        prepared = self._kept.get(key := (statement, style, all_rows))
        if prepared is None:
            prepared = (
                self._for_all_rows(statement, style) if all_rows else self._confine(statement, style, self._catalog)
            )
            if self._characters > _MOST_CHARACTERS_KEPT:
                self._kept, self._characters = {}, 0
            self._kept[key] = prepared
            self._characters += len(statement) + len(prepared.sql)
        return prepared

    def _for_all_rows(self, statement: str, style: Style) -> Prepared:
        """Any statement may be sent. A write that is understood is still held to its columns' rules."""
        try:
            if not may_write(placeholders(statement, self._catalog.dialect, style).named, self._catalog.dialect):
                return Prepared(statement, writes=False)
            return self._confine(statement, style, self._all_shared)
        except Refused:
            return Prepared(statement, writes=True)

    def _confine(self, statement: str, style: Style, catalog: Catalog[Table]) -> Prepared:
        form = placeholders(statement, catalog.dialect, style)
        confined = confine(form.named, catalog)
        owners = {}
        for name, owned in confined.owners.items():
            table = next(self._tables[each.name] for each in catalog if each.owner and owner_parameter(each) == owned)
            kind = table.c[table.info["owner"]].type.dialect_impl(self._dialect)
            owners[name] = (table, kind.bind_processor(self._dialect))
        stored = []
        for value in confined.stored:
            if (column := self._tables[value.table].c.get(value.column)) is not None:
                if value.parameter is None:
                    _validate(column, value.literal)
                else:
                    stored.append((column, form.key(value.parameter)))
        return Prepared(form.restore(confined.sql, list(owners)), confined.writes, form, owners, stored)


def _validate(column: sa.Column[Any], value: Any) -> None:
    """Hold a value to its column's rules. By now it has the form that the driver takes."""
    if isinstance(column.type, sa.JSON):
        # psycopg wraps the data, and SQLite gets text.
        try:
            data = json.loads(value) if isinstance(value, str) else getattr(value, "obj", value)
        except ValueError:
            raise InvalidInput(f"{column.name} must be JSON") from None
        storable(column, data, column.name)
    elif isinstance(column.type, sa.String):
        if isinstance(value, str):
            storable(column, value, column.name)
    elif isinstance(column.type, sa.Integer | sa.Numeric | sa.Float) and isinstance(value, int | float | Decimal):
        storable(column, value, column.name)

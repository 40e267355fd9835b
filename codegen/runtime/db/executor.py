"""Run finished statements in a call's transaction. Declared bodies and `sql` bodies both come through here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from ..auth.principal import Principal
from ..data import to_data
from ..errors import Conflict, Forbidden, InvalidInput
from . import engines, paging
from .column_rules import check_amount, check_storable
from .failures import ForeignKeyViolation
from .local_times import LocalTime, settled
from .policy.callers import caller_value
from .printing import print_statement
from .schema import CallerParameter, Catalog, Column, Table
from .search import Search
from .statement import CALLER, Parameter, Result, Row, Statement
from .types import SqlType
from .values import DECIMAL_DIGITS

if TYPE_CHECKING:
    from .connection import Connection

Values = Mapping[str, object]

_printed = lru_cache(maxsize=4096)(print_statement)


@dataclass(slots=True)
class Executor:
    connection: Connection
    catalog: Catalog[Table]
    caller: Principal
    timeout: float | None = None
    """The seconds after which the database stops a statement."""

    def execute(self, statement: Statement, values: Values | None = None, *, max_rows: int | None = None) -> Result:
        """Run the statement with the values that it names, and keep its first `max_rows` rows."""
        values = values or {}
        data = self.validate(statement, values)
        nulls = tuple([name for name in statement.arguments if values[name] is None])
        types = tuple([(name, _literal_type(values[name])) for name in statement.literals])
        text, names = _printed(statement, self.connection.engine.name, nulls, types)
        bound = []
        for name in names:
            parameter = statement.described[name]
            value = data[name] if name in data else self._value(name, parameter, values)
            bound.append(None if value is None else self._bound(name, parameter, value))
        try:
            result = self.connection.execute(
                text,
                bound,
                statement.columns,
                read_only=statement.read_only,
                max_rows=max_rows,
                timeout=self.timeout,
                portable=statement.portable,
                alone=statement.alone,
            )
        except ForeignKeyViolation:
            if statement.if_referred_to is None:
                raise
            raise Conflict(statement.if_referred_to) from None
        refusal = None if result.rows or result.affected else statement.refusal
        if refusal and self.execute(refusal.if_found, values, max_rows=1).rows:
            raise Forbidden(refusal.message)
        for place in statement.computed:
            self._check_computed(self._column(place), result.rows)
        return result

    def validate(self, statement: Statement, values: Values) -> Values:
        """The values that the statement stores, as JSON data. Raises InvalidInput if one breaks its column's rules."""
        engine, data = self.connection.engine.name, {}
        for name, parameter in statement.stored.items():
            value = data[name] = self._value(name, parameter, values)
            # The present time is stored with as many digits as its column has.
            if not parameter.varies and value is not None:
                for place in parameter.stored_in:
                    check_storable(self._column(place), value, parameter.label or name, engine)
                if parameter.added_to:
                    check_amount(self._column(parameter.added_to), value, parameter.label or name, engine)
        return data

    def total(self, counting: Statement, values: Values, rows: Sequence[Row], limit: Any, offset: Any = None) -> int:
        """How many rows a list has in all. Its last page tells without counting them."""
        if (limit is None or len(rows) < limit) and (rows or not offset):
            return len(rows) + int(offset or 0)
        return int(self.execute(counting, values).rows[0]["total"])

    def page(self, statement: Statement, values: Values, limit: int, cursor: str | None) -> paging.Page:
        """The rows of a paged query that follow the cursor."""
        arguments = [_described(values[name]) for name in statement.arguments if not statement.described[name].varies]
        subject, keys = [statement.tool, self.caller.subject, arguments], paging.key_names(statement)
        place = paging.Place.read(cursor, subject, len(keys)) if cursor else None
        after = dict(zip(keys, place.values if place else [None] * len(keys), strict=True))
        wanted, rows = limit + 1 + (place.repeats if place else 0), list[Row]()
        for seek in paging.seeks(statement, place and tuple(each is None for each in place.values)):
            if len(rows) < wanted:
                rows += self.execute(seek, {**values, **after, paging.PAGE: wanted - len(rows)}).rows
        places = [[row.pop(key) for key in keys] for row in rows]
        start = len([*takewhile(lambda each: each == place.values, places[: place.repeats])]) if place else 0
        end = start + limit
        if len(rows) <= end:
            return paging.Page(rows[start:], None)
        repeats = places[:end].count(places[end - 1]) if statement.may_tie else 0
        return paging.Page(rows[start:end], paging.Place(places[end - 1], repeats).cursor(subject))

    def _value(self, name: str, parameter: Parameter, values: Values) -> Any:
        if name.startswith(CALLER):
            return to_data(
                caller_value(_of_caller(name, parameter.form, parameter.optional, parameter.labels), self.caller)
            )
        return values[name] if parameter.form == "words" else to_data(values[name])

    def _bound(self, name: str, parameter: Parameter, value: Any) -> object:
        codec, label, form = engines.codec(self.connection.engine.name), parameter.label or name, parameter.form
        if parameter.spelled_as or form.startswith("local-date-time"):
            column, item = self._quoted(parameter.spelled_as) if parameter.spelled_as else None, form.removesuffix("[]")
            items = value if isinstance(value, list) else [value]
            times = [LocalTime.of(each, label, item, column) if isinstance(each, str) else each for each in items]
            value = settled(times if isinstance(value, list) else times[0], self.connection)
        if parameter.type:
            codec.check_compared(label, value, parameter.type)
        return (codec.bind_caller if name.startswith(CALLER) else codec.bind)(label, value, form)

    def _column(self, place: str) -> Column:
        table, _, column = place.partition(".")
        return self.catalog.tables[table].columns[column]

    def _quoted(self, place: str) -> tuple[str, str]:
        name, _, column = place.partition(".")
        table, dialect = self.catalog.tables[name], engines.dialect(self.connection.engine.name)
        return dialect.quote(table.schema, table.sql_name), dialect.quote(column)

    def _check_computed(self, column: Column, rows: Sequence[Row]) -> None:
        """Where one database refuses a sum that is too large, another stores it as a double."""
        for value in (row[column.name] for row in rows):
            is_too_long = column.scale is not None and value and abs(value) >= 10 ** (DECIMAL_DIGITS - column.scale)
            is_infinite = column.kind == "number" and isinstance(value, str)
            if is_too_long or is_infinite or (column.kind == "integer" and isinstance(value, float)):
                raise InvalidInput("A number would become too large for its column")
            if column.sql_type is None:
                check_storable(column, value, column.name, self.connection.engine.name)


def bind_callers(
    sql: str, callers: Mapping[str, CallerParameter], caller: Principal, engine: str
) -> tuple[str, list[object]]:
    """The text and values of a statement that was confined just now, and has no parameters but the caller's.

    One that the statement itself names, as `:caller.id`, takes the type of what it is compared with.
    """
    parameters = {
        name: Parameter("literal") if name.startswith(CALLER) else Parameter(each.form, type=each.type.name)
        for name, each in callers.items()
    }
    text, names = print_statement(Statement(sql, tool="", parameters=parameters), engine)
    given = {name: to_data(caller_value(callers[name], caller)) for name in names}
    bind = engines.codec(engine).bind_caller
    return text, [value if value is None else bind(name, value, parameters[name].form) for name, value in given.items()]


@lru_cache(maxsize=1024)
def _of_caller(name: str, form: str, is_optional: bool, labels: tuple[str, ...]) -> CallerParameter:
    kind: Any = form.removesuffix("[]")
    item = SqlType(kind, kind)
    return CallerParameter(name.split(".")[1], item if form == kind else item.as_array(), is_optional, labels)


def _literal_type(value: object) -> str | None:
    """The type that SQL gives a value that is written out. Text has none, and takes the one that it needs."""
    if type(value) is int:
        return "integer" if abs(value) < 2**31 else "bigint"
    return "numeric" if isinstance(value, float | Decimal) else None


def _described(value: object) -> object:
    return sorted(value.words) if isinstance(value, Search) else to_data(value)

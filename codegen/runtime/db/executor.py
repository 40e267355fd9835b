"""Run finished statements in a call's transaction. Declared bodies and `sql` bodies both come through here."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import takewhile
from typing import TYPE_CHECKING, Any, NamedTuple

from ..auth.principal import Principal
from ..data import to_data
from ..errors import Conflict, Forbidden, InvalidInput
from ..values.models import as_given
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
from .values import DECIMAL_DIGITS, is_whole

if TYPE_CHECKING:
    from .connection import Connection

Values = Mapping[str, object]


class _Slot(NamedTuple):
    """What every call needs to know of one of a statement's parameters."""

    name: str
    label: str
    parameter: Parameter
    of_caller: CallerParameter | None
    is_local_time: bool
    bind: Callable[[str, Any, str], object]


@lru_cache(maxsize=4096)
def _slots(statement: Statement, engine: str) -> dict[str, _Slot]:
    codec, slots = engines.codec(engine), {}
    for name, each in statement.described.items():
        of_caller = _of_caller(name, each) if name.startswith(CALLER) else None
        is_local_time = bool(each.spelled_as) or each.form.startswith("local-date-time")
        bind = codec.bind_caller if of_caller else codec.bind
        slots[name] = _Slot(name, each.label or name, each, of_caller, is_local_time, bind)
    return slots


@lru_cache(maxsize=4096)
def _printed(
    statement: Statement, engine: str, nulls: tuple[str, ...], types: tuple[tuple[str, str | None], ...]
) -> tuple[str, list[_Slot]]:
    text, names = print_statement(statement, engine, nulls, types)
    return text, [_slots(statement, engine)[name] for name in names]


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
        data = self.validate(statement, values) if statement.stored else {}
        nulls = tuple([name for name in statement.arguments if values[name] is None])
        types = _literal_types(statement, values) if statement.literals else ()
        text, slots = _printed(statement, self.connection.engine.name, nulls, types)
        bound = []
        for slot in slots:
            value = data[slot.name] if slot.name in data else self._value(slot, values)
            bound.append(None if value is None and not slot.parameter.has_json_null else self._bound(slot, value))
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
        slots = _slots(statement, engine)
        for name, parameter in statement.stored.items():
            value = data[name] = self._value(slots[name], values)
            # The present time is stored with as many digits as its column has.
            if not parameter.varies and value is not None:
                for place in parameter.stored_in:
                    check_storable(self._column(place), value, slots[name].label, engine)
                column = self._column(parameter.added_to) if parameter.added_to else None
                # A decimal never rounds a whole number, and one that is too large for it may be just a bound.
                if column and not (column.kind == "decimal" and is_whole(value)):
                    check_amount(column, value, slots[name].label, engine)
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

    def _value(self, slot: _Slot, values: Values) -> Any:
        value = caller_value(slot.of_caller, self.caller) if slot.of_caller else values[slot.name]
        return value if type(value) in (str, int) or slot.parameter.form == "words" else to_data(as_given(value))

    def _bound(self, slot: _Slot, value: Any) -> object:
        parameter, label = slot.parameter, slot.label
        if slot.is_local_time:
            column = self._quoted(parameter.spelled_as) if parameter.spelled_as else None
            form, items = parameter.form.removesuffix("[]"), value if isinstance(value, list) else [value]
            times = [LocalTime.of(each, label, form, column) if isinstance(each, str) else each for each in items]
            value = settled(times if isinstance(value, list) else times[0], self.connection)
        if parameter.type:
            engines.codec(self.connection.engine.name).check_compared(label, value, parameter.type)
        return slot.bind(label, value, parameter.form)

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


def _of_caller(name: str, parameter: Parameter) -> CallerParameter:
    kind: Any = parameter.form.removesuffix("[]")
    item = SqlType(kind, kind)
    held = item if parameter.form == kind else item.as_array()
    return CallerParameter(name.split(".")[1], held, parameter.optional, parameter.labels)


def _literal_types(statement: Statement, values: Values) -> tuple[tuple[str, str | None], ...]:
    return tuple((name, _literal_type(values[name])) for name in statement.literals)


def _literal_type(value: object) -> str | None:
    """The type that SQL gives a value that is written out. Text has none, and takes the one that it needs."""
    if type(value) is int:
        return "integer" if abs(value) < 2**31 else "bigint"
    return "numeric" if isinstance(value, float | Decimal) else None


def _described(value: object) -> object:
    return sorted(value.words) if isinstance(value, Search) else to_data(value)

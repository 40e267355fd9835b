"""The tables with `fill: first_call`, in which a caller's first call makes their row."""

from collections.abc import Iterable
from contextlib import suppress

from ..auth.principal import Principal
from ..data import to_data
from ..errors import Forbidden, Unauthenticated
from . import engines
from .clock import now, today
from .column_rules import check_storable
from .connection import Connection
from .policy.callers import caller_value, owner_parameter
from .schema import Table

_MOST_REMEMBERED = 10_000


class CallerRows:
    def __init__(self, tables: Iterable[Table]) -> None:
        self._tables = {table.name: table for table in tables if table.fill}
        self._known: set[tuple[str, object]] = set()

    def __bool__(self) -> bool:
        return bool(self._tables)

    def is_new(self, caller: Principal) -> bool:
        """Whether the caller may lack a row, so that even a read must write."""
        return bool(self._tables) and not self._known.issuperset(self._rows(caller))

    def remember(self, caller: Principal) -> None:
        if len(self._known) > _MOST_REMEMBERED:
            self._known = set()
        self._known.update(self._rows(caller))

    def add(self, caller: Principal, connection: Connection) -> None:
        engine = connection.engine.name
        codec, quote = engines.codec(engine), engines.dialect(engine).quote
        for name, owner in self._rows(caller):
            table = self._tables[name]
            check_storable(table.columns[str(table.owner)], owner, str(table.owner), engine)
            names, places, values = [], [], []
            for column in table.columns.values():
                stamp = column.auto and (today() if column.kind == "date" else now())
                value = owner if column.name == table.owner else stamp or column.default
                if value is not None and column.type is not None:
                    names.append(quote(column.name))
                    places.append(codec.placeholder(len(names), column.type.kind, None))
                    values.append(codec.bind(column.name, to_data(value), column.type.kind))
            row = f"({', '.join(names)}) VALUES ({', '.join(places)})"
            connection.execute(f"INSERT INTO {quote(table.sql_name)} {row} ON CONFLICT DO NOTHING", values)

    def _rows(self, caller: Principal) -> list[tuple[str, object]]:
        rows = []
        for name, table in self._tables.items():
            # A caller who lacks this value gets no row, and is refused by the first statement that needs one.
            with suppress(Unauthenticated, Forbidden, LookupError):
                rows.append((name, to_data(caller_value(owner_parameter(table), caller))))
        return rows

"""Run a declared body's statement on PostgreSQL without a cursor.

SQLAlchemy compiles the statement and its types convert the values, as usual. Skipping its execution context and
psycopg's cursor, and sending BEGIN in the same round trip, saves about a third of a short call. A test holds this path
to the same rows and errors as `Connection.execute`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from psycopg.adapt import PyFormat, Transformer

from .engines.postgresql.pipelining import BEGIN, Command, is_idle, send

Processor = Callable[[Any], Any]


class CompiledStatement:
    """A statement that gives rows, for parameters with these names. Its columns' defaults are values or functions."""

    def __init__(self, statement: Any, dialect: sa.Dialect, names: Sequence[str]) -> None:
        self._dialect = dialect
        self._compiled = compiled = statement.compile(dialect=dialect, column_keys=list(names))
        binds = {name: bind for bind, name in compiled.bind_names.items()}
        places = {compiled.escaped_bind_names.get(name, name): f"${place}" for place, name in enumerate(binds, 1)}
        self._text = (compiled.string % places).encode()
        self._binds = [(name, bind.type.dialect_impl(dialect).bind_processor(dialect)) for name, bind in binds.items()]
        self._formats = [PyFormat.AUTO] * len(binds)
        self._defaults = {column.key: column.default for column in compiled.insert_prefetch}
        self._defaults |= {column.key: column.onupdate for column in compiled.update_prefetch}
        self._columns = list(statement.exported_columns)
        self._names = [str(column.name) for column in self._columns]
        self._converters: dict[tuple[int, ...], list[tuple[str, Processor]]] = {}

    def fetch(self, db: sa.Connection, parameters: Mapping[str, object]) -> list[dict[str, Any]]:
        connection: Any = db.connection.driver_connection
        transformer = Transformer(connection)
        sent = transformer.dump_sequence(self._values(parameters), self._formats)
        command = Command(self._text, sent, transformer.types, transformer.formats)
        result = send(db, [BEGIN, command] if not connection.autocommit and is_idle(connection) else [command])[-1]
        transformer.set_pgresult(result)
        names = self._names
        rows = [dict(zip(names, row, strict=False)) for row in transformer.load_rows(0, result.ntuples, tuple)]
        for name, convert in self._converters_for(tuple(map(result.ftype, range(result.nfields)))):
            for row in rows:
                row[name] = convert(row[name])
        return rows

    def _values(self, parameters: Mapping[str, object]) -> list[object]:
        values = self._compiled.construct_params(parameters, escape_names=False)
        for name, default in self._defaults.items():
            values[name] = default.arg(None) if default.is_callable else default.arg
        return [values[name] if convert is None else convert(values[name]) for name, convert in self._binds]

    def _converters_for(self, oids: tuple[int, ...]) -> list[tuple[str, Processor]]:
        if oids not in self._converters:
            kinds = (column.type.dialect_impl(self._dialect) for column in self._columns)
            found = (kind.result_processor(self._dialect, oid) for kind, oid in zip(kinds, oids, strict=True))
            self._converters[oids] = [(name, each) for name, each in zip(self._names, found, strict=True) if each]
        return self._converters[oids]

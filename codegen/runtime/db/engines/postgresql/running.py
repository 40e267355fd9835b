"""Run a statement on PostgreSQL in one round trip, together with the commands that limit it."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg import pq
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Loader, Transformer
from psycopg.pq.abc import PGresult
from psycopg.types.json import set_json_loads
from pydantic_core import from_json

from ... import values as forms
from ...statement import Result, Row, Statement, timed_out
from .pipelining import BEGIN, Command, is_idle, send

_QUERY_CANCELED = "57014"
# How much longer than the database's own timeout the client waits, in case the server is frozen.
_GRACE_SECONDS = 2
_TYPES = psycopg.postgres.types
_TEXT = _TYPES["text"].oid
# Arrays of enums and domains have OIDs that psycopg doesn't know, so they are loaded by the form of their items.
_ARRAYS = {
    f"{form}[]": _TYPES[name].array_oid
    for form, name in {
        "string": "text",
        "integer": "int8",
        "number": "float8",
        "decimal": "numeric",
        "boolean": "bool",
        "date": "date",
        "date-time": "timestamptz",
        "local-date-time": "timestamp",
    }.items()
}


def _loader(convert: Callable[[str], object]) -> type[Loader]:
    class FormLoader(Loader):
        def load(self, data: Buffer) -> object:
            return convert(str(data, "ascii"))

    return FormLoader


def _json_adapters() -> AdaptersMap:
    """Loaders that give JSON data directly. A type that has no form of its own is loaded as its text."""
    default = psycopg.adapters
    adapters = AdaptersMap(default)
    converters: dict[str, Callable[[str], object]] = {
        "numeric": forms.decimal_form,
        "date": forms.date_form,
        "timestamp": forms.timestamp_form,
        "timestamptz": forms.instant_form,
        "interval": forms.duration_form,
        "bytea": lambda text: forms.binary_form(bytes.fromhex(text[2:])),
    }
    as_they_are = ("int2", "int4", "int8", "oid", "float4", "float8", "bool", "json", "jsonb")
    text_loader = default.get_loader(_TEXT, pq.Format.TEXT)
    assert text_loader is not None
    for info in _TYPES:
        if info.name not in as_they_are:
            adapters.register_loader(
                info.oid, _loader(converters[info.name]) if info.name in converters else text_loader
            )
    set_json_loads(from_json, adapters)
    return adapters


_ADAPTERS = _json_adapters()


def execute(db: sa.Connection, statement: Statement, values: Sequence[object], max_rows: int, seconds: float) -> Result:
    assert statement.postgresql is not None
    texts = (
        forms.for_postgresql(name, value, form)
        for (name, form), value in zip(statement.parameters, values, strict=True)
    )
    query = Command(statement.postgresql.encode(), [None if text is None else text.encode() for text in texts])
    connection: Any = db.connection.driver_connection
    before, after = _limits(connection, statement.read_only, seconds)
    usual_timeout, connection.reply_timeout = connection.reply_timeout, seconds + _GRACE_SECONDS
    try:
        results = send(db, [*before, query, *after])
    except sa.exc.DBAPIError as error:
        if getattr(error.orig, "sqlstate", None) == _QUERY_CANCELED:
            raise timed_out(seconds) from None
        raise
    finally:
        connection.reply_timeout = usual_timeout
    result = results[len(before)]
    if statement.columns:
        statement.check_width(result.nfields)
    affected = 0 if (result.command_status or b"").startswith(b"SELECT") else result.command_tuples or 0
    rows = _rows(result, statement.columns, max_rows)
    if statement.is_portable:  # A quotient has more digits here than SQLite can give.
        forms.convert(rows, statement.columns, {"decimal": forms.FROM_SQLITE["decimal"]})
    return Result(rows, result.ntuples > max_rows, affected)


def _limits(connection: Any, read_only: bool, seconds: float) -> tuple[list[Command], list[Command]]:
    """The commands to send before a statement and after it. No setting outlives the transaction."""
    before = [f"SET LOCAL statement_timeout = {math.ceil(seconds * 1000)}"]
    after = []
    status = connection.pgconn.parameter_status
    if not status(b"DateStyle").startswith(b"ISO"):
        before.append("SET LOCAL DateStyle = ISO")
    if status(b"IntervalStyle") not in (b"postgres", None):
        before.append("SET LOCAL IntervalStyle = postgres")
    if read_only and is_idle(connection):
        before, after = ["BEGIN READ ONLY", *before], ["ROLLBACK"]
    elif read_only:
        before = ["SAVEPOINT toolspec_read", "SET TRANSACTION READ ONLY", *before]
        after = ["ROLLBACK TO SAVEPOINT toolspec_read"]
    begin = [BEGIN] if not read_only and is_idle(connection) else []
    return begin + [Command(each.encode()) for each in before], [Command(each.encode()) for each in after]


def _rows(result: PGresult, columns: Mapping[str, str], max_rows: int) -> list[Row]:
    if not columns:
        return []
    transformer = Transformer(_ADAPTERS)
    transformer.set_pgresult(result, set_loaders=False)
    oids = [
        _TEXT if form == "string" else _ARRAYS.get(form) or result.ftype(place)
        for place, form in enumerate(columns.values())
    ]
    transformer.set_loader_types(oids, pq.Format.TEXT)
    names = tuple(columns)
    return [
        dict(zip(names, row, strict=True)) for row in transformer.load_rows(0, min(result.ntuples, max_rows), tuple)
    ]

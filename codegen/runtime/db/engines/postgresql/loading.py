"""Read a result of PostgreSQL's as JSON data."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

import psycopg
from psycopg import pq
from psycopg.abc import Buffer, Transformer
from psycopg.adapt import AdaptersMap, Loader
from psycopg.pq.abc import PGresult
from psycopg.types.json import set_json_loads

from ....data import loads
from ...statement import Result
from ..base.connections import Query
from ..base.rows import as_result, with_own_columns, within_reply_limit
from .values import CODEC, FROM_TEXT

# Up to this many rows are loaded at once, which is faster than measuring them on the way.
_FEW_ROWS = 2000
_TYPES = psycopg.postgres.types
_TEXT = _TYPES["text"].oid
_AS_TEXT = pq.Format.TEXT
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
_BUILT_IN_ARRAYS = f"""
    SELECT item.typarray, coalesce(base.typarray, {_ARRAYS["string[]"]}) FROM pg_catalog.pg_type AS item
    LEFT JOIN pg_catalog.pg_type AS base ON base.oid = item.typbasetype AND base.oid < 10000
    WHERE item.typarray = ANY (CAST(%s AS oid[])) AND item.typdelim = ','
"""


def _loader(convert: Callable[[str], object]) -> type[Loader]:
    class FormLoader(Loader):
        def load(self, data: Buffer) -> object:
            return convert(str(data, "ascii"))

    return FormLoader


def _json_adapters() -> AdaptersMap:
    """Loaders that give JSON data directly. A type that has no form of its own is loaded as its text."""
    default = psycopg.adapters
    adapters = AdaptersMap(default)
    as_they_are = ("int2", "int4", "int8", "oid", "bool", "json", "jsonb")
    text_loader = default.get_loader(_TEXT, _AS_TEXT)
    assert text_loader is not None
    for info in _TYPES:
        if info.name not in as_they_are:
            adapters.register_loader(info.oid, _loader(FROM_TEXT[info.name]) if info.name in FROM_TEXT else text_loader)
    set_json_loads(loads, adapters)
    return adapters


_ADAPTERS = _json_adapters()


def arrays_among(result: PGresult, connection: psycopg.Connection[Any]) -> list[Any]:
    """For each column that is an array of an enum or a domain: its type, and the built-in one to load it as."""
    unknown = [oid for oid in map(result.ftype, range(result.nfields)) if _TYPES.get(oid) is None]
    return connection.execute(_BUILT_IN_ARRAYS, [unknown]).fetchall() if unknown else []


def json_transformer() -> Transformer:
    """One for each connection, which keeps the loaders that it has made."""
    return psycopg.adapt.Transformer(_ADAPTERS)


@lru_cache(maxsize=4096)
def _loaded_as(forms: Sequence[str], given: Sequence[int], arrays: Sequence[tuple[int, int]]) -> list[int]:
    """The type whose loader reads each column, from its form and the type that the server gives it."""
    known, pairs = dict(arrays), zip(forms, given, strict=True)
    return [_TEXT if form in ("string", "raw") else _ARRAYS.get(form) or known.get(oid, oid) for form, oid in pairs]


def read_result(query: Query, result: PGresult, transformer: Transformer, arrays: Iterable[tuple[int, int]]) -> Result:
    if query.value_bytes is not None:
        query = with_own_columns(query, ((result.fname(place) or b"").decode() for place in range(result.nfields)))
    total, width = result.ntuples, result.nfields
    affected = 0 if (result.command_status or b"").startswith(b"SELECT") else result.command_tuples or 0
    found: list[Any] = []
    if len(query.columns) == width > 0:
        transformer.set_pgresult(result, set_loaders=False)
        given = tuple(map(result.ftype, range(width)))
        transformer.set_loader_types(_loaded_as(tuple(query.columns.values()), given, tuple(arrays)), _AS_TEXT)
        try:
            if query.max_rows is None and total > _FEW_ROWS:
                found = within_reply_limit(query, (transformer.load_row(place, tuple) or () for place in range(total)))
            else:
                found = transformer.load_rows(0, total if query.max_rows is None else min(total, query.max_rows), tuple)
        finally:
            transformer.set_pgresult(None)
    read = as_result(query, found, width, total, affected)
    CODEC.decode(read.rows, query.columns)
    return read

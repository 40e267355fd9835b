"""`toolspec_tables`: which spec made each table, and in what shape it was left. Reading it takes no SQLAlchemy."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from ...data import JsonObject, dumps, loads
from .. import engines
from ..connection import Connection
from ..engines.base.connections import Query
from .plan import MigrationRefused

FORMAT = 1
TABLE = "toolspec_tables"
QUERY = f"SELECT name, spec, format, shape FROM {TABLE}"

_COLUMNS = {"name": "string", "spec": "string", "format": "integer", "shape": "string"}
_MOST_TABLES = 100_000
_VERSIONS_KEPT = 20

Shapes = Mapping[str, JsonObject]


@dataclass(frozen=True)
class Record:
    spec: str
    shape: JsonObject
    earlier: Sequence[str] = ()
    """The digest of the spec's shapes before each of the last migrations."""
    source: str | None = None
    """Stands for the code whose tables were last found to have the recorded shapes."""
    text: str = ""


def read(connection: Connection, spec: str) -> dict[str, Record]:
    """The spec's records, but for those of tables that are gone or open to the public, which need a migration."""
    query = f"{QUERY} WHERE spec = {_parameter(connection, 1)} AND {connection.engine.sound_record}"
    found = connection.run(Query(query, [spec], _COLUMNS, read_only=True, alone=True, max_rows=_MOST_TABLES))
    return parse(found.rows, spec)


def parse(rows: Iterable[Mapping[Any, Any]], spec: str) -> dict[str, Record]:
    """Another spec's record is left unread, as it may be of a later format."""
    return {row["name"]: _record(row) if row["spec"] == spec else Record(row["spec"], {}) for row in rows}


def encode(shape: JsonObject, earlier: Sequence[str], source: str | None = None) -> str:
    return dumps(shape | {word: value for word, value in (("earlier", earlier), ("source", source)) if value})


def shapes_of(records: Mapping[str, Record]) -> Shapes:
    return {name: record.shape for name, record in records.items()}


def digest(shapes: Shapes) -> str:
    return hashlib.sha256(json.dumps(shapes, sort_keys=True, default=str).encode()).hexdigest()[:16]


def history(records: Mapping[str, Record], spec: str, wanted: Shapes) -> list[str]:
    """What `earlier` holds once the tables have the wanted shapes."""
    mine = {name: record for name, record in records.items() if record.spec == spec}
    if not mine:
        return []
    versions = [*next(iter(mine.values())).earlier, digest(shapes_of(mine))]
    # Going back forgets the later versions, so that they can come again.
    return [*takewhile(digest(wanted).__ne__, versions)][-_VERSIONS_KEPT:]


def is_stamped(records: Mapping[str, Record], source: str) -> bool:
    return {record.source for record in records.values()} == {f"{source}/{len(records)}"}


def stamp(connection: Connection, records: Mapping[str, Record], source: str) -> None:
    """Note that this code has the recorded shapes. A record that has been rewritten meanwhile is left alone."""
    new, name, old = (_parameter(connection, number) for number in (1, 2, 3))
    for table, record in sorted(records.items()):
        values = [encode(record.shape, record.earlier, f"{source}/{len(records)}"), table, record.text]
        connection.run(Query(f"UPDATE {TABLE} SET shape = {new} WHERE name = {name} AND shape = {old}", values, {}))


def admits_other_values(records: Mapping[str, Record], wanted: Shapes) -> bool:
    """Whether another version of the spec has changed what a column may hold."""
    return any(
        records[table].shape["columns"].get(name, column).get(word) != column.get(word)
        for table in wanted.keys() & records.keys()
        for name, column in wanted[table]["columns"].items()
        for word in ("kind", "nullable", "enum", "items")
    )


def _parameter(connection: Connection, number: int) -> str:
    return engines.codec(connection.engine.name).placeholder(number, "string", None)


def _record(row: Mapping[str, Any]) -> Record:
    name = row["name"]
    if row["format"] > FORMAT:
        raise MigrationRefused(f"The table {name} was migrated by a later release of Toolspec; upgrade this one")
    try:
        shape = loads(row["shape"])
    except ValueError:
        shape = None
    if not isinstance(shape, dict) or not shape.keys() >= {"columns", "rules", "key", "numbered"}:
        raise MigrationRefused(f"The record of the table {name} in {TABLE} is damaged; restore a backup")
    earlier, source = shape.pop("earlier", ()), shape.pop("source", None)
    return Record(row["spec"], shape, earlier, source, row["shape"])

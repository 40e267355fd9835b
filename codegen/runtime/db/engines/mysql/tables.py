"""What a connection must know of a table before it writes to it."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..base.dialect import ascii_lower
from .wire import Wire

_TABLE = """
    SELECT t.engine, e.transactions FROM information_schema.tables AS t
    JOIN information_schema.engines AS e ON e.engine = t.engine WHERE {place}
"""
_COLUMNS = "SELECT column_name, is_nullable, column_default, extra FROM information_schema.columns WHERE {place}"
_UNIQUE = """
    SELECT index_name, column_name FROM information_schema.statistics WHERE {place} AND non_unique = 0
    ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index
"""


@dataclass(frozen=True)
class Shape:
    """Its columns' names are in lower case, but for those of `unique`."""

    key: tuple[str, ...]
    """A unique set of columns that are never null. Empty if there is none."""
    numbered: str | None
    """The column with AUTO_INCREMENT."""
    defaults: Mapping[str, str | None]
    """As SQL."""
    unique: Mapping[str, tuple[str, ...]]
    """By the index's name."""
    lasting_engine: str | None
    """Its storage engine, if that can't roll back."""


def read_shape(wire: Wire, database: str | None, table: str) -> Shape:
    schema = "DATABASE()" if database is None else wire.escape(database)
    place = f"table_schema = {schema} AND table_name = {wire.escape(table)}"
    engines, columns, indexes = (wire.send(each.format(place=place)).texts for each in (_TABLE, _COLUMNS, _UNIQUE))
    unique: dict[str, tuple[str, ...]] = {}
    for index, column in indexes:
        unique[index] = (*unique.get(index, ()), column or "")
    required = {name for name, nullable, _, _ in columns if nullable == "NO"}
    key = next((names for names in unique.values() if required.issuperset(names)), ())
    return Shape(
        key=tuple(map(ascii_lower, key)),
        numbered=next((ascii_lower(name) for name, *_, extra in columns if "auto_increment" in extra), None),
        # MariaDB gives every default as SQL, and MySQL only those that are expressions.
        defaults={
            ascii_lower(name): default if wire.is_mariadb or "DEFAULT_GENERATED" in extra else wire.escape(default)
            for name, _, default, extra in columns
        },
        unique=unique,
        lasting_engine=next((engine for engine, transactions in engines if transactions != "YES"), None),
    )

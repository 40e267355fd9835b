"""Whose a row is. Declared bodies and handlers' sessions both take the answer from here.

A table's `info` has `owner` (the column that holds the caller), `parent` (the foreign key through which it is
owned), or neither if it is shared.
"""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from ..data import as_text
from ..errors import NotFound, Unauthenticated
from .columns import storable

_MOST_REMEMBERED = 10_000


def is_owned(table: sa.Table) -> bool:
    return "owner" in table.info or "parent" in table.info


def owner_value(column: sa.Column[Any], caller: object) -> Any:
    """The caller, in the type of an owner column."""
    if caller is None:
        raise Unauthenticated("This call needs to know who is calling")
    kind = column.type.python_type
    return storable(column, caller if isinstance(caller, kind) else kind(caller), column.name)


def owned(table: sa.Table, caller: object, alias: sa.FromClause | None = None) -> sa.ColumnElement[bool]:
    """The condition that holds for the caller's rows of the table, or of an alias of it."""
    columns = (table if alias is None else alias).c
    if "owner" in table.info:
        name = table.info["owner"]
        condition: sa.ColumnElement[bool] = columns[name] == owner_value(table.c[name], caller)
        return condition
    if "parent" in table.info:
        key = referred_key(table.c[table.info["parent"]])
        parent = key.table.alias()
        theirs = sa.select(parent.c[key.name]).where(owned(key.table, caller, parent))
        return columns[table.info["parent"]].in_(theirs)
    return sa.true()


def referred_key(column: sa.Column[Any]) -> sa.Column[Any]:
    return next(iter(column.foreign_keys)).column


def check_references(db: sa.Connection, table: sa.Table, values: dict[str, Any], caller: object) -> None:
    """Refuse a foreign key to a row that is missing or another user's, with the same answer for both."""
    for name, value in values.items():
        if value is not None and table.c[name].foreign_keys and name != table.info.get("owner"):
            key = referred_key(table.c[name])
            if db.scalar(sa.select(key).where(key == value, owned(key.table, caller))) is None:
                raise NotFound(f"{key.table.info['label']} {as_text(value)} not found")


class Callers:
    """The tables with `fill: first_call`, in which a caller's first call makes their row."""

    def __init__(self, metadata: sa.MetaData) -> None:
        self._tables = [table for table in metadata.sorted_tables if table.info.get("fill")]
        self._known: set[str | None] = {None}
        self._inserts: dict[sa.Table, sa.Insert] = {}

    def __bool__(self) -> bool:
        return bool(self._tables)

    def must_write(self, caller: str | None, write: bool) -> bool:
        """Whether a call writes, as even a read does for a caller who may be new."""
        return write or (bool(self._tables) and caller not in self._known)

    def add(self, db: sa.Connection, caller: str | None) -> None:
        for table in self._tables if caller is not None else ():
            if table not in self._inserts:
                insert = sqlite.insert if db.dialect.name == "sqlite" else postgresql.insert
                self._inserts[table] = insert(table).on_conflict_do_nothing()
            key = table.c[table.info["owner"]]
            db.execute(self._inserts[table], {key.name: owner_value(key, caller)})

    def remember(self, caller: str | None) -> None:
        if self._tables:
            if len(self._known) > _MOST_REMEMBERED:
                self._known = {None}
            self._known.add(caller)

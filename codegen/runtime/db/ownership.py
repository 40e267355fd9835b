"""Whose a row is. Declared bodies and handlers' sessions both take the answer from here.

A table's `info` has `owner` (the column that holds the caller), `parent` (the foreign key through which it is
owned), or neither if it is shared. `owner_value` names the caller's value that the owner column holds; the default is
`id`, the subject.
"""

from functools import lru_cache
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from ..auth.principal import Principal
from ..data import as_text
from ..errors import InvalidInput, NotFound
from .columns import storable


def is_owned(table: sa.Table) -> bool:
    return "owner" in table.info or "parent" in table.info


def owner_value(table: sa.Table, caller: object) -> Any:
    """What the table's owner column holds in the caller's rows. `caller` is a principal, or just its subject."""
    column = table.c[table.info["owner"]]
    name = table.info.get("owner_value", "id")
    kind = column.type.python_type
    if not isinstance(caller, Principal) and name == "id" and isinstance(caller, kind):
        return storable(column, caller, column.name)
    principal = caller if isinstance(caller, Principal) else Principal(None if caller is None else str(caller))
    return storable(column, principal.value(name, kind if kind in (int, UUID) else str), column.name)


def owned(table: sa.Table, caller: object) -> sa.ColumnElement[bool]:
    """The condition that holds for the caller's rows of the table."""
    root = table
    while "owner" not in root.info and (key := parent_key(root)) is not None:
        root = key.referred_table
    return _cached_owned_by(table, table, owner_value(root, caller) if "owner" in root.info else None)


def _owned_by(table: sa.Table, source: sa.FromClause, owner: object) -> sa.ColumnElement[bool]:
    """`source` is the table or an alias of it, and `owner` what the owner column holds at the end of its parents."""
    if "owner" in table.info:
        condition: sa.ColumnElement[bool] = source.c[table.info["owner"]] == owner
        return condition
    if (key := parent_key(table)) is None:
        return sa.true()
    parent = key.referred_table.alias()
    targets = [parent.c[each.column.name] for each in key.elements]
    own = [source.c[each.parent.name] for each in key.elements]
    theirs = sa.select(*targets).where(_owned_by(key.referred_table, parent, owner))
    return (own[0] if len(own) == 1 else sa.tuple_(*own)).in_(theirs)


# Building a condition takes a tenth of a short call, and conditions are immutable.
_cached_owned_by = lru_cache(maxsize=1024, typed=True)(_owned_by)


def parent_key(table: sa.Table) -> sa.ForeignKeyConstraint | None:
    """The foreign key through which a table is owned."""
    if (parent := table.info.get("parent")) is None:
        return None
    names = {parent} if isinstance(parent, str) else set(parent)
    keys = (key for key in table.foreign_key_constraints if set(key.column_keys) == names)
    return min(keys, key=lambda key: (not is_owned(key.referred_table), key.referred_table.fullname))


def check_references(db: sa.Connection, table: sa.Table, values: dict[str, Any], caller: object) -> None:
    """Refuse a foreign key to a row that is missing or another user's, with the same answer for both."""
    owner = table.info.get("owner")
    for key in sorted(table.foreign_key_constraints, key=lambda key: list(key.column_keys)):
        names = [name for name in key.column_keys if name != owner]
        if not any(values.get(name) is not None for name in names):
            continue
        if not values.keys() >= set(names):
            raise InvalidInput(f"{' and '.join(names)} must be given together")
        if any(values[name] is None for name in names):
            continue
        target = key.referred_table
        wanted = {name: owner_value(table, caller) if name == owner else values[name] for name in key.column_keys}
        same = [each.column == wanted[each.parent.name] for each in key.elements]
        if db.scalar(sa.select(sa.true()).where(*same, owned(target, caller))) is None:
            raise NotFound(f"{target.info['label']} {', '.join(as_text(values[name]) for name in names)} not found")

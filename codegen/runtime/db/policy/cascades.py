"""Keep a foreign key's ON DELETE and ON UPDATE actions away from other owners' rows."""

from collections.abc import Collection, Iterator

from .catalog import Catalog, ForeignKey, Table
from .conditions import Conditions, changes_children, qualified
from .lexer import quote_name
from .refusal import RESERVED_PREFIX


def delete_reaches_others(
    conditions: Conditions, table: Table, alias: str, path: tuple[ForeignKey, ...] = ()
) -> str | None:
    """Holds for a row whose deletion would change a row of another owner. None if no deletion can."""
    found, loops = [], []
    inner = f"{RESERVED_PREFIX}child_{len(path) + 1}"
    for child, key in _referring(conditions.catalog, table):
        if not changes_children(key.on_delete):
            continue
        pairs = zip(key.columns, key.target_columns, strict=True)
        link = " AND ".join(f"{inner}.{quote_name(own)} = {alias}.{quote_name(target)}" for own, target in pairs)
        children = f"SELECT 1 FROM {qualified(child.name)} AS {inner} WHERE {link}"
        cascades = (key.on_delete or "").upper() == "CASCADE"
        dangers = [] if _stays_with_owner(table, child, key) else [conditions.not_owned(child, inner)]
        if cascades and key not in path:
            dangers += filter(None, [delete_reaches_others(conditions, child, inner, (*path, key))])
        elif cascades and not child.is_owned:
            loops.append(f"EXISTS ({children})")
        if dangers:
            found.append(f"EXISTS ({children} AND ({' OR '.join(dangers)}))")
    # A tree of shared rows is followed one level down. Any row below that counts as one that leads to another owner.
    return " OR ".join(found + loops) if found else None


def update_reaches_others(
    catalog: Catalog, table: Table, columns: Collection[str], path: tuple[ForeignKey, ...] = ()
) -> bool:
    """Whether a change to these columns could change a row of another owner."""
    return any(
        not _stays_with_owner(table, child, key) or update_reaches_others(catalog, child, key.columns, (*path, key))
        for child, key in _referring(catalog, table)
        if changes_children(key.on_update) and key not in path and not set(columns).isdisjoint(key.target_columns)
    )


def _referring(catalog: Catalog, table: Table) -> Iterator[tuple[Table, ForeignKey]]:
    return ((child, key) for child in catalog for key in child.references if catalog.find(key.target) is table)


def _stays_with_owner(table: Table, child: Table, key: ForeignKey) -> bool:
    """Whether the rows that refer to one of the caller's through this key are shared, or the caller's too."""
    if child.owner is None:
        return child.parent is None or child.parent.columns == key.columns
    if table.owner is None or table.owner.value != child.owner.value:
        return False
    return (child.owner.column, table.owner.column) in zip(key.columns, key.target_columns, strict=True)

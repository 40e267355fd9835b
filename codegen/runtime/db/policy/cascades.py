"""Keep a foreign key's ON DELETE and ON UPDATE actions away from other owners' rows, at any depth."""

from collections.abc import Iterator
from typing import NamedTuple

from ..schema import Catalog, ForeignKey, Table
from .conditions import Conditions

Change = tuple[str, ...] | None
"""The columns that are updated. None stands for a delete."""


class _Effect(NamedTuple):
    """What a change to a row does to the rows that refer to it."""

    child: Table
    key: ForeignKey
    change: Change
    may_be_others: bool


def reaches_others(
    conditions: Conditions, table: Table, alias: str, change: Change = None, path: tuple[_Effect, ...] = ()
) -> str | None:
    """Holds for a row whose change would change a row of another owner. None if no such change can."""
    if not may_reach_others(conditions.catalog, table, change):
        return None
    effects, quote = list(_effects(conditions.catalog, table, change)), conditions.quote
    loops = [each for each in effects if each.child is table and each.change is None]
    row = conditions.alias("descendants") if loops else alias
    found = []
    for effect in effects:
        inner = conditions.alias(effect.child.sql_name)
        dangers = [conditions.not_readable(effect.child, inner)] if effect.may_be_others else []
        if effect in path and may_reach_others(conditions.catalog, effect.child, effect.change):
            # A circle of several tables is followed once. A row beyond that counts as one that leads to another owner.
            dangers = ["TRUE"]
        elif effect not in loops and effect not in path:
            dangers += filter(None, [reaches_others(conditions, effect.child, inner, effect.change, (*path, effect))])
        if dangers:
            children = f"{conditions.name(effect.child)} AS {inner} WHERE {_link(conditions, effect.key, inner, row)}"
            found.append(f"EXISTS (SELECT 1 FROM {children} AND ({' OR '.join(dangers)}))")
    if not loops:
        return " OR ".join(found)
    columns = list(dict.fromkeys(quote(name) for effect in effects for name in effect.key.targets))
    inner = conditions.alias(table.sql_name)
    if not conditions.catalog.syntax.correlates_from:
        return _is_above(conditions, table, alias, row, columns, " OR ".join(found), loops)
    first, others = (", ".join(f"{holder}.{column}" for column in columns) for holder in (alias, inner))
    links = " OR ".join(_link(conditions, each.key, inner, row) for each in loops)
    tree = f"SELECT {first} UNION SELECT {others} FROM {row} JOIN {conditions.name(table)} AS {inner} ON {links}"
    return (
        f"EXISTS (WITH RECURSIVE {row} ({', '.join(columns)}) AS ({tree}) "
        f"SELECT 1 FROM {row} WHERE {' OR '.join(found)})"
    )


def _is_above(
    conditions: Conditions, table: Table, alias: str, row: str, columns: list[str], danger: str, loops: list[_Effect]
) -> str:
    """The same tree from below: the rows that meet the danger, and their ancestors."""
    name, above, inner = conditions.name(table), conditions.alias("ancestors"), conditions.alias(table.sql_name)
    kept = list(dict.fromkeys([*columns, *(conditions.quote(own) for each in loops for own in each.key.columns)]))
    first, others = (", ".join(f"{holder}.{column}" for column in kept) for holder in (row, inner))
    # On the way down from a row of the caller's, the first one that meets it is the caller's too.
    is_mine = conditions.holds(table, "read", row) if table.scope else "TRUE"
    links = " OR ".join(_link(conditions, each.key, above, inner) for each in loops)
    tree = (
        f"SELECT {first} FROM {name} AS {row} WHERE {is_mine} AND ({danger}) "
        f"UNION SELECT {others} FROM {above} JOIN {name} AS {inner} ON {links}"
    )
    same = "{0}.{2} = {1}.{2}" if len(columns) == 1 else "({0}.{2} = {1}.{2} OR {1}.{2} IS NULL)"
    is_this = " AND ".join(same.format(above, alias, column) for column in columns)
    return f"EXISTS (WITH RECURSIVE {above} AS ({tree}) SELECT 1 FROM {above} WHERE {is_this})"


def may_reach_others(catalog: Catalog[Table], table: Table, change: Change = None) -> bool:
    """Whether any chain of foreign keys leads from this change to a row that may be another owner's."""
    seen, waiting = {(table.name, change)}, [(table, change)]
    while waiting:
        for effect in _effects(catalog, *waiting.pop()):
            if effect.may_be_others:
                return True
            if (effect.child.name, effect.change) not in seen:
                seen.add((effect.child.name, effect.change))
                waiting.append((effect.child, effect.change))
    return False


def _effects(catalog: Catalog[Table], table: Table, change: Change) -> Iterator[_Effect]:
    referring = [(each, key) for each in catalog for key in each.foreign_keys if key.table == table.name]
    for child, key in referring:
        action = key.on_delete if change is None else key.on_update if set(change) & set(key.targets) else "restrict"
        if action != "restrict":
            removes_child = change is None and action == "cascade"
            change_of_child = None if removes_child else key.columns
            yield _Effect(child, key, change_of_child, _may_be_others(catalog, table, child, key))


def _may_be_others(catalog: Catalog[Table], table: Table, child: Table, key: ForeignKey) -> bool:
    """Whether a row that refers to one of the caller's through this key may have another owner."""
    if child.owner is None:
        return child.parent not in (None, key)
    if catalog.syntax.equates_texts and child.columns[child.owner].kind == "string":
        return True
    pairs = list(zip(key.columns, key.targets, strict=True))
    return table.owner_value != child.owner_value or (child.owner, table.owner) not in pairs


def _link(conditions: Conditions, key: ForeignKey, child: str, row: str) -> str:
    pairs, quote = zip(key.columns, key.targets, strict=True), conditions.quote
    return " AND ".join(f"{child}.{quote(own)} = {row}.{quote(target)}" for own, target in pairs)

"""Refuse a migration after which one user's row would refer to another's."""

from collections.abc import Collection, Iterator, Mapping

from ..schema import ForeignKey, Table
from .ddl import Ddl
from .plan import Statement


def check_owners(
    ddl: Ddl,
    tables: Mapping[str, Table],
    new_keys: Collection[tuple[str, tuple[str, ...]]],
    new_owners: Collection[str],
) -> Iterator[Statement]:
    """Statements that fail on such a row, for each foreign key that is new, or at either end of which owners change.

    `new_keys` has each new key's table and columns, and `new_owners` the tables that are owned in a new way.
    """
    for table in tables.values():
        for key in table.foreign_keys:
            ours, theirs = _lineage(table, tables), _lineage(tables[key.table], tables)
            is_new = (table.name, key.columns) in new_keys or any(t.name in new_owners for t in ours + theirs)
            one, other = ours[-1], theirs[-1]
            # A user's row may refer to an organisation's, and only a token says who belongs to which.
            if not is_new or one.owner is None or other.owner is None or one.owner_value != other.owner_value:
                continue
            if key != table.parent and key.columns != (table.owner,):
                yield _check(ddl, key, ours, theirs)


def _lineage(table: Table, tables: Mapping[str, Table]) -> list[Table]:
    """The table and its parents, up to the one that has the owner."""
    return [table] if table.parent is None else [table, *_lineage(tables[table.parent.table], tables)]


def _check(ddl: Ddl, key: ForeignKey, ours: list[Table], theirs: list[Table]) -> Statement:
    def join(key: ForeignKey, child: str, target: str) -> str:
        pairs = zip(key.columns, key.targets, strict=True)
        on = " AND ".join(f"{child}.{ddl.name(own)} = {target}.{ddl.name(other)}" for own, other in pairs)
        return f" JOIN {ddl.name(key.table)} AS {target} ON {on}"

    sources, owners = f"{ddl.name(ours[0].name)} AS a0{join(key, 'a0', 'b0')}", []
    for side, lineage in (("a", ours), ("b", theirs)):
        for step, table in enumerate(lineage):
            if table.parent is not None:
                sources += join(table.parent, f"{side}{step}", f"{side}{step + 1}")
            elif table.owner is not None:
                owners.append(f"CAST({side}{step}.{ddl.name(table.owner)} AS TEXT)")
    crossing = f"EXISTS (SELECT 1 FROM {sources} WHERE {owners[0]} <> {owners[1]})"
    reason = (
        f"{ours[0].name} ({', '.join(key.columns)}) has rows that refer to another user's rows in {key.table}; "
        "change them first"
    )
    return Statement(ddl.failing_if(crossing, reason), f"check the references of {ours[0].name}", reason)

"""Alembic's comparison of one table with the database, seen through the renames that the spec declares."""

from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa


@dataclass
class Differences:
    """Columns go by their names in the database."""

    removed: list[str] = field(default_factory=list)
    retyped: set[str] = field(default_factory=set)
    was_nullable: dict[str, bool] = field(default_factory=dict)
    """For each column in which that changes."""


def compare(connection: sa.Connection, table: sa.Table, present_name: str, sources: dict[str, str]) -> Differences:
    # Here, since it takes a third of a second to import, and a new database has nothing to compare.
    from alembic.autogenerate import compare_metadata
    from alembic.runtime.migration import MigrationContext

    # Alembic would see a rename as an add and a drop, so it is shown the wanted columns under their old names.
    target = sa.MetaData()
    kept = (sa.Column(old, table.c[new].type, nullable=table.c[new].nullable) for new, old in sources.items())
    sa.Table(present_name, target, *kept)

    def is_compared(name: str | None, kind: str, _: object) -> bool:
        return name == present_name if kind == "table" else kind in ("schema", "column")

    context = MigrationContext.configure(connection, opts={"include_name": is_compared, "compare_type": True})
    found = Differences()
    for group in compare_metadata(context, target):
        entries: list[Any] = group if isinstance(group, list) else [group]
        for entry in entries:
            if entry[0] == "remove_column":
                found.removed.append(str(entry[3].name))
            elif entry[0] == "modify_type":
                found.retyped.add(entry[3])
            elif entry[0] == "modify_nullable":
                found.was_nullable[entry[3]] = entry[5]
    return found

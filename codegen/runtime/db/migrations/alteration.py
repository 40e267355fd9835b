"""What changes in one table."""

from dataclasses import dataclass, field

import sqlalchemy as sa


@dataclass
class Alteration:
    """Columns go by their new names, but for those in `dropped`."""

    table: sa.Table
    present_name: str
    sources: dict[str, str]
    """The present name of each column that keeps its values."""
    dropped: list[str] = field(default_factory=list)
    added: dict[str, str | None] = field(default_factory=dict)
    """With the value that present rows get, as SQL."""
    converted: dict[str, str] = field(default_factory=dict)
    """For each column whose type or values change, the new value as SQL."""
    nullability: list[str] = field(default_factory=list)
    defaults: dict[str, str] = field(default_factory=dict)
    """The defaults, as SQL, that columns have in the database afterwards.

    A column that is added keeps its default there, so that a replica on an earlier spec can go on inserting.
    """
    stale_defaults: list[str] = field(default_factory=list)
    """Columns whose default in the database no longer fits the spec."""
    dropped_rules: dict[str, str] = field(default_factory=dict)
    """With their kinds."""
    added_rules: list[str] = field(default_factory=list)
    is_new_key: bool = False
    """Then nothing ties old rows to new ones, and the table is made afresh."""
    new_references: list[tuple[str, ...]] = field(default_factory=list)
    """The columns of each foreign key that the table didn't have, under any name."""
    has_new_owners: bool = False

    @property
    def renames(self) -> bool:
        return self.present_name != self.table.name or any(new != old for new, old in self.sources.items())

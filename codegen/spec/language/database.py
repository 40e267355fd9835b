"""The keys under `database`."""

from typing import Literal

from .base import Part


class Database(Part):
    """The kind of database that the tools need. Without it, they serve both SQLite and PostgreSQL."""

    dialect: Literal["postgresql", "sqlite", "mysql"]
    external: bool = False
    """The tables exist already. Nothing is created, altered or recorded in their database."""
    name: str | None = None
    """For MySQL: a name that a statement may put before a table's. It stands for whichever database the URL names."""
    functions: list[str] = []
    """The database's own functions that read no owned table, and so may be called without `all_rows`."""
    include: list[str] = []
    """The patterns with which `import --database` picks tables, when it is given none."""
    exclude: list[str] = []

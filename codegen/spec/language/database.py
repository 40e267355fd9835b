"""The keys under `database`."""

from typing import Literal

from ...runtime.db.engines import ENGINES
from .base import Part


class RowSecurity(Part):
    """Run as the caller, under the database's own policies."""

    role: str
    """The role that every transaction takes."""
    settings: dict[str, str] | None = None
    """What every transaction sets: `$caller.NAME`, `$caller.claims` for all the claims as JSON, or plain text.
    Default: `{request.jwt.claims: $caller.claims}`, as Supabase and PostgREST read it."""


class Database(Part):
    """The kind of database that the tools need. Without it, they serve both SQLite and PostgreSQL."""

    dialect: Literal[ENGINES]  # type: ignore[valid-type]
    external: bool = False
    """The tables exist already. Nothing is created, altered or recorded in their database."""
    name: str | None = None
    """For MySQL: a name that a statement may put before a table's. It stands for whichever database the URL names."""
    row_security: RowSecurity | None = None
    functions: list[str] = []
    """The database's own functions that a tool may call without `all_rows`. Only its policies confine them."""
    include: list[str] = []
    """The patterns with which `import --database` picks tables, when it is given none."""
    exclude: list[str] = []

"""Bring a database in line with its spec."""

from sqlalchemy import Engine, MetaData

from .plan import ConsentNeeded, MigrationRefused, Plan, Risk
from .records import is_current

__all__ = ["ConsentNeeded", "MigrationRefused", "Plan", "Risk", "ensure_schema"]


def ensure_schema(engine: Engine, name: str, metadata: MetaData) -> None:
    """Make every change that loses nothing, or raise MigrationRefused and make none. With none due, it is one query."""
    if not is_current(engine, name, metadata):
        from .applying import migrate

        migrate(engine, name, metadata)

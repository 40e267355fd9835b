"""Bring a database in line with its spec."""

from sqlalchemy import Engine, MetaData

from .engines import WRITES


def ensure_schema(engine: Engine, name: str, metadata: MetaData) -> None:
    """Create the tables that are missing."""
    with engine.execution_options(**{WRITES: True}).begin() as connection:
        metadata.create_all(connection)

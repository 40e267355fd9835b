"""The column types of a spec's own tables, where SQLite needs others than SQLAlchemy's usual ones."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert as insert  # It has `on_conflict_do_update`.
from sqlalchemy.types import TypeEngine


def variant(usual: TypeEngine[Any]) -> TypeEngine[Any] | None:
    """SQLite numbers rows only in a key whose type is exactly INTEGER."""
    return sa.Integer() if isinstance(usual, sa.BigInteger) else None

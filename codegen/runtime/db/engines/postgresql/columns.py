"""The column types of a spec's own tables, where PostgreSQL needs others than SQLAlchemy's usual ones."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.dialects.postgresql import insert as insert  # It has `on_conflict_do_update`.
from sqlalchemy.types import TypeEngine


def variant(usual: TypeEngine[Any]) -> TypeEngine[Any] | None:
    if isinstance(usual, sa.String):
        return type(usual)(usual.length, collation="C")  # It sorts by code point, whatever the server's locale.
    return JSONB(none_as_null=True) if isinstance(usual, sa.JSON) else None

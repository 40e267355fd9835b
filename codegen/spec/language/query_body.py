"""The `query` body."""

from typing import Annotated

from pydantic import Field

from .base import Part
from .sql_body import MAX_ROWS


class Query(Part):
    """Run one SELECT that the model writes, under the tables' rules. The tool takes it as `sql`."""

    tables: Annotated[list[str], Field(min_length=1)] | None = None
    """Those that it may name. Default: all that the caller could read."""
    max_rows: Annotated[int, Field(ge=1, le=MAX_ROWS)] = 200

"""The `sql` body."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, WithJsonSchema

from .base import Part

MAX_ROWS = 100_000


class Sql(Part):
    """SQL that is checked against the tables, and limited to the caller's rows. `:name` is a parameter."""

    query: Annotated[Any, WithJsonSchema({"type": ["string", "array"], "items": {"type": ["string", "object"]}})] = None
    """One statement, or a list of them that run as one transaction. The last one gives the result.
    An item of the list may be `{query: …, missing: …}`, to fail the call if it finds, or changes, no row."""
    file: str | None = None
    """In place of `query`: a `.sql` file, from the folder of this file."""
    rows: Literal["many", "one"] = "many"
    max_rows: Annotated[Any, WithJsonSchema({"type": ["integer", "string"]})] = 200
    """The most rows to give: a number, or a parameter such as `$input.limit`."""
    missing: str | None = None
    """The message if the last statement finds, or changes, no row."""


def _as_mapping(written: object) -> object:
    return {"query": written} if isinstance(written, str | list) else written


SQL_SHORTHAND = BeforeValidator(_as_mapping, json_schema_input_type=str | list[str | dict[str, str]] | Sql | None)

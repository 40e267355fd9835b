"""The `steps` body."""

from typing import Annotated, Any

from pydantic import Field

from .base import Part, SqlName


class Step(Part):
    """A call of another tool of the spec."""

    name: SqlName | None = None
    """Lets later steps and `returns` use its result, as `$steps.NAME`."""
    call: str
    with_: dict[str, Any] = Field(default={}, alias="with")
    """The arguments. They may use `$input`, `$caller` and `$steps`."""


Steps = Annotated[list[Step], Field(min_length=1)]

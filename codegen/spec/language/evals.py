"""The key `evals`."""

from typing import Annotated, Any

from pydantic import Field

from .base import ImportPath, Part


class ExpectedCall(Part):
    tool: str
    input: dict[str, Any] = {}
    """The call must have at least these arguments."""


class Eval(Part):
    """A request to a model, and what the model must do about it."""

    ask: Annotated[str, Field(min_length=1)]
    """What the person says."""
    title: str | None = None
    """The case's name in a report. Default: its `ask`."""
    caller: dict[str, str | int | list[str] | None] = {}
    """Who asks: their `id`, `roles`, `scopes` and other values. Default: someone allowed, who owns the rows."""
    given: dict[str, list[dict[str, Any]]] = {}
    """The rows before each run, by table."""
    setup: ImportPath | None = None
    """A function, as `module:function`, that prepares whatever else a run needs, such as files."""
    responses: dict[str, Any] = {}
    """What the stand-in API or upstream answers, by `http` or `forward` tool. Default: as in the tool's example."""
    calls: list[ExpectedCall] = []
    """The calls that the model must make, in this order. It may make others too."""
    never: list[str] = []
    """The tools that the model must not call."""
    then: dict[str, list[dict[str, Any]]] = {}
    """All the rows after the run, by table, in any order. Columns that are left out are not compared."""

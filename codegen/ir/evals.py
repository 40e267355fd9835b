"""A case of a spec's `evals`."""

from dataclasses import dataclass

from ..json_schema.keywords import JsonObject
from .tools import Example


@dataclass(frozen=True)
class ExpectedCall:
    tool: str
    input: JsonObject


@dataclass(frozen=True, kw_only=True)
class Eval:
    title: str
    ask: str
    scenario: Example
    """The case's `caller`, `given`, `setup` and `then`, which mean what they do in an example."""
    responses: JsonObject
    calls: tuple[ExpectedCall, ...]
    never: tuple[str, ...]

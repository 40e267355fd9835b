"""What a provider declares about itself."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from .. import ir
from ..problems import At
from ..runtime.providers.schemas import NameRule


@dataclass(frozen=True)
class Objection:
    """What a provider has against one tool."""

    rule: str
    """The id of a rule of `lint`."""
    tool: str
    message: str
    path: At | None = None
    """The part of the input's schema that it is about. None for the tool itself."""
    keys: tuple[str, ...] = ()
    """The keys there to point at, the best first."""


@dataclass(frozen=True, kw_only=True)
class Provider:
    name: str
    tool_name: NameRule
    parameter_name: NameRule | None = None
    most_tools: int | None = None
    """In one request."""
    refuses_at_root: tuple[str, ...] = ()
    """The keywords that it refuses at the root of an input."""
    refuses_array_without_items: bool = False
    refuses_tuple_items: bool = False
    objections: Callable[[ir.Package], Iterable[Objection]] = lambda package: ()
    """Whatever else it refuses."""

"""Who is calling, who may call a tool, and what happens around its body."""

from dataclasses import dataclass, field

from ..runtime.auth.policy import Rate
from .expressions import Expression, Text


@dataclass(frozen=True)
class CallerValue(Expression):
    """`$caller.NAME`."""

    name: str
    kind: str = field(default="string", compare=False)
    """`string`, or `integer` or `uuid` for a column of that kind."""


@dataclass(frozen=True)
class Allow:
    """Any one of the roles, and all of the scopes."""

    roles: tuple[str, ...] = ()
    scopes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Policy:
    allow: Allow = Allow()
    confirm: Text | None = None
    rate: Rate | None = None
    timeout: float | None = None
    before: str | None = None
    after: str | None = None
    once: bool = False
    caller_values: tuple[str, ...] = field(default=(), compare=False)
    """The names of the caller's values that the tool is known to need."""

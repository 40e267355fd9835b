"""What a spec says about a tool besides its schema and its body."""

from dataclasses import dataclass, field

from .permissions import Allow

KEY_PARAMETER = "idempotency_key"


@dataclass(frozen=True)
class Rate:
    """At most `calls` by one caller in a window of `seconds`, which opens with their first call."""

    calls: int
    seconds: int


@dataclass(frozen=True, kw_only=True)
class Policy:
    """The rules that the dispatcher applies around a tool's body."""

    allow: Allow = field(default_factory=Allow)
    confirm: bool = False
    """Whether the person must approve each call. The tool's `question` words what they are asked."""
    rate: Rate | None = None
    timeout: float | None = None
    before: str | None = None
    """A hook, as `module:function`."""
    after: str | None = None
    once: bool = False
    """Whether a repeat with the same `KEY_PARAMETER` gives the first result."""
    audited: bool = True
    """False for a tool that only passes a call on to another, which records it without its secrets."""

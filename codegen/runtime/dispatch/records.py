"""What the audit trail keeps of a call."""

import os
from dataclasses import dataclass, field, replace

from ..data import JsonObject


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A row of the trail. With no `outcome`, it says only that the call is about to run."""

    call_id: str
    timestamp_ms: int
    request_id: str
    tool: str
    step_of: str | None
    """The tool from inside which this one was called."""
    caller: str | None
    caller_values: JsonObject
    arguments: JsonObject
    outcome: str | None
    can_roll_back: bool
    """Whether it is a write, all of which a rollback undoes."""


@dataclass
class CallRecord:
    """One call's record while it runs. A call's id ends at most once in the trail, so no path can record it twice."""

    call_id: str = field(default_factory=lambda: os.urandom(16).hex())
    arguments: JsonObject | None = None
    steps: list[Entry] = field(default_factory=list)
    """The calls inside this one. They are written with it, when it is known whether their changes last."""
    is_announced: bool = False
    commits_with_write: bool = False
    is_repeat: bool = False

    def roll_back_steps(self) -> None:
        self.steps = [
            replace(each, outcome="rolled_back") if each.can_roll_back and each.outcome == "ok" else each
            for each in self.steps
        ]

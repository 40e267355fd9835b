"""What a migration would do, and what stands in its way."""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum

from ...errors import SetupError


class Risk(Enum):
    """What needs consent. The value is the flag of `migrate` that gives it."""

    DATA_LOSS = "--allow-data-loss"
    OWNER_CHANGE = "--allow-owner-change"


class MigrationRefused(SetupError):
    """The database differs from the spec, and has been left as it was."""


@dataclass(frozen=True)
class Change:
    text: str
    risk: Risk | None = None
    can_wait: bool = False
    """Tools can be served without it."""

    def __str__(self) -> str:
        return f"{self.text} (needs {self.risk.value})" if self.risk else self.text


class ConsentNeeded(MigrationRefused):
    """The migration can be done, if its risks are allowed. `changes` is the whole plan."""

    def __init__(self, changes: list[Change]) -> None:
        self.changes = changes
        flags = " ".join(risk.value for risk in Risk if any(change.risk is risk for change in changes))
        lines = "".join(f"\n- {change}" for change in changes)
        super().__init__(
            f"The spec has changed in a way that needs your consent; nothing was changed. The plan:{lines}\n"
            "If a table or column was renamed, say so in the spec with `renamed_from`, and if an enum's value was, "
            f"with `renamed_values`. Otherwise make a backup, and run the package's command `migrate {flags}`."
        )


@dataclass(frozen=True)
class Statement:
    sql: str
    purpose: str
    """Completes "The database refused to ..."."""
    reason: str | None = None
    """What its failure means, for a statement that only checks the rows."""


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)
    """What no consent can settle."""
    statements: list[Statement] = field(default_factory=list)
    inspected: set[str] = field(default_factory=set)
    """The tables whose rows the plan depends on, by their present names."""
    rebuilt: list[str] = field(default_factory=list)
    """The tables that are copied into their new shape."""
    takes_away: bool = False
    """It drops an index or a constraint, or narrows what a column holds."""
    goes_back: bool = False
    """The tables have had the wanted shape before, and a later version of the spec has changed them since."""

    def note(self, text: str, risk: Risk | None = None, *, can_wait: bool = False) -> None:
        self.changes.append(Change(text, risk, can_wait))

    def check(self, allowed: Collection[Risk]) -> None:
        """Raise MigrationRefused unless the plan may run."""
        if self.obstacles:
            lines = "".join(f"\n- {obstacle}" for obstacle in self.obstacles)
            raise MigrationRefused(f"The database can't be brought in line with the spec; nothing was changed.{lines}")
        if any(change.risk and change.risk not in allowed for change in self.changes):
            raise ConsentNeeded(self.changes)

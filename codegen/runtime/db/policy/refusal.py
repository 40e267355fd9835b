"""The two ways in which the policy says no: before a statement is sent, and while the database runs it."""

from enum import StrEnum

# Every name that the policy adds to a statement starts with this, and no other name may.
RESERVED_PREFIX = "toolspec__"


class Refused(ValueError):
    """A statement that can't be confined. `offset` is the place in its text that the reason is about."""

    def __init__(self, reason: str, offset: int = 0) -> None:
        super().__init__(reason)
        self.reason = reason
        self.offset = offset


class Denied(Refused):
    """A statement that is understood, and that the rules let no caller run."""


class Check(StrEnum):
    """What a confined write makes the database check. A failed check is an error that quotes its marker."""

    OWNER = "owner"
    """The row's owner is the caller."""
    ACCESS = "access"
    """The row passes its table's access rule."""
    REFERENCE = "reference"
    """A foreign key names a row that the caller can read."""
    COLLISION = "collision"
    """An upsert meets no row of another owner."""
    CASCADE = "cascade"
    """A write cascades to no row of another owner."""
    LENGTH = "length"
    """Computed text fits its column."""
    ENUM = "enum"
    """Computed text is one of its column's values."""
    SIZE = "size"
    """The rows of a model's query fit in a reply."""
    MEMORY = "memory"
    """What a model's query collects fits in its share of the database's memory."""

    def marker(self, subject: str = "") -> str:
        """`subject` is the table or column that the check is about. Without it, this is the start of any marker."""
        return f"{RESERVED_PREFIX}{self}:{subject};" if subject else f"{RESERVED_PREFIX}{self}:"

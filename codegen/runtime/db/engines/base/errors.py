"""A driver's error, in terms that are the same for every database."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    # The database's own trouble.
    "unreachable",
    "no_answer",
    "outcome_unknown",
    "locked",
    "concurrent_change",
    "stopped",
    "read_only",
    "full",
    "unpopulated",
    "not_utf8",
    "unreadable_value",
    # Limits.
    "number_too_large",
    "text_too_long",
    "pattern_too_long",
    "too_many_values",
    "past_a_limit",
    # Rules.
    "unique",
    "foreign_key",
    "not_null",
    "check",
    "raised",
    "policy",
    # The statement.
    "bad_value",
    "bad_statement",
    "no_such_table",
    "other",
]

_LEFT_OUT = "the database's message is left out, since it may quote a row"


@dataclass(frozen=True)
class Failure:
    kind: Kind
    message: str
    """The driver's message if it can hold no row's value, and otherwise only its code.

    A database may evaluate an expression on a row before it filters the row out, so any value that it quotes may be
    another user's.
    """
    explanation: str | None = None
    """A sentence for the caller, where the engine knows more than the kind says."""
    constraint: str | None = None
    table: str | None = None
    columns: tuple[str, ...] = ()
    """The constraint's, if the database tells them."""

    @property
    def has_message(self) -> bool:
        return not self.message.endswith(_LEFT_OUT)


def left_out(code: str) -> str:
    return f"The statement failed with {code}; {_LEFT_OUT}"

"""The shape of every response."""

from dataclasses import dataclass

from .expressions import Expression, Lookup, Text
from .types import Field


@dataclass(frozen=True)
class EnvelopeModel:
    """The generic model of a response that holds its result under one key."""

    name: str
    fields: tuple[Field, ...]
    result_key: str


@dataclass(frozen=True)
class Envelope:
    """Each part is None, or empty, where the runtime's default stands."""

    model: EnvelopeModel | None
    success: Expression | None
    error: Expression | None
    error_marks: tuple[tuple[Lookup, object], ...]
    """The constants by which an error differs from a success. Without any, an error is known by its keys."""
    error_message: Lookup | None
    """Where an error holds its message."""
    success_sentence: tuple[Text, ...]
    """Its lines. One is left out where the response lacks one of its values."""
    error_sentence: Text | None

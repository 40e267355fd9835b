"""Tell from a text whether it reports a failure. A wrapper gives a model nothing but text."""

import re
import string
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..data import loads

if TYPE_CHECKING:
    from ..registry import Registry

Template = tuple[str, ...]
"""The fixed parts of a text. Any value stands between each two of them."""

# Only the start of a text says that it is an error; what follows may be a user's words.
_ERROR_OPENING = re.compile(r"\W*(?:(?:\w+ )?\w*error\s*[:!]|error$|failed(?: to\b|\s*:)|an error occurred)", re.I)
_COMPLAINT = re.compile(
    r"([^\s.\[]+)\S* (?:must |is required|is not (?:allowed|a known)|failed unexpectedly|needs the )"
)


@dataclass(frozen=True)
class Wording:
    """The ways in which one spec's tools report how a call went."""

    registry: "Registry"
    errors: Sequence[Template] = ()
    """The messages that the spec's bodies can fail with."""
    successes: Sequence[Template] | None = None
    """Where a failure's sentence has no words of its own: each way in which a success can begin, other than JSON."""

    def is_failure(self, text: str) -> bool:
        envelope = self.registry.toolset.envelope
        with suppress(ValueError, RecursionError):
            return envelope.error_message(loads(text)) is not None
        sentence = tuple(envelope.error_sentence("\0").split("\0"))
        if (has_words(sentence) and _fits(text, sentence)) or _ERROR_OPENING.match(text[:200]):
            return True
        first_line = text.partition("\n")[0]
        if any(_fits(first_line, template) for template in self.errors):
            return True
        if self.successes is not None:
            return not any(_fits(first_line, template) for template in self.successes)
        complaint = _COMPLAINT.match(first_line[:400])
        return complaint is not None and any(
            complaint[1] in (tool.tool_name, *tool.schema["inputSchema"].get("properties", ()))
            for tool in self.registry
        )


def has_words(template: Template) -> bool:
    """Whether a template has enough text of its own to be known by."""
    return bool("".join(template).strip(string.punctuation + string.whitespace))


def _fits(text: str, template: Template) -> bool:
    if len(template) == 1:
        return text == template[0]
    first, *middle, last = template
    if not text.startswith(first):
        return False
    rest = text[len(first) :]
    for part in middle:
        if part not in rest:
            return False
        rest = rest[rest.index(part) + len(part) :]
    return rest.endswith(last)

"""Replacing part of a text, with new lines ending as the lines around them do."""

import itertools
import re
from collections.abc import Sequence

from codegen.runtime import InvalidInput, NotFound
from codeplane.text import Document, split_lines

_NEWLINE = re.compile(r"\r?\n")


def with_endings(text: str, endings: Sequence[str]) -> str:
    """End the lines of `text` with `endings` in turn, and with the last of them after that."""
    supply = itertools.chain(endings, itertools.repeat(endings[-1]))
    return _NEWLINE.sub(lambda _: next(supply), text)


def replace_text(document: Document, old: str, new: str, *, everywhere: bool) -> str:
    pattern = re.compile(r"\r?\n".join(re.escape(line) for line in _NEWLINE.split(old)))
    first = pattern.search(document.text)
    if first is None:
        raise NotFound("old_text does not occur. It must match exactly, indentation included.", code="no_match")
    # The second search starts inside the first match, since two matches may overlap.
    resume = first.start() + (2 if first[0].startswith("\r\n") else 1)
    if not everywhere and (second := pattern.search(document.text, resume)):
        lines = " and ".join(str(document.text.count("\n", 0, found.start()) + 1) for found in (first, second))
        raise InvalidInput(
            f"old_text occurs more than once, first on lines {lines}. Give more of it, or set replace_all.",
            code="ambiguous",
        )
    usual = [document.newline]
    return pattern.sub(lambda found: with_endings(new, _NEWLINE.findall(found[0]) or usual), document.text)


def replace_lines(document: Document, spans: Sequence[tuple[int, int, str]]) -> str:
    """Replace each (first line, last line, text). A last line just before the first inserts."""
    lines = split_lines(document.text)
    newline = document.newline
    parts: list[str] = []
    done = 0
    for first, last, text in sorted(spans, key=lambda span: span[:2]):
        if not first - 1 <= last <= len(lines):
            raise InvalidInput(f"Lines {first} to {last} are not a range in a file of {len(lines)} lines.")
        if first <= done:
            raise InvalidInput(f"Two edits change line {first}.")
        parts += lines[done : first - 1]
        replaced = "".join(lines[first - 1 : last])
        if text:
            if parts and not parts[-1].endswith("\n"):
                parts.append(newline)
            if not text.endswith("\n") and (last < len(lines) or document.text.endswith("\n")):
                text += "\n"
            parts.append(with_endings(text, _NEWLINE.findall(replaced) or [newline]))
        done = last
    return "".join(parts + lines[done:])

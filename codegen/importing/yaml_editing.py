"""Change what a YAML file holds, and leave its comments and all other lines as they are."""

import re
from contextlib import suppress
from typing import Any

import yaml

from ..json_schema.keywords import JsonObject
from ..problems import SpecError
from ..spec.reading import Node, read_text
from .spec_yaml import SPACED_SECTIONS, OneLine, entry_text, spec_text

_Scanner: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def rewritten(text: str, data: JsonObject, name: str) -> str:
    """The text of the file `name`, changed to hold `data`. Raises SpecError if it is not YAML.

    Only the entries that differ are written anew. The comments inside such an entry move to the line above it.
    """
    root, problems = read_text(text, name)
    if problems:
        raise SpecError(problems)
    if (root.data() or {}) == data:
        return text
    lines = [f"{line}\n" for line in re.split(r"\r\n?|\n", text.removesuffix("\x1a").rstrip("\r\n"))] if text else []
    edited = "".join(_edit_mapping(lines, root, range(len(lines)), data, ()) or ())
    if not _holds(edited, data, name):
        # The file is in flow style, or the edit changed an anchor that is used elsewhere.
        edited = "".join(f"{comment}\n" for comment in _comments(lines)) + spec_text(data)
    return edited.replace("\n", "\r\n") if "\r\n" in text else edited


def _holds(text: str, data: JsonObject, name: str) -> bool:
    with suppress(SpecError):
        root, problems = read_text(text, name)
        return bool(text and not problems and (root.data() or {}) == data)
    return False


def _edit_mapping(
    lines: list[str], node: Node, span: range, new: JsonObject, path: tuple[str, ...]
) -> list[str] | None:
    """The new lines of `span`. None unless they hold a mapping in block style, with all its keys written there."""
    entries = {str(key): entry for key, entry in (node.entries or {}).items()}
    starts = [position.line - 1 for position, _ in entries.values()]
    if node.value is not dict or not starts or starts != sorted(set(starts)) or not all(n in span for n in starts):
        return None
    indent = next(iter(entries.values()))[0].column - 1
    if lines[node.position.line - 1][node.position.column - 1] == "{" or lines[starts[0]][:indent].strip():
        return None
    added = _added_after(entries, new)

    def additions(after: str | None) -> list[str]:
        gap = "\n" if not path or (len(path) == 1 and path[0] in SPACED_SECTIONS) else ""
        texts = [_entry_text(key, new[key], path, indent) for key in added.get(after, ())]
        return [text + gap if after is None else gap + text for text in texts]

    result = lines[span.start : starts[0]]
    heading = len(result)
    while path and heading and lines[span.start + heading - 1].lstrip().startswith("#"):
        heading -= 1  # The comment above the first key belongs to that key.
    result[heading:heading] = additions(None)
    for (key, (_, child)), start, following in zip(entries.items(), starts, [*starts[1:], span.stop], strict=True):
        own = range(start, max(n for n in range(start, following) if _is_part(lines[n], indent)) + 1)
        between = lines[own.stop : following]
        if key in new:
            result += _edit_entry(lines, child, own, key, new[key], path, indent)
        else:
            result += [f"{' ' * indent}{comment}\n" for comment in _comments(lines[own.start : own.stop])]
            if result[-1:] == ["\n"] and between[:1] in ([], ["\n"]):
                result.pop()
            elif between[:1] == ["\n"]:
                between = between[1:]
        result += additions(key) + between
    return result


def _edit_entry(
    lines: list[str], node: Node, span: range, key: str, value: object, path: tuple[str, ...], indent: int
) -> list[str]:
    old = lines[span.start : span.stop]
    if node.data() == value:
        return old
    if isinstance(value, dict) and value:
        if edited := _edit_mapping(lines, node, span[1:], value, (*path, key)):
            return [old[0], *edited]
        value = OneLine(value) if len(old) == 1 else value
    text, comments = _entry_text(key, value, path, indent), _comments(old)
    if len(old) == len(comments) == text.count("\n") == 1:
        return [f"{text.rstrip()}  {comments[0]}\n"]
    return [*(f"{' ' * indent}{comment}\n" for comment in comments), text]


def _added_after(present: dict[str, Any], new: JsonObject) -> dict[str | None, list[str]]:
    """The keys to add, by the existing key that they follow."""
    added: dict[str | None, list[str]] = {}
    previous = None
    for key in new:
        if key in present:
            previous = key
        else:
            added.setdefault(previous, []).append(key)
    return added


def _is_part(line: str, indent: int) -> bool:
    """Whether a line extends the entry above it. A comment does only if it is indented further than the entry's key."""
    return bool(line.strip()) and not line[: indent + 1].lstrip().startswith("#")


def _entry_text(key: str, value: object, path: tuple[str, ...], indent: int) -> str:
    text = spec_text({key: value}) if not path else entry_text(key, value)
    cut = 2 if path else 0
    return "\n".join(" " * indent + line[cut:] if line else line for line in text.split("\n"))


def _comments(lines: list[str]) -> list[str]:
    """Each `#` that stands outside every scalar starts one."""
    text = "".join(lines)
    if "#" not in text:
        return []
    outside, end = [], 0
    for token in yaml.scan(text, Loader=_Scanner):
        if isinstance(token, yaml.ScalarToken):
            start = token.start_mark.index
            start = text.index("\n", start) if token.style in ("|", ">") else start  # Its header may have a comment.
            outside.append(text[end:start])
            end = token.end_mark.index
    return [found.rstrip() for piece in (*outside, text[end:]) for found in re.findall("#.*", piece)]

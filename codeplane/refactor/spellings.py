"""Where a name is spelt as data: in a string that holds little else, or in a file that is neither code nor prose."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from codeplane.git.program import Git
from codeplane.index.grammars import grammar_of
from codeplane.index.python import scopes
from codeplane.index.python.source import Source, ancestors, call_around, is_docstring
from codeplane.index.scan import Hit
from codeplane.refactor.leftovers import is_prose_file
from codeplane.refactor.origins import arguments_of, call_given, last_name
from codeplane.refactor.previews import mentions

if TYPE_CHECKING:
    from tree_sitter import Node

# These describe the project to its tools. They hold many common words, and the program never reads them.
_ABOUT_THE_PROJECT = re.compile(
    r"(^|/)(\.(?!env)[^/]+|[^/]*[.-]lock(\.\w+)?|pyproject\.toml|setup\.cfg|tox\.ini|mkdocs\.ya?ml|MANIFEST\.in"
    r"|(ts|js)config[^/]*\.json|package\.json|[Mm]akefile|justfile|[^/]*\.(svg|css|scss|map|cff|ipynb))($|/)"
)


class Spelling(NamedTuple):
    path: str
    line: int
    # Whether it is the name as it is, and not `--dry-run` or `dryRun` for `dry_run`.
    exact: bool
    # For one in Python: its file and its string.
    source: Source | None = None
    string: "Node | None" = None

    @property
    def is_key(self) -> bool:
        string = self.string
        return string is not None and (
            scopes.is_field(string, "key", "pair")
            or scopes.is_field(string, "subscript", "subscript")
            or call_around(string.children[1])[0] in ("get", "pop", "setdefault")
        )


class Spellings:
    def __init__(self, git: Git, name: str, sources: list[Source]) -> None:
        self._git, self._name, self._sources = git, name, sources
        self._words = re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[^A-Z_]+", name) or [name]

    def remaining(self) -> list[Spelling]:
        """Those that no edit has changed so far."""
        return [
            *(each for each, span in self._in_python if each.source and span not in each.source.edits),
            *self._in_data,
        ]

    @cached_property
    def _in_python(self) -> list[tuple[Spelling, tuple[int, int]]]:
        return [found for source in self._sources for found in self._in_strings(source)]

    def _in_strings(self, source: Source) -> Iterator[tuple[Spelling, tuple[int, int]]]:
        name = self._name.encode()
        loose = "[-_]?".join(map(re.escape, self._words)).encode()
        pattern = rb"(?<![^\W_])%b(?![^\W_])" % (re.escape(name) if name.startswith(b"_") else loose)
        for found in re.finditer(pattern, source.data, re.IGNORECASE):
            content = source.root.descendant_for_byte_range(*found.span())
            if content and content.parent and content.type == "string_content" and not is_docstring(content):
                before, after = (
                    source.data[content.start_byte : found.start()],
                    source.data[found.end() : content.end_byte],
                )
                is_split = source.data.startswith(b".split(", content.parent.end_byte)
                if (is_split or _stands_alone(before[-200:], after[:200])) and not _is_only_compared(content.parent):
                    line = source.position(found.start())[0] + 1
                    yield Spelling(source.path, line, found[0] == name, source, content.parent), found.span()

    @cached_property
    def _in_data(self) -> list[Spelling]:
        lower = [word.lower() for word in self._words]
        forms = [
            "_".join(lower),
            "-".join(lower),
            "_".join(lower).upper(),
            lower[0] + "".join(map(str.title, lower[1:])),
        ]
        forms = [self._name, *([] if self._name.startswith("_") else forms)]
        hits = (hit for hit in mentions(self._git, list(dict.fromkeys(forms))) if holds_data(hit))
        return [Spelling(os.fsdecode(hit.file), hit.line, self._name.encode() in hit.text) for hit in hits]


def holds_data(hit: Hit) -> bool:
    """Whether the program may read this line of a file that is not source code."""
    is_about = is_prose_file(hit.path) or _ABOUT_THE_PROJECT.search(hit.path)
    return not is_about and not grammar_of(hit.path) and not hit.text.lstrip().startswith((b"#", b"//"))


def _stands_alone(before: bytes, after: bytes) -> bool:
    """As in `total`, `--total`, `cart.total`, `total__gt`, `tax,total`, `?total=3` and `{"total": 3}`."""
    if re.fullmatch(rb"[-+]{0,2}(\w+(\.|__|, ?))*", before) and re.fullmatch(rb"((\.|__|, ?)\w+)*|[=/]\S*", after):
        return True
    is_quoted_key = re.search(rb"""["']$""", before) and re.match(rb"""\\?["']\s*:""", after)
    return bool(is_quoted_key or (re.search(rb"[?&]$|(^|\s)--$", before) and re.match(rb"[=\s]|$", after)))


def _is_only_compared(string: "Node") -> bool:
    """A type such as `Literal["total"]`, a test's id or arguments, or a pattern for a message is never looked up."""
    call = call_given(string)
    if call and last_name(call) == "parametrize" and arguments_of(call)[0].end_byte >= string.end_byte:
        return True
    in_type = any(node.type == "type" for node in ancestors(string))
    return in_type or (
        string.parent is not None and (string.parent.text or b"").startswith((b"match=", b"id=", b"help="))
    )

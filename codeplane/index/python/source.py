"""A file being read or rewritten: its text, its syntax tree as Python, and the edits collected for it."""

import bisect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Self

from codegen.runtime import ToolError
from codeplane.index.grammars import PYTHON, matches, parse, text_of
from codeplane.index.symbols import identifiers
from codeplane.storage import FileState, read_state
from codeplane.text import Document
from codeplane.transaction import Change
from codeplane.workspace import Workspace

if TYPE_CHECKING:
    from tree_sitter import Node

_EXPORTS = """
([(assignment left: (identifier) @name right: (_) @names)
  (augmented_assignment left: (identifier) @name right: (_) @names)
  (call function: (attribute object: (identifier) @name) arguments: (_) @names)]
 (#eq? @name "__all__"))
"""
_IMPORTS = "[(import_statement) (import_from_statement)] @statement"


def is_python(path: str) -> bool:
    return path.endswith((".py", ".pyi"))


class Source:
    def __init__(self, path: str, state: FileState, document: Document) -> None:
        self.path = path
        self.state = state
        self.document = document
        self.data = document.text.encode("utf-8", "surrogateescape")
        self.edits: dict[tuple[int, int], str] = {}

    @classmethod
    def load(cls, workspace: Workspace, path: str) -> Self | None:
        """None unless the file can be read as text."""
        try:
            return cls.of(path, read_state(workspace.top, path))
        except ToolError:
            return None

    @classmethod
    def of(cls, path: str, state: FileState | None) -> Self | None:
        document = Document.decode(state.data) if state and not state.is_link else None
        return cls(path, state, document) if state and document else None

    @cached_property
    def root(self) -> "Node":
        return parse(PYTHON, self.data)

    @cached_property
    def module(self) -> tuple[str, ...]:
        """The parts of its path, which a module shares with its stub and a package with its `__init__.py`."""
        parts = PurePosixPath(self.path).with_suffix("").parts
        return parts[:-1] if parts[-1] == "__init__" else parts

    @cached_property
    def readable(self) -> bytes:
        """The text as valid UTF-8, with every byte where it is in `data`."""
        return self.document.text.encode("utf-8", "replace")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer(rb"\r\n?|\n", self.data))]

    def position(self, offset: int) -> tuple[int, int]:
        """A byte's line from 0, and its column in UTF-16 code units, as a language server counts."""
        line = bisect.bisect_right(self._line_starts, offset) - 1
        before = self.readable[self._line_starts[line] : offset].decode(errors="ignore")
        return line, len(before.encode("utf-16-le")) // 2

    def offset(self, line: int, column: int) -> int:
        """The reverse of `position`."""
        start = self._line_starts[min(line, len(self._line_starts) - 1)]
        units = self.readable[start : start + 4 * column].decode(errors="ignore").encode("utf-16-le")
        return start + len(units[: 2 * column].decode("utf-16-le", "ignore").encode())

    def spans(self, word: str) -> list[tuple[int, int]]:
        """Where a whole word occurs, in code or not."""
        found = re.finditer(rb"%b(?!\w)" % re.escape(word.encode()), self.data)
        return [
            each.span() for each in found if not re.match(rb"\w", self.data[max(each.start() - 1, 0) : each.start()])
        ]

    def mentions(self, word: str) -> bool:
        return bool(self.spans(word))

    def names(self, name: str) -> list["Node"]:
        return list(identifiers(self.root, self.data, name)) if self.mentions(name) else []

    def imports(self) -> list["Node"]:
        return [captures["statement"][0] for _, captures in matches(PYTHON, _IMPORTS, self.root)]

    def exported(self, name: str) -> list["Node"]:
        """The strings that put `name` in `__all__`."""
        lists = (captures["names"][0] for _, captures in matches(PYTHON, _EXPORTS, self.root))
        return [node for names in lists for node in _strings(names) if text_of(node) == name]

    def replace(self, node: "Node", text: str) -> None:
        self.edits[node.byte_range] = text

    def change(self) -> Change:
        parts, done = [], 0
        for (start, end), text in sorted(self.edits.items()):
            parts += [self.data[done:start], text.encode("utf-8", "surrogateescape")]
            done = end
        text = b"".join([*parts, self.data[done:]]).decode("utf-8", "surrogateescape")
        after = FileState(data=self.document.encode(text), mode=self.state.mode)
        return Change(path=self.path, before=self.state, after=after)


def ancestors(node: "Node") -> Iterator["Node"]:
    while node.parent:
        node = node.parent
        yield node


def is_docstring(content: "Node") -> bool:
    """Whether this is the text of a string that stands as a statement of its own."""
    statement = content.parent.parent if content.type == "string_content" and content.parent else None
    return statement is not None and statement.type == "expression_statement"


def call_around(content: "Node") -> tuple[str, list["Node"]]:
    """For a string that is an argument: the last word of the function's name, and all of the arguments."""
    arguments = content.parent.parent if content.parent else None
    if arguments is None or arguments.type != "argument_list" or arguments.parent is None:
        return "", []
    callee = text_of(arguments.parent.child_by_field_name("function")).rpartition(".")[2]
    return callee, [each for each in arguments.named_children if each.type != "comment"]


def binds_in_module(name: "Node") -> bool:
    """Whether this identifier defines, assigns or imports a name of its module."""
    parent = name.parent
    if parent is None:
        return False
    scopes = [node for node in ancestors(name) if node.type in ("function_definition", "class_definition")]
    if scopes:
        return scopes == [parent] and parent.child_by_field_name("name") == name
    if parent.type == "dotted_name":
        statement = parent.parent
        return statement is not None and parent in statement.children_by_field_name("name") and _is_import(statement)
    if parent.type == "type" and parent.parent:
        return parent.parent.type == "type_alias_statement" and parent.parent.child_by_field_name("left") == parent
    if parent.type in ("aliased_import", "assignment"):
        return name in (parent.child_by_field_name("alias"), parent.child_by_field_name("left"))
    return parent.type in ("pattern_list", "tuple_pattern")


def _is_import(node: "Node") -> bool:
    return node.type in ("import_statement", "import_from_statement")


def _strings(node: "Node") -> Iterator["Node"]:
    if node.type == "string_content":
        yield node
    for child in node.named_children:
        yield from _strings(child)

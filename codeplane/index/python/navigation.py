"""Questions for Pyrefly, asked and answered in terms of files and syntax nodes."""

import bisect
import itertools
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from codeplane.index.grammars import PYTHON, matches, text_of
from codeplane.index.python import scopes
from codeplane.index.python.fixtures import WithFixtures
from codeplane.index.python.lsp import LanguageServer, Location
from codeplane.index.python.mirror import Mirror
from codeplane.index.python.source import Source
from codeplane.projects import folders_above, is_test_file, join
from codeplane.storage import FileState
from codeplane.text import Document

if TYPE_CHECKING:
    from tree_sitter import Node

_CALL = re.compile(rb"(?<=\.)([\w\x80-\xff]+)\s*\(")
_VAGUE_TYPES = {"object", "type", "ModuleType", "DataclassInstance", "Any"}
_SUFFIX = b".__call__"


class Site(NamedTuple):
    """A node and its file. The path of a file outside the workspace is absolute."""

    source: Source
    node: "Node"

    @property
    def line(self) -> int:
        return self.node.start_point[0] + 1

    @property
    def external(self) -> bool:
        return self.source.path.startswith("/")


class Navigator:
    def __init__(self, mirror: Mirror, server: LanguageServer) -> None:
        self.mirror = mirror
        self._server = server
        self._opened: set[str] = set()
        self._external: dict[Path, Source | None] = {}
        self._with_fixtures: dict[Source, tuple[WithFixtures, Source]] = {}
        self._supertypes: dict[tuple[str, int], list[Site]] = {}

    def open(self, *sources: Source) -> None:
        """Opening files together spares Pyrefly from checking again after each."""
        for source in sources:
            if source.path not in self._opened:
                self._opened.add(source.path)
                self._server.open(self.mirror.folder / source.path, "python", source.readable.decode())

    def definitions(self, source: Source, offset: int) -> list[Site]:
        """What the name at a byte offset refers to. A value of a union type gives several."""
        found = self._sites(self._server.definitions(self._location(source, offset)))
        called = _CALL.match(source.data, offset)
        if called and any(text_of(site.node) != called[1].decode(errors="replace") for site in found):
            return self._definitions_of_callee(source, offset, called[1])
        return found

    def _definitions_of_callee(self, source: Source, offset: int, name: bytes) -> list[Site]:
        """From a call, Pyrefly goes to `__init__` or `__call__`. So ask in a copy where the name isn't the callee."""
        ends = [found.end() for found in re.finditer(rb"\.%b(?=\s*\()" % re.escape(name), source.readable)]
        parts = (source.readable[start:end] for start, end in itertools.pairwise([0, *ends, None]))
        text, path = _SUFFIX.join(parts).decode(), f"{os.path.splitext(source.path)[0]}_calling_{name.hex()}.py"
        copy = Source(path, source.state, Document(text))
        at = self._location(copy, offset + len(_SUFFIX) * bisect.bisect_right(ends, offset))
        original = self.mirror.folder / source.path
        return self._sites(
            [each._replace(file=original) if each.file == at.file else each for each in self._server.definitions(at)]
        )

    def definitions_through_fixtures(self, source: Source, offset: int) -> list[Site]:
        """Like `definitions`, for an attribute of something that a test got from a fixture."""
        if not is_test_file(source.path) and not source.path.endswith("conftest.py"):
            return []
        if source not in self._with_fixtures:
            paths = (join(folder, "conftest.py") for folder in reversed(folders_above(source.path)[1:]))
            merged = WithFixtures(source, [self.mirror.sources[path] for path in paths if path in self.mirror.sources])
            path = f"{source.path.removesuffix('.py')}_with_fixtures.py"
            self._with_fixtures[source] = merged, Source(path, source.state, Document(merged.text.decode()))
        merged, copy = self._with_fixtures[source]
        return self.definitions(copy, merged.offset(offset)) if merged.is_useful else []

    def types(self, source: Source, value: "Node") -> list[Site]:
        """The classes, or the module, that an expression's type is made of. Empty if it could be anything."""
        inner = value.children[0] if value.type in ("call", "subscript") else value
        name = inner.child_by_field_name("attribute") or inner
        if name.type != "identifier" or value.type == "subscript":
            return []
        found = self._sites(self._server.definitions(self._location(source, name.start_byte), "typeDefinition"))
        types = [
            Site(each, node.parent if scopes.is_field(node, "name", "class_definition") and node.parent else each.root)
            for each, node in found
            if scopes.is_field(node, "name", "class_definition")
            or (node.start_byte == 0 and value.type != "call" and text_of(node) != text_of(name))
        ]
        names = (text_of(site.node.child_by_field_name("name")) for site in types)
        return [] if len(types) < len(found) or not _VAGUE_TYPES.isdisjoint(names) else types

    def supertypes(self, source: Source, definition: "Node") -> list[Site]:
        """The definition of each class that a class inherits from, however distantly."""
        key, name = (source.path, definition.start_byte), definition.child_by_field_name("name")
        if key not in self._supertypes:
            found = self._sites(self._server.supertypes(self._location(source, name.start_byte))) if name else []
            self._supertypes[key] = [Site(site.source, site.node.parent) for site in found if site.node.parent]
        return self._supertypes[key]

    def imported_libraries(self, sources: list[Source]) -> set[Path]:
        """The file of each module outside the workspace that these files import, and that of the builtins."""
        imports = (
            re.findall(rb"^[ \t]*(?:from|import) +([A-Za-z_][\w.]*)", each.data, re.MULTILINE) for each in sources
        )
        names = sorted({b"builtins", b"typing", b"_io", *(name for found in imports for name in found)})
        lines = [f"import {name.decode()}" for name in names]
        probe = self.mirror.folder / self.mirror.projects.nearest(sources[0].path) / "codeplane_imports.py"
        self._server.open(probe, "python", "\n".join(lines))
        places = (self._server.definitions(Location(probe, row, len(line) - 1)) for row, line in enumerate(lines))
        files = {place.file for found in places for place in found}
        return {file for file in files if not file.is_relative_to(self.mirror.folder) and file.is_file()}

    def _location(self, source: Source, offset: int) -> Location:
        self.open(source)
        return Location(self.mirror.folder / source.path, *source.position(offset))

    def _sites(self, locations: list[Location]) -> list[Site]:
        sites = []
        for file, line, character in locations:
            if source := self._source(file):
                offset = source.offset(line, character)
                sites.append(Site(source, source.root.descendant_for_byte_range(offset, offset + 1) or source.root))
        return sites

    def _source(self, file: Path) -> Source | None:
        if file.is_relative_to(self.mirror.folder):
            return self.mirror.sources.get(file.relative_to(self.mirror.folder).as_posix())
        if file not in self._external:
            self._external[file] = Source.of(str(file), FileState(data=file.read_bytes())) if file.is_file() else None
        return self._external[file]


def classes_in(source: Source) -> list["Node"]:
    return [captures["class"][0] for _, captures in matches(PYTHON, "(class_definition) @class", source.root)]


def base_names(definition: "Node") -> list[str]:
    """The last word of each base that a class lists: `Generic` for `typing.Generic[T]`."""
    bases = definition.child_by_field_name("superclasses")
    listed = [
        base for base in (bases.named_children if bases else ()) if base.type not in ("keyword_argument", "comment")
    ]
    return [text_of(base).partition("[")[0].rpartition(".")[2] for base in listed]

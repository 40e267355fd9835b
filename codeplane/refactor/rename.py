"""Renaming a Python symbol. Pyrefly says where it is used; `__all__` and the checks are done here."""

import keyword
import os
import re
import shutil
import sysconfig
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from codegen.runtime import Conflict, InvalidInput, NotFound, ToolError
from codeplane.git.program import Git
from codeplane.index.grammars import PYTHON, text_of
from codeplane.index.symbols import definitions
from codeplane.process import missing_engine
from codeplane.refactor.lsp import language_server
from codeplane.refactor.previews import keep_preview, mentions, python_files
from codeplane.refactor.source import Source, ancestors, binds_in_module, is_python
from codeplane.text import listing, shown
from codeplane.workspace import Place
from generated.codeplane.models import Refactoring

if TYPE_CHECKING:
    from tree_sitter import Node

# In its default mode Pyrefly answers before it has indexed, and it stops indexing at 2,000 files.
_PYREFLY_OPTIONS = ("lsp", "--indexing-mode", "lazy-blocking", "--workspace-indexing-limit", "1000000")
_PROJECT_FILES = ("pyrefly.toml", "pyproject.toml")
_MOST_OPENED = 200
_SCOPES = ("function_definition", "class_definition", "lambda", "module")


def find_pyrefly() -> str | None:
    """Look beside this interpreter first: an MCP client starts the server without activating its environment."""
    return shutil.which("pyrefly", path=sysconfig.get_path("scripts")) or shutil.which("pyrefly")


def preview_rename(
    place: Place,
    symbol: str,
    new_name: str,
    *,
    path: str | None = None,
    line: int | None = None,
    owner: str | None = None,
) -> Refactoring:
    """Work out a rename and keep it for `apply_preview`."""
    name = symbol.rpartition(".")[2]
    for word in (name, new_name):
        if not word.isidentifier() or keyword.iskeyword(word):
            raise InvalidInput(f"{word!r} is not a name that Python allows.")
    if name == new_name:
        raise InvalidInput("new_name is the name that it has already.")
    if line and not path:
        raise InvalidInput("line needs path.")
    git = Git(place)
    file = git.workspace.real(path) if path else None
    if file and not is_python(file):
        raise InvalidInput("Only Python can be renamed. Use search_code and file_edit.", code="unsupported_language")
    hits = mentions(git, [name])
    sources = {path: source for path in python_files(hits) if (source := Source.load(git.workspace, path))}
    home, offset = _find(sources, symbol, file, line)
    for source, starts in _occurrences(git.workspace.top, sources, home, offset, name, new_name):
        # Pyrefly also offers the uses of an alias, which keep their own name.
        spans = ((start, start + len(name.encode())) for start in starts)
        source.edits = {span: new_name for span in spans if _is_word(source.data, span, name)}
    if not any(start == offset for start, _ in home.edits):
        raise ToolError(f"Pyrefly could not resolve {symbol} in {home.path}.", code="cannot_rename")
    changed = [source for source in sources.values() if source.edits]
    for source in changed:
        _refuse_collision(source, name, new_name)
    _mend_exports(list(sources.values()), name, new_name)
    changes = [source.change() for source in sources.values() if source.edits]
    summary = f"Rename {symbol} to {new_name} in {sum(len(source.edits) for source in sources.values())} places."
    warnings = _warnings(sources.values(), name, new_name)
    return keep_preview(git, summary, changes, owner=owner, words=[name], hits=hits, warnings=warnings)


def _find(sources: dict[str, Source], symbol: str, file: str | None, line: int | None) -> tuple[Source, int]:
    """The file and the byte at which the symbol is named."""
    name = symbol.rpartition(".")[2]
    found = []
    for source in sources.values():
        if file not in (None, source.path):
            continue
        symbols = [each for each in definitions(PYTHON, shown(source.document.text).encode()) if each.is_named(symbol)]
        # Overloads and a property's setter are one symbol, defined several times.
        lines = [line] if line else {each.qualified: each.line for each in reversed(symbols)}.values()
        named = {node.start_point[0] + 1: node for node in reversed(source.names(name))}
        found += [(source, number, named[number]) for number in lines if number in named]
    if not found:
        where = f" on line {line} of {file}" if line else f" in {file}" if file else " in any Python file"
        raise NotFound(f"Found no {symbol!r}{where}. For an attribute or a local name, give path and line.")
    if len(found) > 1:
        places = listing([f"{source.path}:{number}" for source, number, _ in found])
        raise InvalidInput(f"{symbol} is defined at {places}. Choose one with path and line.", code="ambiguous")
    return found[0][0], found[0][2].start_byte


def _occurrences(
    top: Path, sources: dict[str, Source], home: Source, offset: int, name: str, new_name: str
) -> list[tuple[Source, list[int]]]:
    program = find_pyrefly()
    if program is None:
        raise missing_engine("Pyrefly")
    projects = {_project(top, path): source for path, source in sources.items()}
    # Without this, a project that has a src folder and no settings is renamed only inside that folder.
    roots = [str(folder / "src") for folder in {top, *projects} if (folder / "src").is_dir()]
    options = {"pyrefly": {"extraPaths": sorted(roots), "displayTypeErrors": "force-off"}}
    before = (_mark(home) + shown(home.data[:offset])).split("\n")
    position = len(before) - 1, len(before[-1].encode("utf-16-le")) // 2
    with language_server([program, *_PYREFLY_OPTIONS], top, options) as server:

        def ask(opening: Iterable[Source]) -> dict[Path, list[tuple[int, int]]]:
            for source in opening:
                server.open(top / source.path, "python", _mark(source) + shown(source.document.text))
            return server.rename(top / home.path, *position, new_name)

        # Opening one file makes Pyrefly index its project.
        opened = dict.fromkeys([home, *projects.values()])
        places = ask(opened)
        # It reads a hidden or excluded file, or one that is not UTF-8, only when that file is opened too.
        unseen = [source for source in sources.values() if source not in opened and top / source.path not in places]
        if unseen := [source for source in unseen if source.names(name)][:_MOST_OPENED]:
            places |= ask(unseen)
    found = []
    for file, positions in places.items():
        real = Path(os.path.realpath(file))
        if not real.is_relative_to(top):
            raise ToolError(f"It is also defined or used outside the repository, in {file}.", code="cannot_rename")
        if known := sources.get(real.relative_to(top).as_posix()):
            found.append((known, _offsets(known, positions)))
    return found


def _project(top: Path, path: str) -> Path:
    folders = (top / parent for parent in PurePosixPath(path).parents)
    return next((folder for folder in folders if any((folder / name).exists() for name in _PROJECT_FILES)), top)


def _mark(source: Source) -> str:
    """Pyrefly counts a byte order mark as a column, and loses the uses of a name that seems to have moved."""
    return "\ufeff" if source.document.mark else ""


def _offsets(source: Source, positions: Sequence[tuple[int, int]]) -> list[int]:
    starts = [0, *(found.end() for found in re.finditer(rb"\r\n?|\n", source.data))]
    offsets = []
    for line, character in positions:
        if line < len(starts):
            units = character - (len(_mark(source)) if line == 0 else 0)
            text = source.data[starts[line] : starts[line] + 4 * units].decode("utf-8", "surrogateescape")
            prefix = text.encode("utf-16-le", "surrogatepass")[: 2 * units].decode("utf-16-le", "surrogatepass")
            offsets.append(starts[line] + len(prefix.encode("utf-8", "surrogateescape")))
    return offsets


def _is_word(data: bytes, span: tuple[int, int], name: str) -> bool:
    return data[span[0] : span[1]] == name.encode() and not re.match(rb"\w", data[span[1] : span[1] + 1])


def _scope(name: "Node") -> tuple[int, int] | None:
    """The scope in which a bare name is bound or read. A definition's own name belongs to the scope around it."""
    parent = name.parent
    if parent is None or name == parent.child_by_field_name("attribute"):
        return None
    if parent.type == "keyword_argument" and name == parent.child_by_field_name("name"):
        return None
    if parent.type == "dotted_name" and not binds_in_module(name):
        return None
    start = parent if parent.type in _SCOPES and name == parent.child_by_field_name("name") else name
    return next(node.byte_range for node in ancestors(start) if node.type in _SCOPES)


def _refuse_collision(source: Source, name: str, new_name: str) -> None:
    scopes = {_scope(node) for node in source.names(name) if node.byte_range in source.edits} - {None}
    for node in source.names(new_name):
        if _scope(node) in scopes:
            raise Conflict(
                f"{new_name} already means something at {source.path}:{node.start_point[0] + 1}, in a scope where "
                f"{name} is used. Choose another name, or rename that one first.",
                code="name_collision",
            )


def _mend_exports(sources: list[Source], name: str, new_name: str) -> None:
    """Follow the rename into `__all__`, in each module whose own binding of the name was renamed."""
    bindings = {source: [node for node in source.names(name) if binds_in_module(node)] for source in sources}
    renamed = [source for source in sources if any(node.byte_range in source.edits for node in bindings[source])]
    unbound = [source for source in sources if not bindings[source]]
    # The list grows as it is walked, since `from module import *` passes the name on.
    for source in renamed:
        for node in source.exported(name):
            source.replace(node, new_name)
        file = PurePosixPath(source.path)
        module = file.parent.name if file.stem == "__init__" else file.stem
        renamed += [other for other in unbound if other not in renamed and module in _star_imports(other)]


def _star_imports(source: Source) -> set[str]:
    starred = (node for node in source.imports() if any(child.type == "wildcard_import" for child in node.children))
    return {text_of(node.child_by_field_name("module_name")).rpartition(".")[2] for node in starred}


def _warnings(sources: Iterable[Source], name: str, new_name: str) -> list[str]:
    unresolved, shared = [], []
    for source in sources:
        if any(node.byte_range not in source.edits for node in source.names(name)):
            unresolved.append(source.path)
        if source.edits and source.names(new_name):
            shared.append(source.path)
    found = {
        f"Code still says {name}, as another symbol or as a use that could not be resolved, in": unresolved,
        f"Check that nothing is shadowed: {new_name} was already a name in": shared,
    }
    return [f"{warning} {listing(paths)}." for warning, paths in found.items() if paths]

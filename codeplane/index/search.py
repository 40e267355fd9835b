"""The five kinds of search, and paging through what they find."""

import contextlib
import os
from collections.abc import Callable, Generator, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Literal

from codegen.runtime import InvalidInput, NotFound, Page, Pagination, ToolError
from codeplane.git.program import Git, flags
from codeplane.index.grammars import grammar_of, parse, text_of
from codeplane.index.python.mirror import find_pyrefly
from codeplane.index.python.references import references
from codeplane.index.python.source import is_python
from codeplane.index.scan import Hit, grep, list_files, list_unlisted, matches_glob, unlisted
from codeplane.index.symbols import Symbol, SymbolIndex, enclosing, identifiers, locate
from codeplane.paging import Budget, Cursors
from codeplane.projects import Projects, is_within
from codeplane.storage import read_state
from codeplane.text import Document, excerpt, shown, split_lines
from codeplane.workspace import Place
from generated.codeplane.models import Match

if TYPE_CHECKING:
    from tree_sitter import Node

Mode = Literal["text", "regex", "symbol", "definitions", "references"]
# A match's rank, path and position. A page resumes after a key, so an edit elsewhere shifts nothing.
_Key = tuple[int, str, int, int]
# Most matches are only counted, so each is built when it is asked for.
_Found = Generator[tuple[_Key, Callable[[], Match]], None, None]
_CURSORS = Cursors(_Key)
_COUNTED_AHEAD = 5000


def search(
    place: Place,
    query: str,
    mode: Mode = "text",
    *,
    paths: Sequence[str] | None = None,
    glob: str | None = None,
    ignore_case: bool = False,
    context_lines: int = 0,
    limit: int = 20,
    cursor: str | None = None,
    python: str | None = None,
) -> Page[Match]:
    """Search the work tree. total_estimate is None when there are thousands more matches."""
    if "\n" in query or "\0" in query:
        raise InvalidInput("A query is matched against one line at a time, so it can't hold a newline or a NUL.")
    git = Git(place)
    for path in paths or ():
        if not os.path.lexists(git.workspace.top / git.workspace.relative(path)):
            raise NotFound(f"There is no file or folder {path!r}. For a pattern, use glob.")
    scope = _Scope(git, paths, glob)
    if mode in ("text", "regex"):
        # git leaves the CR of a CRLF on the line, where it would keep `$` from matching.
        pattern = f"(*ANYCRLF){query}" if mode == "regex" and "$" in query else query
        found = scope.lines(pattern, ["-F" if mode == "text" else "-P", *flags(ignore_case=ignore_case)])
    else:
        name = query.strip().replace("::", ".")
        found = (
            scope.references(name, python) if mode == "references" else scope.symbols(name, exact=mode == "definitions")
        )
    question = ("search", query, mode, scope.specs, glob, ignore_case)
    after = _order(_CURSORS.read(question, cursor)) if cursor else None
    passed = 0
    ahead: list[tuple[_Key, Callable[[], Match] | None]] = []
    with contextlib.closing(found):
        for key, build in found:
            if after and _order(key) <= after:
                passed += 1
                continue
            ahead.append((key, build if len(ahead) < limit else None))
            if len(ahead) > _COUNTED_AHEAD:
                break
    lines_of = cache(scope.read_lines)
    built = (
        _in_context(build(), lines_of(key[1]) if context_lines else [], context_lines) for key, build in ahead if build
    )
    results = Budget(git.workspace.room).items(built)
    more = _CURSORS.write(question, ahead[len(results) - 1][0]) if len(results) < len(ahead) else None
    total = passed + len(ahead) if len(ahead) <= _COUNTED_AHEAD else None
    return Page(results=results, pagination=Pagination(next_cursor=more, total_estimate=total))


class _Scope:
    """The files that one search covers."""

    def __init__(self, git: Git, paths: Sequence[str] | None, glob: str | None) -> None:
        self._git = git
        self._glob = glob
        self._index = SymbolIndex(git.workspace.top)
        self._unlisted = unlisted(git, [git.workspace.relative(path) for path in paths or ()])
        self.specs = git.pathspecs(paths)

    def lines(self, pattern: str, options: Sequence[str]) -> _Found:
        with contextlib.closing(grep(self._git, pattern, options, self.specs, self._unlisted)) as hits:
            for hit in hits:
                if self._covers(hit.path):
                    yield (0, hit.path, hit.line, 0), partial(_line_match, hit)

    def symbols(self, name: str, *, exact: bool) -> _Found:
        files = list(
            filter(grammar_of, {*list_files(self._git, self.specs), *list_unlisted(self._git, self._unlisted)})
        )
        if not self.specs:
            self._index.keep_only(files)
        folded = name.casefold().replace("#", "")
        found = []
        for path in filter(self._covers, files):
            outline = self._index.outline(path)
            for symbol in outline.symbols if folded in outline.names else ():
                rank = _rank(symbol, name, folded)
                if rank == 0 or (rank and not exact):
                    found.append(((rank, path, symbol.line, symbol.column), partial(_symbol_match, path, symbol)))
        yield from sorted(found, key=lambda item: _order(item[0]))

    def references(self, qualified: str, python: str | None) -> _Found:
        name = qualified.rpartition(".")[2] or qualified
        projects = Projects(self._git.workspace)

        def files_with(*words: str) -> list[str]:
            options = ["-F", "-w", *(part for word in words[1:] for part in ("-e", word))]
            hits = grep(self._git, words[0], options, self.specs, self._unlisted)
            return [path for path in dict.fromkeys(hit.path for hit in hits) if grammar_of(path) and self._covers(path)]

        def is_typed(path: str) -> bool:
            """Installed packages and ignored files are not resolved, so their uses go by name."""
            apart = projects.is_installed(path) or any(is_within(path, folder) for folder in self._unlisted)
            return is_python(path) and not apart

        paths = files_with(name)
        by_type = references(self._git, qualified, python) if any(map(is_typed, paths)) and find_pyrefly() else None
        for path in files_with(name, *by_type.aliases) if by_type and by_type.aliases else paths:
            if grammar := grammar_of(path):
                uses = by_type.uses if by_type and is_typed(path) else None
                source, symbols = self._index.source(path), self._index.outline(path).symbols
                lines, root = source.split(b"\n"), parse(grammar, source)
                defined = {(symbol.line, symbol.column) for symbol in symbols}
                nodes = list(identifiers(root, source, name))
                declared = [alias for node in nodes if (alias := _alias_of(node))]
                aliases = by_type.aliases if by_type and uses else set(map(text_of, declared)) - {name}
                nodes += [
                    node for alias in aliases for node in identifiers(root, source, alias) if node not in declared
                ]
                for node in sorted(nodes, key=lambda node: node.start_byte):
                    line, column, text = locate(lines, node)
                    if (line, column) not in defined and (uses is None or (path, line, column) in uses):
                        match = partial(
                            Match,
                            path=shown(path),
                            line=line,
                            column=column,
                            text=text,
                            enclosing=enclosing(symbols, line),
                            resolved=None if uses is None else uses[path, line, column],
                        )
                        yield (0, path, line, column), match

    def read_lines(self, path: str) -> list[str]:
        try:
            state = read_state(self._git.workspace.top, path)
        except (OSError, ToolError):
            return []
        document = Document.decode(state.data) if state else None
        return split_lines(document.text) if document else []

    def _covers(self, path: str) -> bool:
        return not self._glob or matches_glob(path, self._glob)


def _alias_of(name: "Node") -> "Node | None":
    """The `h` of an import's `helper as h`."""
    item = name.parent.parent if name.parent and name.parent.type == "dotted_name" else name.parent
    is_import = item is not None and item.type in ("aliased_import", "import_specifier", "use_as_clause")
    alias = item.child_by_field_name("alias") if item and is_import else None
    return alias if alias != name else None


def _order(key: _Key) -> tuple[int, bytes, int, int]:
    return key[0], key[1].encode("utf-8", "surrogateescape"), key[2], key[3]


def _rank(symbol: Symbol, name: str, folded: str) -> int | None:
    """Exact, exact but for case, the start of the name, or any part of it."""
    own = (symbol.qualified if "." in name else symbol.name).casefold().replace("#", "")
    if folded not in own:
        return None
    if symbol.is_named(name):
        return 0
    return 1 if own == folded else 2 if own.startswith(folded) else 3


def _line_match(hit: Hit) -> Match:
    column = len(shown(hit.text[: hit.offset]))
    return Match(path=shown(hit.file), line=hit.line, column=column + 1, text=excerpt(shown(hit.text), column))


def _symbol_match(path: str, symbol: Symbol) -> Match:
    return Match(
        path=shown(path),
        line=symbol.line,
        column=symbol.column,
        text=symbol.text,
        symbol=excerpt(symbol.qualified),
        kind=symbol.kind,
        end_line=symbol.end_line,
    )


def _in_context(match: Match, lines: list[str], count: int) -> Match:
    if lines:
        match.before = [excerpt(line, width=160) for line in lines[max(0, match.line - 1 - count) : match.line - 1]]
        match.after = [excerpt(line, width=160) for line in lines[match.line : match.line + count]]
    return match

"""Reading files, whole or by line range."""

from collections.abc import Sequence
from typing import Literal

from pydantic import NonNegativeInt

from codegen.runtime import InvalidInput, NotFound
from codeplane.git.program import Git, literal
from codeplane.index.symbols import named
from codeplane.paging import Cursors, stale_cursor
from codeplane.storage import MAX_FILE_BYTES, FileState, read_state
from codeplane.text import Document, shown, split_lines
from codeplane.workspace import Place, Workspace
from generated.codeplane.models import FileContent, FileContents, LineRange

# Which range to resume, how many of its characters have been given, and the hash of the file that they came from.
_CURSORS = Cursors(tuple[NonNegativeInt, NonNegativeInt, str])
_Side = Literal["base", "ours", "theirs"]
_SIDES: dict[str, _Side] = {"1": "base", "2": "ours", "3": "theirs"}


def read_files(
    place: Place,
    paths: Sequence[str],
    *,
    ranges: Sequence[LineRange] | None = None,
    symbol: str | None = None,
    sides: bool = False,
    encoding: str | None = None,
    cursor: str | None = None,
) -> FileContents:
    """One entry for each range of each file. The contents of a range's pages add up to exactly that range.

    With `sides`, each version of a conflicted file is read in its place.
    """
    workspace = Workspace.of(place)
    if symbol and (ranges or sides):
        raise InvalidInput("symbol can't go with ranges or conflict_sides.")
    spans = _definitions(workspace, paths, symbol, encoding) if symbol else _wanted(workspace, paths, ranges or ())
    wanted = [(*span, *side) for span in spans for side in (_sides(workspace, span[0]) if sides else [(None, None)])]
    question = ("read", wanted, encoding)
    done, offset, seen = _CURSORS.read(question, cursor) if cursor else (0, 0, "")
    budget = workspace.budget()
    files: list[FileContent] = []
    for number, (path, first, last, side, blob) in enumerate(wanted[done:], done):
        state = _stored(workspace, blob) if blob else read_state(workspace.top, workspace.real(path))
        if state is None or state.is_link:
            raise NotFound(f"There is no file {path!r}.")
        if offset and seen != state.hash[:12]:
            raise stale_cursor(path)
        entry = FileContent(path=path, side=side, hash=state.hash, size=len(state.data))
        document = Document.decode(state.data, encoding)
        text = ""
        if document is None:
            entry.binary = True
        else:
            lines = split_lines(document.text)
            if first > max(len(lines), 1):
                raise InvalidInput(f"{path} has {len(lines)} lines, so it has no line {first}.")
            text = shown("".join(lines[first - 1 : last]))
            entry.encoding, entry.total_lines = document.encoding, len(lines)
            entry.start_line = entry.end_line = first + text.count("\n", 0, offset)
        given = ""
        if budget.admit(entry) and ((given := budget.text(text[offset:])) or not text):
            if entry.start_line:
                entry.content, entry.end_line = given, entry.start_line + len(split_lines(given)) - 1
            files.append(entry)
            if offset + len(given) >= len(text):
                offset = 0
                continue
        more = _CURSORS.write(question, (number, offset + len(given), state.hash[:12]))
        return FileContents(files=files, next_cursor=more)
    return FileContents(files=files)


def _sides(workspace: Workspace, path: str) -> Sequence[tuple[_Side | None, str | None]]:
    """The blob of each side that has the file."""
    rows = (
        row.partition("\t") for row in Git(workspace).run("ls-files", "-z", "--unmerged", "--", literal(path)).names
    )
    fields = [about.split() for about, _, name in rows if name == path]
    if not fields or any(mode == "160000" for mode, *_ in fields):
        raise NotFound(f"{path!r} is not a conflicted file. git_status lists those.")
    return [(_SIDES[stage], blob) for _, blob, stage in fields]


def _stored(workspace: Workspace, blob: str) -> FileState:
    git = Git(workspace)
    if int(git.run("cat-file", "-s", blob).line) > MAX_FILE_BYTES:
        raise InvalidInput(f"One side is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.", code="too_large")
    return FileState(data=git.run("cat-file", "blob", blob).data)


def _definitions(
    workspace: Workspace, paths: Sequence[str], symbol: str, encoding: str | None
) -> list[tuple[str, int, int | None]]:
    spans: list[tuple[str, int, int | None]] = []
    for file in dict.fromkeys(map(workspace.relative, paths)):
        state = read_state(workspace.top, workspace.real(file))
        if state is None:
            raise NotFound(f"There is no file {file!r}.")
        if document := Document.decode(state.data, encoding):
            spans += [(file, found.start_line, found.end_line) for found in named(file, document, symbol)]
    if not spans:
        raise NotFound(f"Found no definition of {symbol!r} there. file_map gives a file's outline.")
    return spans


def _wanted(
    workspace: Workspace, paths: Sequence[str], ranges: Sequence[LineRange]
) -> list[tuple[str, int, int | None]]:
    files = list(dict.fromkeys(map(workspace.relative, paths)))
    spans: dict[str, list[tuple[int, int | None]]] = {file: [] for file in files}
    for span in ranges:
        if span.end_line and span.end_line < (span.start_line or 1):
            raise InvalidInput("end_line comes before start_line.")
        for file in [workspace.relative(span.path)] if span.path else files:
            if file not in spans:
                raise InvalidInput(f"A range names {file!r}, which is not in paths.")
            spans[file].append((span.start_line or 1, span.end_line))
    return [(file, first, last) for file in files for first, last in spans[file] or [(1, None)]]

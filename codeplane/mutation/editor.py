"""Turning a list of edits into changes to files."""

import stat
from collections.abc import Sequence
from pathlib import PurePosixPath

from pydantic import NonNegativeInt

from codegen.runtime import Conflict, InvalidInput, NotFound, ToolError
from codeplane.keeping import undoable
from codeplane.mutation import splice
from codeplane.mutation.definitions import definition_span
from codeplane.mutation.report import edited_files, unified_diff
from codeplane.paging import Budget, Cursors, fingerprint, remaining, stale_cursor
from codeplane.storage import FileState, read_state
from codeplane.text import Document
from codeplane.transaction import Change, changed_since, commit, exclusive
from codeplane.workspace import Place, Workspace
from generated.codeplane.models import Edit, EditResult

_CURSORS = Cursors(tuple[NonNegativeInt, str])

# The fields that make sense together. An edit's other fields apply to any action.
_FORMS = {
    "create": [{"content"}],
    "replace": [
        {"old_text", "new_text"},
        {"content"},
        {"content", "start_line"},
        {"content", "start_line", "end_line"},
        {"content", "symbol"},
        {"content", "symbol", "start_line"},
    ],
    "delete": [set[str]()],
}
_USAGE = {
    "create": "create takes content alone.",
    "replace": "replace takes old_text and new_text; or content, alone or with a symbol or start_line and end_line.",
    "delete": "delete takes no text and no lines.",
}


class Editor:
    """Edits the files of one workspace."""

    def __init__(self, place: Place) -> None:
        self._workspace = Workspace.of(place)

    def edit(self, edits: Sequence[Edit], *, dry_run: bool = False, cursor: str | None = None) -> EditResult:
        """Make all of the edits or none. Line ranges and symbols go first; a file's other edits follow in order."""
        if cursor and not dry_run:
            raise InvalidInput("A cursor continues a dry run. Set dry_run, or leave the cursor out.")
        with exclusive(self._workspace):
            changes = self._plan(edits)
            if not dry_run:
                with undoable(self._workspace, [change.path for change in changes]):
                    commit(self._workspace, changes)
        if dry_run:
            return self._preview(changes, cursor)
        files = Budget(self._workspace.room).items(edited_files(changes))
        more = f"All {len(changes)} files were changed. git_status lists them." if len(files) < len(changes) else None
        return EditResult(applied=True, files=files, truncated=more)

    def _preview(self, changes: list[Change], cursor: str | None) -> EditResult:
        files, diff = edited_files(changes), unified_diff(changes)
        version = fingerprint(diff)
        done, seen = _CURSORS.read("edit", cursor) if cursor else (0, version)
        if seen != version:
            raise stale_cursor("The diff")
        first_file, first_character = remaining([files, diff], done)
        budget = self._workspace.budget()
        listed, patch = budget.items(files[first_file:]), budget.text(diff[first_character:])
        done += len(listed) + len(patch)
        more = _CURSORS.write("edit", (done, version)) if done < len(files) + len(diff) else None
        return EditResult(applied=False, files=listed, diff=patch, next_cursor=more)

    def _plan(self, edits: Sequence[Edit]) -> list[Change]:
        workspace = self._workspace
        by_file: dict[str, list[Edit]] = {}
        for edit in edits:
            if edit.path.endswith("/"):
                raise InvalidInput(f"{edit.path!r} names a folder. Folders come and go with their files.")
            # Deleting a symlink removes the link, and editing one changes the file that it leads to.
            path = workspace.real(edit.path) if edit.action == "replace" else workspace.entry(edit.path)
            by_file.setdefault(path, []).append(edit)
        found = {path: read_state(workspace.top, path) for path in by_file}
        if stale := [path for path, own in by_file.items() if self._is_stale(path, found[path], own)]:
            raise changed_since(stale)
        changes = []
        for path, own in by_file.items():
            try:
                after = _apply(found[path], own)
            except ToolError as error:
                raise type(error)(f"Nothing was written. {path}: {error.message}", code=error.code) from None
            if after or found[path]:
                changes.append(Change(path=path, before=found[path], after=after))
        check_folders(workspace, changes)
        return changes

    def _is_stale(self, path: str, state: FileState | None, edits: list[Edit]) -> bool:
        if state and state.is_link:
            # Reading a symlink gives its target's hash. A link to no file has none to compare.
            target = self._workspace.real(path)
            if not (self._workspace.top / target).is_file():
                return False
            state = read_state(self._workspace.top, target)
        return any(edit.expected_hash not in (None, state.hash if state else None) for edit in edits)


def check_folders(workspace: Workspace, changes: Sequence[Change]) -> None:
    """Refuse a new file beneath what is, or will be, a file."""
    files = {change.path for change in changes if change.after}
    for path in files:
        for parent in PurePosixPath(path).parents:
            folder = workspace.top / parent
            if str(parent) in files or (folder.exists() and not folder.is_dir()):
                raise Conflict(f"{path} can't be written, because {parent} is a file.", code="already_exists")


def _apply(state: FileState | None, edits: list[Edit]) -> FileState | None:
    checked = state is None or any(edit.expected_hash for edit in edits)
    for edit in edits:
        given = {name for name in set().union(*_FORMS["replace"]) if getattr(edit, name) is not None}
        if given not in _FORMS[edit.action]:
            raise InvalidInput(_USAGE[edit.action])
        if edit.action != "create" and edit.old_text is None and not checked:
            raise InvalidInput("This edit needs expected_hash, which file_read gives.", code="hash_required")
    encoding = next((edit.encoding for edit in edits if edit.encoding), None)
    if by_line := [edit for edit in edits if edit.start_line or edit.symbol]:
        state, document = _opened(state, encoding)
        spans = [_span(document, edit) for edit in by_line]
        state = FileState(data=document.encode(splice.replace_lines(document, spans)), mode=state.mode)
    for edit in edits:
        if not edit.start_line and not edit.symbol:
            state = _step(state, edit, encoding)
        if state and edit.executable is not None:
            mode = state.mode or stat.S_IFREG | 0o644
            state = FileState(data=state.data, mode=mode | (mode & 0o444) >> 2 if edit.executable else mode & ~0o111)
    return state


def _span(document: Document, edit: Edit) -> tuple[int, int, str]:
    if edit.symbol:
        return definition_span(edit.path, document, edit.symbol, edit.start_line, edit.content or "")
    first = edit.start_line or 1
    return first, first if edit.end_line is None else edit.end_line, edit.content or ""


def _step(state: FileState | None, edit: Edit, encoding: str | None) -> FileState | None:
    if edit.action == "create":
        if state:
            raise Conflict("It exists already. Use replace to change it.", code="already_exists")
        return FileState(data=Document("", encoding or "utf-8").encode(edit.content or ""))
    if edit.action == "delete":
        if state is None:
            raise NotFound("There is no such file.")
        return None
    state, document = _opened(state, encoding)
    if edit.old_text is None:
        content = edit.content or ""
        text = splice.with_endings(content, [document.newline]) if "\n" in document.text else content
    else:
        text = splice.replace_text(document, edit.old_text, edit.new_text or "", everywhere=bool(edit.replace_all))
    return FileState(data=document.encode(text), mode=state.mode)


def _opened(state: FileState | None, encoding: str | None) -> tuple[FileState, Document]:
    if state is None or state.is_link:
        raise NotFound("There is no such file.")
    document = Document.decode(state.data, encoding)
    if document is None:
        raise InvalidInput("It is a binary file, which can be deleted but not edited.", code="binary_file")
    return state, document

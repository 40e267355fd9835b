"""One writer at a time, and a journal from which a batch that was cut short is undone.

The journal is written before the first file is touched and removed after the last, so whoever holds the lock and
finds a journal knows that its writer died.
"""

import contextlib
import fcntl
import logging
import os
import time
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import ValidationError

from codegen.runtime import Conflict, ToolError
from codeplane.cancellation import raise_if_cancelled
from codeplane.storage import FileState, Stored, read_state, save, write_state
from codeplane.text import listing
from codeplane.workspace import Workspace

_log = logging.getLogger(__name__)


class Change(Stored):
    """One file before and after. None means that there is no such file."""

    path: str
    before: FileState | None
    after: FileState | None


class _Journal(Stored):
    version: Literal[1] = 1
    batch: str
    changes: list[Change]
    new_folders: list[str]

    def scratch(self, file: Path) -> Path:
        return file.with_name(f".codeplane-{self.batch}.tmp")


@contextlib.contextmanager
def exclusive(workspace: Workspace) -> Iterator[None]:
    """Hold the repository against every other thread and server, with no batch left half done."""
    # Linked worktrees share their refs and their stash, so they share the lock.
    shared = workspace.common_dir
    folder = shared / "codeplane" if shared else workspace.private
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / "lock").open("ab")
    except OSError as error:
        raise ToolError(f"Nothing can be written here: {error}", code="write_failed") from None
    deadline = time.monotonic() + workspace.timeout
    with lock:
        while True:
            raise_if_cancelled()
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise ToolError("Another call is still writing here.", code="busy", retryable=True) from None
                time.sleep(0.005)
        _undo_journal(workspace)
        yield


def recover(workspace: Workspace) -> None:
    """Undo a batch whose writer died, if there is one."""
    if _journal_file(workspace).exists():
        with exclusive(workspace):
            pass


def verify(workspace: Workspace, changes: Sequence[Change]) -> None:
    """Refuse the batch unless every file is as it was when the changes were worked out."""
    stale = [
        change.path
        for change in changes
        if not _same(read_state(workspace.top, change.path), change.before) or is_diverted(workspace, change.path)
    ]
    if stale:
        raise changed_since(stale)


def changed_since(paths: Sequence[str]) -> Conflict:
    return Conflict(
        f"Nothing was written. Changed since it was read or previewed: {listing(paths)}.", code="stale_file"
    )


def commit(workspace: Workspace, changes: Sequence[Change]) -> None:
    """Make every change or none. The caller holds `exclusive`."""
    verify(workspace, changes)
    top = workspace.top
    parents = {parent for change in changes if change.after for parent in PurePosixPath(change.path).parents}
    journal = _Journal(
        batch=uuid.uuid4().hex,
        changes=list(changes),
        new_folders=sorted(str(parent) for parent in parents if not (top / parent).exists()),
    )
    try:
        save(_journal_file(workspace), journal)
        _sync(workspace.private)
        for change in changes:
            _put(journal, top / change.path, change.after)
        for folder in {(top / change.path).parent for change in changes}:
            _sync(folder)
        raise_if_cancelled()
    except (ToolError, KeyboardInterrupt):
        _undo_journal(workspace)
        raise
    except OSError as error:
        _undo_journal(workspace)
        raise ToolError(f"Nothing was changed, because a write failed: {error}", code="write_failed") from error
    _journal_file(workspace).unlink()
    _sync(workspace.private)
    for change in changes:
        if change.after is None:
            prune(top, change.path)


def _journal_file(workspace: Workspace) -> Path:
    return workspace.private / "journal.json"


def _undo_journal(workspace: Workspace) -> None:
    file = _journal_file(workspace)
    try:
        journal = _Journal.model_validate_json(file.read_bytes())
    except FileNotFoundError:
        return
    except ValidationError:
        raise ToolError(
            f"An unfinished edit is recorded in {file}, which this release can't read. "
            "Start the release that wrote it, or check the work tree and delete that file.",
            code="unreadable_journal",
        ) from None
    edited_since = [change.path for change in reversed(journal.changes) if not _undo(workspace, journal, change)]
    for folder in reversed(journal.new_folders):
        with contextlib.suppress(OSError):
            (workspace.top / folder).rmdir()
    if edited_since:
        kept = file.replace(file.with_name(f"journal-{journal.batch}.json"))
        _log.warning("Undid an unfinished edit, but not in %s, changed since. Old contents: %s", edited_since, kept)
    else:
        file.unlink()
        _log.warning("Undid an unfinished edit of %d files in %s", len(journal.changes), workspace.top)


def _undo(workspace: Workspace, journal: _Journal, change: Change) -> bool:
    """Put one file back, unless someone has worked on it since."""
    if is_diverted(workspace, change.path):
        return False
    file = workspace.top / change.path
    if os.path.lexists(journal.scratch(file)):
        journal.scratch(file).unlink()
    try:
        current = read_state(workspace.top, change.path)
    except ToolError:
        return False
    if _same(current, change.before):
        return True
    if not _same(current, change.after):
        return False
    _put(journal, file, change.before)
    return True


def is_diverted(workspace: Workspace, path: str) -> bool:
    """Whether a folder on the way to `path` has become a symlink."""
    folder = (workspace.top / path).parent
    return Path(os.path.realpath(folder)) != folder


def _same(found: FileState | None, wanted: FileState | None) -> bool:
    if found is None or wanted is None:
        return found is wanted
    return found.data == wanted.data and wanted.mode in (None, found.mode)


def _put(journal: _Journal, file: Path, state: FileState | None) -> None:
    if state is None:
        file.unlink()
    else:
        write_state(file, state, journal.scratch(file))


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def prune(top: Path, deleted: str) -> None:
    """Remove the folders that a deletion emptied: Python would still import one as a namespace package."""
    path = PurePosixPath(deleted)
    cache = top / path.parent / "__pycache__"
    with contextlib.suppress(OSError):
        if path.suffix == ".py" and not cache.is_symlink():
            for compiled in cache.iterdir():
                if compiled.suffix == ".pyc" and compiled.name.startswith(f"{path.stem}."):
                    compiled.unlink()
            cache.rmdir()
    with contextlib.suppress(OSError):
        for folder in path.parents[:-1]:
            (top / folder).rmdir()

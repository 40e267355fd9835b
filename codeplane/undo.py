"""Undoing one call. An undo is recorded like any other call, so it can be undone in turn."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from codegen.runtime import Conflict, ToolError
from codeplane.git.restoring import Restorer
from codeplane.keeping import NOT_KEPT, Differences, Keeper, Record, find_record, locate, put_back, version_of
from codeplane.paging import Budget
from codeplane.projects import folders_above
from codeplane.text import listing, shown
from codeplane.transaction import exclusive, prune
from codeplane.workspace import Place, Workspace
from generated.codeplane.models import EditedFile, EditResult

__all__ = ["undo"]


def undo(place: Place, request_id: str | None = None, *, dry_run: bool = False) -> EditResult:
    """Put back whatever a call changed, or nothing if any of it has changed since. The default is the latest call."""
    workspace = Workspace.of(place)
    with exclusive(workspace):
        folder, record = find_record(workspace, request_id)
        lost = [path for path, (before, _) in record.files.items() if before == NOT_KEPT]
        record.files = {path: pair for path, pair in record.files.items() if path not in lost}
        uses_git = record != Record(files=record.files) or any(map(_is_row, record.files.values()))
        git = Restorer(workspace) if uses_git else None
        pairs = record.files | record.marks
        stale = [path for path, (_, after) in pairs.items() if version_of(workspace, path) != after]
        if stale := [*stale, *_in_the_way(workspace, record.files), *(git.changed_since(record) if git else ())]:
            raise Conflict(
                f"Nothing was undone. Changed since that call: {listing(list(dict.fromkeys(stale)))}. "
                "Undo the later calls first.",
                code="stale_file",
            )
        if not dry_run:
            _revert(workspace, git, folder, record)
    files = Budget(workspace.room // 2).items(_described(record.files))
    warnings = [f"These are as they were before the call too: {listing(also)}."] if (also := _others(record)) else []
    if lost:
        warnings.append(f"There is no copy of these ignored or unreadable files, so they stay: {listing(lost)}.")
    more = f"The undo covers {len(record.files)} files." if len(files) < len(record.files) else None
    return EditResult(applied=not dry_run, files=files, warnings=warnings or None, truncated=more)


def _revert(workspace: Workspace, git: Restorer | None, folder: Path, record: Record) -> None:
    keeper = Keeper(workspace)
    files, marks = keeper.keep(record.files), keeper.keep(record.marks)
    inverse = Record(**{part: {name: pair[::-1] for name, pair in each.items()} for part, each in vars(record).items()})
    try:
        if git:
            git.pin(inverse, keeper.folder)
            git.unpack(folder)
        rows = {path: pair[0] or "" for path, pair in record.files.items() if _is_row(pair)}
        _put_back(workspace, folder, {path: pair for path, pair in record.files.items() if path not in rows})
        if git:
            git.check_out({os.path.normpath(workspace.prefix + path): row for path, row in rows.items()})
            git.restore(record)
            _put_back(workspace, folder, record.marks)
    except OSError as error:
        message = f"The undo stopped partway, so check git_status. The copies are in {folder}: {error}"
        raise ToolError(message, code="write_failed") from None
    finally:
        now = [{path: (old, version_of(workspace, path)) for path, old in each.items()} for each in (files, marks)]
        keeper.finish(replace(inverse, files=now[0], marks=now[1]))


def _put_back(workspace: Workspace, folder: Path, versions: Differences) -> None:
    """Removals go first, since a file may have taken the place of a folder, or a folder that of a file."""
    for path, (before, _) in sorted(versions.items(), key=lambda item: item[1][0] is not None):
        file = locate(workspace, path)
        if before:
            with contextlib.suppress(OSError):
                file.rmdir()
            put_back(folder, before, file)
        else:
            file.unlink(missing_ok=True)
            # git takes an empty `rebase-merge` for a rebase in progress.
            top = file.parent.parent if os.path.isabs(path) else workspace.work_tree
            prune(top, os.path.relpath(file, top))


def _in_the_way(workspace: Workspace, files: Differences) -> Iterator[str]:
    """Whatever has since taken the place of a file that would return, or of one of its folders."""
    for path in (path for path, (before, after) in files.items() if before and not after):
        file = locate(workspace, path)
        others = [folder for folder in folders_above(path)[1:] if version_of(workspace, folder)]
        if file.is_dir() and not others:
            others = [os.path.relpath(each, workspace.top) for each in file.rglob("*") if not each.is_dir()]
        yield from (other for other in others if other not in files)


def _is_row(pair: tuple[str | None, str | None]) -> bool:
    return (pair[0] or "").startswith("H ")


def _described(files: Differences) -> Iterator[EditedFile]:
    for path, pair in files.items():
        before, after = pair
        if before is None:
            yield EditedFile(path=shown(path), action="deleted")
        else:
            digest = None if _is_row(pair) else before.split()[1]
            yield EditedFile(path=shown(path), action="modified" if after else "created", hash=digest)


def _others(record: Record) -> list[str]:
    parts = {"the index": record.index, "the stash": record.stashes, "git's own state": record.marks}
    return [*record.refs, *(name for name, part in parts.items() if part)]

"""The state of a repository before and after a call, and the record of the difference."""

import contextlib
import logging
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from codegen.runtime import ToolError
from codeplane.cancellation import is_cancelled
from codeplane.git.status import Entry, Operation, StatusReader
from codeplane.keeping import NOT_KEPT, Differences, Keeper, Record, differences, locate, stamp_at, version_of
from codeplane.projects import folders_above
from codeplane.text import listing

_log = logging.getLogger(__name__)

# No tool overwrites an ignored file, but a hook or a check may. Past these limits such a change is only reported.
_MOST_IGNORED_FILES = 2000
_MOST_IGNORED_BYTES = 64 << 20
# What git keeps of an operation in progress.
_MARKS = ("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "SQUASH_MSG")
_MARK_FOLDERS = ("rebase-merge", "rebase-apply", "sequencer")
# In place of `git ls-files -v`'s letter, for a file that is only marked as to be added.
INTENDED = "I"
# The bytes of the index that was listed last, and its rows. A call mostly finds the index as the one before left it.
_last_listed: dict[Path, tuple[bytes, dict[str, str]]] = {}


@dataclass(frozen=True)
class Snapshot:
    """Everything that git could not bring back: the index, and the files that are changed, untracked or ignored."""

    head: str
    branch: str
    operation: Operation | None
    entries: dict[str, Entry]
    stamps: dict[str, tuple[int, ...] | None]
    # The version of each file of which there is a copy.
    kept: dict[str, str | None]
    index: bytes | None
    index_time_ns: int
    # The index as text, by path from the top of the repository. A conflicted path has a line for each side.
    rows: dict[str, str]
    taken_ns: int

    @property
    def conflicts(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.conflicted]

    @property
    def position(self) -> tuple[str, str, Operation | None]:
        return self.head, self.branch, self.operation


class Snapshots(StatusReader):
    def snapshot(self, keeper: Keeper | None = None) -> Snapshot:
        """With a keeper, the files are copied too."""
        taken = time.time_ns()
        headers, entries = self._scan([], "all", "--ignored=matching", "--no-renames")
        index = self._git_dir / "index"
        data, written = (index.read_bytes(), index.stat().st_mtime_ns) if index.exists() else (None, 0)
        rows = self._index_rows(data, entries)
        # git says nothing of a file that is marked assume-unchanged or skip-worktree, and yet may overwrite it.
        unwatched = (self._local(path) for path, row in rows.items() if row[0] not in f"HM{INTENDED}")
        listed = {entry.path: entry for entry in entries}
        files = [*(path for path in listed if not path.endswith("/")), *filter(self._on_disk, unwatched)]
        stamps = {path: stamp_at(self.workspace, path) for path in files}
        kept: dict[str, str | None] = {}
        if keeper:
            ignored = {path: stamp[1] for path, stamp in stamps.items() if stamp and _is_ignored(listed, path)}
            kept = keeper.keep([*(path for path in stamps if path not in ignored), *_smallest(ignored)])
            keeper.forget_other_copies()
        position = headers["oid"], headers["head"], self._operation()
        kept = {path: version for path, version in kept.items() if version != NOT_KEPT}
        return Snapshot(*position, listed, stamps, kept, data, written, rows, taken)

    def changed_files(self, before: Snapshot, after: Snapshot) -> Differences:
        found: Differences = {}
        for path, stamp in before.stamps.items():
            if stamp_at(self.workspace, path) != stamp:
                found[path] = before.kept.get(path, NOT_KEPT if stamp else None), version_of(self.workspace, path)
        written = {path for path, entry in after.entries.items() if entry.code[1] != "." and not path.endswith("/")}
        written.update(map(self._local, differences(before.rows, after.rows)))
        for path in sorted(written - before.stamps.keys()):
            row = before.rows.get(os.path.normpath(self.workspace.prefix + path))
            if row:
                if row[0] == "H" and not row.startswith("H 160000"):
                    found[path] = row, version_of(self.workspace, path)
            elif not self._was_out_of_sight(before, path):
                found[path] = None, version_of(self.workspace, path)
        return {path: pair for path, pair in found.items() if pair[0] != pair[1]}

    def refs_now(self, now: Snapshot) -> tuple[dict[str, str], dict[str, str]]:
        """The branches with HEAD, and the stashes."""
        listed = self.run("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/stash").line
        refs = dict(row.partition(" ")[::2] for row in listed.split("\n") if row)
        stashes = self.stashes_now() if refs.pop("refs/stash", None) else ""
        head = f"refs/heads/{now.branch}"
        if head not in refs or now.branch == "(detached)":
            head = self.attempt("symbolic-ref", "--quiet", "HEAD").line or now.head
        return refs | {"HEAD": head}, {"stash": stashes}

    def stashes_now(self) -> str:
        return self.attempt("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "refs/stash", "--").line

    def pin(self, record: Record, folder: Path, unchanged: Iterable[str] = ()) -> None:
        """Pack the objects that the call left with no ref, since `git gc` may remove them before it is undone.

        `unchanged` are the paths whose rows of the index were as HEAD had them.
        """
        rows = (record.index[path][0] or "" for path in record.index.keys() - set(unchanged))
        blobs = (row.split() for each in rows for row in each.splitlines())
        lost = [fields[2] for fields in blobs if fields[0] != INTENDED and fields[1] != "160000"]
        lost += [old for old, _ in record.refs.values() if old and not old.startswith("refs/")]
        for old, new in record.stashes.values():
            lost += [row.split()[0] for row in set((old or "").split("\n")) - {"", *(new or "").split("\n")}]
        if lost:
            kept = self.run("rev-parse", "--branches", "--remotes").line.split()
            feed = "\n".join([*lost, *(f"^{commit}" for commit in kept), ""]).encode()
            with (
                self.stream("pack-objects", "--revs", "--stdout", "--quiet", feed=feed) as running,
                (folder / "objects.pack").open("wb") as pack,
            ):
                pack.writelines(running.chunks())

    @contextlib.contextmanager
    def _recorded(self, *, with_files: bool = True) -> Iterator[Snapshot]:
        """Record what the block changes, whether or not it fails. The caller holds the repository's lock."""
        self._keeper = keeper = Keeper(self.workspace)
        before = self.snapshot(keeper if with_files else None)
        (refs, stashes), marks = self.refs_now(before), keeper.keep(self._mark_files())

        def finish() -> Record:
            after = self.snapshot()
            refs_after, stashes_after = self.refs_now(after)
            record = Record(
                files=self.changed_files(before, after) if with_files else {},
                index=differences(before.rows, after.rows),
                refs=differences(refs, refs_after),
                stashes=differences(stashes, stashes_after),
                marks=differences(marks, {path: version_of(self.workspace, path) for path in self._mark_files()}),
            )
            if record.index or before.position != after.position:
                record.position = {"HEAD": (repr(before.position), repr(after.position))}
            self.pin(record, keeper.folder, (path for path in record.index if self._local(path) not in before.entries))
            keeper.finish(record)
            return record

        record = Record()
        try:
            yield before
        finally:
            try:
                record = finish()
            except (ToolError, OSError) as error:  # The call's own outcome must still reach the caller.
                self._leave_notice(f"A call can't be undone, but its copies are in {keeper.folder}: {error}")
        if is_cancelled() and record != Record():
            changed = listing([*record.files, *record.refs]) or "only git's own state"
            self._leave_notice(
                f"A call was cancelled too late to stop it, and changed {changed}. "
                f"file_edit with undo {keeper.call_id} takes that back."
            )

    def _where_kept(self, what: str) -> str:
        return f"{what} is kept. file_edit with undo {self._keeper.call_id} brings it back."

    def _leave_notice(self, text: str) -> None:
        _log.warning("%s", text)
        with contextlib.suppress(OSError):
            self._notice_file.write_text(text, "utf-8")

    def _index_rows(self, index: bytes | None, entries: list[Entry]) -> dict[str, str]:
        listed, rows = _last_listed.get(self._git_dir, (None, {}))
        if index is None or listed != index:
            rows = {}
            for record in self.run("ls-files", "-z", "--stage", "-v", "--full-name", "--", ":/").names:
                row, _, path = record.partition("\t")
                rows[path] = f"{rows[path]}\n{row}" if path in rows else row
            _last_listed.clear()
            if index and index == (self._git_dir / "index").read_bytes():  # Someone else may have written it meanwhile.
                _last_listed[self._git_dir] = index, rows
        rows = dict(rows)
        for entry in entries:
            if entry.code == ".A" and (path := os.path.normpath(self.workspace.prefix + entry.path)) in rows:
                rows[path] = INTENDED + rows[path][1:]
        return rows

    def _mark_files(self) -> list[str]:
        """The settings are among them because they hold each branch's upstream."""
        files = [self._git_dir / name for name in _MARKS]
        files += [file for name in _MARK_FOLDERS for file in (self._git_dir / name).rglob("*")]
        return [*map(str, files), str(self._unstashing_file), f"{self.workspace.common_dir}/config"]

    @property
    def _unstashing_file(self) -> Path:
        return self.workspace.private / "unstashing.json"

    def _was_out_of_sight(self, before: Snapshot, path: str) -> bool:
        """Whether a file that git lists only now was there all along, in a folder that is no longer ignored."""
        if not any(f"{folder}/" in before.entries for folder in folders_above(path)[1:]):
            return False
        file = locate(self.workspace, path)
        return os.path.lexists(file) and file.lstat().st_ctime_ns < before.taken_ns


def _is_ignored(entries: dict[str, Entry], path: str) -> bool:
    return path in entries and entries[path].ignored


def _smallest(sizes: dict[str, int]) -> Iterator[str]:
    room = _MOST_IGNORED_BYTES
    for path in sorted(sizes, key=sizes.__getitem__)[:_MOST_IGNORED_FILES]:
        room -= sizes[path]
        if room >= 0:
            yield path

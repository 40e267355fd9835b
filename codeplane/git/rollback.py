"""Keeping uncommitted work safe from a git command, or one of its hooks, that fails or is interrupted."""

import contextlib
import itertools
import os
import time
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

from codegen.runtime import Conflict, InvalidInput, NotFound, ToolError
from codeplane.cancellation import raise_if_cancelled
from codeplane.git.snapshots import Snapshot, Snapshots
from codeplane.git.status import Entry
from codeplane.keeping import put_back, stamp_at, version_of
from codeplane.text import listing
from codeplane.transaction import exclusive, is_diverted

_MOST_IGNORED_FILES = 200_000


class Rollback(Snapshots):
    @contextlib.contextmanager
    def _writing(self) -> Iterator[Snapshot]:
        """Take the lock, record the block for an undo, and roll it back if it fails."""
        with exclusive(self.workspace), self._recorded() as before, self._guarded(before):
            yield before

    @contextlib.contextmanager
    def _guarded(self, before: Snapshot) -> Iterator[None]:
        """If the block fails, put back what it disturbed, and add to its error whatever is still different.

        The caller is inside `_recorded`.
        """
        raise_if_cancelled()
        try:
            yield
            # Most commands run to their end. Their caller, having gone, would never learn what they did.
            raise_if_cancelled()
        except ToolError as error:
            sentences = list(self._roll_back(before, error.code))
            # These are our own refusals, before which no hook has run.
            if not isinstance(error, Conflict | InvalidInput | NotFound):
                sentences += self._changes_in_ignored_folders(before)
            notes = " ".join(sentences)
            if not notes:
                raise
            if error.code == "cancelled":
                self._leave_notice(f"After a cancelled call: {notes}")
            raise type(error)(f"{error.message}\n{notes}", code=error.code, retryable=error.retryable) from None
        except KeyboardInterrupt:
            if notes := " ".join(self._roll_back(before, "cancelled")):
                self._leave_notice(f"After an interrupted call: {notes}")
            raise

    def _roll_back(self, before: Snapshot, code: str) -> Iterator[str]:
        """Undo what can be undone, and give a sentence for each thing that the caller should know."""
        try:
            if code in ("timeout", "cancelled") and not before.operation and (begun := self._operation()):
                self.attempt(begun, "--abort")
            after = self.snapshot()
            backup = self.workspace.private / "backups" / f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}"
            if after.position == before.position:
                self._restore_index(before, after)
            else:
                yield _movement(before, after)
            yield from self._restore_files(before, after, backup, everything=code == "cancelled")
            if backup.exists():
                yield f"The other version of each such file is in {backup}."
        except (ToolError, OSError) as error:
            yield f"The work tree could not be put back as it was, so check git_status: {error}"

    def _restore_index(self, before: Snapshot, after: Snapshot) -> None:
        """Put back the index, and the clean files that git had updated along with it, as a half-done merge does."""
        if after.index == before.index:
            return
        index, lock = self._git_dir / "index", self._git_dir / "index.lock"
        with lock.open("xb") as file:
            file.write(before.index or b"")
        # git distrusts what the index says of files that are as new as the index itself.
        os.utime(lock, ns=(before.index_time_ns, before.index_time_ns))
        lock.replace(index)
        if before.index is None:
            index.unlink()
        updated = [entry for entry in _newly_changed(before, after) if entry.code[1] == "." and not entry.submodule]
        for entry in updated:
            if entry.code[0] == "A":
                self._put(entry.path, None)
        self._run_on([entry.path for entry in updated if entry.code[0] != "A"], "restore", "--worktree")

    def _restore_files(self, before: Snapshot, after: Snapshot, backup: Path, *, everything: bool) -> Iterator[str]:
        """Bring back the edits that vanished.

        A file that was rewritten, by a formatter or a person, is left and reported. After a cancellation there is no
        reply to report it in, so `everything` is put back.
        """
        moved = after.position != before.position
        restored, changed = [], []
        for path in filter(lambda path: self._differs(before, path), before.stamps):
            was, now = before.entries.get(path, Entry(path, ".M")), after.entries.get(path)
            # Writing over a file that is absent, or that is just what git has, loses nothing.
            vanished = now is None or now.code[1] == "." or not self._on_disk(path)
            superseded = moved and (was.conflicted or was.code[1] == ".")
            restorable = path in before.kept and not is_diverted(self.workspace, path)
            if restorable and not superseded and (vanished or everything):
                if not vanished:
                    self._back_up(backup, path, self._keeper.keep([path])[path])
                    restored.append(path)
                self._put(path, before.kept[path])
            else:
                self._back_up(backup, path, before.kept.get(path))
                changed.append(path)
        changed += [entry.path for entry in _newly_changed(before, after) if moved or entry.code[1] != "."]
        changed += [path for path in before.entries if path.endswith("/") and not self._on_disk(path)]
        listed = before.entries | after.entries
        changed += [path for path in self._moved_with_head(before, after) if path not in listed]
        if restored:
            yield f"These files had been rewritten, and were put back: {listing(restored)}."
        if changed:
            yield f"These files changed during the call: {listing(sorted(changed))}."

    def _moved_with_head(self, before: Snapshot, after: Snapshot) -> list[str]:
        if after.head == before.head:
            return []
        trees = (self._empty_tree() if each.head == "(initial)" else each.head for each in (before, after))
        return self._changed_files("diff", *trees)

    def _changes_in_ignored_folders(self, before: Snapshot) -> Iterator[str]:
        """Such folders are too large to copy before each call, so their times are read after a failure."""
        top = self.workspace.top
        folders = (top / path for path in before.entries if path.endswith("/"))
        inside = (file for folder in folders for file in itertools.chain([folder], folder.rglob("*")))
        changed = []
        with contextlib.suppress(OSError):
            for file in itertools.islice(inside, _MOST_IGNORED_FILES):
                with contextlib.suppress(OSError):
                    if file.lstat().st_ctime_ns > before.taken_ns:
                        changed.append(os.path.relpath(file, top) + ("/" if file.is_dir() else ""))
            if next(inside, None):
                yield f"Only {_MOST_IGNORED_FILES} of the files in ignored folders were checked for changes."
        if changed:
            yield f"In ignored folders, these were written, or gained or lost a file: {listing(changed)}."

    def _differs(self, before: Snapshot, path: str) -> bool:
        if stamp_at(self.workspace, path) == before.stamps[path]:
            return False
        return path not in before.kept or version_of(self.workspace, path) != before.kept[path]

    def _put(self, path: str, version: str | None) -> None:
        file = self.workspace.top / path
        if version:
            put_back(self._keeper.folder, version, file)
        else:
            file.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                for folder in Path(path).parents[:-1]:
                    (self.workspace.top / folder).rmdir()

    def _back_up(self, backup: Path, path: str, version: str | None) -> None:
        if version:
            backup.mkdir(mode=0o700, parents=True, exist_ok=True)
            put_back(self._keeper.folder, version, backup / os.path.normpath(self.workspace.prefix + path))


def _newly_changed(before: Snapshot, after: Snapshot) -> Sequence[Entry]:
    return [entry for path, entry in after.entries.items() if path not in before.entries]


def _movement(before: Snapshot, after: Snapshot) -> str:
    parts = []
    if (after.head, after.branch) != (before.head, before.branch):
        parts.append(
            f"HEAD did move, from {before.head[:12]} on {before.branch} to {after.head[:12]} on {after.branch}."
        )
    if after.operation != before.operation:
        parts.append(
            f"A {after.operation} is in progress." if after.operation else f"The {before.operation} has ended."
        )
    return " ".join(parts)

"""What differs between HEAD, the index and the work tree."""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from codeplane.git.program import Finished, Git
from codeplane.paging import Cursors
from codeplane.text import shown
from generated.codeplane.models import ConflictedFile, FileStatus, RepoStatus

Operation = Literal["merge", "rebase", "cherry-pick", "revert", "am", "stash"]

CHANGE_KINDS = {
    "A": "added",
    "M": "modified",
    "D": "deleted",
    "R": "renamed",
    "C": "copied",
    "T": "type_changed",
    "U": "conflicted",
}
_CONFLICT_KINDS = {
    "UU": "both_modified",
    "AA": "both_added",
    "DD": "both_deleted",
    "AU": "added_by_us",
    "UA": "added_by_them",
    "DU": "deleted_by_us",
    "UD": "deleted_by_them",
}
# In order, since a rebase also leaves the marks of the step that it stopped in.
_MARKS: dict[str, Operation] = {
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "MERGE_HEAD": "merge",
}
PICK_REFS: dict[Operation, str] = {"cherry-pick": "CHERRY_PICK_HEAD", "revert": "REVERT_HEAD"}
# How many fields come before the path, in each kind of record of the porcelain v2 format.
_FIELDS = {"1": 8, "2": 9, "u": 10, "?": 1, "!": 1}
_NOTICE_SECONDS = 600
_CURSORS = Cursors(tuple[str, str])


class Entry(NamedTuple):
    path: str
    code: str
    old_path: str | None = None
    submodule: bool = False

    @property
    def conflicted(self) -> bool:
        return self.code in _CONFLICT_KINDS

    @property
    def untracked(self) -> bool:
        return self.code == "??"

    @property
    def ignored(self) -> bool:
        return self.code == "!!"

    @property
    def tracked(self) -> bool:
        return not self.untracked and not self.ignored

    @property
    def outside(self) -> bool:
        """Whether the file is in the repository but not in the folder served."""
        return self.path.startswith("../")

    def as_conflict(self) -> ConflictedFile:
        return ConflictedFile.model_validate({"path": shown(self.path), "kind": _CONFLICT_KINDS[self.code]})

    def listings(self) -> Iterator[tuple[str, FileStatus | ConflictedFile | str]]:
        """The lists of a RepoStatus that this file is in, and how it appears there."""
        if self.untracked:
            yield "untracked", shown(self.path)
        elif self.conflicted:
            yield "conflicts", self.as_conflict()
        else:
            for side, letter in zip(("staged", "unstaged"), self.code, strict=True):
                if letter != ".":
                    old_path = shown(self.old_path) if self.old_path and letter in "RC" else None
                    fields = {"path": shown(self.path), "status": CHANGE_KINDS[letter], "old_path": old_path}
                    yield side, FileStatus.model_validate(fields)


class StatusReader(Git):
    def status(
        self, *, include_untracked: bool = True, paths: Sequence[str] | None = None, cursor: str | None = None
    ) -> RepoStatus:
        """The branch, and every file that is not as HEAD has it."""
        specs = self.pathspecs(paths)
        question = ("status", include_untracked, specs)
        after = _CURSORS.read(question, cursor) if cursor else ("", "")
        headers, entries = self._scan(specs, "normal" if include_untracked else "no")
        lists: dict[str, list[object]] = {"staged": [], "unstaged": [], "untracked": [], "conflicts": []}
        budget, more = self.workspace.budget(), None
        for entry in sorted(entry for entry in entries if entry[:2] > after):
            listings = list(entry.listings())
            if not budget.admit([item for _, item in listings]):
                more = _CURSORS.write(question, after)
                break
            for name, item in listings:
                lists[name].append(item)
            after = entry[:2]
        ahead, behind = (abs(int(count)) for count in headers["ab"].split()) if "ab" in headers else (None, None)
        return RepoStatus.model_validate(
            {
                "branch": None if headers["head"] == "(detached)" else headers["head"],
                "head": None if headers["oid"] == "(initial)" else headers["oid"],
                "upstream": headers.get("upstream"),
                "ahead": ahead,
                "behind": behind,
                # A stash that conflicts is the one operation that leaves no mark but its conflicts.
                "operation": self._operation() or ("stash" if any(entry.conflicted for entry in entries) else None),
                "clean": not entries,
                "warnings": self._notices() or None,
                "next_cursor": more,
                **lists,
            }
        )

    def _status_with(self, *warnings: str | None) -> RepoStatus:
        status = self.status()
        status.warnings = [*(status.warnings or ()), *filter(None, warnings)] or None
        return status

    @property
    def _notice_file(self) -> Path:
        """Holds what a cancelled call would have said, since such a call gets no reply."""
        return self.workspace.private / "notice.txt"

    def _notices(self) -> list[str]:
        with contextlib.suppress(OSError):
            if time.time() - self._notice_file.stat().st_mtime < _NOTICE_SECONDS:
                return [self._notice_file.read_text("utf-8")]
        return []

    def _scan(self, specs: Sequence[str], untracked: str, *options: str) -> tuple[dict[str, str], list[Entry]]:
        command = ("status", "--porcelain=v2", "--branch", "-z", f"--untracked-files={untracked}", *options)
        with self._inspect(*command, "--", *specs, settings=["core.untrackedCache=true"]) as running:
            listed = Finished.of(running)
        if listed.status:
            raise listed.failure("git status failed")
        records = iter(listed.names)
        headers, entries = {}, []
        for record in records:
            if record.startswith("# branch."):
                name, _, value = record.removeprefix("# branch.").partition(" ")
                headers[name] = shown(value)
            elif kind := _FIELDS.get(record[0]):
                fields = record.split(" ", kind)
                code, submodule = (record[0] * 2, False) if kind == 1 else (fields[1], fields[2].startswith("S"))
                old_path = self._local(next(records)) if record[0] == "2" else None
                entries.append(Entry(self._local(fields[-1]), code, old_path, submodule))
        return headers, entries

    def _conflicts(self, specs: Sequence[str] = ()) -> list[Entry]:
        return [entry for entry in self._scan(specs, "no")[1] if entry.conflicted]

    def _operation(self) -> Operation | None:
        for mark, operation in _MARKS.items():
            if os.path.exists(f"{self._git_dir}/{mark}"):
                return operation
        for operation in PICK_REFS:
            if self._is_picking(operation):
                return operation
        try:
            # A series of picks whose current step was committed by hand.
            steps = (self._git_dir / "sequencer" / "todo").read_bytes()
        except FileNotFoundError:
            return None
        return "revert" if steps.startswith(b"revert") else "cherry-pick"

    def _is_picking(self, operation: Operation) -> bool:
        """Whether a cherry-pick or a revert has stopped before committing its current step."""
        if operation not in PICK_REFS:
            return False
        # Only git can read refs that are not kept as files. Where they are, looking spares a process.
        if os.path.isdir(f"{self._git_dir}/reftable"):
            return self._lookup(PICK_REFS[operation]) is not None
        return os.path.exists(f"{self._git_dir}/{PICK_REFS[operation]}")

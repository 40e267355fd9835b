"""What differs between HEAD, the index and the work tree."""

import os
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from codeplane.git.program import Finished, Git
from codeplane.paging import Budget, Cursors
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
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
# How many fields come before the path, in each kind of record of the porcelain v2 format.
_FIELDS = {"1": 8, "2": 9, "u": 10, "?": 1}
_CURSORS = Cursors(tuple[str, str])


class Entry(NamedTuple):
    path: str
    code: str
    old_path: str | None = None

    @property
    def conflicted(self) -> bool:
        return self.code in _CONFLICT_KINDS

    @property
    def untracked(self) -> bool:
        return self.code == "??"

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
        budget, more = Budget(self.workspace.room), None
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
                "next_cursor": more,
                **lists,
            }
        )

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
                code = "??" if record[0] == "?" else fields[1]
                entries.append(Entry(fields[-1], code, next(records) if record[0] == "2" else None))
        return headers, entries

    def _conflicts(self, specs: Sequence[str] = ()) -> list[Entry]:
        return [entry for entry in self._scan(specs, "no")[1] if entry.conflicted]

    def _operation(self) -> Operation | None:
        for mark, operation in _MARKS.items():
            if os.path.exists(f"{self._git_dir}/{mark}"):
                return operation
        try:
            # A series of picks whose current step was committed by hand.
            steps = (self._git_dir / "sequencer" / "todo").read_bytes()
        except FileNotFoundError:
            return None
        return "revert" if steps.startswith(b"revert") else "cherry-pick"

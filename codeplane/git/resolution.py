"""Going on from an operation that stopped."""

import os
from collections.abc import Sequence
from typing import Literal

from codegen.runtime import Conflict, InvalidInput, ToolError
from codeplane.git.program import literal
from codeplane.git.snapshots import Snapshot
from codeplane.git.staging import unresolved
from codeplane.git.stash import Stashing
from codeplane.git.status import Entry
from codeplane.keeping import version_of
from codeplane.projects import folders_above
from codeplane.text import listing
from codeplane.transaction import exclusive
from generated.codeplane.models import Outcome

# The conflicts in which a side has no file.
_ABSENT = {"ours": ("DD", "DU", "UA"), "theirs": ("DD", "UD", "AU")}
# The ref that names the commit being merged or applied.
_STEPS = {"merge": "MERGE_HEAD", "rebase": "REBASE_HEAD", "cherry-pick": "CHERRY_PICK_HEAD", "revert": "REVERT_HEAD"}
_STAGES = {"ours": "2", "theirs": "3"}


class Resolution(Stashing):
    def resolve(
        self,
        action: Literal["continue", "skip", "abort"],
        *,
        paths: Sequence[str] | None = None,
        take: Literal["ours", "theirs"] | None = None,
        allow_markers: bool = False,
    ) -> Outcome:
        """Continue, skip or abort whatever is in progress. A rebase may then stop at its next conflict."""
        if (take and not paths) or (paths and action != "continue"):
            raise InvalidInput("paths is for continue, and take needs paths.")
        with exclusive(self.workspace), self._recorded() as before:
            operation = self._operation()
            if operation is None and not self._conflicts() and not self._unstashing():
                raise Conflict("No merge, rebase, cherry-pick, revert or stash is in progress.", code="no_operation")
            if action == "skip" and operation in (None, "merge"):
                raise InvalidInput(f"A {operation or 'stash'} has no commit to skip. Continue or abort it.")
            settled = self._settle(before, paths, take, allow_markers) if paths else []
            try:
                outcome = self._go_on(self.snapshot(self._keeper) if paths else before, action, allow_markers)
            except ToolError as error:
                if not settled:
                    raise
                note = f"These are now resolved and staged: {listing([entry.path for entry in settled])}."
                if error.code == "cancelled":
                    self._leave_notice(f"{error.message}\n{note}")
                raise type(error)(f"{error.message}\n{note}", code=error.code, retryable=error.retryable) from None
            if take and (submodules := [entry.path for entry in settled if entry.submodule]):
                outcome.warnings = [
                    f"The commit that was taken is recorded, but not checked out, in: {listing(submodules)}. Staging "
                    "such a submodule would undo the choice. Check the commit out there, with it as repo_path."
                ]
            return outcome

    def _files_of_operation(self, before: Snapshot) -> set[str] | None:
        """The files that the step in progress changes by itself. None if git has no commit for that step."""
        name = _STEPS.get(before.operation or "")
        if not name or not (commit := self._lookup(name)):
            return None
        if before.operation == "merge":
            bases = self.attempt("merge-base", "--all", "HEAD", commit).line.split()
        else:
            bases = self.run("rev-parse", f"{commit}^@").line.split()
        files = {entry.path for entry in before.conflicts}
        for base in bases or [self._empty_tree()]:
            files.update(self._changed_files("diff", base, commit))
            # A change to a file that this side has renamed lands under the new name.
            options = ("--name-status", "-z", "--find-renames", "--diff-filter=R", "--no-relative")
            renames = self.run("diff", *options, base, "HEAD", "--").names
            pairs = zip(map(self._local, renames[1::3]), map(self._local, renames[2::3]), strict=True)
            files.update([new for old, new in pairs if old in files])
        return files

    def _rescue_work(self, before: Snapshot, touched: set[str] | None) -> list[str]:
        """git drops every staged change with the operation. Put back those that were no part of it, unstaged."""
        after = self.snapshot()
        moved = set(self._moved_with_head(before, after))
        restored, dropped = [], []
        for path in filter(lambda path: self._differs(before, path), before.kept):
            is_own = touched is not None and path not in touched and path not in moved and path not in after.entries
            if is_own and self._has_room_for(path):
                self._put(path, before.kept[path])
                restored.append(path)
            else:
                dropped.append(path)
        # A file that was changed again after it was staged had two versions, and only the later one is back.
        twice = (entry for entry in before.entries.values() if entry.tracked and "." not in entry.code)
        dropped += [entry.path for entry in twice if entry.path in restored]
        warnings = [f"Your other changes are still there, unstaged: {listing(restored)}."] if restored else []
        if dropped:
            warnings.append(self._where_kept(f"The operation, with what it held in {listing(dropped)},"))
        return warnings

    def _has_room_for(self, path: str) -> bool:
        is_blocked = any(version_of(self.workspace, folder) for folder in folders_above(path)[1:])
        return not is_blocked and not (self.workspace.top / path).is_dir()

    def _go_on(self, before: Snapshot, action: str, allow_markers: bool) -> Outcome:
        with self._guarded(before):
            if action == "continue":
                return self._continue(before, allow_markers)
            touched = self._files_of_operation(before)
            if before.operation is None:
                outcome = self._abort_unstashing()
            elif action == "abort":
                self._protect_ignored(before, self._written_by_abort)
                outcome = self._outcome(before.operation, self.run(before.operation, "--abort"))
                outcome.status = "aborted"
            else:
                self._protect_ignored(before, self._written_by_remaining_steps)
                outcome = self._step(before.operation, "--skip")
            outcome.warnings = self._rescue_work(before, touched) or None
            return outcome

    def _continue(self, before: Snapshot, allow_markers: bool) -> Outcome:
        if before.conflicts:
            raise unresolved(before.conflicts)
        if not allow_markers:
            self._refuse_staged_markers()
        if before.operation is None:
            return self._finish_unstashing()
        self._protect_ignored(before, self._written_by_remaining_steps)
        if self._is_picking(before.operation):
            # Their own --continue would strip the message, whatever cleanup is set.
            committed = self.attempt("commit", "--quiet", "--edit", settings=self._cleanup())
            if committed.status or not self._operation():
                return self._judged(before.operation, committed)
        return self._step(before.operation, "--continue")

    def _settle(self, before: Snapshot, paths: Sequence[str], take: str | None, allow_markers: bool) -> list[Entry]:
        """Stage `paths`, and give the conflicts that this resolves."""
        self._require_known(paths)
        chosen = self._conflicts(self.pathspecs(paths))
        if not take and not allow_markers:
            self._refuse_markers([entry.path for entry in chosen])
        with self._guarded(before):
            if not take:
                self._add(paths)
                return chosen
            kept = [entry for entry in chosen if entry.code not in _ABSENT[take]]
            # Adding a submodule stages the commit that is checked out in it, whichever side that is.
            commits = [self._side(entry.path, take) for entry in kept if entry.submodule]
            self._run_on([entry.path for entry in chosen if entry not in kept], "rm", "--force", "--quiet")
            self._run_on([entry.path for entry in kept], "checkout", f"--{take}")
            self._add(paths)
            if commits:
                self.run("update-index", "-z", "--index-info", feed=os.fsencode("".join(commits)))
        return chosen

    def _side(self, path: str, take: str) -> str:
        """One side of a conflicted path, as a record for `git update-index --index-info`."""
        for row in self.run("ls-files", "-z", "--unmerged", "--full-name", "--", literal(path)).names:
            about, _, name = row.partition("\t")
            mode, sha, stage = about.split()
            if stage == _STAGES[take]:
                return f"{mode} {sha}\t{name}\0"
        return ""

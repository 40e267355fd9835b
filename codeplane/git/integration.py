"""Merging, rebasing and picking commits, any of which may stop at a conflict."""

import re
from collections.abc import Callable, Sequence
from typing import Literal

from codegen.runtime import ToolError
from codeplane.git.program import Finished
from codeplane.git.snapshots import Snapshot
from codeplane.git.staging import Staging, in_progress, unresolved
from codeplane.git.status import Operation
from codeplane.paging import Budget
from codeplane.text import shown
from generated.codeplane.models import Outcome

_FAST_FORWARD = {"allow": "--ff", "only": "--ff-only", "never": "--no-ff"}
_AFTER_CONFLICT = (
    "Mend each conflicted file with file_read and file_edit, then call git_resolve with action continue and those "
    "paths. Or call git_resolve with action abort."
)
_SQUASH = re.compile(rb"^(squash|fixup|s|f) ", re.MULTILINE)


class Integration(Staging):
    def merge(
        self, ref: str, *, message: str | None = None, fast_forward: Literal["allow", "only", "never"] = "allow"
    ) -> Outcome:
        with self._writing() as before:
            commit = self._commit_id(ref)
            options = [_FAST_FORWARD[fast_forward], "--no-stat", "--no-autostash", "--no-overwrite-ignore"]
            if message:
                options.append(f"--message={message}")
            # The name, unlike its commit, gives the usual "Merge branch ..." message.
            return self._begin(
                before,
                "merge",
                ["--no-edit", *options, "--end-of-options", ref],
                lambda: self._written_by_merge(commit),
            )

    def rebase(self, ref: str, *, onto: str | None = None, autosquash: bool = False) -> Outcome:
        with self._writing() as before:
            options = ["--interactive", "--autosquash", "--empty=drop"] if autosquash else ["--merge"]
            upstream = self._commit_id(ref)
            base = self._commit_id(onto) if onto else upstream
            if onto:
                options.append(f"--onto={base}")
            return self._begin(
                before,
                "rebase",
                ["--no-autostash", "--no-stat", *options, upstream],
                lambda: self._written_by_switch(base) + self._written_by_picks(f"{upstream}..HEAD"),
            )

    def cherrypick(self, ref: str, *, revert: bool = False, mainline: int | None = None) -> Outcome:
        """Apply a commit or a range of them, or the reverse of each."""
        with self._writing() as before:
            options = [f"--mainline={mainline}"] if mainline else []
            commits = self._revisions(ref)
            return self._begin(
                before,
                "revert" if revert else "cherry-pick",
                ["--no-edit", *options, commits],
                lambda: self._written_by_picks(commits, revert=revert),
            )

    def _begin(
        self, before: Snapshot, operation: Operation, arguments: Sequence[str], written: Callable[[], list[str]]
    ) -> Outcome:
        if before.operation:
            raise in_progress(before.operation)
        if before.conflicts:
            raise unresolved(before.conflicts)
        self._protect_ignored(before, written)
        outcome = self._step(operation, *arguments)
        if outcome.status == "done" and outcome.head == before.head:
            outcome.status = "up_to_date"
        return outcome

    def _step(self, operation: Operation, *arguments: str) -> Outcome:
        return self._judged(operation, self.attempt(operation, *arguments, settings=self._cleanup(arguments)))

    def _judged(self, operation: Operation, finished: Finished) -> Outcome:
        outcome = self._outcome(operation, finished)
        if outcome.conflicts or (finished.status == 0 and not self._operation()):
            return outcome
        if self._operation():
            raise ToolError(
                f"The {operation} stopped without a conflict and is still in progress. Once the cause is mended, call "
                f"git_resolve with continue; or with skip if the commit is empty; or with abort.\n{finished.output}",
                code="operation_stopped",
            )
        raise finished.failure(f"The {operation} failed")

    def _cleanup(self, arguments: Sequence[str] = ()) -> list[str]:
        """git's usual cleanup drops each line that starts with '#' from the message of a commit that conflicted.

        It is kept only where git has written comments of its own above no scissors line: when squashing, and in an
        operation that was begun at a terminal.
        """
        plan, draft = (self._git_dir / name for name in ("rebase-merge/git-rebase-todo.backup", "MERGE_MSG"))
        squashing = "--autosquash" in arguments or (plan.exists() and _SQUASH.search(plan.read_bytes()))
        commented = draft.exists() and b"\n# Conflicts:" in draft.read_bytes().partition(b" >8 ")[0]
        return [] if squashing or commented else ["commit.cleanup=scissors"]

    def _outcome(self, operation: Operation, finished: Finished) -> Outcome:
        conflicts = self._conflicts()
        budget = Budget(self.workspace.room)
        budget.admit(finished.output)
        listed = budget.items(entry.as_conflict() for entry in conflicts)
        branch = self._current_branch()
        return Outcome(
            status="conflict" if conflicts else "done",
            operation=operation,
            branch=branch and shown(branch),
            head=self._lookup("HEAD"),
            conflicts=listed,
            next_step=_AFTER_CONFLICT if conflicts else None,
            output=finished.output,
            truncated=f"git_status lists all {len(conflicts)} conflicts." if len(listed) < len(conflicts) else None,
        )

"""Refusing a command that would write over an ignored file, which git itself treats as expendable."""

import re
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath

from codegen.runtime import Conflict
from codeplane.git.rollback import Rollback
from codeplane.git.snapshots import Snapshot
from codeplane.text import listing

# The steps that a rebase or a series of picks still has to take.
_PLANS = ("rebase-merge/git-rebase-todo", "sequencer/todo")
_STEP = re.compile(rb"^(pick|revert|reword|edit|squash|fixup|[presf]) (?:-[cC] )?([0-9a-f]+)", re.MULTILINE)


class OverwriteGuard(Rollback):
    def _protect_ignored(self, before: Snapshot, written: Callable[[], Iterable[str]]) -> None:
        """`written` lists the files that the command may write. It is called only if anything is ignored."""
        ignored = {path.rstrip("/") for path, entry in before.entries.items() if entry.ignored}
        if not ignored:
            return
        paths = set(written())
        # A file would take the place of an ignored one, or of a folder that holds one.
        doomed = {path for path in ignored if not paths.isdisjoint(_with_parents(path))}
        for path in paths:
            if not ignored.isdisjoint(steps := _with_parents(path)):
                doomed.update(step for step in steps if self._is_in_the_way(step, of=path))
        if doomed:
            raise Conflict(
                f"Nothing was changed, because git would overwrite these ignored files: {listing(sorted(doomed))}. "
                "Move them aside with refactor_move, or delete them with file_edit.",
                code="local_changes",
            )

    def _is_in_the_way(self, step: str, *, of: str) -> bool:
        file = self.workspace.top / step
        return self._on_disk(step) and (step == of or file.is_symlink() or not file.is_dir())

    def _written_between(self, *revisions: str) -> list[str]:
        """The files that `git diff` of these revisions adds or changes."""
        return self._changed_files("diff", "--diff-filter=d", *revisions)

    def _written_by_switch(self, commit: str) -> list[str]:
        """The files that are written when the index and the work tree become `commit`."""
        return self._written_between("--cached", "-R", commit)

    def _written_by_merge(self, commit: str) -> list[str]:
        base = self.attempt("merge-base", "HEAD", commit).line
        return self._written_between(base or self._empty_tree(), commit)

    def _written_by_reset(self, before: Snapshot, commit: str | None = None) -> list[str]:
        """A hard reset also writes each tracked file that is missing, perhaps because a folder took its place."""
        missing = [path for path, entry in before.entries.items() if entry.code[1] == "D"]
        return missing + self._written_by_switch(commit or self._lookup("HEAD") or self._empty_tree())

    def _written_by_picks(self, *revisions: str, revert: bool = False) -> list[str]:
        kinds = f"--diff-filter={'a' if revert else 'd'}"
        options = ("--no-walk", "--format=", "-m", "--root", "--no-show-signature", kinds)
        return self._changed_files("log", *options, *revisions) if revisions else []

    def _written_by_remaining_steps(self) -> list[str]:
        plans = (self._git_dir / name for name in _PLANS)
        steps = [step for plan in plans if plan.exists() for step in _STEP.findall(plan.read_bytes())]
        revert = any(verb == b"revert" for verb, _ in steps)
        return self._written_by_picks(*(commit.decode() for _, commit in steps), revert=revert)

    def _written_by_abort(self) -> list[str]:
        starts = (
            self._git_dir / name for name in ("rebase-merge/orig-head", "rebase-apply/orig-head", "sequencer/head")
        )
        start = next((file.read_text().strip() for file in starts if file.exists()), "HEAD")
        return self._written_by_switch(self._commit_id(start))


def _with_parents(path: str) -> list[str]:
    return [path, *map(str, PurePosixPath(path).parents[:-1])]

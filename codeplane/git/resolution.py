"""Going on from an operation that stopped."""

from collections.abc import Sequence
from typing import Literal

from codegen.runtime import Conflict, InvalidInput
from codeplane.git.program import literal
from codeplane.git.staging import unresolved
from codeplane.git.stash import Stashing
from codeplane.mutation.transaction import exclusive
from codeplane.text import listing
from generated.codeplane.models import Outcome

# A line of seven '=' is left out, because it is also a heading's underline.
_MARKER = "^(<{7}|>{7}) "
_PICKS = {"cherry-pick": "CHERRY_PICK_HEAD", "revert": "REVERT_HEAD"}
# The conflicts in which a side has no file.
_ABSENT = {"ours": ("DD", "DU", "UA"), "theirs": ("DD", "UD", "AU")}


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
        with exclusive(self.workspace):
            operation = self._operation()
            if operation is None and not self._conflicts() and not self._unstashing():
                raise Conflict("No merge, rebase, cherry-pick, revert or stash is in progress.", code="no_operation")
            if action == "skip" and operation in (None, "merge"):
                raise InvalidInput(f"A {operation or 'stash'} has no commit to skip. Continue or abort it.")
            if action == "continue":
                self._settle(paths or [], take, allow_markers)
            if operation is None:
                return self._finish_unstashing() if action == "continue" else self._abort_unstashing()
            if action == "abort":
                outcome = self._outcome(operation, self.run(operation, "--abort"))
                outcome.status = "aborted"
                return outcome
            if action == "continue" and operation in _PICKS and (self._git_dir / _PICKS[operation]).exists():
                # Their own --continue would strip the message, whatever cleanup is set.
                committed = self.attempt("commit", "--quiet", "--edit", settings=self._cleanup())
                if committed.status or not self._operation():
                    return self._judged(operation, committed)
            return self._step(operation, f"--{action}")

    def _settle(self, paths: Sequence[str], take: str | None, allow_markers: bool) -> None:
        if paths:
            self._require_known(paths)
            chosen = self._conflicts(self.pathspecs(paths))
            if take:
                absent = [entry.path for entry in chosen if entry.code in _ABSENT[take]]
                self._run_on(absent, "rm", "--force", "--quiet")
                self._run_on([entry.path for entry in chosen if entry.path not in absent], "checkout", f"--{take}")
            elif not allow_markers:
                self._refuse_markers([entry.path for entry in chosen])
            self._add(paths)
        if conflicts := self._conflicts():
            raise unresolved(conflicts)
        if not allow_markers:
            marked = self.run("diff", "--cached", "--no-textconv", "--name-only", "-z", f"-G{_MARKER}").names
            self._refuse_markers(marked, "--cached")

    def _refuse_markers(self, files: Sequence[str], *where: str) -> None:
        if not files:
            return
        found = self.attempt("grep", *where, "-l", "-z", "-E", "-e", _MARKER, "--", *map(literal, files)).names
        if found:
            names = listing(list(dict.fromkeys(found)))
            raise Conflict(
                f"Conflict markers remain in {names}. Remove them and name the files in paths, or set allow_markers.",
                code="conflict_markers",
            )

"""The stash, and going on from one that conflicts."""

import os
import re
from collections.abc import Sequence
from typing import Literal

from pydantic import ValidationError

from codegen.runtime import Conflict, InvalidInput, NotFound, ToolError
from codeplane.git.integration import Integration
from codeplane.git.program import Finished, flags, require_confirmation
from codeplane.git.snapshots import Snapshot
from codeplane.git.staging import in_progress, unresolved
from codeplane.storage import Stored, save
from codeplane.text import listing
from codeplane.transaction import exclusive
from generated.codeplane.models import Outcome


class Unstashing(Stored):
    """What things were like before a stash conflicted. git keeps no such record, and can't abort one."""

    version: Literal[1] = 1
    head: str | None
    index_tree: str
    stash: str
    touched: list[bytes]


class Stashing(Integration):
    def stash(
        self,
        action: Literal["push", "apply", "pop", "drop"] = "push",
        *,
        message: str | None = None,
        paths: Sequence[str] | None = None,
        include_untracked: bool = False,
        keep_index: bool = False,
        restore_index: bool = False,
        ref: str = "stash@{0}",
        confirm: bool = False,
    ) -> Outcome:
        if not re.fullmatch(r"stash@\{\d{1,9}\}", ref):
            raise InvalidInput(f"{ref!r} is not a stash's name, such as stash@{{0}}.", code="invalid_ref")
        if action != "push" and (message or paths or include_untracked or keep_index):
            raise InvalidInput("message, paths, include_untracked and keep_index are for push.")
        if restore_index and action not in ("apply", "pop"):
            raise InvalidInput("restore_index is for apply and pop.")
        with exclusive(self.workspace), self._recorded() as before:
            if before.operation and action != "drop":
                # git would forget the operation, and the next commit would pass its changes off as its own.
                raise in_progress(before.operation)
            if action == "push":
                options = flags(include_untracked=include_untracked, keep_index=keep_index)
                return self._push_stash(
                    before, [*options, *([f"--message={message}"] if message else [])], self.pathspecs(paths)
                )
            sha = self._lookup(ref)
            if sha is None:
                raise NotFound(f"There is no {ref}. git_refs lists the stashes.", code="unknown_ref")
            if action == "drop":
                require_confirmation(confirm, "Dropping a stash")
                outcome = self._outcome("stash", self.run("stash", "drop", ref))
                outcome.warnings = [self._where_kept("The stash")]
                return outcome
            try:
                return self._unstash(before, action, ref, sha, restore_index)
            except ToolError:
                self._keep_listed(sha)
                raise

    def _keep_listed(self, stash: str) -> None:
        """A pop that is rolled back must not take the only copy of the changes with it."""
        if stash not in self.attempt("rev-list", "--walk-reflogs", "refs/stash", "--").line.split():
            subject = self.run("log", "-1", "--format=%s", "--no-show-signature", stash, "--").line
            self.run("stash", "store", f"--message={subject}", stash)

    def _push_stash(self, before: Snapshot, options: list[str], specs: list[str]) -> Outcome:
        with self._guarded(before):
            if before.conflicts:
                raise unresolved(before.conflicts)
            self._protect_ignored(before, lambda: self._deleted(specs))
            pushed = self.run("stash", "push", *options, "--", *specs)
            if pushed.data.startswith(b"No local changes"):
                # A later pop would otherwise bring back some older stash.
                raise Conflict("There are no local changes to stash.", code="nothing_to_stash")
            return self._outcome("stash", pushed)

    def _deleted(self, specs: list[str]) -> list[str]:
        """The files that stashing brings back."""
        return [entry.path for entry in self._scan(specs, "no", "--no-renames")[1] if "D" in entry.code]

    def _unstash(self, before: Snapshot, action: str, ref: str, sha: str, restore_index: bool) -> Outcome:
        with self._guarded(before):
            if before.conflicts:
                raise unresolved(before.conflicts)
            # git would apply the tracked changes first, and only then fail on these.
            if existing := list(filter(self._on_disk, self._untracked_in(sha))):
                raise Conflict(
                    f"The stash was not applied. It holds untracked files that exist again: {listing(existing)}.",
                    code="local_changes",
                )
            self._protect_ignored(before, lambda: self._written_between(f"{sha}^1", sha))
            self._unstashing_file.unlink(missing_ok=True)
            tree = self.run("write-tree").line
            finished = self.attempt("stash", action, "--quiet", *flags(index=restore_index), ref)
            outcome = self._outcome("stash", finished)
            if finished.status and not outcome.conflicts:
                self._remove_unstashed_files(sha)
                raise finished.failure("The stash was not applied")
            if outcome.conflicts:
                touched = list(map(os.fsencode, self._changed_files("diff", "--cached", tree)))
                save(self._unstashing_file, Unstashing(head=outcome.head, index_tree=tree, stash=sha, touched=touched))
            elif not restore_index and (staged := self._staged_in(sha)):
                outcome.warnings = [
                    f"Without restore_index, staged changes came back unstaged in: {listing(staged)}. "
                    f"git_show with ref {sha}^2 gives what was staged."
                ]
            return outcome

    def _staged_in(self, stash: str) -> list[str]:
        """New files are left out, since git stages those again by itself."""
        return self._changed_files("diff", "--diff-filter=a", f"{stash}^1", f"{stash}^2")

    def _untracked_in(self, stash: str) -> list[str]:
        return self._files_in(commit) if (commit := self._lookup(f"{stash}^3")) else []

    def _unstashing(self) -> Unstashing | None:
        try:
            record = Unstashing.model_validate_json(self._unstashing_file.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None
        return record if record.head == self._lookup("HEAD") else None

    def _finish_unstashing(self) -> Outcome:
        self._unstashing_file.unlink(missing_ok=True)
        outcome = self._outcome("stash", Finished(0, b"", b""))
        outcome.next_step = "The stash is still listed. Drop it with git_stash once you no longer need it."
        return outcome

    def _abort_unstashing(self) -> Outcome:
        record = self._unstashing()
        conflicted = {os.fsencode(entry.path) for entry in self._conflicts()}
        # With no conflict left, the record may be an old one, and the files may hold newer work.
        if record is None or not conflicted or not conflicted <= set(record.touched):
            raise Conflict(
                "There is no stash conflict that can be aborted. git_discard puts files back as HEAD has them.",
                code="no_operation",
            )
        self._restore(record.index_tree, [os.fsdecode(path) for path in record.touched])
        self._remove_unstashed_files(record.stash)
        self._unstashing_file.unlink()
        outcome = self._outcome("stash", Finished(0, b"", b""))
        outcome.status = "aborted"
        return outcome

    def _remove_unstashed_files(self, stash: str) -> None:
        """Remove the untracked files that came out of the stash unchanged, or it could not be applied again."""
        for row in self.attempt("ls-tree", "-r", "-z", "--full-tree", f"{stash}^3").names:
            about, _, name = row.partition("\t")
            mode, _, sha = about.split()
            file = self._local(name)
            if mode == "120000" and os.path.islink(link := self.workspace.top / file):
                unchanged = os.fsencode(os.readlink(link)) == self.run("cat-file", "blob", sha).data
            else:
                unchanged = self.attempt("hash-object", "--", file).line == sha
            if unchanged:
                self._put(file, None)

"""The stash, and going on from one that conflicts."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from codegen.runtime import Conflict, InvalidInput, NotFound
from codeplane.git.integration import Integration
from codeplane.git.program import Finished, flags, literal, require_confirmation
from codeplane.git.staging import unresolved
from codeplane.mutation.transaction import exclusive
from codeplane.storage import Stored, save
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
        ref: str = "stash@{0}",
        confirm: bool = False,
    ) -> Outcome:
        if not re.fullmatch(r"stash@\{\d{1,9}\}", ref):
            raise InvalidInput(f"{ref!r} is not a stash's name, such as stash@{{0}}.", code="invalid_ref")
        if action != "push" and (message or paths or include_untracked):
            raise InvalidInput("message, paths and include_untracked are for push.")
        with exclusive(self.workspace):
            if action == "push":
                return self._push_stash(message, self.pathspecs(paths), include_untracked)
            sha = self._lookup(ref)
            if sha is None:
                raise NotFound(f"There is no {ref}. git_refs lists the stashes.", code="unknown_ref")
            if action == "drop":
                require_confirmation(confirm, "Dropping a stash")
                return self._outcome("stash", self.run("stash", "drop", ref))
            return self._unstash(action, ref, sha)

    def _push_stash(self, message: str | None, specs: list[str], include_untracked: bool) -> Outcome:
        if conflicts := self._conflicts():
            raise unresolved(conflicts)
        options = flags(include_untracked=include_untracked) + ([f"--message={message}"] if message else [])
        pushed = self.run("stash", "push", *options, "--", *specs)
        if pushed.data.startswith(b"No local changes"):
            # A later pop would otherwise bring back some older stash.
            raise Conflict("There are no local changes to stash.", code="nothing_to_stash")
        return self._outcome("stash", pushed)

    def _unstash(self, action: str, ref: str, sha: str) -> Outcome:
        if conflicts := self._conflicts():
            raise unresolved(conflicts)
        self._unstashing_file.unlink(missing_ok=True)
        tree = self.run("write-tree").line
        finished = self.attempt("stash", action, "--quiet", ref)
        outcome = self._outcome("stash", finished)
        if outcome.conflicts:
            touched = self.run("diff", "--cached", "--name-only", "--no-renames", "-z", tree).data.split(b"\0")[:-1]
            save(self._unstashing_file, Unstashing(head=outcome.head, index_tree=tree, stash=sha, touched=touched))
        elif finished.status:
            raise finished.failure("The stash was not applied")
        return outcome

    @property
    def _unstashing_file(self) -> Path:
        return self.workspace.private / "unstashing.json"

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
        for row in self.attempt("ls-tree", "-r", "-z", f"{stash}^3").names:
            about, _, file = row.partition("\t")
            if self.attempt("hash-object", "--", file).line == about.split()[2]:
                self.run("clean", "--force", "--quiet", "--", literal(file))

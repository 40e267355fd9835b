"""Making, moving and switching branches."""

from typing import Literal

from codegen.runtime import Conflict, InvalidInput, NotFound
from codeplane.git.program import checked, require_confirmation
from codeplane.git.staging import Staging, in_progress, refuse_outside
from codeplane.transaction import exclusive
from generated.codeplane.models import BranchChange, RepoStatus


class Branches(Staging):
    def branch(
        self,
        name: str,
        action: Literal["create", "rename", "delete"] = "create",
        *,
        ref: str | None = None,
        new_name: str | None = None,
        force: bool = False,
    ) -> BranchChange:
        if (action == "rename") != bool(new_name) or (action != "create" and ref) or (action != "delete" and force):
            raise InvalidInput("ref is for create, new_name is needed by rename alone, and force is for delete.")
        with exclusive(self.workspace), self._recorded(with_files=False):
            if action == "create":
                self.run("branch", "--end-of-options", self._unused(name), self._verified(ref or "HEAD"))
                return BranchChange(name=name, sha=self._lookup(f"refs/heads/{name}"))
            sha = self._lookup(f"refs/heads/{self._branch_name(name)}")
            if sha is None and name != self._current_branch():
                raise NotFound(f"There is no branch {name!r}.", code="unknown_ref")
            if new_name:
                self.run("branch", "--move", "--end-of-options", name, self._unused(new_name))
                return BranchChange(name=new_name, sha=sha)
            deleted = self.attempt("branch", "-D" if force else "-d", "--end-of-options", name)
            if b"not fully merged" in deleted.errors:
                raise Conflict(
                    f"Branch {name!r} has commits that are not merged. Set force to true to throw them away.",
                    code="confirmation_required",
                )
            if deleted.status:
                raise deleted.failure("The branch was not deleted")
            return BranchChange(name=name, sha=sha)

    def checkout(self, ref: str, *, create: bool = False, start_point: str | None = None) -> RepoStatus:
        """Switch to a local branch, to a new one that tracks a remote's branch of that name, or to a commit."""
        if start_point and not create:
            raise InvalidInput("start_point is for a new branch. Set create to true.")
        with self._writing() as before:
            if create:
                target = [f"--create={self._unused(ref)}", *([self._verified(start_point)] if start_point else [])]
            elif ref == "HEAD":
                return self.status()
            elif self._has_ref(f"refs/heads/{checked(ref)}") or (not self._lookup(ref) and self._on_a_remote(ref)):
                target = ["--guess", "--end-of-options", ref]
            else:
                target = ["--detach", self._commit_id(ref)]
            switched = self.attempt("switch", "--quiet", "--no-overwrite-ignore", *target)
            if switched.status:
                raise switched.failure("git switch failed")
            return self._status_with(self._left_behind(before.head) if before.branch == "(detached)" else None)

    def reset(
        self, ref: str = "HEAD", mode: Literal["soft", "mixed", "hard"] = "mixed", *, confirm: bool = False
    ) -> RepoStatus:
        checked(ref)
        if mode == "hard":
            require_confirmation(confirm, "A hard reset")
        with self._writing() as before:
            # Naming no commit also works before the first one.
            target = [] if ref == "HEAD" else [self._commit_id(ref)]
            changed = [entry for entry in before.entries.values() if entry.tracked]
            if mode == "hard":
                refuse_outside(changed, "Use git_discard.")
                self._protect_ignored(before, lambda: self._written_by_reset(before, *target))
            elif mode == "mixed":
                if before.operation not in (None, "rebase", "am"):
                    # git would forget the operation and keep its changes, for the next commit to pass off as its own.
                    raise in_progress(before.operation)
                refuse_outside((entry for entry in changed if entry.code[0] != "."), "Use git_unstage.")
            self.run("reset", "--quiet", f"--{mode}", *target, "--")
            if mode != "hard":
                return self.status()
            kept = self._where_kept("What was thrown away") if before.kept else None
            return self._status_with(self._nested_changes(changed), kept)

    def _left_behind(self, head: str) -> str | None:
        """A warning if only the detached HEAD that was just left led to some commits."""
        count = int(self.run("rev-list", "--count", head, "--not", "--glob=refs/*", "HEAD", "--").line)
        if not count:
            return None
        return f"The detached HEAD had {count} commit(s) on no branch. git_branch with ref {head} keeps them."

    def _unused(self, name: str) -> str:
        if self._has_ref(f"refs/heads/{self._branch_name(name)}"):
            raise Conflict(f"Branch {name!r} exists already.", code="already_exists")
        return name

    def _verified(self, ref: str) -> str:
        """Keep the name, not its commit: a branch that starts from a remote's branch tracks it."""
        self._commit_id(ref)
        return ref

    def _on_a_remote(self, name: str) -> bool:
        return bool(self.run("for-each-ref", "--count=1", f"refs/remotes/*/{name}").data)

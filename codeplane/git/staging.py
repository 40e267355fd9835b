"""Moving changes between the work tree, the index and a commit."""

from collections.abc import Sequence

from codegen.runtime import Conflict, InvalidInput, NotFound
from codeplane.git.history import HistoryReader
from codeplane.git.program import flags, literal, require_confirmation
from codeplane.git.status import Entry, StatusReader
from codeplane.mutation.transaction import exclusive
from codeplane.text import listing, shown
from generated.codeplane.models import NewCommit, RepoStatus


class Staging(StatusReader, HistoryReader):
    def stage(self, paths: Sequence[str]) -> RepoStatus:
        with exclusive(self.workspace):
            self._require_known(paths)
            self._add(paths)
            return self.status()

    def unstage(self, paths: Sequence[str]) -> RepoStatus:
        with exclusive(self.workspace):
            self._require_known(paths)
            # Resetting a conflicted file would lose the conflict.
            entries = self._scan(self.pathspecs(paths), "no", "--no-renames")[1]
            staged = [entry.path for entry in entries if entry.code[0] != "." and not entry.conflicted]
            self._run_on(staged, "reset", "--quiet")
            return self.status()

    def discard(
        self, paths: Sequence[str], *, staged: bool = False, untracked: bool = False, confirm: bool = False
    ) -> RepoStatus:
        """Put files back as the index has them, or as HEAD has them if `staged`."""
        specs = self.pathspecs(paths)
        require_confirmation(confirm, "Discarding")
        with exclusive(self.workspace):
            self._require_known(paths)
            entries = self._scan(specs, "all", "--no-renames")[1]
            named = {self.workspace.relative(path) for path in paths}
            if not untracked and (kept := [entry.path for entry in entries if entry.untracked and entry.path in named]):
                raise InvalidInput(f"Untracked: {listing(kept)}. Set untracked to true to delete such files.")
            tracked = [entry for entry in entries if not entry.untracked]
            if staged:
                self._restore(self._lookup("HEAD") or self._empty_tree(), [entry.path for entry in tracked])
            elif conflicts := [entry for entry in tracked if entry.conflicted]:
                raise unresolved(conflicts)
            else:
                self._run_on([entry.path for entry in tracked if entry.code[1] in "MDT"], "restore", "--worktree")
            if untracked:
                # The files were listed first, as restoring a .gitignore may expose others that were ignored.
                files = [literal(entry.path) for entry in entries if entry.untracked]
                for start in range(0, len(files), 200):
                    self.run("clean", "--force", "--quiet", "--", *files[start : start + 200])
            return self.status()

    def commit(
        self,
        message: str | None = None,
        *,
        paths: Sequence[str] | None = None,
        amend: bool = False,
        allow_empty: bool = False,
    ) -> NewCommit:
        """Commit the index, or only `paths`. A hook or a signer that refuses fails the call, with its output."""
        if not (message.strip() if message is not None else amend):
            raise InvalidInput("A commit needs a message that is not blank.")
        specs = self.pathspecs(paths)
        options = flags(amend=amend, allow_empty=allow_empty)
        options += ["--file=-", "--cleanup=whitespace"] if message else ["--no-edit"]
        with exclusive(self.workspace):
            if conflicts := self._conflicts():
                raise unresolved(conflicts)
            if paths:
                self._require_known(paths)
                self._add(paths)
            if not (amend or allow_empty or self._operation() == "merge" or self._has_staged(specs)):
                raise Conflict("Nothing is staged. Call git_stage first, or give paths.", code="nothing_to_commit")
            done = self.attempt("commit", "--quiet", *options, "--", *specs, feed=message.encode() if message else None)
            if done.status:
                raise done.failure("Nothing was committed", "commit_failed")
            branch = self._current_branch()
            return NewCommit(commit=self._commits("HEAD", 1)[0], branch=branch and shown(branch), output=done.output)

    def _has_staged(self, specs: Sequence[str] = ()) -> bool:
        return bool(self.run("diff", "--cached", "--name-only", "--ignore-submodules=none", "--", *specs).data)

    def _add(self, paths: Sequence[str]) -> None:
        # git add refuses a file whose deletion is staged already.
        specs = [
            literal(file)
            for file in map(self.workspace.relative, paths)
            if self._on_disk(file) or self.run("ls-files", "--", literal(file)).data
        ]
        if specs:
            self.run("add", "--all", "--", *specs)

    def _on_disk(self, file: str) -> bool:
        return (self.workspace.top / file).is_symlink() or (self.workspace.top / file).exists()

    def _require_known(self, paths: Sequence[str]) -> None:
        """A mistyped path is an error, not a call that quietly does nothing."""
        if not paths:
            raise InvalidInput("Give at least one path.")
        for file in map(self.workspace.relative, paths):
            if not self._on_disk(file) and not self._scan([literal(file)], "no")[1]:
                raise NotFound(f"There is no file {file!r}. Paths are literal, and start at the repository's top.")

    def _restore(self, tree: str, files: Sequence[str]) -> None:
        """Make these files what they are in `tree`, in the index and the work tree, conflicted or not."""
        present = set(self.run("ls-tree", "-r", "-z", "--name-only", tree).names)
        self._run_on([file for file in files if file not in present], "rm", "--force", "--quiet")
        self._run_on([file for file in files if file in present], "checkout", "--quiet", tree)


def unresolved(conflicts: Sequence[Entry]) -> Conflict:
    names = listing([entry.path for entry in conflicts])
    return Conflict(
        f"Still conflicted: {names}. Mend each file, then name it in git_stage or git_resolve's paths.",
        code="unresolved_conflicts",
    )

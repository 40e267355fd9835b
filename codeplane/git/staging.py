"""Moving changes between the work tree, the index and a commit."""

from collections.abc import Iterable, Sequence

from codegen.runtime import Conflict, InvalidInput, NotFound
from codeplane.git.diffs import PATCH_FORMAT
from codeplane.git.history import HistoryReader
from codeplane.git.hunks import select_hunks
from codeplane.git.overwrites import OverwriteGuard
from codeplane.git.program import flags, literal, require_confirmation
from codeplane.git.shown_hunks import refuse_changed
from codeplane.git.status import Entry
from codeplane.text import listing, shown
from codeplane.transaction import exclusive
from generated.codeplane.models import NewCommit, RepoStatus

# A line of seven '=' is left out, because it is also a heading's underline.
_MARKER = "^(<{7,}|>{7,}) "


class Staging(OverwriteGuard, HistoryReader):
    def stage(self, paths: Sequence[str], *, hunks: Sequence[str] | None = None, context_lines: int = 3) -> RepoStatus:
        """Stage whole files, or the hunks of one file that have these headers in its unstaged diff."""
        with exclusive(self.workspace), self._recorded(with_files=False):
            self._require_known(paths)
            if hunks:
                self._apply_hunks(paths, hunks, context_lines, unstage=False)
            else:
                self._add(paths)
            return self.status()

    def unstage(
        self, paths: Sequence[str], *, hunks: Sequence[str] | None = None, context_lines: int = 3
    ) -> RepoStatus:
        with exclusive(self.workspace), self._recorded(with_files=False):
            self._require_known(paths)
            if hunks:
                self._apply_hunks(paths, hunks, context_lines, unstage=True)
            else:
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
        with self._writing() as before:
            self._require_known(paths)
            entries = self._scan(specs, "all", "--no-renames")[1]
            named = {self.workspace.relative(path) for path in paths}
            if not untracked and (kept := [entry.path for entry in entries if entry.untracked and entry.path in named]):
                raise InvalidInput(f"Untracked: {listing(kept)}. Set untracked to true to delete such files.")
            tracked = [entry for entry in entries if not entry.untracked]
            self._protect_ignored(before, lambda: [entry.path for entry in tracked if staged or entry.code[1] != "."])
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
            return self._status_with(
                self._nested_changes(entries), self._where_kept("What was thrown away") if entries else None
            )

    def _nested_changes(self, entries: Iterable[Entry]) -> str | None:
        """A warning for those of `entries` that are repositories of their own, which git leaves as they are."""
        nested = [
            literal(entry.path)
            for entry in entries
            if entry.submodule or (entry.untracked and entry.path.endswith("/"))
        ]
        left = [entry.path for entry in self._scan(nested, "normal")[1] if entry.code[1] != "."] if nested else []
        if not left:
            return None
        return f"Changes inside a submodule or a nested repository were kept: {listing(left)}. Give it as repo_path."

    def commit(
        self,
        message: str | None = None,
        *,
        paths: Sequence[str] | None = None,
        amend: bool = False,
        allow_empty: bool = False,
        allow_markers: bool = False,
    ) -> NewCommit:
        """Commit the index, or only `paths`. A hook or a signer that refuses fails the call, with its output."""
        if not (message.strip() if message is not None else amend):
            raise InvalidInput("A commit needs a message that is not blank.")
        specs = self.pathspecs(paths) if paths else []
        options = flags(amend=amend, allow_empty=allow_empty)
        options += ["--file=-", "--cleanup=whitespace"] if message else ["--no-edit"]
        with self._writing() as before:
            if before.conflicts:
                raise unresolved(before.conflicts)
            if not paths and not before.operation:
                staged = (entry for entry in before.entries.values() if entry.tracked and entry.code[0] != ".")
                refuse_outside(staged, "Give paths to commit only those.")
            if paths:
                self._require_known(paths)
                self._add(paths)
            if not (amend or allow_empty or self._operation() == "merge" or self._has_staged(specs)):
                raise Conflict("Nothing is staged. Call git_stage first, or give paths.", code="nothing_to_commit")
            # git remembers which files were conflicted, also after a stash or a squash, which leave no other mark.
            if not allow_markers and (before.operation or self.run("ls-files", "--resolve-undo").data):
                self._refuse_staged_markers(specs)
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

    def _apply_hunks(self, paths: Sequence[str], headers: Sequence[str], context_lines: int, *, unstage: bool) -> None:
        if len(paths) > 1 or (self.workspace.top / self.workspace.relative(paths[0])).is_dir():
            raise InvalidInput("hunks are chosen from one file at a time.")
        specs = self.pathspecs(paths)
        if conflicts := self._conflicts(specs):
            raise unresolved(conflicts)
        form = (*PATCH_FORMAT, "--no-relative", f"--unified={context_lines}", *flags(cached=unstage))
        wanted = {header.strip().partition(" @@")[0] + " @@" for header in headers}
        whole = self.run("diff", *form, "--", *specs).data
        patch = select_hunks(whole, wanted, reverse=unstage)
        refuse_changed(self.workspace, shown(whole), wanted, staged=unstage)
        self.run("apply", "--cached", "--unidiff-zero", "--whitespace=nowarn", *flags(reverse=unstage), feed=patch)

    def _refuse_staged_markers(self, specs: Sequence[str] = ()) -> None:
        options = ("--cached", "--no-textconv", "--no-relative", "--name-only", "-z", f"-G{_MARKER}")
        self._refuse_markers(list(map(self._local, self.run("diff", *options, "--", *specs).names)), "--cached")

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

    def _require_known(self, paths: Sequence[str]) -> None:
        """A mistyped path is an error, not a call that quietly does nothing."""
        if not paths:
            raise InvalidInput("Give at least one path.")
        for file in map(self.workspace.relative, paths):
            if not self._on_disk(file) and not self._scan([literal(file)], "no")[1]:
                raise NotFound(f"There is no file {file!r}. Paths are literal, and start at the repository's top.")

    def _restore(self, tree: str, files: Sequence[str]) -> None:
        """Make these files what they are in `tree`, in the index and the work tree, conflicted or not."""
        present = set(self._files_in(tree))
        self._run_on([file for file in files if file not in present], "rm", "--force", "--quiet")
        self._run_on([file for file in files if file in present], "checkout", "--quiet", tree)


def refuse_outside(entries: Iterable[Entry], advice: str) -> None:
    """Refuse a call that would commit or throw away changes which the caller can't see."""
    if count := sum(entry.outside for entry in entries):
        raise Conflict(
            f"This would also take changes to {count} files outside the folder served. {advice}", code="local_changes"
        )


def in_progress(operation: str | None) -> Conflict:
    return Conflict(
        f"A {operation} is in progress. Finish it or abort it with git_resolve.", code="operation_in_progress"
    )


def unresolved(conflicts: Sequence[Entry]) -> Conflict:
    names = listing([entry.path for entry in conflicts])
    return Conflict(
        f"Still conflicted: {names}. Mend each file, then name it in git_stage or git_resolve's paths.",
        code="unresolved_conflicts",
    )

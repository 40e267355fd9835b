"""Putting the index, the refs and the stash back as a record has them."""

import os
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from codeplane.git.program import Finished
from codeplane.git.snapshots import INTENDED, Snapshots
from codeplane.keeping import Record
from codeplane.workspace import Workspace

_REASON = "codeplane: undo"


class Restorer(Snapshots):
    """Works from the top of the repository, from which the index's paths are spelt."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(replace(workspace, top=workspace.work_tree, prefix=""))

    def changed_since(self, record: Record) -> list[str]:
        """What is no longer as the call left it."""
        now = self.snapshot()
        refs, stashes = self.refs_now(now)
        stale = [f"{path} in the index" for path, (_, row) in record.index.items() if now.rows.get(path) != row]
        stale += [name for name, (_, commit) in record.refs.items() if refs.get(name) != commit]
        stale += [name for name, (_, position) in record.position.items() if repr(now.position) != position]
        # Moving a branch from under a work tree would show as changes there.
        listed = self.run("worktree", "list", "--porcelain").line.split("\n") if record.refs else []
        in_use = {row.removeprefix("branch ") for row in listed} - ({refs["HEAD"]} if record.position else set())
        stale += [f"{name}, which is checked out" for name in record.refs if name in in_use]
        for before, after in record.stashes.values():
            if not set(_lines(after)) - set(_lines(before)) <= set(_lines(stashes["stash"])):
                stale.append("the stash")
        return stale

    def unpack(self, folder: Path) -> None:
        if (pack := folder / "objects.pack").exists() and pack.stat().st_size:
            self.run("unpack-objects", "-q", feed=pack.read_bytes())

    def check_out(self, rows: Mapping[str, str]) -> None:
        """Write files as these rows of an index have them, through git's filters."""
        with tempfile.TemporaryDirectory(prefix="codeplane-") as folder:
            for command, feed in (
                (("update-index", "-z", "--index-info"), _index_info(rows)),
                (("checkout-index", "--force", "--all"), None),
            ):
                with self.stream(*command, feed=feed, GIT_INDEX_FILE=f"{folder}/index") as running:
                    if (done := Finished.of(running)).status:
                        raise done.failure("The files could not be put back")

    def restore(self, record: Record) -> None:
        """Call this once the files are back."""
        if record.index:
            self._restore_index({path: row for path, (row, _) in record.index.items()})
        branches = {name: old for name, (old, _) in record.refs.items() if name != "HEAD"}
        # Deletions go first, since `a` and `a/b` can't both be branches.
        for name, commit in sorted(branches.items(), key=lambda pair: pair[1] is not None):
            self.run("update-ref", "-m", _REASON, *([name, commit] if commit else ["-d", name]))
        if head := record.refs.get("HEAD", (None, None))[0]:
            command = ("symbolic-ref",) if head.startswith("refs/") else ("update-ref", "--no-deref")
            self.run(*command, "-m", _REASON, "HEAD", head)
        for before, after in record.stashes.values():
            self._restore_stashes(_lines(before), _lines(after))

    def _restore_index(self, rows: Mapping[str, str | None]) -> None:
        present = {path: row for path, row in rows.items() if row}
        intended = [path for path, row in present.items() if row[0] == INTENDED]
        added = _index_info({path: row for path, row in present.items() if row[0] != INTENDED})
        removed = _index_info(dict.fromkeys(rows, f"H 0 {self._empty_tree()} 0"))
        self.run("update-index", "-z", "--index-info", feed=removed + added)
        self._run_on(list(filter(self._on_disk, intended)), "add", "--intent-to-add", "--force")
        for flag, letters in (("--assume-unchanged", "hs"), ("--skip-worktree", "Ss")):
            if marked := [path for path, row in present.items() if row[0] in letters]:
                self.run("update-index", flag, "-z", "--stdin", feed=os.fsencode("\0".join([*marked, ""])))
        # Until git has looked at the files again, it takes each for changed.
        self.attempt("update-index", "-q", "--unmerged", "--refresh")

    def _restore_stashes(self, before: list[str], after: list[str]) -> None:
        """Stashes that were made since stay. One that was dropped returns to its place, counted from the oldest."""
        now = _lines(self.stashes_now())[::-1]
        wanted = [each for each in now if each in before or each not in after]
        for place, each in enumerate(reversed(before)):
            if each not in after and each not in wanted:
                wanted.insert(place, each)
        while now != wanted[: len(now)]:
            self.run("stash", "drop", "--quiet")
            now.pop()
        for each in wanted[len(now) :]:
            commit, _, message = each.partition(" ")
            self.run("stash", "store", f"--message={message}", commit)


def _index_info(rows: Mapping[str, str]) -> bytes:
    return os.fsencode("".join(f"{row[2:]}\t{path}\0" for path, each in rows.items() for row in each.split("\n")))


def _lines(text: str | None) -> list[str]:
    return text.split("\n") if text else []

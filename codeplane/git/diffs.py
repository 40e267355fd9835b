"""Diffs, a page at a time: first a summary of each file, then the patch."""

import codecs
import contextlib
import hashlib
import itertools
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Annotated, NamedTuple

from pydantic import NonNegativeInt, StringConstraints

from codegen.runtime import InvalidInput
from codeplane.git.program import ON_A_COPY, Finished, Git, flags, literal, split_range
from codeplane.git.shown_hunks import note_shown, unfinished_end
from codeplane.git.status import CHANGE_KINDS
from codeplane.paging import Budget, Cursors, stale_cursor
from codeplane.text import shown
from generated.codeplane.models import Diff, FileDiff

# A cursor comes from the caller, so what it says is checked before it reaches a command line.
Pinned = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40,64}(\.{2,3}[0-9a-f]{40,64})?$")]


class Position(NamedTuple):
    """How far a diff has been given."""

    revisions: list[Pinned]
    files: NonNegativeInt = 0
    characters: NonNegativeInt = 0
    digest: str = ""
    # The files changed, and the lines added and deleted.
    totals: tuple[int, int, int] | None = None


POSITIONS = Cursors(Position)

# The same format under any configuration, and no program of the repository's choosing.
PATCH_FORMAT = (
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--submodule=short",
)

# For each path, git's letter for the change and the path that it had before.
_Changes = dict[str, tuple[str, str | None]]
# Lines added and deleted, or None for a binary file.
_Lines = tuple[int, int] | None


class DiffReader(Git):
    def diff(
        self,
        ref: str | None = None,
        *,
        staged: bool = False,
        paths: Sequence[str] | None = None,
        context_lines: int = 3,
        summary_only: bool = False,
        include_untracked: bool = False,
        cursor: str | None = None,
    ) -> Diff:
        """Compare the work tree, or the index if `staged`, with `ref`; or the two ends of a range."""
        if staged and ref and split_range(ref):
            raise InvalidInput("A range compares two commits, so it can't be combined with staged.")
        if include_untracked and (staged or (ref and split_range(ref))):
            raise InvalidInput(
                "Untracked files are only in the work tree, so include_untracked takes no range or staged."
            )
        specs = self.pathspecs(paths)
        question = ("diff", ref, staged, specs, context_lines, summary_only, include_untracked)
        position = POSITIONS.read(question, cursor) if cursor else Position(self._compared(ref))
        # Without --ours, a conflicted file would come in a format of its own.
        sides = flags(cached=staged, ours=not staged and not ref)
        context = None if summary_only else context_lines
        with self._index_with_untracked(specs) if include_untracked else contextlib.nullcontext() as index:
            # A diff against another commit has no hunks that can be staged or unstaged.
            note = None if ref and ref != "HEAD" else partial(note_shown, self.workspace, staged=staged)
            scope = [*sides, "--", *specs]
            return self._diff_page(question, position, scope, context, self.workspace.budget(), index, note)

    @contextlib.contextmanager
    def _index_with_untracked(self, specs: Sequence[str]) -> Iterator[str]:
        """A copy of the index in which untracked files are marked as to be added, so that a diff shows them."""
        listed = self.run("ls-files", "-z", "--others", "--exclude-standard", "--", *specs).names
        # A name that ends in a slash is a nested repository.
        feed = b"\0".join(os.fsencode(literal(file)) for file in listed if not file.endswith("/"))
        with tempfile.TemporaryDirectory(prefix="codeplane-") as folder:
            index = f"{folder}/index"
            with contextlib.suppress(FileNotFoundError):
                shutil.copy2(self._git_dir / "index", index)
            command = ("add", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul")
            with self.stream(*command, feed=feed, settings=ON_A_COPY, GIT_INDEX_FILE=index) as running:
                if (added := Finished.of(running)).status:
                    raise added.failure("The untracked files could not be compared")
            yield index

    def _compared(self, ref: str | None) -> list[str]:
        if ref == "HEAD":
            return [self._lookup(ref) or self._empty_tree()]
        return [self._revisions(ref)] if ref else []

    def _diff_page(
        self,
        question: object,
        position: Position,
        scope: Sequence[str],
        context_lines: int | None,
        budget: Budget,
        index: str | None = None,
        note: Callable[..., None] | None = None,
    ) -> Diff:
        """Without `context_lines` there is no patch."""
        revisions, files_done, offset, seen, totals = position
        form = "--numstat" if context_lines is None else f"--unified={context_lines}"
        summary, window = self._read_diff([form, *revisions, *scope], offset, budget.left, index)
        if seen and seen != window.digest():
            raise stale_cursor("The diff")
        files = []
        if totals is None or files_done < totals[0]:
            changes, counts = _parse_summary(summary)
            if context_lines is not None:
                # To give counts, git works out each diff again. A patch that is here whole can be counted instead.
                sections = f"\n{window.text}".split("\ndiff --git ")[1:]
                if offset == 0 and window.ended and _pair_up(changes, sections):
                    counts = dict(zip(changes, map(_count_lines, sections), strict=True))
                else:
                    changes, counts = _parse_summary(self._read_diff(["--numstat", *revisions, *scope], 0, 0, index)[0])
            # A file that was only touched may be among the changes, but has no counts.
            files = [_file_diff(path, *changes[path], lines) for path, lines in counts.items()]
            totals = len(files), sum(file.additions for file in files), sum(file.deletions for file in files)
        listed = budget.items(files[files_done:])
        patch = budget.text(window.text)
        if note:
            note(window.lead + patch, ended=window.ends_with(patch))
        after = Position(revisions, files_done + len(listed), offset + len(patch), window.digest(patch), totals)
        more = None if after.files >= totals[0] and window.ends_with(patch) else POSITIONS.write(question, after)
        changed, additions, deletions = totals
        return Diff(
            files_changed=changed, additions=additions, deletions=deletions, files=listed, patch=patch, next_cursor=more
        )

    def _read_diff(self, arguments: Sequence[str], offset: int, size: int, index: str | None) -> tuple[bytes, "Window"]:
        command = ("diff", "--raw", "-z", "--find-renames", "--relative", *PATCH_FORMAT, *arguments)
        with self.stream(*command, GIT_INDEX_FILE=index) if index else self._inspect(*command) as running:
            chunks = running.chunks()
            summary, patch_start = _split_summary(chunks)
            window = Window(itertools.chain([patch_start], chunks), offset, size, summary)
            if window.ended and running.status:
                raise Finished(running.status, b"", running.errors).failure("git diff failed")
        return summary, window


class Window:
    """About `size` characters of a stream from `offset` on. What came before is hashed, not kept."""

    def __init__(self, chunks: Iterable[bytes], offset: int, size: int, heading: bytes = b"") -> None:
        self._before = hashlib.sha256(heading)
        self.text = ""
        # The part of a patch's current file and hunk that came before.
        self.lead = ""
        self.ended = False
        for part in codecs.iterdecode(chunks, "utf-8", "replace"):
            self._before.update(part[:offset].encode())
            self.lead = unfinished_end(self.lead + part[:offset]) if offset else self.lead
            self.text += part[offset:]
            offset = max(0, offset - len(part))
            if len(self.text) > size:
                return
        self.ended = True

    def ends_with(self, given: str) -> bool:
        return self.ended and len(given) == len(self.text)

    def digest(self, given: str = "") -> str:
        digest = self._before.copy()
        digest.update(given.encode())
        return digest.hexdigest()[:12]


def _split_summary(chunks: Iterator[bytes]) -> tuple[bytes, bytes]:
    """Read up to the empty record that parts the summary from the patch."""
    read = bytearray()
    for chunk in chunks:
        read += chunk
        if (end := read.find(b"\0\0", max(0, len(read) - len(chunk) - 1))) >= 0:
            return bytes(read[: end + 1]), bytes(read[end + 2 :])
    return bytes(read), b""


def _parse_summary(summary: bytes) -> tuple[_Changes, dict[str, _Lines]]:
    changes: _Changes = {}
    counts: dict[str, _Lines] = {}
    records = iter(summary.decode("utf-8", "surrogateescape").split("\0")[:-1])
    for record in records:
        if record.startswith(":"):
            letter = record.rpartition(" ")[2][0]
            old_path = next(records) if letter in "RC" else None
            changes.setdefault(next(records), (letter, old_path))
        else:
            added, deleted, path = record.split("\t", 2)
            if not path:
                _, path = next(records), next(records)
            counts[path] = None if added == "-" else (int(added), int(deleted))
    return changes, counts


def _pair_up(changes: _Changes, sections: Sequence[str]) -> bool:
    """Whether a patch has one section for each file. A conflict or a change of type may have none, or two."""
    return len(changes) == len(sections) and all(letter in "AMDRC" for letter, _ in changes.values())


def _count_lines(section: str) -> _Lines:
    heading, _, hunks = section.partition("\n@@ ")
    return None if "\nBinary files " in heading else (hunks.count("\n+"), hunks.count("\n-"))


def _file_diff(path: str, letter: str, old_path: str | None, lines: _Lines) -> FileDiff:
    additions, deletions = lines or (0, 0)
    return FileDiff.model_validate(
        {
            "path": shown(path),
            "status": CHANGE_KINDS.get(letter, "modified"),
            "old_path": old_path and shown(old_path),
            "additions": additions,
            "deletions": deletions,
            "binary": lines is None or None,
        }
    )

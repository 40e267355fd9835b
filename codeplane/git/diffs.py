"""Diffs, a page at a time: first a summary of each file, then the patch."""

import codecs
import hashlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

from pydantic import NonNegativeInt, StringConstraints

from codegen.runtime import InvalidInput
from codeplane.git.program import Finished, Git, split_range
from codeplane.git.status import CHANGE_KINDS
from codeplane.paging import Budget, Cursors, stale_cursor
from codeplane.text import shown
from generated.codeplane.models import Diff, FileDiff

# A cursor comes from the caller, so what it says is checked before it reaches a command line.
Pinned = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40,64}(\.{2,3}[0-9a-f]{40,64})?$")]
# The commits compared, how many files and characters have been given, and a hash of what they were.
Position = tuple[list[Pinned], NonNegativeInt, NonNegativeInt, str]
POSITIONS = Cursors(Position)

# The same format under any configuration, and no program of the repository's choosing.
_FORMAT = ("--no-ext-diff", "--no-textconv", "--no-color", "--src-prefix=a/", "--dst-prefix=b/", "--submodule=short")


class DiffReader(Git):
    def diff(
        self,
        ref: str | None = None,
        *,
        staged: bool = False,
        paths: Sequence[str] | None = None,
        context_lines: int = 3,
        summary_only: bool = False,
        cursor: str | None = None,
    ) -> Diff:
        """Compare the work tree, or the index if `staged`, with `ref`; or the two ends of a range."""
        if staged and ref and split_range(ref):
            raise InvalidInput("A range compares two commits, so it can't be combined with staged.")
        specs = self.pathspecs(paths)
        question = ("diff", ref, staged, specs, context_lines, summary_only)
        position = POSITIONS.read(question, cursor) if cursor else (self._compared(ref), 0, 0, "")
        options = ["--cached"] if staged else ["--ours"] * (not ref)
        if not summary_only:
            options += ["--patch", f"--unified={context_lines}"]
        return self._diff_page(question, position, options, specs, Budget(self.workspace.room))

    def _compared(self, ref: str | None) -> list[str]:
        if ref == "HEAD":
            return [self._lookup(ref) or self._empty_tree()]
        return [self._revisions(ref)] if ref else []

    def _diff_page(
        self, question: object, position: Position, options: Sequence[str], specs: Sequence[str], budget: Budget
    ) -> Diff:
        revisions, files_done, offset, seen = position
        command = ("diff", "--raw", "--numstat", "-z", "--find-renames", *_FORMAT, *options, *revisions, "--", *specs)
        with self.stream(*command) as running:
            chunks = running.chunks()
            summary, patch_start = _split_summary(chunks)
            window = Window(itertools.chain([patch_start], chunks), offset, budget.left, summary)
            if window.ended and running.status:
                raise Finished(running.status, b"", running.errors).failure("git diff failed")
        if seen and seen != window.digest():
            raise stale_cursor("The diff")
        files = _parse_summary(summary)
        listed = budget.items(files[files_done:])
        patch = budget.text(window.text)
        files_done += len(listed)
        more = None
        if files_done < len(files) or not window.ends_with(patch):
            more = POSITIONS.write(question, (revisions, files_done, offset + len(patch), window.digest(patch)))
        return Diff(
            files_changed=len(files),
            additions=sum(file.additions for file in files),
            deletions=sum(file.deletions for file in files),
            files=listed,
            patch=patch,
            next_cursor=more,
        )


class Window:
    """About `size` characters of a stream from `offset` on. What came before is hashed, not kept."""

    def __init__(self, chunks: Iterable[bytes], offset: int, size: int, heading: bytes = b"") -> None:
        self._before = hashlib.sha256(heading)
        self.text = ""
        self.ended = False
        for part in codecs.iterdecode(chunks, "utf-8", "replace"):
            self._before.update(part[:offset].encode())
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


def _parse_summary(summary: bytes) -> list[FileDiff]:
    letters: dict[str, str] = {}
    files: dict[str, FileDiff] = {}
    records = iter(summary.decode("utf-8", "surrogateescape").split("\0")[:-1])
    for record in records:
        if record.startswith(":"):
            letter = record.rpartition(" ")[2][0]
            path = next(records)
            letters.setdefault(next(records) if letter in "RC" else path, letter)
            continue
        # A file that was only touched has a raw record but no counts, and so is left out.
        added, deleted, path = record.split("\t", 2)
        old_path = None
        if not path:
            old_path, path = shown(next(records)), next(records)
        binary = added == "-"
        files[path] = FileDiff.model_validate(
            {
                "path": shown(path),
                "status": CHANGE_KINDS.get(letters.get(path, "M"), "modified"),
                "old_path": old_path,
                "additions": 0 if binary else int(added),
                "deletions": 0 if binary else int(deleted),
                "binary": binary or None,
            }
        )
    return list(files.values())

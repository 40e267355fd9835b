"""Choosing some hunks of one file's patch."""

import re

from codegen.runtime import NotFound
from codeplane.text import listing

_HEADER = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_MODE_CHANGE = re.compile(rb"^(old|new) mode .*\n", re.MULTILINE)


def select_hunks(patch: bytes, wanted: set[str], *, reverse: bool) -> bytes:
    """A patch of the hunks that begin with these headers. With `reverse`, it is one to apply in reverse."""
    hunks = list(_HEADER.finditer(patch))
    known = [hunk[0].decode() for hunk in hunks]
    if missing := sorted(wanted.difference(known)):
        raise NotFound(
            f"The diff has no hunk {listing(missing)}. With these context_lines it has: {listing(known) or 'none'}.",
            code="no_match",
        )
    parts = [_MODE_CHANGE.sub(b"", patch[: hunks[0].start()])]
    ends = [hunk.start() for hunk in hunks[1:]] + [len(patch)]
    # git places a hunk by the line on which it will land, and each hunk that is left out moves that line.
    skipped = 0
    for hunk, header, end in zip(hunks, known, ends, strict=True):
        old, old_count, new, new_count = (int(number or 1) for number in hunk.groups())
        if header in wanted:
            old, new = (old + skipped, new) if reverse else (old, new - skipped)
            parts += [b"@@ -%d,%d +%d,%d @@" % (old, old_count, new, new_count), patch[hunk.end() : end]]
        else:
            skipped += new_count - old_count
    return b"".join(parts)

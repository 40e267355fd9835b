"""Which hunks a caller has been shown. A header alone doesn't say that the text under it is still the same."""

import contextlib
import json
import re
import uuid
from pathlib import Path

from codegen.runtime import Conflict
from codeplane.paging import fingerprint
from codeplane.text import listing
from codeplane.workspace import Workspace, data_folder

_MOST_HUNKS = 5000
_START = re.compile(r"^(?=@@ -|diff --git )", re.MULTILINE)


def note_shown(workspace: Workspace, patch: str, *, staged: bool, ended: bool) -> None:
    """Unless the patch has `ended`, its last hunk goes on in the next page."""
    shown = {fingerprint((staged, *place)): digest for place, digest in _hunks(patch, ended=ended).items()}
    known = _load(workspace) if shown else {}
    if not shown.items() <= known.items():
        file = _file(workspace)
        latest = [*(item for item in known.items() if item[0] not in shown), *shown.items()][-_MOST_HUNKS:]
        with contextlib.suppress(OSError):  # A diff can be read where nothing can be written.
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            (scratch := file.with_name(f"{uuid.uuid4().hex}.tmp")).write_text(json.dumps(dict(latest)))
            scratch.replace(file)


def refuse_changed(workspace: Workspace, patch: str, headers: set[str], *, staged: bool) -> None:
    """`patch` is the file's diff as it is now, with paths from the top of the repository."""
    known = _load(workspace)
    changed = [
        header
        for (file, header), digest in _hunks(patch, ended=True).items()
        if header in headers
        and known.get(fingerprint((staged, file.replace(workspace.prefix, "", 1), header)), digest) != digest
    ]
    if changed:
        raise Conflict(
            f"The index is unchanged, because {listing(changed)} no longer holds what git_diff showed. "
            "Call git_diff again.",
            code="stale_file",
        )


def unfinished_end(patch: str) -> str:
    """The heading of a patch's last file and its last hunk, which the text that follows may continue."""
    parts = _START.split(patch)
    heading = next((part for part in reversed(parts[:-1]) if part.startswith("diff ")), "")
    return parts[-1] if parts[-1].startswith("diff ") else heading + parts[-1]


def _hunks(patch: str, *, ended: bool) -> dict[tuple[str, str], str]:
    found, file = {}, ""
    for part in _START.split(patch)[: None if ended else -1]:
        if part.startswith("@@ "):
            header, _, body = part.partition("\n")
            found[file, header.partition(" @@")[0] + " @@"] = fingerprint(body)
        else:
            file = re.sub(r'^"?b/', "", part.partition("\n+++ ")[2])
    return found


def _file(workspace: Workspace) -> Path:
    name = fingerprint((str(workspace.top), workspace.caller), 32)
    return (workspace.state_dir or data_folder()) / "hunks" / f"{name}.json"


def _load(workspace: Workspace) -> dict[str, str]:
    try:
        return dict(json.loads(_file(workspace).read_bytes()))
    except (OSError, ValueError):
        return {}

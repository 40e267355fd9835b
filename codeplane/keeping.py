"""Keeping what a call would overwrite, and the record from which the call is undone.

Each call has a folder, with a copy of each file named by its digest. A file's *version* is its mode and that digest.
"""

import contextlib
import hashlib
import json
import os
import shutil
import stat
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from codegen.runtime import NotFound, ToolError
from codeplane.paging import fingerprint
from codeplane.workspace import Workspace

KEPT_DAYS = 7
# Stands for the version of a file of which no copy was made.
NOT_KEPT = "not kept"
# A file written this recently could be written again with no change to its times.
_SETTLING_NS = 2_000_000_000

# What each name stood for before the call and after it. None means that there was no such thing.
Differences = dict[str, tuple[str | None, str | None]]


@dataclass
class Record:
    """What one call changed."""

    # Versions, by path. For a file that was as git had it, its row of the index stands in for the earlier one.
    files: Differences = field(default_factory=dict)
    # Rows of `git ls-files --stage`, by path from the top of the repository.
    index: Differences = field(default_factory=dict)
    # Commits, by branch; and the branch or the commit of HEAD.
    refs: Differences = field(default_factory=dict)
    # The list of stashes, a line for each.
    stashes: Differences = field(default_factory=dict)
    # Versions of git's own files, such as those of a merge in progress.
    marks: Differences = field(default_factory=dict)
    # Where HEAD stood, if the other changes make sense only there.
    position: Differences = field(default_factory=dict)


def differences(before: Mapping[str, str | None], after: Mapping[str, str | None]) -> Differences:
    pairs = ((name, (before.get(name), after.get(name))) for name in sorted({*before, *after}))
    return {name: pair for name, pair in pairs if pair[0] != pair[1]}


class Keeper:
    """The copies for one call. Whoever makes one holds the repository's lock."""

    def __init__(self, workspace: Workspace) -> None:
        self.call_id = workspace.call_id or uuid.uuid4().hex
        self._workspace = workspace
        self.folder = _home(workspace) / f"{time.time_ns()}-{fingerprint((workspace.caller, self.call_id), 32)}"
        # Most uncommitted files stay as they are from call to call, so their copies are shared, as hard links.
        self._shared = workspace.private / "copies"
        with _keeping():
            for folder in (_home(workspace), self.folder, self._shared):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._unused = dict(name.partition("-")[::2] for name in os.listdir(self._shared))
        oldest = str(time.time_ns() - KEPT_DAYS * 86_400 * 10**9)
        for name in os.listdir(_home(workspace)):
            if name < oldest:
                shutil.rmtree(_home(workspace) / name, ignore_errors=True)

    def keep(self, paths: Iterable[str]) -> dict[str, str | None]:
        """Copy these files, whatever their size, and give their versions."""
        with _keeping():
            versions = {path: self._copy(locate(self._workspace, path)) for path in paths}
            # If the server is killed, this says which copy is which file.
            with (self.folder / "names.jsonl").open("a") as names:
                names.write(json.dumps(versions) + "\n")
        return versions

    def forget_other_copies(self) -> None:
        for key, digest in self._unused.items():
            (self._shared / f"{key}-{digest}").unlink(missing_ok=True)

    def finish(self, record: Record) -> None:
        """Write the record, and drop the copies that it doesn't need."""
        if record == Record():
            shutil.rmtree(self.folder, ignore_errors=True)
            return
        (self.folder / "record.json").write_text(json.dumps({"version": 1, **asdict(record)}))
        needed = {before.split()[1] for before, _ in (*record.files.values(), *record.marks.values()) if before}
        for name in set(os.listdir(self.folder)) - needed - {"record.json", "objects.pack"}:
            (self.folder / name).unlink()

    def _copy(self, file: Path) -> str | None:
        status = _status(file)
        if status is None:
            return None
        key = fingerprint((str(file), _stamp(status)), 32)
        if digest := self._unused.pop(key, None):
            with contextlib.suppress(OSError):
                if not (self.folder / digest).exists():
                    os.link(self._shared / f"{key}-{digest}", self.folder / digest)
                return f"{status.st_mode:o} {digest}"
        scratch = self.folder / "copying"
        if stat.S_ISLNK(status.st_mode):
            scratch.write_bytes(os.fsencode(os.readlink(file)))
        elif os.access(file, os.R_OK):
            shutil.copyfile(file, scratch)
        else:
            return NOT_KEPT
        digest = _digest(scratch)
        scratch.replace(self.folder / digest)
        if time.time_ns() - status.st_ctime_ns > _SETTLING_NS:
            with contextlib.suppress(OSError):  # Not every file system has hard links.
                os.link(self.folder / digest, self._shared / f"{key}-{digest}")
        return f"{status.st_mode:o} {digest}"


@contextlib.contextmanager
def undoable(workspace: Workspace, paths: Iterable[str]) -> Iterator[Keeper]:
    """Record what the block does to these files. The caller holds the repository's lock."""
    keeper = Keeper(workspace)
    before = keeper.keep(paths)
    try:
        yield keeper
    finally:
        keeper.finish(Record(files=differences(before, {path: version_of(workspace, path) for path in before})))


def find_record(workspace: Workspace, call_id: str | None) -> tuple[Path, Record]:
    """The folder and the record of one of this caller's calls. Without an id, those of the latest call of anyone."""
    mark = fingerprint((workspace.caller, call_id), 32) if call_id else "*"
    for file in sorted(_home(workspace).glob(f"*-{mark}/record.json"), reverse=True):
        parts = json.loads(file.read_text())
        if parts.pop("version") == 1:
            pairs = {part: {name: tuple(pair) for name, pair in each.items()} for part, each in parts.items()}
            return file.parent, Record(**pairs)
    raise NotFound(
        f"No call of yours with that request_id changed anything here in the last {KEPT_DAYS} days. "
        "session_info lists your calls.",
        code="nothing_to_undo",
    )


def locate(workspace: Workspace, path: str) -> Path:
    """git may name a file above the folder served, and its own files are named in full."""
    return Path(os.path.normpath(os.path.join(workspace.top, path)))


def stamp_at(workspace: Workspace, path: str) -> tuple[int, ...] | None:
    """A value that differs after any write to a file or a symlink."""
    status = _status(locate(workspace, path))
    return _stamp(status) if status else None


def version_of(workspace: Workspace, path: str) -> str | None:
    file = locate(workspace, path)
    status = _status(file)
    if status is None:
        return None
    if stat.S_ISLNK(status.st_mode):
        return f"{status.st_mode:o} {hashlib.sha256(os.fsencode(os.readlink(file))).hexdigest()}"
    return f"{status.st_mode:o} {_digest(file)}" if os.access(file, os.R_OK) else NOT_KEPT


def put_back(folder: Path, version: str, file: Path) -> None:
    """Replace `file`, in one step, with a copy from a call's folder."""
    octal, digest = version.split()
    file.parent.mkdir(parents=True, exist_ok=True)
    scratch = file.with_name(f".codeplane-{uuid.uuid4().hex}.tmp")
    try:
        if stat.S_ISLNK(mode := int(octal, 8)):
            scratch.symlink_to(os.fsdecode((folder / digest).read_bytes()))
        else:
            scratch.touch(0o600)
            shutil.copyfile(folder / digest, scratch)
            scratch.chmod(stat.S_IMODE(mode))
        scratch.replace(file)
    finally:
        scratch.unlink(missing_ok=True)


def _home(workspace: Workspace) -> Path:
    return workspace.private / "undo"


def _status(file: Path) -> os.stat_result | None:
    """None for a folder or a special file, and for whatever lies behind a symlink."""
    try:
        status = file.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    is_file = stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)
    folder = os.path.dirname(file)
    return status if is_file and os.path.realpath(folder) == folder else None


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


@contextlib.contextmanager
def _keeping() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"Nothing was changed, because no copy could be kept for undoing it: {error}"
        raise ToolError(message, code="write_failed") from None

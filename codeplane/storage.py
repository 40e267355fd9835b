"""Reading a file's whole state, and replacing it in one step."""

import contextlib
import hashlib
import os
import stat
import uuid
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from codegen.runtime import InvalidInput, ToolError

MAX_FILE_BYTES = 32 << 20


class Stored(BaseModel):
    """A record that is kept on disk as JSON."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class FileState(Stored):
    """A regular file's bytes or a symlink's target. Without a mode, a new file gets the usual one."""

    data: bytes
    mode: int | None = None

    @cached_property
    def hash(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode or 0)


def read_state(top: Path, path: str) -> FileState | None:
    """The file at `path`, or None if there is none."""
    try:
        return _read_state(top / path, path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ToolError(f"{path!r} can't be read: {error.strerror}.", code="read_failed") from None


def _read_state(file: Path, path: str) -> FileState:
    status = file.lstat()
    if stat.S_ISLNK(status.st_mode):
        return FileState(data=os.fsencode(os.readlink(file)), mode=status.st_mode)
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a special file"
        raise InvalidInput(f"{path!r} is {kind}, not a regular file.", code="not_a_file")
    if status.st_size > MAX_FILE_BYTES:
        raise InvalidInput(f"{path!r} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.", code="too_large")
    return FileState(data=file.read_bytes(), mode=status.st_mode)


def write_state(file: Path, state: FileState, scratch: Path) -> None:
    """Build the file at `scratch`, which must be in the same folder, and rename it into place."""
    file.parent.mkdir(parents=True, exist_ok=True)
    if state.is_link:
        scratch.symlink_to(os.fsdecode(state.data))
    else:
        with scratch.open("xb") as target:
            with contextlib.suppress(FileNotFoundError, PermissionError):
                owner = file.lstat()
                os.fchown(target.fileno(), owner.st_uid, owner.st_gid)
            if state.mode is not None:
                os.fchmod(target.fileno(), stat.S_IMODE(state.mode))
            target.write(state.data)
            target.flush()
            os.fsync(target.fileno())
    os.replace(scratch, file)


def save(file: Path, record: Stored) -> None:
    """Keep a record where only this user can read it, since it may quote any file."""
    state = FileState(data=record.model_dump_json().encode(), mode=0o600)
    scratch = file.with_name(f"{uuid.uuid4().hex}.tmp")
    try:
        write_state(file, state, scratch)
    finally:
        scratch.unlink(missing_ok=True)

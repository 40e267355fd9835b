"""The folder that a call works in, and the rule that no path leaves it."""

import hashlib
import itertools
import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import platformdirs

from codegen.runtime import InvalidInput, NotFound
from codeplane.paging import Budget

REPLY_BYTES = 65536
_SMALLEST_REPLY = 16384
# Kept free for the envelope, the cursor and a result's fields of fixed size.
_FRAME_BYTES = 2048


def data_folder() -> Path:
    return platformdirs.user_data_path("toolspec") / "codeplane"


def room_in(reply_bytes: int) -> int:
    """Bytes of JSON that the variable part of a result may take."""
    return max(reply_bytes, _SMALLEST_REPLY) - _FRAME_BYTES


@dataclass(frozen=True)
class Workspace:
    """The folder from which paths are spelt, with the limits that apply in it.

    It is the top of a work tree, unless the server's root is below that or there is no repository.
    """

    top: Path
    git_dir: Path | None
    reply_bytes: int = REPLY_BYTES
    timeout: float = 120
    # The path from the top of the work tree down to `top`, with a final slash. Empty if they are the same.
    prefix: str = ""
    # The folder that the caller named, from `top`. Its project is the one meant when a call names no file.
    focus: str = "."
    # The most entries in a reply that can go on, if the caller set that.
    limit: int | None = None
    # Who is calling, and the request_id under which the call can be undone.
    caller: str | None = None
    call_id: str | None = None
    # Where to keep what a call that only reads must remember, if not in the user's data folder.
    state_dir: Path | None = None

    @classmethod
    def open(
        cls, path: str | Path, *, root: Path | None = None, reply_bytes: int = REPLY_BYTES, timeout: float = 120
    ) -> "Workspace":
        """Open the repository that holds `path`, serving nothing above `root`."""
        if root is None:
            start = Path(os.path.realpath(path))
        else:
            root = Path(os.path.realpath(root))
            start = root if path == "." else _confine(root, str(path))[1]
        if not os.path.isdir(start):
            raise NotFound(f"{str(path)!r} is not a folder.")
        reply_bytes = max(reply_bytes, _SMALLEST_REPLY)
        for folder in itertools.chain([start], start.parents):
            if git_dir := _git_dir(folder):
                below = start.relative_to(folder)
                if root is None or folder.is_relative_to(root):
                    return cls(folder, git_dir, reply_bytes, timeout, focus=below.as_posix())
                if not start.is_relative_to(git_dir):
                    return cls(start, git_dir, reply_bytes, timeout, prefix=f"{below.as_posix()}/")
        return cls(start, None, reply_bytes, timeout)

    @classmethod
    def of(cls, place: "Place") -> "Workspace":
        return place if isinstance(place, Workspace) else cls.open(place)

    @property
    def room(self) -> int:
        return room_in(self.reply_bytes)

    def budget(self, reserved: int = 0) -> Budget:
        """The room in a reply that can go on."""
        return Budget(self.room - reserved, self.limit)

    @property
    def work_tree(self) -> Path:
        """The top of the repository, which may be above the folder served."""
        return self.top.parents[self.prefix.count("/") - 1] if self.prefix else self.top

    @property
    def common_dir(self) -> Path | None:
        """The git folder that this work tree shares with the repository's other worktrees."""
        if self.git_dir and (link := self.git_dir / "commondir").exists():
            return (self.git_dir / link.read_text().strip()).resolve()
        return self.git_dir

    @property
    def main_checkout(self) -> Path | None:
        """The repository's first work tree, if this one is linked to it."""
        shared = self.common_dir
        return shared.parent if shared and shared != self.git_dir and shared.name == ".git" else None

    @property
    def private(self) -> Path:
        """Where journals, previews and test results are kept: never among the files being worked on."""
        if self.git_dir and not self.prefix:
            return self.git_dir / "codeplane"
        return data_folder() / "folders" / hashlib.sha256(os.fsencode(self.top)).hexdigest()[:32]

    def relative(self, path: str) -> str:
        """Check a caller's path, and spell it from the top. Symlinks are checked but not followed."""
        return self._checked(path)[0]

    def real(self, path: str) -> str:
        """Check a caller's path, and name the file that it leads to."""
        return self._checked(path)[1].relative_to(self.top).as_posix()

    def entry(self, path: str) -> str:
        """Like `real`, but a symlink at the end of the path stands for itself."""
        named = PurePosixPath(self.relative(path))
        return (PurePosixPath(self.real(str(named.parent))) / named.name).as_posix()

    def _checked(self, path: str) -> tuple[str, Path]:
        relative, real = _confine(self.top, path)
        first = relative.partition("/")[0]
        if self.focus != "." and not os.path.isabs(path) and self._is_only_in_focus(first):
            relative, real = _confine(self.top, f"{self.focus}/{relative}")
        if self.git_dir and real.is_relative_to(self.git_dir):
            raise _refused(path, "is inside git's own folder")
        return relative, real

    def _is_only_in_focus(self, name: str) -> bool:
        """A path that leads nowhere from the top may be spelt from the folder that the caller named."""
        return not os.path.lexists(self.top / name) and os.path.lexists(self.top / self.focus / name)


Place = Workspace | str | Path


def _confine(top: Path, path: str) -> tuple[str, Path]:
    if "\0" in path:
        raise _refused(path, "holds a NUL character")
    given = PurePosixPath(path)
    if ".." in given.parts:
        raise _refused(path, "has '..' in it")
    too_long = len(os.fsencode(top / given)) > 4000 or any(len(os.fsencode(part)) > 255 for part in given.parts)
    if too_long or len(given.parts) > 100:
        raise _refused(path, "is longer than 4,000 bytes, 100 levels or 255 bytes in one name")
    real = Path(os.path.realpath(top / given))
    # realpath gives up at a loop, and leaves the links after it unresolved.
    if any(map(os.path.islink, (real, *real.parents))):
        raise _refused(path, "goes through a loop of symlinks")
    if not real.is_relative_to(top):
        raise _refused(path, f"leads outside {top}")
    if given.is_absolute():
        given = PurePosixPath(given.relative_to(top) if given.is_relative_to(top) else real.relative_to(top))
    # Some file systems ignore case, and dots or spaces at the end of a name.
    if any(part.rstrip(". ").casefold() == ".git" for part in (*given.parts, *real.relative_to(top).parts)):
        raise _refused(path, "is inside .git")
    return given.as_posix(), real


def _refused(path: str, reason: str) -> InvalidInput:
    return InvalidInput(f"The path {path[:300]!r} {reason}.", code="path_refused")


def _git_dir(folder: Path) -> Path | None:
    """Read the layout directly: asking git would double the time of a quick call."""
    marker = folder / ".git"
    if os.path.exists(marker / "HEAD"):
        return marker.resolve() if marker.is_symlink() else marker
    if os.path.isfile(marker):
        label, _, target = os.fsdecode(marker.read_bytes()).strip().partition(": ")
        if label == "gitdir" and os.path.exists(folder / target / "HEAD"):
            return (folder / target).resolve()
    return None

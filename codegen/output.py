"""Compare rendered files with a folder, and bring the folder in line."""

import difflib
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from .emit.rendering import MARK
from .problems import ProjectError

_STAGED = re.compile(r"\..+\.(py|md)\.\d+\.tmp")


@dataclass(frozen=True)
class Difference:
    """A file that is not as it should be. `found` is None if it is missing, and `wanted` if it is left over."""

    path: Path
    found: str | None
    wanted: str | None

    @property
    def kind(self) -> str:
        return "missing" if self.found is None else "left over" if self.wanted is None else "stale or edited"

    def diff(self) -> list[str]:
        found, wanted = (self.found or "").splitlines(), (self.wanted or "").splitlines()
        return list(difflib.unified_diff(found, wanted, f"{self.path} (found)", f"{self.path} (wanted)", lineterm=""))


def compare(files: dict[str, str], out: Path, *, only: Collection[str] | None = None) -> list[Difference]:
    """What differs. With `only`, files left over in other packages than those are not looked for."""
    differences = [Difference(out / path, _read(out / path), text) for path, text in files.items()]
    for path in _generated_files(out, only):
        if path.relative_to(out).as_posix() not in files:
            differences.append(Difference(path, _read(path), None))
    return [each for each in differences if each.found != each.wanted]


def update(files: dict[str, str], out: Path, *, only: Collection[str] | None = None) -> list[Difference]:
    """Bring the folder in line with the files, and say what differed. Generators that run at once take turns."""
    # The lock is kept outside the folder, which is committed.
    digest = hashlib.sha256(os.fsencode(out.resolve())).hexdigest()[:16]
    with FileLock(Path(tempfile.gettempdir()) / f"toolspec-{digest}.lock", mode=0o666):
        for package in {*(out / path.partition("/")[0] for path in files), *_packages(out, only)}:
            _remove_staged(package)
        differences = compare(files, out, only=only)
        _write(differences, out)
    return differences


def _remove_staged(package: Path) -> None:
    """What a generator that was killed left behind."""
    for path in list(package.rglob(".*.tmp")):
        if _STAGED.fullmatch(path.name):
            with suppress(OSError):
                path.unlink()


def _write(differences: list[Difference], out: Path) -> None:
    if foreign := [str(each.path) for each in differences if each.path.exists() and not _is_generated(each.path)]:
        raise ProjectError(
            f"These lack the generated header, so they are not replaced; move them: {', '.join(foreign)}"
        )
    try:
        write_files({each.path: each.wanted for each in differences})
    finally:
        # Python tells a changed source by its size and its time in whole seconds, which a quick edit defeats.
        for folder in {each.path.parent for each in differences}:
            shutil.rmtree(folder / "__pycache__", ignore_errors=True)
        _remove_empty_folders(differences, out)


def write_files(files: Mapping[Path, str | None], once_staged: Callable[[], object] = lambda: None) -> None:
    """Each file is written in full beside its place, before any takes its place.

    A file whose text is None is deleted. Raises ProjectError.
    """
    beside = {path: path.with_name(f".{path.name}.{os.getpid()}.tmp") for path in files}
    try:
        for path, text in files.items():
            if text is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                beside[path].write_bytes(text.encode())
        once_staged()
        for path, text in files.items():
            if text is None:
                path.unlink(missing_ok=True)
            else:
                beside[path].replace(path)
    except OSError as error:
        raise ProjectError(f"{error.filename or path} can't be written: {error.strerror}") from None
    finally:
        for temporary in beside.values():
            with suppress(OSError):
                temporary.unlink()


def summary(changes: Collection[Difference]) -> str:
    removed = sum(change.wanted is None for change in changes)
    return f"{len(changes) - removed} written, {removed} removed" if changes else "up to date"


def _remove_empty_folders(differences: list[Difference], out: Path) -> None:
    folders = {folder for each in differences for folder in each.path.parents if out in folder.parents}
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()


def _packages(out: Path, only: Collection[str] | None) -> Iterator[Path]:
    """Only our own packages are searched, since `out` may be a folder that holds much else."""
    for package in sorted(out.iterdir()) if out.is_dir() else ():
        is_wanted = package.is_dir() and not package.is_symlink() and (only is None or package.name in only)
        if is_wanted and any(map(_is_generated, package.glob("*.py"))):
            yield package


def _generated_files(out: Path, only: Collection[str] | None) -> Iterator[Path]:
    for package in _packages(out, only):
        yield from (
            path for path in sorted(package.rglob("*")) if not _STAGED.fullmatch(path.name) and _is_generated(path)
        )


def _is_generated(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            first = file.readline(200).removeprefix(b"\xef\xbb\xbf")
    except OSError:
        return False
    return first.startswith((f"# {MARK}".encode(), f"<!-- {MARK}".encode()))


def _read(path: Path) -> str | None:
    """Line ends are not compared, since git may have changed them on checking out."""
    try:
        return path.read_text("utf-8", errors="replace")
    except OSError:
        return None

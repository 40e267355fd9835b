"""Which files and lines there are, asked of git: tracked files, and untracked ones that are not ignored."""

import contextlib
import fnmatch
import heapq
import os
import tempfile
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from codegen.runtime import InvalidInput, ToolError
from codeplane.git.program import Finished, Git, literal
from codeplane.index.symbols import SymbolIndex
from codeplane.process import Running
from codeplane.projects import folders_above
from codeplane.storage import read_state
from codeplane.text import Document, shown

# The mark that starts a file in UTF-16 or UTF-32, and bytes that UTF-8 never has.
_MARKED = r"\xff\xfe|\xfe\xff"
_NOT_UTF8 = r"[\x80-\xff](?:(?<=[\xc0-\xff])(?![\x80-\xbf])|(?<=[\x80-\xbf])(?<![\x80-\xff].))"


class Hit(NamedTuple):
    # Bytes, so that hits sort in the order in which git gives them.
    file: bytes
    line: int
    offset: int
    text: bytes

    @property
    def path(self) -> str:
        return os.fsdecode(self.file)


def list_files(git: Git, specs: Sequence[str] = ()) -> list[str]:
    """In order. A tracked file that has been deleted is still listed."""
    return sorted(set(git.run("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *specs).names))


def unlisted(git: Git, paths: Sequence[str]) -> list[str]:
    """The parts of these paths that git's listings pass over: ignored ones, and submodules and nested repositories.

    They are searched only when they are asked for, so '.' has none.
    """
    top = git.workspace.top
    named = [path for path in paths if path != "."]
    if not named:
        return []
    nested = [path for path in named if any((top / folder / ".git").exists() for folder in folders_above(path)[:-1])]
    rest = [path for path in named if path not in nested]
    feed = b"\0".join(os.fsencode(f"./{path}") for path in rest)
    ignored = [path.removeprefix("./") for path in git.attempt("check-ignore", "-z", "--stdin", feed=feed).names]
    folders = [literal(path) for path in rest if (top / path).is_dir() and path not in ignored]
    below = (
        [file.rstrip("/") for file in list_files(git, folders) if os.path.exists(f"{top}/{file}/.git")]
        if folders
        else []
    )
    return [*nested, *ignored, *below]


def list_unlisted(git: Git, paths: Sequence[str]) -> list[str]:
    """The files in what `unlisted` gave."""
    files = [path for path in paths if not (git.workspace.top / path).is_dir()]
    for path in paths:
        for folder, children, names in os.walk(git.workspace.top / path):
            children[:] = [child for child in children if child != ".git"]
            files += [os.path.relpath(f"{folder}/{name}", git.workspace.top) for name in names if name != ".git"]
    return files


def matches_glob(path: str, glob: str | None) -> bool:
    """Whether a path or its last part matches. '**/' may also stand for no folder at all."""
    patterns = {glob, glob.replace("**/", "")} if glob else {"*"}
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns for name in (path, os.path.basename(path)))


def grep(
    git: Git, pattern: str, options: Sequence[str], specs: Sequence[str] = (), also: Sequence[str] = ()
) -> Generator[Hit, None, None]:
    """The matching lines of text files, by path and line. `also` is from `unlisted`. Close the generator to stop."""
    command = ("grep", "-z", "-n", "--column", "-I", "--no-color", "--no-recurse-submodules", *options, "-e", pattern)
    # With --untracked, git passes over a tracked file that an ignore rule matches.
    ignored = git.run("ls-files", "-z", "--cached", "--ignored", "--exclude-standard", "--", *specs).names
    ignored = list(filter(SymbolIndex(git.workspace.top).is_direct, ignored))
    searches = [("--untracked", "--", *specs)]
    searches += [("--", *map(literal, ignored[start : start + 2000])) for start in range(0, len(ignored), 2000)]
    if also:
        searches.append(("--no-index", "--no-exclude-standard", "--", *map(literal, also)))
    with contextlib.ExitStack() as stack:
        streams = [stack.enter_context(git.stream(*command, *search, LC_ALL="C.UTF-8")) for search in searches]
        # In ASCII, a file in an encoding of single bytes reads the same as UTF-8.
        odd = _MARKED if "-F" in options and pattern.isascii() else _NOT_UTF8
        listing = ("grep", "-z", "-l", "-a", "-P", "--no-color", "--no-recurse-submodules", "-e", odd)
        listings = [stack.enter_context(git.stream(*listing, *search, LC_ALL="C")) for search in searches]
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="codeplane-")))
        copied = _as_utf8(git, {file for each in listings for file in Finished.of(each).names}, folder)
        found: list[Iterator[Hit]] = [(hit for hit in _hits(each) if hit.path not in copied) for each in streams]
        if copied:
            again = git.stream("-C", str(folder), *command, "--no-index", "--no-exclude-standard", LC_ALL="C.UTF-8")
            found.append(_hits(stack.enter_context(again)))
        last = None
        for hit in heapq.merge(*found):
            if hit != last:
                yield hit
            last = hit


def _as_utf8(git: Git, paths: set[str], folder: Path) -> set[str]:
    """Copy the text files among these that are in another encoding, as `file_read` shows them, since git reads none."""
    copied = set()
    for path in paths:
        with contextlib.suppress(OSError, ToolError):
            with (git.workspace.top / path).open("rb") as file:
                start = file.read(8000)
            is_text = b"\0" not in start or start.startswith((b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff"))
            state = read_state(git.workspace.top, path) if is_text else None
            if state and (document := Document.decode(state.data)) and document.encoding != "utf-8":
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_text(shown(document.text), "utf-8", newline="")
                copied.add(path)
    return copied


def _hits(running: Running) -> Iterator[Hit]:
    pending = bytearray()
    for chunk in running.chunks():
        pending += chunk
        if b"\n" not in chunk:
            continue
        start = 0
        # A path may hold a newline, so the three fields are read before the line's end is looked for.
        while (end := _record_end(pending, start)) >= 0:
            file, line, column, text = bytes(pending[start:end]).split(b"\0", 3)
            yield Hit(file, int(line), int(column) - 1, text)
            start = end + 1
        del pending[:start]
    if running.status > 1:
        failed = Finished(running.status, b"", running.errors)
        if b"-e option" in running.errors or b"pcre2_match failed" in running.errors:
            raise InvalidInput(f"The pattern can't be used: {failed.output}", code="invalid_pattern")
        raise failed.failure("git grep failed")


def _record_end(data: bytearray, position: int) -> int:
    for separator in (b"\0", b"\0", b"\0", b"\n"):
        position = data.find(separator, position) + 1
        if not position:
            break
    return position - 1

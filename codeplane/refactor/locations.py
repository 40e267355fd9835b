"""What depends on where a file lies without importing it: a path in text, a computed import, `__file__`, a symlink."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from codeplane.git.program import Git
from codeplane.index.grammars import grammar_of, parse, text_of
from codeplane.index.python.source import Source, ancestors, is_docstring, is_python
from codeplane.index.scan import grep, list_files
from codeplane.projects import Projects, folders_above, is_within, join
from codeplane.refactor.leftovers import is_prose_file
from codeplane.refactor.plan import Plan
from codeplane.refactor.previews import mentions
from codeplane.refactor.scripts import COMPONENT_SUFFIXES, SCRIPT_SUFFIXES, specifiers
from codeplane.storage import FileState, read_state
from codeplane.text import shown
from codeplane.transaction import Change
from generated.codeplane.models import Problem

_OWN_PLACE = re.compile(
    rb"\b(__file__|__path__|__dirname|__filename|import\.meta\.(url|dirname|filename)|BASH_SOURCE)\b|dirname \"?\$0"
)
_OWN_NAME = re.compile(rb"(?<![\w.])(__name__|__package__|__spec__)\b")
_HARMLESS_NAME = re.compile(r"__main__|[lL]ogger|sys\.modules\[__name__\]|\braise\b|\bwarn|\bprint\(")
_UPWARDS = re.compile(rb"\.parent\b|\bdirname\(|\.\.(?=[/\"'])|\bpardir\b|\.parents\[(\d*)")
_LOADERS = ("import_module", "__import__", "iter_modules", "walk_packages", "run_module", "spec_from_file_location")
_LOADS = re.compile(
    rb"""\b(%b|require(?:\.context|\.resolve)?|import(?:\.meta\.glob)?)\((?:\s*\[?\s*f?(["'`])([^"'`{%%$*]*)(["'`]\s*[,)])?)?"""
    % "|".join(_LOADERS).encode()
)
_LISTS_FILES = re.compile(
    rb"\b(r?glob|iterdir|listdir|scandir|walk|readdir(Sync)?)\(|\*\.\w|\}\.\w|%s\.\w|[\"']\.\w+[\"']"
)
_FOUND_BY_PLACE = ("conftest.py", "__main__.py", "sitecustomize.py", "py.typed")


class Locations:
    """Checks a move whose imports have been mended, so it reads each file as it will be."""

    def __init__(self, git: Git, old: str, new: str, moved: dict[str, str], plan: Plan) -> None:
        self._git, self._workspace, self._plan = git, git.workspace, plan
        self._old, self._new, self._moved = old, new, moved
        self._is_folder = old not in moved
        self._after = {change.path: change.after for change in plan.changes}

    def mend_links(self) -> None:
        """Point each symlink that moves, or whose target does, at the same file as before."""
        top = self._workspace.top
        changes = {change.path: change for change in self._plan.changes}
        for link in (file for file in {*list_files(self._git), *self._moved} if os.path.islink(top / file)):
            written, new_link = os.readlink(top / link), self._relocated(link)
            target = os.path.relpath((top / link).parent / written, top)
            wanted = top / self._relocated(target)
            if os.path.normpath((top / new_link).parent / written) != os.path.normpath(wanted):
                text = (
                    os.path.normpath(wanted)
                    if os.path.isabs(written)
                    else os.path.relpath(wanted, (top / new_link).parent)
                )
                before = read_state(top, link)
                after = FileState(data=os.fsencode(text), mode=before.mode if before else None)
                changes[new_link] = Change(path=new_link, before=before if new_link == link else None, after=after)
            if target in self._moved and changes[target].before != changes[self._moved[target]].after:
                self._flag(new_link, 1, "This leads to a file whose imports now suit only its new place.")
            elif (
                link != new_link
                and os.path.dirname(link) != os.path.dirname(new_link)
                and _imports_neighbours(top / link)
            ):
                self._flag(new_link, 1, "The file that this leads to imports its neighbours, and is not mended.")
        self._plan.changes = sorted(changes.values(), key=lambda change: change.path)

    def flag_dependents(self, module: str | None) -> None:
        """`module` is the dotted name under which Python imports what moves, if it does."""
        for old, new in self._moved.items():
            if source := Source.of(new, self._after[new]):
                self._check_moved_file(old, source)
        if not self._is_folder and os.path.basename(self._old) in _FOUND_BY_PLACE:
            self._flag(self._new, 1, "Python's tools find this file by its name and its place.")
        name = PurePosixPath(self._old).name
        stem = name.partition(".")[0] or name
        named = list(self._sources([name, stem]))
        for source in named:
            self._check_paths(source, stem)
            if module and is_python(source.path):
                self._check_module_names(source, module)
        is_spelt = any(
            re.search(rb"""["'](\./)?%b["']|[:=-] *%b *$""" % ((re.escape(stem.encode()),) * 2), each.data, re.M)
            for each in named
        )
        if any(map(grammar_of, self._moved)):
            for source in self._sources([*_LOADERS], r"\b(import|require)\b[.(]"):
                self._check_loaders(source, module, is_spelt=is_spelt)
        if (folder := PurePosixPath(self._old).parent.name) and not self._is_folder and not is_prose_file(self._old):
            for source in self._sources([folder]):
                self._check_listing(source, folder, stem)

    def _check_moved_file(self, old: str, source: Source) -> None:
        if is_prose_file(old):
            return
        stays_beside = os.path.dirname(self._old) == os.path.dirname(self._new)
        # How many folders above the file move along with it.
        depth = old[len(self._old) :].count("/")
        ups = sum(int(each[1] or 99) + 1 if each[1] is not None else 1 for each in _UPWARDS.finditer(source.data))
        for found in _OWN_PLACE.finditer(source.data):
            line = _statement_at(source, found.start())
            if line is None or re.search(r"new URL\(\s*[\"'`]\.[^$]*$|createRequire|process\.argv", line):
                continue
            names_folder = found[0] in (b"__dirname", b"__path__", b"import.meta.dirname")
            wants_folder = names_folder or _UPWARDS.search(line.encode()) or "with_name" in line or "$0" in line
            if not (stays_beside and (wants_folder or self._is_folder)) and not (depth and ups + names_folder <= depth):
                self._plan.flag(source, found.start(), "This depends on where the file lies.")
        for found in _OWN_NAME.finditer(source.data) if is_python(old) else ():
            line = _statement_at(source, found.start())
            keeps_package = stays_beside and (found[0] == b"__package__" or "Flask(" in (line or ""))
            if line and not _HARMLESS_NAME.search(line) and not keeps_package and (not self._is_folder or ".." in line):
                self._plan.flag(source, found.start(), "This depends on the module's name.")
        for found in _LOADS.finditer(source.data) if not is_python(old) and not stays_beside else ():
            is_relative = (found[3] or b"").startswith(b".." if self._is_folder else b".")
            if is_relative and (not found[4] or b"." in found[1].replace(b".resolve", b"")):
                self._plan.flag(source, found.start(), "This path is put together at run time, and is not mended.")

    def _check_paths(self, source: Source, stem: str) -> None:
        """Flag each path in a string or a setting that leads to the old place."""
        old = PurePosixPath(self._old)
        home = self._plan.moves.get(source.path, source.path)
        mended = specifiers(source) if source.path.endswith((*SCRIPT_SUFFIXES, *COMPONENT_SUFFIXES)) else set()
        for found in re.finditer(rb"(?<![\w.@/-])[\w.@/-]*%b[\w./-]*" % re.escape(os.fsencode(stem)), source.data):
            if any(start <= found.start() < end for start, end in mended):
                continue
            written = shown(found[0]).rstrip(".")
            is_computed = source.data[found.start() - 1 : found.start()] == b"$"
            path = re.sub(r"^\w+" if is_computed else r"^$", "", written)
            tail = re.sub(r"^(\.{0,2}/)+", "", path)
            forms = [self._old]
            if self._old.endswith(SCRIPT_SUFFIXES) and "/" in path:
                forms += [str(old.with_suffix("")), str(old.with_suffix(".js"))]
            if self._is_folder:
                tail = (
                    tail[: max(0, f"/{tail}/".find(f"/{old.name}/")) + len(old.name)]
                    if f"/{old.name}/" in f"/{tail}/"
                    else ""
                )
            if (
                not tail
                or not any(f"/{form}".endswith(f"/{tail}") for form in forms)
                or not _is_data(source, found.span())
            ):
                continue
            if "/" not in path and "." not in path and not _builds_path(source, found.start()):
                continue
            near, now = (join(posixpath.dirname(each) or ".", path) for each in (home, source.path))
            is_other = not is_within(near, self._old) and os.path.isfile(self._workspace.top / near)
            is_other |= (
                path.startswith(".") and not is_within(near, self._old) and os.path.exists(self._workspace.top / near)
            )
            if (
                not is_other
                and not (is_within(near, self._old) and now == self._relocated(near))
                and not is_within(now, self._new)
            ):
                self._plan.flag(source, found.start(), "This path may lead to the old place.")

    def _check_module_names(self, source: Source, module: str) -> None:
        """Flag what is left in strings of the module's name, in full or from its package."""
        name = re.escape(module.rpartition(".")[2]).encode()
        partial = rb"""(?:(?<=["'])\.+|(?<=\})\.|(?<=%%s)\.)(?:\w+\.)*%b(?=["'.:])""" % name
        whole = (
            rb"""|(?<![\w./-])%b\b(?![/-])""" % re.escape(module).encode()
            if "." in module
            else rb"""|(?<=-m["'], ["'])%b\b""" % name
        )
        for found in re.finditer(partial + whole, source.data):
            if _is_data(source, found.span()) and not (
                self._is_folder and source.path in self._plan.moves and found[0][:1] == b"."
            ):
                line = _statement_at(source, found.start()) or ""
                if not re.search(r"\braise\b|\bwarn|\bprint\(|\blog", line):
                    self._plan.flag(source, found.start(), "This string may name the module.")

    def _check_loaders(self, source: Source, module: str | None, *, is_spelt: bool) -> None:
        """Flag an import whose name is computed, if it may come to what moves."""
        home = self._plan.moves.get(source.path, source.path)
        if not grammar_of(home) or is_python(home) != bool(module):
            return
        folder = posixpath.dirname(home) or "."
        for found in _LOADS.finditer(source.data):
            loader, start = found[1].decode(), shown(found[3] or b"")
            is_listing = loader in ("iter_modules", "walk_packages", "require.context", "import.meta.glob")
            if (
                (found[4] and not is_listing)
                or (loader in _LOADERS) != bool(module)
                or _statement_at(source, found.start()) is None
            ):
                continue
            if module and start.strip("."):
                reaches = (
                    module.startswith(start)
                    or start.startswith(f"{module}.")
                    or f".{start.lstrip('.')}" in f".{module}"
                )
            elif not module and start.startswith("."):
                place = join(folder, start if is_listing else posixpath.dirname(start))
                reaches = (is_within(self._old, place) or is_within(place, self._old)) and not is_within(
                    home, self._old
                )
            else:
                beside = (
                    is_listing or start or "__" in (_statement_at(source, found.start()) or "").replace(loader, "")
                ) and is_within(self._old, folder)
                package = PurePosixPath(self._old).parent.name
                reaches = (
                    is_spelt
                    or bool(beside and not is_within(home, self._old))
                    or (is_listing and source.mentions(package))
                )
            if reaches:
                self._plan.flag(source, found.start(), "This import is computed, and may be of what moves.")

    def _check_listing(self, source: Source, folder: str, stem: str) -> None:
        """Code that names a file's folder may list it, or put the file's name together."""
        if not grammar_of(source.path) or not _LISTS_FILES.search(source.data):
            return
        suffix = re.escape(PurePosixPath(self._old).suffix.encode())
        if grammar_of(self._old) and not re.search(rb"""[*}"']%b["'`]""" % suffix, source.data):
            return
        for found in re.finditer(
            rb"""(?<=["'`/])%b(?=["'`]|/[*{$%%"'`])""" % re.escape(os.fsencode(folder)), source.data
        ):
            if _is_data(source, found.span()) and (
                source.data[found.end() : found.end() + 1] == b"/" or _builds_path(source, found.start())
            ):
                self._plan.flag(source, found.start(), f"This may reach {stem} through its folder.")

    def _sources(self, words: Sequence[str], pattern: str | None = None) -> Iterator[Source]:
        """The files that mention a word or match the pattern, as they will be. Documents are left out."""
        hits = [*mentions(self._git, words), *(grep(self._git, pattern, ["-P"]) if pattern else ())]
        projects = Projects(self._workspace)
        for path in sorted({hit.path for hit in hits}):
            new = self._moved.get(path, path)
            if (
                not is_prose_file(path)
                and shown(path) == path
                and not projects.is_installed(path)
                and "lock" not in PurePosixPath(path).name.split(".")[-2:]
            ):
                source = Source.of(new, self._after[new]) if new in self._after else Source.load(self._workspace, path)
                if source:
                    yield source

    def _relocated(self, path: str) -> str:
        return self._new + path[len(self._old) :] if self._old in folders_above(path) else path

    def _flag(self, path: str, line: int, message: str) -> None:
        self._plan.problems.append(Problem(path=shown(path), line=line, message=message))


def _imports_neighbours(link: os.PathLike[str]) -> bool:
    if not is_python(os.fspath(link)) or not os.path.isfile(link):
        return False
    with open(link, "rb") as file:
        return bool(re.search(rb"^\s*from \.|__file__", file.read(), re.MULTILINE))


def _statement_at(source: Source, offset: int) -> str | None:
    """The simple statement, or the line, that holds an offset. None in a comment or in Python's strings."""
    start, end = source.data.rfind(b"\n", 0, offset) + 1, source.data.find(b"\n", offset)
    line = shown(source.data[start : end if end >= 0 else None])
    if not is_python(source.path):
        return None if line.lstrip().startswith(("#", "//", "*", "/*")) else line
    node = source.root.descendant_for_byte_range(offset, offset + 1) or source.root
    if node.type == "comment" or is_docstring(node):
        return None
    simple = ("expression_statement", "return_statement", "raise_statement", "assert_statement")
    return next((text_of(each) for each in ancestors(node) if each.type in simple), line)


def _is_data(source: Source, span: tuple[int, int]) -> bool:
    """Whether text is in a string of source code, or anywhere but a comment in another file."""
    grammar = grammar_of(source.path)
    if grammar is None:
        return _statement_at(source, span[0]) is not None
    node = (source.root if is_python(source.path) else parse(grammar, source.data)).descendant_for_byte_range(*span)
    return node is not None and "string" in node.type and not is_docstring(node)


def _builds_path(source: Source, offset: int) -> bool:
    """Whether a word with no slash or suffix may be a path all the same."""
    line = _statement_at(source, offset) or ""
    if not grammar_of(source.path):
        return bool(re.search(r"(?i)path|dir|folder|packages|include|\bcd |\bCOPY ", line))
    return bool(
        re.search(
            r"""(?i) / f?["']|\b(join\w*|path|open|resolve|\w*glob|\w*dir\w*|files|\w+Loader)\(|(dir\w*|folder) *=""",
            line,
        )
    )

"""Keep a project's packages current, one spec at a time."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .analysis.package import lower
from .emit.rendering import render
from .output import summary, update
from .problems import Problem, ProjectError, SpecError
from .project import Project
from .spec.loading import find_specs, load


@dataclass(frozen=True)
class News:
    text: str
    is_problem: bool = False


class Watcher:
    """Remembers what each spec held, and which package it gave."""

    def __init__(self, project: Project) -> None:
        find_specs(project.specs)  # A missing folder ends the command only at its start.
        self._project = project
        self._seen: dict[Path, bytes] | None = None
        self._names: dict[Path, str] = {}
        self._broken: set[Path] = set()

    def update(self) -> Iterator[News]:
        """Regenerate what has changed since the last call."""
        try:
            found = {path: _digest(path) for path in find_specs(self._project.specs)}
        except (OSError, ProjectError):
            return  # An editor, or git, is between removing a file and writing it.
        if found == self._seen:
            return
        seen, self._seen = self._seen or {}, found
        self._names = {path: name for path, name in self._names.items() if path in found}
        # A broken spec is tried again, since its fault may have been a name that another has now given up.
        due = [path for path in found if found[path] != seen.get(path)]
        due += sorted(self._broken & found.keys() - set(due))
        self._broken.clear()
        for path in due:
            try:
                yield self._generate(path)
            except (SpecError, ProjectError) as error:
                self._broken.add(path)
                yield News(str(error), is_problem=True)
        # While a spec is broken, nobody knows which package is its own.
        if not self._broken:
            try:
                yield from self._remove_leftovers()
            except ProjectError as error:
                yield News(str(error), is_problem=True)

    def _generate(self, path: Path) -> News:
        source = load(path)
        package = lower(source)
        for other, name in self._names.items():
            if name == package.name and other != path:
                message = f"the name `{name}` collides with that of {other}"
                raise SpecError([Problem(source.problems.where(("name",)), message)])
        changes = update(render([package]), self._project.out, only=[package.name])
        self._names[path] = package.name
        return News("\n".join([*map(str, package.warnings), f"{package.name}: {summary(changes)}"]))

    def _remove_leftovers(self) -> Iterator[News]:
        out = self._project.out
        for name in sorted({each.name for each in out.glob("*")} - set(self._names.values())):
            if update({}, out, only=[name]):
                yield News(f"{name}: removed")


def _digest(spec: Path) -> bytes:
    digest = hashlib.sha256()
    statements = sorted((spec if spec.is_dir() else spec.parent).rglob("[!.]*.[sS][qQ][lL]"))
    for path in [*(sorted(spec.glob("[!.]*.[yY]*[lL]")) if spec.is_dir() else [spec]), *statements]:
        # One that can't be read is left for the loader to report.
        content = path.read_bytes() if path.is_file() else b""
        digest.update(f"{path.name!r}{len(content)}".encode() + content)
    return digest.digest()

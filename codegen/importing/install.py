"""Put an imported spec and its generated package into a project: all of the files, or none."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .. import ir
from ..analysis.package import lower
from ..emit.rendering import render
from ..output import update, write_files
from ..problems import Problem, ProjectError, SpecError
from ..project import Project
from ..providers import openai
from ..spec.loading import find_specs, load, load_texts
from ..spec.reading import MAX_BYTES
from .merging import Drift


@dataclass(frozen=True)
class Mode:
    """How an import treats a spec that exists already."""

    force: bool = False
    """Write the imported part afresh."""
    check: bool = False
    """Write nothing, and only report."""
    keep: Collection[str] = ()
    """The entries whose drift is settled in the spec's favour."""


REFRESH = Mode()


@dataclass(frozen=True)
class Imported:
    """What an import did, for the command to report."""

    tools: int
    strict: int
    written: list[Path]
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    """What `describe_changes` says of a spec that existed already."""
    drift: list[Drift] = field(default_factory=list)


class InvalidSpec(ProjectError):
    """An imported spec fails its checks."""

    def __init__(self, problems: list[tuple[str, str]]) -> None:
        self.problems = problems
        """Each message, after the name of the tool, table or type that it is about."""
        lines = (f"  {name}: {message}" for name, message in problems)
        super().__init__("\n".join(["These tools can't be imported, so nothing was written:", *lines]))


def require_free_name(project: Project, name: str, path: Path) -> None:
    """Raise ProjectError if a spec other than the one at `path` has this name."""
    for other in find_specs(project.specs) if project.specs.is_dir() else ():
        if other != path and _name_of(other) == name:
            move = f", or move that file into {path} to add to it" if other.is_file() and not path.suffix else ""
            raise ProjectError(f"{other} has the name {name} already. Choose another --name{move}.")


def check_spec(files: Mapping[Path, str], *, is_folder: bool) -> ir.Package:
    """Analyse a spec that is not on disk yet. `files` holds the text of every one of its YAML files."""
    for path, text in files.items():
        if len(text.encode()) > MAX_BYTES:
            raise ProjectError(f"{path} would be larger than the limit of 10 MB, so nothing was written")
    try:
        return lower(load_texts(files, is_folder=is_folder))
    except SpecError as error:
        lines = {str(path): text.split("\n") for path, text in files.items()}
        raise InvalidSpec([_describe(each, lines.get(each.position.file, [])) for each in error.problems]) from None
    except RecursionError:
        raise ProjectError("These tools can't be imported: their schemas are nested too deeply") from None


def install(
    project: Project, package: ir.Package, files: Mapping[Path, str | None], *, check: bool = False
) -> Imported:
    """Write the files and generate the package, unless this is only a `check`. A file whose text is None is deleted."""
    if check:
        return Imported(len(package.tools), 0, [])
    rendered = render([package])
    write_files(files, once_staged=lambda: update(rendered, project.out, only={package.name}))
    written = [path for path, text in files.items() if text is not None]
    strict = sum(each.not_strict is None for each in openai.functions(package).values())
    return Imported(len(package.tools), strict, [*written, project.out / package.name])


def _name_of(spec: Path) -> str:
    try:
        return load(spec).spec.name
    except SpecError:
        return spec.stem


def _describe(problem: Problem, lines: list[str]) -> tuple[str, str]:
    """Name the tool, table or type that a problem is in, since there is no file in which to look up its line."""
    keys = (line for line in reversed(lines[: problem.position.line]) if line.startswith("  ") and line[2:3].strip())
    return next(keys, "the spec").strip().rstrip(":")[:120], str(problem).partition(": ")[2]

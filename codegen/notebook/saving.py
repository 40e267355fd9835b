"""Save a cell as one of the project's specs."""

import hashlib
from contextlib import suppress
from pathlib import Path

from ..output import write_files
from ..problems import ProjectError, SpecError
from ..spec.loading import find_specs, load
from .workspace import Place

_STAMP = "# Saved by %%toolspec --save, which replaces this file unless it has been edited since: "


def destination(name: str, text: str, place: Place, *, force: bool) -> Path:
    """Where the spec goes. Raises ProjectError if that would replace someone's work, or clash with it."""
    specs = place.project.specs
    path = specs / f"{name}.yaml"
    for other in find_specs(specs) if specs.is_dir() else ():
        with suppress(SpecError):
            if other != path and load(other).spec.name == name:
                raise ProjectError(f"{place.shown(other)} declares {name} already; rename one of the two")
    if path.is_file() and not force:
        found = path.read_text("utf-8", errors="replace")
        body = found.partition("\n")[2]
        if found not in (_stamped(body), text) and body != text:
            raise ProjectError(f"{place.shown(path)} holds changes that no cell saved; add --force to replace it")
    return path


def save(text: str, path: Path) -> None:
    write_files({path: _stamped(text)})


def _stamped(text: str) -> str:
    return f"{_STAMP}{hashlib.sha256(text.encode()).hexdigest()[:12]}\n{text}"

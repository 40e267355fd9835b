"""Save a cell as one of the project's specs."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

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


def save(text: str, path: Path, place: Place) -> None:
    staged = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        staged.write_bytes(_stamped(text).encode())
        staged.replace(path)
    except OSError as error:
        with suppress(OSError):
            staged.unlink()
        raise ProjectError(f"{place.shown(path)} can't be written: {error.strerror}") from None


def _stamped(text: str) -> str:
    return f"{_STAMP}{hashlib.sha256(text.encode()).hexdigest()[:12]}\n{text}"

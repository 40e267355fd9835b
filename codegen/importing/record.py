"""What the last import gave, by which the next one tells a person's edits from the source's changes."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from ..project import Project
from .merging import Entries
from .secrets import holds_secret

_FILE = "import-record.json"


class Record(BaseModel):
    source: str | None = None
    """The URL of the document or tool list, or its path from the folder of specs."""
    choices: dict[str, Any] = {}
    """The flags, which keep their values when the next import leaves them out."""
    names: dict[str, str] = {}
    """For an API: the name that the import gave each operation, by its method and path."""
    ids: dict[str, str] = {}
    """The operations' own ids, by the same keys."""
    base: Entries = {}
    digests: dict[str, dict[str, str]] = {}
    """What older records have in place of `base`."""

    def text(self) -> str:
        """JSON with a line for each entry, so that a commit shows which of them changed."""
        return _lines(self.model_dump(exclude_defaults=True), 3, "") + "\n"

    def location(self, project: Project) -> str | None:
        """The source, as the command line would name it."""
        if self.source is None or "://" in self.source:
            return self.source
        return os.path.normpath(project.specs.resolve() / self.source)


def record_path(spec: Path) -> Path:
    """In a spec's folder, or beside its one file."""
    return spec.with_suffix(f".{_FILE}") if spec.suffix else spec / _FILE


def read_record(spec: Path) -> Record | None:
    try:
        return Record.model_validate_json(record_path(spec).read_text("utf-8-sig"))
    except (OSError, UnicodeError, ValidationError):
        return None


def recorded_source(project: Project, location: str | None) -> str | None:
    """What a record may keep of a source's location: nothing of stdin, or of a URL with a secret."""
    if location is None or location == "-":
        return None
    if "://" in location:
        return None if holds_secret(location) else location
    return Path(os.path.relpath(Path(location).resolve(), project.specs.resolve())).as_posix()


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _lines(value: object, levels: int, indent: str) -> str:
    if not (levels and isinstance(value, dict) and value):
        return json.dumps(value, ensure_ascii=False)
    inner = f"{indent}  "
    members = (f"{inner}{json.dumps(key)}: {_lines(each, levels - 1, inner)}" for key, each in value.items())
    return "{\n" + ",\n".join(members) + f"\n{indent}}}"

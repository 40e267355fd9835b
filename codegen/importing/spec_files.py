"""The files of a spec that exists already, as data that an import can change."""

import copy
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..json_schema.keywords import JsonObject
from ..problems import ProjectError, SpecError
from ..spec.reading import read_text
from .spec_yaml import spec_text
from .yaml_editing import rewritten


def read_spec_files(spec: Path) -> dict[str, str]:
    """The text of each YAML file of a spec, by its name. The spec is a folder or one file, and need not exist."""
    found = [spec] if spec.is_file() else sorted(spec.glob("[!.~#]*"))
    try:
        contents = {path.name: path.read_bytes() for path in found if path.suffix.lower() in (".yaml", ".yml")}
        return {name: content.decode(json.detect_encoding(content)) for name, content in contents.items()}
    except (OSError, UnicodeError) as error:
        raise ProjectError(f"The files of {spec} can't be read: {error}") from None


def top_level(texts: Mapping[str, str]) -> JsonObject:
    """The files' keys, joined but not checked. A file that is not YAML adds none, so that `--force` can replace it."""
    readable = []
    for name, text in texts.items():
        try:
            readable.append(read_text(text, name)[0].data())
        except SpecError:
            continue
    return joined(each for each in readable if isinstance(each, dict))


def joined(files: Iterable[JsonObject]) -> JsonObject:
    whole: JsonObject = {}
    for data in files:
        for key, value in data.items():
            are_mappings = isinstance(value, dict) and isinstance(whole.get(key), dict)
            whole[key] = whole[key] | value if are_mappings else copy.copy(value)
    return whole


class SpecFiles:
    """An entry is one key of a section, such as a tool of `tools`. Values are replaced, never changed in place."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        """Raises SpecError if a file is not YAML."""
        self._texts = dict(texts)
        self._data: dict[str, JsonObject] = {}
        self._changed: set[str] = set()
        for name, text in texts.items():
            root, problems = read_text(text, name)
            if problems:
                raise SpecError(problems)
            if root.value not in (dict, None):
                raise ProjectError(f"{name}: a spec's file must be a mapping")
            self._data[name] = root.data() or {}

    def whole(self) -> JsonObject:
        return joined(self._data.values())

    def entries(self, section: str) -> JsonObject:
        return {name: value for data in self._data.values() for name, value in section_of(data, section).items()}

    def file_of(self, section: str, name: str | None = None) -> str | None:
        """The file that holds this entry, or without a name the first that has the section."""
        for file, data in self._data.items():
            if section in data and (name is None or name in section_of(data, section)):
                return file
        return None

    def add_keys(self, file: str, keys: JsonObject) -> None:
        """Add those of these top-level keys that no file has."""
        if lacking := {key: value for key, value in keys.items() if self.file_of(key) is None}:
            self._data[file] = self._data.get(file, {}) | lacking
            self._changed.add(file)

    def put(self, section: str, name: str, value: Any, new_file: str = "") -> None:
        """Replace an entry where it is, or else add it to `new_file`."""
        file = self.file_of(section, name) or new_file
        data = self._data.setdefault(file, {})
        data[section] = section_of(data, section)
        data[section][name] = value
        self._changed.add(file)

    def remove(self, section: str, name: str) -> None:
        if (file := self.file_of(section, name)) is not None:
            del self._data[file][section][name]
            if not self._data[file][section]:
                del self._data[file][section]
            self._changed.add(file)

    def texts(self) -> dict[str, str]:
        """The text of each file, with the changes. A file that has nothing left in it is omitted."""
        texts = self._texts | {
            file: rewritten(self._texts[file], data, file) if file in self._texts else spec_text(data)
            for file, data in self._data.items()
            if file in self._changed
        }
        return {file: text for file, text in texts.items() if text.strip() or file not in self._changed}


def section_of(data: JsonObject, section: str) -> JsonObject:
    found = data.get(section)
    return found if isinstance(found, dict) else {}

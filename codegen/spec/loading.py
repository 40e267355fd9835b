"""Find specs, join a folder's files, and check the structure."""

import os
import typing
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ..problems import At, Position, Problem, Problems, ProjectError, SpecError, nearest, suggestion, type_advice
from ..runtime.json_schema.messages import shown
from .language import PATTERN_WORDS, Spec
from .reading import Node, read_file, read_text

_JOINED = ("tools", "resources", "prompts", "types", "tables")
_COLUMN_ADVICE = {
    **dict.fromkeys(("primary_key", "primary", "pk"), "; write `key: true`"),
    **dict.fromkeys(("required", "optional"), "; a column needs a value unless it is `nullable` or has a `default`"),
    "foreign_key": "; write `references: TABLE`",
}
_TOOL_ADVICE = {
    **dict.fromkeys(("role", "roles"), "; write `allow: {roles: [NAME]}`"),
    **dict.fromkeys(("scope", "scopes"), "; write `allow: {scopes: [NAME]}`"),
}
_EXPECTED = {
    "bool_type": "true or false",
    "dict_type": "a mapping",
    "float_type": "a number",
    "int_type": "a whole number",
    "list_type": "a list",
    "model_type": "a mapping",
    "string_type": "text (put it in quotes)",
}


@dataclass(frozen=True)
class Source:
    """A spec whose structure is sound, once the parts in `broken` are set aside."""

    spec: Spec
    data: dict[str, Any]
    problems: Problems
    broken: frozenset[At]
    families: dict[str, str]
    """For a folder: the stem of the file that declares each tool."""
    root: Node

    def report_unknown(self, section: str, name: str, at: At, *, key: bool = False) -> None:
        """Report a tool or a table that the spec lacks, unless it was set aside for an error of its own."""
        known = getattr(self.spec, section)
        if name not in known and not {(section,), (section, name)} & self.broken:
            self.problems.unknown(at, section.removesuffix("s"), name, known, key=key)


def find_specs(folder: Path) -> list[Path]:
    """Each YAML file in the folder, and each folder in it that holds some."""
    if not folder.is_dir():
        raise ProjectError(f"There is no folder {folder}. Put your specs there, or name another with --specs.")
    return [path for path in _visible(folder) if (_yaml_files(path) if path.is_dir() else _is_yaml(path))]


def load(path: Path) -> Source:
    """A spec from a file or a folder."""
    if not path.is_dir():
        return _validate(*read_file(path, _shown(path)), {})
    files, problems, unreadable = {}, [], False
    for file in _yaml_files(path):
        try:
            files[file], found = read_file(file, _shown(file))
        except SpecError as error:
            found, unreadable = error.problems, True
        problems += found
    if unreadable:
        raise SpecError(problems)
    root, families = _join(files, problems)
    return _validate(root, problems, families)


def load_text(text: str, shown_as: str) -> Source:
    return _validate(*read_text(text, shown_as), {})


def load_texts(texts: Mapping[Path, str], *, is_folder: bool) -> Source:
    """A spec from the texts of files that need not exist yet."""
    read = {path: read_text(texts[path], str(path)) for path in sorted(texts, key=lambda path: path.name)}
    problems = [problem for _, found in read.values() for problem in found]
    roots = {path: root for path, (root, _) in read.items()}
    root, families = _join(roots, problems) if is_folder else (next(iter(roots.values())), {})
    return _validate(root, problems, families)


def _visible(folder: Path) -> list[Path]:
    return sorted(
        (path for path in folder.iterdir() if not path.name.startswith((".", "~", "#"))), key=lambda p: p.name
    )


def _is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def _yaml_files(folder: Path) -> list[Path]:
    return [path for path in _visible(folder) if _is_yaml(path)]


def _shown(path: Path) -> str:
    absolute = Path(os.path.abspath(path))
    return str(absolute.relative_to(Path.cwd()) if absolute.is_relative_to(Path.cwd()) else path)


def _join(files: dict[Path, Node], problems: list[Problem]) -> tuple[Node, dict[str, str]]:
    entries: dict[str | int, tuple[Position, Node]] = {}
    families: dict[str, str] = {}

    def add(into: dict[str | int, tuple[Position, Node]], key: str | int, entry: tuple[Position, Node]) -> None:
        if key in into:
            problems.append(Problem(entry[0], f"duplicate key `{key}`; the first is at {into[key][0]}"))
        into.setdefault(key, entry)

    for path, root in files.items():
        if root.value not in (dict, None):
            problems.append(Problem(root.position, "a spec's file must be a mapping"))
            continue
        for key, (position, node) in (root.entries or {}).items():
            if key not in _JOINED or node.value is not dict:
                add(entries, key, (position, node))
                continue
            joined = entries.setdefault(key, (position, Node(node.position, dict, {})))[1]
            for name, entry in (node.entries or {}).items():
                add({} if joined.entries is None else joined.entries, name, entry)
                if key == "tools":
                    families.setdefault(str(name), path.stem)
    return Node(next(iter(files.values())).position, dict, entries), families


def _validate(root: Node, found: Iterable[Problem], families: dict[str, str]) -> Source:
    """Report each structural error, and set its part aside, so that the rest can be checked in the same run."""
    problems = Problems(root.locate, found)
    data = root.data()
    if not isinstance(data, dict):
        problems.add((), "a spec is a mapping that starts with `spec: 1` and `name`")
        raise SpecError(problems.found)
    broken: set[At] = set()
    while True:
        try:
            return Source(Spec.model_validate(data), data, problems, frozenset(broken), families, root)
        except ValidationError as error:
            errors = {_path(each, data): each for each in reversed(error.errors())}
        for at, each in errors.items():
            if at not in broken:
                _report(each, at, problems)
        for at, each in errors.items():
            broken |= _set_aside(data, at, each["type"] == "extra_forbidden")


def _path(error: ErrorDetails, data: Any) -> At:
    """The error's location, without the labels that Pydantic adds for a union's members and a mapping's keys."""
    at: list[str | int] = []
    for step in error["loc"]:
        if not isinstance(data, dict | list) or step not in (data if isinstance(data, dict) else range(len(data))):
            return (*at, step) if error["type"] == "missing" else tuple(at)
        at.append(step)
        data = typing.cast(Any, data)[step]
    return tuple(at)


def _report(error: ErrorDetails, at: At, problems: Problems) -> None:
    kind, name, context = error["type"], at[-1], error.get("ctx", {})
    subject = f"`{name}`" if isinstance(name, str) else "this item"
    if kind == "extra_forbidden":
        section = at[-3] if len(at) > 2 else None
        advice = (_COLUMN_ADVICE if section == "columns" else _TOOL_ADVICE if section == "tools" else {}).get(str(name))
        problems.add(at, f"unknown key `{name}`{advice or suggestion(str(name), _keys_in(Spec, at[:-1]))}", key=True)
    elif kind == "missing":
        problems.add(at, f"{subject} is missing")
    elif kind == "string_pattern_mismatch":
        problems.add(at, f"{subject} must be {PATTERN_WORDS[context['pattern']]}", key=error["loc"][-1] == "[key]")
    else:
        rule = f"must be {_EXPECTED[kind]}" if kind in _EXPECTED else error["msg"].partition(" ")[2]
        advice = type_advice(error["input"]) if name == "type" else ""
        problems.add(at, f"{subject} {rule.replace('should', 'must')} (got {shown(error['input'])}){advice}")


def _keys_in(model: type[BaseModel], at: At) -> list[str]:
    """The keys that the language has at a path."""
    fields = {field.alias or name: field.annotation for name, field in model.model_fields.items()}
    inner = _model_in(fields[str(at[0])]) if at else None
    if inner is None:
        return list(fields)
    return _keys_in(inner, at[2:] if typing.get_origin(fields[str(at[0])]) in (dict, list) else at[1:])


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, typing.get_args(annotation))), None)


def _set_aside(data: dict[str, Any], at: At, is_unknown_key: bool) -> set[At]:
    """Take an error out of the data: an unknown key alone, or else the whole tool, table or top-level key."""
    if at in (("spec",), ("name",)):
        data[str(at[0])] = 1 if at == ("spec",) else "unnamed"
        return {at}
    cut = at if is_unknown_key else at[: 2 if at[0] in _JOINED else 1]
    holder: Any = data
    try:
        for step in cut[:-1]:
            holder = holder[step]
        value = holder.pop(cut[-1])
    except LookupError:
        return set()  # It went with an earlier error's part.
    # A misspelt key is taken as meant, or its absence would set off other errors.
    if is_unknown_key and (meant := nearest(str(at[-1]), _keys_in(Spec, at[:-1]))) and meant not in holder:
        holder[meant] = value
        return {cut, (*at[:-1], meant)}
    return {cut}

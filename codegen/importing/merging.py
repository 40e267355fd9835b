"""Bring an imported spec up to date with its source, and keep what a person has changed in it.

This is a three-way merge, key by key, of the `base` that the last import gave, the spec as it is now, and what the
source gives today. Where both sides have changed one value, the spec's stays, and so does the base's. That drift is
therefore found again by every import, until the person settles it.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..json_schema.keywords import JsonObject
from .spec_files import SpecFiles, joined

# By section, and then by name. In a base, None stands for an entry whose earlier form is not known.
Entries = dict[str, JsonObject]

_SECTIONS = ("api", "upstream", "tools", "types")
_IN_ONE_FILE = ("api", "upstream")
# The other keys of a tool depend on each other, as a path does on its arguments, so they change together or not at all.
_INDEPENDENT = ("description", "title", "operation")
_ABSENT: Any = object()


@dataclass(frozen=True)
class Drift:
    """An entry that was left as it is, though its source has changed."""

    name: str
    reason: str

    def __str__(self) -> str:
        return f"{self.name} {self.reason}. Edit it to match, or settle this with --keep {self.name}"


@dataclass
class Merged:
    base: Entries = field(default_factory=dict)
    """The base for the next import."""
    drift: list[Drift] = field(default_factory=list)


def entries_of(files: Mapping[str, JsonObject]) -> Entries:
    whole = joined(files.values())
    return {section: dict(whole[section]) for section in _SECTIONS if section in whole}


def merge(
    spec: SpecFiles,
    imported: Mapping[str, JsonObject],
    base: Entries,
    *,
    keep: Collection[str] = (),
    refused: Mapping[str, str] | None = None,
) -> Merged:
    """Change `spec`. `imported` is the data of the files that a first import would write now.

    The entries named in `keep` are settled in the spec's favour. The `refused` tools stay as they are.
    """
    merged, new = Merged(), entries_of(imported)
    for section in _SECTIONS:
        ours, theirs, before = spec.entries(section), new.get(section, {}), base.get(section, {})
        next_base = merged.base[section] = dict(theirs)
        files = {name: file for file, data in imported.items() for name in data.get(section, ())}
        for name, value in theirs.items():
            earlier, reason = before.get(name, _ABSENT), (refused or {}).get(name) if section == "tools" else None
            if name not in ours:
                # What the person deleted stays deleted, except a type, which a new tool may need.
                if earlier is _ABSENT or section == "types":
                    home = spec.file_of(section) if section in _IN_ONE_FILE else None
                    spec.put(section, name, value, home or files[name])
                continue
            if reason is None:
                result, next_base[name], conflicts = _merge_entry(section, earlier, ours[name], value, name in keep)
                if result != ours[name]:
                    spec.put(section, name, result)
                if conflicts:
                    reason = f"was edited in {spec.file_of(section, name)} ({', '.join(conflicts)})"
            elif name not in keep:
                next_base[name], reason = before.get(name), f"would not be valid with that change ({reason})"
            if reason and name not in keep:
                merged.drift.append(Drift(name, f"has changed in its source, but {reason}"))
        _drop_gone(spec, section, {name: before[name] for name in before if name not in theirs}, keep, merged)
    merged.base = {section: entries for section, entries in merged.base.items() if entries}
    return merged


def _drop_gone(spec: SpecFiles, section: str, gone: JsonObject, keep: Collection[str], merged: Merged) -> None:
    """Remove the entries that the source no longer has, unless they were edited or are still in use."""
    ours = spec.entries(section)
    gone = {name: earlier for name, earlier in gone.items() if name in ours and name not in keep}
    unedited = {name for name, earlier in gone.items() if ours[name] == earlier}
    in_use = _in_use(spec, section, unedited) if unedited else set()
    for name, earlier in gone.items():
        if name in unedited - in_use:
            spec.remove(section, name)
        elif section == "types" and name in unedited:
            merged.base[section][name] = earlier
        elif section == "tools":  # Any other entry does no harm where it stays, and is the person's from now on.
            merged.base[section][name] = earlier
            cause = "is a step of another tool" if name in unedited else f"was edited in {spec.file_of(section, name)}"
            merged.drift.append(Drift(name, f"has gone from its source, but {cause}"))


def _in_use(spec: SpecFiles, section: str, candidates: set[str]) -> set[str]:
    """Those of the candidates that the rest of the spec refers to."""
    whole = spec.whole()
    if section == "types":
        types = whole.pop("types")
        return types_named([whole, *(value for name, value in types.items() if name not in candidates)], types)
    if section == "tools":
        steps = [tool.get("steps") for tool in whole["tools"].values() if isinstance(tool, dict)]
        return candidates.intersection(_texts(steps))
    return set()


def types_named(value: object, types: Mapping[str, Any]) -> set[str]:
    """The types that a value names, directly or through other types."""
    found: set[str] = set()
    waiting = [value]
    while waiting:
        named = {re.sub("^#/types/([^/]+).*", r"\1", text) if text[:1] == "#" else text for text in _texts(waiting)}
        named = (named & types.keys()) - found
        found |= named
        waiting = [types[name] for name in named]
    return found


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)


def _merge_entry(section: str, base: Any, ours: Any, theirs: Any, is_kept: bool) -> tuple[Any, Any, list[str]]:
    """The entry, its next base, and the places at which both sides have changed it."""
    if base is None or (base is _ABSENT and section not in _IN_ONE_FILE):
        is_settled = ours == theirs or is_kept
        return ours, theirs if is_settled else None, [] if is_settled else ["the record doesn't say where"]
    conflicts: list[tuple[str, ...]] = []
    result, next_base = _three_way(base, ours, theirs, (), conflicts)
    if section == "tools" and isinstance(result, dict):
        if _undeclared(result) - _undeclared(ours) - _undeclared(theirs):
            conflicts.append(("input", "required"))
            result = result | {"input": ours["input"]}
        if not is_kept and any(path[-1] not in _INDEPENDENT for path in conflicts):
            result = ours | {key: result[key] for key in _INDEPENDENT if key in result}
            next_base = base | {key: next_base[key] for key in _INDEPENDENT if key in next_base}
    return result, theirs if is_kept else next_base, [".".join(path) or "its value" for path in conflicts]


def _three_way(
    base: Any, ours: Any, theirs: Any, path: tuple[str, ...], conflicts: list[tuple[str, ...]]
) -> tuple[Any, Any]:
    """The merged value, and its next base."""
    if ours in (base, theirs):
        return theirs, theirs
    if theirs == base or ours is _ABSENT:
        return ours, theirs
    sides = [ours, *(each for each in (base, theirs) if each is not _ABSENT)]
    if all(isinstance(each, dict) for each in sides) and theirs is not _ABSENT:
        earlier = {} if base is _ABSENT else base
        members = {
            key: _three_way(
                earlier.get(key, _ABSENT), ours.get(key, _ABSENT), theirs.get(key, _ABSENT), (*path, key), conflicts
            )
            for key in {**ours, **theirs, **earlier}
        }
        result, next_base = (
            {key: pair[side] for key, pair in members.items() if pair[side] is not _ABSENT} for side in (0, 1)
        )
        return result, next_base
    if all(isinstance(each, list) and all(isinstance(item, str) for item in each) for each in sides):
        was: list[str] = [] if base is _ABSENT else base
        now: list[str] = [] if theirs is _ABSENT else theirs
        staying = [item for item in ours if item in now or item not in was]
        return staying + [item for item in now if item not in was and item not in ours], theirs
    conflicts.append(path)
    return ours, base


def _undeclared(tool: Any) -> set[str]:
    """The arguments that a tool requires but doesn't describe, as when the person had removed an optional one."""
    schema = tool.get("input") if isinstance(tool, dict) else None
    if not isinstance(schema, dict) or not isinstance(schema.get("required"), list):
        return set()
    return set(map(str, schema["required"])).difference(schema.get("properties") or ())

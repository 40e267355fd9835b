"""Name what an import adds to a spec, changes in it or drops from it."""

from typing import Any

from ..json_schema.keywords import JsonObject
from .merging import types_named
from .spec_files import section_of

_NOUNS = {"tools": "the tool {}", "tables": "the table {}", "api": "`api.{}`", "upstream": "`upstream.{}`"}


def describe_changes(old: JsonObject, new: JsonObject) -> list[str]:
    """A line for each entry that differs between two versions of a spec. A tool differs if one of its types does."""
    old_types, new_types = section_of(old, "types"), section_of(new, "types")
    changed_types = {name for name in old_types.keys() & new_types.keys() if old_types[name] != new_types[name]}
    lines = []
    for section, noun in _NOUNS.items():
        was, now = section_of(old, section), section_of(new, section)
        for name, value in now.items():
            if name not in was:
                lines.append(f"adds {noun.format(name)}")
                continue
            places = _differences(was[name], value, 3)
            if section == "tools" and changed_types:
                places += [f"the type {each}" for each in sorted(changed_types & types_named(value, new_types))]
            if places or was[name] != value:
                lines.append(f"changes {noun.format(name)}" + (f": {', '.join(places)}" if places else ""))
        lines += [f"drops {noun.format(name)}" for name in was if name not in now]
    return lines


def _differences(old: Any, new: Any, depth: int) -> list[str]:
    """The dotted paths, to this depth, at which two mappings differ."""
    if not (depth and isinstance(old, dict) and isinstance(new, dict)):
        return []
    keys = [key for key in {**old, **new} if key not in old or key not in new or old[key] != new[key]]
    inside = {key: _differences(old.get(key), new.get(key), depth - 1) for key in keys}
    return [path for key, paths in inside.items() for path in [f"{key}.{each}" for each in paths] or [key]]

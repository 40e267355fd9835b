"""Refuse an argument that the tool's schema doesn't name. JSON Schema admits it, and the call would run without it."""

import difflib
from collections.abc import Collection, Iterator
from itertools import takewhile
from typing import Any

from ..data import JsonObject
from ..values.limits import Path, describe

_OPENING = ("additionalProperties", "unevaluatedProperties", "patternProperties")


def named_parameters(schema: JsonObject) -> list[str] | None:
    """The names that any part of an input schema gives. None if the schema means to take others too."""
    parts = alternatives(schema, schema)
    return names_in(parts) if any("properties" in part for part in parts) and not is_open(parts) else None


def alternatives(schema: Any, root: JsonObject) -> list[JsonObject]:
    """A schema, and each one in it that may describe the same value."""
    return list(_applying(schema, root, set()))


def is_open(parts: list[JsonObject]) -> bool:
    return any(part.get(keyword, False) is not False for part in parts for keyword in _OPENING)


def names_in(parts: list[JsonObject]) -> list[str]:
    return list(
        dict.fromkeys(name for part in parts for key in ("properties", "required") for name in part.get(key, ()))
    )


def misspelt(name: str, known: Collection[str]) -> str | None:
    """The known name from which this one differs by one slip of the hand, or only in case and underscores."""
    given = name.lower().replace("_", "")
    for each in sorted(known):
        letters = each.lower().replace("_", "")
        # `line2` beside `line1`, and `ids` beside `id`, are other names.
        if given == letters or (_is_one_slip(given, letters) and len(name) > 3 and not any(map(str.isdigit, name))):
            return each
    return None


def _is_one_slip(first: str, second: str) -> bool:
    """A letter is added, dropped or changed, or two have changed places."""
    start = sum(1 for _ in takewhile(bool, map(str.__eq__, first, second)))
    one, other = first[start:], second[start:]
    is_swap = one[:2] == other[:2][::-1] and one[2:] == other[2:]
    return is_swap or one[1:] in (other, other[1:]) or one == other[1:]


def unknown_parameter(path: Path, known: Collection[str]) -> str:
    near = difflib.get_close_matches(str(path[-1])[:128], known, n=1)
    advice = f"; did you mean {near[0]}?" if near else ""
    return f"{describe(path)} is not a known parameter (allowed: {', '.join(known) or 'none'}){advice}"


def _applying(schema: Any, root: JsonObject, followed: set[str]) -> Iterator[JsonObject]:
    if not isinstance(schema, dict):
        return
    yield schema
    inner = [each for key in ("allOf", "anyOf", "oneOf") for each in schema.get(key, ())]
    inner += [schema.get(key) for key in ("if", "then", "else")]
    inner += [each for key in ("dependentSchemas", "dependencies") for each in schema.get(key, {}).values()]
    if (reference := schema.get("$ref")) is not None and reference not in followed:
        followed.add(reference)
        inner.append(root.get("$defs", {}).get(reference.removeprefix("#/$defs/")))
    for each in inner:
        yield from _applying(each, root, followed)

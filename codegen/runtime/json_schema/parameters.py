"""Refuse an argument that the tool's schema doesn't name. JSON Schema admits it, and the call would run without it."""

import difflib
from collections.abc import Collection, Iterator
from typing import Any

from ..data import JsonObject
from ..values.limits import Path, describe

_OPENING = ("additionalProperties", "unevaluatedProperties", "patternProperties")


def named_parameters(schema: JsonObject) -> list[str] | None:
    """The names that any part of an input schema gives. None if the schema means to take others too."""
    parts = list(_applying(schema, schema, set()))
    if any(part.get(keyword, False) is not False for part in parts for keyword in _OPENING):
        return None
    if not any("properties" in part for part in parts):
        return None
    return list(
        dict.fromkeys(name for part in parts for key in ("properties", "required") for name in part.get(key, ()))
    )


def unknown_parameter(path: Path, known: Collection[str]) -> str:
    near = difflib.get_close_matches(str(path[-1])[:128], known, n=1)
    advice = f"; did you mean {near[0]}?" if near else ""
    return f"{describe(path)} is not a known parameter (allowed: {', '.join(known) or 'none'}){advice}"


def _applying(schema: Any, root: JsonObject, followed: set[str]) -> Iterator[JsonObject]:
    """A schema, and each one in it that may describe the same object."""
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

"""Say what is wrong with a large value. The validator builds every error before it gives one, a kilobyte for each."""

from collections.abc import Callable, Iterator
from typing import Any

from ..data import JsonObject
from ..values.limits import Path, describe, is_large
from .messages import wrong_size, wrong_type
from .parameters import unknown_parameter
from .repair import item_schema, member_schema

Admits = Callable[[object, Any], bool]
Describe = Callable[[object, Any, Path], str]


def first_fault(value: Any, schema: Any, at: Path, root: JsonObject, admits: Admits, describe_small: Describe) -> str:
    """Descend to the first part that is refused, until it is small enough for `describe_small`."""
    while is_large(value):
        if not isinstance(schema, dict):
            return f"{describe(at)} is not allowed"
        if (fault := _own_fault(value, schema, at, root)) is not None:
            return fault
        inner = next(
            ((key, item, part) for key, item, part in _parts(value, schema, root) if not admits(item, part)), None
        )
        if inner is None:
            rules = ", ".join(key for key in schema if key not in ("type", "items", "properties", "description"))
            return f"{describe(at)} breaks one of these rules of its schema: {rules}"
        key, value, schema = inner
        at = at if key is None else [*at, key]
    return describe_small(value, schema, at)


def _own_fault(value: Any, schema: JsonObject, at: Path, root: JsonObject) -> str | None:
    if not _has_type(value, schema):
        return wrong_type(at, _types(schema), value, root)
    unit = "Items" if isinstance(value, list) else "Properties"
    if len(value) > schema.get(f"max{unit}", len(value)):
        return wrong_size(at, f"max{unit}", schema[f"max{unit}"], len(value))
    if len(value) < schema.get(f"min{unit}", 0):
        return wrong_size(at, f"min{unit}", schema[f"min{unit}"], len(value))
    if isinstance(value, dict):
        for name in schema.get("required", ()):
            if name not in value:
                return f"{describe([*at, name])} is required"
        for name in value if schema.get("additionalProperties") is False else ():
            if member_schema(schema, name) is False:
                return unknown_parameter([*at, name], schema.get("properties", ()))
    return None


def _parts(value: Any, schema: JsonObject, root: JsonObject) -> Iterator[tuple[str | int | None, Any, Any]]:
    """Each key, what it holds and the schema of that. The key is None for another schema of the value itself."""
    if "$ref" in schema:
        yield None, value, root["$defs"][schema["$ref"].removeprefix("#/$defs/")]
    yield from ((None, value, part) for part in schema.get("allOf", ()))
    forms = [form for key in ("anyOf", "oneOf") for form in schema.get(key, ()) if _has_type(value, form)]
    if len(forms) == 1:
        yield None, value, forms[0]
    if isinstance(value, dict):
        yield from ((name, item, member_schema(schema, name)) for name, item in value.items())
    else:
        yield from ((index, item, item_schema(schema, index)) for index, item in enumerate(value))


def _types(schema: JsonObject) -> list[str]:
    return [schema["type"]] if isinstance(schema["type"], str) else list(schema["type"])


def _has_type(value: object, schema: object) -> bool:
    if not isinstance(schema, dict) or "type" not in schema:
        return schema is not False
    return ("array" if isinstance(value, list) else "object") in _types(schema)

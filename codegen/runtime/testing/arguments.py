"""Arguments, varied for tests."""

from collections.abc import Sequence
from typing import Any

from ..data import JsonObject


def changed(arguments: JsonObject, path: Sequence[str], value: object) -> JsonObject:
    """A copy with another value at a path."""
    inner = arguments.get(path[0])
    return {
        **arguments,
        path[0]: changed(inner if isinstance(inner, dict) else {}, path[1:], value) if path[1:] else value,
    }


def without(arguments: JsonObject, name: str | None) -> JsonObject:
    return {key: value for key, value in arguments.items() if key != name}


def as_a_strict_model_sends(value: Any, schema: JsonObject) -> Any:
    """With null for each property that is left out, as a model must answer a strict schema."""
    forms = [schema, *schema.get("anyOf", ())]
    if isinstance(value, list):
        items: JsonObject = next((form["items"] for form in forms if "items" in form), {})
        return [as_a_strict_model_sends(item, items) for item in value]
    for form in forms if isinstance(value, dict) else ():
        if "properties" in form and value.keys() <= form["properties"].keys():
            return {name: as_a_strict_model_sends(value.get(name), part) for name, part in form["properties"].items()}
    return value

"""Which parts of a schema describe a value, and the values in it."""

from collections.abc import Iterator
from typing import Any

from ..data import JsonObject
from .validation import Validator


def applying(value: object, schema: Any, validator: Validator) -> Iterator[JsonObject]:
    """A schema, and those in it that describe the same value. Of a union, the forms that the value fits."""
    if not isinstance(schema, dict):
        return
    yield schema
    forms = [*schema.get("anyOf", ()), *schema.get("oneOf", ())]
    inner = [*schema.get("allOf", ()), *([each for each in forms if validator.admits(value, each)] or forms)]
    if "$ref" in schema:
        inner.append(validator.schema["$defs"][schema["$ref"].removeprefix("#/$defs/")])
    if "if" in schema:
        inner.append(schema.get("then" if validator.admits(value, schema["if"]) else "else"))
    for each in inner:
        yield from applying(value, each, validator)


def inside(schema: JsonObject, key: str | int) -> Any:
    if isinstance(key, str):
        return schema.get("properties", {}).get(key, schema.get("additionalProperties"))
    items = schema.get("items")
    leading = items if isinstance(items, list) else schema.get("prefixItems", ())
    return leading[key] if key < len(leading) else items

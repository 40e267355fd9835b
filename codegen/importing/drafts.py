"""Rewrite one level of a foreign schema so that it means in a spec what it meant to its server."""

from ..schemas.keywords import JsonObject
from .mending import Warn

# The draft that brought each keyword. An earlier one takes it for a note.
_SINCE = {
    **dict.fromkeys(("const", "contains", "propertyNames"), 6),
    **dict.fromkeys(("if", "then", "else"), 7),
    **dict.fromkeys(("dependentRequired", "dependentSchemas", "minContains", "maxContains"), 2019),
    **dict.fromkeys(("unevaluatedItems", "unevaluatedProperties"), 2019),
    "prefixItems": 2020,
}


def in_latest_draft(written: JsonObject, draft: int, warn: Warn) -> JsonObject:
    """The same schema in draft 2020-12. It equals the one given if the two drafts read that alike."""
    schema = dict(written)
    for key in written:
        if _SINCE.get(key, 0) > draft or (key == "dependencies" and draft > 7):
            del schema[key]
            warn(f"`{key}` has no effect in the draft that the schema is in, and is left out")
    if isinstance(schema.get("items"), list):
        if draft == 2020:
            warn("`items` is a list, as in draft 7, and is taken as `prefixItems`")
        if leading := schema.pop("items"):
            schema.setdefault("prefixItems", leading)
        if "additionalItems" in schema:
            schema["items"] = schema.pop("additionalItems")
    if isinstance(schema.get("dependencies"), dict):
        for name, each in schema.pop("dependencies").items():
            schema.setdefault("dependentRequired" if isinstance(each, list) else "dependentSchemas", {})[name] = each
    return schema


def without_spec_words(schema: JsonObject, warn: Warn) -> JsonObject:
    """`row` and `nullable` mean nothing in JSON Schema, but something in a spec."""
    if schema.get("nullable") is True:
        warn("`nullable` is not JSON Schema, so it admits no null and is kept as `x-nullable`; rename it to admit null")
    return {f"x-{key}" if key in ("row", "nullable") else key: value for key, value in schema.items()}

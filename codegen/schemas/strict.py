"""A tool's input in OpenAI's strict mode, where that loses nothing."""

from ..quoting import compact_json
from .keywords import BOUNDS, JsonObject, Schema, map_children, or_null, types_of

_KEPT = frozenset(
    {
        *("type", "enum", "const", "title", "description", "format", "pattern", "minLength", "maxLength", *BOUNDS),
        *("multipleOf", "items", "minItems", "maxItems", "properties", "required", "additionalProperties"),
        *("anyOf", "$ref"),
    }
)
_DROPPED = frozenset({"$schema", "$comment", "$defs", "default", "examples", "deprecated", "readOnly", "writeOnly"})
_FORMATS = frozenset({"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"})
_MAX_DEPTH = 10


class NotStrict(Exception):
    """Strict mode can't say what the schema says. The message gives the reason."""


def strict_form(schema: JsonObject, *, null_is_absent: bool) -> JsonObject:
    """Optional parameters become required and nullable; the dispatcher's repair takes their nulls out again.

    `null_is_absent` says that the tool treats the two alike, as a declared body does.
    """

    def convert(node: Schema, depth: int) -> JsonObject:
        if isinstance(node, bool) or not {"type", "anyOf", "$ref", "enum", "const"} & node.keys():
            raise NotStrict("a value of any type")
        if depth > _MAX_DEPTH:
            raise NotStrict(f"more than {_MAX_DEPTH} levels of nesting")
        if unsupported := [key for key in node if key not in _KEPT | _DROPPED and not key.startswith("x-")]:
            raise NotStrict(f"the keyword {unsupported[0]}")
        kept = {key: value for key, value in node.items() if key in _KEPT and key != "additionalProperties"}
        if kept.get("format", "uuid") not in _FORMATS:
            del kept["format"]
        if node.get("default") is not None:
            kept["description"] = f"{node.get('description', '')} (default: {compact_json(node['default'])})".strip()
        result = map_children(kept, lambda child, step: convert(child, depth + (step[0] != "anyOf")))
        if "type" in node and "array" in types_of(node) and not isinstance(node.get("items"), dict):
            raise NotStrict("an array of anything")
        return close(node, result, depth) if "type" in node and "object" in types_of(node) else result

    def close(node: JsonObject, result: JsonObject, depth: int) -> JsonObject:
        properties, extra = node.get("properties", {}), node.get("additionalProperties")
        if extra not in (None, False) or (extra is None and not properties and depth > 1):
            raise NotStrict("a free-form map")
        if "anyOf" in node or not set(node.get("required", ())) <= set(properties):
            raise NotStrict("a union or requirement beside an object's properties")
        converted = result.get("properties", {})
        for name, each in properties.items():
            if name not in node.get("required", ()):
                if "null" in types_of(each) and not null_is_absent and each.get("default", ...) is not None:
                    raise NotStrict(f"null for {name}, which differs from leaving it out")
                converted[name] = or_null(converted[name])
        return {**result, "properties": converted, "required": list(properties), "additionalProperties": False}

    strict = convert(schema, 1)
    if "$defs" in schema:
        strict["$defs"] = {name: convert(each, 2) for name, each in schema["$defs"].items()}
    return strict

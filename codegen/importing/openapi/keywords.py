"""Turn one level of an OpenAPI schema into plain JSON Schema, and put right what real documents get wrong."""

import math
import re

from ...json_schema.keywords import DEFINITIONS, KNOWN, JsonObject, type_of
from ...runtime.data import as_text
from ...runtime.json_schema.compiler import compile_schema
from ...runtime.json_schema.messages import shown
from ...runtime.json_schema.versions import in_latest_draft
from ..schemas.cleanup import Warn, cleaned

# Extensions and XML names mean nothing to a model, and would cost tokens in every request.
_KEPT = KNOWN - {*DEFINITIONS, "$schema", "$id", "$ref", "$comment", "readOnly", "writeOnly", "title", "examples"}
_SCALAR_RULES = ("type", "enum", "const", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "pattern")
_LONGEST_EXAMPLE = 80
# The least and the greatest length of each format that a call is held to.
_FORMAT_LENGTHS = {"uuid": (36, 36), "date": (10, 10), "date-time": (20, math.inf)}
# What APIs take under these formats, as their examples show. Any other example may only be a placeholder.
_OTHER_SPELLINGS = {
    "date": re.compile(r"\d{8}|\d+([./-])\d+\1\d{4}|\d{4}([./])\d+\2\d+|\d{4}-\d\d(-\d\d[T ].+)?"),
    "date-time": re.compile(r"\d{4}-\d\d-\d\d|\d{8}T?\d{6}Z?|\w{3}, .+ GMT"),
    "uuid": re.compile(r"[0-9a-fA-F]{32}"),
}
# A `date-time` whose offset may be left out.
DATE_TIME_PATTERN = (
    r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[Tt ][0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?( ?([Zz]|[+-][0-9]{2}:?[0-9]{2}))?$"
)


def is_nullable(node: JsonObject) -> bool:
    """`nullable` belongs to 3.0 alone, but it is meant wherever it is written."""
    return node.get("nullable") is True or node.get("x-nullable") is True


def is_binary(node: JsonObject) -> bool:
    has_raw_media = (
        node.get("type", "string") == "string" and "contentMediaType" in node and "contentSchema" not in node
    )
    return (
        node.get("type") == "file"
        or "binary" in (node.get("format"), node.get("contentEncoding"))
        or (has_raw_media and "contentEncoding" not in node and node["contentMediaType"] != "application/json")
    )


def plain_keywords(node: JsonObject, warn: Warn) -> JsonObject:
    """The schemas inside it are left as they are."""
    own = {key: value for key, value in node.items() if key in _KEPT and (value is not None or key == "const")}
    if own.get("type") == "file":
        own |= {"type": "string", "format": "binary"}
    if own.get("format") in ("binary", "byte"):
        own["contentEncoding"] = "base64"
    if "type" not in own and "properties" in own:
        own["type"] = "object"
    for exclusive, inclusive in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(own.get(exclusive), bool) and own.pop(exclusive) and inclusive in own:
            own[exclusive] = own.pop(inclusive)
    own = cleaned(in_latest_draft(own, 2020, warn), warn)
    _fix_enum(own, warn)
    example = next(iter(node["examples"]), None) if isinstance(node.get("examples"), list) else node.get("example")
    _fix_format(own, example, warn)
    if "default" in own and not _admits(own, own["default"]):
        warn(f"the default {shown(own.pop('default'))} doesn't fit its schema, and is left out")
    if isinstance(example, str) and 0 < len(example) <= _LONGEST_EXAMPLE and "contentEncoding" not in own:
        own |= {"examples": [example]} if "enum" not in own and _admits(own, example) else {}
    if own.get("deprecated") is False:
        del own["deprecated"]
    return {key: value for key, value in own.items() if (key, value) not in (("description", ""), ("required", []))}


def _fix_enum(schema: JsonObject, warn: Warn) -> None:
    values = schema.get("enum")
    if values is None:
        return
    kinds = set(map(type_of, values)) - {"null"}
    if not values:
        del schema["enum"]
        warn("`enum` is empty, which would admit nothing, and is left out")
    elif schema.get("type") == "string" and kinds - {"string"}:
        schema["enum"] = [each if each is None else as_text(each) for each in values]
        warn("`enum` lists other values than text for a string; they are taken as text")
    elif schema.get("type") == "array" and "array" not in kinds and isinstance(schema.get("items", {}), dict):
        schema["items"] = {**schema.get("items", {}), "enum": schema.pop("enum")}
        warn("`enum` stands on an array, and is taken to list its items")
    elif not any(_admits(schema, each) for each in values):
        del schema["enum"]
        warn("no value of `enum` fits its schema, so it is left out")


def _fix_format(schema: JsonObject, example: object, warn: Warn) -> None:
    least, most = _FORMAT_LENGTHS.get(schema.get("format", ""), (0, math.inf))
    if least and (schema.get("maxLength", math.inf) < least or schema.get("minLength", 0) > most):
        warn(f"no `{schema.pop('format')}` has the length that is asked for, so the format is left out")
    elif (other := _OTHER_SPELLINGS.get(schema.get("format", ""))) and other.fullmatch(as_text(example)):
        warn(f"the example {shown(example)} is no `{schema.pop('format')}`, so the format is left out")


def _admits(schema: JsonObject, value: object) -> bool:
    return compile_schema({key: schema[key] for key in _SCALAR_RULES if key in schema}).is_valid(value)

"""Say what is wrong with a value, so that a model can correct itself: where, what, and what is allowed."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import pydantic
from jsonschema_rs import ValidationError

from ..data import JsonObject, dumps
from ..values.limits import Path, describe
from .parameters import unknown_parameter
from .subschemas import all_schemas

_MOST = 10

_TYPES = {"array": "an array", "integer": "an integer", "null": "null", "object": "an object"}
_FORMATS = {
    "date": "a real date, as YYYY-MM-DD",
    "date-time": "a date and time with an offset, as 2030-01-31T09:30:00Z",
    "uuid": "a UUID, as 123e4567-e89b-42d3-a456-426614174000",
}
_SIZES = {
    "minLength": "at least {} character",
    "maxLength": "at most {} character",
    "minItems": "at least {} item",
    "maxItems": "at most {} item",
    "minProperties": "at least {} key",
    "maxProperties": "at most {} key",
}
_RULES = {
    "minimum": "be at least {}",
    "maximum": "be at most {}",
    "exclusiveMinimum": "be greater than {}",
    "exclusiveMaximum": "be less than {}",
    "multipleOf": "be a multiple of {}",
    "const": "be {}",
}


def describe_errors(errors: Iterable[ValidationError], schema: object, root: JsonObject, at: Path) -> str:
    """One message for the first few errors."""
    said = (text for error in errors for text in _explain(error, schema, root, at))
    first = list(islice(said, _MOST + 1))
    return "; ".join(dict.fromkeys(first[:_MOST])) + ("; and more" if len(first) > _MOST else "")


def describe_model_errors(error: pydantic.ValidationError) -> str:
    """The same for a model's errors, without the values that it quotes."""
    return "; ".join(f"{describe(each['loc'])}: {each['msg']}" for each in error.errors()[:_MOST])


def shown(value: object, max_length: int = 60) -> str:
    """A value, short enough to quote."""
    text = dumps(value)
    return text if len(text) <= max_length else f"{text[:max_length]}…"


def wrong_type(path: Path, types: Iterable[str], value: object, root: JsonObject) -> str:
    return f"{describe(path)} must be {_either(types)} {_got(path, value, root)}"


def wrong_size(path: Path, keyword: str, bound: int, size: int) -> str:
    return f"{describe(path)} must have {_SIZES[keyword].format(bound)}{'' if bound == 1 else 's'} (got {size})"


def _explain(error: ValidationError, schema: object, root: JsonObject, at: Path) -> Iterator[str]:
    path = [*at, *error.instance_path]
    name, keyword, rule = describe(path), error.kind.name, error.kind.value
    got = _got(path, error.instance, root)
    if keyword == "required":
        yield f"{describe([*path, rule])} is required"
    elif keyword == "additionalProperties":
        for key in rule:
            yield unknown_parameter([*path, key], _keyword_holder(error, schema, root).get("properties", ()))
    elif keyword == "type":
        yield wrong_type(path, rule, error.instance, root)
    elif keyword == "enum":
        yield f"{name} must be one of {shown(rule, 600).strip('[]').replace(',', ', ')} {got}"
    elif keyword == "format":
        yield f"{name} must be {_FORMATS[rule]} {got}"
    elif keyword in _SIZES:
        size: Any = error.instance
        yield wrong_size(path, keyword, rule, len(size))
    elif keyword == "pattern":
        yield f"{name} must match the pattern {_keyword_holder(error, schema, root).get('pattern', rule)} {got}"
    elif keyword in _RULES:
        yield f"{name} must {_RULES[keyword].format(shown(rule))} {got}"
    elif keyword.endswith(("multipleOf", "-pattern")):
        yield f"{name} {error.message} {got}"
    elif keyword == "uniqueItems":
        yield f"{name} must not repeat an item"
    elif keyword in ("anyOf", "oneOf"):
        yield _explain_union(error, schema, root, at)
    elif _may_be_secret(path, root):
        yield f"{name} breaks the rule `{keyword}`"
    else:
        yield f"{name} is not allowed: {error.message[-300:]}"


def _explain_union(error: ValidationError, schema: object, root: JsonObject, at: Path) -> str:
    name = describe([*at, *error.instance_path])
    branches: list[list[ValidationError]] = error.kind.as_dict()["context"]
    if not all(branches):
        return f"{name} must fit exactly one of its forms, and fits several"
    # A branch of another type was hardly meant, so only the others are explained.
    types: list[str] = []
    meant = []
    for branch in branches:
        wrong = [each for each in branch if each.kind.name == "type" and each.instance_path == error.instance_path]
        if wrong:
            types += wrong[0].kind.value
        else:
            meant.append(describe_errors(branch[:3], schema, root, at)[:400])
    if not meant:
        return wrong_type([*at, *error.instance_path], types, error.instance, root)
    return meant[0] if len(meant) == 1 else f"{name} fits none of its forms: either {', or '.join(meant[:_MOST])}"


def _got(path: Path, value: object, root: JsonObject) -> str:
    return "(its value is secret)" if _may_be_secret(path, root) else f"(got {shown(value)})"


def _may_be_secret(path: Path, root: JsonObject) -> bool:
    """Whether the parameter that the path starts with holds a secret anywhere. A message ends up in chats and logs."""
    parts = list(all_schemas(root.get("properties", {}).get(path[0], root) if path else root))
    if any("$ref" in each for each in parts):
        parts += all_schemas({"$defs": root.get("$defs")})
    return any(
        True in (each.get("writeOnly"), each.get("secret")) or each.get("format") == "password" for each in parts
    )


def _either(types: Iterable[str]) -> str:
    ordered = sorted(set(types), key=lambda name: (name == "null", name))
    return " or ".join(_TYPES.get(name, f"a {name}") for name in ordered)


def _keyword_holder(error: ValidationError, schema: Any, root: JsonObject) -> JsonObject:
    """The schema whose keyword failed."""
    holder: Any = root if error.schema_path[:1] == ["$defs"] else schema
    try:
        for step in error.schema_path[:-1]:
            holder = holder[str(step)] if isinstance(holder, dict) else holder[step]
    except (LookupError, TypeError):
        return {}
    return holder if isinstance(holder, dict) else {}

"""What the audit trail keeps of a call's arguments: no secret, and nothing of unbounded size."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from ..data import JsonObject, dumps, to_data
from ..errors import ToolError
from ..values.limits import check_limits

MAX_ARGUMENTS = 100
MAX_ARGUMENT_LENGTH = 2000
_LEFT_OUT = object()


def recordable(arguments: object, schema: JsonObject) -> JsonObject:
    """The arguments may be those of a refused call, and so of any shape."""
    if not isinstance(arguments, Mapping):
        return {}
    try:
        data = to_data(dict(islice(arguments.items(), MAX_ARGUMENTS)))
        check_limits(data)
    except (ToolError, ValueError, RecursionError):
        return {}
    kept = _without_secrets(data, schema) if _has_secret(schema, by_reference=False) else data
    return {} if kept is _LEFT_OUT else {name[:100]: _shortened(value) for name, value in kept.items()}


def _without_secrets(value: object, schema: object) -> Any:
    """A value is left out whole unless `properties` and `items` say exactly where its secrets are."""
    if not isinstance(schema, dict) or not _has_secret(schema):
        return value
    inner = "properties" if isinstance(value, dict) else "items" if isinstance(value, list) else None
    if inner not in schema or _has_secret({key: part for key, part in schema.items() if key not in (inner, "$defs")}):
        return _LEFT_OUT
    if isinstance(value, dict):
        # An undeclared name may be a misspelt secret.
        declared = schema["properties"]
        members = {name: _without_secrets(part, declared[name]) for name, part in value.items() if name in declared}
        return {name: part for name, part in members.items() if part is not _LEFT_OUT}
    assert isinstance(value, list)
    return [item for each in value if (item := _without_secrets(each, schema["items"])) is not _LEFT_OUT]


def _has_secret(schema: object, *, by_reference: bool = True) -> bool:
    """With `by_reference`, whatever a `$ref` stands for is taken to hold one."""
    if isinstance(schema, list):
        return any(_has_secret(part, by_reference=by_reference) for part in schema)
    if not isinstance(schema, dict):
        return False
    is_marked = schema.get("writeOnly") is True or schema.get("secret") is True or schema.get("format") == "password"
    if is_marked or (by_reference and "$ref" in schema):
        return True
    return any(_has_secret(part, by_reference=by_reference) for part in schema.values())


def _shortened(value: object) -> object:
    text = value if isinstance(value, str) else dumps(value)
    return value if len(text) <= MAX_ARGUMENT_LENGTH else f"{text[:MAX_ARGUMENT_LENGTH]}… [{len(text):,} characters]"

"""The two repairs that real clients need: JSON sent as text, and null sent for "left out"."""

import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ..data import JsonObject
from ..errors import ToolError
from ..values.limits import check_limits, is_large, read_request
from .compiler import compile_schema

# Unions inside recursive types can be tried in exponentially many ways. Past this many tries, repair stops.
_MAX_UNION_TRIES = 20_000
# It stops after this much processor time too: a million items may each need repair.
_MAX_SECONDS = 2


class Repair:
    """One attempt to repair one value. A part that its schema admits is never touched."""

    def __init__(self, root: JsonObject, admits: Callable[[object, Any], bool], *, decode: bool) -> None:
        self._definitions = root.get("$defs", {})
        self._admits = admits
        self._decode = decode
        self._tries = 0
        self._deadline = time.thread_time() + _MAX_SECONDS

    def apply(self, value: Any, schema: JsonObject | bool) -> Any:
        if isinstance(schema, bool) or self._is_late or self._admits(value, schema):
            return value
        if isinstance(value, str):
            return self._from_text(value, schema) if self._decode else value
        if isinstance(value, dict):
            value = self._members(value, schema)
        elif isinstance(value, list):
            value = self._items(value, schema)
        else:
            return value
        for part in self._also_applying(value, schema):
            value = self.apply(value, part)
        for keyword in ("anyOf", "oneOf"):
            value = self._first_that_fits(value, schema.get(keyword, ()))
        return value

    @property
    def _is_late(self) -> bool:
        return time.thread_time() > self._deadline

    def _items(self, value: list[Any], schema: JsonObject) -> list[Any]:
        if is_large(value) and len(value) > schema.get("maxItems", len(value)):
            return value
        repaired, stops_at_a_fault = list(value), is_large(value)
        for index, item in enumerate(value):
            part = item_schema(schema, index)
            if not self._admits(item, part):
                repaired[index] = self.apply(item, part)
                if self._is_late or (stops_at_a_fault and not self._admits(repaired[index], part)):
                    break
        return repaired

    def _from_text(self, text: str, schema: JsonObject) -> Any:
        try:
            decoded = read_request(text.encode())
            check_limits({"": decoded})
        except (ValueError, RecursionError, ToolError):
            return text
        if isinstance(decoded, str):
            return text
        decoded = self.apply(decoded, schema)
        # Where text is not allowed at all, what is wrong with the decoded value is the more useful message.
        return decoded if self._admits(decoded, schema) or "string" not in schema.get("type", "string") else text

    def _members(self, value: JsonObject, schema: JsonObject) -> JsonObject:
        repaired = {}
        for name, member in value.items():
            if self._is_late:
                return value
            part = member_schema(schema, name)
            optional = name in schema.get("properties", ()) and name not in schema.get("required", ())
            if not (member is None and optional and not self._admits(None, part)):
                repaired[name] = self.apply(member, part)
        return repaired

    def _also_applying(self, value: object, schema: JsonObject) -> list[Any]:
        parts = list(schema.get("allOf", ()))
        if "$ref" in schema:
            parts.append(self._definitions.get(schema["$ref"].removeprefix("#/$defs/"), True))
        if "if" in schema:
            parts.append(schema.get("then" if self._admits(value, schema["if"]) else "else", True))
        return parts

    def _first_that_fits(self, value: object, branches: list[Any]) -> object:
        if any(self._admits(value, branch) for branch in branches):
            return value
        for branch in branches:
            self._tries += 1
            if self._tries > _MAX_UNION_TRIES:
                break
            candidate = self.apply(value, branch)
            if self._admits(candidate, branch):
                return candidate
        return value


def member_schema(schema: JsonObject, name: str) -> Any:
    if name in schema.get("properties", ()):
        return schema["properties"][name]
    for pattern, part in schema.get("patternProperties", {}).items():
        if _matcher(pattern)(name):
            return part
    return schema.get("additionalProperties", True)


@lru_cache(maxsize=256)
def _matcher(pattern: str) -> Callable[[str], bool]:
    return compile_schema({"pattern": pattern}).is_valid


def item_schema(schema: JsonObject, index: int) -> Any:
    leading, rest = schema.get("prefixItems", ()), schema.get("items", True)
    if isinstance(rest, list):
        leading, rest = rest, schema.get("additionalItems", True)
    return leading[index] if index < len(leading) else rest

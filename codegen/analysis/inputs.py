"""A tool's input schema: its own parameters, with those that it shares."""

from functools import cached_property

from ..json_schema.keywords import JsonObject, Use, takes_other_keys, types_of
from ..json_schema.resolving import Resolver
from ..problems import At, Problems
from ..runtime.auth.policy import KEY_PARAMETER
from ..spec import language

_PAGING: JsonObject = {
    "limit": {
        "type": "integer",
        "minimum": 1,
        "maximum": 100,
        "default": 20,
        "description": "The most results to give.",
    },
    "cursor": {"type": "string", "description": "The next_cursor of the page before."},
}

_KEY: JsonObject = {
    "type": "string",
    "minLength": 1,
    "maxLength": 255,
    "description": "A new, unique text for each new request. Send it again with a retry, which then won't act twice.",
}


def with_idempotency_key(schema: JsonObject, at: At, problems: Problems) -> JsonObject:
    """The input of a tool that has `once`."""
    if KEY_PARAMETER in schema.get("properties", ()):
        problems.add((*at, "once"), f"`once` adds the parameter `{KEY_PARAMETER}`, which this tool has already")
    return {**schema, "properties": {**schema.get("properties", {}), KEY_PARAMETER: _KEY}}


class Inputs:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._source = resolver.source

    def schema(self, tool: language.Tool, at: At, use: Use, *, with_common: bool = True) -> JsonObject | None:
        """None if it has problems, which are reported."""
        own = self._resolver.resolve({} if tool.input is None else tool.input, (*at, "input"), use)
        shared = self._common
        if own is None or shared is None or ("common",) in self._source.broken:
            return None
        if "object" not in types_of(own):
            self._source.problems.add((*at, "input"), "a tool's input must be an object")
            return None
        schema = self._merged(tool, own, shared) if with_common else {"type": "object", **own} | {"type": "object"}
        if with_common and not self._source.spec.lenient and not takes_other_keys(schema):
            self._check_required(schema, at)
        return schema

    @cached_property
    def _common(self) -> JsonObject | None:
        return self._resolver.resolve({"properties": self._source.spec.common.properties}, ("common",), "input")

    def _merged(self, tool: language.Tool, own: JsonObject, shared: JsonObject) -> JsonObject:
        """Required common parameters come first, then the tool's own, then the rest."""
        common, sessions = self._source.spec.common, self._source.spec.sessions
        schema = {"type": "object", **own} | {"type": "object"}
        added = {**(_PAGING if tool.paged else {}), **shared["properties"]}
        if sessions is not None:
            added.setdefault(sessions.parameter, {"type": "string"})
        first = {name: added[name] for name in common.required if name in added}
        properties = {**first, **own.get("properties", {})}
        properties |= {name: each for name, each in added.items() if name not in properties}
        if properties or tool.input is None:
            schema["properties"] = properties
        if common.required:
            schema["required"] = list(dict.fromkeys([*common.required, *own.get("required", ())]))
        if common.additionalProperties is not None:
            schema.setdefault("additionalProperties", common.additionalProperties)
        if "$defs" in shared:
            schema["$defs"] = {**shared["$defs"], **own.get("$defs", {})}
        return schema

    def _check_required(self, schema: JsonObject, at: At) -> None:
        properties = schema.get("properties", {})
        for name in schema.get("required", ()):
            if name not in properties:
                place = ("common",) if name in self._source.spec.common.required else (*at, "input")
                self._source.problems.unknown((*place, "required"), "required parameter", name, properties)

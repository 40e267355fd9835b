"""Prove that one schema admits every value that another does. What can't be proved counts as false."""

from typing import Any

import jsonschema_rs
from jsonschema_rs.canonical import Containment

from ..json_schema.keywords import KNOWN, NOTES, JsonObject, Schema, map_children
from ..json_schema.parts import referred
from ..runtime.json_schema.versions import draft_of
from .values import differ, spelling

_RULES = KNOWN - {*NOTES, "$schema", "$defs", "contentEncoding", "contentMediaType", "contentSchema"}
_UUID = {"pattern": "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"}
# As in the dispatcher, `\w` and `\d` match in any script.
_PATTERNS = jsonschema_rs.FancyRegexOptions(syntax="engine")
# Keywords whose meaning doesn't depend on the keywords beside them.
_INDEPENDENT = ("anyOf", "oneOf", "allOf", "not", "pattern", "propertyNames", "dependentSchemas")


def enforced(root: JsonObject) -> JsonObject:
    """A copy of a document with only what bears on the dispatcher's verdict."""
    draft = draft_of(root)
    known = _RULES - {"dependencies"} if draft > 7 else _RULES

    def strip(schema: Any, _: object = None) -> Any:
        if not isinstance(schema, dict):
            return schema
        kept = map_children({key: value for key, value in schema.items() if key in known}, strip)
        if kept.get("format", "date") not in ("date", "date-time") and kept.pop("format") == "uuid":
            kept["allOf"] = [*kept.get("allOf", ()), dict(_UUID)]  # Draft 7 has no such format.
        return kept

    document: JsonObject = strip(root)
    if "$defs" in root:
        document["$defs"] = {name: strip(each) for name, each in root["$defs"].items()}
    return document if draft == 2020 else document | {"$schema": root["$schema"]}


def fits(inner: JsonObject, outer: JsonObject) -> bool:
    """Whether `outer` admits all that `inner` does. Both are `enforced` documents."""
    return _Proof(inner, outer).fits(inner, outer)


class _Proof:
    """The library decides most pairs. It gives up on recursive and very large ones, which are taken apart here."""

    def __init__(self, inner: JsonObject, outer: JsonObject) -> None:
        self._inner, self._outer = inner, outer
        self._same_draft = inner.get("$schema") == outer.get("$schema")
        self._same_definitions = not differ(inner.get("$defs"), outer.get("$defs"))
        self._assumed: set[tuple[int, int]] = set()
        self._failed: set[tuple[int, int]] = set()

    def fits(self, inner: Schema, outer: Schema) -> bool:
        inner, outer = _followed(inner, self._inner), _followed(outer, self._outer)
        pair = (id(inner), id(outer))
        if pair in self._failed:
            return False
        # Values are finite, so a pair that is met again inside its own proof holds by induction.
        if pair in self._assumed or self._same(inner, outer):
            return True
        verdict = self._ask(inner, outer)
        if verdict is None and isinstance(inner, dict) and isinstance(outer, dict):
            before = set(self._assumed)
            self._assumed.add(pair)
            if not (verdict := self._by_parts(inner, outer)):
                self._assumed = before
        if not verdict:
            self._failed.add(pair)
        return bool(verdict)

    def _same(self, inner: object, outer: object) -> bool:
        text = spelling(inner)
        return self._same_draft and text == spelling(outer) and (self._same_definitions or '"$ref"' not in text)

    def _ask(self, inner: Schema, outer: Schema) -> bool | None:
        try:
            verdict = _canonical(outer, self._outer).covers(_canonical(inner, self._inner))
        except (ValueError, jsonschema_rs.ReferencingError):
            return None
        return verdict == Containment.YES if isinstance(verdict, Containment) else None

    def _by_parts(self, inner: JsonObject, outer: JsonObject) -> bool:
        """Settle what can be settled alone, and ask about the rest."""
        entangled = {"$ref", "unevaluatedProperties", "unevaluatedItems"}
        if not self._same_draft or entangled & {*inner, *outer}:
            return False
        if outer.keys() == {"anyOf"} and any(self.fits(inner, each) for each in outer["anyOf"]):
            return True
        if inner.keys() == {"anyOf"}:
            return all(self.fits(each, outer) for each in inner["anyOf"])
        both = inner.keys() & outer.keys()
        settled = [key for key in _INDEPENDENT if key in both and self._same(inner[key], outer[key])]
        mine, theirs = inner.get("properties", {}), outer.get("properties", {})
        # These two apply to what their neighbours leave over, which must be the same on both sides.
        alike = {
            "items": "prefixItems" not in {*inner, *outer},
            "additionalProperties": mine.keys() == theirs.keys() and "patternProperties" not in {*inner, *outer},
        }
        for key in both & alike.keys():
            is_tuple = isinstance(inner[key], list) or isinstance(outer[key], list)
            if alike[key] and not is_tuple and self.fits(inner[key], outer[key]):
                settled.append(key)
        proved = {name: True for name in mine if name in theirs and self.fits(mine[name], theirs[name])}

        def rest(schema: JsonObject) -> JsonObject:
            left = {key: value for key, value in schema.items() if key not in settled}
            return left | {"properties": schema["properties"] | proved} if proved else left

        return bool(self._ask(rest(inner), rest(outer)))


def _followed(schema: Schema, root: JsonObject) -> Schema:
    while isinstance(schema, dict) and schema.keys() == {"$ref"}:
        schema = referred(schema, root)
    return schema


def _canonical(schema: Schema, root: JsonObject) -> jsonschema_rs.CanonicalSchema:
    own: JsonObject = schema if isinstance(schema, dict) else {} if schema else {"not": {}}
    document = {key: root[key] for key in ("$schema", "$defs") if key in root} | own
    return jsonschema_rs.canonicalize(document, validate_formats=True, pattern_options=_PATTERNS, offline=True)

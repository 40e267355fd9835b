"""Read the arguments that a model sends to a strict wrapper.

Null stands for an optional key left out. Under `strict: encoded`, three more things stand for what strict mode lacks:
a list of `{key, value}` for a map, such a list under `other_properties` for the keys that an object doesn't list, and
`{json_text: ...}` for any value at all. `json_schema.strict` makes sure that there is only one reading.
"""

from typing import Any

from ..data import JsonObject, loads
from ..errors import InvalidInput
from ..values.limits import describe
from .validation import Validator

JSON_TEXT = "json_text"
OTHER_PROPERTIES = "other_properties"
PAIR_DESCRIPTION = "One entry of the object that this list stands for."
# Unions inside recursive types can be tried in exponentially many ways. Past this many tries, the rest stays as sent.
_MAX_UNION_TRIES = 20_000


def declares(form: JsonObject, kind: str) -> bool:
    declared = form.get("type", ())
    return kind == declared if isinstance(declared, str) else kind in declared


def is_map(form: JsonObject) -> bool:
    """Whether the form is an object that lists no keys, and takes some."""
    takes_keys = form.get("additionalProperties") is not False or "patternProperties" in form
    return declares(form, "object") and not form.get("properties") and takes_keys


def other_values(form: JsonObject) -> Any:
    """The schema by which the value of a key that an object doesn't list is encoded."""
    return True if "patternProperties" in form else form.get("additionalProperties", True)


def item_values(form: JsonObject) -> Any:
    """The schema by which an array's items are encoded. A tuple's are encoded as values of any type."""
    return True if "prefixItems" in form or isinstance(form.get("items"), list) else form.get("items", True)


def forms_of(schema: Any, definitions: JsonObject) -> list[JsonObject]:
    """The plain schemas that references and unions come down to. Branches beside a structure only narrow it."""
    if not isinstance(schema, dict) or schema == {"not": {}}:
        return []
    if schema.get("properties") or "items" in schema:
        return [schema]
    if "$ref" in schema:
        return forms_of(definitions[schema["$ref"].removeprefix("#/$defs/")], definitions)
    parts = [part for keyword in ("anyOf", "oneOf", "allOf") for part in schema.get(keyword, ())]
    return [form for part in parts for form in forms_of(part, definitions)] if parts else [schema]


def decoded(arguments: object, validator: Validator) -> object:
    """The arguments as the tool's own schema has them. Raises InvalidInput if an encoded part can't be read."""
    return _Decoder(validator).decode(arguments, validator.schema)


class _Decoder:
    def __init__(self, validator: Validator) -> None:
        self._validator = validator
        self._definitions = validator.schema.get("$defs", {})
        self._tries = 0

    def decode(self, value: Any, schema: Any) -> object:
        if not isinstance(value, dict | list):
            return value
        forms = forms_of(schema, self._definitions)
        if isinstance(value, list):
            fitting = [form for form in forms if declares(form, "array")] or list(filter(is_map, forms))
        elif value.keys() == {JSON_TEXT} and not any(JSON_TEXT in form.get("properties", ()) for form in forms):
            return _parsed(value[JSON_TEXT])
        else:
            objects, keys = [form for form in forms if declares(form, "object")], value.keys() - {OTHER_PROPERTIES}
            listing = [form for form in objects if form.get("properties", {}).keys() - {OTHER_PROPERTIES} == keys]
            fitting = [form for form in listing if not is_map(form)] or objects
        return self._read(value, fitting[0]) if len(fitting) == 1 else self._first_that_fits(value, fitting)

    def _first_that_fits(self, value: Any, forms: list[JsonObject]) -> object:
        for form in forms:
            self._tries += 1
            if self._tries <= _MAX_UNION_TRIES and self._validator.admits(candidate := self._read(value, form), form):
                return candidate
        return value

    def _read(self, value: Any, form: JsonObject) -> object:
        if isinstance(value, list):
            if declares(form, "array"):
                return [self.decode(item, item_values(form)) for item in value]
            return self._with_pairs({}, value, form) if _are_pairs(value) else value
        properties, required = form.get("properties", {}), form.get("required", ())
        pairs = value.get(OTHER_PROPERTIES)
        has_pairs = OTHER_PROPERTIES not in properties and _are_pairs(pairs)
        members = {
            name: self.decode(member, properties[name]) if name in properties else member
            for name, member in value.items()
            if (member is not None or name in required or name not in properties)
            and not (has_pairs and name == OTHER_PROPERTIES)
        }
        return self._with_pairs(members, pairs, form) if has_pairs else members

    def _with_pairs(self, members: JsonObject, pairs: list[JsonObject], form: JsonObject) -> JsonObject:
        for pair in pairs:
            if pair["key"] in members:
                raise InvalidInput(f"the key {describe([pair['key']])} is given twice")
            members[pair["key"]] = self.decode(pair["value"], other_values(form))
        return members


def _are_pairs(value: object) -> bool:
    return isinstance(value, list) and all(
        isinstance(pair, dict) and pair.keys() == {"key", "value"} and isinstance(pair["key"], str) for pair in value
    )


def _parsed(text: Any) -> object:
    try:
        return loads(text)
    except (ValueError, TypeError) as error:
        raise InvalidInput(f"{JSON_TEXT} must hold valid JSON: {error}") from None

"""What a document says of an operation's successful responses."""

import re
from collections import deque
from contextlib import suppress
from typing import Any

from ...json_schema.keywords import JsonObject
from ...runtime.rest.auth import HEADER_NAME
from ...runtime.rest.operation import READ_METHODS, is_json
from .document import Document, Unsupported, mapping, sequence
from .inheritance import UNIONS
from .schemas import Schemas
from .swagger import response_content

NOTICE_TYPE = "WriteNotice"
NOTICE_SCHEMA = {
    "type": "object",
    "description": "The write was made, but its reply is not as the API's document says.",
    "properties": {"status": {"type": "integer"}, "notice": {"type": "string"}},
    "required": ["status", "notice"],
}

# A large API's replies lead to most of its other objects, which would fill the spec.
_MOST_INNER_KEYS = 200
_DEEPEST = 4
_PLAIN_KEY = re.compile(r"[^\s.,{}\[\]]+")
_SCALARS = ("string", "integer", "number", "boolean")

# These say nothing about the result, may hold a secret, or are shown whether or not they are declared.
_NOT_SHOWN = re.compile(
    r"^(content-|access-control-|cache-|(date|server|vary|expires|pragma|connection|link|location|etag)$)"
    r"|rate-?limit|retry|request-?id|trace|correlation|cookie|auth|secret|session|key|jwt|password"
    r"|(?<!page-)(?<!next-)(?<!continuation-)(?<!pagination-)token",
    re.IGNORECASE,
)


def output_schema(whole: JsonObject, method: str, name: str, document: Document, schemas: Schemas) -> Any:
    """None unless every success has a JSON body with a schema."""
    found = [_json_schema(response, document) for response in _successes(whole, document)]
    if not found or not all(found):
        return None
    converted = [schemas.convert(each, name, f"{name}'s response") for each in found]
    distinct = [each for index, each in enumerate(converted) if each not in converted[:index]]
    if method in READ_METHODS:
        return {"anyOf": distinct} if len(distinct) > 1 else distinct[0]
    # A client takes a result that breaks the published schema for a failure, which a write that was made is not.
    are_objects = all(_flat(each, schemas).get("type") == "object" for each in found)
    return ({"type": "object"} if are_objects else {}) | {"anyOf": [*distinct, NOTICE_TYPE]}


def reply_keys(whole: JsonObject, document: Document, schemas: Schemas) -> JsonObject:
    """The keys of `http` that describe the reply."""
    headers: list[str] = []
    bodies = []
    with suppress(Unsupported):
        for response in _successes(whole, document):
            headers += [name for name in mapping(response.get("headers")) if not _NOT_SHOWN.search(name)]
            bodies.append(_json_schema(response, document))
    described = {"reply_headers": filter(HEADER_NAME.fullmatch, headers), "reply_keys": _keys(bodies, schemas)}
    return {key: names for key, each in described.items() if (names := list(dict.fromkeys(each)))}


def _keys(bodies: list[object], schemas: Schemas) -> list[str]:
    """The reply's own keys, and then those of the objects in it, the nearest first, as `data[].{id,name}`."""
    properties = _properties(bodies, schemas)[0]
    keys, room = list(properties), _MOST_INNER_KEYS
    pending = deque(("", key, nodes) for key, nodes in properties.items())
    while pending and room > 0:
        outer, key, nodes = pending.popleft()
        inner, step = _properties(nodes, schemas) if _PLAIN_KEY.fullmatch(key) else ({}, None)
        if inner and step is not None:
            names = [name if _PLAIN_KEY.fullmatch(name) else "*" for name in inner]
            keys.append(f"{outer}{key}{step}.{{{','.join(dict.fromkeys(names))}}}")
            room -= len(names)
            if outer.count(".") < _DEEPEST - 1:
                pending += ((f"{outer}{key}{step}.", name, each) for name, each in inner.items())
    return keys


def _properties(nodes: list[object], schemas: Schemas) -> tuple[dict[str, list[object]], str | None]:
    """The schemas of each key that these objects, or these lists' items, may have. `*` stands for any other key.

    The second value is `[]` for lists, empty for objects, and None where the value may be either.
    """
    forms = _forms(nodes, schemas)
    items = _forms([each["items"] for each in forms if "items" in each], schemas)
    found: dict[str, list[object]] = {}
    for form in (*forms, *items):
        for name, node in mapping(form.get("properties")).items():
            found.setdefault(name, []).append(node)
    if found and any(each.get("additionalProperties") not in (None, False) for each in (*forms, *items)):
        found.setdefault("*", [])
    is_object = any("properties" in each or each.get("type") == "object" for each in forms)
    return found, None if items and is_object else "[]" if items else ""


def _forms(nodes: list[object], schemas: Schemas) -> list[JsonObject]:
    """Each schema, and the branches of those that are unions. Most are plain values, which need no merging."""
    flat = [_flat(each, schemas) for each in nodes if mapping(each).get("type") not in _SCALARS]
    return flat + [_flat(branch, schemas) for each in flat for key in UNIONS for branch in sequence(each.get(key))]


def _successes(whole: JsonObject, document: Document) -> list[JsonObject]:
    return [document.resolved(each) for status, each in mapping(whole.get("responses")).items() if status[:1] == "2"]


def _json_schema(response: JsonObject, document: Document) -> Any:
    content = response_content(response) if document.is_swagger else mapping(response.get("content"))
    return next(filter(None, (mapping(media).get("schema") for kind, media in content.items() if is_json(kind))), None)


def _flat(node: object, schemas: Schemas) -> JsonObject:
    with suppress(Unsupported):
        return schemas.flat(node)
    return {}

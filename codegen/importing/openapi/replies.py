"""What a document says of an operation's successful responses."""

import re
from contextlib import suppress
from typing import Any

from ...json_schema.keywords import JsonObject
from ...runtime.rest.auth import HEADER_NAME
from ...runtime.rest.operation import READ_METHODS, is_json
from .document import Document, Unsupported, mapping
from .schemas import Schemas
from .swagger import response_content

NOTICE_TYPE = "WriteNotice"
NOTICE_SCHEMA = {
    "type": "object",
    "description": "The write was made, but its reply is not as the API's document says.",
    "properties": {"status": {"type": "integer"}, "notice": {"type": "string"}},
    "required": ["status", "notice"],
}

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
    keys: list[str] = []
    with suppress(Unsupported):
        for response in _successes(whole, document):
            headers += [name for name in mapping(response.get("headers")) if not _NOT_SHOWN.search(name)]
            schema = _flat(_json_schema(response, document), schemas)
            keys += mapping((_flat(schema["items"], schemas) if "items" in schema else schema).get("properties"))
    described = {"reply_headers": filter(HEADER_NAME.fullmatch, headers), "reply_keys": keys}
    return {key: names for key, each in described.items() if (names := list(dict.fromkeys(each)))}


def _successes(whole: JsonObject, document: Document) -> list[JsonObject]:
    return [document.resolved(each) for status, each in mapping(whole.get("responses")).items() if status[:1] == "2"]


def _json_schema(response: JsonObject, document: Document) -> Any:
    content = response_content(response) if document.is_swagger else mapping(response.get("content"))
    return next(filter(None, (mapping(media).get("schema") for kind, media in content.items() if is_json(kind))), None)


def _flat(node: object, schemas: Schemas) -> JsonObject:
    with suppress(Unsupported):
        return schemas.flat(node)
    return {}

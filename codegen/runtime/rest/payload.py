"""Encode a request's body: as JSON, a form, multipart, text or bytes."""

import base64
import re
from dataclasses import replace
from typing import Any
from urllib.parse import quote_plus

from ..data import as_text, dumps
from ..errors import InvalidInput
from ..values.content import mime_type_of
from .operation import FORM, JSON, MULTIPART, Parameter, Payload, is_json, is_multipart, media_type, spelled_out
from .styles import as_pairs, is_nested, refuse_unseen, serialized
from .values import ABSENT, Ref, Scope, evaluate

# A part's field name, and its file name, content and content type.
_Part = tuple[str, tuple[str | None, bytes, str | None]]

_CHARSET = re.compile(r';\s*charset="?([\w-]+)', re.IGNORECASE)
_CONTENT_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+(\s*;[ -~]*)?", re.ASCII)


def encode_payload(payload: Payload, method: str, scope: Scope) -> tuple[str, bytes] | None:
    """The content type and the bytes, or None if this call has no body."""
    kind = payload.content_type
    value = _object(payload, scope) if payload.whole is ABSENT else evaluate(payload.whole, scope)
    if value is ABSENT or (value is None and not is_json(kind)):
        return None
    if value == {} and (payload.is_optional or method in ("GET", "HEAD")):
        return None
    charset = next(iter(_CHARSET.findall(kind)), "utf-8")
    if payload.binary:
        name = ".".join(payload.whole.path) if isinstance(payload.whole, Ref) else "the body"
        return kind, _decoded(value, name)
    if is_json(kind):
        return kind, _encoded(dumps(value), charset)
    if isinstance(value, dict) and (is_multipart(kind) or media_type(kind) == FORM):
        described = {each.name: each for each in spelled_out(payload.fields)}
        fields = [(described.get(name, Parameter(name)), each) for name, each in value.items() if each is not None]
        # To a new thing an empty list adds nothing, but an update means it to clear the list.
        for field, each in fields if method in ("PUT", "PATCH", "DELETE") else ():
            if each == []:
                refuse_unseen(field, each, field.name)
        return (
            _multipart(kind, fields) if is_multipart(kind) else (kind, _form(fields, payload.nested_as_json, charset))
        )
    if isinstance(value, list) and media_type(kind).endswith(("ndjson", "jsonl")):
        return kind, _encoded("".join(f"{dumps(item)}\n" for item in value), charset)
    return kind, _encoded(as_text(value), charset)


def _encoded(text: str, charset: str) -> bytes:
    try:
        return text.encode(charset)
    except LookupError:  # Such as `utf8mb4`.
        return text.encode()
    except UnicodeEncodeError as error:
        raise InvalidInput(f"The API takes {charset}, which has no {text[error.start]!r}") from None


def _object(payload: Payload, scope: Scope) -> dict[str, Any]:
    members = {each.name: evaluate(each.source, scope) for each in spelled_out(payload.fields)}
    if payload.others_than is not None:
        known = {*payload.others_than, *members}
        members |= {name: value for name, value in scope["input"].items() if name not in known}
    return {name: value for name, value in members.items() if value is not ABSENT}


def _form(fields: list[tuple[Parameter, object]], nested_as_json: bool, charset: str) -> bytes:
    def escape(text: str) -> str:
        return quote_plus(_encoded(text, charset))

    pairs = []
    for field, value in fields:
        if field.style is None and field.explode is None and field.content_type is None and is_nested(value):
            if not nested_as_json:
                field = replace(field, style="deepObject")  # As Rails, PHP, Express and Stripe read it.
            elif isinstance(value, dict):  # A list gives a pair for each item.
                field = replace(field, content_type=JSON)
        pairs += as_pairs(field, value, escape, escape)
    return "&".join(f"{escape(name)}={value}" for name, value in pairs).encode()


def _multipart(content_type: str, fields: list[tuple[Parameter, object]]) -> tuple[str, bytes]:
    import httpx2

    parts = [part for field, value in fields for part in _parts(field, value)]
    if not parts:
        return f"{content_type}; boundary=empty", b"--empty--\r\n"
    encoded = httpx2.Request("POST", "/", files=parts)
    return encoded.headers["content-type"].replace(MULTIPART, content_type), encoded.read()


def _parts(field: Parameter, value: object) -> list[_Part]:
    items = [item for item in value if item is not None] if isinstance(value, list) else [value]
    if field.is_file:
        return [(field.name, _file(field, item)) for item in items]
    if field.content_type is not None:
        items = [value] if is_json(field.content_type) else items
        return [
            (field.name, (None, serialized(item, field.content_type).encode(), field.content_type)) for item in items
        ]
    if field.style is None and field.explode is None and is_nested(value):
        return [(field.name, (None, dumps(item).encode(), JSON)) for item in items]
    return [(name, (None, text.encode(), None)) for name, text in as_pairs(field, value, str)]


def _file(field: Parameter, value: object) -> tuple[str, bytes, str]:
    """A file is base64 text, or an object with its `content`, and perhaps `filename`, `content_type` and `encoding`."""
    file = value if isinstance(value, dict) else {"content": value}
    name, content = as_text(file.get("filename") or field.name), file.get("content", "")
    kind = as_text(file.get("content_type") or field.content_type or mime_type_of(name))
    if not _CONTENT_TYPE.fullmatch(kind):
        raise InvalidInput(f"{field.name}.content_type must be a media type, such as image/png")
    is_plain = file.get("encoding") == "text"
    return name, as_text(content).encode() if is_plain else _decoded(content, f"{field.name}.content"), kind


def _decoded(text: object, name: str) -> bytes:
    try:
        return base64.b64decode("".join(as_text(text).split()), validate=True)
    except ValueError:
        raise InvalidInput(f"{name} must be base64") from None

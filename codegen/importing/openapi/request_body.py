"""From an operation's request body to arguments, and to the keys of `http` that send them."""

from contextlib import suppress
from dataclasses import dataclass

from ...json_schema.keywords import JsonObject
from ...runtime.rest.operation import FORM, JSON, MULTIPART, is_json, is_multipart, is_text, media_type
from ...runtime.values.content import OCTET_STREAM
from ..schemas.cleanup import Warn
from .arguments import Arguments
from .document import Unsupported, mapping, sequence, text
from .inheritance import RULES, UNIONS
from .keywords import is_binary, plain_keywords
from .schemas import Schemas
from .styles import style_options

FILE_TYPE = "FileUpload"
FILE_SCHEMA = {
    "type": "object",
    "properties": {
        "filename": {"type": "string", "minLength": 1},
        "content": {"type": "string", "contentEncoding": "base64", "description": "Base64, unless encoding is text."},
        "encoding": {"type": "string", "enum": ["base64", "text"]},
        "content_type": {"type": "string", "description": "Default: guessed from the name.", "examples": ["image/png"]},
    },
    "required": ["filename", "content"],
    "additionalProperties": False,
}

_SHORT_NAMES = {FORM: "form", MULTIPART: "multipart", JSON: "json"}
# With any other rule, an object's properties depend on each other, and so stay together in one argument.
_FLAT_RULES = {"type", "properties", "required", "additionalProperties", "unevaluatedProperties", "format"}


@dataclass(frozen=True)
class RequestBody:
    content_type: str
    schema: object
    flat: JsonObject
    encoding: JsonObject
    is_required: bool
    is_optional: bool
    """Whether the document says so in as many words. Most that leave `required` out do need their body."""
    description: str

    @property
    def is_form(self) -> bool:
        return media_type(self.content_type) == FORM or is_multipart(self.content_type)

    @property
    def fields(self) -> JsonObject | None:
        """The properties, if each can be an argument of its own."""
        properties, flat = mapping(self.flat.get("properties")), self.flat
        is_object = flat.get("type", "object") in ("object", ["object", "null"], ["null", "object"])
        is_plain = flat.keys() & {*RULES, "allOf"} <= _FLAT_RULES and not mapping(flat.get("discriminator")).get(
            "mapping"
        )
        is_listed = bool(properties) or flat.get("additionalProperties") is False
        return (
            properties
            if is_object and is_plain and is_listed and (self.is_form or is_json(self.content_type))
            else None
        )


def choose_body(written: JsonObject, schemas: Schemas) -> RequestBody | None:
    """Of the forms that the operation takes, the one that a model can best fill in."""
    bodies = []
    for kind, media in mapping(written.get("content")).items():
        schema = mapping(media).get("schema") or {}
        flat: JsonObject = {}
        with suppress(Unsupported):  # Converting the schema warns of it.
            flat = schemas.flat(schema)
        if "*" in kind or "/" not in kind:
            kind = OCTET_STREAM if is_binary(flat) or kind.startswith(("image/", "audio/", "video/")) else JSON
        encoding, is_required = mapping(mapping(media).get("encoding")), written.get("required") is True
        is_optional, description = written.get("required") is False, text(written.get("description"))
        bodies.append(RequestBody(kind.strip(), schema, flat, encoding, is_required, is_optional, description))
    return min(bodies, key=_rank, default=None)


def _rank(body: RequestBody) -> int:
    kind = media_type(body.content_type)
    if is_binary(body.flat):
        return 4 if is_json(kind) else 3
    return [kind == JSON, is_json(kind), body.is_form, kind == OCTET_STREAM, is_text(kind), True].index(True)


def add_body(body: RequestBody, method: str, arguments: Arguments, warn: Warn) -> JsonObject:
    """Add the body's arguments, and return its keys of `http`."""
    keys = _as_one_argument(body, arguments, warn) if body.fields is None else _as_fields(body, arguments, warn)
    if not keys and not body.fields and not body.is_required:
        return {}
    if body.fields == {}:
        keys["body"] = {}
    if media_type(body.content_type) == FORM and not arguments.schemas.is_swagger:
        keys["nested"] = "json"
    if body.content_type != JSON or method not in ("POST", "PUT", "PATCH"):
        keys = {"content_type": _SHORT_NAMES.get(body.content_type, body.content_type), **keys}
    return keys


def _as_fields(body: RequestBody, arguments: Arguments, warn: Warn) -> JsonObject:
    own = plain_keywords(body.flat, warn)
    required = own.get("required", [])
    properties = dict.fromkeys(required, True) | mapping(own.get("properties"))
    renamed, files, names = {}, [], {}
    may_be_left_out = body.is_optional and bool(required)
    for wire_name in dict.fromkeys([*mapping(own.get("properties")), *required]):
        node = properties[wire_name]
        schema = (
            _file_schema(node, body.encoding.get(wire_name), arguments.schemas)
            if is_multipart(body.content_type)
            else None
        )
        if schema is not None:
            files.append(wire_name)
        name = names[wire_name] = arguments.add(
            wire_name,
            "body",
            arguments.convert(node, wire_name) if schema is None else schema,
            required=wire_name in required and not may_be_left_out,
            description=mapping(node).get("description") if schema is not None else None,
        )
        if name != wire_name:
            renamed[wire_name] = f"$input.{name}"
    if own.get("additionalProperties", False) is not False:
        arguments.others = arguments.convert(own["additionalProperties"], "other")
    if may_be_left_out:
        needed = {name: [names[each] for each in required if each != wire] for wire, name in names.items()}
        arguments.dependent = {name: others for name, others in needed.items() if others}
    keys = {
        "body": renamed,
        "optional_body": may_be_left_out,
        "files": files,
        "encoding": _encoding(body, list(properties), files, warn),
    }
    return {key: value for key, value in keys.items() if value}


def _as_one_argument(body: RequestBody, arguments: Arguments, warn: Warn) -> JsonObject:
    kind, keys = body.content_type, JsonObject()
    is_structured = body.flat.get("type") in ("object", "array") or "properties" in body.flat
    is_markup = any(each in kind for each in ("xml", "html", "csv", "tab-separated", "toml"))  # JSON is none of them.
    if is_binary(body.flat) or not (is_text(kind) or body.is_form or is_structured):
        schema, keys = {"type": "string", "contentEncoding": "base64"}, {"binary": True}
    elif is_multipart(kind) and body.flat.get("type", "object") != "object":
        raise Unsupported(f"its {kind} body has no named parts")
    elif is_json(kind) or body.is_form or body.flat.get("type") == "string" or (is_structured and not is_markup):
        schema = arguments.convert(body.schema, "body")
    else:
        schema = {"type": "string", "contentMediaType": media_type(kind)}
        if is_structured:
            warn(f"its body is {kind}, which the caller must write out as text")
    if body.is_form:
        branches = [
            body.flat,
            *(arguments.schemas.flat(each) for key in UNIONS for each in sequence(body.flat.get(key))),
        ]
        properties = {name: each for branch in branches for name, each in mapping(branch.get("properties")).items()}
        files = [
            name
            for name, each in properties.items()
            if is_multipart(kind) and _file_schema(each, body.encoding.get(name), arguments.schemas)
        ]
        keys |= {"files": files, "encoding": _encoding(body, list(properties), files, warn)}
    description = f"{body.description} In base64." if "binary" in keys else body.description
    name = arguments.add("body", "body", schema, required=body.is_required, description=description)
    return {"body": f"$input.{name}", **{key: value for key, value in keys.items() if value}}


def _file_schema(node: object, encoding: object, schemas: Schemas) -> JsonObject | None:
    """The schema of a part that is a file, or a list of files."""
    kind = text(mapping(encoding).get("contentType"))

    def is_file(flat: JsonObject) -> bool:
        """Since OpenAPI 3.1, raw bytes are a part with no type."""
        is_untyped = not flat.keys() & {*RULES, "contentEncoding"} and not (is_json(kind) or kind == "text/plain")
        return is_binary(flat) or (is_untyped and (schemas.is_3_1 or not is_text(kind or "text/plain")))

    with suppress(Unsupported):
        flat = schemas.flat(node) if isinstance(node, dict) else {"type": "string"}
        for option in [flat, *(schemas.flat(each) for key in UNIONS for each in sequence(flat.get(key)))]:
            if option.get("type") == "array" and is_file(schemas.flat(option.get("items"))):
                limits = {key: option[key] for key in ("minItems", "maxItems") if isinstance(option.get(key), int)}
                return {"type": "array", "items": FILE_TYPE, **limits}
            if is_file(option):
                return {"$ref": FILE_TYPE}
    return None


def _encoding(body: RequestBody, fields: list[str], files: list[str], warn: Warn) -> JsonObject:
    encoding = {}
    for name in fields if body.is_form else ():
        written = mapping(body.encoding.get(name))
        options = style_options(written, "form", warn, keep_default=True)
        kinds = [kind.strip() for kind in text(written.get("contentType")).split(",")]
        # Where a file may be of several types, its own name tells which.
        if not options and "/" in kinds[0] and "*" not in kinds[0] and (name not in files or len(kinds) == 1):
            options = {"content_type": kinds[0]}
        if options:
            encoding[name] = options
    return encoding

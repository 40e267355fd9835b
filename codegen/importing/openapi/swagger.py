"""Rewrite the parts of a Swagger 2.0 document as OpenAPI 3 has them."""

from urllib.parse import urlsplit

from ...json_schema.keywords import JsonObject
from ...runtime.rest.operation import FORM, JSON, MULTIPART, media_type
from .document import Document, mapping, sequence, text

_STYLES = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}
_PARAMETER_KEYS = ("name", "in", "required", "description", "deprecated")


def upgraded(operation: JsonObject, document: Document) -> JsonObject:
    consumes = [text(kind) for kind in sequence(operation.get("consumes") or document.root.get("consumes"))]
    parameters, fields, body = [], [], operation["requestBody"]
    for parameter in operation["parameters"]:
        if parameter.get("in") == "body":
            content = {kind: {"schema": parameter.get("schema", {})} for kind in consumes or [JSON]}
            body = {**_kept(parameter), "content": content}
        elif parameter.get("in") == "formdata":
            fields.append(parameter)
        elif not document.is_swagger:
            parameters.append(parameter)
        else:
            parameters.append({**_kept(parameter), "schema": _schema(parameter), **_style(parameter)})
    if fields:
        body = _form(fields, consumes)
    return {**operation, "parameters": parameters, "requestBody": body}


def response_content(response: JsonObject) -> JsonObject:
    return {JSON: {"schema": response["schema"]}} if "schema" in response else {}


def servers(document: Document) -> list[JsonObject]:
    host, base_path = text(document.root.get("host")), "/" + text(document.root.get("basePath")).lstrip("/")
    schemes = sequence(document.root.get("schemes")) or [urlsplit(document.source.url or "").scheme or "https"]
    scheme = "http" if "http" in schemes and "https" not in schemes else "https"
    return [{"url": f"{scheme}://{host}{base_path}" if host else base_path}]


def security_scheme(written: JsonObject) -> JsonObject:
    if written.get("type") == "basic":
        return {"type": "http", "scheme": "basic"}
    if written.get("flow") == "application":
        return {"type": "oauth2", "flows": {"clientCredentials": written}}
    return written


def _form(fields: list[JsonObject], consumes: list[str]) -> JsonObject:
    kinds = set(map(media_type, consumes))
    has_file = any("file" in (each.get("type"), mapping(each.get("items")).get("type")) for each in fields)
    named = {text(each.get("name")): each for each in fields}
    schema = {
        "type": "object",
        "properties": {name: _schema(each) | _description(each) for name, each in named.items()},
        "required": [name for name, each in named.items() if each.get("required") is True],
    }
    encoding = {name: _style(each) for name, each in named.items()}
    kind = MULTIPART if has_file or (MULTIPART in kinds and FORM not in kinds) else FORM
    return {
        **({"required": True} if schema["required"] else {}),
        "content": {kind: {"schema": schema, "encoding": encoding}},
    }


def _kept(parameter: JsonObject) -> JsonObject:
    return {key: parameter[key] for key in _PARAMETER_KEYS if key in parameter}


def _description(parameter: JsonObject) -> JsonObject:
    return {"description": parameter["description"]} if "description" in parameter else {}


def _schema(parameter: JsonObject) -> JsonObject:
    """A parameter has its schema's keywords among its own. Some documents give it a `schema` all the same."""
    own = {key: value for key, value in parameter.items() if key not in (*_PARAMETER_KEYS, "schema")}
    return mapping(parameter.get("schema")) | own


def _style(parameter: JsonObject) -> JsonObject:
    written = text(parameter.get("collectionFormat"))
    if _schema(parameter).get("type") != "array" or written == "multi":
        return {}
    return {"style": _STYLES[written]} if written in _STYLES else {"explode": False}

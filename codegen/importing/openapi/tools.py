"""From one operation to one tool of a spec."""

import re
from collections.abc import Collection
from typing import Any

from ...json_schema.keywords import JsonObject
from ...runtime.rest.auth import HEADER_NAME
from ...runtime.rest.operation import is_json
from ...runtime.rest.request import PLACEHOLDER
from ...spec.language.api import TRANSPORT_HEADERS
from ..schemas.cleanup import Warn
from .arguments import Arguments
from .document import Unsupported, mapping, sequence, text
from .names import ArgumentNames
from .operations import Operation
from .request_body import add_body, choose_body
from .schemas import Schemas
from .styles import style_options

# The key of `http` for each place of a parameter. The first to want a name gets it.
_PLACES = {"path": "path_params", "query": "query", "header": "headers", "cookie": "cookies"}
_IGNORED_HEADERS = {*TRANSPORT_HEADERS, "accept", "content-type"}

# A place, and a name there in lower case.
Slot = tuple[str, str]


def build_tool(
    operation: Operation, whole: JsonObject, name: str, schemas: Schemas, filled: Collection[Slot], warn: Warn
) -> JsonObject:
    """`whole` is the complete operation, and `filled` the parameters that credentials fill. Raises Unsupported."""
    path = _path(operation.path)
    path, spanning = _plain_placeholders(path, whole["parameters"])
    parameters = _parameters(whole, path, filled, warn)
    spanning += [text(p["name"]) for p in parameters if p["in"] == "path" and _may_hold_slashes(p)]
    body = choose_body(whole["requestBody"], schemas)
    wire_names = [*(text(each["name"]) for each in parameters), *((body.fields or ["body"]) if body else ())]
    arguments = Arguments(name, schemas, ArgumentNames(wire_names))
    http: JsonObject = {"method": operation.method, "path": path}
    for place, key in _PLACES.items():
        entries = {text(p["name"]): _add_parameter(p, arguments, warn) for p in parameters if p["in"] == place}
        if place == "path":
            entries |= {
                wire: {"value": entries[wire], "allow_reserved": True}
                for wire in spanning
                if isinstance(entries[wire], str)
            }
        if place == "header":
            entries |= _fixed_accept(whole["parameters"], schemas)
        unusual = {wire: entry for wire, entry in entries.items() if entry != f"$input.{wire}"}
        if written := unusual if place == "path" else entries if unusual else list(entries):
            http[key] = written
    if body is not None:
        http |= add_body(body, operation.method, arguments, warn)
    return {"description": _description(operation, whole), "input": arguments.schema(), "http": http}


def _path(written: str) -> str:
    """Documents add a `#` part to tell operations on one path apart. It is never sent, but a query after it is."""
    path = re.sub(r"#[^?]*", "", written).strip()
    if re.search(r"[{}]", PLACEHOLDER.sub("", path)):
        raise Unsupported("its path has a brace without its partner")
    if {".", ".."} & set(path.split("/")):
        raise Unsupported("its path holds . or ..")
    return path if path.startswith("/") else f"/{path}"


def _plain_placeholders(path: str, parameters: list[JsonObject]) -> tuple[str, list[str]]:
    """The path with bare names in its placeholders, and the names of those that may span segments.

    Routers and URI templates add to a name: `{id:int}`, `{+name}`, `{proxy+}`, `{path*}`, `{name=projects/*}`.
    """
    declared = {text(each.get("name")) for each in parameters if each.get("in") == "path"}
    spanning = []

    def plain(found: re.Match[str]) -> str:
        parts = re.fullmatch(r"([+*]*)([^:=+*/?]+)(.*)", found[1])
        if found[1][0] in "?&":
            return ""  # A template's list of query parameters, which are declared as such.
        if parts is None or (found[1] in declared and not re.search("[/?]", found[1])):
            return found[0]
        if parts[1] or parts[3] in ("+", "*", ":path") or parts[3].startswith("="):
            spanning.append(parts[2])
        return f"{{{parts[2]}}}"

    return PLACEHOLDER.sub(plain, path), spanning


def _may_hold_slashes(parameter: JsonObject) -> bool:
    """As OpenAPI 3.2 and Azure's documents say it."""
    return any(parameter.get(key) is True for key in ("allowReserved", "x-ms-skip-url-encoding"))


def _fixed_accept(parameters: list[JsonObject], schemas: Schemas) -> dict[str, str]:
    """An operation that lists the values of its Accept header refuses any other, so it gets one of them."""
    for parameter in parameters:
        if (parameter.get("in"), text(parameter.get("name")).lower()) == ("header", "accept"):
            schema = schemas.flat(parameter.get("schema"))
            listed = map(text, [*sequence(schema.get("enum")), schema.get("default")])
            if kinds := [kind for kind in listed if re.fullmatch(r"[\w*.+/;= -]+", kind, re.ASCII)]:
                return {"Accept": next(filter(is_json, kinds), kinds[0])}
    return {}


def _parameters(whole: JsonObject, path: str, filled: Collection[Slot], warn: Warn) -> list[JsonObject]:
    """The parameters that the caller is to give."""
    placeholders = dict.fromkeys(PLACEHOLDER.findall(path))
    in_path: JsonObject = {}
    others = []
    for parameter in whole["parameters"]:
        place, name = text(parameter.get("in")), text(parameter.get("name"))
        is_placeholder = name in placeholders and (place == "path" or f"{name}={{{name}}}" in path)
        if is_placeholder:
            in_path[name] = {**parameter, "in": "path"}
        elif (place, name.lower()) in filled or (place == "header" and name.lower() in _IGNORED_HEADERS):
            continue
        elif place == "path":
            warn(f"the parameter `{name}` is not in the path, and is left out")
        elif place == "query" and re.search(rf"[?&]{re.escape(name)}(=|&|$)", path):
            continue  # The path's own query sets it.
        elif place in _PLACES and name and (place != "header" or HEADER_NAME.fullmatch(name)):
            others.append({**parameter, "in": place})
        elif parameter.get("required") is True:
            raise Unsupported(f"its required parameter `{name}` in `{place}` can't be sent")
        else:
            warn(f"the parameter `{name}` in `{place}` can't be sent, and is left out")
    for name in placeholders:
        if name not in in_path:
            warn(f"the path's `{{{name}}}` is not declared, and is taken as text")
            in_path[name] = {"name": name, "in": "path", "schema": {"type": "string"}}
    return [*(in_path[name] for name in placeholders), *others]


def _add_parameter(parameter: JsonObject, arguments: Arguments, warn: Warn) -> Any:
    """Add the parameter's argument, and return its entry in `http`."""
    place, wire_name = parameter["in"], text(parameter["name"])
    options, node = style_options(parameter, place, warn), parameter.get("schema")
    for kind, media in list(mapping(parameter.get("content")).items())[:1]:
        options, node = {"content_type": kind}, mapping(media).get("schema", {})
    if node is None:
        # Some documents of version 3 still write a parameter's type as Swagger did.
        node = {key: parameter[key] for key in ("type", "items", "enum") if key in parameter} or {"type": "string"}
    is_required = place == "path" or parameter.get("required") in (True, "true")
    schema = arguments.convert(node, wire_name)
    name = arguments.add(wire_name, place, schema, required=is_required, description=parameter.get("description"))
    if not options:
        return f"$input.{name}"
    return options if name == wire_name else {"value": f"$input.{name}", **options}


def _description(operation: Operation, whole: JsonObject) -> str:
    summary, details = text(whole.get("summary")), text(whole.get("description"))
    details = re.sub(r"</?p>", "", details).strip()
    paragraphs = [details] if details.rstrip(".") == summary.rstrip(".") else [summary, details]
    if whole.get("deprecated") is True:
        paragraphs.append("Deprecated.")
    written = "\n\n".join(filter(None, paragraphs)) if summary or details else operation.key
    return "\n".join(line.rstrip() for line in written.splitlines())

"""The exact request that a document asks for, worked out from the document and the manual's naming rules alone."""

import base64
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, unquote

from codegen.runtime.testing.stand_in import ReceivedRequest

from .documents import Document, Operation

Pairs = list[tuple[str, str]]

_PLACES = ("path", "query", "header", "cookie")
_DELIMITERS = {"ssv": " ", "spaceDelimited": " ", "pipes": "|", "pipeDelimited": "|", "tsv": "\t"}


def faults_in(request: ReceivedRequest, document: Document, operation: Operation, arguments: Any) -> Iterator[str]:
    """Each way in which the request is not the one that these arguments should give."""
    rest = dict(arguments)
    given: dict[str, list[tuple[dict[str, Any], Any]]] = {place: [] for place in _PLACES}
    taken: set[str] = set()
    route, _, own_query = re.sub(r"#[^?]*", "", operation.path).partition("?")
    fixed = parse_qsl(own_query, keep_blank_values=True)
    declared = {(each["in"], each["name"]): each for each in operation.parameters}
    declared = {("path", name): {"in": "path", "name": name} for name in re.findall(r"\{(.+?)\}", route)} | declared
    for name, _ in fixed:
        declared.pop(("query", name), None)
    for place in _PLACES:
        for parameter in (each for each in declared.values() if each["in"] == place):
            name = _argument_name(parameter["name"], place, taken)
            if name in rest:
                given[place].append((parameter, rest.pop(name)))
            elif parameter.get("required") and place != "header":
                yield f"the required parameter {parameter['name']} was not asked for"
    values = {parameter["name"]: _expanded(parameter, value) for parameter, value in given["path"]}
    steps = map(unquote, route.split("/"))
    segments = [re.sub(r"\{(.+?)\}", lambda found: values.get(found[1], found[0]), each) for each in steps]
    if (request.method, [unquote(each) for each in request.path.split("/")]) != (operation.method, segments):
        yield f"went to {request.method} {request.path}"
    is_swagger = "swagger" in document.root
    query = [pair for each, value in given["query"] for pair in _pairs(each["name"], value, each, is_swagger)]
    if Counter(request.query) != Counter([*fixed, *query]):
        yield f"has the query {request.query}, and not {query}"
    for parameter, value in given["header"]:
        if request.headers.get(parameter["name"], "").encode("latin-1").decode() != _expanded(parameter, value).strip():
            yield f"has the wrong header {parameter['name']}"
    for parameter, value in given["cookie"]:
        sent = set(map(unquote, request.headers.get("cookie", "").split("; ")))
        if not sent.issuperset(map("=".join, _pairs(parameter["name"], value, parameter, is_swagger))):
            yield f"lacks the cookie {parameter['name']}"
    yield from _body_faults(request, document, operation, rest, taken)


def _body_faults(
    request: ReceivedRequest, document: Document, operation: Operation, rest: dict[str, Any], taken: set[str]
) -> Iterator[str]:
    kind = request.headers.get_content_type() if "content-type" in request.headers else None
    if kind is None:
        if rest or request.content or (operation.body.get("required") and operation.method != "GET"):
            yield f"has no body, for {list(rest)}"
        return
    offered = {key.partition(";")[0]: each for key, each in operation.body.get("content", {}).items()}
    if offered and kind not in offered and not any("*" in each for each in offered):
        yield f"has the content type {kind}"
    media: Any = offered.get(kind) or next(iter(offered.values()), {})
    fields = {each["name"]: each for each in operation.parameters if each["in"] == "formData"}
    schema = next((each["schema"] for each in operation.parameters if each["in"] == "body"), media.get("schema", {}))
    names = dict.fromkeys(fields or document.property_names(schema))
    whole = _argument_name("body", "body", set(taken))
    wire_names = {_argument_name(name, "body", taken): name for name in names}
    is_union = bool({"anyOf", "oneOf"} & document.follow(schema).keys())
    is_whole = whole in rest and (is_union or whole not in wire_names)
    value = rest[whole] if is_whole else {wire_names.get(name, name): each for name, each in rest.items()}
    options = fields or media.get("encoding", {})
    if kind == "application/x-www-form-urlencoded" and isinstance(value, dict):
        expected = [pair for name, each in value.items() for pair in _form(name, each, options, bool(fields))]
        is_right = Counter(request.form) == Counter(expected)
    elif kind.startswith("multipart/"):
        parts = [(each.name, each.filename, _json_or_bytes(each.content)) for each in request.parts]
        wanted = [part for name, each in value.items() for part in _parts(name, each, options, bool(fields))]
        is_right = sorted(parts, key=repr) == sorted(wanted, key=repr)
    elif isinstance(value, str) and document.follow(schema).get("format") == "binary":
        is_right = request.content == base64.b64decode(value)
    elif kind.endswith(("/json", "+json")):
        is_right = request.json == value
    elif kind.startswith("text/") or kind.endswith(("xml", "yaml", "ndjson")):
        is_right = request.content.decode() == _text(value)
    else:
        is_right = request.content == (base64.b64decode(value) if isinstance(value, str) else _text(value).encode())
    if not is_right:
        yield f"has the {kind} body {request.content[:300]!r}, for {value}"


def _argument_name(wire_name: str, place: str, taken: set[str]) -> str:
    name = (
        wire_name if re.fullmatch(r"[\w.-]+", wire_name, re.ASCII) else re.sub(r"[^\w.-]+", "_", wire_name).strip("_")
    )
    name = f"{name}_{place}" if name in taken else name[:64]
    taken.add(name)
    return name


def _pairs(name: str, value: Any, options: dict[str, Any], is_swagger: bool) -> Pairs:
    style = options.get("collectionFormat", "csv") if is_swagger else options.get("style", "form")
    if "content" in options or "json" in options.get("contentType", ""):
        return [(name, json.dumps(value, ensure_ascii=False, separators=(",", ":")))]
    if style == "deepObject":
        return _brackets(name, value)
    if not (style == "multi" or options.get("explode", style == "form")):
        if isinstance(value, list) and _is_nested(value):
            return [(name, _text(value))]
        return [(name, _joined(value, _DELIMITERS.get(style, ",")))]
    members = value.items() if isinstance(value, dict) else [(name, value)]
    return [(key, _text(item)) for key, each in members for item in (each if isinstance(each, list) else [each])]


def _expanded(parameter: dict[str, Any], value: Any) -> str:
    """A value in a path or a header, by the table of RFC 6570."""
    first, between = {"label": (".", "."), "matrix": (";", ";")}.get(parameter.get("style", ""), ("", ","))
    named = f"{parameter['name']}=" if first == ";" else ""
    if parameter.get("explode") and isinstance(value, dict):
        return first + between.join(f"{key}={_text(each)}" for key, each in value.items())
    if parameter.get("explode") and isinstance(value, list):
        return first + between.join(named + _text(each) for each in value)
    return first + named + _joined(value)


def _form(name: str, value: Any, options: dict[str, Any], is_swagger: bool) -> Pairs:
    is_unstyled = not {"style", "explode", "contentType"} & options.get(name, {}).keys()
    if is_unstyled and _is_nested(value):
        return [(name, _text(each)) for each in (value if isinstance(value, list) else [value]) if each is not None]
    return _pairs(name, value, options.get(name, {}), is_swagger)


def _parts(name: str, value: Any, options: dict[str, Any], is_swagger: bool) -> list[tuple[str, str | None, Any]]:
    items = value if isinstance(value, list) else [value]
    if all(isinstance(each, dict) and {"filename", "content"} <= each.keys() for each in items):
        decode = {"text": str.encode, "base64": base64.b64decode}
        contents = [decode[each.get("encoding", "base64")](each["content"]) for each in items]  # type: ignore[operator]
        return [(name, each["filename"], _json_or_bytes(data)) for each, data in zip(items, contents, strict=True)]
    if _is_nested(value) and not options.get(name):
        return [(name, None, each) for each in items]
    pairs = _pairs(name, value, options.get(name, {}), is_swagger)
    return [(key, None, _json_or_bytes(text.encode())) for key, text in pairs]


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(isinstance(each, dict | list) for each in value))


def _brackets(name: str, value: Any) -> Pairs:
    if not isinstance(value, dict | list):
        return [] if value is None else [(name, _text(value))]
    members = value.items() if isinstance(value, dict) else enumerate(value)
    return [pair for key, each in members for pair in _brackets(f"{name}[{key}]", each)]


def _joined(value: Any, delimiter: str = ",") -> str:
    items = [piece for pair in value.items() for piece in pair] if isinstance(value, dict) else value
    return delimiter.join(map(_text, items if isinstance(items, list) else [items]))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _json_or_bytes(content: bytes) -> Any:
    try:
        return json.loads(content)
    except ValueError:
        return content

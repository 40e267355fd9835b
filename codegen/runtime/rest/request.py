"""Build the request of one call. No argument can change its host or its route, or add a header."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from urllib.parse import quote, unquote

from ..errors import Forbidden, InvalidInput
from .operation import PLACEHOLDER as PLACEHOLDER
from .operation import READ_METHODS, Operation, Parameter, Parameters, spelled_out
from .payload import encode_payload
from .styles import Escape, Pair, as_one_text, as_pairs, refuse_unseen
from .values import ABSENT, Ref, Scope, evaluate

escape: Escape = partial(quote, safe="")
_escape_in_cookie: Escape = partial(quote, safe="!#$&'()*+/:<=>?@[]^`{|}")
_escape_template: Escape = partial(quote, safe="/:@!$&'()*+,;=%?")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_LONE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
_LONGEST_WHOLE_NUMBER = 100


@dataclass(frozen=True)
class Request:
    """A request without its base URL and credentials. The path, and the query's and cookies' values, are escaped."""

    method: str
    path: str
    query: list[Pair]
    headers: dict[str, str]
    """By names in lower case."""
    cookies: list[Pair]
    content: bytes | None


def build_request(operation: Operation, scope: Scope) -> Request:
    """Raises InvalidInput for a value that has no safe form in its place."""
    scope = {**scope, "input": _with_whole_numbers(scope["input"])}
    headers = {each.name.lower(): _header(each, value, operation) for each, value in _given(operation.headers, scope)}
    content = None
    if operation.payload is not None and (encoded := encode_payload(operation.payload, operation.method, scope)):
        content_type, content = encoded
        headers.setdefault("content-type", content_type)
    for each, value in _given(operation.query, scope) if operation.method not in READ_METHODS else ():
        refuse_unseen(each, value, _argument(each))  # `DELETE /items` with no `id` may mean them all.
    query = _pairs(operation.query, scope, escape)
    cookies = _pairs(operation.cookies, scope, _escape_in_cookie)
    return Request(operation.method, _path(operation, scope), query, headers, cookies, content)


def _with_whole_numbers(data: object) -> object:
    """JSON Schema takes 2.0 for an integer, but an API that parses "2.0" as one fails."""
    if isinstance(data, dict):
        return {key: _with_whole_numbers(value) for key, value in data.items()}
    if isinstance(data, list):
        return list(map(_with_whole_numbers, data))
    if isinstance(data, float | Decimal) and (number := Decimal(str(data))).is_finite():
        return (
            int(number) if number.adjusted() < _LONGEST_WHOLE_NUMBER and number == number.to_integral_value() else data
        )
    return data


def _escape_reserved(text: str, safe: str) -> str:
    """RFC 6570's reserved expansion, which also leaves alone what is escaped already."""
    return quote(_LONE_PERCENT.sub("%25", text), safe=f"%{safe}")


_escape_keeping_slashes: Escape = partial(_escape_reserved, safe="/:@!$&'()*+,;=")
_escape_keeping_reserved: Escape = partial(_escape_reserved, safe="/:@!$'()*,;?")


def _path(operation: Operation, scope: Scope) -> str:
    declared = {each.name: each for each in spelled_out(operation.path_params)}

    def filled(template: str, *, is_route: bool) -> str:
        pieces = PLACEHOLDER.split(template)
        parameters = [declared.get(name, Parameter(name)) for name in pieces[1::2]]
        pieces[0::2] = map(_escape_template, pieces[0::2])
        pieces[1::2] = [_path_value(each, scope) for each in parameters]
        text = "".join(pieces)
        # Escaped slashes count too, since some proxies decode them before they resolve dot segments.
        steps = {step.partition(";")[0] for step in re.split(r"[/\\]", unquote(text))}
        if is_route and parameters and steps & {".", ".."}:
            raise InvalidInput(f"{_argument(parameters[0])} is a part of the path, so it can't be or hold . or ..")
        return text

    route, mark, own_query = operation.path.partition("?")
    segments = [filled(segment, is_route=True) for segment in route.split("/")]
    return "/".join(segments) + mark + filled(own_query, is_route=False)


def _path_value(parameter: Parameter, scope: Scope) -> str:
    value = evaluate(parameter.source, scope)
    escape_value = _escape_keeping_slashes if parameter.allow_reserved else escape
    if value is None or value is ABSENT or not (text := as_one_text(parameter, value, escape_value)):
        raise InvalidInput(f"{_argument(parameter)} is a part of the path, so it can't be empty")
    return text


def _pairs(parameters: Parameters, scope: Scope, escape_value: Escape) -> list[Pair]:
    declared = {each.name for each in spelled_out(parameters)}
    pairs = []
    for each, value in _given(parameters, scope):
        own = as_pairs(each, value, _escape_keeping_reserved if each.allow_reserved else escape_value, escape)
        # An exploded object names its own parameters, and must not set one that the spec fixes, such as a tenant.
        if taken := {name for name, _ in own} & (declared - {each.name}):
            raise InvalidInput(f"{_argument(each)} can't have the key {min(taken)}, which is another parameter")
        pairs += own
    return pairs


def _header(parameter: Parameter, value: object, operation: Operation) -> str:
    text = as_one_text(parameter, value, str)
    if _CONTROL.search(text):
        raise InvalidInput(f"{_argument(parameter)} is sent as a header, so it must be one line of text")
    if text != text.strip(" \t"):  # HTTP drops these, so the tenants "acme" and "acme " would be one.
        source = parameter.source
        if (
            isinstance(source, Ref)
            and source.root == "input"
            and all(pin.path != source.path for pin in operation.pins)
        ):
            raise InvalidInput(f"{_argument(parameter)} is sent as a header, so it can't start or end with a space")
        raise Forbidden(f"The value for the API's header {parameter.name} starts or ends with a space")
    return text


def _given(parameters: Parameters, scope: Scope) -> list[tuple[Parameter, object]]:
    """The parameters that have a value. Only JSON can carry a null."""
    found = ((each, evaluate(each.source, scope)) for each in spelled_out(parameters))
    return [(each, value) for each, value in found if value is not None and value is not ABSENT]


def _argument(parameter: Parameter) -> str:
    """The name by which the caller knows a parameter."""
    return ".".join(parameter.source.path) if isinstance(parameter.source, Ref) else parameter.name

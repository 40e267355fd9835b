"""The request that an `http` tool's generated test expects.

It is worked out from the IR, with none of the runtime's code, and only for values that have one plain spelling. An
optional argument of any other kind is left out of the call. If one is required, its part of the request is not checked.
"""

import base64
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, quote

from .. import ir
from ..json_schema.keywords import JsonObject
from ..json_schema.oracle import Oracle
from ..json_schema.samples import NoSample, sample
from ..runtime.rest.operation import FORM, is_json, is_multipart, media_type
from .quoting import literal

# As `runtime.testing.rest` names the caller. That module needs pytest, so the generator doesn't import it.
_CALLER = "tester"
_MOST_OPTIONAL = 12
_OMITTED = object()

Pairs = list[tuple[str, str]]


class _NotPlain(Exception):
    """The value has no spelling that this module knows."""


@dataclass(frozen=True)
class RequestTest:
    arguments: JsonObject
    checks: list[tuple[str, object]]
    """Python for a part of `request`, and the value that it must have."""


def plan_request(tool: ir.Tool) -> RequestTest | None:
    """None if no valid call could be found."""
    body, oracle = tool.body, Oracle(tool.input_schema)
    assert isinstance(body, ir.Http)
    if any(pin.is_integer or len(pin.path) > 1 for pin in body.pins):
        return None  # The test's caller has only text for claims, and a pin inside an argument has no plain form.
    try:
        arguments = next((each.input for each in tool.examples if each.error is None), None) or _required(tool, oracle)
    except NoSample:
        return None
    checks = _Expectation(body, arguments, tool.identity).checks()
    for field in [each for each in tool.input.fields if each.key not in arguments][:_MOST_OPTIONAL]:
        with suppress(NoSample):
            more = {**arguments, field.key: _own_value(field, oracle)}
            with_it = _Expectation(body, more, tool.identity).checks()
            if len(with_it) >= len(checks) and with_it != checks and oracle.admits(more):
                arguments, checks = more, with_it
    return RequestTest(arguments, checks)


def _required(tool: ir.Tool, oracle: Oracle) -> JsonObject:
    plain: JsonObject = sample(oracle.schema, oracle)
    own = {field.key: _own_value(field, oracle) for field in tool.input.fields if field.key in plain}
    return plain | own if oracle.admits(plain | own) else plain


def _own_value(field: ir.Field, oracle: Oracle) -> Any:
    """A value unlike the other arguments', so that two which changed places would show."""
    value = sample(field.schema, oracle)
    candidates: list[Any] = [f"my {field.name}"] if value == "example" else []
    # An empty list or object shows little, and can't stand in a path.
    candidates += [["a", "b"], [1, 2]] if value == [] else [{"key": "value"}] if value == {} else []
    return next((each for each in candidates if oracle.admits(each, field.schema)), value)


class _Expectation:
    def __init__(self, body: ir.Http, arguments: JsonObject, identity: str | None) -> None:
        self._body = body
        self._arguments = body.defaults | arguments
        self._caller = str(arguments.get(identity or "", _CALLER))
        for pin in body.pins:
            value = self._value(pin.value)
            self._arguments[str(pin.path[0])] = [value] if pin.is_list else value

    def checks(self) -> list[tuple[str, object]]:
        body = self._body
        route, _, own_query = body.path.partition("?")
        checks: list[tuple[str, object]] = [("request.method", body.method)]
        with suppress(_NotPlain):
            checks.append(("request.path", self._filled(route)))
        with suppress(_NotPlain):
            fixed = parse_qsl(self._filled(own_query), keep_blank_values=True)
            checks.append(("request.query", fixed + self._pairs(body.query)))
        for header in body.headers:
            with suppress(_NotPlain):
                if (value := self._value(header.value)) not in (_OMITTED, None):
                    checks.append((f"request.headers[{literal(header.name)}]", _one_text(header, value)))
        with suppress(_NotPlain):
            checks.append(self._content())
        return checks

    def _filled(self, template: str) -> str:
        parameters = {each.name: each for each in self._body.path_params}
        pieces = re.split(r"\{(.+?)\}", template)
        pieces[0::2] = [quote(each, safe="/:@!$&'()*+,;=%?") for each in pieces[0::2]]
        pieces[1::2] = [
            quote(_one_text(parameters[name], self._value(parameters[name].value)), safe="") for name in pieces[1::2]
        ]
        return "".join(pieces)

    def _pairs(self, parameters: tuple[ir.Parameter, ...]) -> Pairs:
        pairs: Pairs = []
        for parameter in parameters:
            value = self._value(parameter.value)
            if value is _OMITTED or value is None:
                continue
            if parameter.content_type or parameter.is_file or parameter.style not in (None, "form"):
                raise _NotPlain
            texts = list(map(_text, value if isinstance(value, list) else [value]))
            pairs += [(parameter.name, text) for text in ([",".join(texts)] if parameter.explode is False else texts)]
        return pairs

    def _content(self) -> tuple[str, object]:
        payload = self._body.body
        if payload is None:
            return "request.content", b""
        if self._body.method in ("GET", "HEAD") or self._arguments.keys() - set(payload.others_than or self._arguments):
            raise _NotPlain
        if payload.whole is not None:
            return _whole(payload, self._value(payload.whole))
        if payload.is_optional and all(self._value(each.value) is _OMITTED for each in payload.fields):
            return "request.content", b""
        if media_type(payload.content_type) == FORM:
            return "request.form", self._pairs(payload.fields)
        given = {each.name: value for each in payload.fields if (value := self._value(each.value)) is not _OMITTED}
        if not is_multipart(payload.content_type):
            return "request.json", given
        if any(value is None or isinstance(value, list) for value in given.values()):
            raise _NotPlain
        if any(each.style or each.explode is not None for each in payload.fields if each.name in given):
            raise _NotPlain
        return "[part.name for part in request.parts]", list(given)

    def _value(self, node: ir.Expression) -> Any:
        match node:
            case ir.Constant(value):
                return value
            case ir.Lookup("caller", (name,)):
                return self._caller if name == "id" else name
            case ir.Lookup("input", (name,)):
                return self._arguments.get(name, _OMITTED)
            case ir.Text(parts):
                return "".join(part if isinstance(part, str) else _text(self._value(part)) for part in parts)
            case ir.Object(members):
                found = {key: value for key, each in members if (value := self._value(each)) is not _OMITTED}
                return found if found or not members else _OMITTED
        raise _NotPlain


def _whole(payload: ir.Payload, value: Any) -> tuple[str, object]:
    if value is _OMITTED:
        return "request.content", b""
    if payload.binary:
        with suppress(ValueError, TypeError):
            return "request.content", base64.b64decode(value, validate=True)
    elif is_json(payload.content_type):
        return "request.json", value
    elif isinstance(value, str):
        return "request.content", value.encode()
    raise _NotPlain


def _one_text(parameter: ir.Parameter, value: object) -> str:
    if parameter.style not in (None, "simple") or parameter.content_type or parameter.allow_reserved:
        raise _NotPlain
    return _text(value)


def _text(value: object) -> str:
    if not isinstance(value, str | int):
        raise _NotPlain
    return value if isinstance(value, str) else json.dumps(value)


FILTERS = (plan_request,)

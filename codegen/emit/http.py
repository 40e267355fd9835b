"""Print a spec's `api`, and its `http` bodies, as the runtime's objects."""

import dataclasses

from .. import ir
from ..ir.http import Pin
from ..runtime.rest.operation import JSON
from .expressions import python
from .quoting import Code, call, constructor_call, given

_OPTIONS = ("style", "explode", "allow_reserved", "content_type", "is_file")


def api_object(api: ir.Api) -> str:
    schemes = {name: constructor_call(scheme) for name, scheme in api.auth.items()}
    return constructor_call(dataclasses.replace(api, auth=schemes))  # type: ignore[arg-type]


def operation_object(body: ir.Http) -> str:
    options = given(
        path_params=[each for each in map(_parameter, body.path_params) if isinstance(each, Code)],
        query=list(map(_parameter, body.query)),
        headers=list(map(_parameter, body.headers)),
        cookies=list(map(_parameter, body.cookies)),
        payload=body.body and _payload(body.body),
        defaults=body.defaults,
        pins=list(map(_pin, body.pins)),
        pinned_names=list(body.pinned_names),
        reply_headers=list(body.reply_headers),
        base_url=body.base_url,
    )
    auth = {} if body.auth is None else {"auth": list(map(list, body.auth))}
    return call("Operation", body.method, body.path, **options, **auth)


def _payload(payload: ir.Payload) -> Code:
    options = given(
        content_type=payload.content_type != JSON and payload.content_type, fields=list(map(_parameter, payload.fields))
    )
    options |= {"whole": _value(payload.whole)} if payload.whole is not None else {}
    options |= given(binary=payload.binary, is_optional=payload.is_optional, nested_as_json=payload.nested_as_json)
    options |= {"others_than": list(payload.others_than)} if payload.others_than is not None else {}
    return call("Payload", **options)


def _pin(pin: Pin) -> Code:
    options = given(is_integer=pin.is_integer, is_list=pin.is_list, may_make_object=pin.may_make_object)
    return call("Pin", pin.path, _value(pin.value), **options)


def _parameter(parameter: ir.Parameter) -> str:
    """Only its name, if it is simply the argument of that name."""
    plain = ir.Parameter(parameter.name, ir.Lookup("input", (parameter.name,)))
    if parameter == plain:
        return parameter.name
    value = [] if parameter.value == plain.value else [_value(parameter.value)]
    options = {key: getattr(parameter, key) for key in _OPTIONS if getattr(parameter, key) != getattr(plain, key)}
    return call("Parameter", parameter.name, *value, **options)


def _value(node: ir.Expression) -> object:
    match node:
        case ir.Lookup(root, path):
            return call("Ref", root, *path)
        case ir.Text(parts):
            return call("Text", [part if isinstance(part, str) else _value(part) for part in parts])
        case ir.Object(members):
            return {key: _value(each) for key, each in members}
        case ir.Array(items):
            return list(map(_value, items))
    return Code(python(node))


FILTERS = (api_object, operation_object)

"""Print a spec's `api`, and its `http` bodies, as the runtime's objects."""

import dataclasses

from .. import ir
from ..ir.http import Pin
from ..runtime.rest.operation import JSON
from .expressions import python
from .quoting import Code, constructor_call, literal

_OPTIONS = ("style", "explode", "allow_reserved", "content_type", "is_file")


def api_object(api: ir.Api) -> str:
    schemes = {name: Code(constructor_call(scheme)) for name, scheme in api.auth.items()}
    return constructor_call(dataclasses.replace(api, auth=schemes))  # type: ignore[arg-type]


def operation_object(body: ir.Http) -> str:
    options = {
        "path_params": [each for each in map(_parameter, body.path_params) if isinstance(each, Code)],
        "query": list(map(_parameter, body.query)),
        "headers": list(map(_parameter, body.headers)),
        "cookies": list(map(_parameter, body.cookies)),
        "payload": body.body and _payload(body.body),
        "defaults": body.defaults,
        "pins": list(map(_pin, body.pins)),
        "pinned_names": list(body.pinned_names),
        "reply_headers": list(body.reply_headers),
        "base_url": body.base_url,
    }
    auth = {} if body.auth is None else {"auth": list(map(list, body.auth))}
    return _call("Operation", body.method, body.path, **{key: each for key, each in options.items() if each}, **auth)


def returns_function(returns: ir.Expression) -> str:
    """A lambda that names those parts of the reply which it uses."""
    used = dict.fromkeys(each.variable for each in ir.find(returns, ir.Lookup) if each.variable != "item")
    used |= dict.fromkeys("caller" for _ in ir.find(returns, ir.CallerValue))
    return f"lambda {', '.join([*used, '**_'])}: {python(returns)}"


def _payload(payload: ir.Payload) -> Code:
    options: dict[str, object] = {"content_type": payload.content_type} if payload.content_type != JSON else {}
    options |= {"fields": list(map(_parameter, payload.fields))} if payload.fields else {}
    options |= {"whole": _value(payload.whole)} if payload.whole is not None else {}
    options |= {key: True for key in ("binary", "is_optional", "nested_as_json") if getattr(payload, key)}
    options |= {"others_than": list(payload.others_than)} if payload.others_than is not None else {}
    return _call("Payload", **options)


def _pin(pin: Pin) -> Code:
    path = Code(f"({', '.join(map(literal, pin.path))}{',' * (len(pin.path) == 1)})")
    return _call(
        "Pin", path, _value(pin.value), **{key: True for key in ("is_integer", "is_list") if getattr(pin, key)}
    )


def _parameter(parameter: ir.Parameter) -> str:
    """Only its name, if it is simply the argument of that name."""
    plain = ir.Parameter(parameter.name, ir.Lookup("input", (parameter.name,)))
    if parameter == plain:
        return parameter.name
    value = [] if parameter.value == plain.value else [_value(parameter.value)]
    options = {key: getattr(parameter, key) for key in _OPTIONS if getattr(parameter, key) != getattr(plain, key)}
    return _call("Parameter", parameter.name, *value, **options)


def _value(node: ir.Expression) -> object:
    match node:
        case ir.Lookup(root, path):
            return _call("Ref", root, *path)
        case ir.Text(parts):
            return _call("Text", [part if isinstance(part, str) else _value(part) for part in parts])
        case ir.Object(members):
            return {key: _value(each) for key, each in members}
        case ir.Array(items):
            return list(map(_value, items))
    return Code(python(node))


def _call(name: str, /, *arguments: object, **options: object) -> Code:
    written = [*map(literal, arguments), *(f"{key}={literal(value)}" for key, value in options.items())]
    return Code(f"{name}({', '.join(written)})")


FILTERS = (api_object, operation_object, returns_function)

"""Put the values of `pin` among a call's arguments, from where the request takes them like any other."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from ..data import JsonObject, as_text
from ..errors import Forbidden, InvalidInput
from .values import Scope, evaluate

# The keys that lead to a value. None stands for every item of a list.
Path = tuple[str | None, ...]


@dataclass(frozen=True)
class Pin:
    path: Path
    value: object
    is_integer: bool = False
    is_list: bool = False
    may_make_object: bool = False
    """Whether a write that would otherwise go without the value gets the object for it, though that was left out."""


def with_pins(scope: Scope, pins: Sequence[Pin], names: Collection[str], *, is_read: bool) -> JsonObject:
    """The arguments. Raises InvalidInput if the call has one of the pinned `names`, as an open object admits."""
    arguments: JsonObject = scope["input"]
    if names:
        _refuse(arguments, {name.lower() for name in names})
    placed = []
    for pin in pins:
        before, arguments = arguments, _filled(arguments, pin.path, _value(pin, scope), is_read)
        placed += [pin.value] if arguments != before else []
    for pin in (each for each in pins if each.may_make_object and each.value not in placed):
        arguments = _filled(arguments, pin.path, _value(pin, scope), True)
    return arguments


def _value(pin: Pin, scope: Scope) -> object:
    value = evaluate(pin.value, scope)
    if pin.is_integer:
        # Only one spelling is accepted, or the tenants "7" and "007" would be one.
        if not re.fullmatch(r"0|-?[1-9][0-9]*", text := as_text(value)):
            raise Forbidden(f"The API takes `{pin.path[-1]}` as a whole number, and the caller's value is not one")
        value = int(text)
    return [value] if pin.is_list else value


def _filled(data: Any, path: Path, value: object, makes_objects: bool) -> Any:
    """An object that a write leaves out stays out. In a read it is a filter, which must not be left without the pin."""
    if not path:
        return value
    key, rest = path[0], path[1:]
    if key is None:
        return [_filled(item, rest, value, makes_objects) for item in data] if isinstance(data, list) else data
    if not isinstance(data, dict):
        return data
    inner = data.get(key)
    if rest and inner is None:
        if not makes_objects or None in rest:
            return data
        inner = {}
    return {**data, key: _filled(inner, rest, value, makes_objects)}


def _refuse(data: object, names: set[str]) -> None:
    if isinstance(data, dict):
        for key, value in data.items():
            if key.lower() in names:
                raise InvalidInput(f"{key} is set by the server, so leave it out")
            _refuse(value, names)
    elif isinstance(data, list):
        for item in data:
            _refuse(item, names)

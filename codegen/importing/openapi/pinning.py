"""Keep a re-import from handing the model a parameter that the spec's other tools take from the caller."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ...json_schema.keywords import JsonObject
from ...problems import ProjectError, suggestion
from ...runtime.rest.request import PLACEHOLDER
from ...runtime.rest.settings import CALLER_VALUE
from ..merging import types_named
from ..spec_files import SpecFiles
from .document import mapping, sequence, text
from .links import shape

_PLACES = ("path_params", "query", "headers", "cookies", "body")

# How a parameter is recognised in another operation: by its name in any spelling, or by the step of the path before it.
Sign = str


def require_matches(pins: Iterable[str], tools: JsonObject, types: JsonObject) -> None:
    """Raise ProjectError for a `--pin` that names no parameter, since a misspelt one would leave the real one open."""
    names = {name for tool in tools.values() for name in _parameters(tool, types)} if pins else set()
    for pin in pins:
        if pin.lower() not in map(str.lower, names):
            raise ProjectError(f"--pin {pin}: no imported operation has this parameter{suggestion(pin, sorted(names))}")


def lost_pins(before: JsonObject, after: JsonObject) -> list[str]:
    """A warning for each tool in which the API may have renamed a pinned parameter, and so handed it to the model.

    Raises ProjectError if that leaves a pin of the whole API with no parameter.
    """
    pins = [*mapping(mapping(after.get("api")).get("pin"))]
    has_pins = pins or any("pin" in mapping(mapping(each).get("http")) for each in mapping(after.get("tools")).values())
    earlier, now = (_parameter_names(spec) if has_pins else {} for spec in (before, after))
    warnings = []
    for name in (name for name in now if name in earlier):
        own = [*mapping(mapping(mapping(after["tools"][name]).get("http")).get("pin"))]
        gained = ", ".join(sorted(now[name] - earlier[name] - {pin.lower() for pin in (*pins, *own)}))
        for pin in (pin for pin in (*pins, *own) if gained and pin.lower() in earlier[name] - now[name]):
            warnings.append(f"{name} no longer has the pinned {pin}. If it was renamed, pin its new name: {gained}")
            if pin in pins and not any(pin.lower() in each for each in now.values()):
                raise ProjectError(
                    f"No operation has the pinned {pin} any more, and {name} has gained {gained}. "
                    "Rename or remove it in `api.pin`, and import again"
                )
    return warnings


def _parameter_names(spec: JsonObject) -> dict[str, set[str]]:
    tools, types = mapping(spec.get("tools")), mapping(spec.get("types"))
    return {name: set(map(str.lower, _parameters(mapping(tool), types))) for name, tool in tools.items()}


def claims_named(texts: Iterable[str]) -> dict[str, str]:
    """The `caller` that a spec needs for these values. Each name is taken for that of a claim."""
    return {name: name for each in texts for name in re.findall(r"[${]caller\.(\w+)", each) if name != "id"}


def callers_values(spec: JsonObject, paths: Iterable[str]) -> dict[Sign, str]:
    """What a spec's requests take from the caller. `paths` are the document's, which name the parameters in them."""
    api, found = mapping(spec.get("api")), dict[Sign, str]()
    by_shape = {shape(path): PLACEHOLDER.findall(path) for path in paths}
    shared = dict(_from_caller([api.get(key) for key in ("headers", "query", "pin")]))
    for tool in mapping(spec.get("tools")).values():
        http = mapping(mapping(tool).get("http"))
        path = text(http.get("path"))
        values = shared | dict(_from_caller([http.get(key) for key in (*_PLACES, "pin")]))
        for index, (step, name) in enumerate(_placeholders(path)):
            if value := f"${name}" if name.startswith("caller.") else values.get(name):
                found[step] = value
                values |= dict.fromkeys(by_shape.get(shape(path), [])[index : index + 1], value)
        found |= {_spelling(name): value for name, value in values.items()}
    found.pop("id", None)  # It means something else in every operation.
    return found


def pin_new_parameters(spec: SpecFiles, before: JsonObject, values: Mapping[Sign, str]) -> list[str]:
    """Pin each of those parameters in the imported tools that didn't have it `before`. Gives a note for each."""
    notes, types, shared = [], spec.entries("types"), mapping(spec.entries("api").get("pin"))
    for name, tool in spec.entries("tools").items() if values else ():
        if "operation" not in mapping(tool) or not isinstance(tool.get("http"), dict):
            continue
        own = mapping(tool["http"].get("pin"))
        earlier = _parameters(mapping(mapping(before.get("tools")).get(name)), mapping(before.get("types")))
        pins = {
            parameter: next(values[sign] for sign in signs if sign in values)
            for parameter, signs in _parameters(tool, types).items()
            if not values.keys().isdisjoint(signs) and parameter not in {*earlier, *own, *shared}
        }
        if pins:
            spec.put("tools", name, tool | {"http": tool["http"] | {"pin": own | pins}})
        notes += [
            f"{name} takes {parameter} from {value}, as other tools do. To let the model choose it, remove its `pin`"
            for parameter, value in pins.items()
        ]
    return notes


def _parameters(tool: JsonObject, types: JsonObject) -> dict[str, list[Sign]]:
    """The names in a tool's request that its arguments fill, at any depth."""
    http, schema = mapping(tool.get("http")), tool.get("input")
    names = [*_property_names([schema, *(types[name] for name in sorted(types_named(schema, types)))])]
    renamed = {
        _value_of(entry).removeprefix("$input."): name
        for place in _PLACES
        for name, entry in mapping(http.get(place)).items()
    }
    found = {renamed.get(name, name): [_spelling(renamed.get(name, name))] for name in names}
    for step, name in _placeholders(text(http.get("path"))):
        found.get(name, []).append(step)
    return found


def _property_names(schema: Any) -> Iterator[str]:
    yield from mapping(mapping(schema).get("properties"))
    for key, each in schema.items() if isinstance(schema, dict) else enumerate(sequence(schema)):
        children = each.values() if key == "properties" and isinstance(each, dict) else [each]
        for child in (child for child in children if isinstance(child, dict | list)):
            yield from _property_names(child)


def _from_caller(places: Iterable[object]) -> Iterator[tuple[str, str]]:
    for place in places:
        for name, entry in mapping(place).items():
            if CALLER_VALUE.search(value := _value_of(entry)):
                if "input." not in value:
                    yield name, value
            else:
                yield from _from_caller(entry if isinstance(entry, list) else [entry])


def _value_of(entry: object) -> str:
    return text(entry.get("value") if isinstance(entry, dict) else entry)


def _placeholders(path: str) -> list[tuple[Sign, str]]:
    pieces = PLACEHOLDER.split(path)
    steps = (f"/{before.rstrip('/').rpartition('/')[2]}" for before in pieces[:-1:2])
    # One that directly follows another has no step of its own.
    return [
        (step if step != "/" or not n else f"/{n}", name)
        for n, (step, name) in enumerate(zip(steps, pieces[1::2], strict=True))
    ]


def _spelling(name: str) -> Sign:
    """`org_id`, `orgId` and `X-Org-Id` are one."""
    return re.sub(r"^x-|[\W_]", "", name.lower())

"""`pin`: take the pinned parameters out of an `http` tool's input, and note where their values go."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

from ..json_schema.keywords import IN_PLACE, JsonObject, Schema, map_children, types_of, without_null
from ..problems import At, Problems
from ..runtime.rest.pins import Path
from ..spec.language import api as language

_MAX_PLACES = 200


@dataclass(frozen=True)
class Place:
    """Where a call's arguments get a pinned value."""

    path: Path
    name: str
    """The pin's name."""
    schema: Schema = True
    stands_alone: bool = True
    """Whether the objects on its path, below the input itself, require nothing else."""


@dataclass(frozen=True)
class PinnedInput:
    schema: JsonObject
    """The input that callers see."""
    places: tuple[Place, ...] = ()


def pinned_input(schema: JsonObject, names: list[str], http: language.Http, at: At, problems: Problems) -> PinnedInput:
    """A property is pinned if it has one of the names, or if it is an argument that the request sends under one."""
    by_spelling = {name.lower(): name for name in names}
    sent = [http.path_params, http.query, http.headers, http.cookies, http.body]
    renamed = {argument: by_spelling[key.lower()] for key, argument in _sent_as(sent) if key.lower() in by_spelling}
    finder = _Finder(schema, by_spelling, renamed)
    places = list(islice(finder.places(schema, (), ()), _MAX_PLACES + 1))
    if len(places) > _MAX_PLACES:
        problems.add(at, f"the input has a pinned parameter in more than the limit of {_MAX_PLACES} places")
    if not places:
        return PinnedInput(schema)
    stripped = finder.stripped(schema, is_root=True)
    assert isinstance(stripped, dict)
    return PinnedInput(stripped, tuple({each.path: each for each in places}.values()))


def form_of(schema: Schema) -> tuple[bool, bool]:
    """Whether a pinned value, which is text, must be sent as a whole number, and whether as a list of one."""
    is_list = types_of(schema) - {"null"} == {"array"}
    kinds = types_of(without_null(schema).get("items", True) if is_list else schema)
    return "string" not in kinds and not kinds.isdisjoint(("integer", "number")), is_list


def _sent_as(written: object) -> Iterator[tuple[str, str]]:
    """Each name in a request that is given an argument as its value, with that argument."""
    for key, entry in written.items() if isinstance(written, dict) else ():
        value = entry.get("value") if isinstance(entry, dict) else entry
        if isinstance(value, str) and value.startswith("$input."):
            yield key, value.removeprefix("$input.")
    for each in written.values() if isinstance(written, dict) else written if isinstance(written, list) else ():
        yield from _sent_as(each)


class _Finder:
    def __init__(self, root: JsonObject, names: Mapping[str, str], renamed: Mapping[str, str]) -> None:
        self._names = names
        self._renamed = renamed
        self._definitions: JsonObject = root.get("$defs", {})
        # Only these are entered, or a large API's types would be walked along every path between them.
        self._leading_to_pins: set[str] = set()
        while more := {
            name
            for name, schema in self._definitions.items()
            if name not in self._leading_to_pins and self._leads_to_pin(schema)
        }:
            self._leading_to_pins |= more

    def places(self, schema: Schema, path: Path, open_types: tuple[str, ...]) -> Iterator[Place]:
        if not isinstance(schema, dict):
            return
        if (name := _referred(schema)) in self._leading_to_pins and open_types.count(name) < 2:
            yield from self.places(self._definitions[name], path, (*open_types, name))
        for child, (keyword, *rest) in _children(schema):
            found: Iterable[Place] = ()
            if keyword == "properties" and (pin := self._pin(str(rest[0]), is_root=not path)):
                found = [Place((*path, str(rest[0])), pin, self._definitions.get(_referred(child), child))]
            elif keyword in ("properties", "items"):
                found = self.places(child, (*path, str(rest[0]) if keyword == "properties" else None), open_types)
            elif keyword in IN_PLACE:
                found = self.places(child, path, open_types)
            for place in found:
                others = (name for name in schema.get("required", ()) if name not in place.path[len(path) :][:1])
                needs_more = bool(path) and not all(self._pin(name, is_root=False) for name in others)
                yield replace(place, stands_alone=False) if needs_more else place

    def stripped(self, schema: Schema, *, is_root: bool = False) -> Schema:
        if not isinstance(schema, dict):
            return schema
        result = map_children(schema, lambda child, step: self.stripped(child, is_root=is_root and step[0] in IN_PLACE))

        def kept(names: JsonObject | list[str]) -> list[str]:
            return [name for name in names if not self._pin(name, is_root=is_root)]

        if "properties" in result:
            result["properties"] = {name: result["properties"][name] for name in kept(result["properties"])}
        if "dependentRequired" in result:
            rules = result["dependentRequired"]
            result["dependentRequired"] = {name: kept(rules[name]) for name in kept(rules)}
        if result.get("required"):
            result["required"] = kept(result["required"])
            if not result["required"]:
                del result["required"]
        if "$defs" in result:
            result["$defs"] = {name: self.stripped(each) for name, each in result["$defs"].items()}
        return schema if result == schema else result  # An unchanged type keeps its name.

    def _pin(self, name: str, *, is_root: bool) -> str | None:
        return self._names.get(name.lower()) or (self._renamed.get(name) if is_root else None)

    def _leads_to_pin(self, schema: Schema) -> bool:
        return isinstance(schema, dict) and (
            _referred(schema) in self._leading_to_pins
            or any(self._pin(name, is_root=False) for name in schema.get("properties", ()))
            or any(self._leads_to_pin(child) for child, _ in _children(schema))
        )


def _referred(schema: Schema) -> str:
    return str(schema.get("$ref", "")).removeprefix("#/$defs/") if isinstance(schema, dict) else ""


def _children(schema: JsonObject) -> list[tuple[Schema, At]]:
    found: list[tuple[Schema, At]] = []
    map_children(schema, lambda child, step: found.append((child, step)))
    return found

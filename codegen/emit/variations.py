"""Values at and past each parameter's limits. They follow from the schema, never from the runtime's validator."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from .. import ir
from ..json_schema.keywords import JsonObject, Schema, type_of, types_of, without_null
from ..json_schema.oracle import Oracle, matches
from ..json_schema.samples import NoSample, sample
from ..runtime.testing.arguments import changed
from .quoting import literal

_MALFORMED = {"date": "2030-02-30", "date-time": "2030-01-31 09:30", "uuid": "not-a-uuid"}
_OF_SEVERAL_TYPES: tuple[object, ...] = ([], 1.5, True)
_UNLIKELY_TEXT = "\n?"
_LONGEST = 100_000
_MOST_ENUM_VALUES = 20
_MOST_PARAMETERS = 100

Path = tuple[str, ...]


@dataclass(frozen=True)
class Variation:
    """Another value for one parameter of the valid arguments."""

    path: Path
    title: str
    value: object
    code: str
    """The Python that makes the value."""


def accepted(oracle: Oracle, valid: JsonObject) -> list[Variation]:
    """The values at a limit, where nothing else about the arguments, such as a pattern, rules them out."""
    found = (each for path, schema in _parameters(oracle, valid) for each in _at_limits(path, schema, oracle))
    return [each for each in found if oracle.admits(changed(valid, each.path, each.value))]


def refused(oracle: Oracle, valid: JsonObject) -> list[Variation]:
    """Each of these breaks a keyword of its parameter, so no validator is asked."""
    return [each for path, schema in _parameters(oracle, valid) for each in _past_limits(path, schema, oracle)]


def unstorable(tool: ir.Tool, package: ir.Package, oracle: Oracle, valid: JsonObject) -> list[Variation]:
    """What the schema admits, but the parameter's column doesn't."""
    found = []
    for parameter, (table, name) in tool.body.stored.items():
        column, path = package.tables[table].columns[name], tuple(parameter.split("."))
        if column.kind == "string" and not any(parameter.startswith(f"{other}.") for other in tool.body.stored):
            found.append(_plain(path, "with NUL", "a\0b"))
        if column.kind == "binary":
            found.append(_plain(path, "not base64", "a b"))
        if not column.blank:
            found.append(_plain(path, "blank", " "))
        if column.kind == "integer":
            bits = 64 if "unsigned" in (column.sql_type or "").lower() else 63
            found.append(Variation(path, "too large to store", 2**bits, f"2**{bits}"))
        found += _sized(path, "too long to store", column.schema, "maxLength", 1, oracle)
    return [each for each in found if oracle.admits(changed(valid, each.path, each.value))]


def _parameters(oracle: Oracle, valid: JsonObject) -> Iterator[tuple[Path, JsonObject]]:
    def inside(schema: Schema, path: Path, value: object) -> Iterator[tuple[Path, JsonObject]]:
        holder = without_null(schema)
        # Inside an object that lacks a required key, every value would be refused for that reason.
        if len(path) > 2 or "$ref" in holder or (not isinstance(value, dict) and holder.get("required")):
            return
        for name, each in holder.get("properties", {}).items():
            # Older drafts ignore whatever stands beside a reference.
            if "$ref" not in without_null(each):
                yield (*path, name), without_null(each)
                yield from inside(each, (*path, name), value.get(name) if isinstance(value, dict) else None)

    return islice(inside(oracle.schema, (), valid), _MOST_PARAMETERS)


def _at_limits(path: Path, schema: JsonObject, oracle: Oracle) -> Iterator[Variation]:
    for word in ("minLength", "maxLength", "minItems", "maxItems"):
        yield from _sized(path, f"at {word}", schema, word, 0, oracle)
    for word in ("minimum", "maximum"):
        if word in schema:
            yield _plain(path, f"at {word}", schema[word])
    for value in schema.get("enum", ())[:_MOST_ENUM_VALUES]:
        yield _plain(path, f"is {value}", value)


def _past_limits(path: Path, schema: JsonObject, oracle: Oracle) -> Iterator[Variation]:
    for word, step in (("minLength", -1), ("maxLength", 1), ("minItems", -1), ("maxItems", 1)):
        yield from _sized(path, f"past {word}", schema, word, step, oracle)
    for word, step in (("minimum", -1), ("maximum", 1), ("exclusiveMinimum", 0), ("exclusiveMaximum", 0)):
        # A large float doesn't change by 1, and draft 4 has true and false for the exclusive bounds.
        if type(bound := schema.get(word)) in (int, float) and (not step or schema[word] + step != bound):
            yield _plain(path, f"past {word}", schema[word] + step)
    unlisted = "none of these" if "string" in types_of(schema) else 987654
    if unlisted not in schema.get("enum", [unlisted]):
        yield _plain(path, "not in its enum", unlisted)
    items = schema.get("items") if "prefixItems" not in schema else None
    if isinstance(items, dict) and "none of these" not in items.get("enum", ["none of these"]):
        yield _plain(path, "with an item not in its enum", ["none of these"])
    if schema.get("format") in _MALFORMED:
        yield _plain(path, f"not a {schema['format']}", _MALFORMED[schema["format"]])
    if "pattern" in schema and matches(schema["pattern"], _UNLIKELY_TEXT) is False:
        yield _plain(path, "against its pattern", _UNLIKELY_TEXT)
    others = [each for each in _OF_SEVERAL_TYPES if type_of(each) not in types_of(schema)]
    if others:
        yield _plain(path, "of another type", others[0])


def _plain(path: Path, title: str, value: object) -> Variation:
    return Variation(path, title, value, literal(value))


def _sized(path: Path, title: str, schema: JsonObject, word: str, step: int, oracle: Oracle) -> Iterator[Variation]:
    size = schema.get(word, -2) + step
    if word in schema and isinstance(size, int) and 0 <= size <= _LONGEST:
        with suppress(NoSample):
            items = schema.get("items", True)
            unit = "x" if word.endswith("Length") else [sample(True if isinstance(items, list) else items, oracle)]
            yield Variation(path, title, unit * size, f"{literal(unit)} * {size}" if size > 1 else literal(unit * size))

"""Seeded arguments for any schema: ones meant to be valid, and ones an edit away. The oracle says which are."""

import copy
import math
import random
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

_FORMATS = {
    "uuid": ["123e4567-e89b-42d3-a456-426614174000", "00000000-0000-0000-0000-00000000ABCD"],
    "date": ["2031-03-09", "2000-02-29"],
    "date-time": ["2031-03-09T10:00:00Z", "2031-03-09T10:00:00.25+05:30"],
}
_TEXTS = ["", "a", "hello world", "Zürich 東京 🙂", "3", "true", "[1]", "null", "line\nbreak", "ABC-12", "abc", "e1"]
_ODD: list[Any] = [
    None,
    True,
    False,
    0,
    -1,
    1,
    1.0,
    2.5,
    10**12,
    1e30,
    "",
    "x",
    "7",
    "[]",
    [],
    ["x"],
    [1],
    {},
    {"k": 1},
]
_KINDS = ["string", "integer", "number", "boolean", "null"]
_CLASSES = {"CATEGORY_DIGIT": "0157", "CATEGORY_WORD": "aZ_3", "CATEGORY_SPACE": " "}


class Inputs:
    def __init__(self, schema: dict[str, Any], seed: str) -> None:
        self._root = schema
        self._random = random.Random(seed)

    def plausible(self) -> Any:
        """It holds no key that the schema doesn't provide for."""
        return self._value(self._root, 0)

    def edited(self, arguments: Any) -> Any:
        """A copy with one value replaced, nudged, removed, repeated or added."""
        arguments, choose = copy.deepcopy(arguments), self._random.choice
        holder, key = choose([(arguments, None), *_places(arguments)])
        value = holder if key is None else holder[key]
        edit = "nudge" if key is None else choose(["replace", "replace", "nudge", "nudge", "remove"])
        if edit == "remove":
            del holder[key]
        elif edit == "nudge" and isinstance(value, dict):
            value[choose(["unheard_of", *self._root.get("properties", ())])] = choose(_ODD)
        elif edit == "nudge" and isinstance(value, list):
            value.append(choose(value or _ODD))
        elif edit == "nudge" and isinstance(value, str):
            holder[key] = choose([value + "\n", value + "é", value[:-1], value.swapcase(), value * 50, value + "٣"])
        elif edit == "nudge" and type(value) in (int, float):
            holder[key] = choose([value + 1, value - 1, value + 0.5, float(value), -value, str(value)])
        else:
            holder[key] = choose(_ODD)
        return arguments

    def _value(self, schema: Any, depth: int) -> Any:
        choose = self._random.choice
        schema = self._flattened(schema, 0)
        if "const" in schema or schema.get("enum"):
            return schema["const"] if "const" in schema else choose(schema["enum"])
        kind = schema.get("type") or ("object" if "properties" in schema else _KINDS)
        kind = choose(kind) if isinstance(kind, list) else kind
        if depth > 12:
            return None
        if kind == "object":
            return self._object(schema, depth)
        if kind == "array":
            leading = schema["items"] if isinstance(schema.get("items"), list) else schema.get("prefixItems", [])
            rest = schema.get("items") if isinstance(schema.get("items"), dict) else {}
            count = max(min(schema.get("minItems", 0), 50), choose([0, 1, 2]) * (depth < 5), len(leading))
            return [self._value(each, depth + 1) for each in [*leading, *[rest] * count][:count]]
        if kind in ("integer", "number"):
            bounds = [
                value for key, value in schema.items() if key.lower().endswith("imum") and type(value) is not bool
            ]
            near = [math.floor(bound) + step for bound in bounds for step in (-1, 0, 1)] or [0, 1, 42, -7]
            return choose(near) * schema.get("multipleOf", 1) + choose([0, 0, 0.25 if kind == "number" else 0])
        return self._text(schema) if kind == "string" else choose([True, False]) if kind == "boolean" else None

    def _flattened(self, schema: Any, turns: int) -> dict[str, Any]:
        """The schema with its reference, its `allOf` and one branch of each union merged in."""
        if not isinstance(schema, dict) or turns > 8:
            return {}
        parts = list(schema.get("allOf", ()))
        parts += [self._random.choice(schema[key]) for key in ("anyOf", "oneOf") if schema.get(key)]
        if schema.get("$ref") == "#" or schema.get("$ref", "").startswith("#/"):
            target: Any = self._root
            for step in unquote(schema["$ref"]).split("/")[1:]:
                name = step.replace("~1", "/").replace("~0", "~")
                target = target[int(name)] if isinstance(target, list) else target.get(name, {})
            parts.append(target)
        for part in (self._flattened(each, turns + 1) for each in parts):
            both = {"required": [*schema.get("required", ()), *part.get("required", ())]}
            listed = {**schema.get("properties", {}), **part.get("properties", {})}
            schema = {**schema, **part, **both, **({"properties": listed} if listed else {})}
        return dict(schema)

    def _object(self, schema: dict[str, Any], depth: int) -> dict[str, Any]:
        properties, extra = schema.get("properties", {}), schema.get("additionalProperties")
        share = self._random.choice([0, 0.5, 1]) * (depth < 5)
        names = [*schema.get("required", ()), *(name for name in properties if self._random.random() < share)]
        if share and extra is not False and (extra is not None or (not properties and depth)):
            names.append("some key")
        return {name: self._value(properties.get(name, extra), depth + 1) for name in dict.fromkeys(names)}

    def _text(self, schema: dict[str, Any]) -> str:
        if schema.get("format") in _FORMATS:
            return self._random.choice(_FORMATS[schema["format"]])
        if "pattern" in schema:
            try:
                return self._matching(re._parser.parse(schema["pattern"]))  # type: ignore[attr-defined]
            except re.error:
                pass
        return self._random.choice(_TEXTS).ljust(min(schema.get("minLength", 0), 5000), "x")[: schema.get("maxLength")]

    def _matching(self, parsed: Any) -> str:
        text, choose = "", self._random.choice
        for operation, argument in ((str(each[0]), each[1]) for each in parsed):
            if operation == "LITERAL":
                text += chr(argument)
            elif operation == "RANGE":
                text += chr(choose(argument))
            elif operation == "IN":
                text += "q" if str(argument[0][0]) == "NEGATE" else self._matching([choose(argument)])
            elif operation in ("CATEGORY", "ANY", "NOT_LITERAL"):
                text += choose(_CLASSES.get(str(argument), "q"))
            elif operation.endswith("_REPEAT"):
                count = min(argument[0] + choose([0, 1, 2]), argument[1])
                text += "".join(self._matching(argument[2]) for _ in range(count))
            elif operation in ("SUBPATTERN", "BRANCH"):
                text += self._matching(argument[3] if operation == "SUBPATTERN" else choose(argument[1]))
        return text


def _places(value: Any) -> Iterator[tuple[Any, Any]]:
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])

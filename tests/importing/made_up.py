"""Tools with random schemas, for the mixtures of keywords that nobody thought to write down."""

import random
from typing import Any

_KEYS = ["a", "b", "max-age", "max_age", "from", "from_", "kind"]
_VALUES: list[Any] = ["x", "y", "", 0, 1, 2.5, True, None, [], {"a": 1}]
_RULES: dict[str, dict[str, list[Any]]] = {
    "string": {"minLength": [1, 3], "maxLength": [0, 5], "pattern": ["^a", r"\d$"], "format": ["date", "uuid", "uri"]},
    "integer": {"minimum": [0, 0.5], "exclusiveMaximum": [2, 50], "multipleOf": [2]},
    "number": {"exclusiveMinimum": [0], "maximum": [1.5], "multipleOf": [0.5]},
    "array": {"minItems": [1], "maxItems": [1], "uniqueItems": [True, False]},
    "object": {"additionalProperties": [False, False, False, True], "minProperties": [0, 0, 1]},
    "boolean": {},
    "null": {},
}


def made_up_tools(seed: int, count: int) -> list[dict[str, Any]]:
    chance = random.Random(seed)

    def typed(kinds: list[str], depth: int) -> dict[str, Any]:
        node: dict[str, Any] = {"type": kinds[0] if len(kinds) == 1 else kinds}
        for kind in kinds:
            node |= {key: chance.choice(values) for key, values in _RULES[kind].items() if chance.random() < 0.25}
        if "array" in kinds:
            node["items"] = schema(depth + 1)
        if "object" in kinds:
            node["properties"] = {key: schema(depth + 1) for key in chance.sample(_KEYS, chance.choice([1, 1, 2, 3]))}
            node["required"] = [key for key in node["properties"] if chance.random() < 0.4]
        return node

    def schema(depth: int) -> dict[str, Any]:
        roll = chance.random()
        kinds = [kind for kind in (*_RULES, "object") if depth < 4 or kind not in ("array", "object")]
        node: dict[str, Any]
        if roll < 0.18 and depth < 4:
            branches = [schema(depth + 1) for _ in range(chance.choice([1, 2, 2, 3]))]
            node = {chance.choice(["anyOf", "anyOf", "oneOf", "allOf"]): branches}
            node |= typed([chance.choice(kinds)], depth) if chance.random() < 0.15 else {}
        elif roll < 0.26:
            node = {"$ref": chance.choice(["#", "#/$defs/part", "#/$defs/part"])}
            node |= {"required": [chance.choice(_KEYS)]} if chance.random() < 0.15 else {}
        elif roll < 0.36:
            node = chance.choice([{"const": chance.choice(_VALUES)}, {"enum": chance.sample(_VALUES, 2)}])
            node |= {"type": chance.choice(["string", "number", ["string", "null"]])} if chance.random() < 0.3 else {}
        else:
            node = typed(list(dict.fromkeys(chance.sample(kinds, chance.choice([1, 1, 1, 2])))), depth)
        return node | ({"default": chance.choice([None, None, *_VALUES])} if chance.random() < 0.2 else {})

    def document() -> dict[str, Any]:
        draft = {"$schema": "http://json-schema.org/draft-07/schema#"} if chance.random() < 0.3 else {}
        return {**draft, **typed(["object"], 0), "$defs": {"part": typed([chance.choice(["object", "array"])], 2)}}

    return [{"name": f"t{number}", "description": "Made up.", "inputSchema": document()} for number in range(count)]

"""Where a schema holds other schemas."""

from collections.abc import Callable, Iterator
from typing import Any

# Keywords that hold schemas: by name, in a list, or one alone.
BY_NAME = ("properties", "patternProperties", "dependentSchemas", "dependencies")
IN_LIST = ("allOf", "anyOf", "oneOf", "prefixItems", "items")
ALONE = (
    *("items", "additionalItems", "unevaluatedItems", "contains", "contentSchema"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames", "not", "if", "then", "else"),
)
_HOLDERS = frozenset({*BY_NAME, *IN_LIST, *ALONE})


def map_children(schema: dict[str, Any], change: Callable[[Any, tuple[str | int, ...]], Any]) -> dict[str, Any]:
    """A copy in which each schema directly inside is replaced. `change` also gets the path to that schema."""
    result = dict(schema)
    for key, value in schema.items():
        if key not in _HOLDERS:
            continue
        if key in BY_NAME and isinstance(value, dict):
            # Draft 7's `dependencies` mixes schemas with lists of names.
            result[key] = {
                name: each if isinstance(each, list) else change(each, (key, name)) for name, each in value.items()
            }
        elif key in IN_LIST and isinstance(value, list):
            result[key] = [change(each, (key, index)) for index, each in enumerate(value)]
        elif key in ALONE:
            result[key] = change(value, (key,))
    return result


def all_schemas(schema: object) -> Iterator[dict[str, Any]]:
    """The schema, and every schema in it or in its `$defs`, but for `true` and `false`."""
    if isinstance(schema, dict):
        yield schema
        children = list(schema["$defs"].values()) if isinstance(schema.get("$defs"), dict) else []
        map_children(schema, lambda child, _: children.append(child))
        for child in children:
            yield from all_schemas(child)

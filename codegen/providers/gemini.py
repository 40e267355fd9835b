"""Gemini."""

from collections.abc import Iterator

from .. import ir
from ..json_schema.keywords import JsonObject
from ..json_schema.parts import all_parts
from ..naming import names
from ..runtime.providers.schemas import GEMINI
from .provider import Objection, Provider

# The fields of Gemini's Schema message. Its parser refuses any other.
_FIELDS = names(
    "anyOf default description enum example format items maximum maxItems maxLength maxProperties minimum minItems "
    "minLength minProperties nullable pattern properties propertyOrdering required title type"
)


def _objections(package: ir.Package) -> Iterator[Objection]:
    """Each construct once for a tool, since a schema that has one tends to have it everywhere."""
    for tool in package.tools:
        found = [(what, key, part) for part in all_parts(tool.input_schema) for what, key in _refused(part.schema)]
        first = {what: (key, part) for what, key, part in reversed(found)}
        for what, (key, part) in first.items():
            message = f"Gemini's `parameters` refuses {what}"
            yield Objection("gemini-keyword", tool.name, message, part.path, (key, "nullable"))


def _refused(schema: JsonObject) -> Iterator[tuple[str, str]]:
    yield from ((f"`{key}`", key) for key in schema if key not in _FIELDS and key != "$defs")
    if isinstance(schema.get("type"), list):
        yield "a list of types", "type"
    if not all(isinstance(value, str) for value in schema.get("enum", ())):
        yield "an `enum` of anything but text", "enum"


PROVIDER = Provider(
    name="Gemini",
    tool_name=GEMINI.names,
    most_tools=512,
    refuses_array_without_items=True,
    refuses_tuple_items=True,
    objections=_objections,
)

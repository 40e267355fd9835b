"""A tool's arguments, as they are gathered from an operation's parameters and body."""

from dataclasses import dataclass, field
from typing import Any

from ...json_schema.keywords import JsonObject
from .document import text
from .names import ArgumentNames
from .schemas import Schemas


@dataclass
class Arguments:
    tool: str
    schemas: Schemas
    names: ArgumentNames
    properties: JsonObject = field(default_factory=dict)
    required: list[str] = field(default_factory=list)
    dependent: dict[str, list[str]] = field(default_factory=dict)
    """For a body that may be left out: the arguments that are required once this one is given."""
    others: Any = False
    """The schema of arguments that are not declared."""

    def add(self, wire_name: str, place: str, schema: Any, *, required: bool, description: object = None) -> str:
        """Add an argument whose schema is in the spec language already, and return the name that it got."""
        name = self.names.claim(wire_name, place)
        if text(description) and schema is not False:
            own = {"$ref": schema} if isinstance(schema, str) else {} if schema is True else schema
            schema = {**own, "description": text(description)}
        self.properties[name] = schema
        if required:
            self.required.append(name)
        return name

    def convert(self, node: object, wire_name: str) -> Any:
        return self.schemas.convert(node, f"{self.tool} {wire_name}", f"{self.tool}.{wire_name}")

    def schema(self) -> JsonObject:
        """A misspelt argument is refused, since the API would ignore it and do something other than was meant."""
        rules = {"required": self.required, "dependentRequired": self.dependent}
        required = {key: rule for key, rule in rules.items() if rule}
        return {"properties": self.properties, **required, "additionalProperties": self.others}

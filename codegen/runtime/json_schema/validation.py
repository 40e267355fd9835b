"""Hold a value to a JSON Schema."""

from functools import cached_property
from typing import Any

import jsonschema_rs

from ..data import JsonObject
from ..errors import InvalidInput
from ..values.limits import Path
from .backtracking import gave_up, slow_key_patterns, try_keys
from .compiler import compile_schema
from .large_values import first_fault
from .messages import describe_errors
from .parameters import named_parameters
from .repair import Repair
from .subschemas import all_schemas

Schema = JsonObject | bool


class Validator:
    """A schema, compiled part by part as it is needed. References point only into the root's `$defs`."""

    def __init__(self, schema: JsonObject) -> None:
        self.schema = schema
        self._compiled: dict[int, tuple[Schema, jsonschema_rs.Validator]] = {}

    @cached_property
    def _slow_key_patterns(self) -> list[str]:
        return sorted(slow_key_patterns(self.schema))

    @cached_property
    def parameters(self) -> list[str] | None:
        """The keys that an input schema names, or None if it takes others too."""
        return named_parameters(self.schema)

    @cached_property
    def mentions_base64(self) -> bool:
        return any(each.get("contentEncoding") == "base64" for each in all_schemas(self.schema))

    @cached_property
    def _whole(self) -> jsonschema_rs.Validator:
        return self.compiled()

    def compiled(self, part: Schema | None = None) -> jsonschema_rs.Validator:
        """The compiled form of the schema, or of one part of it."""
        part = self.schema if part is None else part
        if id(part) not in self._compiled:
            shared: JsonObject = {key: self.schema[key] for key in ("$schema", "$defs") if key in self.schema}
            if "$defs" in shared and not any("$ref" in each for each in all_schemas(part)):
                del shared["$defs"]  # They may be many, and each part would compile them again.
            whole = {**shared, **part} if isinstance(part, dict) else part
            # Holding the part keeps its id from being used again.
            self._compiled[id(part)] = (part, compile_schema(whole))
        return self._compiled[id(part)][1]

    def admits(self, value: object, part: Schema | None = None) -> bool:
        """Raises InvalidInput if a pattern would take too long to give a verdict."""
        gave_up.pattern, gave_up.overtime = None, 0
        return self._admits(value, part)

    def _admits(self, value: object, part: Schema | None) -> bool:
        if self._slow_key_patterns:
            try_keys(self._slow_key_patterns, value)
        compiled = self._whole if part is None or part is self.schema else self.compiled(part)
        is_valid = gave_up.pattern is None and compiled.is_valid(value)
        if gave_up.pattern is not None:
            raise InvalidInput(f"A text takes too long to check against the pattern {gave_up.pattern}; shorten it")
        return is_valid

    def check(self, value: object, part: Schema | None = None, *, at: Path = (), decode: bool = True) -> Any:
        """The value, repaired if it would otherwise be refused. Raises InvalidInput if it still is."""
        part = self.schema if part is None else part
        if self.admits(value, part):
            return value
        value = Repair(self.schema, self._admits, decode=decode).apply(value, part)
        if self._admits(value, part):
            return value
        raise InvalidInput(first_fault(value, part, at, self.schema, self._admits, self._describe))

    def _describe(self, value: Any, part: Schema, at: Path) -> str:
        gave_up.overtime = 0
        return describe_errors(self.compiled(part).iter_errors(value), part, self.schema, at)

"""Hold a value to a JSON Schema."""

import re
from collections.abc import Callable
from datetime import date, datetime
from typing import Any

import jsonschema_rs

from .complaints import complaints
from .data import JsonObject
from .errors import InvalidInput
from .limits import Path
from .repair import Repair

Schema = JsonObject | bool

_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_DATE_TIME = re.compile(r"\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:[0-5]\d)", re.ASCII)


def _parses(shape: re.Pattern[str], parse: Callable[[str], object]) -> Callable[[str], bool]:
    def check(text: str) -> bool:
        try:
            return bool(shape.fullmatch(text) and parse(text.upper()))
        except ValueError:
            return False

    return check


# Only three formats are enforced. The library's own date checks admit the year 0 and leap seconds, which Python
# can't hold, so those two are replaced; its uuid check stays.
_FORMATS: dict[str, Callable[[str], bool]] = {
    **{name: lambda _: True for name in jsonschema_rs.known_formats(jsonschema_rs.Draft202012) if name != "uuid"},
    "date": _parses(_DATE, date.fromisoformat),
    "date-time": _parses(_DATE_TIME, datetime.fromisoformat),
}


class Checker:
    """A schema, compiled part by part as it is needed. References point only into the root's `$defs`."""

    def __init__(self, schema: JsonObject) -> None:
        self.schema = schema
        self._compiled: dict[int, tuple[Schema, jsonschema_rs.Validator]] = {}

    def validator(self, part: Schema | None = None) -> jsonschema_rs.Validator:
        """The compiled form of the schema, or of one part of it."""
        part = self.schema if part is None else part
        if id(part) not in self._compiled:
            shared: JsonObject = {key: self.schema[key] for key in ("$schema", "$defs") if key in self.schema}
            compiled = jsonschema_rs.validator_for(
                {**shared, **part} if isinstance(part, dict) else part,
                formats=_FORMATS,
                validate_formats=True,
                offline=True,
            )
            # Holding the part keeps its id from being used again.
            self._compiled[id(part)] = (part, compiled)
        return self._compiled[id(part)][1]

    def admits(self, value: object, part: Schema | None = None) -> bool:
        return self.validator(part).is_valid(value)

    def check(self, value: object, part: Schema | None = None, *, at: Path = (), decode: bool = True) -> Any:
        """The value, repaired if it would otherwise be refused. Raises InvalidInput if it still is."""
        part = self.schema if part is None else part
        if self.admits(value, part):
            return value
        value = Repair(self.schema, self.admits, decode=decode).apply(value, part)
        if self.admits(value, part):
            return value
        raise InvalidInput(complaints(self.validator(part).iter_errors(value), part, self.schema, at))

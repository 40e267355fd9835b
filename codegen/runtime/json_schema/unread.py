"""Refuse what a schema admits but a tool would lose: a key that nothing reads, or digits that Python's times lack."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from ..data import JsonObject, has_long_fraction
from ..errors import InvalidInput
from ..values.limits import Path, describe
from .parameters import alternatives, is_open, misspelt, names_in, unknown_parameter
from .repair import item_schema, member_schema
from .validation import Schema, Validator

_ADVICE = "to take others, its schema needs `additionalProperties: true`"
_NOTES = {"type", "title", "description", "default", "examples", "deprecated"}
_MAY_BE_INEXACT = re.compile(r"^[-+]?P|[.,]\d{7}")
_MONTHS = re.compile(r"[-+]?P[^T]*[1-9]0*[YM]")


class _Place:
    """The schemas that may describe one place in the arguments. Places inside it are made as calls reach them."""

    def __init__(self, schemas: Sequence[Any], root: JsonObject, made: dict[tuple[int, ...], "_Place"]) -> None:
        self._schemas, self._root, self._made = schemas, root, made
        self._parts = [part for each in schemas for part in alternatives(each, root)]
        self.formats = {part.get("format") for part in self._parts}

    @cached_property
    def names(self) -> list[str] | None:
        """The keys of an object here, or None if it is meant to take others too."""
        forms = [
            *self._schemas,
            *(each for part in self._parts for key in ("anyOf", "oneOf") for each in part.get(key, ())),
        ]
        is_listed = any(part.get("properties") for part in self._parts)
        return (
            names_in(self._parts) if is_listed and not is_open(self._parts) and not any(map(_is_any, forms)) else None
        )

    def inside(self, key: str | int) -> "_Place | None":
        found = (item_schema(part, key) if isinstance(key, int) else member_schema(part, key) for part in self._parts)
        schemas = [each for each in found if isinstance(each, dict)]
        if not schemas:
            return None
        if (identity := tuple(map(id, schemas))) not in self._made:
            self._made[identity] = _Place(schemas, self._root, self._made)
        return self._made[identity]


def _is_any(schema: Any) -> bool:
    """Whether it admits an object, and says nothing of its keys."""
    return schema is True or (
        isinstance(schema, dict) and schema.keys() <= _NOTES and "object" in schema.get("type", "object")
    )


class InputValidator(Validator):
    """`sends(path)` says whether the tool passes the value there on as it is, to an API that may read all of it.

    With `has_python_times`, the formats `time` and `duration` become Python's classes too.
    """

    def __init__(self, schema: JsonObject, sends: Callable[[Path], bool], *, has_python_times: bool) -> None:
        super().__init__(schema)
        self._sends = sends
        self._times = {"date-time", "time", "duration"} if has_python_times else {"date-time"}
        self._root = _Place([schema], schema, {})
        self._parameters: dict[str, _Place | None] = {
            name: self._root.inside(name) for name in schema.get("properties", ())
        }

    def check(self, value: object, part: Schema | None = None, *, at: Path = (), decode: bool = True) -> Any:
        """`part` is that of the parameter `at`."""
        checked = super().check(value, part, at=at, decode=decode)
        for name, argument in checked.items() if part is None else [(str(at[0]), checked)]:
            if place := self._parameters.get(name) or self._root.inside(name):
                self._refuse_unread(argument, place, (name,))
        return checked

    def _refuse_unread(self, value: object, place: _Place, path: Path) -> None:
        if isinstance(value, str) and not self._times.isdisjoint(place.formats):
            self._refuse_inexact(value, place, path)
        if not isinstance(value, dict | list):
            return
        if isinstance(value, dict) and (names := place.names) is not None:
            for key in (key for key in value if key not in names):
                # An API may read more than its document lists, but hardly a listed key with one slip in it.
                if not self._sends((*path, key)) or misspelt(key, set(names) - value.keys()):
                    raise InvalidInput(f"{unknown_parameter([*path, key], names)} ({_ADVICE})")
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            may_lose = isinstance(item, dict | list) or (isinstance(item, str) and _MAY_BE_INEXACT.search(item))
            if may_lose and (inner := place.inside(step)):
                self._refuse_unread(item, inner, (*path, step))

    def _refuse_inexact(self, text: str, place: _Place, path: Path) -> None:
        if has_long_fraction(text) and not self._sends(path):
            raise InvalidInput(f"{describe(path)} must have at most 6 digits after the seconds")
        if "duration" in place.formats & self._times and _MONTHS.match(text):
            raise InvalidInput(f"{describe(path)} must be given in days, since months and years vary in length")

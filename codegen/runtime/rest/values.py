"""The values that an `http` body sends: JSON data in which references stand for parts of the call."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

from ..auth.principal import Principal
from ..data import as_text


class Absent(Enum):
    """No value at all. An API reads a null as "clear this", so the two are kept apart."""

    ABSENT = "absent"


ABSENT = Absent.ABSENT

# What each root of a reference stands for: the arguments under `input`, and the principal under `caller`.
Scope = Mapping[str, Any]


@dataclass(frozen=True, init=False)
class Ref:
    """`$input.title` is `Ref("input", "title")`."""

    root: str
    path: tuple[str, ...]

    def __init__(self, root: str, *path: str) -> None:
        object.__setattr__(self, "root", root)
        object.__setattr__(self, "path", path)


@dataclass(frozen=True)
class Text:
    """Text with values in it. It is absent if one of them is absent or null."""

    parts: list[str | Ref]


def evaluate(value: object, scope: Scope) -> Any:
    """The data that a value stands for. What is absent is left out, and so is an object with nothing else in it."""
    match value:
        case Ref(root, path):
            return _follow(scope[root], path)
        case Text(parts):
            found = [evaluate(part, scope) for part in parts]
            return ABSENT if None in found or ABSENT in found else "".join(map(as_text, found))
        case dict():
            present = {key: data for key, each in value.items() if (data := evaluate(each, scope)) is not ABSENT}
            return present if present or not value else ABSENT
        case list():
            return [item for each in value if (item := evaluate(each, scope)) is not ABSENT]
    return value


def references(value: object) -> Iterator[Ref]:
    match value:
        case Ref():
            yield value
        case Text(parts):
            yield from references(parts)
        case dict() | list():
            for each in value.values() if isinstance(value, dict) else value:
                yield from references(each)


def _follow(data: object, path: tuple[str, ...]) -> object:
    if isinstance(data, Principal):
        return data.value(path[0])
    for key in path:
        data = data.get(key, ABSENT) if isinstance(data, Mapping) else ABSENT
    return data

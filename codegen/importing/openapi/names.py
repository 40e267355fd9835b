"""Short, legal names for a document's tools, their arguments and their files."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping

from ...naming import Namespace, snake
from .operations import Operation

# Every provider takes 64 characters, and clients put the server's name in front.
MAX_TOOL_NAME = 56
MAX_ARGUMENT_NAME = 64

_PLAIN_ARGUMENT = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_VERSION = re.compile(r"api|rest|v\d+([._]\d+)*")


def tool_names(operations: list[Operation], earlier: Mapping[str, str], others: Iterable[str] = ()) -> dict[str, str]:
    """A name for each operation, by its key. An operation keeps the name that an `earlier` import gave it."""
    names = {each.key: earlier[each.key] for each in operations if each.key in earlier}
    wanted = {each.key: name_from_id(each) or _from_route(each) for each in operations if each.key not in names}
    uses = Counter(map(_spelling, [*wanted.values(), *names.values()]))
    taken = {"basemcp", *map(_spelling, [*names.values(), *others])}
    for operation in sorted((each for each in operations if each.key in wanted), key=lambda each: each.key):
        name, route = wanted[operation.key], _from_route(operation)
        if uses[_spelling(name)] > 1 and name != route:
            name = f"{name}_{route}"
        if _spelling(name := _shortened(name)) in taken:
            name = _with_digest(name, operation.key)
        taken.add(_spelling(name))
        names[operation.key] = name
    return names


def family_name(operation: Operation) -> str:
    """The stem of the tool's file: its first tag, or else the first word of its path."""
    words = [step for step in operation.path.split("/") if step and "{" not in step and not _VERSION.fullmatch(step)]
    return snake(next(iter([*operation.tags, *words]), "")[:MAX_TOOL_NAME], "general")


class ArgumentNames:
    """The names of one tool's arguments. A name that is taken gets the place of its parameter as a suffix."""

    def __init__(self, wire_names: Iterable[str]) -> None:
        self._plain = set(filter(_PLAIN_ARGUMENT.fullmatch, wire_names))
        self._given = Namespace(longest=MAX_ARGUMENT_NAME)

    def claim(self, wire_name: str, place: str) -> str:
        name = wire_name
        if name not in self._plain:
            # Anthropic's API refuses a tool whose argument has any other character.
            name = re.sub(r"[^A-Za-z0-9_.-]+", "_", name).strip("_")[:MAX_ARGUMENT_NAME] or place
        if name in self._given or (name != wire_name and name in self._plain):
            name = f"{name[: MAX_ARGUMENT_NAME - len(place) - 1]}_{place}"
            while name in self._plain:
                name += "_"
        return self._given.claim(name)


def name_from_id(operation: Operation) -> str:
    # FastAPI adds the path and the method to a function's name.
    added = re.sub(r"\W", "_", operation.path) + f"_{operation.method.lower()}"
    written = unicodedata.normalize("NFKC", operation.id).removesuffix(added)
    return _words(written) if re.search("[A-Za-z]", written) else ""


def _from_route(operation: Operation) -> str:
    steps = [step for step in operation.path.split("/") if step and not _VERSION.fullmatch(step)]
    words = [step for step in steps if not step.startswith("{")]
    last = ["by", steps[-1]] if steps and steps[-1].startswith("{") else []
    return _words(" ".join([operation.method.lower(), *words, *last]))


def _words(written: str) -> str:
    name = "_".join(snake(f"x {piece}")[2:] for piece in re.findall(r"[^\W_]+", written))
    name = re.sub("_+", "_", name).strip("_")
    return f"call_{name}" if name[:1].isdigit() else name


def _shortened(name: str) -> str:
    return name if len(name) <= MAX_TOOL_NAME else _with_digest(name, name)


def _with_digest(name: str, unique: str) -> str:
    """The digest depends on the operation alone, so the name holds when others come and go."""
    return f"{name[: MAX_TOOL_NAME - 7].rstrip('_')}_{hashlib.sha256(unique.encode()).hexdigest()[:6]}"


def _spelling(name: str) -> str:
    """Names that differ only in their underscores could give the same class."""
    return name.replace("_", "")

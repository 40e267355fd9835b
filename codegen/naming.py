"""Every name that comes from a spec reaches Python through here. Wire names are never changed."""

import keyword
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from pydantic import BaseModel

_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_PLURALS = {
    **{"ies": "y", "sses": "ss", "uses": "us", "ches": "ch", "shes": "sh", "xes": "x", "yses": "ysis"},
    **{"people": "person", "children": "child", "shelves": "shelf"},
}
_LONGEST = 80


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# A field or method of one of these names would hide the type, or the module, from the annotations after it.
_TYPES = names("bool bytes dict float int list object set str tuple dt models")
FIELDS = _TYPES | {name for name in dir(BaseModel) if not name.startswith("_")} | names("self cast")
COLUMNS = FIELDS | names("metadata registry sa columns uuid decimal sqlmodel_update")
METHODS = _TYPES | names("call blocking close connect uuid")
CLASSES = names(
    "Annotated Any Arguments AwareDatetime Base BaseModel ConfigDict Field Generic Literal Model Optional Page "
    "Pagination RootModel SQLModel T TypeAliasType UUID Union Envelope BaseEnvelope Call ToolError BaseMCPTool"
)
# What the modules of tables and of declared bodies import or assign.
QUERY_NAMES = _TYPES | names(
    "all all_given args as_given as_list as_text before caller cleared db item len lookup now page pick require "
    "result row rows search_for sorted_by to_data today total uuid values"
)


@lru_cache(maxsize=4096)
def _words(text: str) -> tuple[str, ...]:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return tuple(re.findall(r"[A-Za-z0-9]+", _BOUNDARY.sub(" ", plain[:_LONGEST])))


def snake(text: str, fallback: str = "field", reserved: Iterable[str] = ()) -> str:
    """A name for a variable, field or function."""
    name = "_".join(_words(text)).lower() or fallback
    if name[0].isdigit():
        name = f"{fallback}_{name}"
    # Alone, `l` reads as a digit, and linters refuse it.
    return f"{name}_" if keyword.iskeyword(name) or name in reserved or name == "l" else name


def pascal(text: str, fallback: str = "Item") -> str:
    """A name for a class."""
    name = "".join(word[0].upper() + word[1:] for word in _words(text)) or fallback
    name = f"{fallback}{name}" if name[0].isdigit() else name
    return f"{name}Type" if keyword.iskeyword(name) or name in CLASSES or name in ("I", "O") else name


def singular(name: str) -> str:
    """An English plural's singular, near enough for a class name. A table's `label` overrides it."""
    if name.endswith(("ss", "us", "is", "series", "species", "news")):
        return name
    if not name.endswith(("movies", "cookies", "ouses", "auses", "caches")):
        for plural, one in _PLURALS.items():
            if name.endswith(plural):
                return name.removesuffix(plural) + one
    return name.removesuffix("s") or name


class Namespace:
    """Hands out each name once, numbering those that are taken."""

    def __init__(self, taken: Iterable[str] = (), separator: str = "_", longest: int = 200) -> None:
        self._taken = set(taken)
        self._next: dict[str, int] = {}
        self._separator = separator
        self._longest = longest

    def __contains__(self, name: str) -> bool:
        return name in self._taken

    def claim(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            self._next[wanted] = number = self._next.get(wanted, 1) + 1
            suffix = f"{self._separator}{number}"
            name = wanted.rstrip("_")[: self._longest - len(suffix)] + suffix
        self._taken.add(name)
        return name


def field_names(wire_names: Iterable[str], reserved: Iterable[str] = FIELDS) -> dict[str, str]:
    """A distinct Python name for each wire name. One that is fit for Python as it stands keeps its spelling."""
    wanted = {wire: snake(wire, reserved=reserved) for wire in wire_names}
    taken = Namespace(wire for wire, name in wanted.items() if wire == name)
    return {wire: name if wire == name else taken.claim(name) for wire, name in wanted.items()}

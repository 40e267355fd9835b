"""Tell which operation each tool of a spec stands for, after tools were renamed and operations renamed or moved."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TypeVar

from ...json_schema.keywords import JsonObject
from ...runtime.rest.request import PLACEHOLDER
from ..record import Record
from .document import mapping, text
from .names import name_from_id
from .operations import Operation

T = TypeVar("T")


def follow_operations(record: Record, operations: list[Operation]) -> dict[str, str]:
    """For the key of each recorded operation that the document still has: its key today."""
    ways: list[tuple[Callable[[str], Hashable], Callable[[Operation], Hashable]]] = [
        (record.ids.get, lambda each: each.id),
        (str, lambda each: each.key),
        (shape, lambda each: shape(each.key)),
        # FastAPI's ids hold the path, and so change with it. Older records have no ids.
        (lambda key: (key.split()[0], record.names[key]), lambda each: (each.method, name_from_id(each))),
    ]
    followed: dict[str, str] = {}
    for of_recorded, of_current in ways:
        found = set(followed.values())
        recorded = _unique((key for key in record.names if key not in followed), of_recorded)
        current = _unique((each for each in operations if each.key not in found), of_current)
        followed |= {key: current[label].key for label, key in recorded.items() if label in current}
    return followed


def link_tools(
    tools: JsonObject, record: Record, followed: Mapping[str, str], ids: Mapping[str, str]
) -> dict[str, str]:
    """The key that each tool's operation has today, by the tool's name. `ids` is as a record has it, but of today."""
    by_label = {label: key for key, label in ids.items()}
    by_label |= {record.ids.get(key, key): now for key, now in followed.items()}
    labels = {name: text(mapping(tool).get("operation")) for name, tool in tools.items()}
    return {name: by_label[label] for name, label in labels.items() if label in by_label}


def link_unlabelled(tools: JsonObject, record: Record) -> dict[str, str]:
    """For the tools of a record that is older than `operation`: the recorded key of each, by name or else by route."""
    requests = {name: tool["http"] for name, tool in tools.items() if isinstance(mapping(tool).get("http"), dict)}
    links = {name: key for key, name in record.names.items() if name in requests}
    routes = _unique(
        (name for name in requests if name not in links),
        lambda name: shape(f"{requests[name].get('method', 'GET')} {requests[name].get('path')}"),
    )
    renamed = (key for key, name in record.names.items() if name not in links)
    return links | {routes[shape(key)]: key for key in renamed if shape(key) in routes}


def shape(route: str) -> str:
    """A route without the names of its placeholders."""
    return PLACEHOLDER.sub("{}", route)


def _unique(items: Iterable[T], label_of: Callable[[T], Hashable]) -> dict[Hashable, T]:
    """The items that have a label which no other has."""
    groups: dict[Hashable, list[T]] = defaultdict(list)
    for item in items:
        groups[label_of(item)].append(item)
    return {label: group[0] for label, group in groups.items() if label and len(group) == 1}

"""Search the nodes of the IR."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import cache
from typing import TypeVar

from .tables import Column, Table

T = TypeVar("T")

_LEAVES = frozenset({type(None), str, int, bool})


def find(node: object, kind: type[T]) -> Iterator[T]:
    """Each node of a kind, at any depth, outermost first. Derived fields, tables and columns are not searched."""
    if isinstance(node, kind):
        yield node
    own: type = type(node)
    for each in node if isinstance(node, (tuple, list)) else [getattr(node, name) for name in _searched(own)]:
        if type(each) not in _LEAVES or isinstance(each, kind):
            yield from find(each, kind)


@cache
def _searched(kind: type) -> tuple[str, ...]:
    return (
        tuple(field.name for field in fields(kind) if field.compare)
        if is_dataclass(kind) and not issubclass(kind, Table | Column)
        else ()
    )

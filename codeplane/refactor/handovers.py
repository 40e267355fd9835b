"""The places where the program gives a library the symbol's class, an instance of it, or its module.

A library can read every name of what it is given, and no type checker sees that.
"""

import builtins
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from codeplane.index.grammars import PYTHON, matches, text_of
from codeplane.index.python import scopes
from codeplane.index.python.navigation import Site
from codeplane.index.python.source import Source
from codeplane.projects import is_test_code
from codeplane.refactor.origins import arguments_of, decorators, last_name, name_of, origin_of
from codeplane.refactor.untyped import UntypedUses

if TYPE_CHECKING:
    from tree_sitter import Node

# These only show or test a value. What `getmembers` reaches is judged as reflection.
_HARMLESS = re.compile(
    r"s?echo|print|log|debug|info|warning|error|exception|getmembers|is(class|instance)|\w*(Error|Exception)"
)
_CONTAINERS = re.compile("list|tuple|set|dictionary|parenthesized_expression|binary_operator|await|subscript")


class Handover(NamedTuple):
    site: Site
    # The function that is called, or the decorator of the one that returns the value.
    taker: str
    definitions: list[Site]
    # Whether it is the class or the module itself, and not an instance.
    is_whole: bool


def handovers(uses: UntypedUses, owners: list[Site]) -> Iterator[Handover]:
    """`owners` are classes or modules. Only the files that name such a class, or import its module, are looked at."""
    navigator = uses.resolution.navigator
    given = {each: list(_candidates(uses, each, owners)) for each in uses.sources if not is_test_code(each.path)}
    navigator.open(*(source for source in given if given[source]))
    for source in given:
        for taker, values in given[source]:
            origin, definitions = origin_of(navigator, source, taker)
            if origin == "library" or (origin == "standard" and uses.is_duck_typed):
                for value in values:
                    types = [each for each in navigator.types(source, value) if not each.external]
                    lineage = (base for each in types if name_of(each.node) for base in navigator.supertypes(*each))
                    if any(each in owners for each in (*types, *lineage)):
                        is_whole = value.type != "call" and any(
                            name_of(node) in ("", last_name(value)) for _, node in types
                        )
                        yield Handover(Site(source, value), last_name(taker), definitions, is_whole)


def _candidates(uses: UntypedUses, source: Source, owners: list[Site]) -> Iterator[tuple["Node", list["Node"]]]:
    """What the syntax alone can't rule out. Asking for types is what takes the time."""
    classes = {name_of(each.node) for each in owners} - {""}
    stems = {stem for each in owners for stem in each.source.module[-1:] if source.mentions(stem)}
    imports = " ".join(map(text_of, source.imports())) if stems else ""
    modules = {
        found[1] or stem for stem in stems for found in re.finditer(rf"\b{re.escape(stem)}\b(?: as (\w+))?", imports)
    }
    for taker, values in _takers(source) if modules or any(map(source.mentions, classes)) else ():
        values = values if classes else [each for each in values if last_name(each) in modules]
        is_builtin = taker.type == "call" and hasattr(builtins, text_of(taker.children[0]))
        if values and (not is_builtin or (uses.is_duck_typed and last_name(taker) in ("print", "dict"))):
            yield taker, values


def _takers(source: Source) -> Iterator[tuple["Node", list["Node"]]]:
    for _, captures in matches(PYTHON, "[(call) (return_statement)] @it", source.root):
        node = captures["it"][0]
        is_call = node.type == "call"
        values = [value for each in (arguments_of(node) if is_call else node.named_children) for value in _values(each)]
        takers = [node] if is_call else decorators(scopes.scope_of(node))
        yield from ((each, values) for each in takers if values and not _HARMLESS.fullmatch(last_name(each)))


def _values(node: "Node") -> Iterator["Node"]:
    """The parts of an expression whose types say what it holds."""
    if node.type in ("identifier", "attribute", "call"):
        yield node
    elif inner := node.child_by_field_name("body") or (node.type != "subscript" and node.child_by_field_name("value")):
        yield from _values(inner)
    elif _CONTAINERS.fullmatch(node.type):
        for child in node.named_children:
            yield from _values(child)

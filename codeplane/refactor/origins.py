"""Whose code a callee, a decorator or a base class is: the repository's, Python's own, or a library's."""

import re
import sys
from typing import TYPE_CHECKING, Literal

from codeplane.index.grammars import text_of
from codeplane.index.python import scopes
from codeplane.index.python.navigation import Navigator, Site, base_names
from codeplane.index.python.source import Source

if TYPE_CHECKING:
    from tree_sitter import Node

Origin = Literal["own", "standard", "library", "unknown"]

# Packages that treat names as the standard library does, or that only serve tests.
_LIKE_STANDARD = {
    "_typeshed",
    "typing_extensions",
    "attr",
    "attrs",
    "pytest",
    "_pytest",
    "pytest_mock",
    "mock",
    "freezegun",
}
# Parts of the standard library that read the names in what they are given.
_LIKE_LIBRARIES = {"ctypes", "inspect", "xmlrpc"}
_MOST_ASSIGNMENTS = 4
_INERT_BASES = {"object", "ABC", "Generic", "Protocol", "NamedTuple", "TypedDict", "Exception", "BaseException"}


def origin_of(navigator: Navigator, source: Source, expression: "Node") -> tuple[Origin, list[Site]]:
    """Where a name, an attribute or the function of a call comes from, with its definitions if they are known."""
    while expression.type in ("call", "subscript"):
        expression = expression.children[0]
    name = expression.child_by_field_name("attribute") or expression
    found = navigator.definitions(source, name.start_byte) if name.type == "identifier" else []
    if external := [site for site in found if site.external]:
        return origin_of_file(external[0].source.path), external
    if own := [site for site in found if site.node.parent and site.node.parent.type.endswith("_definition")]:
        return "own", own
    # The package may not be installed, but its import still says whose it is.
    first = text_of(expression).partition(".")[0]
    for statement in filter(None, map(scopes.import_of, scopes.Bindings(source, first).nodes)):
        module = text_of(statement.child_by_field_name("module_name") or statement.child_by_field_name("name"))
        if not navigator.mirror.find_module(source, module.partition(" ")[0]):
            return _origin_of_package(re.split(r"\W", module)[0]), []
    return "unknown", []


def comes_from_a_library(navigator: Navigator, source: Source, value: "Node") -> bool:
    """Whether an expression starts with a library's name, or with a variable that was set from such a one."""
    for _ in range(_MOST_ASSIGNMENTS):
        while value.type in ("call", "subscript", "attribute", "await", "parenthesized_expression"):
            value = value.named_children[0]
        bindings = scopes.Bindings(source, text_of(value)) if value.type == "identifier" else None
        bound = (
            [node for node in bindings.nodes if scopes.scope_of(node) == bindings.resolve(value)] if bindings else []
        )
        if not bound or scopes.import_of(bound[0]):
            return bool(bound) and origin_of(navigator, source, value)[0] == "library"
        holder = bound[0].parent or value
        given = holder.parent.children[0] if holder.type == "as_pattern_target" and holder.parent else None
        if (given := given or holder.child_by_field_name("right")) is None:
            break
        value = given
    return False


def origin_of_file(path: str) -> Origin:
    package = re.search(r"(?:site-packages|pyrefly_bundled[^/]*)/(\w+)", path)
    return _origin_of_package(package[1]) if package else "library"


def _origin_of_package(name: str) -> Origin:
    is_standard = name in sys.stdlib_module_names or name in _LIKE_STANDARD
    return "standard" if is_standard and name not in _LIKE_LIBRARIES else "library"


def foreign_bases(navigator: Navigator, site: Site) -> tuple[list[Site], list[str]]:
    """The bases of a class that are defined outside the repository, and the names of those that were not found."""
    bases = navigator.supertypes(*site)
    found = {name_of(base.node) for base in bases}
    unknown = []
    for source, node in (each for each in (site, *bases) if not each.external):
        listed = node.child_by_field_name("superclasses")
        written = [
            each
            for each in (listed.named_children if listed else ())
            if each.type not in ("keyword_argument", "comment")
        ]
        for name, base in zip(base_names(node), written, strict=True):
            if name not in found | _INERT_BASES and origin_of(navigator, source, base)[0] in ("library", "unknown"):
                unknown.append(name)
    return [base for base in bases if base.external and name_of(base.node) not in _INERT_BASES], unknown


def framework_of(navigator: Navigator, site: Site) -> str | None:
    """A library's base class, a metaclass or a decorator that gets to read the body of this class."""
    bases, unknown = foreign_bases(navigator, site)
    names = [*(name_of(base.node) for base in bases if origin_of_file(base.source.path) == "library"), *unknown]
    for each in (site, *navigator.supertypes(*site)):
        heading = "" if each.external else text_of(each.node.child_by_field_name("superclasses"))
        names += re.findall(r"metaclass *= *(?!(?:abc\.)?ABCMeta\b)([\w.]+)", heading)
    for decorator in decorators(site.node):
        if origin_of(navigator, site.source, decorator)[0] in ("library", "unknown"):
            names.append(f"@{last_name(decorator)}")
    return next(iter(names), None)


def decorators(definition: "Node") -> list["Node"]:
    """The expression after each `@`."""
    siblings = definition.parent.children if definition.parent else []
    return [each.named_children[0] for each in siblings if each.type == "decorator"]


def name_of(definition: "Node") -> str:
    return text_of(definition.child_by_field_name("name"))


def last_name(expression: "Node") -> str:
    """`command` for `cli.command(name="x")`."""
    while expression.type == "call":
        expression = expression.children[0]
    return text_of(expression.child_by_field_name("attribute") or expression)


def arguments_of(call: "Node") -> list["Node"]:
    listed = call.child_by_field_name("arguments") if call.type == "call" else None
    return [each for each in listed.named_children if each.type != "comment"] if listed else []


def call_given(value: "Node") -> "Node | None":
    """The call to which a value is passed, by itself or in a list or a dictionary."""
    holders = ("keyword_argument", "list", "tuple", "set", "dictionary", "pair", "parenthesized_expression")
    while value.parent and value.parent.type in holders:
        value = value.parent
    call = value.parent.parent if value.parent and value.parent.type == "argument_list" else None
    return call if call and call.type == "call" else None


def parameter_names(function: "Node") -> list[str]:
    """In order, with `*args`, `**kwargs`, `*` and `/` as they are written."""
    listed = function.child_by_field_name("parameters")
    written = (text_of(each) for each in (listed.named_children if listed else ()) if each.type != "comment")
    return [re.split(r"[:=\s]", each)[0] for each in written]

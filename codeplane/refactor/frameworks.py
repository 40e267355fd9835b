"""Names that code outside the repository reads: through a decorator, a base class, or a convention of its own."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from codeplane.index.grammars import text_of
from codeplane.index.python import scopes
from codeplane.index.python.navigation import Site
from codeplane.index.python.source import ancestors
from codeplane.projects import is_test_code
from codeplane.refactor.origins import (
    arguments_of,
    call_given,
    decorators,
    foreign_bases,
    framework_of,
    last_name,
    name_of,
    origin_of,
)
from codeplane.refactor.reflection import Reflection
from codeplane.refactor.untyped import UntypedUses

if TYPE_CHECKING:
    from tree_sitter import Node

Doubts = Iterator[tuple[Site, str]]

# Decorators of libraries that are known to make nothing of the function's name. Any other may publish it.
_NAME_BLIND = re.compile(
    r"\w*(validator|serializer|cache|cached_property|retry|deprecated|contextmanager|jit)|[sg]etter|deleter|register"
    r"|pass_\w+|\w*option|argument|\w+_required|validate_call|on_event|(before|after|teardown)_\w+|dataclass"
)
# Given a string first, these take their public name or address from it.
_NAMED_BY_ARGUMENT = re.compile(r"command|group|get|post|put|patch|delete|head|route|websocket|middleware|on|task|tool")
_ONLY_SHOWN = re.compile(r"\blog|print\(|warn|raise |\.__name__ = ")


def read_outside(uses: UntypedUses, reflection: Reflection) -> Doubts:
    target, navigator = uses.target, uses.resolution.navigator
    is_unread = sum(len(source.edits) for source in uses.resolution.sources) <= len(target.definitions)
    for site in target.definitions:
        source, node = site
        if scopes.is_parameter(node) or node.parent is None:
            continue
        scope, is_definition = scopes.scope_of(node), node.parent.type.endswith("_definition")
        for decorator in decorators(node.parent) if is_definition else ():
            if _may_publish_name(uses, Site(source, decorator)):
                yield site, f"@{last_name(decorator)} may register it under its name."
        if (
            is_test_code(source.path)
            and is_definition
            and _is_collected(uses.name)
            and not _is_collected(uses.new_name)
        ):
            yield site, "The test runner finds it by its name."
        if node.parent.type == "class_definition":
            yield from _class_doubts(uses, Site(source, node.parent), is_unread=is_unread)
        if scope.type == "module" and not is_definition and is_unread and not uses.name.startswith("_"):
            yield site, "Nothing here reads this variable, so a framework or a tool may, by its name."
        elif scope.type == "class_definition" and node.parent.type != "function_definition":
            yield from _enum_doubts(uses, Site(source, scope), node.parent)
            if not uses.name.startswith("_") and (reader := framework_of(navigator, Site(source, scope))):
                yield site, f"{reader} reads the names in this class, and may store, send or expect them as text."
    for owner in target.classes:
        yield from _read_by_base(uses, owner)
    if uses.is_field:
        yield from _record_doubts(uses, reflection.holders)
    for source, node in target.sites:
        value = node.parent if scopes.role_of(node) == "attribute" and node.parent else node
        call = call_given(value) if uses.is_definition and not is_test_code(source.path) else None
        registers = call is not None and re.search(
            r"(?i)fire|register|command|tool|task|expose|rule", text_of(call.children[0])
        )
        if (
            call
            and registers
            and origin_of(navigator, source, call)[0] in ("library", "unknown")
            and not _has_text(call)
        ):
            yield Site(source, node), f"{last_name(call)} may register it under its name."


def _may_publish_name(uses: UntypedUses, decorator: Site) -> bool:
    origin, definitions = origin_of(uses.resolution.navigator, *decorator)
    name = last_name(decorator.node)
    if origin == "own":
        lines = (line for each in definitions for line in text_of(each.node.parent).split("\n"))
        return any(re.search(r"\.__(qual)?name__", line) and not _ONLY_SHOWN.search(line) for line in lines)
    if (
        origin == "standard"
        or name == "fixture"
        or (_NAME_BLIND.fullmatch(name) and (name != "register" or origin != "library"))
    ):
        return False
    return not (_NAMED_BY_ARGUMENT.fullmatch(name) and _has_text(decorator.node))


def _has_text(call: "Node") -> bool:
    given = arguments_of(call)
    return any(each.type == "string" for each in given[:1]) or any(
        re.match(r"(name|path) *=", text_of(each)) for each in given
    )


def _is_collected(name: str) -> bool:
    return bool(re.match(r"[tT]est|(setup|teardown)(_(module|function|class|method))?$|setUp|tearDown", name))


def _class_doubts(uses: UntypedUses, site: Site, *, is_unread: bool) -> Doubts:
    navigator = uses.resolution.navigator
    bases, unknown = foreign_bases(navigator, site)
    names, code = {*(name_of(base.node) for base in bases), *unknown}, text_of(site.node)
    is_table = "table=True" in code.partition("\n")[0].replace(" ", "") or names & {"Model", "Document", "Entity"}
    if is_table and not re.search(r"__tablename__ *=|db_table *=|table_name *=", code):
        yield site, "Its table in the database is named after it."
    elif is_unread and not is_test_code(site.source.path) and (reader := framework_of(navigator, site)):
        yield site, f"Nothing here uses it, so the library of {reader} may find it by its name."


def _enum_doubts(uses: UntypedUses, owner: Site, assignment: "Node") -> Doubts:
    """A member of an enum carries its name as text."""
    bases = {name_of(base.node) for base in uses.resolution.navigator.supertypes(*owner)}
    if "Enum" not in bases:
        return
    if "auto()" in text_of(assignment) and bases & {"StrEnum", "str"}:
        yield Site(owner.source, assignment), "Its value is made from its name."
    enum = name_of(owner.node).encode()
    for source in (each for each in uses.sources if each.mentions(name_of(owner.node))):
        for found in re.finditer(rb"\b%b(?=\[|\.__members__)|(?<=\.)_?name_?\b" % enum, source.data):
            node = source.root.descendant_for_byte_range(*found.span())
            if node and node.type == "identifier":
                receiver = None if found[0] == enum else scopes.receiver_of(node)
                types = uses.resolution.navigator.types(source, receiver) if receiver else None
                if not types or owner in types:
                    yield Site(source, node), "This may turn a member of the enum into its name, or back."


def _read_by_base(uses: UntypedUses, owner: Site) -> Doubts:
    """A library's base class may look for a member that it doesn't define, by its name or by the start of it."""
    name = uses.name.encode()
    for base in foreign_bases(uses.resolution.navigator, owner)[0]:
        code = base.node.text or b""
        starts = re.findall(rb"""["'](\w+_)(?:["']\s*\+|%s|\{)""", code) if b"getattr(" in code else []
        asked = re.search(rb"""(?:self|cls)(?:\.%b\b|, *["']%b["'])""" % (name, name), code)
        if asked or any(name.startswith(start) for start in starts if start.strip(b"_")):
            yield uses.target.definitions[0], f"{name_of(base.node)}, a library's base class, may find it by its name."


def _record_doubts(uses: UntypedUses, holders: list[Site]) -> Doubts:
    """A framework fills and writes out a record that annotates one of its functions or models."""
    navigator = uses.resolution.navigator
    for holder in holders:
        if holder not in uses.target.classes and (reader := framework_of(navigator, holder)):
            yield holder, f"{reader} reads the fields of the records in this class."
        for source in uses.sources:
            for node in source.names(name_of(holder.node)):
                function = next(
                    (each for each in ancestors(node) if each.type in ("function_definition", "block")), None
                )
                for decorator in decorators(function) if function and function.type != "block" else ():
                    if origin_of(navigator, source, decorator)[0] in ("library", "unknown"):
                        yield Site(source, node), f"@{last_name(decorator)} may fill or write out this record by name."
            if uses.is_typed_dict and re.search(rb"\b(json|yaml|toml(lib)?)\b", source.data):
                for node in source.names(name_of(holder.node))[:1]:
                    yield Site(source, node), "This file reads or writes data, in which the name may be a key."

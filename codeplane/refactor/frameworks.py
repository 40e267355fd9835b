"""Names that code outside the repository reads: through a decorator, a base class, or a convention of its own."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from codeplane.index.grammars import text_of
from codeplane.index.python import scopes
from codeplane.index.python.navigation import Site, base_names
from codeplane.index.python.source import ancestors
from codeplane.projects import is_test_code
from codeplane.refactor.handovers import handovers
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
_NAME_AS_VALUE = re.compile(
    rb"""(["']: |\] = |return |\[)(cls|type\(self\)|self\.__class__)\.__(qual)?name__ *[]},\n]"""
)
# The starts of the names by which well-known base classes find a method, as `cmd.Cmd` finds `do_quit`.
_DISPATCHED = ("do_", "help_", "complete_", "visit_", "depart_", "leave_", "on_", "clean_", "validate_", "resolve_")
# Their classes call no method of a subclass by its name.
_INERT_MODULES = ("builtins.pyi", "typing.pyi", "abc.pyi", "enum.pyi", "_collections_abc.pyi", "_internals.pyi")
_PUBLISHES = re.compile(r"(?i)fire|register|command|tool|task|expose|rule")
# Signs of a schema that reads its fields from another object's attributes.
_READS_ATTRIBUTES = re.compile(
    rb"from_attributes|orm_mode|response_model|(Schema|Serializer|ObjectType|Form|Factory)\)"
)


def read_outside(uses: UntypedUses, reflection: Reflection, *, is_unread: bool) -> Doubts:
    target, navigator = uses.target, uses.resolution.navigator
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
        if scope.type == "module" and not uses.name.startswith("_"):
            yield from _module_doubts(uses, site, is_unread=is_unread)
        elif scope.type == "class_definition" and node.parent.type != "function_definition":
            yield from _class_variable_doubts(uses, site, is_unread=is_unread)
        if node.parent.type == "function_definition" and re.search(r"co_name|stack\(\)\[0", text_of(node.parent)):
            yield site, "It reads its own name from its frame."
    if reason := _as_a_hook(uses, is_unread=is_unread):
        yield target.definitions[0], reason
    for owner in target.classes:
        yield from _read_by_base(uses, owner)
    if uses.is_field:
        yield from _record_doubts(uses, reflection.holders)
    if not uses.name.startswith("_"):
        yield from _handed_over(uses, reflection)
        yield from _read_by_schema(uses)
    for source, node in target.sites:
        value = node.parent if scopes.role_of(node) == "attribute" and node.parent else node
        call = call_given(value) if uses.is_definition and not is_test_code(source.path) else None
        registers = call is not None and _PUBLISHES.search(text_of(call.children[0]))
        if (
            call
            and registers
            and origin_of(navigator, source, call)[0] in ("library", "unknown")
            and not _has_text(call)
        ):
            yield Site(source, node), f"{last_name(call)} may register it under its name."


def _as_a_hook(uses: UntypedUses, *, is_unread: bool) -> str | None:
    if uses.name.startswith("pytest_") and uses.target.is_global:
        return "pytest finds this hook by its name."
    if uses.target.classes and re.fullmatch(r"_[^_]\w*[^_]_", uses.name):
        return "A library finds such a member by its name."
    if is_unread and uses.is_duck_typed:
        return "Nothing here uses it, and the standard library calls such methods."
    for owner in uses.target.classes if is_unread or uses.name.startswith(_DISPATCHED) else ():
        bases, unknown = foreign_bases(uses.resolution.navigator, owner)
        active = [name_of(each.node) for each in bases if not each.source.path.endswith(_INERT_MODULES)]
        if names := active + unknown:
            return f"{names[0]}, a library's base class, may find it by its name."
    return None


def _module_doubts(uses: UntypedUses, site: Site, *, is_unread: bool) -> Doubts:
    source, definition = site.source, site.node.parent or site.node
    if is_unread and not uses.is_definition:
        yield site, "Nothing here reads this variable, so a framework or a tool may, by its name."
    elif (is_unread and not decorators(definition)) or uses.name.isupper():
        # As a file of settings or of hooks is, which a framework loads by its path.
        stem = source.module[-1] if source.module else ""
        imports = (each for other in uses.sources if other.mentions(stem) for each in other.imports())
        is_imported = any(re.search(rf"\b{re.escape(stem)}\b", text_of(each)) for each in imports)
        is_program = stem in ("main", "__main__") or b"__main__" in source.data or is_test_code(source.path)
        if not is_imported and not is_program and not source.path.endswith("__init__.py"):
            yield site, "Nothing here imports this file, so a framework may load it and look for the name."


def _class_variable_doubts(uses: UntypedUses, site: Site, *, is_unread: bool) -> Doubts:
    navigator, (source, node) = uses.resolution.navigator, site
    assignment = node.parent or node
    yield from _enum_doubts(uses, Site(source, scopes.scope_of(node)), assignment)
    is_plain = not uses.is_field and not uses.is_definition and not base_names(scopes.scope_of(node))
    if is_unread and is_plain and uses.name[0].isupper():
        yield site, "Nothing here reads this setting, so a framework may, by its name."
    # The body of an inner class, such as `Meta`, is read along with that of the class around it.
    around = [Site(source, each) for each in scopes.scopes_around(node) if each.type == "class_definition"]
    readers = (framework_of(navigator, each) for each in around if not uses.name.startswith("_"))
    if reader := next(filter(None, readers), None):
        yield site, f"{reader} reads the names in this class, and may store, send or expect them as text."
    value = assignment.child_by_field_name("right")
    types = navigator.types(source, value) if value and value.type == "call" else []
    lineage = (base for each in types if name_of(each.node) for base in (each, *navigator.supertypes(*each)))
    if any("def __set_name__" in text_of(each.node) for each in lineage if not each.external):
        yield site, "Its value is told the name, through __set_name__."


def _handed_over(uses: UntypedUses, reflection: Reflection) -> Doubts:
    target = uses.target
    modules = [Site(source, source.root) for source, _ in target.definitions] if target.is_global else []
    is_variable = not uses.is_definition and all(scopes.role_of(node) == "variable" for _, node in target.definitions)
    read = re.compile(rf"""(?<!self)\.{uses.name}\b|attr\(\w+, *["']{uses.name}["']""")
    for each in handovers(uses, reflection.holders if uses.is_field else [*target.classes, *modules]):
        is_returned = any(above.type == "return_statement" for above in ancestors(each.site.node))
        if (
            uses.is_duck_typed
            or uses.is_field
            or (each.is_whole and (is_variable or modules))
            or (uses.is_stored and is_returned and _NAMED_BY_ARGUMENT.fullmatch(each.taker))
            or (_PUBLISHES.search(each.taker) and not each.is_whole)
            or each.taker == "Fire"
            or any(read.search(text_of(node.parent)) for _, node in each.definitions)
        ):
            yield each.site, f"{each.taker}, which is a library's, is given this and may read the name."


def _read_by_schema(uses: UntypedUses) -> Doubts:
    if uses.target.classes and any(_READS_ATTRIBUTES.search(source.data) for source in uses.sources):
        for source, node in (site for symbol in uses.others for site in symbol.definitions):
            owner = Site(source, scopes.scope_of(node))
            is_field = scopes.is_field(node, "left", "assignment") and owner.node.type == "class_definition"
            if is_field and framework_of(uses.resolution.navigator, owner):
                yield Site(source, node), "This field may be filled from the attribute of the same name."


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
    for source, node in (each for each in (site, *navigator.supertypes(*site)) if not each.external):
        if found := _NAME_AS_VALUE.search(source.data, *node.byte_range):
            use = source.root.descendant_for_byte_range(*found.span()) or node
            yield Site(source, use), "This makes data of the class's name."


def _enum_doubts(uses: UntypedUses, owner: Site, assignment: "Node") -> Doubts:
    """A member of an enum carries its name as text."""
    bases = {name_of(base.node) for base in uses.resolution.navigator.supertypes(*owner)}
    if "Enum" not in bases:
        return
    if "auto()" in text_of(assignment) and bases & {"StrEnum", "str"}:
        yield Site(owner.source, assignment), "Its value is made from its name."
    enum = name_of(owner.node).encode()
    for source in (each for each in uses.sources if each.mentions(name_of(owner.node))):
        if re.search(rb"\bMapped\[.*\b%b\b|\btable *= *True" % enum, source.data):
            for use in source.names(name_of(owner.node))[-1:]:
                yield Site(source, use), "A database may store a member of the enum by its name."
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

"""A member's name is also data: it is in the JSON of its object and among its keys, where a library can read it."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from codeplane.git.program import Git
from codeplane.index.grammars import text_of
from codeplane.index.python.source import ancestors
from codeplane.index.scan import grep
from codeplane.projects import Projects
from codeplane.refactor.plan import Plan
from codeplane.refactor.previews import mentions
from codeplane.refactor.typescript import syntax
from codeplane.refactor.typescript.service import Place, Script, Service

if TYPE_CHECKING:
    from tree_sitter import Node

_CONTAINERS = (
    *("arguments", "array", "object", "spread_element"),
    *("parenthesized_expression", "await_expression", "non_null_expression"),
)
# JavaScript's own functions that take options or data, and a library's types that carry data in or out.
_READS_MEMBERS = re.compile(
    r"^(Object\.assign|fetch|Request|Response|Intl\.\w+)$|\b(postMessage|addEventListener|toLocale\w+)$"
)
_HOLDS_DATA = re.compile(r"Req|Res(ponse)?$|Handler|Event|Model|Schema|Collection|Table|Client")
# Each group ends where the value starts, of which `stringify` takes the names all the way down.
_DATA = (
    r"(?P<deep>JSON\.stringify\(|\.json\((?!\)))"
    r"|(?P<keys>(?:Object\.(?:keys|entries)|ownKeys|getOwnPropertyNames|URLSearchParams)\(|\bfor \(\w+ \w+ in )"
    r"|JSON\.parse\(|\.json(?:<[^(]*>)?\(\)"
)


def flag_data(git: Git, service: Service, plan: Plan, field: Place) -> None:
    owner = syntax.owner_of(field.node)
    if not syntax.is_member(field.node) or text_of(field.node).startswith("#"):
        return
    holders = _holders(git, service, text_of(owner.child_by_field_name("name")) if owner else "")
    is_method = syntax.is_callable(field.node)
    for script in [each for each in service.scripts.values() if not syntax.is_test(each.path)]:
        for node in _descendants(script.root):
            if reason := _exposure(service, script, node, field, holders[:1] if is_method else holders):
                plan.flag(script, node.start_byte, reason)
    if is_method:
        return
    related = re.compile(rf"\b({'|'.join(map(re.escape, [text_of(field.node), *holders]))})\b")
    projects = Projects(git.workspace)
    paths = {
        hit.path for hit in grep(git, _DATA, ["-P"]) if syntax.is_script(hit.path) and not syntax.is_test(hit.path)
    }
    for script in filter(None, (service.load(path) for path in sorted(paths) if not projects.is_installed(path))):
        for found in re.finditer(_DATA.encode(), script.data):
            node = script.root.descendant_for_byte_range(found.start(), found.start() + 1) or script.root
            if node.type == "comment":
                continue
            types = _types_at(service, script, found.end()) if found.lastgroup else []
            if types:
                is_ours = not set(types).isdisjoint(holders if found["deep"] else holders[:1])
            else:
                code = text_of(_function_around(node))
                # A function that writes out whatever it is given may be given this.
                takes_anything = found["deep"] and re.search(r": (any|unknown|object)\b|<T\b", code.partition("{")[0])
                is_named = related.search(code) if not found["keys"] else text_of(field.node) in code
                is_ours = bool(is_named or takes_anything)
            if is_ours:
                plan.flag(script, found.start(), "This may read or write the field's name as data.")


def _exposure(service: Service, script: Script, node: "Node", field: Place, holders: list[str]) -> str | None:
    """How this expression lets the member be reached without its name being written."""

    def holds(value: "Node", types: list[str] = holders) -> bool:
        return any(not set(_types_of(service, script, each)).isdisjoint(types) for each in _values(value))

    def names_holder(annotation: "Node | None") -> bool:
        return not set(re.findall(r"[\w$]+", text_of(annotation))).isdisjoint(holders)

    def is_a_librarys(value: "Node | None") -> bool:
        return any(service.is_a_librarys(Place(script, each.byte_range)) for each in _chain(value))

    given = node.child_by_field_name("arguments")
    if node.type == "subscript_expression":
        index = node.child_by_field_name("index")
        is_computed = index and index.type not in ("string", "number") and not text_of(index).startswith("Symbol.")
        if is_computed and holds(node.children[0], holders[:1]) and not _is_list(node):
            return "This reaches members by names that are not in the code."
    elif node.type in ("call_expression", "new_expression") and given:
        callee = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        if _READS_MEMBERS.search(text_of(callee)) and holds(given, holders[:1]):
            return "This reads members by their names, and the types allow it to miss one."
        if is_a_librarys(callee) and (
            names_holder(node.child_by_field_name("type_arguments"))
            or (script is field.script and field.node in _keys(given))
            or holds(given)
        ):
            return "A library is given this, and may read the name."
    elif node.type in ("as_expression", "variable_declarator") and not syntax.is_callable(field.node):
        annotation = node.children[-1] if node.type == "as_expression" else node.child_by_field_name("type")
        if names_holder(annotation) and is_a_librarys(node.child_by_field_name("value") or node.children[0]):
            return "This object comes from a library, which keeps the old name."
    elif node.type == "generic_type" and _HOLDS_DATA.search(text_of(node.children[0])):
        if names_holder(node.child_by_field_name("type_arguments")) and service.is_a_librarys(
            Place(script, node.children[0].byte_range)
        ):
            return "A library fills or writes out this type by its names."
    elif node.type == "spread_element" and node.parent and node.parent.type == "jsx_expression" and holds(node):
        return "This passes members on by their names."
    return None


def _is_list(subscript: "Node") -> bool:
    """The type of `carts` in `carts[i]` is given as that of its items."""
    return bool(
        re.fullmatch(r"[ijn]|\w*(?i:index|idx)|.*(\.length|[-+] *\d+|\+\+|--)", text_of(subscript.children[-2]))
    )


def _descendants(node: "Node") -> Iterator["Node"]:
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += node.named_children


def _values(node: "Node") -> Iterator["Node"]:
    """The parts of an expression whose types say what it holds."""
    if node.type in ("as_expression", "satisfies_expression"):
        yield from _values(node.children[0])
    elif node.type == "pair":
        yield from _values(node.children[-1])
    elif node.type in _CONTAINERS:
        yield from (value for child in node.named_children for value in _values(child))
    else:
        yield node


def _keys(node: "Node") -> Iterator["Node"]:
    """Those of the object literals in an argument, however deep."""
    if node.type in ("pair", "method_definition"):
        yield from filter(None, [node.child_by_field_name("key"), node.child_by_field_name("name")])
    for child in node.named_children if node.type in (*_CONTAINERS, "pair") else ():
        yield from _keys(child)


def _chain(value: "Node | None") -> Iterator["Node"]:
    """The names in `(await client.get(url)).body`, but not those of its arguments."""
    while value:
        if name := value if value.type == "identifier" else value.child_by_field_name("property"):
            yield name
        is_link = value.type in (*_CONTAINERS[3:], "member_expression", "call_expression", "as_expression")
        value = value.named_children[0] if is_link and value.named_children else None


def _holders(git: Git, service: Service, owner: str) -> list[str]:
    """The field's type, and then each type that is made from it or holds it."""
    names = [owner] if owner.isidentifier() else []
    for name in names:  # The list grows as it is read.
        paths = {
            hit.path for hit in mentions(git, [name]) if syntax.is_script(hit.path) and not syntax.is_test(hit.path)
        }
        for script in filter(None, map(service.load, sorted(paths))):
            for node in script.names(name):
                above = (
                    each
                    for each in ancestors(node)
                    if each.type in (*syntax.OWNERS, *syntax.FUNCTIONS, *syntax.METHODS, "function_type")
                )
                holder = next(above, None)
                found = text_of(holder.child_by_field_name("name")) if holder and holder.type in syntax.OWNERS else ""
                if found and found not in names:
                    names.append(found)
    return names


def _types_at(service: Service, script: Script, offset: int) -> list[str]:
    """The names of the repository's types for the value that starts here. Empty if there are none."""
    offset += len(script.data[offset:]) - len(script.data[offset:].lstrip())
    value = script.root.descendant_for_byte_range(offset, offset + 1) or script.root
    while value.parent and value.parent.start_byte == offset and value.parent.type.endswith("_expression"):
        value = value.parent
    return _types_of(service, script, value)


def _types_of(service: Service, script: Script, value: "Node") -> list[str]:
    if value.type == "this":
        owner = next((each for each in ancestors(value) if each.type in syntax.OWNERS), None)
        return [text_of(owner.child_by_field_name("name"))] if owner else []
    if value.type == "new_expression":
        return [text_of(value.child_by_field_name("constructor"))]
    callee = value.child_by_field_name("function") or value
    name = callee.child_by_field_name("property") or callee
    found = service.definitions(Place(script, name.byte_range), "typeDefinition") if "identifier" in name.type else []
    # The answer is a type's name or its body. A type parameter, `Record` or `Array` says nothing of the members.
    declared = (
        syntax.owner_of(each.node)
        if each.script and each.node.parent and each.node.parent.type != "type_parameter"
        else None
        for each in found
    )
    return [text_of(each.child_by_field_name("name")) for each in declared if each]


def _function_around(node: "Node") -> "Node":
    """The outermost function, or else the statement of the file, that holds a node."""
    above = [each for each in (node, *ancestors(node)) if each.parent] or [node]
    return next((each for each in reversed(above) if each.type in syntax.FUNCTIONS), above[-1])

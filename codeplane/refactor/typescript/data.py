"""A field's name is also data: it is in the JSON of its object, and among its keys."""

import re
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

# Each group ends where the value starts, of which `stringify` takes the names all the way down.
_DATA = (
    r"(?P<deep>JSON\.stringify\(|\.json\((?!\)))"
    r"|(?P<keys>(?:Object\.(?:keys|entries)|ownKeys|getOwnPropertyNames|URLSearchParams)\(|\bfor \(\w+ \w+ in )"
    r"|JSON\.parse\(|\.json(?:<[^(]*>)?\(\)"
)


def flag_data(git: Git, service: Service, plan: Plan, field: Place) -> None:
    owner = syntax.owner_of(field.node)
    if not syntax.is_member(field.node) or syntax.is_callable(field.node) or text_of(field.node).startswith("#"):
        return
    holders = _holders(git, service, text_of(owner.child_by_field_name("name")) if owner else "")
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
    if value.type == "this":
        owner = next((each for each in ancestors(value) if each.type in syntax.OWNERS), None)
        return [text_of(owner.child_by_field_name("name"))] if owner else []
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

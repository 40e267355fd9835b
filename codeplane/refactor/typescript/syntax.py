"""What a name in a script declares, and where it can be seen."""

import re
from typing import TYPE_CHECKING

from codeplane.index.grammars import language_of, text_of
from codeplane.index.python.scopes import is_field
from codeplane.index.python.source import ancestors

if TYPE_CHECKING:
    from tree_sitter import Node

OWNERS = (
    "class_declaration",
    "abstract_class_declaration",
    "class",
    "interface_declaration",
    "type_alias_declaration",
    "enum_declaration",
)
METHODS = ("method_definition", "method_signature", "abstract_method_signature")
FUNCTIONS = (
    "function_declaration",
    "generator_function_declaration",
    "function_expression",
    "arrow_function",
    "method_definition",
    "function_signature",
)
_NAMED = (
    *OWNERS,
    *METHODS,
    *FUNCTIONS,
    "variable_declarator",
    "public_field_definition",
    "property_signature",
    "enum_assignment",
    "internal_module",
)
_PARAMETERS = ("required_parameter", "optional_parameter")


def is_script(path: str) -> bool:
    return language_of(path) in ("JavaScript", "TypeScript")


def is_test(path: str) -> bool:
    return bool(re.search(r"(^|/)(tests?|__tests__)/|\.(test|spec)\.", path))


def is_callable(name: "Node") -> bool:
    declaration = name.parent or name
    value = declaration.child_by_field_name("value") or declaration.child_by_field_name("type")
    is_function = re.match(r":? *(async )?(function\b|(<.*>)?\(.*\).*=>)", text_of(value), re.DOTALL)
    return declaration.type in (*METHODS, *FUNCTIONS) or bool(is_function)


def is_optional(name: "Node") -> bool:
    return text_of(name.next_sibling) == "?"


def is_declaration(name: "Node") -> bool:
    """A parameter is not counted, since it is named by its line."""
    return (
        is_field(name, "name", *_NAMED)
        or is_field(name, "property", "field_definition")
        or is_field(name, "key", "pair")
        or is_member_parameter(name)
        or (name.parent is not None and name.parent.type == "enum_body")
    )


def is_member(name: "Node") -> bool:
    return name.type.endswith("property_identifier") or is_member_parameter(name)


def is_member_parameter(name: "Node") -> bool:
    """As in `constructor(readonly size: number)`."""
    modifiers = name.parent.children if name.parent and is_field(name, "pattern", *_PARAMETERS) else []
    return any(each.type in ("accessibility_modifier", "readonly") for each in modifiers)


def qualified(name: "Node") -> list[str]:
    holders = (node.child_by_field_name("name") for node in ancestors(name) if node.type in _NAMED)
    names = [text_of(each) for each in holders if each and each != name]
    return [*reversed(names[is_member_parameter(name) :]), text_of(name)]


def owner_of(name: "Node") -> "Node | None":
    return next((node for node in ancestors(name) if node.type in (*OWNERS, "variable_declarator")), None)


def scope_of(name: "Node") -> "Node":
    """The function, or the file, outside which a variable can't be seen."""
    around = (node for node in ancestors(name) if node.child_by_field_name("name") != name)
    return next((node for node in around if node.type in FUNCTIONS or node.parent is None), name)


def is_plain_specifier(name: "Node") -> bool:
    """As in `import { name }` or `export { name }`, with no `as`."""
    parent = name.parent
    return parent is not None and parent.type.endswith("port_specifier") and parent.child_by_field_name("alias") is None

"""Code that reaches attributes without spelling them: `getattr(cart, name)`, `asdict(cart)`, `locals()`.

If the object may be the symbol's owner, the rename is unproven. Only its type can show that it is another.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from codeplane.index.grammars import PYTHON, matches, text_of
from codeplane.index.python import scopes
from codeplane.index.python.navigation import Site, base_names, classes_in
from codeplane.index.python.source import Source, ancestors
from codeplane.projects import is_test_code
from codeplane.refactor.origins import (
    arguments_of,
    call_given,
    decorators,
    last_name,
    name_of,
    origin_of,
    parameter_names,
)
from codeplane.refactor.untyped import UntypedUses

if TYPE_CHECKING:
    from tree_sitter import Node

# One attribute by a computed name; every name; what an instance stores; a record's fields; what a serializer takes.
Kind = Literal["one", "names", "stored", "fields", "serialized"]
Owner = Literal["ours", "other", "unknown"]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("getattr", "setattr", "hasattr", "delattr", "getattr_static", "__setattr__"), "one"),
    **dict.fromkeys(("__getattribute__", "attrgetter", "methodcaller"), "one"),
    **dict.fromkeys(("dir", "getmembers", "globals"), "names"),
    **dict.fromkeys(("vars", "__dict__", "parse_args", "parse_known_args"), "stored"),
    **dict.fromkeys(("asdict", "fields", "fields_dict", "_asdict", "_fields", "__dataclass_fields__"), "fields"),
    **dict.fromkeys(("__annotations__", "get_type_hints", "get_annotations", "__attrs_attrs__"), "fields"),
    **dict.fromkeys(
        ("dump", "dumps", "dump_all", "jsonify", "jsonable_encoder", "DataFrame", "TypeAdapter"), "serialized"
    ),
    **dict.fromkeys(("structure", "unstructure", "from_dict", "class_schema", "packb", "to_json"), "serialized"),
}
_WORDS = re.compile(rb"\b(?:%b)\b" % "|".join(_KINDS).encode())
_FOLLOWED_CALLS = 2


class Access(NamedTuple):
    source: Source
    node: "Node"
    kind: Kind
    receiver: "Node | None"
    # The expression that gives the name, where one attribute is reached.
    name: "Node | None" = None


class Reflection:
    def __init__(self, uses: UntypedUses) -> None:
        self._uses, self._target = uses, uses.target
        self._navigator = uses.resolution.navigator

    @cached_property
    def accesses(self) -> list[tuple[Access, Owner]]:
        """Those that may reach the symbol, each with whether its object is known to be the symbol's owner."""
        found = [each for source in self._uses.sources for each in _accesses(source) if self._could_give(each)]
        self._navigator.open(*{each.source for each in found})
        judged = ((each, self._owner_of(each)) for each in found)
        return [(each, owner) for each, owner in judged if owner != "other"]

    def unproven(self) -> Iterator[Access]:
        """Those that need no string in the repository to reach the symbol: its name may come from, or go, outside."""
        is_private = self._uses.name.startswith("_")
        for access, owner in self.accesses:
            if access.kind == "one":
                is_within_reach = not is_private or re.match(r"""f?["']_""", text_of(access.name))
                if owner == "ours" and is_within_reach and self._takes_any_name(access):
                    yield access
            elif owner == "ours" or (self._uses.is_stored and not is_private and not is_test_code(access.source.path)):
                yield access

    @cached_property
    def holders(self) -> list[Site]:
        """The symbol's classes, and those with a field of such a type, which are written out along with it."""
        found = list(self._target.classes)
        for held in found:  # The list grows as it is read.
            field = re.compile(rf"^\s*\w+\s*:[^=\n]*\b{name_of(held.node)}\b[^,\n]*$", re.MULTILINE)
            sources = (source for source in self._uses.sources if source.mentions(name_of(held.node)))
            classes = (Site(source, node) for source in sources for node in classes_in(source))
            found += [site for site in classes if site not in found and field.search(text_of(site.node))]
        return found

    def _could_give(self, access: Access) -> bool:
        if access.name is not None:
            return _could_spell(access.source, access.name, self._uses.name)
        if access.kind in ("one", "names") or not self._target.classes:
            return access.kind in ("one", "names", "stored")
        if access.kind == "stored" and re.match(r"cls$|type\(|[A-Z]|.*__class__$", text_of(access.receiver)):
            return True  # A class's own dictionary holds its methods too.
        return self._uses.is_stored and (access.kind != "fields" or self._uses.is_field)

    def _takes_any_name(self, access: Access) -> bool:
        """A name from a list in the code is found as a string. A method is only worth reaching to call it."""
        function = text_of(scopes.scope_of(access.node))
        name = re.escape(text_of(access.name))
        if re.search(rf"\bfor {name} in (?:[(\[{{]\s*[\"']|[\w.]*\b(?:[A-Z_]+|__\w+__)\b)", function):
            return False
        if self._uses.is_stored or not self._target.classes:
            return True
        around = access.node.parent
        kept = text_of(around.children[0]) if around and around.type in ("assignment", "named_expression") else None
        is_used = around is not None and around.type in ("call", "return_statement")
        return is_used or bool(kept and re.search(rf"\b{re.escape(kept)}\(|return {re.escape(kept)}\b", function))

    def _owner_of(self, access: Access) -> Owner:
        if text_of(access.node).startswith("globals(") or text_of(access.receiver) in (
            "sys.modules[__name__]",
            "globals()",
        ):
            return "ours" if (access.source.module, ()) in self._target.namespaces else "other"
        is_module = re.fullmatch(r"sys\.modules\[[^]]*\]", text_of(access.receiver))
        if (is_module and self._target.classes) or (
            last_name(access.node) == "getmembers" and self._is_filtered_out(access)
        ):
            return "other"
        owner = self._judge(access.source, access.receiver, access.kind, _FOLLOWED_CALLS)
        # Most of what is serialized is plain data, and most of what a parser fills is argparse's own.
        is_mostly_other = access.kind == "serialized" or last_name(access.node).startswith("parse_")
        return "other" if is_mostly_other and owner == "unknown" else owner

    def _is_filtered_out(self, access: Access) -> bool:
        """Whether `getmembers` only takes instances of a library's class, which no plain function or class is."""
        defined = [node.parent for _, node in self._target.definitions if node.parent]
        if not self._uses.is_definition or any(map(decorators, defined)):
            return False
        tests = [
            text_of(site.node.parent)
            for predicate in arguments_of(access.node)[1:]
            for site in origin_of(self._navigator, access.source, predicate)[1]
            if not site.external
        ]
        takes_any = re.compile(r"(?i)class|function|method|callable|routine|meta|\btype\)|attr\(|\bnot\b|\bor\b")
        return bool(tests) and all(
            re.search(r"isinstance\(|type\(", each) and not takes_any.search(each) for each in tests
        )

    def _judge(self, source: Source, value: "Node | None", kind: Kind, depth: int) -> Owner:
        if value is None:
            return "unknown"
        if value.type == "call" and last_name(value) in ("type", "super"):
            return self._judge(source, next(iter(arguments_of(value)), None), kind, depth)
        if value.type == "attribute" and last_name(value) == "__class__":
            return self._judge(source, value.children[0], kind, depth)
        if kind == "serialized" and value.type in ("list", "tuple", "dictionary", "pair"):
            parts = {self._judge(source, each, kind, depth) for each in value.named_children}
            return "ours" if "ours" in parts else "other"
        if owner := scopes.class_of_self(value):
            return "ours" if self._is_ours(Site(source, owner), kind) else "other"
        if types := self._navigator.types(source, value):
            return "ours" if any(self._is_ours(each, kind) for each in types) else "other"
        passed = list(self._passed_as(source, value)) if depth and kind != "serialized" else []
        owners = {self._judge(*each, kind, depth - 1) for each in passed}
        return "ours" if "ours" in owners else "other" if owners == {"other"} else "unknown"

    def _is_ours(self, type_: Site, kind: Kind) -> bool:
        if type_.node.type == "module":
            return (type_.source.module, ()) in self._target.namespaces
        ours = self.holders if kind in ("fields", "serialized") else self._target.classes
        supertypes = self._navigator.supertypes
        if type_.external:
            return False
        is_base = "Protocol" in base_names(type_.node) or any(type_ in supertypes(*each) for each in ours)
        return bool(ours) and (is_base or any(each in ours for each in (type_, *supertypes(*type_))))

    def _passed_as(self, source: Source, value: "Node") -> Iterator[tuple[Source, "Node | None"]]:
        """For a parameter, what each use of its function gives it. None stands for a use that doesn't say."""
        function = scopes.scope_of(value)
        names = parameter_names(function) if function.type == "function_definition" else []
        if text_of(value) not in names:
            return
        place = names.index(text_of(value)) - (names[0] in ("self", "cls"))
        for each in self._uses.sources:
            for node in each.names(name_of(function)):
                if not scopes.is_binding(node):
                    callee = node.parent if scopes.role_of(node) == "attribute" and node.parent else node
                    given = arguments_of(callee.parent) if callee.parent else []
                    yield each, given[place] if len(given) > place else None


def _accesses(source: Source) -> Iterator[Access]:
    for found in _WORDS.finditer(source.data):
        name = source.root.descendant_for_byte_range(*found.span())
        if name is None or name.type != "identifier" or scopes.role_of(name) not in ("variable", "attribute"):
            continue
        word, owner = text_of(name), scopes.receiver_of(name)
        node = name.parent if owner and name.parent else name
        call = node.parent if scopes.is_field(node, "function", "call") else None
        given, kind = arguments_of(call) if call else [], _KINDS[word]
        if word in ("attrgetter", "methodcaller"):
            yield from (
                Access(source, call or node, kind, None, each) for each in given[: 1 if "call" in word else None]
            )
        elif kind == "one" and call:
            operands = [owner, *given] if owner and word.startswith("__") and text_of(owner) != "object" else given
            # `monkeypatch.setattr("shop.cart.total", value)` takes a path, which is found as a string.
            if len(operands) > 1 and operands[0].type != "string" and not _is_forwarding(call, operands[1]):
                yield Access(source, call, kind, operands[0], operands[1])
        elif word.startswith("parse_"):
            namespaces = (
                each for place, each in enumerate(given) if place == 1 or text_of(each).startswith("namespace")
            )
            yield from (Access(source, node, kind, each.child_by_field_name("value") or each) for each in namespaces)
        elif word.startswith("_"):
            yield from _narrowed(Access(source, call or node, kind, owner))
        elif call and word == "globals":
            yield from _narrowed(Access(source, call, kind, None))
        elif call and (word != "fields" or text_of(owner) in ("", "dataclasses", "attr", "attrs")):
            for each in given if kind == "serialized" else given[:1]:
                yield from _narrowed(
                    Access(
                        source,
                        call,
                        kind,
                        each.child_by_field_name("value") if each.type == "keyword_argument" else each,
                    )
                )
        elif word in ("vars", "asdict") and call_given(node) and not scopes.Bindings(source, word).resolve(name).parent:
            yield Access(source, node, kind, None)  # As in `json.dumps(cart, default=vars)`.


def _narrowed(access: Access) -> Iterator[Access]:
    """`vars(cart)[name]` reaches one attribute, and comparing or copying whole dictionaries depends on none."""
    above = access.node.parent
    if access.kind == "serialized" or above is None:
        yield access
    elif scopes.is_field(access.node, "value", "subscript"):
        yield access._replace(node=above, kind="one", name=above.child_by_field_name("subscript"))
    elif above.type == "attribute" and last_name(above) in ("get", "pop", "setdefault") and above.parent:
        yield from (
            access._replace(node=above.parent, kind="one", name=each) for each in arguments_of(above.parent)[:1]
        )
    else:
        statement = next((node for node in ancestors(access.node) if node.type.endswith("_statement")), above)
        if len(re.findall(r"__dict__|\bvars\(", text_of(statement))) != 2:
            yield access


def _is_forwarding(call: "Node", name: "Node") -> bool:
    """Whether a `__getattr__` or the like only passes on the name that it was given."""
    function = scopes.scope_of(call)
    is_method = scopes.scope_of(function).type == "class_definition"
    is_hook = is_method and bool(re.fullmatch(r"__(get|set|del)attr(ibute)?__", name_of(function)))
    return is_hook and text_of(name) in parameter_names(function) and f"{text_of(name)} = " not in text_of(function)


def _could_spell(source: Source, expression: "Node", name: str) -> bool:
    """False for a string that is renamed already, and for one whose fixed parts the name doesn't have."""
    if expression.type == "identifier":
        bindings = scopes.Bindings(source, text_of(expression))
        bound = [node for node in bindings.nodes if scopes.scope_of(node) == bindings.resolve(expression)]
        value = bound[0].parent.child_by_field_name("right") if len(bound) == 1 and bound[0].parent else None
        if value is None or not scopes.is_field(bound[0], "left", "assignment"):
            return True
        if value.type == "string" and "{" not in text_of(value):
            return name in text_of(value).strip("\"'").split(".")
        expression = value
    if expression.type == "string" and not matches(PYTHON, "(interpolation) @it", expression):
        is_renamed = any(each.byte_range in source.edits for each in expression.children)
        return not is_renamed and name in text_of(expression).strip("\"'").split(".")
    start = re.match(r"""\(?f?["'](\w+)(?:["']\s*\+|%s|\{)""", text_of(expression))
    end = re.search(r"""(?:\+\s*["']|\})(\w+)["']$""", text_of(expression))
    return name.startswith(start[1] if start else "") and name.endswith(end[1] if end else "")

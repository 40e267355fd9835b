"""How a parameter or a field may be passed by a name that no call spells out.

Every use of its function is followed. The rename is safe if each is a plain call, whose keywords are in plain sight.
"""

import re
from typing import TYPE_CHECKING

from codeplane.index.grammars import PYTHON, matches, text_of
from codeplane.index.python import scopes
from codeplane.index.python.navigation import Site, base_names, classes_in
from codeplane.index.python.resolution import Resolution, member_names
from codeplane.index.python.source import Source, ancestors
from codeplane.projects import is_test_code
from codeplane.refactor.handovers import handovers
from codeplane.refactor.origins import (
    arguments_of,
    call_given,
    decorators,
    foreign_bases,
    last_name,
    name_of,
    origin_of,
    parameter_names,
)
from codeplane.refactor.untyped import UntypedUses

if TYPE_CHECKING:
    from tree_sitter import Node

_CONSTRUCTORS = ("__init__", "__new__")
# These take the keywords of another function.
_RELAYS = ("partial", "partialmethod")
# Given a function or a class, these never call it.
_INSPECTORS = ("isinstance", "issubclass", "super", "cast", "raises", "warns", "TypeVar", "assertRaises", "callable")
_CONTAINER_METHODS = ("append", "add", "get", "setdefault", "update", "insert", "extend", "sub", "subn", "sort")
_OF_A_MOCK = re.compile(r"assert_\w+_(with|calls?)$|(call|await)_args|mock_calls$|side_effect$")
_READS_SIGNATURES = re.compile(rb"\bsignature\(|\bget\w*argspec\(|\bco_varnames\b|\bgetcallargs\(")


class KeywordRoutes:
    def __init__(self, uses: UntypedUses) -> None:
        self._uses, self._navigator = uses, uses.resolution.navigator
        self._resolutions: dict[str, Resolution] = {}
        self._followed: set[Site] = set()
        # The names of the functions and classes through which a keyword may reach the symbol.
        self._carriers = set(_RELAYS)
        # Where a name from anywhere, even from outside the repository, may be passed.
        self.unproven: list[tuple[Site, str]] = []
        # Whose text could be passed as a name: that of every file, of every test, or of some files.
        self._open_to_all = self._open_to_tests = False
        self._open_to: set[str] = set()
        # Whether a test puts something else in the function's place.
        self.is_patched = False
        self._escapes: list[Site] = []
        for source, node in uses.target.definitions:
            owner = Site(source, scopes.scope_of(node))
            if uses.is_field and owner.node.type == "class_definition":
                self._follow(owner)
            elif scopes.is_parameter(node) and _takes_by_name(owner.node, uses.name):
                self._check_definition(owner)
                self._follow(owner)
        if any(not is_test_code(site.source.path) for site in self._escapes):
            self._open_to_all = True
            self._check_computed_calls()
        self._open_to_tests |= bool(self._escapes)

    def is_open_to(self, path: str) -> bool:
        """Whether the name, spelt as data in this file, could be passed."""
        return self._open_to_all or path in self._open_to or (self._open_to_tests and is_test_code(path))

    def may_take(self, keyword: Site) -> bool:
        """Whether a keyword that leads to no parameter may end up at the symbol."""
        call = call_given(keyword.node)
        return self.is_open_to(keyword.source.path) or call is None or last_name(call) in self._carriers

    def _check_definition(self, site: Site) -> None:
        source, function = site
        name, owner = name_of(function), scopes.scope_of(function)
        is_fixture = any(last_name(each) == "fixture" for each in decorators(function))
        if name.startswith("pytest_") or (is_test_code(source.path) and (name.startswith("test") or is_fixture)):
            if all(scopes.is_parameter(node) for _, node in self._uses.target.definitions):
                self.unproven.append((site, "pytest fills this function's parameters by their names."))
            return
        if owner.type == "class_definition":
            bases, unknown = foreign_bases(self._navigator, Site(source, owner))
            for base in bases:
                if name in member_names([base]) and re.search(rf"\b{self._uses.name}\b", text_of(base.node)):
                    self.unproven.append((site, f"{name_of(base.node)}, a library's base class, may pass it by name."))
            if unknown:
                self.unproven.append((site, f"The base class {unknown[0]} is not installed, and may pass it by name."))

    def _follow(self, site: Site) -> None:
        """Go through the uses of a function or a class that takes the keyword."""
        source, definition = site
        if site in self._followed:
            return
        self._followed.add(site)
        for decorator in decorators(definition):
            self._check_decorator(Site(source, decorator))
        name, owner = name_of(definition), Site(source, scopes.scope_of(definition))
        if name in _CONSTRUCTORS and owner.node.type == "class_definition":
            self._follow(owner)
        elif definition.type == "lambda" or name == "__call__":
            self._escapes.append(site)
            for given in handovers(self._uses, [owner]) if name else ():
                self.unproven.append((given.site, f"{given.taker} is given the object, and may pass values by name."))
        elif not name.endswith("__"):
            self._carriers.add(name)
            uses = self._uses_of(site)
            for each in uses:
                self._check_use(each)
            # What nothing here calls, or what a string names, is called by code that can't be seen.
            if not any(not is_test_code(each.source.path) for each in uses) and self._has_library_base(owner):
                self._escapes.append(site)
            named = re.compile(rb"""["'.:]%b["']""" % re.escape(name.encode()))
            is_passed_by_name = any(scopes.role_of(each.node) == "keyword" for each in self._uses.target.sites)
            for other in (each for each in self._uses.sources if _names_in_a_string(each, named)):
                if not is_test_code(other.path):
                    self._escapes.append(site)
                elif is_passed_by_name or re.search(rb"getattr\(", other.data):
                    self.is_patched = True  # A mock may be asked which keywords it got.
                    self._open_to.add(other.path)
        if definition.type == "class_definition":
            self._follow_class(site)

    def _follow_class(self, site: Site) -> None:
        self._carriers.update(("cls", "__class__", "type", "replace", "evolve", "_replace", *_CONSTRUCTORS))
        for _, captures in matches(PYTHON, "(call) @call", site.node):
            call = captures["call"][0]
            if re.fullmatch(r"cls|type\(self\)|self\.__class__", text_of(call.children[0])):
                self._check_call(Site(site.source, call))
        for source in (each for each in self._uses.sources if each.mentions(name_of(site.node))):
            self._check_copies(source, site)
            for child in (node for node in classes_in(source) if name_of(site.node) in base_names(node)):
                self._follow(Site(source, child))
                for _, captures in matches(PYTHON, "(call) @call", child):
                    if last_name(call := captures["call"][0]) in _CONSTRUCTORS:
                        self._check_call(Site(source, call))
        # A base's class method, such as `from_dict`, makes instances of this class too.
        for base in (each for each in self._navigator.supertypes(*site) if not each.external):
            for _, captures in matches(
                PYTHON, '(call function: (identifier) @name (#eq? @name "cls")) @call', base.node
            ):
                self._check_call(Site(base.source, captures["call"][0]))

    def _check_copies(self, source: Source, owner: Site) -> None:
        """An instance leads to its class, as in `replace(cart, **changes)` or `type(cart)(**values)`."""
        for _, captures in matches(PYTHON, "(call arguments: (argument_list (dictionary_splat))) @call", source.root):
            call = captures["call"][0]
            callee, name = call.children[0], last_name(call)
            if name == "type" and callee.type == "call":
                instance = next(iter(arguments_of(callee)), callee)
            elif name in ("replace", "evolve") and self._uses.is_field:
                instance = arguments_of(call)[0]
            elif name in ("_replace", "__class__"):
                instance = callee.children[0] if callee.children else callee
            else:
                continue
            types = self._navigator.types(source, instance)
            if not types or owner in types:
                self._check_call(Site(source, call))

    def _has_library_base(self, owner: Site) -> bool:
        return owner.node.type == "class_definition" and any(foreign_bases(self._navigator, owner))

    def _uses_of(self, site: Site) -> list[Site]:
        """The expressions that stand, or may stand, for a function or a class."""
        name = site.node.child_by_field_name("name")
        assert name
        if text_of(name) not in self._resolutions:
            self._resolutions[text_of(name)] = Resolution(self._navigator, text_of(name))
        resolution = self._resolutions[text_of(name)]
        symbol = resolution.symbol_at(Site(site.source, name))
        unknown = (each for other in resolution.symbols if not other.is_resolved for each in other.sites)
        found = [*(symbol.sites if symbol else ()), *(each for each in unknown if _is_method_use(each.node))]
        return [
            Site(source, node.parent if scopes.role_of(node) == "attribute" and node.parent else node)
            for source, node in found
            if not scopes.is_binding(node) and self._uses.reaches(source.path)
        ]

    def _check_decorator(self, site: Site) -> None:
        origin, definitions = origin_of(self._navigator, *site)
        if origin == "own" and not any(self._hands_to_a_library(each) for each in definitions):
            self._escapes.append(site)
        elif origin != "standard" and last_name(site.node) not in ("setter", "register", "fixture"):
            if self._is_passed_first(site.node):
                return
            self.unproven.append((site, f"@{last_name(site.node)} may read the name, or pass a value by it."))

    def _is_passed_first(self, decorator: "Node") -> bool:
        """click's `@pass_context` and `@pass_obj` fill the first parameter by its position."""
        decorated = decorator.parent.parent if decorator.parent else None
        function = decorated.child_by_field_name("definition") if decorated else None
        return (
            function is not None
            and parameter_names(function)[:1] == [self._uses.name]
            and any(last_name(each).startswith("pass_") for each in decorators(function))
        )

    def _hands_to_a_library(self, decorator: Site) -> bool:
        calls = matches(
            PYTHON, "(call arguments: (argument_list (identifier))) @call", decorator.node.parent or decorator.node
        )
        return any(origin_of(self._navigator, decorator.source, each["call"][0])[0] == "library" for _, each in calls)

    def _check_use(self, site: Site) -> None:
        source, value = site
        above = value.parent
        declared = next((node for node in _within_statement(value) if node.type.startswith("typed_")), None)
        if re.search(r"\b(Depends|Security)\(\)", text_of(declared)):
            self.unproven.append((site, "FastAPI calls this class, and passes values by name."))
        if above is None or any(
            node.type in ("type", "except_clause", "decorator") for node in _within_statement(value)
        ):
            return
        if scopes.is_field(value, "function", "call"):
            self._check_call(Site(source, above))
        elif above.type == "attribute":
            if re.fullmatch(r"__(code|annotations|kwdefaults|signature|wrapped)__", last_name(above)):
                self.unproven.append((site, "This reads the names of the parameters."))
            elif _OF_A_MOCK.match(last_name(above)):
                self.is_patched = True
                self._open_to.add(source.path)
        elif call := call_given(value):
            self._check_handover(site, call)
        elif above.type not in ("argument_list", "raise_statement", "comparison_operator", "subscript"):
            self._escapes.append(site)

    def _check_handover(self, site: Site, call: "Node") -> None:
        callee = last_name(call)
        if callee in _INSPECTORS:
            return
        origin = "library" if callee == "get_type_hints" else origin_of(self._navigator, site.source, call)[0]
        is_method = call.children[0].type == "attribute"
        if not is_test_code(site.source.path) and (
            origin == "library" or (origin == "unknown" and is_method and callee not in _CONTAINER_METHODS)
        ):
            self.unproven.append((site, f"{callee} is given the function, and may pass values by name."))
        if any(re.match(r"k(?:wargs|wds)=(?!\{(?!.*\*\*))", text_of(each), re.DOTALL) for each in arguments_of(call)):
            self.unproven.append((site, "These keywords are not written out, and may hold the name."))
        self._check_call(Site(site.source, call))
        self._escapes.append(site)

    def _check_call(self, site: Site) -> None:
        source, call = site
        given = arguments_of(call)
        if any(text_of(each.child_by_field_name("name")) == self._uses.name for each in given):
            return  # A mapping can't hold the name too.
        for mapping in (each.named_children[0] for each in given if each.type == "dictionary_splat"):
            if forwarder := _forwarder_of(mapping):
                self._follow(Site(source, forwarder))
                if re.search(rf"""["']{self._uses.name}["']|\.update\(""", text_of(forwarder)):
                    self._open_to.add(source.path)
            elif _is_written_out(source, mapping):
                self._open_to.add(source.path)
            elif is_test_code(source.path):
                self._open_to_tests = True
            else:
                self._open_to_all = True
                self.unproven.append((site, "The mapping after ** is not written out, and may hold the name."))

    def _check_computed_calls(self) -> None:
        """A function that is kept in a variable or a table may be the one that any such call reaches."""
        for source in (each for each in self._uses.sources if not is_test_code(each.path)):
            if found := _READS_SIGNATURES.search(source.data):
                node = source.root.descendant_for_byte_range(*found.span()) or source.root
                if self._is_held_in_code():
                    self.unproven.append((Site(source, node), "This reads the parameters of a function it is given."))
            pattern = "(call function: (_) @callee arguments: (argument_list (dictionary_splat (_) @mapping)))"
            for _, captures in matches(PYTHON, pattern, source.root) if b"**" in source.data else ():
                callee, mapping = captures["callee"][0], captures["mapping"][0]
                if _forwarder_of(mapping) or _is_written_out(source, mapping):
                    continue
                is_computed = (
                    callee.type in ("call", "subscript") or origin_of(self._navigator, source, callee)[0] == "unknown"
                )
                if is_computed and (self._is_held_in_code() or "getattr(" in text_of(scopes.scope_of(callee))):
                    self.unproven.append((Site(source, callee), "This may call the function, with names from data."))

    def _is_held_in_code(self) -> bool:
        """Whether the program itself, and not only a test or a string, holds the function as a value."""
        return any(
            not is_test_code(source.path) and not node.type.endswith("_definition") for source, node in self._escapes
        )


def _takes_by_name(function: "Node", name: str) -> bool:
    names = parameter_names(function)
    return name in names and "/" not in names[names.index(name) :]


def _is_method_use(name: "Node") -> bool:
    """Whether an attribute is called, or is a mock that is asked about its calls."""
    value = name.parent if scopes.role_of(name) == "attribute" else None
    above = value.parent if value else None
    return bool(value and above and (scopes.is_field(value, "function", "call") or _OF_A_MOCK.match(last_name(above))))


def _within_statement(node: "Node") -> list["Node"]:
    """The nodes above an expression that are still a part of it, but not a call's arguments."""
    above = []
    for each in ancestors(node):
        if each.type in ("block", "module", "argument_list"):
            break
        above.append(each)
    return above


def _names_in_a_string(source: Source, pattern: re.Pattern[bytes]) -> bool:
    found = (
        source.root.descendant_for_byte_range(each.start() + 1, each.end() - 1)
        for each in pattern.finditer(source.data)
    )
    statements = (
        next((each for each in ancestors(node) if each.type.endswith("_statement")), None) for node in found if node
    )
    return any(not text_of(each).startswith("__all__") for each in statements)


def _forwarder_of(mapping: "Node") -> "Node | None":
    """The function whose own `**kwargs` this is, unless it adds to them from elsewhere."""
    name = text_of(mapping)
    function = next((each for each in scopes.scopes_around(mapping) if f"**{name}" in parameter_names(each)), None)
    return None if function is None or _is_added_to(function, name) or f" {name} = " in text_of(function) else function


def _is_written_out(source: Source, mapping: "Node") -> bool:
    """Whether every key is in the code, where it is found as a string or a keyword."""
    if mapping.type == "identifier":
        bindings = scopes.Bindings(source, text_of(mapping))
        scope = bindings.resolve(mapping)
        bound = [node for node in bindings.nodes if scopes.scope_of(node) == scope]
        values = [
            node.parent.child_by_field_name("right") if node.parent and node.parent.type == "assignment" else None
            for node in bound
        ]
        written = all(value and value.type != "identifier" and _is_written_out(source, value) for value in values)
        return bool(values) and written and not _is_added_to(scope, text_of(mapping))
    if mapping.type == "dictionary":
        return all(
            each.type == "comment" or re.match(r"""["']\w+["']\s*:""", text_of(each)) for each in mapping.named_children
        )
    return (
        mapping.type == "call"
        and text_of(mapping.children[0]) == "dict"
        and all(each.type == "keyword_argument" for each in arguments_of(mapping))
    )


def _is_added_to(scope: "Node", name: str) -> bool:
    return bool(
        re.search(
            rf"""\b{re.escape(name)}(\.update\((?!\w+=)| *\|=|\[(?!["']\w+["']\])[^\n]*\] *=[^=])""", text_of(scope)
        )
    )

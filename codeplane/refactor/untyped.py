"""The uses whose meaning no type settles, such as `thing.total` where `thing` has no annotation.

Such a use is renamed if the symbol is the only thing that it can mean. If it may mean another, it is a problem.
"""

import re
from functools import cached_property
from typing import TYPE_CHECKING

from codeplane.git.program import Git
from codeplane.index.grammars import text_of
from codeplane.index.python import scopes
from codeplane.index.python.navigation import Site, base_names
from codeplane.index.python.resolution import Resolution, Symbol, member_names
from codeplane.index.python.source import Source, ancestors
from codeplane.projects import is_test_code
from codeplane.refactor.origins import call_given, comes_from_a_library, last_name, name_of
from codeplane.refactor.plan import Plan
from codeplane.refactor.spellings import Spelling, Spellings
from codeplane.text import listing

if TYPE_CHECKING:
    from tree_sitter import Node

# Methods that the standard library calls on whatever object it is given.
_DUCK_TYPED = {"read", "readline", "readinto", "write", "flush", "close", "fileno", "isatty", "seek", "tell", "keys"}
_DUCK_TYPED |= {"items", "send", "throw", "aclose", "filter", "format"}
_DECLARES_ATTRIBUTE = re.compile(
    r"add_(argument|option)|namedtuple|NamedTuple|make_dataclass|make_class|type|label|Column"
)
_MAKES_ATTRIBUTES = re.compile(
    rb"Namespace\(\*\*|__dict__(\.update\(| = )|def __getattr__|\b(pandas|Munch|Box|OmegaConf)\b[.(]"
)
_IMPORTS_BY_NAME = re.compile(rb"""\b(import_module|__import__|module_from_spec)\((?!["'][\w.]+["']\))""")
_MOST_LIBRARY_FILES = 300
# Two classes may well share a method's name by chance.
_SMALLEST_INTERFACE = 3


class UntypedUses:
    def __init__(self, git: Git, resolution: Resolution, target: Symbol, new_name: str, plan: Plan) -> None:
        self.resolution, self.target, self.new_name, self.plan = resolution, target, new_name, plan
        self.name = resolution.name
        self._navigator = resolution.navigator
        self._mirror = resolution.navigator.mirror
        self._projects = {self._mirror.projects.nearest(site.source.path) for site in target.sites}
        unresolved = (site for symbol in resolution.symbols if not symbol.is_resolved for site in symbol.sites)
        self._unresolved = [site for site in unresolved if self.reaches(site.source.path)]
        self._inferred: list[str] = []
        self.sources = [source for source in self._mirror.sources.values() if self.reaches(source.path)]
        self.spellings = Spellings(git, self.name, self.sources)

    def reaches(self, path: str) -> bool:
        """Whether a file belongs to a project that uses the symbol."""
        return self._mirror.projects.nearest(path) in self._projects

    @cached_property
    def takes_keyword(self) -> bool:
        """Whether a call may pass the symbol by name, as it may a parameter or a dataclass's field."""
        return self.is_field or any(scopes.is_parameter(node) for _, node in self.target.definitions)

    @property
    def is_field(self) -> bool:
        return any(_is_field(node) for _, node in self.target.definitions)

    @property
    def is_definition(self) -> bool:
        """Whether it is a function or a class, which knows its own name."""
        return any(node.parent and node.parent.type.endswith("_definition") for _, node in self.target.definitions)

    @property
    def is_stored(self) -> bool:
        """Whether it is a member that an instance's `__dict__` may hold. A method or a plain property is not."""
        owners = (node.parent for _, node in self.target.definitions if node.parent)
        return bool(self.target.classes) and any(
            each.type != "function_definition" or "cached" in "".join(scopes.decorators_of(each)) for each in owners
        )

    @property
    def is_duck_typed(self) -> bool:
        return bool(self.target.classes) and self.is_definition and self.name in _DUCK_TYPED

    @cached_property
    def is_typed_dict(self) -> bool:
        lineage = (each for site in self.target.classes for each in (site, *self._navigator.supertypes(*site)))
        return any("TypedDict" in base_names(each.node) for each in lineage)

    @property
    def unresolved_keywords(self) -> list[Site]:
        return [site for site in self._unresolved if scopes.role_of(site.node) == "keyword"]

    def join_informal_interface(self) -> None:
        """Several classes may share a method with no common base, and be called through an object of unknown type.

        If that is the only way in which the symbol is called, they can only be renamed together.
        """
        family = [symbol for symbol in self.others if symbol.classes and symbol.definitions]
        calls = [site for site in self._unresolved if _is_called(site.node) and not is_test_code(site.source.path)]
        typed = (site for site in self.target.sites if site not in self.target.definitions)
        if (
            len(family) + 1 < _SMALLEST_INTERFACE
            or not calls
            or not all(map(_is_method, (self.target, *family)))
            or any(not is_test_code(site.source.path) and not _is_on_self(site.node) for site in typed)
            or self._outside_rival()
        ):
            return
        names = sorted(text_of(site.node.child_by_field_name("name")) for each in family for site in each.classes)
        self.plan.warnings.append(
            f"The call at {calls[0].source.path}:{calls[0].line} may reach any class that has {self.name}, "
            f"so it is also renamed in {listing(names)}."
        )
        for symbol in family:
            self.resolution.merge(self.target, symbol)
        self.others = [symbol for symbol in self.others if symbol not in family]

    def rename(self) -> None:
        self._rename_test_doubles()
        for source, node in self._unresolved:
            if scopes.role_of(node) == "attribute":
                self.attribute(source, node.byte_range, scopes.receiver_of(node) or _matched_class(node))
            elif (call := call_given(node)) and self._calls_target(source, call):
                source.replace(node, self.new_name)
                self._inferred.append(f"{source.path}:{node.start_point[0] + 1}")
            elif call and last_name(call) == "multiple":
                self.plan.flag(source, node.start_byte, "This may patch the symbol.")
            elif self.target.classes and self._is_ad_hoc_attribute(Site(source, node)):
                self.plan.flag(
                    source, node.start_byte, "This makes an object that may stand in for the symbol's class."
                )
        if self._inferred:
            self.plan.warnings.append(
                f"The type of the object is unknown at {listing(self._inferred)}. These uses are renamed, "
                f"since no other {self.name} was found that they could mean."
            )

    def attribute(self, source: Source, span: tuple[int, int], receiver: "Node | None") -> None:
        """Decide a use of the name as an attribute of `receiver`."""
        target = self.target
        if not target.classes and not target.is_global:
            return
        # A mock's `call` takes on any attribute, to stand for a call of it.
        is_any = re.match(r"(mock(er)?\.)?call\b", text_of(receiver))
        named = self._named_by(source, receiver) if receiver and not is_any else None
        if named is None and receiver and self._is_a_librarys(source, receiver):
            named = False
        if named is not None:
            if named:
                source.edits[span] = self.new_name
        elif self._rival_module:
            self.plan.flag(source, span[0], f"This may be the symbol, or the one in {self._rival_module}.")
        elif receiver and target.classes and self._may_be_a_librarys(source, receiver):
            self.plan.flag(source, span[0], "A library gives this object, so the name may be the library's.")
        elif self.rival is None or (receiver and self._fits_only_target(source, receiver)):
            source.edits[span] = self.new_name
            self._inferred.append(f"{source.path}:{source.position(span[0])[0] + 1}")
        elif target.classes and not (receiver and self._fits_only_others(source, receiver)):
            self.plan.flag(source, span[0], f"The object's type is unknown, so this may be the symbol or {self.rival}.")

    def _calls_target(self, source: Source, call: "Node") -> bool:
        """Whether a call on an object of unknown type can only be one of the method that has this parameter."""
        method, receiver = last_name(call), call.children[0].child_by_field_name("object")
        functions = [
            Site(each, scopes.scope_of(node)) for each, node in self.target.definitions if scopes.is_parameter(node)
        ]
        owners = [Site(each, scopes.scope_of(node)) for each, node in functions if name_of(node) == method]
        if not receiver or not owners or self._navigator.definitions(source, call.children[0].end_byte - 1):
            return False
        defined = sum(len(re.findall(rb"\bdef %b\(" % method.encode(), each.data)) for each in self.sources)
        is_only = defined == len(owners) and not self._libraries_define(method) and receiver.type == "identifier"
        return is_only or _is_named_after(receiver, owners)

    def _may_be_a_librarys(self, source: Source, receiver: "Node") -> bool:
        is_told = self._fits_only_target(source, receiver) or self._fits_only_others(source, receiver)
        return not is_told and comes_from_a_library(self._navigator, source, receiver)

    def _is_a_librarys(self, source: Source, receiver: "Node") -> bool:
        """Whether an object is known to be one that makes its attributes from data, as argparse's result does."""
        types = self._navigator.types(source, receiver)
        return bool(types) and all(text_of(each.node.child_by_field_name("name")) == "Namespace" for each in types)

    def _rename_test_doubles(self) -> None:
        """A test's class may have the member only so that it can be passed where the symbol's class is expected."""
        if not self.target.classes or len(self.target.sites) == len(self.target.definitions):
            return
        doubles = [symbol for symbol in self.others if _is_test_double(symbol)]
        self.others = [symbol for symbol in self.others if symbol not in doubles]
        for symbol in doubles:
            source, node = symbol.definitions[0]
            if self.rival is None or (self._could_stand_in(symbol) and self._is_named_after_target(symbol)):
                self._inferred.append(f"{source.path}:{node.start_point[0] + 1}")
                self.target.sites += symbol.sites
                for site in symbol.sites:
                    site.source.replace(site.node, self.new_name)
            elif self._could_stand_in(symbol):
                self.plan.flag(source, node.start_byte, "This class may stand in for the symbol's class in a test.")

    def _is_named_after_target(self, double: Symbol) -> bool:
        """Whether a class is named as `FakeCart` is after `Cart`."""
        ours, theirs = (
            [text_of(site.node.child_by_field_name("name")) for site in each.classes] for each in (self.target, double)
        )
        return any(name.endswith(tuple(ours)) for name in theirs)

    def _could_stand_in(self, double: Symbol) -> bool:
        """Whether most of a class's public members are also those of the symbol's classes."""
        public = {name for name in member_names(double.classes) if not name.startswith("_")} | {self.name}
        return 2 * len(public & self._members(self.target.classes)) >= len(public)

    @cached_property
    def rival(self) -> str | None:
        """Something else that an attribute of this name may be."""
        for symbol in self.others:
            if symbol.classes and symbol.definitions:
                return f"the one at {symbol.definitions[0].source.path}:{symbol.definitions[0].line}"
        return self._outside_rival()

    @cached_property
    def _rival_module(self) -> str | None:
        """A module that has the name too, and that the program may hold as it holds any object."""
        homes = (source for symbol in self.others if symbol.is_global for source, _ in symbol.definitions)
        for home in (each for each in homes if each.module and not is_test_code(each.path)):
            held = (node for source in self.sources for node in source.names(home.module[-1]) if _is_held(source, node))
            if any(held) or any(_IMPORTS_BY_NAME.search(source.data) for source in self.sources):
                return home.path
        return None

    def _outside_rival(self) -> str | None:
        if any(
            scopes.role_of(site.node) == "attribute"
            for symbol in self.others
            if symbol.outside
            for site in symbol.sites
        ):
            return "a library's attribute"
        if not self.takes_keyword and any(self._is_ad_hoc_attribute(site) for site in self._unresolved):
            return "an attribute that a keyword argument makes"
        if made := self._made_from_text():
            return f"an attribute made from the text at {made.path}:{made.line}"
        return "a library's attribute" if self._libraries_define(self.name) else None

    def _made_from_text(self) -> Spelling | None:
        """A spelling of the name from which an attribute may come, as `dry_run` does from `--dry-run`."""
        makes_any = any(_MAKES_ATTRIBUTES.search(source.data) for source in self.sources)
        for each in self.spellings.remaining():
            call = call_given(each.string) if each.string else None
            callee = last_name(call) if call else ""
            if _DECLARES_ATTRIBUTE.fullmatch(callee) or (makes_any and each.exact and (each.is_key or not each.string)):
                return each
        return None

    @cached_property
    def others(self) -> list[Symbol]:
        """The other symbols of the same name, in the projects that use this one."""
        others = (symbol for symbol in self.resolution.symbols if symbol is not self.target)
        return [symbol for symbol in others if any(self.reaches(site.source.path) for site in symbol.sites)]

    def _is_ad_hoc_attribute(self, site: Site) -> bool:
        call = site.node.parent and site.node.parent.parent and site.node.parent.parent.parent
        callee = text_of(call.child_by_field_name("function")) if call else ""
        return scopes.role_of(site.node) == "keyword" and bool(re.search(r"Namespace|Mock|Bunch|Stub|stub", callee))

    def _named_by(self, source: Source, receiver: "Node") -> bool | None:
        """Whether a receiver that is `self`, a class or a module has the symbol. None for any other receiver."""
        if owner := scopes.class_of_self(receiver):
            lineage = [Site(source, owner), *self._navigator.supertypes(source, owner)]
            return True if any(each in self.target.classes for each in lineage) else None
        dotted = re.fullmatch(r"(?:(\w+)\.)?(?:\w+\.)*?(\w+)(\(.*\))?", text_of(receiver), re.DOTALL)
        if dotted is None:
            return None
        first, last = dotted[1] or dotted[2], dotted[2]
        bindings = scopes.Bindings(source, first)
        scope = bindings.resolve(receiver)
        bound = [node for node in bindings.nodes if scopes.scope_of(node) == scope]
        statements = list(filter(None, map(scopes.import_of, bound)))
        if (
            statements
            and len(statements) == len(bound)
            and not any(self._is_own_import(source, each) for each in statements)
        ):
            return None if dotted[3] else False
        declared = statements or any(node.parent and node.parent.type == "class_definition" for node in bound)
        holders = {(*module, *names)[-1:] for module, names in self.target.namespaces}
        return True if declared and (last,) in holders else None

    def _is_own_import(self, source: Source, statement: "Node") -> bool:
        module = statement.child_by_field_name("module_name") or statement.child_by_field_name("name")
        name = text_of(module).partition(" ")[0]
        return name.startswith(".") or bool(self._mirror.find_module(source, name))

    def _companions(self, source: Source, receiver: "Node") -> set[str]:
        """The other attributes that the same function uses on the same expression."""
        pattern = rf"(?<![\w.]){re.escape(text_of(receiver))}\.(\w+)"
        return set(re.findall(pattern, text_of(scopes.scope_of(receiver)))) - {self.name}

    def _fits_only_target(self, source: Source, receiver: "Node") -> bool:
        """Whether the object is also used in a way that the symbol's classes allow, and no rival does."""
        others = [site for symbol in self.others for site in symbol.classes]
        if _is_named_after(receiver, self.target.classes) and not _is_named_after(receiver, others):
            return True
        telling = (self._companions(source, receiver) & self._members(self.target.classes)) - self._members(others)
        return any(not self._libraries_define(name) for name in telling)

    def _fits_only_others(self, source: Source, receiver: "Node") -> bool:
        others = [site for symbol in self.others for site in symbol.classes]
        if _is_named_after(receiver, others) and not _is_named_after(receiver, self.target.classes):
            return True
        companions = self._companions(source, receiver)
        ours = self._members(self.target.classes)
        return bool(companions & self._members(others) - ours) and not companions & ours - self._members(others)

    def _members(self, classes: list[Site]) -> set[str]:
        return member_names({each for site in classes for each in (site, *self._navigator.supertypes(*site))})

    def _libraries_define(self, name: str) -> bool:
        word = re.escape(name.encode())
        member = re.compile(
            rb"^[ \t]+(?:(?:async )?def %b\(|%b *(?::[^\n]*[^,\n]$|= )|self\.%b\b *[:=])" % (word, word, word),
            re.MULTILINE,
        )
        return any(name.encode() in text and member.search(text) for text in self.library_texts)

    @cached_property
    def library_texts(self) -> list[bytes]:
        """The code of the libraries whose objects the project may handle."""
        files = set()
        for file in self._navigator.imported_libraries(self.sources):
            files.add(file)
            if file.stem == "__init__":
                files.update(sorted(file.parent.glob("*.py*"))[:_MOST_LIBRARY_FILES])
            elif (private := file.with_name(f"_{file.name}")).exists():
                files.add(private)
        return [file.read_bytes() for file in files if file.suffix in (".py", ".pyi") and file.is_file()]


def _matched_class(name: "Node") -> "Node | None":
    """The `Point` of `case Point(x=0)`."""
    pattern = next((node for node in ancestors(name) if node.type == "class_pattern"), None)
    return pattern.children[0] if pattern else None


def _is_named_after(value: "Node", classes: list[Site]) -> bool:
    """As `cart` and `self._cart` are after `Cart`."""
    name = last_name(value).replace("_", "").lower() if value.type in ("identifier", "attribute") else None
    return any(name == name_of(site.node).replace("_", "").lower() for site in classes if name_of(site.node))


def _is_held(source: Source, name: "Node") -> bool:
    """Whether this is an imported module that is used as a value, and not only before a dot."""
    if scopes.role_of(name) != "variable" or scopes.import_of(name) or text_of(name.next_sibling) in (".", "("):
        return False
    bindings = scopes.Bindings(source, text_of(name))
    return any(scopes.import_of(each) and scopes.scope_of(each) == bindings.resolve(name) for each in bindings.nodes)


def _is_method(symbol: Symbol) -> bool:
    kinds = {node.parent.type for _, node in symbol.definitions if node.parent}
    return bool(symbol.classes) and not symbol.outside and kinds == {"function_definition"}


def _is_called(name: "Node") -> bool:
    return scopes.role_of(name) == "attribute" and bool(
        name.parent and scopes.is_field(name.parent, "function", "call")
    )


def _is_on_self(name: "Node") -> bool:
    receiver = scopes.receiver_of(name)
    return bool(scopes.class_of_self(receiver)) or text_of(receiver).startswith("super(")


def _is_test_double(symbol: Symbol) -> bool:
    """Whether it is a member of a test's class that no code outside that class is known to use."""
    if not symbol.definitions or not symbol.classes or symbol.outside:
        return False
    owners = {site.node for site in symbol.classes}
    return all(is_test_code(source.path) and not owners.isdisjoint(ancestors(node)) for source, node in symbol.sites)


def _is_field(name: "Node") -> bool:
    if not name.parent or name.parent.type != "assignment" or scopes.scope_of(name).type != "class_definition":
        return False
    owner = scopes.scope_of(name)
    is_declared = name.parent.child_by_field_name("type") is not None or "(" in text_of(name.parent)
    return (
        is_declared
        and "ClassVar" not in text_of(name.parent)
        and bool(scopes.decorators_of(owner) or base_names(owner))
    )

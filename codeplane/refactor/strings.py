"""The uses of a symbol that are written as text: `__all__`, `getattr`, patch targets, entry points and doctests."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from codeplane.git.program import Git
from codeplane.index.grammars import grammar_of, text_of
from codeplane.index.python import scopes
from codeplane.index.python.navigation import Site
from codeplane.index.python.source import Source, ancestors, call_around, is_docstring, is_python
from codeplane.index.scan import Hit
from codeplane.projects import is_test_code
from codeplane.refactor.expectations import Expectations, Occurrence, Origin, Span
from codeplane.refactor.leftovers import is_prose_file
from codeplane.refactor.lookups import flag_built_names, follow_derived_names
from codeplane.refactor.origins import call_given, foreign_bases, last_name, origin_of
from codeplane.refactor.previews import mentions
from codeplane.refactor.untyped import UntypedUses
from codeplane.text import listing, shown

if TYPE_CHECKING:
    from tree_sitter import Node

# Functions that take an object and the name of its attribute, and those that take the name alone.
_REFLECTION = ("getattr", "hasattr", "setattr", "delattr", "object", "spy", "__setattr__", "__getattribute__")
# Functions that take the name of what they make, and those that run a string.
_NAMING = ("TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "namedtuple", "NamedTuple", "TypedDict", "Enum", "type")
_EVALUATING = ("eval", "exec", "timeit")
_GETTERS = ("attrgetter", "methodcaller")
SETTINGS_SUFFIXES = (".toml", ".cfg", ".ini", ".yaml", ".yml")
_RUNS_DOCTESTS = re.compile(rb"--doctest-|--xdoctest|(import|from|-m) x?doctest\b|(sphinx-build|make)\b.* doctest\b")
_RUN_EXAMPLES = ("pytest_examples", "mktestdocs", "sybil", "markdown-docs", "phmdoctest", "pytest-codeblocks")
_MAY_SHOW_NAME = "This test expects the old name in text that may come from __name__ or a repr."
# A dotted path: alone, in an entry point, in a filter of warnings, or after a scheme such as `ext://`.
_PATH = re.compile(r"([\w.-]+\s*=\s*|\w+:[^:]*:|\w+://)?[\w.]+(:[\w.]+(\(\))?)?( *\[[\w, ]+\])?")
_PROMPT = re.compile(rb"[ \t]*(>>>|\.\.\.) ")


class StringUses:
    def __init__(self, git: Git, untyped: UntypedUses, hits: Sequence[Hit]) -> None:
        self._git, self._untyped, self._hits = git, untyped, hits
        self._resolution, self._target, self._plan = untyped.resolution, untyped.target, untyped.plan
        self._name, self._new_name = untyped.name, untyped.new_name
        self._homes = {site.source for site in self._target.definitions}
        self._kinds = {site.node.parent.type for site in self._target.definitions if site.node.parent}

    def rename(self) -> list[Source]:
        """Edit the Python files, and give the other files that may have been edited."""
        local = not (self._target.classes or self._target.is_global or self._untyped.takes_keyword)
        if local:
            self._in_evaluated()
            return []
        kept: list[Occurrence] = []
        for source in self._resolution.sources:
            for span, content in self._in_strings(source):
                if not is_docstring(content):
                    self._in_code(source, span, content)
                    if span not in source.edits and self._untyped.reaches(source.path):
                        kept.append((source, span, content))
                elif self._untyped.reaches(source.path):
                    self._in_doctest(source, span)
        if "class_definition" in self._kinds:
            self._in_expectations(kept)
            follow_derived_names(self._untyped, self._lineage)
        flag_built_names(self._untyped)
        paths = {hit.path for hit in self._hits if not is_python(hit.path) and shown(hit.file) == hit.path}
        wanted = (path for path in sorted(paths) if not grammar_of(path))
        loaded = (Source.load(self._git.workspace, path) for path in wanted if self._untyped.reaches(path))
        others = list(filter(None, loaded))
        for source in others:
            for span in source.spans(self._name):
                if is_prose_file(source.path):
                    self._in_doctest(source, span)
                elif self._is_qualified(source, span) and source.path.endswith(SETTINGS_SUFFIXES):
                    source.edits[span] = self._new_name
                elif self._is_qualified(source, span) and not self._is_file_name(source, span):
                    self._plan.flag(source, span[0], "This may be a path to the symbol.")
        self._in_examples(others)
        return others

    def _in_evaluated(self) -> None:
        """Only code in a string, in the same function, can reach a local variable."""
        for source, node in self._target.definitions:
            for span, content in self._in_strings(source):
                if call_around(content)[0] in _EVALUATING and scopes.scope_of(node) in ancestors(content):
                    self._plan.flag(source, span[0], "This string holds code that may use the symbol.")

    def _is_file_name(self, source: Source, span: Span) -> bool:
        return (
            self._name in ("py", "json", "html", "txt", "yaml", "toml") and source.data[span[0] - 1 : span[0]] == b"."
        )

    def _in_examples(self, others: list[Source]) -> None:
        """Some projects run the blocks of code in their documents as tests."""
        hits = mentions(self._git, _RUN_EXAMPLES)
        if all(is_prose_file(hit.path) for hit in hits):
            return
        for source in (*filter(lambda each: is_prose_file(each.path), others), *self._resolution.sources):
            for block in re.finditer(rb"```+ *\{?\.?py.*?```", source.data, re.DOTALL):
                for span in source.spans(self._name) if self._name.encode() in block[0] else ():
                    if block.start() < span[0] < block.end():
                        self._in_example(source, span, block[0])

    def _in_example(self, source: Source, span: Span, block: bytes) -> None:
        target, name = self._target, re.escape(self._name.encode())
        before = source.data[source.data.rfind(b"\n", 0, span[0]) + 1 : span[0]]
        if source.data[span[1] : span[1] + 1] == b"=":
            # A keyword counts where the example names the function or the class that takes it.
            takers = (each for _, names in target.namespaces for each in names[-2:])
            is_doubtful = self._untyped.takes_keyword and any(each.encode() in block for each in takers)
        elif before.endswith(b"."):
            self._untyped.attribute(source, span, None)
            return
        elif target.is_global:
            modules = re.findall(rb"from (\w+)[\w.]* import (?:\([^)]*|[^\n]*)\b%b\b" % name, block)
            mirror = self._resolution.navigator.mirror
            is_imported = any(mirror.find_module(next(iter(self._homes)), shown(each)) for each in modules)
            is_doubtful = is_imported and self._has_rival_global
            if is_imported and not is_doubtful:
                source.edits[span] = self._new_name
        else:
            is_doubtful = bool(target.classes) and before.endswith(b"def ")
        if is_doubtful:
            self._plan.flag(source, span[0], "The tests run this example, which may use the symbol.")

    @property
    def _has_foreign_base(self) -> bool:
        return any(any(foreign_bases(self._resolution.navigator, site)) for site in self._target.classes)

    @property
    def _has_rival_global(self) -> bool:
        return any(
            each is not self._target and each.is_global and each.is_resolved for each in self._resolution.symbols
        )

    def _in_strings(self, source: Source) -> Iterator[tuple[Span, "Node"]]:
        for span in source.spans(self._name):
            node = source.root.descendant_for_byte_range(*span)
            if node and node.type == "string_content":
                yield span, node

    def _in_code(self, source: Source, span: Span, content: "Node") -> None:
        target, exact = self._target, content.byte_range == span
        callee, arguments = call_around(content)
        if content in source.exported(self._name):
            meant = (source.module, ()) in target.namespaces
        elif exact and (owner := _class_listing(content)):
            meant = any(
                site in target.classes
                for site in (Site(source, owner), *self._resolution.navigator.supertypes(source, owner))
            )
        elif exact and callee in _NAMING and content.parent == arguments[0]:
            assigned = next((node for node in ancestors(content) if node.type == "assignment"), None)
            left = assigned and assigned.child_by_field_name("left")
            meant = left is not None and Site(source, left) in target.definitions
        elif found := self._typed(source, span):
            # A forward reference, or a TypedDict's key.
            meant = any(self._resolution.symbol_at(site) is target for site in found)
        elif not self._untyped.reaches(source.path):
            return
        elif exact and (callee in _GETTERS or (callee in _REFLECTION and content.parent in arguments[1:2])):
            self._untyped.attribute(source, span, None if callee in _GETTERS else arguments[0])
            return
        else:
            before, after = source.data[content.start_byte : span[0]], source.data[span[0] : content.end_byte]
            line = before.rpartition(b"\n")[2] + after.partition(b"\n")[0]
            meant = bool(_PATH.fullmatch(shown(line).strip())) and self._is_qualified(source, span)
            if not meant and (doubt := self._doubt(source, span, content)):
                self._plan.flag(source, span[0], doubt)
        if meant:
            source.edits[span] = self._new_name

    @cached_property
    def _lineage(self) -> list[Site]:
        """The class that is being renamed, and its bases in the workspace."""
        defined = [Site(source, node.parent) for source, node in self._target.definitions if node.parent]
        classes = [site for site in defined if site.node.type == "class_definition"]
        bases = [base for site in classes for base in self._resolution.navigator.supertypes(*site)]
        return [site for site in (*classes, *bases) if not site.external]

    def _in_expectations(self, kept: list[Occurrence]) -> None:
        """A test may expect a class's name in a repr or a message, which changes if it comes from `__name__`."""
        expectations = Expectations(self._name, kept, "\n".join(text_of(each.node) for each in self._lineage))
        mended = []
        for source, span, content in kept:
            if is_test_code(source.path) and any(map(_is_expectation, ancestors(content))):
                origin = expectations.origin(source, span, content)
                if origin == "name" and self._has_namesake:
                    origin = self._origin_among_namesakes(source, content)
                if origin == "name":
                    source.edits[span] = self._new_name
                    mended.append(f"{source.path}:{source.position(span[0])[0] + 1}")
                elif origin == "unknown":
                    self._plan.flag(source, span[0], _MAY_SHOW_NAME)
        if mended:
            self._plan.warnings.append(f"These tests now expect the class's new name in text: {listing(mended)}.")

    @cached_property
    def _has_namesake(self) -> bool:
        """Whether another class, here or in a library, may show the same name."""
        definition = re.compile(rb"^[ \t]*class %b\b" % self._name.encode(), re.MULTILINE)
        return any(each.is_resolved for each in self._untyped.others) or any(
            map(definition.search, self._untyped.library_texts)
        )

    def _origin_among_namesakes(self, source: Source, content: "Node") -> Origin:
        """A test is taken to show the class that it names in its code."""
        test = scopes.scope_of(content)
        named = (node for node in source.names(self._name) if test in ancestors(node))
        is_ours = {self._resolution.symbol_at(Site(source, node)) is self._target for node in named}
        return "name" if is_ours == {True} else "elsewhere" if is_ours == {False} else "unknown"

    def _typed(self, source: Source, span: Span) -> list[Site]:
        found = self._resolution.navigator.definitions(source, span[0])
        return [site for site in found if text_of(site.node) == self._name]

    def _is_qualified(self, source: Source, span: Span) -> bool:
        """Whether the name follows the path of a module or a class that has the symbol, as in `shop.cart:Cart`."""
        # What precedes a colon and a module's path is no part of it, as in `ignore::shop.Late`.
        path = rb"[\w.]+[.:]$" if self._target.is_global else rb"[\w.:]+[.:]$"
        before = re.search(path, source.data[max(0, span[0] - 500) : span[0]])
        parts = tuple(re.split(r"[.:]", shown(before[0]))[:-1]) if before else ()
        return bool(parts) and any(
            (*module, *names)[-len(parts) :] == parts for module, names in self._target.namespaces
        )

    def _doubt(self, source: Source, span: Span, content: "Node") -> str | None:
        """Why a string that holds the name may stand for the symbol, although nothing shows that it does."""
        target, callee, string = self._target, call_around(content)[0], content.parent or content
        exact = content.byte_range == span and not _is_plain_data(content)
        is_key = scopes.is_field(string, "key", "pair") or scopes.is_field(string, "subscript", "subscript")
        is_key = is_key or callee in ("get", "pop", "setdefault")
        before, after = source.data[content.start_byte : span[0]], source.data[span[1] : content.end_byte]
        line = before.rpartition(b"\n")[2]
        if callee in ("parametrize", "usefixtures", "getfixturevalue") and any(
            is_test_code(home.path) for home in self._homes
        ):
            return "pytest matches this string with the symbol's name."
        is_code = b"import " in before and self._is_qualified(source, span)
        if (
            callee in _EVALUATING
            or is_code
            or (target.is_global and re.search(rb"\bfrom [\w.]+ import [\w, ]*$", line))
        ):
            return "This string holds code that may use the symbol."
        call = call_given(string) if "class_definition" in self._kinds and re.match(rb"\.\w", after) else None
        if call and origin_of(self._resolution.navigator, source, call)[0] == "library":
            return f"{last_name(call)}, which is a library's, may evaluate this."
        if exact and self._untyped.is_typed_dict:
            return "This string may be the key, in a dictionary of unknown type."
        if exact and is_key and target.classes and any(map(_makes_class, ancestors(content))):
            return "This makes a class that may override the symbol."
        if (
            exact
            and not is_key
            and not _is_tag(string)
            and (
                (target.classes and "function_definition" in self._kinds)
                or scopes.scope_of(string).type == "class_definition"
            )
            and any(Site(source, each) in target.classes for each in ancestors(content))
            and (scopes.scope_of(string).type == "class_definition" or not call_given(string) or self._has_foreign_base)
        ):
            return "This string, in the symbol's own class, may name it."
        if target.classes and re.search(rb"""\{[^{}\n]*\.$|\{[{%][^{}]*["']$""", before):
            return "This template may read the attribute."
        if (target.classes or target.is_global) and self._may_be_path(string, before, after):
            return "This may be a path to the symbol, through a name that could not be followed."
        if self._untyped.is_field and re.search(rb"\w\((.*, )?$", line) and after.startswith(b"="):
            return "This may be a repr, which shows the names of the fields."
        if self._untyped.takes_keyword and re.search(rb"arguments?:? [^\n]*'$", line) and is_test_code(source.path):
            return "This test may expect the name in one of Python's own messages."
        shows_name = "function_definition" in self._kinds and exact and b".__name__" in source.data
        if shows_name and is_test_code(source.path) and any(map(_is_expectation, ancestors(content))):
            return _MAY_SHOW_NAME
        return None

    def _may_be_path(self, string: "Node", before: bytes, after: bytes) -> bool:
        """As in `patch("shop.basket.total")` or `f"{__name__}.total"`, unless it leads to a namesake or a library."""
        if not re.fullmatch(rb"([\w.]|%s|\{\w*\})*[.:]", before) or not re.fullmatch(rb"(\.\w+)*", after):
            return False
        parts = tuple(re.split(r"[.:]", shown(before))[:-1])
        if not all(map(str.isidentifier, parts)):
            return (
                before != b"."
                or string.named_child_count > 3
                or text_of(string.parent).rstrip().endswith(f"+ {text_of(string)}")
            )
        others = (namespace for symbol in self._untyped.others for namespace in symbol.namespaces)
        if any((*module, *names)[-len(parts) :] == parts for module, names in others):
            return False
        mirror = self._resolution.navigator.mirror
        return len(parts) > bool(self._target.classes) and bool(mirror.find_module(next(iter(self._homes)), parts[0]))

    def _in_doctest(self, source: Source, span: Span) -> None:
        data = source.data
        start = data.rfind(b"\n", 0, span[0]) + 1
        paragraph = re.split(rb"\n[ \t\r]*\n|\"\"\"", data[max(0, start - 2000) : span[0]])[-1]
        if b">>> " not in paragraph or not self._runs_doctests:
            return
        before, target = data[start : span[0]], self._target
        is_keyword = bool(re.match(rb"=[^=]", data[span[1] : span[1] + 2]))
        if not _PROMPT.match(before):
            if "class_definition" in self._kinds:
                self._plan.flag(source, span[0], "This doctest expects the old name in its output.")
        elif b"#" in before or before.count(b"'") % 2 or before.count(b'"') % 2:
            return
        elif is_keyword:
            if self._untyped.takes_keyword:
                self._plan.flag(source, span[0], "This doctest may pass the symbol by keyword.")
        elif before.endswith(b"."):
            if self._is_qualified(source, span):
                source.edits[span] = self._new_name
            else:
                self._untyped.attribute(source, span, None)
        elif target.is_global:
            if (source.module, ()) in target.namespaces or not self._has_rival_global:
                source.edits[span] = self._new_name
            elif not is_python(source.path) or not self._resolution.bindings(source).in_module:
                self._plan.flag(source, span[0], "This doctest may mean the symbol, or another of its name.")

    @cached_property
    def _runs_doctests(self) -> bool:
        """Without a sign that they are run, examples are prose."""
        hits = mentions(self._git, ["doctest", "xdoctest"])
        # The Makefile that Sphinx writes has a target for doctests, whether or not a project has any.
        return any(
            _RUNS_DOCTESTS.search(hit.text) and not is_prose_file(hit.path) and not hit.text.lstrip().startswith(b"#")
            for hit in hits
        )


def _class_listing(content: "Node") -> "Node | None":
    """The class that lists this string among its attributes, in `__slots__`, `__match_args__` or the like."""
    for node in ancestors(content):
        if node.type == "assignment":
            listing = re.fullmatch(r"__(slots|match_args|attrs|fields)__", text_of(node.child_by_field_name("left")))
            return scopes.scope_of(node) if listing and scopes.scope_of(node).type == "class_definition" else None
    return None


def _is_plain_data(content: "Node") -> bool:
    """Whether a string is only compared, or is a `Literal` type, a pattern to match or a test's argument name."""
    string = content.parent or content
    above = string.parent or string
    if above.type == "comparison_operator" or text_of(above).startswith(("match=", "id=")):
        return True
    if (
        above.type == "tuple"
        and above.prev_sibling
        and above.prev_sibling.type == "("
        and above.parent
        and above.parent.parent
    ):
        return text_of(above.parent.parent.child_by_field_name("function")).endswith("parametrize")
    return any(node.type == "type" for node in ancestors(string))


def _makes_class(node: "Node") -> bool:
    return node.type == "call" and text_of(node.child_by_field_name("function")) == "type"


def _is_tag(string: "Node") -> bool:
    """Whether a string leads a tuple of other values, as in `("add", left, right)`."""
    items = string.parent.named_children if string.parent and string.parent.type == "tuple" else []
    return len(items) > 1 and items[0] == string and all(item.type != "string" for item in items[1:])


def _is_expectation(node: "Node") -> bool:
    """Whether a node asserts something, or holds data for a test."""
    callee = text_of(node.child_by_field_name("function")) if node.type == "call" else ""
    return node.type in ("assert_statement", "assignment") or bool(
        re.search(r"assert|raises|warns|param|match", callee)
    )

"""The last step of a rename: whatever can reach the name as text is a problem, unless it is shown to be safe."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from codeplane.git.program import Git
from codeplane.index.grammars import text_of
from codeplane.index.python import scopes
from codeplane.index.python.navigation import Site
from codeplane.index.python.source import ancestors
from codeplane.projects import is_test_code
from codeplane.refactor.frameworks import Doubts, read_outside
from codeplane.refactor.hazards import flag_pickles
from codeplane.refactor.keywords import KeywordRoutes
from codeplane.refactor.origins import call_given, decorators, last_name, name_of, origin_of
from codeplane.refactor.reflection import Reflection
from codeplane.refactor.spellings import Spelling
from codeplane.refactor.untyped import UntypedUses
from codeplane.text import shown
from generated.codeplane.models import Problem

if TYPE_CHECKING:
    from tree_sitter import Node

_READS_LOCALS = re.compile(
    rb"\b(?:locals|vars)\(\s*\)|\b(?:eval|exec)\(\s*(?![\s\"'])[^,\n]*$|\bf_locals\b|\bgetargvalues\(", re.MULTILINE
)
_NAME_AS_KEY = re.compile(rb"\.__name__[\w.()]*(\]|:| [!=]= | (not )? ?in )|(\.get\(|[!=]= )[\w.()]+\.__name__")
_PLAIN_DECORATORS = re.compile(
    r"\w*(property|method|cache|contextmanager)|[sg]etter|deleter|overload|override|wraps|final|dataclass"
)


def flag_unproven(git: Git, uses: UntypedUses, *, is_unread: bool) -> None:
    plan, target = uses.plan, uses.target
    routes = KeywordRoutes(uses) if uses.takes_keyword else None
    reflection = Reflection(uses) if target.classes or target.is_global else None
    doubts = [*_shown_by_name(uses), *_read_as_local(uses)]
    if routes:
        doubts += _keywords(uses, routes)
    if reflection or routes:
        for spelling in uses.spellings.remaining():
            if uses.reaches(spelling.path) and (reason := _way_in(uses, spelling, routes, reflection)):
                plan.problems.append(Problem(path=shown(spelling.path), line=spelling.line, message=reason))
    for site, reason in doubts:
        plan.flag(site.source, site.node.start_byte, reason)
    # A line that spells the name says more than the machinery that would look it up.
    general = list(routes.unproven) if routes else []
    if reflection and not plan.problems:
        general += [
            (Site(each.source, each.node), "This reaches attributes by names that are not in the code.")
            for each in reflection.unproven()
        ]
        general += _keyed_by_name(uses)
    general += read_outside(uses, reflection, is_unread=is_unread) if reflection else []
    if reflection:
        flag_pickles(git, plan, uses.name)
    for site, reason in general:
        plan.flag(site.source, site.node.start_byte, reason)


def _way_in(
    uses: UntypedUses, spelling: Spelling, routes: KeywordRoutes | None, reflection: Reflection | None
) -> str | None:
    """How this text could come to stand for the symbol. With no such way, it only looks like the name."""
    if routes and routes.is_open_to(spelling.path):
        return "This may become the keyword, since the function is not only called in plain sight."
    if reflection is None:
        return None
    for access, owner in reflection.accesses:
        # What a test looks up, it spells itself.
        is_near = not is_test_code(access.source.path) or is_test_code(spelling.path)
        if is_near and (owner == "ours" or spelling.exact):
            line = access.node.start_point[0] + 1
            return f"This may name the symbol, which {access.source.path}:{line} can reach by its name."
    source, string = spelling.source, spelling.string
    if string and re.search(rf"\b{uses.name}\.(return_value|side_effect)\b", text_of(string)):
        return "This sets up a mock that may stand in for the symbol."
    if (
        string
        and (call := call_given(string))
        and last_name(call).startswith("add_")
        and _describes_foreign_objects(uses)
    ):
        return "This may make the attribute, on an object that the class only describes."
    if _is_decorated(uses):
        return "A decorator may register it under its name, which this repeats."
    if (
        uses.is_definition
        and _is_name_read(uses)
        and not (string and string.parent and string.parent.type == "pair" and not spelling.is_key)
    ):
        return "This may be matched with its __name__."
    is_word = string is not None and spelling.exact and not spelling.is_key and "-" not in text_of(string)[:3]
    call = call_given(string) if string and is_word and not is_test_code(spelling.path) else None
    if call and call.parent and call.parent.type == "decorator" and scopes.scope_of(call).type == "module":
        return None  # It describes the function below it, as an option does.
    if source and call and origin_of(uses.resolution.navigator, source, call)[0] == "library":
        return f"{last_name(call)}, which is a library's, may take this for the symbol's name."
    return None


def _is_decorated(uses: UntypedUses) -> bool:
    defined = (node.parent for _, node in uses.target.definitions if node.parent)
    return any(not _PLAIN_DECORATORS.fullmatch(last_name(each)) for node in defined for each in decorators(node))


def _is_name_read(uses: UntypedUses) -> bool:
    """Whether the program uses some function's or class's `__name__` as a key, or compares it."""
    return any(_NAME_AS_KEY.search(source.data) for source in uses.sources if not is_test_code(source.path))


def _keyed_by_name(uses: UntypedUses) -> Doubts:
    """A file that keys things by `__name__` may hold the symbol as a value, or meet it as a subclass."""
    held = (
        site for site in uses.target.sites if site.node.parent and site.node.parent.type in ("list", "tuple", "set")
    )
    near = {site.source for site in held} | {site.source for site in uses.target.sites if _is_registered(site.node)}
    classes = (
        Site(source, node.parent)
        for source, node in uses.target.definitions
        if node.parent and node.parent.type == "class_definition"
    )
    bases = [base for site in classes for base in uses.resolution.navigator.supertypes(*site) if not base.external]
    finds_subclasses = rb"__init_subclass__|metaclass *= *(?!ABCMeta)|\.__subclasses__\("
    near |= {
        each
        for base in bases
        for each in uses.sources
        if each.mentions(name_of(base.node)) and re.search(finds_subclasses, each.data)
    }
    for source in (each for each in near if uses.is_definition and not is_test_code(each.path)):
        if found := _NAME_AS_KEY.search(source.data):
            node = source.root.descendant_for_byte_range(*found.span()) or source.root
            yield Site(source, node), "This may use the symbol's __name__ as a key."


def _is_registered(name: "Node") -> bool:
    call = call_given(name)
    return call is not None and bool(re.match("add|append|register", last_name(call)))


def _describes_foreign_objects(uses: UntypedUses) -> bool:
    """Whether the symbol is a field of a class that nothing here makes, and so only types what others make."""
    names = b"|".join(name_of(site.node).encode() for site in uses.target.classes)
    made = re.compile(rb"(?<!class )\b(%b)(\(|\.\w+\()|class \w+\([^)]*\b(%b)\b" % (names, names))
    declared = all(scopes.role_of(node) == "variable" for _, node in uses.target.definitions)
    return uses.is_stored and declared and not any(made.search(source.data) for source in uses.sources)


def _shown_by_name(uses: UntypedUses) -> Doubts:
    for source in uses.resolution.sources:
        for span in source.edits:
            node = source.root.descendant_for_byte_range(*span) or source.root
            field = next((each for each in ancestors(node) if each.type == "interpolation"), None)
            if field and any(child.type == "=" for child in field.children):
                yield Site(source, node), "With `=`, this f-string prints the name."
            is_named = re.match(rb"\.__(qual)?name__", source.data[span[1] : span[1] + 13])
            if is_named and uses.is_definition and not is_test_code(source.path):
                yield Site(source, node), "This turns the name into text."


def _read_as_local(uses: UntypedUses) -> Doubts:
    """A function's variables can be read as a mapping, and by pandas in a query such as `price > @limit`."""
    functions = {
        Site(source, scopes.scope_of(node))
        for source, node in uses.target.definitions
        if scopes.role_of(node) == "variable"
    }
    in_query = rb"""["'][^"'\n]*(?<!\w)@%b\b""" % re.escape(uses.name.encode())
    for source, scope in functions:
        patterns = (_READS_LOCALS, re.compile(in_query))
        found = (each for pattern in patterns for each in pattern.finditer(source.data, *scope.byte_range))
        for each in found:
            node = source.root.descendant_for_byte_range(each.start(), each.start() + 1) or scope
            is_near = scope.type in ("function_definition", "lambda") or scopes.scope_of(node) == scope
            if is_near and node.type not in ("comment", "string_content"):
                yield Site(source, node), "This reads the variables here by their names."


def _keywords(uses: UntypedUses, routes: KeywordRoutes) -> Iterator[tuple[Site, str]]:
    for site in uses.unresolved_keywords:
        if site.node.byte_range not in site.source.edits and routes.may_take(site):
            yield site, "This keyword may reach the symbol through **kwargs or an untyped call."
    passed = [site for site in uses.target.sites if scopes.role_of(site.node) == "keyword"]
    ours = {name_of(scopes.scope_of(node)) for _, node in uses.target.definitions} - {"__init__"}
    for symbol in uses.others if passed else ():
        for source, node in (site for site in symbol.definitions if scopes.is_parameter(site.node)):
            function = scopes.scope_of(node)
            is_method = scopes.scope_of(function).type == "class_definition"
            is_double = routes.is_patched and is_test_code(source.path) and not name_of(function).startswith("test")
            if (is_method and name_of(function) in ours) or (is_double and not decorators(function)):
                yield Site(source, node), "This function may stand in for the symbol's, and get the keyword."

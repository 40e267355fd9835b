"""Code that looks names up at run time, and so may depend on a name that it never spells."""

import re
from collections import defaultdict
from collections.abc import Callable

from codeplane.index.grammars import text_of
from codeplane.index.python import scopes
from codeplane.index.python.navigation import Site
from codeplane.index.python.source import Source, is_docstring
from codeplane.refactor.untyped import UntypedUses
from codeplane.text import shown

_LOOKUP = re.compile(rb"""\b(?:get|set|has)attr\(([^,\n]+),\s*(?!\s|["']\w+["']\s*[,)])|globals\(\)""")
# A `__getattr__` or the like, down to a lookup of the very name that it was given.
_FORWARDING = re.compile(
    rb"(def __[gs]etattr(?:ibute)?__\(\s*\w+,\s*(\w+)(?:(?!\bdef |\b\2 = ).)*?)\b[gs]etattr\([^,\n]+,\s*\2\b", re.DOTALL
)
# The fixed start or end of a name that is put together.
_AFFIX = re.compile(rb"""["'](\w+_)(?:["']|%s|\{)|(?:["']|%s|\})(_\w+)["']""")
_RESPELT_NAME = re.compile(rb"(?:cls|__class__|type\(self\))\.__name__(?:\.(?:lower|upper|re\w+|\w?strip)\(|\[)")
# How the visitors of well-known libraries name their method for a class.
_VISITS = ("visit_", "depart_", "leave_")


def looks_names_up(code: bytes) -> bool:
    """Whether code looks up a name that may be written in a string. One that it only forwards is not."""
    return bool(_LOOKUP.search(_FORWARDING.sub(rb"\1", code)) or b"\ndef __getattr__" in code)


def flag_built_names(uses: UntypedUses) -> None:
    """Flag code that builds the symbol's name from a part of it, as `getattr(self, f"visit_{kind}")` does."""
    target, navigator = uses.target, uses.resolution.navigator
    if not target.classes and not target.is_global:
        return
    near = {site.source for site in target.definitions}
    near |= {base.source for site in target.classes for base in navigator.supertypes(*site)}
    for source in uses.sources:
        for found in _AFFIX.finditer(source.data) if looks_names_up(source.data) else ():
            start, end = shown(found[1] or b""), shown(found[2] or b"")
            fits = uses.name.startswith(start) and uses.name.endswith(end) and uses.name != start + end
            if not fits or not (start + end).strip("_"):
                continue
            # In the symbol's own files, a constant outside any function counts too.
            function = _function_at(source, found.start())
            receivers = _LOOKUP.findall(function) if function else [b""] if source in near else []
            if any(target.classes or receiver not in (b"self", b"cls") for receiver in receivers):
                uses.plan.flag(source, found.start(), "The name may be put together here, and then looked up.")


def follow_derived_names(uses: UntypedUses, lineage: list[Site]) -> None:
    """Rename or flag what is named after a class and found through its `__name__`, as a visitor's methods are.

    `lineage` is the class and its bases.
    """
    for source, node in lineage:
        if respelt := _RESPELT_NAME.search(source.data, *node.byte_range):
            uses.plan.flag(source, respelt.start(), "This makes another name from the class's, which would change too.")
    sources = uses.sources
    own: dict[tuple[str, str], set[Callable[[str], str] | None]] = defaultdict(set)
    for source in (each for each in sources if b".__name__" in each.data and looks_names_up(each.data)):
        for found in _AFFIX.finditer(source.data):
            if b".__name__" in (function := _function_at(source, found.start()) or b""):
                own[shown(found[1] or b""), shown(found[2] or b"")].add(_spelling(function))
    words = "_?".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^A-Z]+", uses.name))
    for start, end in {*own, *((start, "") for start in _VISITS)}:
        pattern = rf"^[ \t]*(?:(?:async )?def )?({start}(?i:{words}){end}) ?[(=]"
        for derived in {name for each in sources for name in re.findall(pattern, each.document.text, re.MULTILINE)}:
            spelling = next(iter(own[start, end])) if len(own.get((start, end), ())) == 1 else None
            if spelling and derived == start + spelling(uses.name) + end and _is_only_class(uses, sources):
                _rename_derived(uses, sources, derived, start + spelling(uses.new_name) + end)
            elif (start, end) in own or derived == start + uses.name:
                _flag_derived(uses, sources, derived)


def _spelling(function: bytes) -> Callable[[str], str] | None:
    """What a function does to a class's name before it looks it up. None unless it plainly keeps it or lowers it."""
    if re.search(rb"\w\([^()\n]*(?:type\(\w+\)|__class__)\.__name__", re.sub(rb"getattr\(|format\(", b"", function)):
        return None
    changes = set(
        re.findall(rb"\.(lower|upper|title|casefold|replace|sub|\w?strip|remove\w+)\(|__name__(\[)", function)
    )
    return str if not changes else str.lower if changes == {(b"lower", b"")} else None


def _is_only_class(uses: UntypedUses, sources: list[Source]) -> bool:
    """Whether no other class, here or in a library, has the name in any case."""
    definition = re.compile(rb"^[ \t]*class %b\b" % uses.name.encode(), re.MULTILINE | re.IGNORECASE)
    texts = (*(source.data for source in sources), *uses.library_texts)
    return sum(len(definition.findall(text)) for text in texts) == len(uses.target.definitions)


def _rename_derived(uses: UntypedUses, sources: list[Source], old: str, new: str) -> None:
    sites = [Site(source, node) for source in sources for node in source.names(old)]
    nodes = (source.root.descendant_for_byte_range(*span) for source in sources for span in source.spans(old))
    in_string = any(node and node.type == "string_content" and not is_docstring(node) for node in nodes)
    if in_string or any(source.mentions(new) for source in sources):
        _flag_derived(uses, sources, old)
        return
    for source, node in sites:
        source.replace(node, new)
    uses.plan.warnings.append(f"{old} is found through the class's name, so it is renamed to {new}.")


def _flag_derived(uses: UntypedUses, sources: list[Source], derived: str) -> None:
    for source in sources:
        for node in filter(scopes.is_binding, source.names(derived)):
            uses.plan.flag(source, node.start_byte, "This may be found through the class's name, and must match it.")


def _function_at(source: Source, offset: int) -> bytes | None:
    scope = scopes.scope_of(source.root.descendant_for_byte_range(offset, offset + 1) or source.root)
    return text_of(scope).encode() if scope.type == "function_definition" else None

"""What TypeScript can't follow: an untyped object, a name in text, a name that a library or the platform looks for."""

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from codeplane.git.program import Git
from codeplane.index.grammars import text_of
from codeplane.index.python.scopes import is_field
from codeplane.index.python.source import ancestors
from codeplane.index.scan import Hit
from codeplane.refactor.plan import Plan
from codeplane.refactor.previews import mentions
from codeplane.refactor.spellings import holds_data
from codeplane.refactor.typescript import syntax
from codeplane.refactor.typescript.service import Place, Script
from codeplane.text import shown
from generated.codeplane.models import Problem

if TYPE_CHECKING:
    from tree_sitter import Node

_CALLED_BY_THE_PLATFORM = re.compile(
    r"toJSON|toString|valueOf|then|next|return|throw|handleEvent|constructor|\w+edCallback|observedAttributes"
)
_TAKES_WHOLE_MODULES = re.compile(
    rb"\b(require|import)\(|import \* as |import(Actual|Original)|\b(window|globalThis)\b"
)
_USES_WHOLE_MODULE = (
    rb"""\bNAME( as [^)]+\))?\[(?!["'])|(?<!values)(?<!spyOn)(?<!mocked)\((\w+, )*NAME[,)]|\.\.\.NAME\b(?!\.)"""
)
# A framework loads these files by their paths, even if a test imports one too.
_ROUTED = re.compile(r"(^|/)(pages|routes|app|api|functions)/")
_MARKUP = (".vue", ".svelte", ".astro", ".html", ".mdx", ".ejs", ".hbs", ".njk", ".pug", ".snap")
_TITLED = re.compile(r"(describe|it|test|suite|bench)\b")


class Unproven:
    def __init__(
        self,
        git: Git,
        plan: Plan,
        start: Place,
        meanings: dict[Place, list[Place]],
        hits: Sequence[Hit],
        scripts: Sequence[Script],
    ) -> None:
        assert start.script
        self._git, self._plan, self._meanings, self._hits, self._scripts = git, plan, meanings, hits, scripts
        self._home, self._node = start.script, start.node
        self._name = text_of(start.node).lstrip("#")
        self._is_member = syntax.is_member(start.node)
        declaration = start.node.parent or start.node
        self._is_callable = syntax.is_callable(start.node)
        self._is_type = declaration.type in ("interface_declaration", "type_alias_declaration", "type_parameter")
        self._is_global = not self._is_member and syntax.scope_of(start.node).parent is None

    def flag(self, new_name: str) -> None:
        is_ambient = self._home.path.endswith((".d.ts", ".d.mts", ".d.cts")) and not self._is_type
        around = [each for each in ancestors(self._node) if each.type == "ambient_declaration"]
        if (is_ambient or around) and (self._is_member or self._is_global):
            self._plan.flag(self._home, self._node.start_byte, "This only declares a name that other code defines.")
        if text_of(self._node).startswith("#") or self._is_type:
            self._in_markup()
            return
        scope = syntax.scope_of(self._node)
        for found in re.compile(rb"\beval\(|\bwith \(").finditer(self._home.data, *scope.byte_range):
            self._plan.flag(self._home, found.start(), "This runs code that may use the name.")
        if self._is_member or self._is_global:
            self._in_code()
            self._in_strings()
            self._in_markup()
            self._read_outside()
            self._by_computed_name()
        if self._is_member:
            self._in_subclasses(new_name)

    def _in_code(self) -> None:
        """A name that is left is safe if TypeScript knows it for another symbol."""
        near = {script.path for script in self._with_owner()} if self._is_member else set()
        for place, meanings in self._meanings.items():
            if place.script and place.span not in place.script.edits:
                node = place.node
                is_untyped = not meanings or (node.type.endswith("_pattern") and meanings == [place])
                # As in `{ name }`, where the import of that name is renamed but TypeScript could not follow it.
                is_untyped |= (
                    "shorthand" in node.type
                    and any(each.script is place.script and each.span in place.script.edits for each in meanings)
                    and not self._is_member
                )
                if self._is_member:
                    reason = self._doubt_of_member(place.script, node, meanings, is_untyped, place.script.path in near)
                else:
                    reason = self._doubt_of_export(place.script, node, is_untyped)
                if reason:
                    self._plan.flag(place.script, place.span[0], reason)

    def _doubt_of_export(self, script: Script, node: "Node", is_untyped: bool) -> str | None:
        calls = (each for each in ancestors(node) if each.type == "call_expression")
        if _is_key(node) and any(re.match(r"(vi|jest)\.\w*[mM]ock", text_of(each)) for each in calls):
            return "This mock may stand in for the symbol."
        is_property = syntax.is_member(node) or "shorthand" in node.type
        is_reachable = re.search(rb"\bexports?\b", self._home.data) and _TAKES_WHOLE_MODULES.search(script.data)
        return (
            "This may be the symbol, which TypeScript could not follow here."
            if is_untyped and (is_reachable or (not syntax.is_member(node) and (not is_property or script.edits)))
            else None
        )

    def _doubt_of_member(
        self, script: Script, node: "Node", meanings: list[Place], is_untyped: bool, is_near: bool
    ) -> str | None:
        is_declared_elsewhere = any(
            each.script is None or (each.node.parent != node.parent and syntax.is_member(each.node))
            for each in meanings
        )
        if _is_key(node) and not is_declared_elsewhere:
            is_checked = self._would_be_an_error(script, node)
            return None if is_checked else "This object has no declared type, and may stand in for the symbol's."
        if not syntax.is_declaration(node):
            is_property = syntax.is_member(node) or "shorthand" in node.type
            return "The object's type is unknown, so this may be the symbol." if is_property and is_untyped else None
        if not syntax.is_member(node) or _is_key(node):
            return None
        if not script.path.endswith(("ts", "tsx")):
            return "No type says whether this class stands in for the symbol's."
        # Types match by their shape, and one that lacks an optional member still matches.
        if is_near and (syntax.is_optional(node) or syntax.is_optional(self._node)):
            return "One of these two types may be given for the other, and an optional member would be lost unnoticed."
        return None

    def _would_be_an_error(self, script: Script, key: "Node") -> bool:
        """Whether TypeScript would notice if an object with this key were used as the symbol's owner."""
        is_typed = script.path.endswith(("ts", "tsx")) and self._home.path.endswith(("ts", "tsx"))
        holder = next((each.parent for each in ancestors(key) if each.type == "object"), None)
        is_cast = holder is not None and holder.type in ("as_expression", "type_assertion", "arguments")
        return is_typed and not syntax.is_optional(self._node) and not is_cast and not syntax.is_test(script.path)

    def _in_strings(self) -> None:
        is_class = self._node.parent is not None and "class" in self._node.parent.type
        shows_name = is_class and bool(mentions(self._git, ["constructor.name", "target.name", "this.name"]))
        for script in self._scripts:
            for span in script.spans(self._name):
                node = script.root.descendant_for_byte_range(*span)
                if span in script.edits or node is None or node.type != "string_fragment" or _is_label(node):
                    continue
                line = script.data[script.data.rfind(b"\n", 0, span[0]) + 1 : span[0]]
                is_whole = bool(re.fullmatch(r"[\w.]+", text_of(node)))
                if self._is_member:
                    doubtful = is_whole or bool(re.search(rb"""\{\{[^}]*$|\\?"$|\bthis\.$""", line))
                else:
                    looks_up = re.search(rb"\.name\b|spyOn\(|\w\[.$|Property\(", line) or self._is_indexed(script)
                    doubtful = bool(is_whole and looks_up) or (shows_name and syntax.is_test(script.path))
                if doubtful or any(re.search(r"InlineSnapshot$", _callee(each)) for each in ancestors(node)):
                    self._plan.flag(script, span[0], "This string may name the symbol.")
            for span in script.edits if not self._is_member and not syntax.is_test(script.path) else ():
                if (self._is_callable or is_class) and re.match(rb"\.name\b", script.data[span[1] : span[1] + 6]):
                    self._plan.flag(script, span[0], "This turns the name into text.")
                elif (self._is_callable or is_class) and _is_listed_by_name(script, span):
                    self._plan.flag(script, span[0], "This file reads the names of things, and holds this in a list.")

    def _is_indexed(self, script: Script) -> bool:
        return any(
            re.search(rb"\b%b\b[^\n=;]{0,12}\[" % each, script.data)
            for each in re.findall(rb"import \* as (\w+)", script.data)
        )

    def _in_markup(self) -> None:
        for hit in self._hits:
            is_setting = self._is_global and re.search(rb"\w[.#:]%b\b" % re.escape(self._name.encode()), hit.text)
            is_data = (
                holds_data(hit) and not self._is_type and (is_setting or (self._is_member and not self._is_callable))
            )
            if is_data or hit.path.endswith(_MARKUP):
                message = "TypeScript doesn't read this file, which may use the name."
                self._plan.problems.append(Problem(path=shown(hit.file), line=hit.line, message=message))

    def _read_outside(self) -> None:
        declaration, owner = self._node.parent or self._node, syntax.owner_of(self._node) if self._is_member else None
        is_unused = sum(len(script.edits) for script in self._scripts) == 1
        stem = os.path.basename(self._home.path).partition(".")[0]
        if _is_decorated(declaration) or (owner and _is_decorated(owner) and not self._is_callable):
            reason = "A decorator may read the name."
        elif self._is_member and _CALLED_BY_THE_PLATFORM.fullmatch(self._name):
            reason = "JavaScript itself looks for a member of this name."
        elif (
            is_unused
            and self._is_member
            and (
                is_field(self._node, "key", "pair")
                or (declaration.parent and declaration.parent.type == "object")
                or (owner and any(each.type == "class_heritage" for each in owner.children))
            )
        ):
            reason = "Nothing here uses it, so a library may find it by its name."
        elif (
            self._is_global
            and any(each.type == "export_statement" for each in ancestors(self._node))
            and not self._is_imported(stem)
        ):
            reason = "Nothing here imports this file, so a framework may find the export by its name."
        else:
            return
        self._plan.flag(self._home, self._node.start_byte, reason)

    def _is_imported(self, stem: str) -> bool:
        path = self._home.path
        if syntax.is_test(path) or (stem == "index" and path.count("/") < 2):
            return True
        stem = os.path.basename(os.path.dirname(path)) if stem == "index" else stem
        imports = re.compile(rb"""/%b(/index)?(\.\w+)?["']""" % re.escape(stem.encode()))
        importers = [hit.path for hit in mentions(self._git, [stem]) if imports.search(hit.text)]
        return any(not (syntax.is_test(each) and _ROUTED.search(path)) for each in importers)

    def _by_computed_name(self) -> None:
        """`this[name]` or `Colour[name]` for a member, and `module[name]` for an export."""
        owner = syntax.owner_of(self._node) if self._is_member else None
        if owner:
            pattern = rb"\b(this|%b)( as \w+\))?\[(?![\"'\d\]]|Symbol\b)" % re.escape(
                text_of(owner.child_by_field_name("name")).encode() or b"this"
            )
            for script in self._with_owner():
                for found in re.finditer(pattern, script.data):
                    node = script.root.descendant_for_byte_range(*found.span(1))
                    if node and "type" not in node.type and (found[1] != b"this" or owner in ancestors(node)):
                        self._plan.flag(
                            script, found.start(), "This reaches members by names that are not in the code."
                        )
        elif self._is_global:
            stem = os.path.basename(self._home.path).partition(".")[0]
            for hit in mentions(self._git, [stem]):
                alias = re.match(rb"\s*(?:import \* as|const) (\w+) (?:from|= require)", hit.text)
                importer = Script.load(self._git.workspace, hit.path) if alias else None
                if alias and importer:
                    pattern = _USES_WHOLE_MODULE.replace(b"NAME", alias[1])
                    for found in re.finditer(pattern, importer.data):
                        self._plan.flag(
                            importer, found.start(), "This reaches exports by names that are not in the code."
                        )

    def _with_owner(self) -> list[Script]:
        """The scripts that use the member, or name what holds it."""
        owner = syntax.owner_of(self._node)
        name = text_of(owner.child_by_field_name("name")) if owner else ""
        using = {script.path: script for script in self._scripts if script.edits}
        paths = {hit.path for hit in mentions(self._git, [name])} - using.keys() if name.isidentifier() else set()
        others = (Script.load(self._git.workspace, path) for path in sorted(paths) if path.endswith(("js", "ts", "sx")))
        return [*using.values(), *filter(None, others)]

    def _in_subclasses(self, new_name: str) -> None:
        for script in self._with_owner():
            for node in script.names(new_name):
                owner = syntax.owner_of(node)
                related = (each for each in (owner, syntax.owner_of(self._node)) if each)
                if is_field(node, "name", *syntax.METHODS, "public_field_definition") and any(
                    child.type == "class_heritage" for each in related for child in each.children
                ):
                    self._plan.flag(
                        script, node.start_byte, "This may override the renamed member, or be overridden by it."
                    )


def _is_key(name: "Node") -> bool:
    """Whether it names a member of an object literal."""
    member = name if name.type == "shorthand_property_identifier" else name.parent
    is_name = member == name or is_field(name, "key", "pair") or is_field(name, "name", "method_definition")
    return is_name and member is not None and member.parent is not None and member.parent.type == "object"


def _callee(node: "Node") -> str:
    return text_of(node.child_by_field_name("function"))


def _is_listed_by_name(script: Script, span: tuple[int, int]) -> bool:
    holder = Place(script, span).node.parent
    return holder is not None and holder.type == "array" and bool(re.search(rb"\w\.name\b", script.data))


def _is_label(fragment: "Node") -> bool:
    """The title of a test, or the name of a module."""
    holder = fragment.parent.parent if fragment.parent else None
    if holder is None or holder.type != "arguments" or holder.parent is None:
        return holder is not None and holder.type in ("import_statement", "export_statement")
    return bool(_TITLED.match(text_of(holder.parent))) and holder.named_children[0] == fragment.parent


def _is_decorated(declaration: "Node") -> bool:
    neighbours = [*declaration.children, *filter(None, [declaration.prev_named_sibling])]
    return any(each.type == "decorator" for each in neighbours)

"""Renaming a symbol of TypeScript or JavaScript."""

import re
from collections.abc import Sequence

from codegen.runtime import Conflict, InvalidInput, NotFound, ToolError
from codeplane.git.program import Git
from codeplane.index.grammars import text_of
from codeplane.index.python.scopes import is_field
from codeplane.index.python.source import ancestors
from codeplane.index.scan import Hit
from codeplane.progress import report
from codeplane.projects import folders_above, is_within, join
from codeplane.refactor.plan import Plan
from codeplane.refactor.typescript import syntax
from codeplane.refactor.typescript.data import flag_data
from codeplane.refactor.typescript.service import Place, Script, Service, typescript
from codeplane.refactor.typescript.unproven import Unproven
from codeplane.text import listing, shown

_RESERVED = re.compile(
    "await|break|case|catch|class|const|continue|debugger|default|delete|do|else|enum|export|extends|false|finally|for"
    "|function|if|implements|import|in|instanceof|interface|let|new|null|package|private|protected|public|return|static"
    "|super|switch|this|throw|true|try|typeof|var|void|while|with|yield|arguments|eval|undefined"
)


def plan_script_rename(
    git: Git, symbol: str, new_name: str, file: str | None, line: int | None, hits: Sequence[Hit]
) -> Plan:
    name = symbol.rpartition(".")[2].lstrip("#")
    new_name = new_name.lstrip("#")
    if not new_name.replace("$", "_").isidentifier() or name == new_name:
        raise InvalidInput(f"{new_name!r} is the name that it has already, or not one that JavaScript allows.")
    paths = sorted({hit.path for hit in hits if syntax.is_script(hit.path) and shown(hit.file) == hit.path})
    loaded = (Script.load(git.workspace, path) for path in paths)
    scripts = [script for script in loaded if script]
    found = [Place(script, node.byte_range) for script in scripts for node in script.names(name)]
    start = _find(found, symbol.replace("#", ""), file, line, git.workspace.focus)
    assert start.script
    plan = Plan(words=[name])
    with typescript(git.workspace, start.script.path, scripts) as service:
        report(f"Finding the uses of {name}")
        meanings = {place: service.definitions(place) for place in found}
        start = _declaration_of(start, meanings)
        if _RESERVED.fullmatch(new_name) and not syntax.is_member(start.node):
            raise InvalidInput(f"{new_name!r} is a reserved word.")
        edits = _edits(service, start, meanings, "#" * text_of(start.node).startswith("#") + new_name)
        edits |= dict.fromkeys(_through_package(git, start, meanings, edits), new_name)
        _refuse_collision(start, edits, new_name)
        for (script, span), text in edits.items():
            assert script
            script.edits[span] = text
        Unproven(git, plan, start, meanings, hits, scripts).flag(new_name)
        flag_data(git, service, plan, start)
        report("Checking the result")
        before = service.diagnostics([script.path for script in scripts])
        service.show_edits()
        plan.add_errors(before, service.diagnostics([script.path for script in scripts]))
    plan.summary = f"Rename {symbol} to {new_name} in {len(edits)} places."
    plan.changes = [script.change() for script in scripts if script.edits]
    return plan


def _find(found: Sequence[Place], symbol: str, file: str | None, line: int | None, focus: str) -> Place:
    parts = symbol.split(".")
    near = [
        place
        for place in found
        if place.script and file in (None, place.script.path) and line in (None, place.node.start_point[0] + 1)
    ]
    declared = [place for place in near if syntax.is_declaration(place.node)]
    named = [
        place
        for place in declared
        if [each.lstrip("#") for each in syntax.qualified(place.node)][-len(parts) :] == parts
    ]
    if line:
        named = (named or declared or near)[:1]
    # A key of an object or a local name yields to a declaration, and overloads are one symbol.
    for is_better in (
        lambda place: is_within(place.script.path, focus),
        lambda place: not is_field(place.node, "key", "pair"),
        lambda place: syntax.scope_of(place.node).parent is None,
    ):
        named = list(filter(is_better, named)) or named
    distinct = {(place.script, *syntax.qualified(place.node)): place for place in reversed(named)}
    if not distinct:
        where = f" on line {line} of {file}" if line else f" in {file}" if file else ""
        raise NotFound(f"Found no {symbol!r}{where}. For a parameter or a local name, give path and line.")
    if len(distinct) > 1:
        places = listing([f"{each.script.path}:{each.node.start_point[0] + 1}" for each in named if each.script])
        raise InvalidInput(f"{symbol} is defined at {places}. Choose one with path and line.", code="ambiguous")
    return next(iter(distinct.values()))


def _declaration_of(start: Place, meanings: dict[Place, list[Place]]) -> Place:
    """Asked at a use, TypeScript would only give an import another name in that one file."""
    if syntax.is_declaration(start.node) or "shorthand" in start.node.type:
        return start
    if meanings[start] and all(each.script is None for each in meanings[start]):
        raise ToolError("It can't be renamed, because it is defined in a library.", code="cannot_rename")
    return next((each for each in meanings[start] if each in meanings), start)


def _edits(service: Service, start: Place, meanings: dict[Place, list[Place]], new_name: str) -> dict[Place, str]:
    """TypeScript stops at a re-export, and at the edge of a project. So ask again at each use that it left out."""
    edits: dict[Place, str] = {}
    asked: set[Place] = set()
    waiting = [start]
    while waiting:
        asked.add(place := waiting[0])
        for each, text in service.rename(place, new_name).items():
            if each.script is None:
                raise ToolError(
                    "It can't be renamed, because a library, or a file that is not served, has it too.",
                    code="cannot_rename",
                )
            # Two halves, such as `old: new` and `new: old`, mean that both of its names change.
            is_whole = syntax.is_plain_specifier(each.node) or edits.get(each, text) != text
            edits[each] = new_name if is_whole else text
        whole = {each for each, text in edits.items() if text == new_name} | {start}
        left = (
            each for each in meanings if each not in edits and each not in asked and "shorthand" not in each.node.type
        )
        # After `exports = { old: new }`, whatever goes through that key keeps the old name.
        kept = {each for each, text in edits.items() if text.endswith(f": {new_name}")}
        left = (each for each in left if kept.isdisjoint(meanings[each]) and not _is_own_name(each, meanings))
        waiting = [each for each in left if not whole.isdisjoint(meanings[each])]
    if not edits:
        raise ToolError("TypeScript finds nothing to rename there.", code="cannot_rename")
    return edits


def _through_package(
    git: Git, start: Place, meanings: dict[Place, list[Place]], edits: dict[Place, str]
) -> list[Place]:
    """The uses in files that import the symbol by its own package's name, which leads nowhere until that is built."""

    def is_exported(place: Place) -> bool:
        holder = place.node.parent.parent if place.node.parent else None
        holder = holder.parent if holder and holder.type == "lexical_declaration" else holder
        return holder is not None and holder.type == "export_statement" and syntax.is_declaration(place.node)

    if not start.script or not is_exported(start) or any(is_exported(each) and each not in edits for each in meanings):
        return []
    manifests = (
        Script.load(git.workspace, join(folder, "package.json")) for folder in folders_above(start.script.path)[1:]
    )
    package = next((re.search(r'"name":\s*"([^"]+)"', each.document.text) for each in manifests if each), None)
    found = []
    for place in meanings if package else ():
        statement = next((each for each in ancestors(place.node) if each.type == "import_statement"), None)
        origin = text_of(statement.child_by_field_name("source")).strip("\"'") if statement else ""
        if package and origin == package[1] and place not in edits and syntax.is_plain_specifier(place.node):
            uses = [each for each in meanings if each.script is place.script and meanings[each] in ([], [place])]
            found += [each for each in uses if each.node.type in ("identifier", "type_identifier")]
    return found


def _is_own_name(place: Place, meanings: dict[Place, list[Place]]) -> bool:
    """Whether a file chose this name itself, by a default import or by destructuring, so that it can keep it."""
    if syntax.is_member(place.node) or (place.node.parent and place.node.parent.type.endswith("port_specifier")):
        return False
    nodes = (each.node for each in meanings if each.script is place.script)
    return any(
        node.type == "shorthand_property_identifier_pattern" or (node.parent and node.parent.type == "import_clause")
        for node in nodes
    )


def _refuse_collision(start: Place, edits: dict[Place, str], new_name: str) -> None:
    """A variable that hides another, or is hidden by it, causes no error, so it is looked for here."""
    is_member = syntax.is_member(start.node)
    for script in {place.script for place in edits if place.script}:
        region = syntax.scope_of(start.node) if script is start.script else script.root
        if is_member:
            region = (syntax.owner_of(start.node) if script is start.script else None) or region
        binds = any(place.script is script and not syntax.is_member(place.node) for place in edits)
        for node in script.names(new_name):
            inside = region.start_byte <= node.start_byte < region.end_byte
            if is_member:
                clashes = (
                    script is start.script
                    and syntax.is_member(node)
                    and syntax.is_declaration(node)
                    and syntax.owner_of(node) == region
                    and not is_field(node, "key", "pair")
                )
            else:
                clashes = binds and not re.match("(private_)?property_", node.type)
            if inside and clashes:
                raise Conflict(
                    f"{new_name} already means something at {script.path}:{node.start_point[0] + 1}. "
                    "Choose another name, or rename that one first.",
                    code="name_collision",
                )

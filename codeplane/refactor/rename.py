"""Renaming a symbol: choosing its language, and the steps for Python."""

import keyword

from codegen.runtime import Conflict, InvalidInput, NotFound, ToolError
from codeplane.git.program import Git
from codeplane.index.python.mirror import mirrored
from codeplane.index.python.navigation import Navigator, Site, base_names, classes_in
from codeplane.index.python.references import symbols_named
from codeplane.index.python.resolution import Resolution, Symbol, member_names
from codeplane.index.python.scopes import Bindings, is_binding, namespace_of, role_of, scopes_around
from codeplane.index.python.source import is_python
from codeplane.index.scan import Hit
from codeplane.progress import report
from codeplane.projects import is_within
from codeplane.refactor.hazards import flag_hazards
from codeplane.refactor.plan import Plan
from codeplane.refactor.previews import make_preview, mentions
from codeplane.refactor.strings import StringUses
from codeplane.refactor.typescript.rename import plan_script_rename
from codeplane.refactor.typescript.syntax import is_script
from codeplane.refactor.unproven import flag_unproven
from codeplane.refactor.untyped import UntypedUses
from codeplane.text import listing
from codeplane.workspace import Place
from generated.codeplane.models import Refactoring


def preview_rename(
    place: Place,
    symbol: str,
    new_name: str,
    *,
    path: str | None = None,
    line: int | None = None,
    owner: str | None = None,
    python: str | None = None,
) -> Refactoring:
    """Work out a rename, check it, and keep it for `apply_preview`."""
    return make_preview(
        Git(place), plan_rename, owner, symbol=symbol, new_name=new_name, path=path, line=line, python=python
    )


def plan_rename(git: Git, symbol: str, new_name: str, path: str | None, line: int | None, python: str | None) -> Plan:
    name = symbol.rpartition(".")[2]
    if line and not path:
        raise InvalidInput("line needs path.")
    if not name.lstrip("#").replace("$", "_").isidentifier():
        raise InvalidInput(f"{name!r} is not a name.")
    file = git.workspace.real(path) if path else None
    if file and not is_python(file) and not is_script(file):
        message = "Only Python, TypeScript and JavaScript can be renamed. Use search_code and file_edit."
        raise InvalidInput(message, code="unsupported_language")
    hits = mentions(git, [name.lstrip("#")])
    paths = [file] if file else [hit.path for hit in hits]
    has_scripts = any(map(is_script, paths))
    if not has_scripts or any(map(is_python, paths)):
        try:
            return _plan_python_rename(git, symbol, new_name, file, line, python, hits)
        except NotFound:
            if not has_scripts:
                raise
    return plan_script_rename(git, symbol, new_name, file, line, hits)


def _plan_python_rename(
    git: Git, symbol: str, new_name: str, file: str | None, line: int | None, python: str | None, hits: list[Hit]
) -> Plan:
    name = symbol.rpartition(".")[2]
    _check_names(name, new_name)
    plan = Plan(words=[name])
    with mirrored(git, python) as mirror:
        with mirror.serve() as server:
            report(f"Finding the uses of {name}")
            resolution = Resolution(Navigator(mirror, server), name)
            target = _find(resolution, symbol, file, line, git.workspace.focus)
            if target.outside or not target.definitions:
                reason = target.outside[0] if target.outside else "its definition was not found"
                raise ToolError(f"{symbol} can't be renamed, because {reason}.", code="cannot_rename")
            untyped = UntypedUses(git, resolution, target, new_name, plan)
            untyped.join_informal_interface()
            _refuse_collision(resolution, target, new_name)
            for site in target.sites:
                site.source.replace(site.node, new_name)
            untyped.rename()
            others = StringUses(git, untyped, hits).rename()
            flag_hazards(untyped, hits)
            edited = [source for source in (*mirror.sources.values(), *others) if source.edits]
            places = sum(len(source.edits) for source in edited)
            flag_unproven(git, untyped, is_unread=places <= len(target.definitions))
        plan.summary = f"Rename {symbol} to {new_name} in {places} places."
        plan.changes = [source.change() for source in edited]
        plan.check(mirror, [source.path for source in resolution.sources])
    _note_namesakes(resolution, target, plan)
    return plan


def _check_names(name: str, new_name: str) -> None:
    for word in (name, new_name):
        if not word.isidentifier() or keyword.iskeyword(word):
            raise InvalidInput(f"{word!r} is not a name that Python allows.")
        if word.startswith("__") and word.endswith("__"):
            raise ToolError(f"Python and its tools look up {word} by that name.", code="cannot_rename")
    if name == new_name:
        raise InvalidInput("new_name is the name that it has already.")


def _find(resolution: Resolution, qualified: str, file: str | None, line: int | None, focus: str) -> Symbol:
    found = symbols_named(resolution, qualified, file)
    if line:
        there = [
            (symbol, site)
            for symbol in resolution.symbols
            for site in symbol.sites
            if (site.source.path, site.line) == (file, line)
        ]
        # Of several symbols on the line, as in `self.tax = tax`, the one named is meant, or else the first.
        there.sort(key=lambda pair: (pair[0] not in found, pair[1].node.start_byte))
        found = dict(there[:1])
    if len(found) > 1:
        found = {symbol: site for symbol, site in found.items() if is_within(site.source.path, focus)} or found
    if len(found) > 1:
        # An attribute that is only assigned on `self` yields to a definition.
        found = {symbol: site for symbol, site in found.items() if role_of(site.node) != "attribute"} or found
    if not found:
        where = f" on line {line} of {file}" if line else f" in {file}" if file else " in any Python file"
        raise NotFound(f"Found no {qualified!r}{where}. For a parameter or a local name, give path and line.")
    if len(found) > 1:
        places = listing([f"{site.source.path}:{site.line}" for site in found.values()])
        raise InvalidInput(f"{qualified} is defined at {places}. Choose one with path and line.", code="ambiguous")
    return next(iter(found))


def _refuse_collision(resolution: Resolution, target: Symbol, new_name: str) -> None:
    if clash := _clash_in_scope(resolution, target, new_name) or _clash_in_class(resolution, target, new_name):
        raise Conflict(
            f"{new_name} already means something at {clash.source.path}:{clash.line}, where {resolution.name} is "
            "visible too. Choose another name, or rename that one first.",
            code="name_collision",
        )


def _clash_in_scope(resolution: Resolution, target: Symbol, new_name: str) -> Site | None:
    """A place where the renamed symbol would hide another name, or be hidden by it."""
    modules = {module for module, _ in target.namespaces}
    for source in resolution.navigator.mirror.sources.values():
        if source.module not in modules or not source.mentions(new_name):
            continue
        theirs = Bindings(source, new_name)
        for node in source.names(new_name):
            if role_of(node) == "variable" or is_binding(node):
                scopes = scopes_around(node)
                searched = scopes[: scopes.index(theirs.resolve(node)) + 1]
                visible = [scope for scope in searched if scope == scopes[0] or scope.type != "class_definition"]
                if any(namespace_of(source, scope) in target.namespaces for scope in visible):
                    return Site(source, node)
        for site in target.sites:
            if site.source is source and role_of(site.node) == "variable":
                scopes, hiding = scopes_around(site.node), theirs.resolve(site.node)
                if scopes.index(hiding) < scopes.index(resolution.bindings(source).resolve(site.node)):
                    return site
    return None


def _clash_in_class(resolution: Resolution, target: Symbol, new_name: str) -> Site | None:
    """A base, subclass or fellow mixin that has a member of the new name already."""
    if not target.classes:
        return None
    navigator = resolution.navigator
    sources = navigator.mirror.sources.values()
    classes = [Site(source, node) for source in sources if source.mentions(new_name) for node in classes_in(source)]
    holders = [site for site in classes if new_name in member_names([site])]
    mixers = (Site(source, node) for source in sources for node in classes_in(source) if len(base_names(node)) > 1)
    for site in (*target.classes, *holders, *(mixers if holders else ())):
        lineage = [site, *navigator.supertypes(*site)]
        if any(each in target.classes for each in lineage):
            for each in lineage:
                if each.source.mentions(new_name) and new_name in member_names([each]):
                    return each
    return None


def _note_namesakes(resolution: Resolution, target: Symbol, plan: Plan) -> None:
    others = [symbol for symbol in resolution.symbols if symbol is not target and symbol.is_resolved]
    kept = (site for symbol in others for site in symbol.sites if site.node.byte_range not in site.source.edits)
    plan.namesakes = {(site.source.path, site.line) for site in kept}
    if paths := sorted({path for path, _ in plan.namesakes}):
        plan.warnings.append(f"Other symbols named {resolution.name} keep their name, in {listing(paths)}.")

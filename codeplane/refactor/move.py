"""Moving a file or a folder, and what imports it."""

import os
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from codegen.runtime import Conflict, InvalidInput, NotFound
from codeplane.git.program import Git, literal
from codeplane.index.grammars import language_of, text_of
from codeplane.index.python.mirror import find_pyrefly, mirrored
from codeplane.index.python.source import Source, binds_in_module, call_around, is_docstring, is_python
from codeplane.index.scan import list_files
from codeplane.index.symbols import SymbolIndex
from codeplane.projects import Projects
from codeplane.refactor.hazards import flag_other_python, flag_pickles
from codeplane.refactor.imports import ImportMender
from codeplane.refactor.locations import Locations
from codeplane.refactor.modules import Relocation
from codeplane.refactor.plan import Plan
from codeplane.refactor.previews import make_preview, mentions
from codeplane.refactor.scripts import COMPONENT_SUFFIXES, SCRIPT_SUFFIXES, ScriptMender
from codeplane.refactor.strings import SETTINGS_SUFFIXES
from codeplane.storage import FileState, read_state
from codeplane.text import listing, shown
from codeplane.transaction import Change
from codeplane.workspace import Place, Workspace
from generated.codeplane.models import Refactoring

# Functions whose string argument is a module's name, or starts with one.
_IMPORTING = ("patch", "import_module", "__import__", "importorskip", "setattr", "delattr", "find_spec", "run_module")
_UNMENDED = {"Go", "Rust", "C", "C++", "C#", "Java", "Kotlin", "Swift", "Ruby", "PHP"}


def preview_move(
    place: Place, path: str, destination: str, *, owner: str | None = None, python: str | None = None
) -> Refactoring:
    """Work out a move, check it, and keep it for `apply_preview`."""
    return make_preview(Git(place), plan_move, owner, path=path, destination=destination, python=python)


def plan_move(git: Git, path: str, destination: str, python: str | None) -> Plan:
    workspace = git.workspace
    old, new = workspace.entry(path), workspace.entry(destination)
    if not os.path.lexists(workspace.top / old):
        raise NotFound(f"There is no file or folder {path!r}.")
    if os.path.lexists(workspace.top / new):
        raise Conflict(f"{new} exists already. Give the whole new path, not its folder.", code="already_exists")
    if PurePosixPath(new).is_relative_to(old):
        raise InvalidInput("A folder can't be moved into itself.")
    is_folder = (workspace.top / old).is_dir() and not (workspace.top / old).is_symlink()
    files = list_files(git, [literal(old)]) if is_folder else [old]
    states = {file: state for file in files if (state := read_state(workspace.top, workspace.entry(file)))}
    if not states or any(shown(file) != file for file in states):
        raise InvalidInput(f"{old} holds no file that git would track, or one whose name is not UTF-8.")
    moved = {file: new + file[len(old) :] for file in states}

    if Projects(workspace).is_installed(old):
        raise InvalidInput(f"{old} belongs to a virtual environment or an installed package.", code="path_refused")
    plan = Plan(f"Move {old} to {new}.", moves={target: file for file, target in moved.items()})
    words = [old] if PurePosixPath(old).name == PurePosixPath(new).name else [old, PurePosixPath(old).name]
    module = None
    mended, old_names = _mend_scripts(git, moved, plan)
    words += old_names
    if any(file.endswith(SCRIPT_SUFFIXES) for file in moved) and not is_folder:
        # Imports and settings name such a file without its suffix, or by that of its compiled form.
        words += ["/".join(PurePosixPath(old).with_suffix("").parts[-2:]), PurePosixPath(old).with_suffix(".js").name]
    if any(map(is_python, moved)) and (is_folder or is_python(new)):
        move = Relocation(workspace.top, Projects(workspace), old, new, moved)
        if not move.old or not move.new or (not is_folder and PurePosixPath(old).stem == "__init__"):
            raise InvalidInput("To move a package, give its folder. Its __init__.py can't move alone.")
        module = ".".join(move.old[len(move.root(move.old)) :])
        words = ["/".join(move.old), module]
        if move.old[-1] != move.new[-1]:
            words.append(move.old[-1])
        flag_other_python(plan, mentions(git, words[1:2]), rb"\b(import|from) %b\b" % re.escape(words[1].encode()))
        flag_pickles(git, plan, module)
        sources = _mend_python(git, move, list(filter(is_python, moved)), plan)
        plan.changes = _changes(states, moved, [*mended, *sources])
    else:
        sources, plan.changes = [], _changes(states, moved, mended)
    if any(map(is_python, moved)):
        _check(git, plan, [source.path for source in sources], old, python)
    if languages := sorted(_UNMENDED.intersection(map(language_of, moved))):
        plan.warnings.append(f"Imports in {listing(languages)} are neither mended nor checked.")
    if is_folder and (left := _ignored_files(git, old)):
        plan.warnings.append(f"Ignored files stay where they are: {listing(left)}.")
    locations = Locations(git, old, new, moved, plan)
    locations.flag_dependents(module)
    locations.mend_links()
    plan.words = words
    return plan


def _changes(states: dict[str, FileState], moved: dict[str, str], mended: list[Source]) -> list[Change]:
    edits = (source.change() for source in mended if source.edits)
    changes = {change.path: change for change in edits if change.after != change.before}
    for file, target in moved.items():
        edited = changes.get(file)
        changes[file] = Change(path=file, before=edited.before if edited else states[file], after=None)
        changes[target] = Change(path=target, before=None, after=edited.after if edited else states[file])
    return sorted(changes.values(), key=lambda change: change.path)


def _check(git: Git, plan: Plan, importers: list[str], old: str, python: str | None) -> None:
    if find_pyrefly() is None:
        plan.warnings.append("The result was not checked, because Pyrefly is not installed.")
        return
    importers += [hit.path for hit in mentions(git, [PurePosixPath(old).stem])]
    with mirrored(git, python) as mirror:
        plan.check(mirror, importers)


def _load(git: Git, paths: Iterable[str]) -> list[Source]:
    projects, index = Projects(git.workspace), SymbolIndex(git.workspace.top)
    own = (
        path
        for path in dict.fromkeys(paths)
        if shown(path) == path and index.is_direct(path) and not projects.is_installed(path)
    )
    return [source for path in own if (source := Source.load(git.workspace, path))]


def _mend_scripts(git: Git, moved: dict[str, str], plan: Plan) -> tuple[list[Source], list[str]]:
    """The scripts, and the aliases by which they imported the moved files."""
    if all(map(is_python, moved)):
        return [], []
    files = list_files(git)
    # Every script is read: an index file is imported by its folder's name, or by none, and an alias by any.
    sources = _load(git, (file for file in (*moved, *files) if file.endswith((*SCRIPT_SUFFIXES, *COMPONENT_SUFFIXES))))
    mender = ScriptMender(git.workspace, files, moved, plan)
    for source in sources:
        mender.mend(source)
    return sources, sorted(mender.old_names)


def _mend_python(git: Git, move: Relocation, moved: list[str], plan: Plan) -> list[Source]:
    package = "/".join((*move.old[:-1], "__init__.py"))
    shadowed = _is_shadowed(git.workspace, package, move.old[-1])
    named = [hit.path for hit in mentions(git, [move.old[-1]])]
    sources = _load(git, (path for path in (*moved, *named) if path.endswith((".py", ".pyi", *SETTINGS_SUFFIXES))))
    for source in sources:
        if is_python(source.path):
            ImportMender(source, move, shadowed=shadowed and source.path != package).mend()
        if source.path == package:
            _mend_listed_submodule(source, move)
        if not shadowed:
            _mend_dotted_names(source, move, plan)
    return sources


def _mend_dotted_names(source: Source, move: Relocation, plan: Plan) -> None:
    """Respell the module's name in strings and settings: `mock.patch("shop.cart.tax")`, or `shop.cart:main`."""
    for root in move.roots(source.path):
        old = move.old[len(root) :]
        if not old or move.root_of(source.path, old) != root:
            continue
        new = ".".join(move.absolute_name(move.new, root))
        for start, end in source.spans(".".join(old)):
            before, after = source.data[max(start - 1, 0) : start], source.data[end : end + 200]
            node = source.root.descendant_for_byte_range(start, end) if is_python(source.path) else None
            if before in (b".", b"/", b"-") or (node and (node.type != "string_content" or is_docstring(node))):
                continue
            whole = not node or (node.start_byte == start and re.fullmatch(r"[\w.:]+", text_of(node)))
            imported = node is not None and call_around(node)[0] in _IMPORTING
            if whole and (imported or len(old) > 1 or re.match(rb"(\.\w+)*:\w", after)):
                source.edits[start, end] = new
            elif (
                node and re.search(rb"\b(import|from) $", source.data[node.start_byte : start]) and new != ".".join(old)
            ):
                plan.flag(source, start, "This string holds code that imports the module by its old name.")


def _is_shadowed(workspace: Workspace, package: str, name: str) -> bool:
    """Whether a package binds its module's name to something else, as `from .parse import parse` does."""
    source = Source.load(workspace, package)
    for node in filter(binds_in_module, source.names(name) if source else ()):
        statement = node.parent.parent if node.parent else None
        origin = text_of(statement.child_by_field_name("module_name")) if statement else ""
        if origin != "." and origin.rpartition(".")[2] != PurePosixPath(package).parent.name:
            return True
        if origin.endswith(f".{name}"):
            return True
    return False


def _mend_listed_submodule(package: Source, move: Relocation) -> None:
    """A package's `__all__` may list a module that the package never imports."""
    name = move.old[-1]
    if any(map(binds_in_module, package.names(name))):
        return
    for text in package.exported(name):
        string = text.parent
        if move.new[:-1] == move.old[:-1]:
            package.replace(text, move.new[-1])
        elif string and string.parent and string.parent.type in ("list", "tuple"):
            comma = string.next_sibling if string.next_sibling and string.next_sibling.type == "," else None
            end = (comma.next_sibling or comma).start_byte if comma else string.end_byte
            package.edits[string.start_byte, end] = ""


def _ignored_files(git: Git, folder: str) -> list[str]:
    ignored = git.run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", literal(folder)).names
    return [file for file in ignored if "/__pycache__/" not in file]

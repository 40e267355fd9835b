"""`%%toolspec` and `%codegen`."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click
from IPython.display import display

from .. import ir
from ..analysis.package import lower
from ..output import summary
from ..problems import Problem, ProjectError, SpecError, suggestion
from ..runtime import SetupError, ToolError
from ..runtime.auth.claim_flags import claim_option
from ..runtime.bodies.handler import Handler
from ..runtime.client import ClientHandle
from ..spec.loading import load_text
from . import formatters, saving
from .reloading import loaded_toolsets
from .scratch import Policy
from .workspace import Place, Workspace

_CELL = "cell"


class CellError(Exception):
    """What stopped a magic. It is shown without a traceback, since the fault is not in any Python."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


def load(shell: Any) -> None:
    with _without_traceback():
        Place.enter()
    # `%reload_ext` must not lose the rows.
    if "toolspec" not in shell.meta:
        shell.meta["toolspec"] = Workspace(shell.user_ns)
        shell.events.register("pre_run_cell", shell.meta["toolspec"].note_cell)
    workspace = shell.meta["toolspec"]
    formatters.register(shell)
    shell.register_magic_function(_magic(_toolspec, "%%toolspec", workspace), "cell", "toolspec")
    shell.register_magic_function(_magic(_codegen, "%codegen", workspace), "line", "codegen")


def _magic(command: click.Command, name: str, workspace: Workspace) -> Callable[..., None]:
    def magic(line: str, cell: str = "") -> None:
        with _without_traceback(_as_numbered(cell, workspace)):
            try:
                arguments = shlex.split(line, comments=True)
            except ValueError as error:
                raise click.UsageError(str(error)) from None
            command.main(arguments, name, standalone_mode=False, obj=(workspace, cell))

    magic.__doc__ = command.get_help(click.Context(command, info_name=name))
    return magic


def _as_numbered(cell: str, workspace: Workspace) -> str:
    """The magic's text, on the lines that it has in its cell: below any blank ones, and the magic's own."""
    return "\n" * (workspace.blank_lines + 1) + cell


def _shared_options(function: Callable[..., None]) -> Callable[..., None]:
    options = (
        click.option("--user", metavar="ID", help="Make the client's calls as this user."),
        claim_option,
        click.option("--fresh", is_flag=True, help="Start with an empty scratch database."),
        click.option(
            "--allow-data-loss", is_flag=True, help="Apply an edit that drops scratch data, and keep the rest."
        ),
        click.option("--database", metavar="URL", help="Use this database, and not a scratch one."),
        click.pass_obj,
    )
    for option in reversed(options):
        function = option(function)
    return function


@click.command(epilog="Example: %%toolspec --user ann --save")
@click.option("--save", is_flag=True, help="Also write the cell to specs/NAME.yaml.")
@click.option("--force", is_flag=True, help="With --save, replace a file that was edited elsewhere.")
@click.option(
    "--owner",
    multiple=True,
    metavar="TABLE.COLUMN[=CLAIM]",
    help="With --database, a column that holds the caller's id, or this claim.",
)
@click.option("--shared", multiple=True, metavar="PATTERN", help="With --owner, tables that every caller may read.")
@_shared_options
def _toolspec(
    given: tuple[Workspace, str],
    save: bool,
    force: bool,
    user: str | None,
    _claims: dict[str, object],
    owner: tuple[str, ...],
    shared: tuple[str, ...],
    **policy: Any,
) -> None:
    """Generate and load the spec in this cell, and bind a client under its name. The rows outlast a re-run.

    With --database, a cell that has no `tables` gets those of the database, which is then external.
    """
    (workspace, cell), place = given, Place.enter()
    chosen = Policy(**policy)
    text, added, review = cell.rstrip("\n") + "\n", "", list[str]()
    if chosen.database is not None:
        from .databases import with_tables  # It loads SQLAlchemy.

        added, review = with_tables(_as_numbered(text, workspace), _CELL, chosen.database, owner, shared)
    elif owner or shared:
        raise click.UsageError(f"--{'owner' if owner else 'shared'} goes with --database.")
    text += added
    package = lower(load_text(_as_numbered(text, workspace), _CELL))
    path = saving.destination(package.name, text, place, force=force) if save else None
    workspace.load_cell(package, place, chosen, saved=save)
    client, notes = workspace.bind(package.name, place, user, _claims)
    notes += [*review, *map(str, package.warnings), *_missing_handlers(client)]
    if path is not None:
        saving.save(text, path)
        notes.append(f"Saved as {place.shown(path)}. %codegen adds its package to the project.")
        handlers = {tool.name: tool.body.handler for tool in package.tools if isinstance(tool.body, ir.Handler)}
        if local := [name for name, path in handlers.items() if path.startswith("__main__:")]:
            notes.append(f"Before serving it, move the handlers of {', '.join(local)} from the notebook to a module.")
    display(client.catalogue(notes))


@click.command(epilog="Example: %codegen library --user ann")
@click.argument("names", nargs=-1)
@_shared_options
def _codegen(
    given: tuple[Workspace, str], names: tuple[str, ...], user: str | None, _claims: dict[str, object], **policy: Any
) -> None:
    """Regenerate the project, and reload it in this kernel. The specs in NAMES, or else all, get clients."""
    workspace, place = given[0], Place.enter()
    out, chosen = place.project.out, Policy(**policy)
    if chosen.database is not None and not names:
        raise click.UsageError("With --database, name the specs that are to use it.")
    if not place.project.specs.is_dir():
        raise ProjectError(f"There is no folder {place.shown(place.project.specs)} yet; %%toolspec --save makes it")
    changes = place.project.generate()
    folders = {path.parent.name: path.parent.resolve() for path in sorted(out.glob("*/toolset.py"))}
    if unknown := next((name for name in names if name not in folders), None):
        raise ProjectError(f"The project has no spec named `{unknown}`{suggestion(unknown, folders)}")
    bound = names or [name for name in folders if workspace.is_free(name)]
    for name, folder in folders.items():
        if name in bound or place.package(name) in loaded_toolsets():
            is_edited = workspace.has_unsaved_edits(place.package(name), folder)
            workspace.load(place.package(name), folder, place, chosen if name in names or not names else None)
            if is_edited:
                print(f"{name} is now the project's version, without its cell's edits. %%toolspec --save keeps those.")
    clients = []
    for name in bound:
        client, notices = workspace.bind(name, place, user, _claims)
        clients.append(client)
        for notice in notices:
            print(notice)
    print(f"{place.shown(out)}: {summary(changes)}. Clients: {', '.join(bound) or 'none'}")
    for client in clients if names else ():
        display(client.catalogue(list(_missing_handlers(client))))


def _missing_handlers(client: ClientHandle) -> Iterator[str]:
    """Not errors, since a handler that uses the package's tables can only be defined after it."""
    for tool in client.registry:
        try:
            tool.body.check_setup(tool.toolset)
        except SetupError as error:
            module, _, function = (tool.body.path if isinstance(tool.body, Handler) else "").partition(":")
            if module == "__main__" and isinstance(error.__cause__, AttributeError):
                yield f"{tool.tool_name} will work once a cell defines {function}(args, call)."
            else:
                yield f"{tool.tool_name}: {error}"


@contextmanager
def _without_traceback(cell: str = "") -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        lines = cell.split("\n")
        raise CellError("\n".join(_pointed(problem, lines) for problem in error.problems)) from None
    except click.ClickException as error:
        raise CellError(f"{error.format_message()} (--help lists the options)") from None
    except click.Abort:
        raise KeyboardInterrupt from None
    except (ProjectError, SetupError, ToolError) as error:
        raise CellError(str(error)) from None


def _pointed(problem: Problem, lines: list[str]) -> str:
    """The message, and for a cell the line that it is about, since a notebook seldom shows line numbers."""
    position = problem.position
    if position.file != _CELL or not 1 < position.line <= len(lines) or not lines[position.line - 1].strip():
        return str(problem)
    start = max(0, position.column - 80)
    source = "".join(
        letter if letter.isprintable() else " " for letter in lines[position.line - 1][start : start + 120]
    )
    return f"{problem}\n{position.line:>5} | {source}\n      | {' ' * (position.column - 1 - start)}^"

"""`python -m codegen`, or `toolspec`. Each module of `commands` holds one `command`."""

import gc
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from . import commands
from .problems import ProjectError, SpecError


class _Commands(click.Group):
    """Imports only the command that is run. `import_` is the module of `import`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _modules():
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{_modules()[cmd_name]}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (SpecError, ProjectError) as error:
            click.echo(str(error), err=True)
            ctx.exit(1)


def _modules() -> dict[str, str]:
    return {module.name.rstrip("_"): module.name for module in pkgutil.iter_modules(commands.__path__)}


def main(argv: Sequence[str] | None = None) -> None:
    args = list(sys.argv[1:] if argv is None else argv)
    if not args or (args[0].startswith("-") and args[0] not in ("-h", "--help")):
        args.insert(0, "generate")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A Windows console or pipe lacks most characters.
    # JupyterLab brings this optional part of `jsonschema`, which takes over a second to import and is never used here.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    group = _Commands(
        help="Generate tools from specs. With no command, runs generate.",
        epilog=example("check"),
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    # Nearly all that a run makes lives to its end, so looking for garbage is seldom worth its time.
    gc.set_threshold(50_000)
    if args[0] in ("generate", "check"):
        gc.set_threshold(500_000)
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # Finding them reads every installed package.
    try:
        group.main(args, prog_name="toolspec" if Path(sys.argv[0]).stem == "toolspec" else "python -m codegen")
    finally:
        gc.freeze()


def example(arguments: str) -> str:
    """The end of a command's help."""
    return f"\b\nExample:\n  python -m codegen {arguments}"


def folder_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """`--specs` and `--out`, for `Project.find`."""
    folder = click.Path(file_okay=False, path_type=Path)
    function = click.option("--out", type=folder, help="The folder of packages. Default: generated.")(function)
    return click.option("--specs", type=folder, help="The folder of specs. Default: specs.")(function)

"""`python -m generated.NAME`. Each module of `commands` is one command."""

import gc
import importlib.util
import os
import pkgutil
import sys
from collections.abc import Callable, Sequence
from typing import Any

import click

from . import commands
from .errors import SetupError
from .observability.exporting import flush
from .observability.options import with_operating_options
from .registry import Registry
from .toolset import Toolset

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_MODEL_SETTINGS = (
    ("OPENAI_BASE_URL", "URL", "A Chat Completions server to use in place of OpenAI."),
    ("OPENAI_MODEL", "NAME", "The model, in place of the spec's."),
    ("CHAT_MAX_TURNS", "N", "The most model calls for one message."),
    ("CHAT_MAX_MESSAGE", "N", "The most characters in a message."),
    ("CHAT_MAX_CONTEXT", "N", "The most characters of a conversation that the model is shown."),
    ("CHAT_RATE", "N", "The most messages a minute from one user."),
    ("CHAT_TIMEOUT", "N", "The most seconds for one model call."),
)


class _Commands(click.Group):
    """Imports only the command that is run. A module's `command(registry)` gives None where it doesn't apply."""

    def __init__(self, registry: Registry) -> None:
        super().__init__(
            help=f"The tools of {registry.toolset.name}. With no command, serves them over MCP on stdio.",
            epilog=example(registry.toolset, "tools"),
            context_settings={"help_option_names": ["-h", "--help"]},
        )
        self._registry = registry
        self._names = [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def list_commands(self, ctx: click.Context) -> list[str]:
        return self._names

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._names:
            return None
        command: click.Command | None = importlib.import_module(f"{commands.__name__}.{cmd_name}").command(
            self._registry
        )
        if command is not None:
            command = with_operating_options(command, self._registry.toolset.server_name)
            _yield_flags_to_settings(command, self._registry.toolset)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SetupError as error:
            raise click.ClickException(str(error)) from None
        finally:
            self._registry.toolset.close()
            flush()


def _yield_flags_to_settings(command: click.Command, toolset: Toolset) -> None:
    """A spec's setting keeps its flag, even if a later release gives the command a flag of the same name."""
    names = {setting.name for setting in toolset.declared_settings}
    settings = [each for each in command.params if each.name in names and each.expose_value]
    flags = {flag for each in settings for flag in each.opts}
    command.params = [each for each in command.params if each in settings or flags.isdisjoint(each.opts)]


def _with_command_first(args: list[str]) -> list[str]:
    """Flags alone are those of `serve`. The flags that every command takes may also stand before its name."""
    index = 0
    while index < len(args) and args[index].partition("=")[0] in ("--env-file", "--log-level", "--log-format"):
        index += 1 if "=" in args[index] else 2
    if index < len(args) and not args[index].startswith("-"):
        return [args[index], *args[:index], *args[index + 1 :]]
    return ["serve", *args]


def main(registry: Registry, argv: Sequence[str] | None = None) -> None:
    args = list(sys.argv[1:] if argv is None else argv)
    if not args or (args[0].startswith("-") and args[0] not in ("-h", "--help")):
        args = _with_command_first(args)
    # At Python's default of 700, a seventh of the start goes on looking for garbage among the modules being imported.
    gc.set_threshold(10_000)
    _Commands(registry).main(args, prog_name=f"python -m {registry.toolset.package}")


def example(toolset: Toolset, arguments: str) -> str:
    """The end of a command's help."""
    return f"\b\nExample:\n  python -m {toolset.package} {arguments}"


def setting_options(toolset: Toolset) -> Decorator:
    """The flags whose values `toolset.configure` takes."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for setting in reversed(toolset.declared_settings):
            if not setting.secret:
                flag = f"{setting.flag}/--no-{setting.flag[2:]}" if setting.type == "boolean" else setting.flag
                described = f"{setting.description} [env: {setting.env}]"
                function = click.option(flag, setting.name, default=None, help=described)(function)
        if toolset.has_tables or has_agent(toolset):
            described = "A SQLite, PostgreSQL or MySQL URL. Default: a file in your data folder. [env: DATABASE_URL]"
            function = click.option("--database-url", metavar="URL", help=described)(function)
        return function

    return decorate


def environment_option(variable: str, metavar: str, description: str) -> Decorator:
    """A flag that sets an environment variable, which is where the setting is read, by worker processes too."""

    def export(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
        if value is not None:
            os.environ[variable] = value

    flag = "--" + variable.lower().replace("_", "-")
    described = f"{description} [env: {variable}]"
    return click.option(flag, metavar=metavar, help=described, callback=export, expose_value=False)


def token_options(function: Callable[..., Any]) -> Callable[..., Any]:
    described = "Where clients find the server, behind a proxy. It is also the default audience."
    function = environment_option("PUBLIC_URL", "URL", described)(function)
    described = "The claim that holds the audience, such as client_id or azp. Default: aud."
    function = environment_option("JWT_AUDIENCE_CLAIM", "NAME", described)(function)
    function = environment_option("JWT_AUDIENCE", "TEXT", "A token's `aud`.")(function)
    return environment_option("JWT_ISSUER", "TEXT", "A token's `iss`.")(function)


def has_agent(toolset: Toolset) -> bool:
    return importlib.util.find_spec(f"{toolset.package}.agent") is not None


def model_options(toolset: Toolset) -> Decorator:
    """The flags of the agent, for a spec that has one."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for variable, metavar, description in reversed(_MODEL_SETTINGS if has_agent(toolset) else ()):
            function = environment_option(variable, metavar, description)(function)
        return function

    return decorate


user_option = click.option("--user", metavar="ID", help="Make every call as this user, and hide that parameter.")
no_auth_option = click.option(
    "--no-auth", is_flag=True, help="Trust the arguments to name the caller. Over HTTP, for loopback only."
)
read_only_option = click.option("--read-only", is_flag=True, help="Offer only the tools that change nothing.")


def offered(registry: Registry, *, read_only: bool) -> Registry:
    return registry.subset(lambda tool: tool.read_only) if read_only else registry


def print_json(text: str) -> None:
    """JSON is UTF-8, whatever the terminal's encoding."""
    click.echo(text.encode(errors="backslashreplace"))

"""`call`."""

import asyncio
import sys
from typing import Any

import click

from ..auth.claim_flags import claim_option
from ..auth.confirmation import approved
from ..auth.identity import with_claims
from ..cli import example, print_json, setting_options, user_option
from ..data import dumps, loads
from ..errors import ConfirmationRequired, Unauthenticated
from ..process.stdout import private_stdout
from ..process.terminal import ask_yes_or_no
from ..registry import Registry


def command(registry: Registry) -> click.Command:
    toolset = registry.toolset
    first = next(iter(registry.list_tools()), "TOOL")

    @click.command(epilog=example(toolset, f"call {first} '{{}}' --user alice"))
    @click.argument("tool")
    @click.argument("text", metavar="[JSON]", default="{}")
    @user_option
    @claim_option
    @click.option("--yes", "_yes", is_flag=True, help="Confirm the call, if the tool asks for that.")
    @setting_options(toolset)
    def call(
        tool: str,
        text: str,
        user: str | None,
        _claims: dict[str, object] | None = None,
        _yes: bool = False,
        **settings: Any,
    ) -> None:
        """Call one tool, and print its response. Exits with 1 on a tool error. JSON is `-` for stdin."""
        try:
            arguments = loads(sys.stdin.buffer.read() if text == "-" else text)
        except (ValueError, RecursionError) as error:
            raise click.BadParameter(f"this is not JSON: {error}", param_hint="JSON") from None
        toolset.configure(**settings)
        caller = with_claims(toolset, user, _claims)
        confirm = approved if _yes else _ask if sys.stdin.isatty() else None
        with private_stdout():
            registry.subset(lambda each: each.tool_name == tool).check_setup()
            outcome = asyncio.run(
                registry.dispatch(
                    tool, arguments, caller=caller, progress=_show if sys.stderr.isatty() else None, confirm=confirm
                )
            )
        print_json(dumps(outcome.response, indent=2))
        if outcome.content and outcome.content is not outcome.response:
            click.echo("The result also has content, such as a picture or a file, which is not printed.", err=True)
        if isinstance(outcome.error, ConfirmationRequired):
            click.echo("To confirm it, run the command again with --yes.", err=True)
        elif isinstance(outcome.error, Unauthenticated) and user is None and toolset.caller is not None:
            click.echo("Say who is calling with --user and --claim.", err=True)
        if outcome.error is not None:
            sys.exit(1)

    return call


async def _ask(question: str) -> bool:
    return ask_yes_or_no(question)


async def _show(progress: float, total: float | None, message: str | None) -> None:
    done = f"{progress:g}" if total is None else f"{progress:g}/{total:g}"
    click.echo(f"[{done}] {''.join(filter(str.isprintable, message or ''))}", err=True)

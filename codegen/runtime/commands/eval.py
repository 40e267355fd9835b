"""`eval`."""

import asyncio
import sys

import click

from ..cli import environment_option, example, print_json
from ..data import dumps
from ..errors import SetupError
from ..process.stdout import private_stdout
from ..process.terminal import printable
from ..registry import Registry


class _NotRun(click.ClickException):
    """CI can tell this from a failed case, which exits with 1."""

    exit_code = 2


def command(registry: Registry) -> click.Command:
    @click.command("eval", epilog=example(registry.toolset, "eval --runs 5 --pass-rate 0.9"))
    @click.option("--model", metavar="NAME", help="The model, in place of OPENAI_MODEL and the spec's.")
    @click.option("--runs", type=click.IntRange(1), default=1, metavar="N", help="How often to run each case.")
    @click.option(
        "--pass-rate",
        type=click.FloatRange(0, 1),
        default=1.0,
        metavar="SHARE",
        help="The share of runs that must pass, from 0 to 1. Default: every run.",
    )
    @click.option("--only", metavar="TEXT", help="Run only the cases that have this text in their name.")
    @click.option("--json", "as_json", is_flag=True, help="Print the report as JSON, with each run's calls.")
    @environment_option("OPENAI_BASE_URL", "URL", "A Chat Completions server to use in place of OpenAI.")
    def run_evals(model: str | None, runs: int, pass_rate: float, only: str | None, as_json: bool) -> None:
        """Put the spec's evals to a model, on a throwaway database and stand-in APIs.

        Exits with 1 below the pass rate, and with 2 if a run could not be made, as when the model's server is down.
        """
        from ..evals.running import evaluate

        progress = _show if sys.stderr.isatty() else None
        try:
            with private_stdout():
                report = asyncio.run(evaluate(registry, model=model, runs=runs, only=only, progress=progress))
        except SetupError as error:
            raise _NotRun(printable(str(error))) from None
        if as_json:
            print_json(dumps(report.as_data(), indent=2))
        else:
            click.echo(printable(repr(report)))
        if report.error is not None:
            raise _NotRun("The model's server failed, so the result is incomplete")
        sys.exit(0 if (report.pass_rate or 0) >= pass_rate else 1)

    return run_evals


async def _show(done: float, total: float | None, title: str | None) -> None:
    click.secho(f"[{done + 1:g}/{total:g}] {printable(title or '')}", dim=True, err=True)

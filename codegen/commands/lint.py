"""`lint`."""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import click

from ..cli import example
from ..findings import JSON_VERSION, merged, report_options, tally
from ..lint.checking import MAX_TOKENS, lint
from ..lint.rules import LEVELS, RULES
from ..lint.tokens import Cost, costs
from ..problems import ProjectError, printable, suggestion
from ..project import Project
from ..providers import PROVIDERS


@click.command("lint", epilog=example("lint --provider openai --fail-on warning"))
@click.argument("names", nargs=-1)
@report_options(RULES)
@click.option(
    "--provider",
    "providers",
    type=click.Choice([each.name for each in PROVIDERS], case_sensitive=False),
    multiple=True,
    help="Check only this provider's limits. May be repeated.",
)
@click.option(
    "--fail-on", type=click.Choice([*LEVELS, "never"]), default="error", help="The least that fails. Default: error."
)
@click.option(
    "--max-tokens", type=click.IntRange(1), default=MAX_TOKENS, help=f"What one tool may cost. Default: {MAX_TOKENS}."
)
def command(
    names: tuple[str, ...], specs: Path | None, form: str, providers: tuple[str, ...], fail_on: str, max_tokens: int
) -> None:
    """Say what OpenAI, Anthropic and Gemini will refuse, and what the tools cost in tokens.

    Checks the specs with these NAMES, or all of them.
    """
    project = Project.find(specs)
    packages = {package.name: package for package in project.packages()}
    for name in names:
        if name not in packages:
            raise ProjectError(f"No spec in {project.specs} is named `{name}`{suggestion(name, packages)}")
    chosen = [package for name, package in packages.items() if name in (names or packages)]
    asked = [each for each in PROVIDERS if not providers or each.name in providers]
    findings = merged(found for package in chosen for found in lint(package, asked, max_tokens))
    by_spec = {package.name: costs(package) for package in chosen}
    counts = tally(findings, LEVELS)

    if form == "json":
        tokens = [{"spec": name, **asdict(each)} for name, tools in by_spec.items() for each in tools]
        found = [finding.as_json() for finding in findings]
        click.echo(
            json.dumps({"version": JSON_VERSION, "findings": found, "counts": counts, "tokens": tokens}, indent=2)
        )
    else:
        lines = [finding.as_text() if form == "text" else finding.as_annotation() for finding in findings]
        lines += [
            line for name, tools in by_spec.items() for line in _cost_table(name, tools, each_tool=form == "text")
        ]
        summary = ", ".join(f"{count} {level}{'' if count == 1 else 's'}" for level, count in counts.items())
        click.echo("\n".join([*lines, "", summary if chosen else f"{project.specs} holds no specs"]).lstrip("\n"))
    if fail_on != "never" and any(counts[level] for level in LEVELS[: LEVELS.index(fail_on) + 1]):
        sys.exit(1)


def _cost_table(spec: str, costs: list[Cost], *, each_tool: bool) -> Iterator[str]:
    mcp, openai = sum(each.mcp for each in costs), sum(each.openai for each in costs)
    yield f"\n{spec}: about {mcp:,} tokens over MCP, {openai:,} as OpenAI functions"
    if each_tool:
        yield f"{'MCP':>9} {'OpenAI':>7}"
        for each in sorted(costs, key=lambda each: -each.mcp):
            yield f"{each.mcp:>9,} {each.openai:>7,}  {printable(each.tool)}"

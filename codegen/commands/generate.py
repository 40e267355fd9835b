"""`generate`."""

from pathlib import Path

import click

from ..cli import example, folder_options
from ..output import summary
from ..problems import Problem
from ..project import Project
from ..terminal import working


@click.command("generate", epilog=example("generate --specs specs --out generated"))
@folder_options
def command(specs: Path | None, out: Path | None) -> None:
    """Render each spec as a package."""
    project = Project.find(specs, out)
    warnings: list[Problem] = []
    with working("Generating"):
        changes = project.generate(warnings.append)
    for warning in warnings:
        click.echo(warning, err=True)
    if changes:
        click.echo(f"{project.out}: {summary(changes)}")
    else:
        click.echo(f"{project.out} is up to date" if project.out.exists() else f"{project.specs} holds no specs")

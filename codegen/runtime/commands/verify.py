"""`verify`."""

from typing import Any

import click

from ..cli import example, setting_options
from ..registry import Registry


def command(registry: Registry) -> click.Command | None:
    toolset = registry.toolset
    if not toolset.has_tables:
        return None

    @click.command(epilog=example(toolset, "verify"))
    @setting_options(toolset)
    def verify(**settings: Any) -> None:
        """Compare the spec with the database, and have it check each SQL statement. Exits with 1 if they differ."""
        from ..db import verifying

        toolset.configure(**settings)
        findings = verifying.verify(toolset)
        for finding in findings:
            text = "".join(letter if letter.isprintable() else " " for letter in finding.text)
            click.echo(text if finding.is_difference else f"note: {text}")
        if count := sum(finding.is_difference for finding in findings):
            remedies = [finding.remedy for finding in findings if finding.is_difference]
            usual = "`import --database` refreshes the spec" if toolset.external else "`migrate` changes the database"
            remedy = remedies[0] if all(remedies) else usual
            raise click.ClickException(f"The spec and the database differ in {count} way{'s' * (count > 1)}; {remedy}")
        click.echo("The database is in line with the spec.")

    return verify

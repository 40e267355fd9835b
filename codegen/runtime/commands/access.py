"""`access`."""

from typing import Any

import click

from ..auth.claim_flags import claim_option
from ..auth.identity import with_claims
from ..cli import example, setting_options
from ..errors import ToolError
from ..registry import Registry


def command(registry: Registry) -> click.Command | None:
    toolset = registry.toolset
    if not toolset.has_tables:
        return None

    @click.command(epilog=example(toolset, "access --user alice"))
    @click.option("--user", metavar="ID", help="Also count the rows that this caller may read, update and delete.")
    @claim_option
    @setting_options(toolset)
    def access(user: str | None, _claims: dict[str, object] | None = None, **settings: Any) -> None:
        """Print each table's rule for each operation, and its hidden and unwritable columns."""
        from ..display.access import access_view

        toolset.configure(**settings)
        caller = with_claims(toolset, user, _claims)
        try:
            text = access_view(toolset, caller if user else None).text
        except ToolError as error:
            raise click.ClickException(error.message) from None
        click.echo("".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text))

    return access

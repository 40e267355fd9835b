"""`migrate`."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import click

from ..cli import example, has_agent, setting_options
from ..errors import ToolError
from ..registry import Registry

if TYPE_CHECKING:
    from ..db.database import Database


def command(registry: Registry) -> click.Command | None:
    toolset = registry.toolset
    owns_tables = toolset.has_tables and not toolset.external
    if not (owns_tables or registry.uses_store or has_agent(toolset)):
        return None

    @click.command(epilog=example(toolset, "migrate --sql"))
    @click.option("--sql", is_flag=True, help="Print the statements, and change nothing.")
    @click.option("--store-only", is_flag=True, help="Only the tables of conversations, audit, rates and approvals.")
    @click.option("--allow-data-loss", is_flag=True, help="Drop tables and columns, and cut or replace values.")
    @click.option("--allow-owner-change", is_flag=True, help="Change which users can see rows that already exist.")
    @setting_options(toolset)
    def migrate(sql: bool, store_only: bool, allow_data_loss: bool, allow_owner_change: bool, **settings: Any) -> None:
        """Bring the database in line with the spec, in one transaction. Exits with 1, and the plan, if it refuses."""
        from ..db.migrations import Risk

        toolset.configure(**settings)
        consent = {Risk.DATA_LOSS: allow_data_loss, Risk.OWNER_CHANGE: allow_owner_change}
        allowed = [risk for risk, is_allowed in consent.items() if is_allowed]
        try:
            with ExitStack() as closing:
                databases = [toolset.database] if owns_tables and not store_only else []
                databases += _own_databases(registry, closing)
                if sql:
                    _print_scripts(databases)
                    return
                for database in databases:
                    for change in database.migrate(allowed).changes:
                        click.echo(f"- {change.text}")
                    database.prepare()  # This stamps the records, so that no server needs SQLAlchemy to compare them.
                if registry.uses_store:
                    toolset.store.prepare()
        except ToolError as error:
            raise click.ClickException(error.message) from None
        click.echo("The database is in line with the spec.")

    return migrate


def _own_databases(registry: Registry, closing: ExitStack) -> list[Database]:
    """The tables that Toolspec itself keeps for the spec."""
    databases = [registry.toolset.store.database] if registry.uses_store else []
    if has_agent(registry.toolset):
        from ..chat.history import History

        databases.append(History(registry.toolset).database)
        closing.callback(databases[-1].close)
    return databases


def _print_scripts(databases: list[Database]) -> None:
    """Print one script, which is for one database."""
    from ..db.failures import tool_errors
    from ..db.migrations import applying

    scripts = []
    for database in databases:
        if database.url == databases[0].url:
            with tool_errors():
                scripts.append(applying.script(database.engine, database.name, database.metadata))
    due = [script for script in scripts if script != applying.NOTHING_DUE]
    click.echo("\n\n".join(due or [applying.NOTHING_DUE]).encode())
    if len(scripts) < len(databases):
        click.echo("The store is another database; `migrate --sql --store-only` prints its statements.", err=True)

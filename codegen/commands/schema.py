"""`schema`."""

import json

import click

from ..cli import example
from ..spec.language import json_schema


@click.command("schema", epilog=example("schema > spec.schema.json"))
def command() -> None:
    """Print the JSON Schema of the spec language."""
    click.echo(json.dumps(json_schema(), indent=2))

"""`audit`."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import click

from ..cli import example, setting_options
from ..data import JsonObject, dumps
from ..errors import ToolError
from ..registry import Registry

_TABLE_ROWS = 100
_HEADINGS = ("TIME (UTC)", "CALLER", "TOOL", "OUTCOME", "ARGUMENTS")


def command(registry: Registry) -> click.Command | None:
    toolset = registry.toolset
    if not toolset.audit:
        return None

    @click.command(epilog=example(toolset, "audit --user alice --outcome forbidden"))
    @click.option("--json", "_as_json", is_flag=True, help="Print a line of JSON for each call, in place of a table.")
    @click.option("--user", metavar="ID", help="Only this caller's calls.")
    @click.option("--tool", "_tool", metavar="NAME", help="Only this tool's calls.")
    @click.option("--outcome", "_outcome", metavar="CODE", help="Only calls that ended so: ok, or an error code.")
    @click.option("--since", "_since", metavar="TIME", type=datetime.fromisoformat, help="A date or time, in ISO 8601.")
    @click.option(
        "--last", "_last", type=click.IntRange(1, 10**9), help=f"The newest calls. A table has {_TABLE_ROWS}."
    )
    @setting_options(toolset)
    def audit(
        user: str | None,
        _as_json: bool = False,
        _tool: str | None = None,
        _outcome: str | None = None,
        _since: datetime | None = None,
        _last: int | None = None,
        **settings: Any,
    ) -> None:
        """Print the audit trail of every tenant, oldest call first."""
        toolset.configure(**settings)
        last = _last or (None if _as_json else _TABLE_ROWS)
        records = toolset.store.audit.read(tool=_tool, user=user, outcome=_outcome, since=_since, last=last)
        try:
            for line in map(dumps, records) if _as_json else _table(records, _last is None):
                click.echo(line.encode(errors="backslashreplace"))
        except ToolError as error:
            raise click.ClickException(error.message) from None

    return audit


def _table(records: Iterable[JsonObject], is_capped: bool) -> list[str]:
    rows = [_HEADINGS, *map(_cells, records)]
    if is_capped and len(rows) > _TABLE_ROWS:
        click.echo(f"These are the last {_TABLE_ROWS} calls. For more, use --last or --json.", err=True)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _cells(record: JsonObject) -> tuple[str, ...]:
    tenants = [value for name, value in record["caller_values"].items() if name != "roles"]
    caller = (record["caller"] or "-") + (f" ({', '.join(tenants)})" if tenants else "")
    arguments = dumps(record["arguments"])
    shown = arguments if len(arguments) <= 80 else f"{arguments[:79]}…"
    tool = f"{record['step_of']} > {record['tool']}" if "step_of" in record else record["tool"]
    cells = (record["time"][:19].replace("T", " "), caller, tool, record["outcome"], shown)
    # A caller chose some of this text, and must not be able to forge a line or steer the terminal with it.
    return tuple("".join(each if each.isprintable() else "?" for each in cell) for cell in cells)

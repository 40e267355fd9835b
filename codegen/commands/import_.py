"""`import`."""

import dataclasses
import io
import keyword
import logging
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from ..analysis.package import lower
from ..cli import example, folder_options
from ..emit.quoting import plain
from ..importing.install import Imported, Mode
from ..importing.mcp.importer import import_tools, spec_path
from ..importing.mcp.tool_list import ToolList, fetch_tool_list, read_tool_list
from ..importing.openapi.document import looks_like_openapi
from ..importing.openapi.importer import import_openapi
from ..importing.openapi.sources import MAX_BYTES, FileSource, LoadedSource, Source, source_at
from ..importing.openapi.spec import Choices
from ..importing.record import Record, read_record, recorded_source
from ..importing.secrets import parse_headers, upstream_of
from ..importing.selection import Selection
from ..importing.spec_files import read_spec_files, top_level
from ..naming import snake
from ..problems import ProjectError
from ..project import Project
from ..runtime.mcp.upstream import Upstream
from ..spec.loading import load

_COMMAND = "toolspec.command"
_MISPLACED_HEADER = "--header goes with --url or --openapi, and --env with a command."
_MISPLACED_API_FLAG = "--base-url, --pin and --outputs go with an OpenAPI document."


class _Import(click.Command):
    """Tells a command from a file by the `--` before it, which click would drop."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta[_COMMAND] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])


def _checked_name(_: click.Context, __: click.Parameter, name: str) -> str:
    if keyword.iskeyword(name) or not re.fullmatch(r"(?=.{1,80}$)[a-z][a-z0-9]*(_[a-z0-9]+)*", name):
        near = snake(name, "tools").rstrip("_") + ("_tools" if keyword.iskeyword(name.lower()) else "")
        raise click.BadParameter(f"it names a Python package, so write lower-case words with underscores, as {near}")
    return name


@dataclasses.dataclass(frozen=True)
class _Options:
    """The command line, apart from the project's folders."""

    name: str
    file: str | None
    url: str | None
    words: Sequence[str]
    database: str | None
    owner: Sequence[str]
    shared: Sequence[str]
    row_security: str | None
    setting: Sequence[str]
    openapi: str | None
    base_url: str | None
    outputs: bool
    header: Sequence[str]
    env: Sequence[str]
    include: Sequence[str]
    exclude: Sequence[str]
    timeout: float
    pin: Sequence[str]
    force: bool
    check: bool
    keep: Sequence[str]

    @property
    def mode(self) -> Mode:
        return Mode(self.force, self.check, self.keep)


_Importer = Callable[[Project, _Options], Imported]


@click.command("import", cls=_Import, epilog=example("import --name notes --env NOTES_TOKEN -- python notes_server.py"))
@click.argument(
    "file", required=False, metavar="[FILE | --database URL | --openapi DOCUMENT | --url URL | -- COMMAND...]"
)
@click.option("--name", required=True, callback=_checked_name, help="The name of the spec and its package.")
@click.option("--database", metavar="URL", help="A PostgreSQL, MySQL or SQLite database. The URL is not stored.")
@click.option(
    "--owner",
    multiple=True,
    metavar="TABLE.COLUMN[=CLAIM]",
    help="A column that holds the caller's id, or this claim of their token, such as org_id. Repeatable.",
)
@click.option("--shared", multiple=True, metavar="PATTERN", help="Tables that every caller may read. Repeatable.")
@click.option("--row-security", metavar="ROLE", help="Run as the caller, in this role, under the database's policies.")
@click.option(
    "--setting",
    multiple=True,
    metavar="NAME=VALUE",
    help="With --row-security, a setting that the policies read, as app.tenant='$caller.org'. Repeatable.",
)
@click.option("--openapi", metavar="DOCUMENT", help="The file or URL of a REST API's Swagger or OpenAPI document.")
@click.option("--base-url", metavar="URL", help="Where the REST API is, in place of every server in its document.")
@click.option(
    "--pin",
    multiple=True,
    metavar="NAME=VALUE",
    help="A parameter of the REST API that no tool may take as an argument, as org_id='$caller.org'. Repeatable.",
)
@click.option("--outputs", is_flag=True, help="Publish the document's output schemas, and check replies against them.")
@click.option("--url", help="A server's MCP endpoint.")
@click.option("--header", multiple=True, help="To send, as 'Authorization: Bearer ${MY_TOKEN}'. Repeatable.")
@click.option("--env", multiple=True, metavar="NAME", help="A variable that the command needs. Repeatable.")
@click.option("--include", multiple=True, metavar="PATTERN", help="Import only what matches, as 'get_*'. Repeatable.")
@click.option("--exclude", multiple=True, metavar="PATTERN", help="Leave out what matches. Repeatable.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=20,
    show_default=True,
    help="Seconds to wait for the server to start, and again for its tools.",
)
@click.option("--force", is_flag=True, help="Replace the spec if it exists. Handlers are never replaced.")
@click.option("--check", is_flag=True, help="Write nothing, and exit with 1 if the source has moved on.")
@click.option("--keep", multiple=True, metavar="NAME", help="Settle a tool's drift in the spec's favour. Repeatable.")
@folder_options
def command(specs: Path | None, out: Path | None, **given: Any) -> None:
    """Write a spec from a database, an OpenAPI document, a JSON tool list (`-` for stdin) or a live server.

    Its package is generated too. A live server's tools forward to it. A tool list's get handlers to fill in.
    A spec that was imported before is brought up to date and keeps your edits; its source can then be left out.
    """
    options = _Options(words=click.get_current_context().meta[_COMMAND], **given)
    project = Project.find(specs, out)
    named = [(source, options) for field, source in _SOURCES.items() if getattr(options, field) not in (None, [])]
    if len(named) > 1 or not (sources := named or _earlier_sources(project, options)):
        raise click.UsageError(
            "Give exactly one of FILE, --database URL, --openapi DOCUMENT, --url URL and -- COMMAND."
        )
    _check_flags([each for _, each in sources])
    if options.check and not any(map(read_spec_files, _spec_paths(project, options.name))):
        raise ProjectError(f"{project.specs} has no spec {options.name} to check; import it first")
    results = [source(project, each) for source, each in sources]
    for imported in results:
        _report(imported, options)
    if options.check and any(each.changes or each.drift for each in results):
        click.get_current_context().exit(1)


def _check_flags(sources: Sequence[_Options]) -> None:
    options = sources[0]
    is_document = any(each.openapi or each.file for each in sources)
    if (options.header and not (options.url or is_document)) or (options.env and not options.words):
        raise click.UsageError(_MISPLACED_HEADER)
    if (options.base_url or options.outputs or options.pin) and not is_document:
        raise click.UsageError(_MISPLACED_API_FLAG)
    for name in ("owner", "shared", "row_security", "setting"):
        if getattr(options, name) and all(each.database is None for each in sources):
            raise click.UsageError(f"--{name.replace('_', '-')} goes with --database.")
    if (options.include or options.exclude) and len(sources) > 1:
        raise click.UsageError("The spec has two sources, so --include and --exclude need --database or --openapi.")
    if options.check and (options.force or options.keep):
        raise click.UsageError("--check writes nothing, so it doesn't go with --force or --keep.")


def _report(imported: Imported, options: _Options) -> None:
    for warning in dict.fromkeys([*imported.warnings, *map(str, imported.drift)]):
        click.echo(f"warning: {plain(warning)}", err=True)
    if imported.changes:
        click.echo("The source has moved on. The next import:" if options.check else "This import:")
        click.echo("\n".join(f"  {plain(each)}" for each in imported.changes))
    if options.check:
        if not (imported.changes or imported.drift):
            click.echo(f"{options.name} is in line with its source.")
        return
    tools = f"{imported.tools} tool{'' if imported.tools == 1 else 's'}"
    click.echo(f"Imported {tools}, {imported.strict} with a strict OpenAI wrapper. Wrote:")
    click.echo("\n".join(f"  {each}" for each in imported.written))
    for note in imported.notes:
        click.echo(plain(note))


def _spec_paths(project: Project, name: str) -> tuple[Path, Path]:
    """The folder that a database or an API is imported into, and the file that a tool list is."""
    return project.specs / name, project.specs / f"{name}.yaml"


def _earlier_sources(project: Project, options: _Options) -> list[tuple[_Importer, _Options]]:
    """The sources that the spec was imported from, for a command line that names none."""
    folder, file = _spec_paths(project, options.name)
    sources: list[tuple[_Importer, _Options]] = []
    database = top_level(read_spec_files(folder)).get("database")
    if isinstance(database, dict) and database.get("external"):
        if not (url := os.environ.get("DATABASE_URL")):
            raise ProjectError("A spec doesn't keep its database's URL: give --database URL, or set DATABASE_URL")
        sources.append((_from_database, dataclasses.replace(options, database=url)))
    if record := read_record(folder):
        if (location := record.location(project)) is None:
            raise ProjectError(f"The record in {folder} doesn't say where the document is: give --openapi DOCUMENT")
        sources.append((_from_document, dataclasses.replace(options, openapi=location)))
    if (record := read_record(file)) and record.source:
        sources.append((_from_file, dataclasses.replace(options, file=record.location(project))))
    elif "upstream" in top_level(read_spec_files(file)):
        sources.append((_from_upstream, options))
    return sources


def _from_file(project: Project, options: _Options) -> Imported:
    file = options.file or ""
    try:
        with click.open_file(file, "rb") as opened:
            content = opened.read(MAX_BYTES + 1)
    except OSError as error:
        hint = "; for a server, use --url, and for an OpenAPI document, --openapi" if "://" in file else ""
        raise ProjectError(f"{file} can't be read: {error.strerror}{hint}") from None
    if looks_like_openapi(content):
        return _from_document(project, options, LoadedSource(content, None if file == "-" else FileSource(Path(file))))
    if options.header or options.base_url or options.outputs or options.pin:
        raise click.UsageError(_MISPLACED_HEADER if options.header else _MISPLACED_API_FLAG)
    path = spec_path(project, options.name, options.mode)
    tool_list = read_tool_list(io.BytesIO(content), "The input" if file == "-" else file)
    return _from_tool_list(project, path, tool_list, None, options)


def _from_document(project: Project, options: _Options, source: Source | None = None) -> Imported:
    pins = dict(each.partition("=")[::2] for each in options.pin)
    if not all(name and value for name, value in pins.items()) or any(each.startswith(".") for each in pins.values()):
        raise click.UsageError("--pin takes a name and a value, in single quotes: --pin org_id='$caller.org'")
    headers = parse_headers(options.header)
    choices = Choices(options.base_url, headers, options.include, options.exclude, options.outputs, pins)
    if source is None:
        record = None if options.force else read_record(project.specs / options.name)
        earlier = Choices(**record.choices) if record else choices
        base_url, headers = choices.base_url or earlier.base_url, headers or dict(earlier.headers)
        source = source_at(options.openapi or "", base_url, headers, options.timeout)
    return import_openapi(project, options.name, source, choices, options.mode)


def _from_database(project: Project, options: _Options) -> Imported:
    from ..importing.database.importer import import_database  # It loads SQLAlchemy, which no other source needs.

    selection = Selection(options.include, options.exclude)
    return import_database(
        project,
        options.name,
        options.database or "",
        options.owner,
        selection,
        options.mode,
        shared=options.shared,
        role=options.row_security,
        settings=options.setting,
    )


def _from_server(project: Project, options: _Options) -> Imported:
    directory = Path(os.path.relpath(Path.cwd(), project.out.resolve().parent)).as_posix()
    upstream = upstream_of(options.words, directory, options.env, options.url, options.header)
    return _from_upstream(
        project, options, dataclasses.replace(upstream, timeout=max(options.timeout, upstream.timeout))
    )


def _from_upstream(project: Project, options: _Options, upstream: Upstream | None = None) -> Imported:
    """By default, the server is the one that the spec names."""
    path, root = spec_path(project, options.name, options.mode), project.out.resolve().parent
    upstream = upstream or lower(load(path)).upstream
    assert upstream is not None
    # The SDK logs a traceback for each line of a server's output that isn't JSON.
    logging.getLogger("mcp").setLevel(logging.CRITICAL)
    root.mkdir(parents=True, exist_ok=True)
    tool_list = fetch_tool_list(dataclasses.replace(upstream, timeout=options.timeout), root)
    return _from_tool_list(project, path, tool_list, upstream, options)


def _from_tool_list(
    project: Project, path: Path, tool_list: ToolList, upstream: Upstream | None, options: _Options
) -> Imported:
    selection = Selection(options.include, options.exclude)
    selection.require_matches({"name": [tool["name"]]} for tool in tool_list.tools)
    if not (options.include or options.exclude or options.force) and (record := read_record(path)):
        selection = Selection(**record.choices)
    tools = [tool for tool in tool_list.tools if selection.admits({"name": [tool["name"]]})]
    if not tools:
        raise ProjectError("--include and --exclude leave no tool to import")
    choices = {key: value for key, value in dataclasses.asdict(selection).items() if value}
    origin = Record(source=recorded_source(project, options.file), choices=choices)
    return import_tools(project, path, dataclasses.replace(tool_list, tools=tools), upstream, options.mode, origin)


# Each option that names a source, and the function that imports from it.
_SOURCES: dict[str, _Importer] = {
    "file": _from_file,
    "database": _from_database,
    "openapi": _from_document,
    "url": _from_server,
    "words": _from_server,
}

"""The keys under `tools`. A kind of body has its model in a module of its own, and one field on `Tool`."""

from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema

from .api import Http
from .base import ImportPath, Part, PythonName, Schema
from .database_bodies import Create, Delete, Get, List, Update
from .query_body import Query
from .sql_body import SQL_SHORTHAND, Sql
from .steps import Steps
from .team import ToolPolicy


class Example(Part):
    """A call and its answer. It becomes a test and a part of the reference."""

    title: str | None = None
    caller: dict[str, str | int | list[str] | None] = {}
    """Who calls: their `id`, `roles`, `scopes` and other values. Default: someone allowed, who owns the rows."""
    given: dict[str, list[dict[str, Any]]] = {}
    """The rows before the call, by table."""
    setup: ImportPath | None = None
    """A function, as `module:function`, that prepares whatever else the call needs, such as files."""
    input: dict[str, Any] = {}
    response: Any = None
    """For an `http` or `steps` body: what the API answers, in the generated test."""
    output: Any = None
    """The response, envelope included. Keys that are left out are not compared."""
    error: str | None = None
    """A part of the message with which the call fails."""
    then: dict[str, list[dict[str, Any]]] = {}
    """The rows after the call, by table."""
    varies: list[str] = []
    """The keys of the response, at any depth, whose values differ from one call to the next."""


class Annotations(Part):
    """Hints for MCP clients. A declared body has its own."""

    title: str | None = None
    read_only: bool | None = None
    destructive: bool | None = None
    idempotent: bool | None = None
    open_world: bool | None = None


class Icon(Part):
    src: str
    mimeType: str | None = None
    sizes: list[str] | None = None
    theme: Literal["light", "dark"] | None = None


class Lint(Part):
    ignore: list[str] = []
    """The ids of the rules that `lint` keeps quiet about."""


class Tool(ToolPolicy):
    """A tool. It has exactly one body."""

    description: str
    title: str | None = None
    python_name: PythonName | None = None
    """The stem of the tool's generated names, where its own name won't do."""
    input: Schema = None
    output: Schema = None
    """The result, without the envelope. A declared body's is inferred if it is left out."""
    paged: bool = False
    """Adds `limit` and `cursor`. The handler returns a `Page` of `output`."""
    create: Create | None = None
    get: Get | None = None
    list_: List | None = Field(default=None, alias="list")
    update: Update | None = None
    delete: Delete | None = None
    sql: Annotated[Sql | None, SQL_SHORTHAND] = None
    query: Query | None = None
    handler: ImportPath | None = None
    forward: Annotated[Literal[True] | str | None, WithJsonSchema({"anyOf": [{"const": True}, {"type": "string"}]})] = (
        None
    )
    """Calls the `upstream`: with true its tool of the same name, or else the one named."""
    operation: str | None = None
    """For an imported tool: its operation's id, or method and path, by which the next import finds it."""
    http: Http | None = None
    steps: Steps | None = None
    """Calls other tools in order, as the same caller and in one transaction."""
    internal: bool = False
    """Keeps the tool out of every list, wrapper and route. Only steps and handlers reach it."""
    once: bool = False
    """Adds the argument `idempotency_key`. For 24 hours, a repeat with the same key gives the first result."""
    all_rows: bool = False
    """Lets a handler use `call.all_rows()`. A `sql` body then sees every caller's rows."""
    returns: Any = None
    message: str | None = None
    """The envelope's `$message`."""
    annotations: Annotations = Annotations()
    icons: list[Icon] = []
    meta: dict[str, Any] = {}
    """Published as the tool's `_meta`."""
    lint: Lint = Lint()
    examples: list[Example] = []

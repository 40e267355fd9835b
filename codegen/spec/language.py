"""The spec language. These models check a spec's structure, and give editors its JSON Schema."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

_SCHEMA_HINT = {"anyOf": [{"type": "string"}, {"type": "object"}, {"type": "boolean"}]}

# JSON Schema, or the name of a type or of a `table.column`. `schemas.resolving` checks it.
Schema = Annotated[Any, WithJsonSchema(_SCHEMA_HINT)]
SqlName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,47}$")]
PythonName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9]*(_[a-z0-9]+)*$", max_length=80)]
ClassName = Annotated[str, Field(pattern=r"^[A-Z][A-Za-z0-9]{0,79}$")]
ImportPath = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*:[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$")]
VariableName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Number = Annotated[int | float, WithJsonSchema({"type": "number"})]
Count = Annotated[int, Field(ge=0)]
Conditions = dict[str, Any]

# What each pattern above asks for, in words.
PATTERN_WORDS = {
    "^[A-Za-z_][A-Za-z0-9_]*$": "the name of an environment variable, without its value",
    "^[A-Za-z][A-Za-z0-9_]{0,47}$": "up to 48 letters, digits and underscores, starting with a letter",
    "^[a-z][a-z0-9]*(_[a-z0-9]+)*$": "lower-case words joined by underscores, as my_tools",
    "^[A-Z][A-Za-z0-9]{0,79}$": "a class name, as MyThing",
    r"^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*:[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$": "written as module:name",
}


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, use_attribute_docstrings=True)


class Column(Part):
    """A column: a small JSON Schema, and how it is stored."""

    type: Literal["string", "integer", "number", "decimal", "boolean", "array", "object"] | None = None
    """May be left out of a column that `references` a table."""
    description: str | None = None
    format: str | None = None
    """`uuid`, `date` and `date-time` choose the column's type; any other is only published."""
    enum: Annotated[list[Any], Field(min_length=1)] | None = None
    pattern: str | None = None
    minLength: Count | None = None
    maxLength: Annotated[int, Field(ge=1, le=10_000_000)] | None = None
    minimum: Number | None = None
    maximum: Number | None = None
    exclusiveMinimum: Number | None = None
    exclusiveMaximum: Number | None = None
    items: Schema = None
    maxItems: Count | None = None
    scale: Annotated[int, Field(ge=0, le=12)] = 2
    """A decimal's digits after the point."""
    default: Any = None
    key: bool = False
    """The primary key. An integer or UUID key is made for each new row."""
    nullable: bool = False
    blank: bool = True
    """With false, text of nothing but white space is refused."""
    auto: Literal["create", "update"] | None = None
    """Holds the time at which the row was created, or last written."""
    unique: bool = False
    """In an owned table: among one owner's, or one parent's, rows."""
    index: bool = False
    references: str | None = None
    """The table whose key this column holds."""
    on_delete: Literal["restrict", "cascade", "set_null"] = "restrict"
    renamed_from: SqlName | None = None


class Table(Part):
    """A table. It has exactly one of `owner`, `parent` and `shared`."""

    description: str | None = None
    label: Annotated[str, Field(min_length=1)] | None = None
    """What messages call a row, and the name of its class. Default: the table's name in the singular."""
    owner: str | None = None
    """The column that holds the caller."""
    parent: str | None = None
    """The foreign key to the row whose owner also owns this one."""
    shared: bool = False
    """Every caller sees every row."""
    fill: Literal["first_call"] | None = None
    """A caller's first call makes their row. The table's key must be its owner."""
    columns: dict[SqlName, Column]
    unique: list[Annotated[list[str], Field(min_length=1)]] = []
    indexes: list[Annotated[list[str], Field(min_length=1)]] = []
    renamed_from: SqlName | None = None


class Create(Part):
    """Insert one row."""

    table: str
    set: dict[str, Any] = {}


class Selecting(Part):
    table: str
    where: Conditions = {}


class Get(Selecting):
    """Fetch the one row that `where` names."""

    require: Annotated[Conditions | list[Conditions], WithJsonSchema({"type": ["object", "array"]})] = []
    """Conditions that the row must meet, each with the message to give if it doesn't under `else`."""
    missing: str | None = None
    """The message if there is no such row."""


class Delete(Get):
    """Remove the row that `where` names."""

    many: bool = False
    """Take every matching row, of which there may be none."""


class Update(Delete):
    """Change the row that `where` names. A value that the call leaves out, or sends as null, changes nothing."""

    set: dict[str, Any] = {}
    clear: str | None = None
    """A list parameter that names the nullable columns to empty."""


class Filter(Part):
    when: Conditions
    """Conditions on the parameters."""
    where: Conditions


class Search(Part):
    text: str
    in_: list[str] = Field(alias="in", min_length=1)
    typos: Literal[0, 1] = 0


class Paging(Part):
    limit: Any = None
    offset: Any = None


class List(Selecting):
    """Fetch the matching rows. A condition whose value the call leaves out is dropped."""

    filters: list[Filter] = []
    search: Search | None = None
    order: list[str] = []
    """Columns, with `-` before one to reverse it. Default: oldest first."""
    page: Paging = Paging()


class Example(Part):
    """A call and its answer. It becomes a test and a part of the reference."""

    title: str | None = None
    given: dict[str, list[dict[str, Any]]] = {}
    """The rows before the call, by table."""
    input: dict[str, Any] = {}
    output: Any = None
    """The response, envelope included. Keys that are left out are not compared."""
    error: str | None = None
    """A part of the message with which the call fails."""
    then: dict[str, list[dict[str, Any]]] = {}
    """The rows after the call, by table."""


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


class Tool(Part):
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
    handler: ImportPath | None = None
    forward: Annotated[Literal[True] | str | None, WithJsonSchema({"anyOf": [{"const": True}, {"type": "string"}]})] = (
        None
    )
    """Calls the `upstream`: with true its tool of the same name, or else the one named."""
    all_rows: bool = False
    """Lets the handler use `call.all_rows()`."""
    returns: Any = None
    message: str | None = None
    """The envelope's `$message`."""
    annotations: Annotations = Annotations()
    icons: list[Icon] = []
    meta: dict[str, Any] = {}
    """Published as the tool's `_meta`."""
    lint: Lint = Lint()
    examples: list[Example] = []


class Server(Part):
    name: str | None = None
    version: str = ""
    instructions: str | None = None
    on_start: ImportPath | None = None
    """A plain function of the settings, run before the first call. A read-only server doesn't run it."""


class Upstream(Part):
    """The MCP server that `forward` calls: a `command` or a `url`. In text, `${NAME}` is an environment variable."""

    command: list[str] = []
    directory: str = "."
    """Where the command runs, from the folder that holds the generated one."""
    env: list[VariableName] = []
    """The variables that the command gets, besides basic ones such as PATH and HOME."""
    url: str | None = None
    headers: dict[str, str] = {}
    timeout: Annotated[Number, Field(gt=0, le=86_400)] = 60
    """The seconds to wait for it to start, and for a call's result or next progress."""


class Common(Part):
    """What every tool's input has."""

    properties: dict[str, Schema] = {}
    required: list[str] = []
    additionalProperties: bool | None = None


class Sentence(Part):
    """What an agent reads in place of JSON."""

    success: list[str] = []
    """Lines with `{paths}` into the response. A line is left out where the response lacks one of its values."""
    error: str | None = None
    """A text with `{message}`."""


class Envelope(Part):
    name: ClassName = "Response"
    """The name of the generic model of a response."""
    success: dict[str, Any] | None = None
    error: dict[str, Any] | None = None
    sentence: Sentence = Sentence()


class Errors(Part):
    invalid_input: ClassName | None = None
    """The name of the exception for a refused argument."""


class Setting(Part):
    """A flag and an environment variable, which handlers read from `call.settings`."""

    type: Literal["string", "path", "integer", "number", "boolean"] = "string"
    description: str = ""
    default: Any = None
    required: bool = False
    secret: bool = False
    """A secret has no flag."""
    env: str | None = None
    """Default: the spec's name and the setting's, in capitals."""


class Sessions(Part):
    parameter: str = "session_id"
    store: ImportPath
    """An object that meets `codegen.runtime.SessionStore`."""


class Agent(Part):
    name: str
    instructions: str
    model: str = "gpt-4o-mini"


class Spec(Part):
    """A Toolspec tool set."""

    spec: Literal[1]
    """The version of the spec language."""
    name: PythonName
    """The generated package's name."""
    server: Server = Server()
    identity: str | None = None
    """The parameter that says who is calling."""
    lenient: bool = False
    """Keep JSON Schema's unknown keywords, and defaults that break their own schema."""
    upstream: Upstream | None = None
    settings: dict[PythonName, Setting] = {}
    sessions: Sessions | None = None
    agent: Agent | None = None
    lint: Lint = Lint()
    envelope: Envelope = Envelope()
    errors: Errors = Errors()
    common: Common = Common()
    tables: dict[SqlName, Table] = {}
    types: dict[str, Schema] = {}
    tools: dict[str, Tool] = {}


def json_schema() -> dict[str, Any]:
    """The schema for editors. It also admits a family's file, which has no `spec` or `name`."""
    schema = Spec.model_json_schema()
    del schema["required"]
    together = {"spec": ["name"], "name": ["spec"]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "dependentRequired": together}

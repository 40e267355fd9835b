"""A whole spec. A top-level key has its model in a module of its own, and one field on `Spec`."""

import ast
import inspect
from itertools import pairwise
from typing import Any, Literal, cast

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import ModelSchema

from .api import Api
from .base import Part, PythonName, Schema
from .database import Database
from .evals import Eval
from .resources import Prompt, Resource
from .responses import Envelope, Errors
from .serving import Agent, Server, Sessions, Setting, Upstream
from .tables import Table
from .team import CallerName, OptionalAllow, Word
from .tools import Lint, Tool


class Common(Part):
    """What every tool's input has."""

    properties: dict[str, Schema] = {}
    required: list[str] = []
    additionalProperties: bool | None = None


class Spec(Part):
    """A Toolspec tool set."""

    spec: Literal[1]
    """The version of the spec language."""
    name: PythonName
    """The generated package's name."""
    server: Server = Server()
    identity: str | None = None
    """The parameter that says who is calling."""
    caller: dict[CallerName, Word] | None = None
    """Our name for each claim of the token that tools use. `id` replaces `sub`, and `roles` is what `allow` checks."""
    allow: OptionalAllow = None
    """Who may call a tool that has no `allow` of its own."""
    audit: bool = False
    """Record every call in an append-only table."""
    lenient: bool = False
    """Keep JSON Schema's unknown keywords, and defaults that break their own schema."""
    database: Database | None = None
    strict: Literal["exact", "encoded"] = "exact"
    """With `encoded`, an OpenAI wrapper says in other ways what strict mode lacks, such as a map as a list of pairs."""
    providers: list[Literal["anthropic", "gemini", "langchain", "openai", "pydantic_ai"]] = []
    """The libraries that get a module of their own."""
    upstream: Upstream | None = None
    api: Api | None = None
    settings: dict[PythonName, Setting] = {}
    sessions: Sessions | None = None
    agent: Agent | None = None
    lint: Lint = Lint()
    envelope: Envelope = Envelope()
    errors: Errors = Errors()
    common: Common = Common()
    tables: dict[str, Table] = {}
    types: dict[str, Schema] = {}
    tools: dict[str, Tool] = {}
    resources: dict[str, Resource] = {}
    prompts: dict[str, Prompt] = {}
    evals: list[Eval] = []
    """Requests to put to a model that has the tools, each with the calls that it must make."""

    @property
    def is_external(self) -> bool:
        return self.database is not None and self.database.external


class _WithDocstrings(GenerateJsonSchema):
    """Describes each key by the docstring under it. Pydantic's own option would read them all at every start."""

    def model_schema(self, schema: ModelSchema) -> JsonSchemaValue:
        made, model = super().model_schema(schema), schema["cls"]
        for base in (each for each in reversed(model.__mro__) if issubclass(each, Part)):
            lines = cast(ast.ClassDef, ast.parse(inspect.getsource(base)).body[0]).body
            for pair in pairwise(lines):
                match pair:
                    case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        key = model.model_fields[name].alias or name
                        made["properties"][key]["description"] = inspect.cleandoc(text)
        return made


def json_schema() -> dict[str, Any]:
    """The schema for editors. It also admits a family's file, which has no `spec` or `name`."""
    schema = Spec.model_json_schema(schema_generator=_WithDocstrings)
    del schema["required"]
    together = {"spec": ["name"], "name": ["spec"]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "dependentRequired": together}

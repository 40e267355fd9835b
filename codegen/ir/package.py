"""A whole spec."""

from dataclasses import dataclass, field
from typing import Protocol

from ..json_schema.keywords import JsonObject
from ..problems import At, Position, Problem
from ..runtime.db.schema import RowSecurity
from ..runtime.mcp.upstream import Upstream
from ..runtime.settings import Setting
from .bodies import Body
from .envelope import Envelope
from .evals import Eval
from .http import Api
from .resources import Entry, Prompt, Resource
from .tables import Table
from .team import Allow
from .tools import Tool
from .types import Model


class Positions(Protocol):
    """Where the spec says each thing."""

    def of(self, at: At) -> Position:
        """The key at a path, or the nearest that leads there."""

    def in_schema(self, start: At, path: At, *keywords: str) -> Position:
        """The part at `path` of the schema that is published from `start`, or the first of `keywords` that it has."""


@dataclass(frozen=True)
class Server:
    name: str
    version: str
    instructions: str | None
    on_start: str | None


@dataclass(frozen=True)
class Database:
    dialect: str
    external: bool
    functions: tuple[str, ...]
    row_security: RowSecurity | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Sessions:
    parameter: str
    store: str


@dataclass(frozen=True)
class Agent:
    name: str
    instructions: str
    model: str | None


@dataclass(frozen=True)
class Family:
    """The tools of one file in a spec's folder."""

    name: str
    tools: tuple[Tool, ...]


@dataclass(frozen=True, kw_only=True)
class Package:
    """Name a new field after its key in the spec, and `diff` will report changes to it at that key."""

    name: str
    server: Server
    identity: str | None
    caller: dict[str, str] | None
    """The claim behind each name. None if the tools need no principal."""
    caller_schemas: dict[str, list[JsonObject]] = field(compare=False)
    """What each of the caller's values must fit. Generated tests make their callers from these."""
    allow: Allow
    """For whatever has no `allow` of its own."""
    audit: bool
    database: Database | None
    upstream: Upstream | None
    api: Api | None
    settings: tuple[Setting, ...]
    sessions: Sessions | None
    agent: Agent | None
    envelope: Envelope
    invalid_input: str | None
    """The name of the exception for a refused argument."""
    tables: dict[str, Table]
    models: dict[str, Model]
    """Each comes after those that it contains, except in a cycle."""
    tools: tuple[Tool, ...]
    """Those that callers can reach."""
    internal_tools: tuple[Tool, ...]
    resources: tuple[Resource, ...]
    prompts: tuple[Prompt, ...]
    passed_on: tuple[str, ...]
    """Which of the upstream's "resources" and "prompts" are served too."""
    providers: tuple[str, ...]
    strict: str
    ignored_rules: tuple[str, ...]
    evals: tuple[Eval, ...] = field(compare=False)
    """No caller depends on these, so `diff` says nothing of them."""
    client_class: str = field(compare=False)
    positions: Positions = field(compare=False)
    warnings: tuple[Problem, ...] = field(compare=False)

    @property
    def bodies(self) -> list[Body]:
        return [tool.body for tool in self.served]

    @property
    def entries(self) -> list[Entry]:
        return [*self.resources, *self.prompts]

    @property
    def has_catalog(self) -> bool:
        return bool(self.entries or self.passed_on)

    @property
    def keeps_records(self) -> bool:
        """Whether Toolspec stores anything of its own: an audit trail, rates, approvals, keys or conversations."""
        policies = (tool.policy for tool in self.served)
        return bool(self.audit or self.agent or any(each.confirm or each.rate or each.once for each in policies))

    @property
    def all_tools(self) -> list[Tool]:
        return [*self.tools, *self.internal_tools]

    @property
    def served(self) -> list[Tool]:
        """The tools, and the resources and prompts as the dispatcher serves them."""
        return [*self.all_tools, *(entry.tool for entry in self.entries)]

    @property
    def families(self) -> list[Family]:
        names = dict.fromkeys(tool.family for tool in self.all_tools if tool.family)
        return [Family(name, tuple(tool for tool in self.all_tools if tool.family == name)) for name in names]

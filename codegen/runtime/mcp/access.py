"""What one MCP request may reach, and on whose behalf.

One server object answers on every transport, so whatever differs between transports or callers is kept here.
"""

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Literal

from ..auth.identity import without_identity
from ..auth.principal import Principal
from ..data import JsonObject
from ..json_schema.publishing import portable_tool
from ..registry import Registry

# The key of the ASGI scope under which an HTTP request carries its `Access`.
SCOPE_KEY = "toolspec.access"


@dataclass(frozen=True, slots=True)
class Access:
    """The tools that a request is offered, and the caller whom its transport vouches for."""

    registry: Registry
    principal: Principal = field(default_factory=Principal)
    request_id: str | None = None
    read_only: bool = False
    identity: Literal["required", "optional", "hidden"] = "required"
    """How the identity parameter is published."""
    subscriptions: bool = True
    """Whether the transport keeps a stream open for change notifications."""
    only: Sequence[str] = ()
    """The patterns of `--only`. The registry has been cut down to them, but not the tools that a program adds."""
    obtainable_scopes: frozenset[str] = frozenset()
    """Scopes that a client is asked for only once a call needs them, so the tools that need them are listed."""
    marks_numbers: bool = False
    """Whether the transport takes the marks of `exact_numbers` off what it sends."""
    arguments: JsonObject | None = None
    """A call's arguments with their exact numbers, where the SDK has parsed the request again."""

    @property
    def listing_principal(self) -> Principal:
        return replace(self.principal, scopes=self.principal.scopes | self.obtainable_scopes)

    @property
    def reaches_additions(self) -> bool:
        """Whether the spec's `allow` admits the caller to what a program has added with the SDK's decorators."""
        toolset = self.registry.toolset
        return toolset.allow.permits(toolset.principal(self.principal))

    def published(self, schema: JsonObject) -> JsonObject:
        """A tool's definition as this caller is shown it."""
        schema = portable_tool(schema)
        if self.identity == "required":
            return schema
        parameter, optional = self.registry.toolset.identity, self.identity == "optional"
        return {**schema, "inputSchema": without_identity(schema["inputSchema"], parameter, keep_optional=optional)}


# Set while the server answers a request.
current_access: ContextVar[Access | None] = ContextVar("current_access", default=None)

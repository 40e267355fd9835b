"""A spec's `api`, and the `http` body. A value in a request is made of constants and of `Lookup`s."""

from dataclasses import dataclass, field

from ..json_schema.keywords import JsonObject
from ..runtime.rest.auth import Scheme
from ..runtime.rest.operation import IDEMPOTENT_METHODS, JSON, READ_METHODS
from ..runtime.rest.pins import Path
from .bodies import Body
from .expressions import Expression


@dataclass(frozen=True, kw_only=True)
class Api:
    base_url: str | None = None
    base_url_variable: str
    headers: dict[str, str] = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=dict)
    auth: dict[str, Scheme] = field(default_factory=dict)
    credentials: str | None = None
    timeout: float = 30
    retries: int = 2
    max_reply_bytes: int = 1_000_000
    redirect_hosts: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Parameter:
    """A named value in the path, the query, a header, a cookie or the body."""

    name: str
    value: Expression
    style: str | None = None
    explode: bool | None = None
    allow_reserved: bool = False
    content_type: str | None = None
    is_file: bool = False


@dataclass(frozen=True)
class Pin:
    """A value that takes the place of an argument, or of a part of one."""

    path: Path
    value: Expression
    is_integer: bool = False
    is_list: bool = False
    may_make_object: bool = field(default=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class Payload:
    """An object of `fields`, or else the value `whole`, whose fields those then only describe."""

    content_type: str = JSON
    fields: tuple[Parameter, ...] = ()
    whole: Expression | None = None
    binary: bool = False
    others_than: tuple[str, ...] | None = None
    """For an input that takes any keys: its declared names. Every other argument becomes a field."""
    is_optional: bool = False
    nested_as_json: bool = False


@dataclass(frozen=True, kw_only=True)
class Http(Body):
    kind = "http"

    method: str
    path: str
    path_params: tuple[Parameter, ...]
    query: tuple[Parameter, ...]
    headers: tuple[Parameter, ...]
    cookies: tuple[Parameter, ...]
    body: Payload | None
    defaults: JsonObject
    """The values that are sent for arguments which a call leaves out."""
    pins: tuple[Pin, ...]
    pinned_names: tuple[str, ...] = field(compare=False)
    """No argument may have a key of such a name, at any depth."""
    reply_headers: tuple[str, ...]
    base_url: str | None
    auth: tuple[tuple[str, ...], ...] | None
    returns: Expression | None
    per_item: bool = field(compare=False)
    """Whether `returns` names keys of the reply, and so applies to each item of a reply that is a list."""
    needs_json: bool = field(compare=False)
    """Whether `returns` looks inside the reply."""

    @property
    def hints(self) -> dict[str, bool]:
        if self.method in READ_METHODS:
            return {"read_only": True, "idempotent": True, "open_world": True}
        # A POST may do anything, so it keeps MCP's cautious default for `destructive`.
        destructive = {} if self.method == "POST" else {"destructive": True}
        return {"read_only": False, **destructive, "idempotent": self.method in IDEMPOTENT_METHODS, "open_world": True}

"""The key `api`, and the `http` body that calls it."""

from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema

from ...runtime.rest.operation import Style
from .base import ImportPath, Number, Part

_DELIMITED = ("spaceDelimited", "pipeDelimited", "tabDelimited")
# The styles that each place takes. The first is its default.
STYLES = {
    "path": ("simple", "label", "matrix", *_DELIMITED),
    "query": ("form", *_DELIMITED, "deepObject"),
    "header": ("simple", *_DELIMITED),
    "cookie": ("form",),
    "form": ("form", *_DELIMITED, "deepObject"),
}
# The HTTP client sets these. From an argument, they could send a request elsewhere or split it in two.
TRANSPORT_HEADERS = ("host", "content-length", "transfer-encoding", "connection", "upgrade", "accept-encoding")

# A list of arguments that are sent under their own names, or a mapping from each name to its value or its options.
Parameters = Annotated[list[str] | dict[str, Any], WithJsonSchema({"type": ["array", "object"]})]
Pins = Annotated[dict[str, Any], WithJsonSchema({"type": "object"})]


class Encoding(Part):
    """How a value is written. `style`, `explode` and `allow_reserved` mean what they do in OpenAPI."""

    style: Style | None = None
    explode: bool | None = None
    allow_reserved: bool = False
    content_type: str | None = None
    """The media type in which the whole value is written, such as application/json."""


class Http(Part):
    """Send one request to the spec's `api`. An argument that no key here names goes into the query or the body."""

    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE"] = "GET"
    path: str
    """Each `{name}` is the argument of that name, and `{caller.name}` a value of the caller."""
    path_params: dict[str, Any] = {}
    """The value or the options of a `{name}` in the path."""
    query: Parameters = []
    headers: Parameters = []
    cookies: Parameters = []
    content_type: str | None = None
    """`json` (the default), `form`, `multipart`, or a media type."""
    body: Any = None
    """A mapping of fields, or one value that is the whole body."""
    optional_body: bool = False
    """A call that gives none of the body's fields sends no body, rather than an empty object."""
    nested: Literal["brackets", "json"] = "brackets"
    """How a form writes a nested value that has no style: as `a[b]=1`, or as JSON."""
    binary: bool = False
    """The body is base64 text, whose bytes are sent."""
    files: list[str] = []
    """The fields of a multipart body that are files."""
    encoding: dict[str, Encoding] = {}
    """How the fields of a form or a multipart body are written."""
    base_url: str | None = None
    """This request's own server."""
    auth: Annotated[list[str | list[str]] | None, WithJsonSchema({"type": "array"})] = None
    """Schemes of `api.auth`, of which the first that is set is sent. An inner list is sent together."""
    reply_headers: list[str] = []
    """Headers of the reply that the result shows, such as one with the next page's cursor."""
    reply_keys: list[str] = []
    """The keys that the reply, or each of its items, is known to have. They show a misspelling in `returns`."""
    pin: Pins = {}
    """As `api.pin`, for this request alone."""
    api_defaults: dict[str, Any] = {}
    """The values that the API takes by itself for these arguments. A `default` that equals one is not sent."""


class AuthScheme(Part):
    """One way to sign in. Its `type` says which of the other keys it takes."""

    type: Literal["api_key", "bearer", "basic", "oauth2", "token_exchange"]
    name: str | None = None
    in_: Literal["header", "query", "cookie"] | None = Field(default=None, alias="in")
    value: str | None = None
    token: str | None = None
    username: str | None = None
    password: str | None = None
    token_url: str | None = None
    """A relative one is resolved against the base URL."""
    client_id: str | None = None
    client_secret: str | None = None
    scopes: list[str] | None = None
    audience: str | None = None
    """The API for which an exchange asks a token, by its name at the provider. `resource` names it by its URL."""
    resource: str | None = None
    params: dict[str, str] | None = None
    """More fields for the token request."""


class Api(Part):
    """The REST API that `http` bodies call. In text, `${NAME}` is an environment variable."""

    base_url: str | None = None
    """The variable NAME_BASE_URL, after the spec's name, replaces it."""
    headers: dict[str, str] = {}
    """Sent with every request. One whose variable is not set is left out."""
    query: dict[str, str] = {}
    pin: Pins = {}
    """Values, such as `$caller.org`, that fill the parameters of these names in every request. None is an argument."""
    auth: dict[str, AuthScheme] = {}
    credentials: ImportPath | None = None
    """A function of the call that returns the caller's own headers. They are sent in place of `auth`."""
    timeout: Annotated[Number, Field(gt=0, le=86_400)] = 30
    """The seconds for one call, retries included."""
    retries: Annotated[int, Field(ge=0, le=10)] = 2
    max_reply_bytes: Annotated[int, Field(ge=1)] = 1_000_000
    """A longer reply is cut."""
    redirect_hosts: list[str] = []
    """Other hosts, as `*.example.com`, to which a read follows a redirect, without credentials."""
    send_defaults: bool = True
    """Whether an argument that a call leaves out is sent with its schema's default."""

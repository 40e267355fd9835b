"""What an `http` body says about its request. The generator builds these, and prints them into each tool's class."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from .pins import Pin
from .values import ABSENT, Ref, references

Style = Literal["simple", "label", "matrix", "form", "spaceDelimited", "pipeDelimited", "tabDelimited", "deepObject"]

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
READ_METHODS = ("GET", "HEAD", "OPTIONS", "TRACE")
IDEMPOTENT_METHODS = (*READ_METHODS, "PUT", "DELETE")


@dataclass(frozen=True)
class Parameter:
    """A named value in the path, the query, a header, a cookie or the body. Its options mean what OpenAPI's do."""

    name: str
    value: object = ABSENT
    """Default: the argument of the same name."""
    style: Style | None = None
    explode: bool | None = None
    allow_reserved: bool = False
    content_type: str | None = None
    is_file: bool = False

    @property
    def source(self) -> object:
        return Ref("input", self.name) if self.value is ABSENT else self.value


# A bare name stands for a parameter that has no options.
Parameters = Sequence[Parameter | str]


@dataclass(frozen=True, kw_only=True)
class Payload:
    """A request's body: an object of `fields`, or else the value `whole`, whose fields those then only describe."""

    content_type: str = JSON
    fields: Parameters = ()
    whole: object = ABSENT
    binary: bool = False
    """`whole` is base64 text, and its bytes are sent."""
    others_than: Sequence[str] | None = None
    """For an input that takes any keys: its declared names. Every other argument becomes a field."""
    is_optional: bool = False
    """Whether a call that gives no field sends no body, rather than an empty object."""
    nested_as_json: bool = False
    """Whether a form's nested values are JSON, rather than names with brackets."""


@dataclass(frozen=True)
class Operation:
    """One request of an API."""

    method: str
    path: str
    path_params: Parameters = ()
    """Those of the path's `{names}` that are not simply the argument of that name."""
    query: Parameters = ()
    headers: Parameters = ()
    cookies: Parameters = ()
    payload: Payload | None = None
    defaults: Mapping[str, object] = field(default_factory=dict)
    """The values of arguments that the call leaves out."""
    pins: Sequence[Pin] = ()
    pinned_names: Sequence[str] = ()
    reply_headers: Sequence[str] = ()
    """Headers of the response that the result shows."""
    base_url: str | None = None
    auth: Sequence[Sequence[str]] | None = None
    """Alternatives, each naming schemes that are sent together. Default: any one of the API's schemes."""

    @cached_property
    def sent_arguments(self) -> set[tuple[str, ...]]:
        """The paths of the arguments, and of the parts of arguments, that a request holds whole."""
        payload = self.payload or Payload()
        named = [*self.path_params, *self.query, *self.headers, *self.cookies, *payload.fields]
        sources = [payload.whole, *(each.source for each in spelled_out([*named, *PLACEHOLDER.findall(self.path)]))]
        return {each.path for each in references(sources) if each.root == "input"}


def spelled_out(parameters: Parameters) -> list[Parameter]:
    return [Parameter(each) if isinstance(each, str) else each for each in parameters]


def media_type(content_type: str) -> str:
    """A content type without its parameters."""
    return content_type.partition(";")[0].strip().lower()


def is_json(content_type: str) -> bool:
    return media_type(content_type).endswith(("/json", "+json"))


def is_multipart(content_type: str) -> bool:
    return media_type(content_type).startswith("multipart/")


def is_text(content_type: str) -> bool:
    kind = media_type(content_type)
    textual = ("xml", "yaml", "json", "ndjson", "jsonl", "json-seq", "javascript", "graphql", "sql", "toml", "csv")
    return kind.startswith("text/") or kind == FORM or kind.endswith(textual)

"""Resources and prompts, and the bodies that only they have."""

from dataclasses import dataclass, field

from ..json_schema.keywords import JsonObject
from .bodies import Body
from .expressions import Expression, Text
from .tools import Tool
from .types import Model


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A resource or a prompt."""

    name: str
    listing: JsonObject
    """As MCP lists it."""
    tool: Tool
    """Its input, rules and body, which the dispatcher serves as it does a tool's."""
    class_name: str
    method: str

    @property
    def arguments(self) -> list[str]:
        """The parameters that a client can send."""
        return list(self.tool.model_input_schema.get("properties", ()))


@dataclass(frozen=True, kw_only=True)
class Resource(Entry):
    @property
    def uri(self) -> str:
        """The URI, or the template."""
        return str(self.listing.get("uri") or self.listing["uriTemplate"])

    @property
    def is_constant(self) -> bool:
        return isinstance(self.tool.body, TextBody)


@dataclass(frozen=True, kw_only=True)
class Prompt(Entry):
    pass


@dataclass(frozen=True, kw_only=True)
class Rendered(Body):
    """A body that is a function of its arguments alone."""

    is_declared = True

    function: str = field(compare=False)
    input: Model = field(compare=False)

    @property
    def hints(self) -> dict[str, bool]:
        return {"read_only": True}


@dataclass(frozen=True, kw_only=True)
class TextBody(Rendered):
    kind = "text"

    text: tuple[Text, ...]
    """Its passages. One is left out where an argument that it quotes was not given."""

    @property
    def result_schema(self) -> JsonObject:
        return {"type": "string"}


@dataclass(frozen=True)
class Message:
    role: str
    text: tuple[Text, ...] = ()
    """Passages, as in a `TextBody`."""
    resource: Expression | None = None


@dataclass(frozen=True, kw_only=True)
class Messages(Rendered):
    kind = "messages"

    messages: tuple[Message, ...]


@dataclass(frozen=True)
class FileBody(Body):
    kind = "file"
    is_declared = True

    file: str
    mime_type: str = field(compare=False)

    @property
    def hints(self) -> dict[str, bool]:
        return {"read_only": True}

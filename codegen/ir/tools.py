"""A tool."""

from dataclasses import dataclass, field

from ..json_schema.keywords import JsonObject
from ..runtime.auth.identity import without_identity
from .bodies import Body
from .expressions import Text
from .team import Policy
from .types import Model, Type


@dataclass(frozen=True)
class Example:
    title: str | None
    caller: JsonObject
    given: JsonObject
    input: JsonObject
    output: object
    error: str | None
    then: JsonObject
    response: object = None
    setup: str | None = None
    varies: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Tool:
    name: str
    description: str
    definition: JsonObject
    """As MCP's `tools/list` gives it."""
    identity: str | None
    """The spec's parameter that says who is calling."""
    input: Model
    result_schema: JsonObject | None = field(compare=False)
    result_type: Type
    """What the body gives."""
    response_type: Type
    """The result in its envelope."""
    body: Body
    policy: Policy
    internal: bool = field(compare=False)
    message: Text | None
    examples: tuple[Example, ...]
    ignored_rules: tuple[str, ...]

    # The generated names, which programs depend on.
    python_name: str
    class_name: str
    constant: str
    method: str
    wrapper: str
    family: str | None

    @property
    def input_schema(self) -> JsonObject:
        schema: JsonObject = self.definition["inputSchema"]
        return schema

    @property
    def model_input_schema(self) -> JsonObject:
        """What a language model is asked for. It never says who is calling."""
        return without_identity(self.input_schema, self.identity)

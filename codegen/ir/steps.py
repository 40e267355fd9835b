"""The `steps` body."""

from dataclasses import dataclass, field

from ..json_schema.keywords import JsonObject
from .bodies import Body
from .expressions import Expression, Object
from .tools import Tool


@dataclass(frozen=True)
class Step:
    name: str | None
    call: str
    arguments: Object
    tool: Tool = field(compare=False)


@dataclass(frozen=True)
class Steps(Body):
    kind = "steps"
    names_its_arguments = True

    steps: tuple[Step, ...]
    returns: Expression
    defaults: JsonObject = field(compare=False)
    """What `$input` gives for the arguments that a call leaves out."""

    @property
    def called(self) -> list[Tool]:
        """The tools that the steps call, and those that their steps call in turn."""
        inner = (each.tool.body.called for each in self.steps if isinstance(each.tool.body, Steps))
        return list(
            {tool.name: tool for tools in ([each.tool for each in self.steps], *inner) for tool in tools}.values()
        )

    @property
    def all_rows(self) -> bool:
        return any(getattr(tool.body, "all_rows", False) for tool in self.called)

    @property
    def result_schema(self) -> JsonObject | None:
        return self.returns.schema if isinstance(self.returns.schema, dict) and self.returns.schema else None

    @property
    def hints(self) -> dict[str, bool]:
        """Where a step's tool gives no hint, MCP's cautious default counts."""
        hints = [each.tool.definition.get("annotations", {}) for each in self.steps]
        writes = [each for each in hints if not each.get("readOnlyHint")]
        destructive = any(each.get("destructiveHint", True) for each in writes)
        return {
            "read_only": not writes,
            **({"destructive": destructive} if writes else {"idempotent": True}),
            "open_world": any(each.get("openWorldHint", True) for each in hints),
        }

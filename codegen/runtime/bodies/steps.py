"""A `steps` body: calls of other tools, in order."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..data import JsonObject, lookup
from .protocol import Body, Invocation, Reply

_LEFT_OUT = object()


@dataclass(frozen=True)
class Step:
    tool: str
    arguments: Callable[..., JsonObject]
    """Takes the keyword arguments `arguments`, `caller` and `steps`."""
    name: str | None = None

    @property
    def label(self) -> str:
        return self.tool if self.name in (None, self.tool) else f"{self.name} ({self.tool})"


@dataclass(frozen=True)
class Steps(Body):
    steps: Sequence[Step]
    returns: Callable[..., object]
    """Takes what a step's `arguments` takes, and the last step's result as `last`."""
    defaults: JsonObject = field(default_factory=dict)
    streams = False
    transactional = True
    may_return_rows = True

    @property
    def called(self) -> Sequence[str]:
        return [step.tool for step in self.steps]

    async def run(self, invocation: Invocation) -> Reply:
        call, results, last = invocation.call, JsonObject(), None
        scope = {"arguments": self.defaults | call.arguments, "caller": call.principal, "steps": results}
        for step in self.steps:
            invocation.step = step.label
            last = await invocation.call_tool(step.tool, _present(step.arguments(**scope)))
            if step.name is not None:
                results[step.name] = last
        invocation.step = None
        return invocation.reply(self.returns(**scope, last=last))


def given(arguments: JsonObject, *path: str) -> object:
    """An optional argument, for a step. One that the call left out is left out of the step too."""
    holder = lookup(arguments, *path[:-1])
    return holder.get(path[-1], _LEFT_OUT) if isinstance(holder, Mapping) else _LEFT_OUT


def _present(value: object) -> Any:
    if isinstance(value, dict):
        return {key: _present(each) for key, each in value.items() if each is not _LEFT_OUT}
    return [_present(each) for each in value if each is not _LEFT_OUT] if isinstance(value, list) else value

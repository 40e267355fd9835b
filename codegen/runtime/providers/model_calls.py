"""Run the calls that a model asks for, as a given user. The providers' generated modules share this."""

import difflib
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from ..auth.confirmation import asking
from ..auth.identity import with_claims
from ..auth.principal import Principal, identifier_text
from ..data import loads
from ..errors import InvalidInput, NotFound, SetupError, ToolError, Unauthenticated
from ..json_schema.strict_arguments import decoded
from ..process import background
from ..registry import Registry
from ..tool import BaseMCPTool
from ..values.limits import describe
from .parts import Media, Part, parts_of, text_of

P = ParamSpec("P")
T = TypeVar("T")

User = str | int | UUID | Principal
Claims = Mapping[str, object]
Confirmer = Callable[[str], bool | Awaitable[bool]] | bool
"""A plain or async function that puts a question to the person; True for "always yes"; False for "can't ask"."""


@dataclass(frozen=True)
class Target:
    """The tool behind a name that a model is shown, and how to read the model's arguments."""

    tool: str
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The parameter's own name, for each one that the model knows by another."""
    strict: bool = False
    """Whether the arguments answer the tool's schema in OpenAI's strict mode."""


@dataclass(frozen=True)
class ModelResult:
    """What a model is to be shown of its call."""

    parts: list[Part]
    error: ToolError | None = None

    @property
    def text(self) -> str:
        """With a label for each picture or file."""
        return text_of(self.parts)

    @property
    def has_media(self) -> bool:
        return any(isinstance(part, Media) for part in self.parts)


class ModelCalls:
    """A registry's tools, by the names that one provider's models know them by."""

    def __init__(self, registry: Registry, targets: Mapping[str, Target]) -> None:
        self._registry = registry
        self._targets = targets

    def caller(self, user: User | None, claims: Claims | None = None) -> Principal:
        """The user whom the program vouches for: an id or a principal. Raises SetupError for anything else."""
        if isinstance(user, Principal):
            return user
        if user is not None and identifier_text(user) is None:
            raise SetupError("`user` must be an id: text, a whole number or a UUID")
        return with_claims(self._registry.toolset, identifier_text(user), claims)

    def permitted(self, user: Principal) -> set[str]:
        """The names of the tools that `allow` lets this user call."""
        tools = self._registry.permitted(user)
        return {name for name, target in self._targets.items() if target.tool in tools}

    async def run(self, name: str, arguments: object, user: Principal, confirm: Confirmer) -> ModelResult:
        """`arguments` is data or JSON text. A failure is in the result, for the model to read, and is never raised."""
        envelope = self._registry.toolset.envelope
        try:
            target = self._target(name, user)
            given = self._arguments(target, arguments, user)
        except ToolError as error:
            return ModelResult([envelope.error_sentence(error.message)], error)
        outcome = await self._registry.dispatch(target.tool, given, caller=user, confirm=asking(confirm))
        if outcome.error is not None:
            return ModelResult([envelope.error_sentence(outcome.error.message)], outcome.error)
        return ModelResult(parts_of(outcome, envelope.success_sentence(outcome.response)))

    def _target(self, name: str, user: Principal) -> Target:
        if name in self._targets:
            return self._targets[name]
        near = difflib.get_close_matches(name[:128], sorted(self.permitted(user)), n=1)
        advice = f"; did you mean {near[0]}?" if near else ""
        raise NotFound(f"There is no tool named {describe([name])}{advice}", code="unknown_tool")

    def _arguments(self, target: Target, arguments: object, user: Principal) -> object:
        tool, identity = self._registry.get_tool(target.tool), self._registry.toolset.identity
        if user.subject is None and identity in tool.schema["inputSchema"].get("properties", ()):
            raise Unauthenticated("The program that runs the tools did not say who is calling")
        arguments = read_arguments(arguments, tool, strict=target.strict)
        if not isinstance(arguments, Mapping):
            return {} if arguments is None else arguments
        named = {target.renamed.get(name, name): value for name, value in arguments.items()}
        # The model is never shown the identity parameter, so whatever it sends there is not its to choose.
        return {name: value for name, value in named.items() if name != identity}


def read_arguments(sent: object, tool: BaseMCPTool[Any], *, strict: bool) -> object:
    """What a model sent, as data or JSON text, without the nulls and encodings of strict mode. Raises InvalidInput."""
    if isinstance(sent, str):
        try:
            sent = loads(sent or "{}")
        except (ValueError, RecursionError):
            raise InvalidInput("arguments must be a JSON object, and these are not valid JSON") from None
    if strict:
        with suppress(RecursionError):  # The dispatcher refuses what is nested so deep.
            return decoded(sent, tool.input_validator)
    return sent


def blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """The function without `await`. It works whether or not an event loop is running."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return background.wait(function(*args, **kwargs))

    return call

"""Plumbing between the OpenAI Agents SDK and a package's generated wrapper functions."""

import copy
import inspect
import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from agents import FunctionTool, RunContextWrapper, ToolOutputFileContent, ToolOutputImage, ToolOutputText
from agents.tool_context import ToolContext

from ..auth.confirmation import Answer, AskLater, Confirm, approved
from ..auth.identity import context_principal
from ..auth.principal import Principal
from ..data import JsonObject
from ..dispatch.outcome import Outcome
from ..errors import ConfirmationRequired, ToolError, Unauthenticated
from ..tool import BaseMCPTool
from .model_calls import read_arguments
from .parts import Media, Part, parts_of, text_of

Output = str | list[ToolOutputText | ToolOutputImage | ToolOutputFileContent]
WrapperFunction = Callable[..., Awaitable[str]]


@dataclass
class AgentCall:
    """One call that a model made. A wrapper function gets it as its first argument."""

    tool: BaseMCPTool[Any]
    principal: Principal
    request_id: str | None = None
    confirm: Confirm = None
    sent: JsonObject = field(default_factory=dict)
    """The model's arguments, once they are known to be valid."""
    outcome: Outcome | None = None

    async def execute(self, arguments: Mapping[str, object]) -> Any:
        """Run the tool and return its response, or raise ToolError.

        None stands for an argument that the model left out, unless the model sent null. Arguments that the function
        has no parameter for go along as they were sent.
        """
        given = {name: value for name, value in arguments.items() if value is not None or name in self.sent}
        return await self.dispatch(self.sent | given)

    async def dispatch(self, arguments: object) -> Any:
        self.outcome = await self.tool.dispatch(
            arguments, caller=self.principal, request_id=self.request_id, confirm=self.confirm
        )
        if self.outcome.error is not None:
            raise self.outcome.error
        return self.outcome.response


@dataclass(frozen=True)
class Wrapper:
    """A wrapper function, and what it takes to call it with a model's argument text."""

    tool: BaseMCPTool[Any]
    definition: JsonObject
    """The `function` part of the tool's OpenAI definition."""
    function: WrapperFunction
    wire_names: Mapping[str, str]
    """The argument that each of the function's parameters takes."""
    format_error: Callable[[str], str]

    async def run(self, call: AgentCall, text: str) -> str:
        """What the model reads, with a label for each picture or file."""
        return text_of(await self.parts(call, text))

    async def parts(self, call: AgentCall, text: str) -> list[Part]:
        """What the model is shown. A failure is text too, since an exception would end the run."""
        try:
            arguments = self.decode(text, call.principal)
            try:
                call.sent = self.tool.validate(arguments, caller=call.principal)
            except ToolError:
                # The function takes valid arguments only. The dispatcher words the refusal, and logs it.
                await call.dispatch(arguments)
                raise
            given = {name: call.sent.get(wire) for name, wire in self.wire_names.items()}
            sentence = await self.function(call, **given)
            return parts_of(call.outcome, sentence)
        except ToolError as error:
            return [self.format_error(error.message)]

    def function_tool(self, invoke: Callable[[ToolContext[Any], str], Awaitable[Output]] | None = None) -> FunctionTool:
        """The tool to give an `Agent`. Without `invoke`, a call is made for the user in the run's context."""
        tool = FunctionTool(
            name=self.definition["name"],
            description=self.definition["description"],
            params_json_schema=copy.deepcopy(self.definition["parameters"]),
            on_invoke_tool=invoke or self._invoke,
            strict_json_schema=False,
            needs_approval=self._needs_approval if self.tool.policy.confirm and invoke is None else False,
        )
        # Set afterwards: the constructor would run the SDK's own conversion over a schema that is strict already.
        tool.strict_json_schema = self.definition["strict"]
        return tool

    async def _invoke(self, context: ToolContext[Any], text: str) -> Output:
        try:
            principal = self._principal(context.context)
        except ToolError as error:
            return self.format_error(error.message)
        call = AgentCall(self.tool, principal, confirm=self._approval(context, text))
        parts = await self.parts(call, text)
        return tool_output(parts, text_of(parts))

    def _approval(self, context: ToolContext[Any], text: str) -> Confirm:
        if not self.tool.policy.confirm:
            return None
        if text.strip():
            return Answer(context.tool_call_id)
        # The SDK asks the person about a call with no argument text without consulting `_needs_approval`.
        return approved if context.is_tool_approved(context.tool_name, context.tool_call_id) else None

    async def _needs_approval(self, context: RunContextWrapper[Any], arguments: JsonObject, call_id: str) -> bool:
        """Put an approval on offer, which the SDK lets the call take only if the person says yes.

        So a run's saved state can't be resumed twice, late, or as another user. A call that would be refused anyway
        is not worth the person's time: it goes ahead with no approval, and the model reads the refusal.
        """
        text = json.dumps(arguments)
        try:
            principal = self._principal(context.context)
            self.tool.validate(self.decode(text, principal), caller=principal)
        except ToolError:
            return False
        call = AgentCall(self.tool, principal, confirm=AskLater(call_id))
        await self.run(call, text)
        return call.outcome is not None and isinstance(call.outcome.error, ConfirmationRequired)

    def _principal(self, context: object) -> Principal:
        principal, identity = context_principal(self.tool.toolset, context), self.tool.toolset.identity
        if principal.subject is None and identity in self.tool.schema["inputSchema"].get("properties", ()):
            raise Unauthenticated(f"The run's context has no {identity}: pass context={{{identity!r}: ...}} to Runner")
        return principal

    def decode(self, text: str, principal: Principal) -> object:
        """A model's argument text as the tool's arguments, not yet validated. Raises InvalidInput if it isn't JSON."""
        arguments = read_arguments(text, self.tool, strict=self.definition["strict"])
        if principal.subject is not None and isinstance(arguments, dict):
            # The model is never shown this parameter, so whatever it sends there is not its to choose.
            arguments.pop(self.tool.toolset.identity, None)
        return arguments


def tool_output(parts: list[Part], text: str) -> Output:
    """Text, then each picture and PDF. The text labels them too, since Chat Completions takes nothing else here."""
    media = [part for part in parts if isinstance(part, Media) and (part.image_type or part.is_pdf)]
    attached = [
        ToolOutputImage(image_url=each.data_url)
        if each.image_type
        else ToolOutputFileContent(file_data=each.data_url, filename=each.name)
        for each in media
    ]
    return [ToolOutputText(text=text), *attached] if attached else text


class Wrappers(dict[str, Wrapper]):
    """A package's wrappers, by their tools' MCP names."""

    def __init__(self, definitions: Mapping[str, JsonObject], format_error: Callable[[str], str]) -> None:
        self._definitions = definitions
        self._format_error = format_error

    def wrap(
        self, tool: BaseMCPTool[Any], renamed: Mapping[str, str] | None = None
    ) -> Callable[[WrapperFunction], FunctionTool]:
        """A decorator like the SDK's `function_tool`, which publishes the spec's schema instead of deriving one.

        `renamed` gives the argument's name for each parameter that Python spells differently.
        """

        def decorate(function: WrapperFunction) -> FunctionTool:
            _, *parameters = inspect.signature(function).parameters
            wire_names = {name: (renamed or {}).get(name, name) for name in parameters}
            definition = self._definitions[tool.tool_name]["function"]
            self[tool.tool_name] = Wrapper(tool, definition, function, wire_names, self._format_error)
            return self[tool.tool_name].function_tool()

        return decorate

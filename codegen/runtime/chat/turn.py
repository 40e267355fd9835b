"""One run of the agent, which notes each tool call in the exchange as it happens."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

import openai
from agents import (
    Agent,
    FunctionTool,
    MaxTurnsExceeded,
    ModelResponse,
    RunConfig,
    RunContextWrapper,
    RunHooks,
    Runner,
    Tool,
    Usage,
)
from agents.agent import ToolsToFinalOutputResult
from agents.exceptions import ModelRefusalError, ModelTimeoutError
from agents.run_config import CallModelData, ModelInputData, ToolErrorFormatterArgs
from agents.tool_context import ToolContext
from openai.types.responses import ResponseFunctionToolCall, ResponseTextDeltaEvent

from ..auth.confirmation import Answer, Ask, AskLater, Confirm
from ..auth.principal import Principal
from ..data import JsonObject
from ..dispatch.outcome import Outcome
from ..errors import ConfirmationRequired, Conflict, InternalError, ToolError, Unavailable
from ..providers.openai_agents import AgentCall, Output, Wrapper, tool_output
from ..providers.parts import text_of
from ..registry import Registry
from .compatible import CompatibleModel, CutOffCall
from .context import bounded, cut, replayed
from .exchange import ANSWER_STEP, Exchange, Pending, Status, ToolCall
from .settings import MAX_RESULT_LENGTH, MAX_TOOL_CALLS, Limits

log = logging.getLogger("toolspec")

_ADVICE = {
    401: "; check OPENAI_API_KEY",
    404: "; check OPENAI_MODEL and OPENAI_BASE_URL",
    429: "; its rate limit or quota is used up",
}


class ModelServerError(ToolError):
    """The model's server failed or refused, as opposed to a model that answered badly."""

    code = "model_failed"


class Turn(RunHooks[Any]):
    """`checkpoint` stores the exchange, and raises ToolError if the turn must not go on. `emit` gets its events.

    `confirm` answers a tool's question at once. Without it, the turn ends with the question.
    """

    def __init__(
        self,
        registry: Registry,
        limits: Limits,
        exchange: Exchange,
        *,
        user: Principal | str | None,
        request_id: str,
        checkpoint: Callable[[], Awaitable[None]] | None = None,
        emit: Callable[[str, JsonObject], None] = lambda event, data: None,
        confirm: Ask | None = None,
    ) -> None:
        self._toolset = registry.toolset
        self._limits = limits
        self._exchange = exchange
        self._principal = self._toolset.principal(user)
        self._request_id = request_id
        self._checkpoint = checkpoint
        self._emit = emit
        self._confirm = confirm
        self.usage = Usage()
        self._step = 0
        self._keeps_reasoning = False
        self._refusals: dict[str, str] = {}
        self._stopped: ToolError | None = None
        wrappers = self._toolset.module("adapter").WRAPPERS
        served = [wrappers[tool.tool_name] for tool in registry if tool.tool_name in wrappers]
        self._wrappers: dict[str, Wrapper] = {wrapper.definition["name"]: wrapper for wrapper in served}
        self._tools: dict[str, Tool] = {
            name: self._function_tool(wrapper)
            for name, wrapper in self._wrappers.items()
            if wrapper.tool.permits(self._principal)
        }

    async def settle(self, pending: Pending, answer: Answer) -> None:
        """Make the call that the person was asked about, with their answer. The model then reads how it went."""
        if pending.tool_name not in self._wrappers:
            raise Conflict(f"This server no longer offers {pending.tool_name}")
        await self._call(self._wrappers[pending.tool_name], pending.arguments, answer)

    async def answer(self, agent: Agent[Any], config: RunConfig, earlier: list[Exchange], *, stream: bool) -> str:
        """The model's last word. Raises ToolError if there is none."""
        agent = agent.clone(tools=list(self._tools.values()), tool_use_behavior=self._stop_if_pending)
        self._keeps_reasoning = isinstance(config.model, CompatibleModel)
        options: dict[str, Any] = {
            "context": {self._toolset.identity: self._principal.subject, "principal": self._principal},
            "max_turns": self._limits.max_turns,
            "hooks": self,
            "run_config": replace(config, call_model_input_filter=self._shown, tool_error_formatter=self._tool_error),
        }
        items: list[Any] = replayed([*earlier, self._exchange], with_reasoning=self._keeps_reasoning)
        try:
            if stream:
                text = await self._streamed(agent, items, options)
            else:
                text = (await Runner.run(agent, items, **options)).final_output
        except ModelRefusalError as refusal:
            text = refusal.refusal
        except Exception as cause:
            raise self._stopped or self._failure(cause) from None
        if not isinstance(text, str) or not text.strip():
            raise ToolError("The model gave an empty answer", code="model_failed")
        return cut(text, len(text))

    async def on_llm_end(self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse) -> None:
        self._step += 1
        self.usage.add(response.usage)
        asked = [item for item in response.output if isinstance(item, ResponseFunctionToolCall)]
        thoughts = [part.text for item in response.output if item.type == "reasoning" for part in item.summary]
        if self._keeps_reasoning and any(thoughts):
            key = str(self._step) if asked else ANSWER_STEP
            self._exchange.reasoning[key] = cut("\n".join(thoughts), MAX_RESULT_LENGTH)
        if len(self._exchange.calls) + len(asked) > MAX_TOOL_CALLS:
            self._stopped = ToolError(f"The model asked for over {MAX_TOOL_CALLS} tool calls", code="too_many_turns")
            raise self._stopped
        for item in asked:
            if item.name not in self._tools:
                call = self._note(cut(item.name, 128), item.arguments, changes=False)
                call.status, call.result = "failed", await self._refuse(item.name, item.arguments)
                self._emit("tool_call", call.described())

    async def _streamed(self, agent: Agent[Any], items: list[Any], options: dict[str, Any]) -> object:
        run = Runner.run_streamed(agent, items, **options)
        try:
            async for event in run.stream_events():
                if event.type == "raw_response_event" and isinstance(event.data, ResponseTextDeltaEvent):
                    self._emit("delta", {"text": event.data.delta})
        except BaseException:
            run.cancel()
            raise
        return run.final_output

    def _function_tool(self, wrapper: Wrapper) -> FunctionTool:
        async def invoke(context: ToolContext[Any], text: str) -> Output:
            # The person gets one question at a time.
            later = AskLater() if self._exchange.pending is None else None
            return await self._call(wrapper, text, self._confirm or later)

        return wrapper.function_tool(invoke)

    async def _call(self, wrapper: Wrapper, text: str, confirm: Confirm) -> Output:
        """The model sees a result's pictures in this turn. The conversation keeps only their labels."""
        name = wrapper.definition["name"]
        call = self._note(name, text, changes=not wrapper.tool.read_only)
        try:
            await self._store()
        except ToolError:
            self._exchange.calls.pop()
            raise
        made = AgentCall(wrapper.tool, self._principal, self._request_id, confirm)
        parts = await wrapper.parts(made, text)
        call.result = cut(text_of(parts), MAX_RESULT_LENGTH)
        call.status = _status(made.outcome, call.changes)
        error = made.outcome.error if made.outcome else None
        if isinstance(error, ConfirmationRequired) and error.token is not None:
            self._exchange.pending = Pending(error.token, name, text, error.question)
        self._emit("tool_call", call.described())
        await self._store()
        return tool_output(parts, call.result)

    def _stop_if_pending(self, context: RunContextWrapper[Any], results: object) -> ToolsToFinalOutputResult:
        """The turn ends with the spec's own question, so the model can neither reword nor answer it."""
        pending = self._exchange.pending
        return ToolsToFinalOutputResult(pending is not None, pending and pending.question)

    async def _refuse(self, name: str, arguments: str) -> str:
        """The result of a call to a tool that the model was not offered. The dispatcher records a forbidden one."""
        if (wrapper := self._wrappers.get(name)) is None:
            return self._no_such_tool(name)
        self._refusals[name] = await wrapper.run(AgentCall(wrapper.tool, self._principal, self._request_id), arguments)
        return self._refusals[name]

    async def _store(self) -> None:
        try:
            if self._checkpoint is not None:
                await self._checkpoint()
        except ToolError as error:
            # Kept here, since the SDK wraps whatever a tool raises.
            self._stopped = error
            raise

    def _note(self, name: str, arguments: str, *, changes: bool) -> ToolCall:
        self._exchange.calls.append(ToolCall(name, cut(arguments, MAX_RESULT_LENGTH), self._step, changes))
        return self._exchange.calls[-1]

    def _shown(self, data: CallModelData[Any]) -> ModelInputData:
        return replace(data.model_data, input=bounded(data.model_data.input, self._limits.max_context))

    def _tool_error(self, details: ToolErrorFormatterArgs[Any]) -> str | None:
        if details.kind != "tool_not_found":
            return None
        return self._refusals.get(details.tool_name) or self._no_such_tool(details.tool_name)

    def _no_such_tool(self, name: str) -> str:
        message = f"There is no tool named {cut(name, 128)}; the tools are {', '.join(self._tools) or 'none'}"
        return self._toolset.envelope.error_sentence(message)

    def _failure(self, cause: Exception) -> ToolError:
        """A provider's own message may quote the conversation or the key, so neither the user nor the log gets it."""
        status = getattr(cause, "status_code", None)
        code = getattr(cause, "code", None)
        log.warning(
            "request=%s model failed: %s status=%s code=%.60a", self._request_id, type(cause).__name__, status, code
        )
        if isinstance(cause, MaxTurnsExceeded):
            return ToolError(f"The model didn't finish in {self._limits.max_turns} turns", code="too_many_turns")
        if isinstance(cause, CutOffCall):
            return ToolError(cause.message, code="model_failed")
        if isinstance(cause, ModelTimeoutError | openai.APITimeoutError):
            return ModelServerError(f"The model didn't answer in {self._limits.timeout} s", code="model_timeout")
        if isinstance(cause, openai.APIConnectionError):
            return ModelServerError("The model's server can't be reached")
        if isinstance(cause, openai.APIStatusError):
            advice = _ADVICE.get(cause.status_code, "")
            return ModelServerError(f"The model's server answered with status {status}{advice}")
        return ModelServerError("The model's answer could not be used")


def _status(outcome: Outcome | None, changes: bool) -> Status:
    if outcome is None:
        return "failed"
    if outcome.error is None:
        return "done"
    # A connection may break during the commit, and a handler may crash after doing something outside the database.
    return "unknown" if changes and isinstance(outcome.error, InternalError | Unavailable) else "failed"

"""How an agent reaches its model."""

import json
import os
from collections.abc import AsyncIterator, Callable, Iterable
from datetime import datetime
from typing import Any

from agents import (
    Agent,
    ModelResponse,
    ModelSettings,
    OpenAIChatCompletionsModel,
    OpenAIResponsesModel,
    RunConfig,
    RunContextWrapper,
    ToolExecutionConfig,
)
from agents.items import TResponseStreamEvent
from openai import AsyncOpenAI
from openai.types.responses import ResponseCompletedEvent, ResponseFunctionToolCall

from .context import cut
from .settings import Limits, require_model


def dated(instructions: str) -> Callable[[RunContextWrapper[Any], Agent[Any]], str]:
    """Instructions that end with the date on which they are used."""

    def on_this_day(context: RunContextWrapper[Any], agent: Agent[Any]) -> str:
        now = datetime.now().astimezone()
        return f"{instructions}\n\nToday is {now:%A}, {now:%Y-%m-%d} (UTC{now:%z})."

    return on_this_day


def new_client() -> AsyncOpenAI:
    require_model()
    return AsyncOpenAI(
        # The library insists on a key, which a local server ignores.
        api_key=os.environ.get("OPENAI_API_KEY") or "none",
        base_url=os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1",
        max_retries=1,
    )


def run_config(agent: Agent[Any], client: AsyncOpenAI | None = None) -> RunConfig:
    """The model that the `OPENAI_*` settings name, with tracing off unless CHAT_TRACING asks for it."""
    name = os.environ.get("OPENAI_MODEL") or str(agent.model)
    kind = _CompatibleModel if os.environ.get("OPENAI_BASE_URL") else OpenAIResponsesModel
    return RunConfig(
        model=kind(name, client or new_client()),
        model_settings=ModelSettings(timeout=Limits.from_environment().timeout),
        tracing_disabled=os.environ.get("CHAT_TRACING", "").lower() not in ("1", "true"),
        tool_not_found_behavior="return_error_to_model",
        # One at a time, in the model's order, since a later call may depend on an earlier one.
        tool_execution=ToolExecutionConfig(max_function_tool_concurrency=1),
    )


class _CompatibleModel(OpenAIChatCompletionsModel):
    """Mends the tool calls over which the SDK would end the run, such as those that a server gives one id."""

    def __init__(self, name: str, client: AsyncOpenAI) -> None:
        super().__init__(name, client)
        self._call_ids = {""}

    async def get_response(self, *args: Any, **kwargs: Any) -> ModelResponse:
        response = await super().get_response(*args, **kwargs)
        self._mend(response.output)
        return response

    async def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[TResponseStreamEvent]:
        async for event in super().stream_response(*args, **kwargs):
            if isinstance(event, ResponseCompletedEvent):
                self._mend(event.response.output)
            yield event

    def _mend(self, output: Iterable[object]) -> None:
        for item in output:
            if isinstance(item, ResponseFunctionToolCall):
                if item.call_id in self._call_ids:
                    item.call_id = f"call_{os.urandom(8).hex()}"
                self._call_ids.add(item.call_id)
                item.name, item.arguments = cut(item.name, 128), _readable(item.arguments)


def _readable(arguments: str) -> str:
    """Half an emoji, or nesting without end, becomes plain bad JSON, which the model is told about."""
    try:
        arguments.encode()
        json.dumps(json.loads(arguments), ensure_ascii=False).encode()
    except json.JSONDecodeError:
        return arguments
    except (ValueError, RecursionError):
        return "unreadable"
    return arguments

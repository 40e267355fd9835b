"""How an agent reaches its model."""

import os
from collections.abc import Callable
from datetime import datetime
from typing import Any

from agents import (
    Agent,
    Model,
    ModelSettings,
    OpenAIResponsesModel,
    RunConfig,
    RunContextWrapper,
    ToolExecutionConfig,
)
from agents.models import get_default_model
from openai import AsyncOpenAI

from .compatible import CompatibleModel
from .settings import Limits, require_model


def dated(instructions: str) -> Callable[[RunContextWrapper[Any], Agent[Any]], str]:
    """Instructions that end with the date on which they are used."""

    def on_this_day(context: RunContextWrapper[Any], agent: Agent[Any]) -> str:
        now = datetime.now().astimezone()
        return f"{instructions}\n\nToday is {now:%A}, {now:%Y-%m-%d} (UTC{now:%z})."

    return on_this_day


def new_client(retries: int = 1) -> AsyncOpenAI:
    require_model()
    return AsyncOpenAI(
        # The library insists on a key, which a local server ignores.
        api_key=os.environ.get("OPENAI_API_KEY") or "none",
        base_url=os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1",
        max_retries=retries,
    )


def model_name(agent: Agent[Any]) -> str:
    return os.environ.get("OPENAI_MODEL") or str(agent.model or get_default_model())


def run_config(agent: Agent[Any], client: AsyncOpenAI | None = None, model: str | Model | None = None) -> RunConfig:
    """This model, or else the one that the `OPENAI_*` settings name. Tracing is off unless CHAT_TRACING asks for it."""
    if not isinstance(model, Model):
        kind = CompatibleModel if os.environ.get("OPENAI_BASE_URL") else OpenAIResponsesModel
        model = kind(model or model_name(agent), client or new_client())
    return RunConfig(
        model=model,
        model_settings=ModelSettings(timeout=Limits.from_environment().timeout),
        tracing_disabled=os.environ.get("CHAT_TRACING", "").lower() not in ("1", "true"),
        tool_not_found_behavior="return_error_to_model",
        # One at a time, in the model's order, since a later call may depend on an earlier one.
        tool_execution=ToolExecutionConfig(max_function_tool_concurrency=1),
    )

"""The agent's limits, and whether it has a model. Reading these doesn't import the Agents SDK."""

import os
from dataclasses import dataclass
from typing import Self

from ..errors import SetupError, Unavailable

NO_MODEL = (
    "No model is configured. Set OPENAI_API_KEY, or set OPENAI_BASE_URL and OPENAI_MODEL to use a server such as "
    "Ollama, vLLM or llama.cpp"
)
# In one answer. A model that asks for more is in a loop.
MAX_TOOL_CALLS = 100
# Of a conversation's exchanges, only so many of the latest are considered for the model.
MAX_REMEMBERED = 20
MAX_RESULT_LENGTH = 64_000


@dataclass(frozen=True)
class Limits:
    """Each is set by the environment variable `CHAT_` + its name."""

    max_turns: int = 10
    max_message: int = 10_000
    max_context: int = 48_000
    rate: int = 60
    timeout: int = 60

    @classmethod
    def from_environment(cls) -> Self:
        given = {}
        for name in cls.__dataclass_fields__:
            variable = f"CHAT_{name.upper()}"
            if text := os.environ.get(variable, "").strip():
                if not (text.isdecimal() and len(text) < 10 and int(text)):
                    raise SetupError(f"{variable} must be a whole number from 1 to 999999999")
                given[name] = int(text)
        limits = cls(**given)
        if limits.max_message > limits.max_context:
            raise SetupError(f"CHAT_MAX_MESSAGE ({limits.max_message}) must not be more than CHAT_MAX_CONTEXT")
        return limits


def has_model() -> bool:
    return bool(os.environ.get("OPENAI_API_KEY") or os.environ.get("OPENAI_BASE_URL"))


def require_model() -> None:
    if not has_model():
        raise Unavailable(NO_MODEL, code="no_model", retryable=False)

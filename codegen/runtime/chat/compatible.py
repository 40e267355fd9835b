"""A model on a Chat Completions server other than OpenAI's, with the ways in which those servers differ."""

import json
import os
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Iterator
from dataclasses import replace
from typing import Any

from agents import ModelBehaviorError, ModelResponse, ModelSettings, OpenAIChatCompletionsModel
from agents.items import TResponseStreamEvent
from agents.models import get_default_model_settings
from openai import APIStatusError, AsyncOpenAI, AsyncStream
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import Choice, ChoiceDelta
from openai.types.responses import ResponseCompletedEvent, ResponseFunctionToolCall
from openai.types.shared import Reasoning

from .context import Item, cut, output_message, reasoning_item
from .exchange import CUT_OFF_NOTE

_CUTTING_REASONS = ("length", "content_filter")


class CutOffCall(ModelBehaviorError):
    """The answer ended early while it was asking for tools. None is run, since its arguments may be incomplete."""

    def __init__(self) -> None:
        super().__init__("The model's answer was cut off in the middle of a tool call")


class CompatibleModel(OpenAIChatCompletionsModel):
    """Sends a model's reasoning back, marks an answer that was cut off, and mends calls that the SDK would refuse."""

    def __init__(self, name: str, client: AsyncOpenAI) -> None:
        super().__init__(name, client, should_replay_reasoning_content=lambda _: True)
        self._call_ids = {""}
        # On Chat Completions, OpenAI's models that can do without reasoning take tools only when told to.
        # A gateway puts its provider before the name, as in `openai/NAME`.
        usual = get_default_model_settings(name.rpartition("/")[2]).reasoning
        self._turns_reasoning_off = usual is not None and usual.effort == "none"

    async def get_response(self, *args: Any, **kwargs: Any) -> ModelResponse:
        response = await super().get_response(*args, **kwargs)
        self._mend(response.output)
        return response

    async def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[TResponseStreamEvent]:
        async for event in super().stream_response(*args, **kwargs):
            if isinstance(event, ResponseCompletedEvent):
                self._mend(event.response.output)
            yield event

    async def _fetch_response(  # type: ignore[override]
        self, instructions: Any, items: Any, settings: ModelSettings, *args: Any, **kwargs: Any
    ) -> Any:
        """The SDK shows `finish_reason` nowhere else."""
        attempts, may_switch = _ways_to_send_reasoning(items), settings.reasoning is None
        without_reasoning = replace(settings, reasoning=settings.reasoning or Reasoning(effort="none"))
        while True:
            try:
                sent = without_reasoning if self._turns_reasoning_off else settings
                fetched = await super()._fetch_response(instructions, attempts[0], sent, *args, **kwargs)
            except APIStatusError as error:
                objection = error.message if error.status_code in (400, 422) else ""
                if may_switch and "reasoning_effort" in objection:
                    # The name misled: it is a deployment's alias, or the server doesn't know the field.
                    self._turns_reasoning_off, may_switch = not self._turns_reasoning_off, False
                elif attempts[1:] and "reasoning_content" in objection:
                    del attempts[0]
                else:
                    raise
            else:
                return (fetched[0], _marked_stream(fetched[1])) if isinstance(fetched, tuple) else _marked(fetched)

    def _mend(self, output: Iterable[object]) -> None:
        """Some servers give every call the same id."""
        for item in output:
            if isinstance(item, ResponseFunctionToolCall):
                if item.call_id in self._call_ids:
                    item.call_id = f"call_{os.urandom(8).hex()}"
                self._call_ids.add(item.call_id)
                item.name, item.arguments = cut(item.name, 128), _readable(item.arguments)


def _ways_to_send_reasoning(items: str | list[Item]) -> list[str | list[Item]]:
    """Some servers demand reasoning with each of the model's turns, also where none was kept, and some take none."""
    if isinstance(items, str):
        return [items]
    others = (list(_with_reasoning(items)), [item for item in items if item.get("type") != "reasoning"])
    return [items, *(each for each in others if len(each) != len(items))]


def _with_reasoning(items: list[Item]) -> Iterator[Item]:
    in_turn = False
    for item in items:
        is_models = item.get("role") == "assistant" or item.get("type") in ("function_call", "reasoning")
        if is_models and not in_turn and item.get("type") != "reasoning":
            is_text = isinstance(item.get("content"), str)
            yield from (reasoning_item("(not kept)"), output_message(item["content"]) if is_text else item)
        else:
            yield item
        in_turn = is_models


def _marked(completion: ChatCompletion) -> ChatCompletion:
    for choice in completion.choices or ():
        if choice.finish_reason in _CUTTING_REASONS and choice.message is not None:
            if choice.message.tool_calls:
                raise CutOffCall
            if choice.message.content:
                choice.message.content += CUT_OFF_NOTE
    return completion


async def _marked_stream(stream: AsyncStream[ChatCompletionChunk]) -> AsyncIterator[ChatCompletionChunk]:
    """A stream is whole if it gives an ordinary reason for ending or, from a server that gives none, `[DONE]`."""
    tail, reason, last_text, has_calls = b"", None, None, False
    read_bytes = stream.response.aiter_bytes

    async def noting_tail(chunk_size: int | None = None) -> AsyncGenerator[bytes]:
        nonlocal tail
        async for part in read_bytes(chunk_size):
            tail = (tail + part)[-64:]
            yield part

    stream.response.aiter_bytes = noting_tail  # type: ignore[method-assign]  # The library swallows `[DONE]`.
    async with stream:
        async for chunk in stream:
            for choice in chunk.choices or ():
                reason = choice.finish_reason or reason
                has_calls = has_calls or bool(choice.delta and choice.delta.tool_calls)
                last_text = chunk if choice.delta and choice.delta.content else last_text
            yield chunk
    if reason in _CUTTING_REASONS or (reason is None and not tail.rstrip().endswith(b"[DONE]")):
        if has_calls:
            raise CutOffCall
        if last_text is not None:
            yield last_text.model_copy(update={"choices": [Choice(index=0, delta=ChoiceDelta(content=CUT_OFF_NOTE))]})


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

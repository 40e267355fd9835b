"""Messages in, exchanges out: what `/api/chat` and the terminal share."""

from __future__ import annotations

import asyncio
import importlib
import json
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from ..auth.confirmation import Answer
from ..auth.principal import Principal
from ..data import JsonObject
from ..errors import Conflict, InternalError, InvalidInput, TooLarge, ToolError
from ..registry import Registry
from ..values.limits import check_limits
from .exchange import Exchange, Pending
from .history import HOLD, History, Hold, interrupted
from .settings import Limits, has_model, require_model

if TYPE_CHECKING:
    from openai import AsyncOpenAI

log = logging.getLogger("toolspec")

Emit = Callable[[str, JsonObject], None]
_DRAIN_SECONDS = 5


class Assistant:
    """A spec's agent, with the tools of this registry."""

    def __init__(self, registry: Registry) -> None:
        self.limits = Limits.from_environment()
        self._registry = registry
        self._client: AsyncOpenAI | None = None
        self._running: set[asyncio.Task[Exchange]] = set()

    @cached_property
    def history(self) -> History:
        return History(self._registry.toolset)

    def prepare(self) -> None:
        """Set up the history's tables. This blocks."""
        self.history.database.prepare()
        if has_model():
            # The SDK takes seconds to import, which the first message would take from every other request.
            importlib.import_module(".turn", __package__)
            self._registry.toolset.module("agent")

    def owner(self, caller: Principal | str | None) -> str:
        """Whose conversations these are. They quote a tenant's rows, so a user has separate ones in each tenant."""
        toolset = self._registry.toolset
        principal = toolset.principal(caller)
        if not toolset.tenants:
            return principal.subject or ""
        values = principal.known_values()
        return json.dumps(
            [principal.subject, {name: values[name] for name in sorted(toolset.tenants) if name in values}]
        )

    async def start(
        self,
        user: Principal | str | None,
        message: str | Answer,
        conversation_id: str | None,
        *,
        request_id: str,
        emit: Emit = lambda event, data: None,
        stream: bool = False,
    ) -> tuple[str, asyncio.Task[Exchange]]:
        """The conversation's id, and the task that answers. Raises ToolError if the message is not taken.

        The task never raises, and runs to its end even if no one waits for it, so the history is always complete.
        In place of a message, an `Answer` settles the conversation's pending step.
        """
        answered = None
        if isinstance(message, Answer):
            pending = await self.history.pending(self.owner(user), conversation_id or "")
            if pending is None or pending.id != message.token:
                raise Conflict("This conversation is not waiting for that confirmation")
            answered, message = (pending, message), "Yes, I confirm." if message.approved else "No, don't do that."
        if len(message) > self.limits.max_message:
            raise TooLarge(f"message has {len(message):,} characters, and the limit is {self.limits.max_message:,}")
        if not message.strip():
            raise InvalidInput("message must not be blank")
        check_limits({"message": message})
        require_model()
        exchange = Exchange(message)
        hold = await self.history.begin(self.owner(user), conversation_id, exchange, self.limits.rate)
        task = asyncio.create_task(self._answer(hold, exchange, user, answered, request_id, emit, stream))
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return hold.conversation_id, task

    async def close(self) -> None:
        """Give the turns that are left a moment, then interrupt them."""
        if self._running:
            _, late = await asyncio.wait(self._running, timeout=_DRAIN_SECONDS)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)
        if self._client is not None:
            await self._client.close()
            self._client = None
        await asyncio.to_thread(self.history.database.close)
        del self.history

    async def _answer(
        self,
        hold: Hold,
        exchange: Exchange,
        user: Principal | str | None,
        answered: tuple[Pending, Answer] | None,
        request_id: str,
        emit: Emit,
        stream: bool,
    ) -> Exchange:
        from .model import new_client, run_config
        from .turn import Turn

        async def checkpoint() -> None:
            if not await self.history.save(hold, exchange):
                raise Conflict("The conversation was deleted, or went on without this answer")

        holding = asyncio.create_task(self._keep(hold))
        try:
            self._client = self._client or new_client()
            turn = Turn(
                self._registry,
                self.limits,
                exchange,
                user=user,
                request_id=request_id,
                checkpoint=checkpoint,
                emit=emit,
            )
            if answered is not None:
                await turn.settle(*answered)
            agent = self._registry.toolset.module("agent").agent
            exchange.answer = await turn.answer(agent, run_config(agent, self._client), hold.earlier, stream=stream)
        except ToolError as error:
            exchange.fail(error)
        except asyncio.CancelledError:
            exchange.fail(interrupted())
        except Exception:
            log.exception("request=%s raised", request_id)
            exchange.fail(InternalError(f"The answer failed unexpectedly (request {request_id})"))
        holding.cancel()
        try:
            await self.history.save(hold, exchange)
        except ToolError as error:
            # The calls have had their effect, so the user is told all the same.
            log.warning("request=%s the answer could not be stored: %s", request_id, error.message)
        return exchange

    async def _keep(self, hold: Hold) -> None:
        while True:
            await asyncio.sleep(HOLD.total_seconds() / 3)
            with suppress(ToolError):
                await self.history.save(hold, None)

"""`/readyz`: whether the server's databases answer."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from starlette.requests import Request
from starlette.responses import Response

from ..errors import SetupError, ToolError
from .replies import json_reply

if TYPE_CHECKING:
    from ..db.database import Database

log = logging.getLogger("toolspec")

TIMEOUT_SECONDS = 3
# The route needs no token, so an answer is used again for this long: probes can't load the database.
REUSE_SECONDS = 1


class Readiness:
    def __init__(self, databases: Callable[[], Iterable["Database"]]) -> None:
        self._databases = databases
        self._probe: asyncio.Task[bool] | None = None
        self._answered = 0.0

    async def respond(self, request: Request) -> Response:
        """200 or 503. The cause is in the log, since anyone may ask."""
        if self._probe is None or (self._probe.done() and time.monotonic() - self._answered > REUSE_SECONDS):
            self._probe = asyncio.create_task(self._ask())
        if await asyncio.shield(self._probe):
            return json_reply({"status": "ok"})
        return json_reply({"status": "unavailable"}, 503)

    async def _ask(self) -> bool:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                for database in self._databases():
                    await database.ping()
        except (ToolError, SetupError, TimeoutError) as error:
            log.warning("The server is not ready: %s", str(error) or f"no answer in {TIMEOUT_SECONDS} seconds")
            return False
        finally:
            self._answered = time.monotonic()
        return True

"""A `sql` body."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..errors import Unavailable
from .protocol import Body, Invocation, Reply

if TYPE_CHECKING:
    from ..db.connection import Connection

log = logging.getLogger("toolspec")


@dataclass(frozen=True)
class Sql(Body):
    """Runs a function of the package's `queries`, which sends the tool's statements and gives JSON data."""

    function: str
    timeout: float | None = None
    """The tool's own, which replaces that of the database's URL."""
    streams = False
    transactional = True

    async def run(self, invocation: Invocation) -> Reply:
        from ..db.executor import Executor
        from ..db.failures import MISMATCH

        query = getattr(invocation.toolset.module("queries"), self.function)
        args, call = invocation.typed_arguments(), invocation.call
        seconds = self.timeout or invocation.toolset.database.timeout

        def work(connection: Connection) -> Reply:
            result = query(Executor(connection, seconds), args, call.principal)
            try:
                return Reply(invocation.respond(result))
            except TypeError as error:
                log.warning("request=%s %s", call.request_id, error)
                message = "A row doesn't fit the types in the spec; the server's log says how, and `verify` may say why"
                raise Unavailable(message, code=MISMATCH, retryable=False) from None

        return await invocation.transaction.run(work)

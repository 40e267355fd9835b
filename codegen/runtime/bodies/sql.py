"""The bodies that run finished statements: `sql`, and the declared ones."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from ..errors import Unavailable
from .protocol import Body, Invocation, OutputMismatch, Reply

if TYPE_CHECKING:
    from ..db.connection import Connection
    from ..db.executor import Executor

log = logging.getLogger("toolspec")

_MISFIT = (
    "A row holds a value that doesn't fit its type in the spec, such as an infinite date. The server's log says which "
    "column, and `verify` may say why; import the database again, or give it `type: string` and `format: text`"
)


@cache
def _executor() -> type[Executor]:
    from ..db.executor import Executor

    return Executor


@dataclass(frozen=True)
class Declared(Body):
    """Runs a function of the package's `queries`, which gives JSON data. That module is imported by the first call."""

    function: str
    streams = False
    transactional = gives_finite_numbers = True

    async def run(self, invocation: Invocation) -> Reply:
        toolset, call = invocation.toolset, invocation.call
        query, args = getattr(toolset.module("queries"), self.function), invocation.typed_arguments()
        catalog, timeout = toolset.database.catalog, self.statement_timeout(invocation)

        def work(connection: Connection) -> Reply:
            result = query(_executor()(connection, catalog, call.principal, timeout), args, call.principal)
            try:
                return Reply(invocation.respond(result))
            except OutputMismatch as mismatch:
                # During a deployment, a newer replica may store a value that this one's schema lacks.
                if toolset.database.is_ahead(connection):
                    log.warning("%s gave a value that only a later version of its spec allows", call.tool)
                    return Reply(mismatch.response)
                log.warning("request=%s %s", call.request_id, mismatch)
                raise Unavailable(_MISFIT, code="schema_mismatch", retryable=False) from None

        return await invocation.run(work)

    def statement_timeout(self, invocation: Invocation) -> float | None:
        """A declared body's statements are simple, so one that takes long is waiting, and may be tried again."""
        return None


@dataclass(frozen=True)
class Sql(Declared):
    timeout: float | None = None
    """The tool's own, which replaces that of the database's URL."""

    def statement_timeout(self, invocation: Invocation) -> float | None:
        return self.timeout or invocation.toolset.database.timeout

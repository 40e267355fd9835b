"""A declared body: `create`, `get`, `list`, `update` or `delete`."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic_core import to_jsonable_python

from .protocol import Body, Invocation, OutputMismatch, Reply

if TYPE_CHECKING:
    from ..db.connection import Connection

log = logging.getLogger("toolspec")


@dataclass(frozen=True)
class Query(Body):
    """Runs a function of the package's `queries` in one transaction. That module is imported by the first call."""

    function: str
    takes_caller: bool = False
    streams = False
    transactional = True

    async def run(self, invocation: Invocation) -> Reply:
        query = getattr(invocation.toolset.module("queries"), self.function)
        args = invocation.typed_arguments()
        caller = (invocation.call.principal,) if self.takes_caller else ()

        def work(connection: Connection) -> Reply:
            try:
                return Reply(invocation.respond(to_jsonable_python(query(connection.sqlalchemy(), args, *caller))))
            except OutputMismatch as mismatch:
                # During a deployment, a newer replica may store a value that this one's schema lacks.
                if not invocation.toolset.database.is_ahead(connection):
                    raise
                log.warning("%s gave a value that only a later version of its spec allows", invocation.call.tool)
                return Reply(mismatch.response)

        return await invocation.transaction.run(work)

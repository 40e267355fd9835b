"""A `query` body, which runs a SELECT that the model wrote, and the body that describes its tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..process.handler_threads import run_in_thread
from .protocol import Body, Invocation, Reply

if TYPE_CHECKING:
    from ..db.connection import Connection


@dataclass(frozen=True, kw_only=True)
class Query(Body):
    tables: Sequence[str]
    caller_names: Sequence[str]
    max_rows: int
    timeout: float | None = None
    """The tool's own, which replaces that of the database's URL."""
    streams = False
    transactional = True

    async def run(self, invocation: Invocation) -> Reply:
        from ..db.qualifiers import without_database
        from ..db.querying import MAX_LENGTH
        from ..db.querying.running import Admitted, admit, offered

        toolset, call = invocation.toolset, invocation.call
        catalog = offered(toolset.catalog, tuple(self.tables), toolset.database.pool.engine.name)
        sql, database = call.arguments["sql"], toolset.database.url.database

        def admitted() -> Admitted:
            may_qualify = not catalog.syntax.default_schema and len(sql) <= MAX_LENGTH
            text = without_database(sql, database, catalog.dialect) if may_qualify else sql
            return admit(text, catalog, self.caller_names, self.max_rows)

        query = await run_in_thread(call, admitted)  # Parsing a long text would hold up the event loop.
        seconds = self.timeout or toolset.database.timeout

        def work(connection: Connection) -> Reply:
            return Reply(invocation.respond(query.run(connection, call.principal, seconds)))

        return await invocation.run(work)


@dataclass(frozen=True)
class Tables(Body):
    lines: Mapping[str, str]
    streams = False

    async def run(self, invocation: Invocation) -> Reply:
        return invocation.reply(
            {"tables": [self.lines[name] for name in dict.fromkeys(invocation.call.arguments["tables"])]}
        )

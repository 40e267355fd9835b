"""The audit trail: who called what, and with which outcome. Rows are only ever added."""

import json
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from ..data import JsonObject, dumps, loads, to_data
from ..db.database import Database
from ..db.failures import tool_errors
from ..db.orm import WRITES
from .tables import audit, upsert

log = logging.getLogger("toolspec")

UNKNOWN = "unknown"
"""The outcome of a call that began, and whose end was never recorded."""
_PAGE = 1000

_REFUSAL = "'toolspec_audit is append-only'"
_HAS_TRIGGER = {
    "sqlite": "SELECT 1 FROM sqlite_master WHERE type = 'trigger' AND name = 'toolspec_audit_no_delete'",
    "postgresql": "SELECT 1 FROM pg_trigger WHERE tgrelid = 'toolspec_audit'::regclass "
    "AND tgname = 'toolspec_audit_append_only'",
}
_ADD_TRIGGER = {
    "sqlite": [
        f"CREATE TRIGGER IF NOT EXISTS toolspec_audit_no_{change.lower()} BEFORE {change} ON toolspec_audit "
        f"BEGIN SELECT RAISE(ABORT, {_REFUSAL}); END"
        for change in ("UPDATE", "DELETE")
    ],
    "postgresql": [
        "LOCK TABLE toolspec_audit IN SHARE ROW EXCLUSIVE MODE",  # Replicas that start together take turns.
        "CREATE OR REPLACE FUNCTION toolspec_audit_refuse() RETURNS trigger LANGUAGE plpgsql "
        f"AS $$ BEGIN RAISE EXCEPTION {_REFUSAL}; END $$",
        "CREATE OR REPLACE TRIGGER toolspec_audit_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON toolspec_audit "
        "EXECUTE FUNCTION toolspec_audit_refuse()",
    ],
}


@dataclass(frozen=True)
class Entry:
    """A row of the trail. With no `outcome`, it says only that the call is about to run."""

    call_id: str
    timestamp_ms: int
    request_id: str
    tool: str
    caller: str | None
    caller_values: JsonObject
    arguments: JsonObject
    outcome: str | None


class AuditTrail:
    def __init__(self, database: Database, spec: str) -> None:
        self._database = database
        self._spec = spec

    def insert(self, connection: sa.Connection, entry: Entry) -> None:
        """Add a row in the caller's transaction. That fails if the call is already on record as cancelled."""
        connection.execute(audit.insert(), self._row(entry))

    async def append(self, entry: Entry) -> None:
        """Add a row in a transaction of its own, unless the call's transaction turns out to have committed one."""

        def work(connection: sa.Connection) -> None:
            connection.execute(upsert(connection, audit).on_conflict_do_nothing(), self._row(entry))

        await self._database.run(work, None, write=True)

    def read(
        self,
        *,
        tool: str | None = None,
        user: str | None = None,
        outcome: str | None = None,
        since: datetime | None = None,
        last: int | None = None,
    ) -> Iterator[JsonObject]:
        """One record for each call, oldest first. With `last`, only that many of the newest. This blocks."""
        end = audit.alias()
        has_ended = sa.exists().where(end.c.call_id == audit.c.call_id, end.c.is_end)
        wanted = [(audit.c.spec, self._spec), (audit.c.tool, tool), (audit.c.caller, user), (audit.c.outcome, outcome)]
        where = [audit.c.is_end | ~has_ended, *(column == _text(text) for column, text in wanted if text is not None)]
        where += [] if since is None else [audit.c.called_at >= since]
        self._database.prepare()
        after = 0
        if last is not None:
            earlier = self._rows(sa.select(audit.c.id).where(*where).order_by(audit.c.id.desc()).offset(last).limit(1))
            after = earlier[0].id if earlier else 0
        while rows := self._rows(audit.select().where(*where, audit.c.id > after).order_by(audit.c.id).limit(_PAGE)):
            yield from map(_record, rows)
            after = rows[-1].id

    def protect(self) -> None:
        """Have the database refuse to change or delete a row. This blocks."""
        engine = self._database.engine
        if self._rows(sa.text(_HAS_TRIGGER[engine.dialect.name])):
            return
        try:
            with engine.execution_options(**{WRITES: True}).begin() as connection:
                for statement in _ADD_TRIGGER[engine.dialect.name]:
                    connection.exec_driver_sql(statement)
        except sa.exc.DBAPIError as error:
            reason = str(error.orig).partition("\n")[0]
            log.warning("No trigger keeps toolspec_audit append-only (%s); run `migrate` as its owner", reason)

    def _rows(self, query: sa.Executable) -> list[Any]:
        with tool_errors(audit.metadata), self._database.engine.connect() as connection:
            return list(connection.execute(query))

    def _row(self, entry: Entry) -> dict[str, object]:
        return {
            "spec": self._spec,
            "call_id": entry.call_id,
            "is_end": entry.outcome is not None,
            "called_at": datetime.fromtimestamp(entry.timestamp_ms / 1000, UTC),
            "request_id": _text(entry.request_id),
            "tool": _text(entry.tool),
            "caller": None if entry.caller is None else _text(entry.caller),
            "caller_values": json.dumps(entry.caller_values),
            "arguments": dumps(entry.arguments),
            "outcome": _text(entry.outcome or UNKNOWN),
        }


def _text(text: object) -> str:
    """Text that both databases can store, so that no odd character keeps a call off the record."""
    return str(text).encode(errors="backslashreplace").decode().replace("\0", "\\x00")


def _record(row: Any) -> JsonObject:
    return {
        "time": to_data(row.called_at),
        "request_id": row.request_id,
        "caller": row.caller,
        "caller_values": json.loads(row.caller_values),
        "tool": row.tool,
        "arguments": loads(row.arguments),
        "outcome": row.outcome,
    }

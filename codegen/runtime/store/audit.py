"""The audit trail: who called what, and with which outcome. Rows are only ever added."""

import logging
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from ..data import JsonObject, dumps, loads
from ..db import engines
from ..db.connection import Connection
from ..db.database import Database
from ..dispatch.records import Entry
from ..errors import ToolError
from ..process import background
from .statements import MAX_ROWS, execute, run_alone

log = logging.getLogger("toolspec")

UNKNOWN = "unknown"
"""The outcome of a call that began, and whose end was never recorded."""

_SHOWN = ("request_id", "caller", "caller_values", "tool", "step_of", "arguments", "outcome")
_WRITTEN = ("spec", "call_id", "is_end", "called_at", *_SHOWN)
_INSERT = f"INSERT INTO toolspec_audit ({', '.join(_WRITTEN)}) VALUES (:{', :'.join(_WRITTEN)})"
_COLUMNS = {"id": "integer", "called_at": "date-time", **dict.fromkeys(_SHOWN, "string")}
_IS_LATEST = "(is_end OR NOT EXISTS (SELECT 1 FROM toolspec_audit e WHERE e.call_id = a.call_id AND e.is_end))"


class AuditTrail:
    def __init__(self, database: Database, spec: str) -> None:
        self._database = database
        self._spec = spec

    def insert(self, entries: Iterable[Entry], connection: Connection) -> None:
        """Add rows in a call's transaction. That fails if the call is already on record as cancelled."""
        for entry in entries:
            execute(connection, _INSERT, **self._row(entry))

    def append(self, entries: Iterable[Entry], connection: Connection) -> None:
        """Add rows, unless the call's transaction turns out to have committed them."""
        for entry in entries:
            execute(connection, f"{_INSERT} ON CONFLICT DO NOTHING", **self._row(entry))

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
        wanted = {"spec": self._spec, "tool": tool, "caller": user, "outcome": outcome}
        values: JsonObject = {name: _text(text) for name, text in wanted.items() if text is not None}
        where = " AND ".join([_IS_LATEST, *(f"{name} = :{name}" for name in values)])
        if since is not None:
            where, values["since"] = f"{where} AND called_at >= :since", since

        def select(rest: str, **more: int) -> list[JsonObject]:
            sql = f"SELECT {', '.join(_COLUMNS)} FROM toolspec_audit a WHERE {where} {rest}"
            reading = run_alone(
                self._database, lambda each: execute(each, sql, _COLUMNS, **values, **more), write=False
            )
            return background.wait(reading)

        earlier = [] if last is None else select("ORDER BY id DESC LIMIT 1 OFFSET :last", last=last)
        after = earlier[0]["id"] if earlier else 0
        while rows := select(f"AND id > :after ORDER BY id LIMIT {MAX_ROWS}", after=after):
            yield from map(_record, rows)
            after = rows[-1]["id"]

    async def protect(self) -> None:
        """Have the database refuse to change or delete a row."""
        triggers = engines.part(self._database.pool.engine.name, "triggers")
        if await run_alone(self._database, lambda each: execute(each, triggers.FIND, {"name": "string"}), write=False):
            return
        try:
            await run_alone(self._database, lambda each: [execute(each, sql) for sql in triggers.CREATE], write=True)
        except ToolError as error:
            log.warning("No trigger keeps toolspec_audit append-only (%s); run `migrate` as its owner", error.message)

    def _row(self, entry: Entry) -> JsonObject:
        return {
            "spec": self._spec,
            "call_id": entry.call_id,
            "is_end": entry.outcome is not None,
            "called_at": datetime.fromtimestamp(entry.timestamp_ms / 1000, UTC),
            "request_id": _text(entry.request_id),
            "tool": _text(entry.tool),
            "step_of": None if entry.step_of is None else _text(entry.step_of),
            "caller": None if entry.caller is None else _text(entry.caller),
            "caller_values": dumps(entry.caller_values),
            "arguments": dumps(entry.arguments),
            "outcome": _text(entry.outcome or UNKNOWN),
        }


def _text(text: object) -> str:
    """Text that every database can store, so that no odd character keeps a call off the record."""
    return str(text).encode(errors="backslashreplace").decode().replace("\0", "\\x00")


def _record(row: JsonObject) -> JsonObject:
    record = {"time": row["called_at"], **{name: row[name] for name in _SHOWN}}
    if row["step_of"] is None:
        del record["step_of"]
    return record | {"caller_values": loads(row["caller_values"]), "arguments": loads(row["arguments"])}

"""Send several commands to PostgreSQL in one round trip, past psycopg's cursors."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

import psycopg
from psycopg import generators, pq
from psycopg.abc import PQGen
from psycopg.pq.abc import PGconn, PGresult

from .errors import STALE_STATEMENT

_MOST_PREPARED = 200
_COMMAND_OK, _FATAL_ERROR, _SYNC = pq.ExecStatus.COMMAND_OK, pq.ExecStatus.FATAL_ERROR, pq.ExecStatus.PIPELINE_SYNC
# PostgreSQL reads a literal such as 'today' as it parses a statement, so a prepared one would keep that day.
_RELATIVE_TIME = re.compile(rb"\b(now|today|tomorrow|yesterday)\b(?!\()", re.IGNORECASE)
# What a prepared statement fails with once the types of its columns have changed, or the session has lost it.
_OUTDATED = (b"0A000", b"26000", b"42804", b"42883", b"XX000")


class Command(NamedTuple):
    text: bytes
    parameters: Sequence[bytes | None] | None = None
    may_prepare: bool = True


class StaleStatement(psycopg.OperationalError):
    sqlstate = STALE_STATEMENT


class Pipeline:
    """One connection's exchanges. With `prepares`, the server parses each command only once."""

    def __init__(self, pgconn: PGconn, *, prepares: bool) -> None:
        self._pgconn = pgconn
        self._names: dict[bytes, bytes] = {}
        self._room = _MOST_PREPARED if prepares else 0

    def exchange(self, commands: Sequence[Command]) -> PQGen[list[PGresult]]:
        """Each command's result. Raises the error of the first that fails; the rest don't run."""
        pgconn = self._pgconn
        pgconn.enter_pipeline_mode()
        new_names = [self._send(*command) for command in commands]
        pgconn.pipeline_sync()
        yield from generators.send(pgconn)
        results: list[PGresult] = []
        for command, name in zip(commands, new_names, strict=True):
            parsed = (yield from generators.fetch_many(pgconn)) if name else []
            answered = yield from generators.fetch_many(pgconn)
            if name and parsed and parsed[0].status == _COMMAND_OK:
                self._names[command.text], parsed = name, []
            results += parsed or answered
        # Outside a transaction block, the commit's own error comes before the end of the pipeline.
        while (last := (yield from generators.fetch(pgconn))) is None or last.status != _SYNC:
            if pgconn.status != pq.ConnStatus.OK:
                raise psycopg.OperationalError("the connection was closed")
            results += filter(None, [last])
        pgconn.exit_pipeline_mode()
        for place, result in enumerate(results):
            if result.status == _FATAL_ERROR:
                was_reused = place < len(commands) and not new_names[place] and commands[place].text in self._names
                if was_reused and result.error_field(pq.DiagnosticField.SQLSTATE) in _OUTDATED:
                    self._names.clear()
                    raise StaleStatement("the schema has changed since the statement was prepared")
                raise psycopg.errors.error_from_result(result)
        return results

    def commit(self) -> PQGen[None]:
        self._pgconn.send_query(b"COMMIT")
        results = yield from generators.execute(self._pgconn)
        if len(results) != 1:
            raise psycopg.InternalError(f"{len(results)} answers came to a commit")
        if results[0].status != _COMMAND_OK:
            raise psycopg.errors.error_from_result(results[0])

    def _send(self, text: bytes, parameters: Sequence[bytes | None] | None, may_prepare: bool) -> bytes | None:
        """Queue a command. If it is prepared now, this gives its name."""
        name, new_name = self._names.get(text) if may_prepare else None, None
        if name is None and may_prepare and self._room and not _RELATIVE_TIME.search(text):
            self._room -= 1
            name = new_name = b"toolspec_" + os.urandom(8).hex().encode()
            self._pgconn.send_prepare(name, text)
        if name is None:
            self._pgconn.send_query_params(text, parameters)
        else:
            self._pgconn.send_query_prepared(name, parameters)
        return new_name

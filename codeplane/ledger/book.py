"""The ledger's SQLite file."""

import contextlib
import fcntl
import sqlite3
import threading
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import Field

from codegen.runtime import Conflict, NotFound, ToolError
from codegen.runtime.data import dumps, loads
from codeplane.ledger.redaction import redacted
from codeplane.paging import Budget, Cursors
from codeplane.text import shown
from codeplane.workspace import REPLY_BYTES
from generated.codeplane.models import CallRecord, History, Paging, SessionSummary

_VERSION = 1
_SCHEMA = [
    """CREATE TABLE sessions (
        id TEXT PRIMARY KEY, root TEXT NOT NULL, owner TEXT, label TEXT, is_default INTEGER NOT NULL,
        created_ms INTEGER NOT NULL)""",
    "CREATE INDEX default_sessions ON sessions (root, owner) WHERE is_default",
    "CREATE TABLE closures (session_id TEXT PRIMARY KEY, closed_ms INTEGER NOT NULL)",
    """CREATE TABLE calls (
        number INTEGER PRIMARY KEY, session_id TEXT NOT NULL, request_id TEXT NOT NULL, tool TEXT NOT NULL,
        arguments TEXT NOT NULL, timestamp_ms INTEGER NOT NULL, duration_ms INTEGER NOT NULL, error_code TEXT)""",
    "CREATE INDEX session_calls ON calls (session_id)",
    *(
        f"CREATE TRIGGER no_{change}_{table} BEFORE {change} ON {table} BEGIN SELECT RAISE(ABORT, 'append-only'); END"
        for table in ("sessions", "closures", "calls")
        for change in ("update", "delete")
    ),
    f"PRAGMA user_version = {_VERSION}",
]
_LAST_NUMBER = 2**63 - 1
_CURSORS = Cursors(tuple[Annotated[int, Field(ge=0, le=_LAST_NUMBER)]])


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Ledger:
    """The sessions under one root. Several roots, and several servers, may share a file."""

    def __init__(self, file: Path, root: Path) -> None:
        self._file = file
        self._root = shown(str(root))
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    def create(self, owner: str | None, label: str | None = None, *, is_default: bool = False) -> str:
        session_id = str(uuid.uuid4())
        with self._database() as database:
            row = (session_id, self._root, owner, label, is_default, now_ms())
            database.execute("INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?)", row)
        return session_id

    def join(self, owner: str | None, session_id: str | None, *, allow_closed: bool = False) -> str:
        """Check that a session is `owner`'s and open. Without an id, give the default one, starting it if need be."""
        with self._database() as database:
            if session_id is None:
                if found := self._default(database, owner):
                    return found
                with _transaction(database):
                    return self._default(database, owner) or self.create(owner, is_default=True)
            row = database.execute(
                "SELECT closed_ms FROM sessions LEFT JOIN closures ON session_id = id "
                "WHERE id = ? AND root = ? AND owner IS ?",
                (session_id, self._root, owner),
            ).fetchone()
        if row is None:
            raise NotFound("There is no such session. session_create starts one.", code="unknown_session")
        if row[0] is not None and not allow_closed:
            raise Conflict("That session is closed. session_create starts another.", code="session_closed")
        return session_id

    def end(self, session_id: str) -> None:
        with self._database() as database:
            database.execute("INSERT OR IGNORE INTO closures VALUES (?, ?)", (session_id, now_ms()))

    def record(self, session_id: str, call: CallRecord) -> None:
        """Append a call, without the text in its arguments that may be a file's content."""
        arguments = dumps(redacted(call.arguments))
        row = (session_id, call.request_id, call.tool, arguments, call.timestamp_ms, call.duration_ms, call.error_code)
        with self._database() as database:
            database.execute("INSERT INTO calls VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)

    def summary(self, session_id: str) -> SessionSummary:
        with self._database() as database:
            row = database.execute(
                "SELECT id AS session_id, label, created_ms, closed_ms, "
                "(SELECT count(*) FROM calls WHERE calls.session_id = id) AS calls "
                "FROM sessions LEFT JOIN closures ON closures.session_id = id WHERE id = ?",
                (session_id,),
            ).fetchone()
        if row is None:
            raise NotFound("There is no such session.", code="unknown_session")
        return SessionSummary.model_validate(dict(row))

    def history(
        self,
        session_id: str,
        *,
        newest_first: bool = False,
        limit: int = 20,
        cursor: str | None = None,
        room: int = REPLY_BYTES,
    ) -> History:
        """Calls in the order in which they ended."""
        question = (session_id, newest_first)
        (passed,) = _CURSORS.read(question, cursor) if cursor else (_LAST_NUMBER if newest_first else 0,)
        order = "number < ? ORDER BY number DESC" if newest_first else "number > ? ORDER BY number"
        with self._database() as database:
            rows = database.execute(
                f"SELECT * FROM calls WHERE session_id = ? AND {order} LIMIT ?", (session_id, passed, limit + 1)
            ).fetchall()
        results = Budget(room).items(map(_call_record, rows), limit)
        more = _CURSORS.write(question, (rows[len(results) - 1]["number"],)) if len(results) < len(rows) else None
        total = self.summary(session_id).calls
        return History(results=results, pagination=Paging(next_cursor=more, total_estimate=total))

    def close(self) -> None:
        """Release the file. A later call opens it again."""
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _default(self, database: sqlite3.Connection, owner: str | None) -> str | None:
        row = database.execute(
            "SELECT id FROM sessions WHERE is_default AND root = ? AND owner IS ? "
            "AND NOT EXISTS (SELECT 1 FROM closures WHERE session_id = id)",
            (self._root, owner),
        ).fetchone()
        return row[0] if row else None

    @contextlib.contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                self._connection = self._connection or self._connect()
                yield self._connection
            except (OSError, sqlite3.Error) as error:
                message = f"The ledger {self._file} can't be used ({error}). --state-dir names another folder for it."
                raise ToolError(message, code="ledger_unavailable", retryable="locked" in str(error)) from error

    def _connect(self) -> sqlite3.Connection:
        self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with contextlib.ExitStack() as on_failure, (self._file.parent / "ledger.lock").open("ab") as lock:
            # SQLite does not wait for another process that is also switching a new file to WAL.
            fcntl.flock(lock, fcntl.LOCK_EX)
            database = sqlite3.connect(self._file, timeout=5, isolation_level=None, check_same_thread=False)
            on_failure.callback(database.close)
            database.row_factory = sqlite3.Row
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version > _VERSION:
                raise sqlite3.DatabaseError("a later release wrote it")
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = NORMAL")
            if version == 0:
                with _transaction(database):
                    for statement in _SCHEMA:
                        database.execute(statement)
            on_failure.pop_all()
        return database


@contextlib.contextmanager
def _transaction(database: sqlite3.Connection) -> Iterator[None]:
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def _call_record(row: sqlite3.Row) -> CallRecord:
    return CallRecord(
        request_id=row["request_id"],
        tool=row["tool"],
        arguments=loads(row["arguments"]),
        timestamp_ms=row["timestamp_ms"],
        duration_ms=row["duration_ms"],
        ok=row["error_code"] is None,
        error_code=row["error_code"],
    )

"""Connections to SQLite: durable, with foreign keys on, and safe among several processes."""

import base64
import math
import os
import re
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode

from ....errors import SetupError
from ...search import matches
from ...statement import Result
from ...urls import Url
from .. import file_url
from ..base.connections import Begin, Engine, Query, Status
from ..base.querying import SHORT
from ..base.rows import as_result, with_own_columns, within_reply_limit
from .values import CODEC

_FILE_ERRORS = ("SQLITE_IOERR", "SQLITE_CANTOPEN")
# The log's index alone takes half of this.
_LEAST_FREE_BYTES = 64 * 1024
# SQLite runs this many of its instructions, about a millisecond's worth, between two looks at the clock.
_INSTRUCTIONS = 100_000
_READERS = 16
_PATTERN_BYTES = 250
# Before the write's own first word there may be a WITH clause, whose quoted parts are passed over.
_OR_ABORT = re.compile(r"""\A((?:[^'"]|'[^']*'|"[^"]*")*?\b(?i:insert|update)) OR ABORT""")


class _Cursor(sqlite3.Cursor):
    def execute(self, sql: str, parameters: Any = (), /) -> Self:
        return super().execute(self._without_needless_abort(sql), parameters)

    def executemany(self, sql: str, rows: Any, /) -> Self:
        return super().executemany(self._without_needless_abort(sql), rows)

    def _without_needless_abort(self, sql: str) -> str:
        """The policy says OR ABORT in case a table's definition says REPLACE. That would overrule triggers too."""
        replacing = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND lower(sql) GLOB '*conflict*replace*'"
        return sql if " OR ABORT" not in sql or super().execute(replacing).fetchall() else _OR_ABORT.sub(r"\1", sql)


class _Link(sqlite3.Connection):
    is_interrupted = False
    patience = 0.0
    folder = Path()

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._deadline = math.inf
        self._pragmas: dict[str, int] = {"query_only": False, "case_sensitive_like": False}
        self._is_closed = False
        self.set_progress_handler(lambda: self.is_interrupted or time.monotonic() > self._deadline, _INSTRUCTIONS)
        self.create_function("toolspec_matches", -1, matches, deterministic=True)
        self.create_function("toolspec_bytes", 1, _bytes, deterministic=True)
        self.create_function(SHORT, 2, _short, deterministic=True)
        # SQLAlchemy's dialect counts on these two.
        self.create_function("regexp", 2, _regexp, deterministic=True)
        self.create_function("floor", 1, _floor, deterministic=True)

    @property
    def status(self) -> Status:
        return Status.BROKEN if self._is_closed else Status.IN_TRANSACTION if self.in_transaction else Status.IDLE

    def cursor(self, factory: Any = _Cursor) -> Any:
        return super().cursor(factory)

    def run(self, query: Query, begin: Begin | None) -> Result:
        with _blaming_a_full_disk(self.folder), closing(self.cursor()) as cursor:
            self._get_ready(None if query.alone else begin, query.read_only)
            if "like" in query.text.lower():
                self._set("case_sensitive_like", query.portable)
            self._deadline = time.monotonic() + (query.timeout or math.inf)
            changes = self.total_changes
            try:
                if query.value_bytes is not None:
                    return self._run_untrusted(query, query.value_bytes, cursor)
                cursor.execute(query.text, query.values)
                width = len(cursor.description or ())
                # A write ends, and checks its foreign keys, only after its last row.
                found = within_reply_limit(query, cursor) if query.read_only else cursor.fetchall()
            finally:
                self._deadline = math.inf
            affected = 0 if self.total_changes == changes else cursor.execute("SELECT changes()").fetchall()[0][0]
        read = as_result(query, found[: query.max_rows], width, len(found), affected)
        CODEC.decode(read.rows, query.columns)
        return read

    def _run_untrusted(self, query: Query, value_bytes: int, cursor: sqlite3.Cursor) -> Result:
        """It shares this process's memory, and one of its instructions may take long, so it has limits and a timer."""
        limits = {sqlite3.SQLITE_LIMIT_LENGTH: value_bytes, sqlite3.SQLITE_LIMIT_LIKE_PATTERN_LENGTH: _PATTERN_BYTES}
        usual = {name: self.setlimit(name, value) for name, value in limits.items()}
        timer = threading.Timer(query.timeout or self.patience, self.interrupt)
        timer.start()
        try:
            cursor.execute(query.text, query.values)
            query = with_own_columns(query, (column[0] for column in cursor.description))
            found = within_reply_limit(query, cursor)
        finally:
            timer.cancel()
            timer.join()
            for name, value in usual.items():
                self.setlimit(name, value)
        read = as_result(query, found[: query.max_rows], len(query.columns), len(found), 0)
        CODEC.decode(read.rows, query.columns)
        return read

    def expect(self, statement: str, begin: Begin | None) -> None:
        with _blaming_a_full_disk(self.folder):
            self._get_ready(begin, read_only=False)
            self._set("case_sensitive_like", False)

    def commit(self) -> None:
        with _blaming_a_full_disk(self.folder):
            super().commit()

    def close(self) -> None:
        self._is_closed = True
        super().close()

    def _get_ready(self, begin: Begin | None, read_only: bool) -> None:
        self._set("busy_timeout", math.ceil(self.patience * 10) * 100)
        if begin is not None:
            self._set("query_only", read_only and not begin.write)
            self.execute(_begin(begin.write))
        self._set("query_only", read_only)

    def _set(self, pragma: str, value: int) -> None:
        """A pragma is left as it is until a statement needs another value, since setting it expires prepared ones."""
        if self._pragmas.get(pragma) != value:
            self.execute(f"PRAGMA {pragma} = {value:d}").close()
            self._pragmas[pragma] = value


class Sqlite(Engine):
    name = "sqlite"
    sqlalchemy_url = "sqlite://"
    has_one_writer = True
    ping = "PRAGMA schema_version"  # SQLite would answer `SELECT 1` without opening its file.
    sound_record = "name IN (SELECT name FROM sqlite_master)"

    def __init__(self, url: Url, *, external: bool) -> None:
        super().__init__(url, external=external)
        if url.hosts or url.user:
            raise SetupError("A SQLite URL has no host; write sqlite:///relative.db or sqlite:////absolute.db")
        if url.database in ("", ":memory:"):
            reason = "since each connection would have a memory database of its own"
            raise SetupError(f"DATABASE_URL must name a file, {reason}")
        self._options = dict(url.query)
        self._is_uri = self._options.pop("uri", None) is not None and url.database.startswith("file:")
        self._path = Path(os.path.abspath(url.database.removeprefix("file:") if self._is_uri else url.database))
        if external and self._options.get("mode") != "ro":
            self._options["mode"] = "rw"  # So that the file is not created.

    @property
    def pool_size(self) -> int:
        return _READERS

    def connect(self) -> _Link:
        name = f"{self.url.database if self._is_uri else self._path.as_uri()}?{urlencode(self._options)}"
        with _blaming_a_full_disk(self._path.parent):
            link = sqlite3.connect(
                name, self.url.timeout, isolation_level=None, check_same_thread=False, factory=_Link, uri=True
            )
            link.patience, link.folder = self.url.timeout, self._path.parent
            try:
                # The journal mode is stored in the file, so an external database keeps its own.
                if self._options.get("mode") not in ("ro", "rw"):
                    _enter_wal(link, self.url.timeout)
                link.execute("PRAGMA synchronous=FULL")
                link.execute("PRAGMA fullfsync=ON")  # On macOS, a plain fsync leaves the data in the drive's cache.
                link.execute("PRAGMA foreign_keys=ON")
            except BaseException:
                link.close()
                raise
        return link

    def begin_script(self, *, write: bool) -> str:
        return _begin(write)

    def portable_url(self, text: str) -> str:
        _, mark, query = text.strip().partition("?")
        return text if self._is_uri else file_url(self._path) + mark + query


ENGINE = Sqlite


def _begin(write: bool) -> str:
    # A reader that turns into a writer fails at once if another wrote meanwhile, so a writer locks first.
    return "BEGIN IMMEDIATE" if write else "BEGIN"


def _regexp(pattern: str, text: str | None) -> bool | None:
    return None if text is None else re.search(pattern, text) is not None


def _bytes(text: str | None) -> bytes | None:
    return None if text is None else base64.b64decode(text)


def _short(value: object, most: int) -> Any:
    if isinstance(value, str | bytes) and len(value) > most:
        raise OverflowError  # The driver reports a value that is too big.
    return value


def _floor(number: float | None) -> int | None:
    return None if number is None else math.floor(number)


@contextmanager
def _blaming_a_full_disk(folder: Path) -> Iterator[None]:
    """SQLite says "full" only of the database and its log. For the other files that it needs, it has an I/O error."""
    try:
        yield
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", "").startswith(_FILE_ERRORS):
            with suppress(OSError):
                if shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
                    error.sqlite_errorname = "SQLITE_FULL"
        raise


def _enter_wal(connection: sqlite3.Connection, seconds: float) -> None:
    # SQLite doesn't wait for the lock that this takes, and several processes may open a new file together.
    deadline = time.monotonic() + seconds
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL").close()
            return
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)

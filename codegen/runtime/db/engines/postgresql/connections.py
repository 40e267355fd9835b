"""Connections to PostgreSQL that never wait for ever, and that say when a commit's outcome is unknown.

A transaction pooler may stand in between: behind one, no setting outlives its transaction and nothing is prepared.
"""

import math
import os
import re
import socket
import sys
import time
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar

import psycopg
from psycopg import pq
from psycopg.abc import PQGen, Transformer
from psycopg.types.json import set_json_dumps, set_json_loads

from ....data import loads
from ....errors import SetupError
from ....process.waiting import can_wait_for_sockets, until_ready
from ...statement import Result
from ...urls import parse_host
from ...values import stored_json
from ..base.connections import Begin, Engine, Query, Status
from ..base.rows import Meter
from .errors import NO_ANSWER, OUTCOME_UNKNOWN
from .grants import OPEN_TABLES
from .loading import arrays_among, json_transformer, read_result
from .pipelining import Command, Pipeline

T = TypeVar("T")
Settings = tuple[tuple[str, str], ...]

_CANCEL_SECONDS = 2
# How much longer than the server's own timeout the client waits, in case the server is frozen.
_GRACE_SECONDS = 2
# Most answers are whole after this many reads.
_UNMETERED_READS = 2
_STATUSES = {
    pq.TransactionStatus.IDLE: Status.IDLE,
    pq.TransactionStatus.INTRANS: Status.IN_TRANSACTION,
    pq.TransactionStatus.INERROR: Status.FAILED,
}
# How values and statements are written. A pooler, a handler or an application's function can change a session's.
_FORMATS = {
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "extra_float_digits": "3",
    "bytea_output": "hex",
    "standard_conforming_strings": "on",
    "array_nulls": "on",
}
_BEGIN = [Command(b"BEGIN ISOLATION LEVEL " + level) for level in (b"READ COMMITTED", b"REPEATABLE READ")]
_TAKES_A_LOCK = re.compile(r"\bFOR\s+(NO\s+KEY\s+|KEY\s+)?(UPDATE|SHARE)\b|\bpg_\w*advisory|^\s*LOCK\b", re.IGNORECASE)
_HAS_STATE = "SELECT txid_current_if_assigned() IS NOT NULL OR EXISTS (SELECT FROM pg_cursors WHERE name <> '')"
_SAVEPOINT = re.compile(r"(RELEASE |ROLLBACK TO )?SAVEPOINT ")
_READ_ONLY = [Command(b"SAVEPOINT toolspec_read"), Command(b"SET TRANSACTION READ ONLY")]
# Releasing the savepoint lifts READ ONLY, and keeps the locks that the statement took.
_READ_WRITE = [Command(b"RELEASE SAVEPOINT toolspec_read")]


class NoAnswer(psycopg.OperationalError):
    sqlstate = NO_ANSWER


class OutcomeUnknown(psycopg.OperationalError):
    sqlstate = OUTCOME_UNKNOWN


class _Link(psycopg.Connection[Any]):
    """The time limit is kept here, since a frozen server would ignore its own."""

    is_interrupted = False
    patience = math.inf
    formats: Settings = ()
    keeps_formats = False
    """The session itself has the formats, and nothing may have changed them, so a transaction need not set them."""
    sender: Pipeline
    transformer: Transformer
    _is_abandoned = _has_had_settings = False
    _restart: list[Command] | None = None
    """In a transaction at REPEATABLE READ: the commands that would begin it again at READ COMMITTED."""

    @property
    def status(self) -> Status:
        if self._is_abandoned or self.pgconn.pipeline_status:
            return Status.BROKEN
        return _STATUSES.get(self.pgconn.transaction_status, Status.BROKEN)  # type: ignore[call-overload,no-any-return]

    def run(self, query: Query, begin: Begin | None) -> Result:
        self._has_had_settings |= bool(begin and begin.settings)
        limits: Settings = ()
        if query.timeout is not None:
            limits = (("statement_timeout", str(math.ceil(query.timeout * 1000))),)
        if query.value_bytes is not None:
            limits += (("jit", "off"),)  # Compiling a large plan can't be stopped.
        after: list[Command] = []
        if query.alone and begin is not None:
            # The commands of one exchange are a transaction by themselves.
            before = self._settings(begin, ("transaction_read_only", "on"), *limits)
        else:
            before = self._opening(query.text, begin)
            if limits:
                before.append(_setting(limits))
                after.append(Command(b"SET LOCAL statement_timeout TO DEFAULT"))
            if query.read_only:
                before += _READ_ONLY
                after += _READ_WRITE
        self.keeps_formats &= "set_config" not in query.text.lower()
        values = [None if text is None else text.encode() for text in query.values]
        # A model's statement comes once. And a plan keeps the value of a function that is declared IMMUTABLE, though
        # it may read a caller's settings.
        command = Command(query.text.encode(), values, query.value_bytes is None and not self._has_had_settings)
        usual = self.patience
        self.patience = usual if query.timeout is None else query.timeout + _GRACE_SECONDS
        try:
            exchange = self.sender.exchange([*before, command, *after])
            result = self.wait(exchange, meter=Meter(query, on_wire=True))[len(before)]
            arrays = () if query.value_bytes is None else arrays_among(result, self)
            return read_result(query, result, self.transformer, arrays)
        finally:
            self.patience = usual

    def expect(self, statement: str, begin: Begin | None) -> None:
        self._has_had_settings |= bool(begin and begin.settings)
        self.keeps_formats = False
        if commands := self._opening(statement, begin):
            self.wait(self.sender.exchange(commands))
        if self._restart is not None and _SAVEPOINT.match(statement):
            self._restart.append(Command(statement.encode()))

    def _opening(self, statement: str, begin: Begin | None) -> list[Command]:
        """A transaction that takes a lock before it has written runs at READ COMMITTED, to see what it waited for."""
        commands = []
        if begin is not None:
            settings = self._settings(begin)
            is_repeatable = begin.repeatable_read and begin.write and not _TAKES_A_LOCK.search(statement)
            self._restart = [Command(b"ROLLBACK"), _BEGIN[False], *settings] if is_repeatable else None
            commands = [_BEGIN[is_repeatable], *settings]
        elif self._restart is not None and _TAKES_A_LOCK.search(statement):
            restart, self._restart = self._restart, None
            commands = [] if self.execute(_HAS_STATE).fetchall()[0][0] else restart
        return commands

    def _settings(self, begin: Begin, *more: tuple[str, str]) -> list[Command]:
        settings = (*(() if self.keeps_formats else self.formats), *begin.settings, *more)
        return [_setting(settings)] if settings else []

    def wait(self, gen: PQGen[T], *_: Any, meter: Meter | None = None, **__: Any) -> T:
        """In a greenlet on the event loop, this awaits."""
        deadline, reads, received = time.monotonic() + self.patience, 0, 0
        try:
            wanted = next(gen)
            while True:
                ready = until_ready(self.pgconn.socket, wanted)
                if not ready and (self.is_interrupted or time.monotonic() > deadline):
                    raise NoAnswer(f"no answer in {self.patience:.3g} seconds")
                wanted = gen.send(ready)
                if meter is not None and (reads := reads + 1) > _UNMETERED_READS:
                    before, received = received, _bytes_received(self.pgconn.socket)
                    meter.add(before and received - before)
        except StopIteration as done:
            value: T = done.value
            return value
        except BaseException as error:
            # Other than by the server's own error, the exchange was left unfinished.
            self._is_abandoned |= isinstance(error, NoAnswer) or not isinstance(error, psycopg.Error)
            raise

    def commit(self) -> None:
        if self.status is Status.IDLE:
            return
        try:
            self.wait(self.sender.commit())
        except psycopg.Error as error:
            # A pooler that loses its server sends two errors, which psycopg reports as an error of its own.
            is_lost = isinstance(error, psycopg.OperationalError) or error.sqlstate is None
            if not is_lost or error.sqlstate in ("40001", "40P01"):  # The server has rolled back.
                raise
            self._is_abandoned |= not isinstance(error, psycopg.OperationalError)
            raise OutcomeUnknown(f"during a commit: {error}") from None

    def close(self) -> None:
        if self._is_abandoned:
            with suppress(psycopg.Error):
                self.cancel_safe(timeout=_CANCEL_SECONDS)
        super().close()


def _bytes_received(descriptor: int) -> int:
    """libpq holds a whole answer before it tells its size, so this asks the kernel. Only Linux knows, and for TCP."""
    if sys.platform == "linux":
        with suppress(OSError), socket.socket(fileno=os.dup(descriptor)) as connection:
            return int.from_bytes(connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 136)[128:], sys.byteorder)
    return 0


@lru_cache(maxsize=256)
def _setting(settings: Settings, *, is_local: bool = True) -> Command:
    calls = ", ".join(f"set_config(${2 * place + 1}, ${2 * place + 2}, {is_local})" for place in range(len(settings)))
    return Command(f"SELECT {calls}".encode(), [text.encode() for pair in settings for text in pair])


class Postgresql(Engine):
    name = "postgresql"
    sqlalchemy_url = "postgresql+psycopg://"
    sqlalchemy_options = {"use_native_hstore": False}  # noqa: RUF012
    sound_record = f"to_regclass(quote_ident(name)) IS NOT NULL AND name NOT IN ({OPEN_TABLES})"

    def can_wait_on_loop(self) -> bool:
        return can_wait_for_sockets()

    def connect(self) -> _Link:
        try:
            link = _Link.connect(autocommit=True, prepare_threshold=None, **self._parameters())
        except psycopg.ProgrammingError:
            raise SetupError(
                "DATABASE_URL has a parameter, or a value, that PostgreSQL's client doesn't know"
            ) from None
        link.patience, link.formats = self.url.timeout, self._formats()
        try:
            # A pooler announces a process id of its own making, since its client has no one server process.
            is_direct = link.execute("SELECT pg_backend_pid()").fetchone() == (link.pgconn.backend_pid,)
            link.sender = Pipeline(link.pgconn, prepares=is_direct)
            if is_direct and not self.external:
                link.wait(link.sender.exchange([_setting(link.formats, is_local=False)]))
                link.keeps_formats = True
        except BaseException:
            link.close()
            raise
        link.transformer = json_transformer()
        set_json_loads(loads, link)
        set_json_dumps(stored_json, link)
        return link

    def begin_script(self, *, write: bool) -> str:
        settings = (f"SET LOCAL {name} = '{value}'" for name, value in self._formats())
        return "; ".join([_BEGIN[False].text.decode(), *settings])

    def _formats(self) -> Settings:
        """An external database keeps its zone, since its application's dates and defaults are reckoned in that."""
        return (*_FORMATS.items(), *([] if self.external else [("TimeZone", "UTC")]))

    def _parameters(self) -> dict[str, Any]:
        url = self.url
        # SQLAlchemy's way to name several hosts is `?host=a:5432&host=b:5432`.
        listed = [value for name, value in url.query if name == "host"]
        is_listed = len(listed) > 1 or any(re.fullmatch(r"[\w.-]+:\d+", each) for each in listed)
        hosts = tuple(map(parse_host, listed)) if is_listed else url.hosts
        query = {name: value for name, value in url.query if not (name == "host" and is_listed)}
        named = {
            "host": ",".join(host for host, _ in hosts),
            "port": ",".join(port for _, port in hosts),
            "user": url.user,
            "password": url.password,
            "dbname": url.database,
        }
        defaults = {"connect_timeout": math.ceil(url.timeout), "keepalives_idle": 30, "application_name": "toolspec"}
        given = {name: value for name, value in named.items() if value.strip(",") or (name == "password" and value)}
        return {**defaults, **given, **query, "client_encoding": "utf8"}


ENGINE = Postgresql

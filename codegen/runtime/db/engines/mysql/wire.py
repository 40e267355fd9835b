"""The driver's connection, which never waits for ever, and awaits where it is used on the event loop."""

import math
import selectors
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any, TypeVar

import pymysql
from pymysql.constants import COMMAND, CR

from ....errors import Unavailable
from ....process.waiting import until_ready
from ..base.rows import Meter
from . import loading
from .errors import NO_ANSWER
from .results import FastResult
from .values import Exact, Items

T = TypeVar("T")

_CHUNK = 64 * 1024
# The first byte of the packet that ends a list. That of an error is the next.
_END = 254


@dataclass(slots=True)
class Answer:
    rows: Sequence[Sequence[Any]] = ()
    fields: Sequence[Any] = ()
    description: Any = None
    affected: int = 0
    insert_id: int = 0

    @property
    def texts(self) -> list[list[Any]]:
        """MySQL gives some of its catalogue's texts as bytes."""
        return [[each.decode() if isinstance(each, bytes) else each for each in row] for row in self.rows]


class Wire(pymysql.connections.Connection):
    is_interrupted = False
    patience = math.inf
    is_abandoned = False
    """It was closed while the server may have been running a statement."""
    is_mariadb = takes_several = False
    meter: Meter | None = None
    deferred: Sequence[str] = ()
    """Commands that go ahead of the next statement."""

    _next_seq_id: int
    _sock: Any
    _result: Any
    _read_packet: Callable[..., Any]
    _force_close: Callable[[], None]
    _received: BytesIO | None = None
    _deadline = math.inf

    def stop_blocking(self) -> None:
        """For once it is connected."""
        self.is_mariadb = "mariadb" in self.get_server_info().lower()
        self._sock.setblocking(False)
        self._received = BytesIO()

    def take_several(self, is_allowed: bool) -> None:
        """Whether one request may hold several statements. It must not while SQL is sent that Toolspec didn't write."""
        if is_allowed != self.takes_several:
            self._execute_command(COMMAND.COM_SET_OPTION, b"\0\0" if is_allowed else b"\1\0")  # type: ignore[attr-defined]
            self._read_packet()
            self.takes_several = is_allowed

    def send(self, statement: str, *, as_objects: bool = False) -> Answer:
        """Its values are the server's text, or bytes, unless they are wanted as the driver's objects."""
        [answer] = self.send_each([statement], as_objects=as_objects)
        return answer

    def send_each(self, statements: Sequence[str], *, as_objects: bool = False) -> Iterator[Answer]:
        """Read every answer. The statements take one round trip if they may, and none runs after one that fails."""
        queued, first = [*self.deferred, *statements], len(self.deferred)
        self.deferred = []
        decoders, self.decoders = self.decoders, self.decoders if as_objects else {}
        try:
            for place, statement in enumerate(queued):
                if not self.takes_several:
                    self.query(statement)
                elif place:
                    self.next_result()
                else:
                    self.query("\n;".join(queued))
                found, self._result = self._result, self._result if self._result.has_next else None
                if place >= first:
                    fields = getattr(found, "fields", ())
                    yield Answer(found.rows or (), fields, found.description, found.affected_rows, found.insert_id or 0)
        finally:
            self.decoders = decoders

    def escape(self, obj: Any, mapping: Any = None) -> str:
        """A caller's text has a collation in which no two texts are equal, and which overrides any column's."""
        if isinstance(obj, Exact):
            return (
                f"{super().escape(str(obj))} COLLATE {'utf8mb4_nopad_bin' if self.is_mariadb else 'utf8mb4_0900_bin'}"
            )
        if isinstance(obj, Items):
            return ", ".join(map(self.escape, obj)) or "SELECT NULL FROM DUAL WHERE FALSE"
        escaped: str = super().escape(obj, mapping)
        return escaped

    def literals(self, answer: Answer) -> list[Sequence[str]]:
        """An answer's values, as SQL that means exactly them."""
        if any(map(loading.is_rounded, answer.fields)):
            message = "MySQL rounds a FLOAT as it sends it, so a write that is run in steps can't copy one"
            raise Unavailable(message, retryable=False)
        readers = [loading.literal_reader(field, self.escape) for field in answer.fields]
        return [
            ["NULL" if value is None else read(value) for read, value in zip(readers, row, strict=True)]
            for row in answer.rows
        ]

    def _read_query_result(self, unbuffered: bool = False) -> int:
        self._result, result = None, FastResult(self)
        result.read()
        self._result = result
        if result.server_status is not None:
            self.server_status = result.server_status
        return result.affected_rows or 0

    def payloads(self) -> Iterator[bytes]:
        """The packets of a list of columns or of rows, and last the one that ends it."""
        while True:
            if (received := self._received) is not None:
                data, place, number, arrived = received.getvalue(), received.tell(), self._next_seq_id, []
                # An error, the list's end, and a packet that is long or has not arrived whole are left to the driver.
                while place + 4 < len(data) and data[place + 3] == number and data[place + 4] < _END:
                    end = place + 4 + data[place] + (data[place + 1] << 8)
                    if data[place + 2] or end > len(data):
                        break
                    arrived.append(data[place + 4 : end])
                    place, number = end, (number + 1) % 256
                received.seek(place)
                self._next_seq_id = number
                yield from arrived
            packet = self._read_packet()
            yield packet.get_all_data()
            if packet.is_eof_packet():
                return

    # The driver reads and writes only through these two.

    def _read_bytes(self, num_bytes: int) -> bytes:
        if (received := self._received) is None:
            return super()._read_bytes(num_bytes)  # type: ignore[misc,no-any-return]
        if len(data := received.read(num_bytes)) == num_bytes:
            return data
        chunks, missing = [data], num_bytes - len(data)
        while missing > 0:
            if not (chunk := self._when_ready(self._receive, _CHUNK, selectors.EVENT_READ)):
                self._force_close()
                raise pymysql.OperationalError(CR.CR_SERVER_LOST, "The server closed the connection")
            chunks.append(chunk)
            missing -= len(chunk)
        self._received = BytesIO(b"".join(chunks))
        return self._received.read(num_bytes)

    def _write_bytes(self, data: bytes) -> None:
        if self._received is None:
            super()._write_bytes(data)  # type: ignore[misc]
            return
        self._deadline, rest = time.monotonic() + self.patience, memoryview(data)
        while rest:
            rest = rest[self._when_ready(self._sock.send, rest, selectors.EVENT_WRITE) :]

    def _receive(self, most: int) -> bytes:
        chunk: bytes = self._sock.recv(most)
        if self.meter is not None:
            self.meter.add(len(chunk))
        return chunk

    def _when_ready(self, use: Callable[[Any], T], argument: object, event: int) -> T:
        try:
            while True:
                try:
                    return use(argument)
                except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
                    if self.is_interrupted or time.monotonic() > self._deadline:
                        raise pymysql.OperationalError(NO_ANSWER, f"no answer in {self.patience:.3g} seconds") from None
                    until_ready(self._sock.fileno(), event)
        except OSError as error:
            self._force_close()
            raise pymysql.OperationalError(CR.CR_SERVER_LOST, f"The connection was lost: {error}") from None
        except BaseException:
            self._abandon()
            raise

    def _abandon(self) -> None:
        self.is_abandoned = True
        self._force_close()

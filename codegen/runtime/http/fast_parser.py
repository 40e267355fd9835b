"""uvicorn's protocol for httptools, which the `fast` extra installs, with the limits that its protocol for h11 has."""

from asyncio import Transport

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MAX_HEAD_BYTES = 64 * 1024
_INVALID = "Invalid HTTP request received."


class _OnePacket:
    """One response's transport, which sends a head of known length with its body. uvicorn writes each by itself."""

    def __init__(self, transport: Transport) -> None:
        self._transport, self._head, self._has_begun = transport, b"", False
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if not self._has_begun and b"\r\ncontent-length: " in data:
            self._head = data
        else:
            self._transport.write(self._head + data)
            self._head = b""
        self._has_begun = True

    def close(self) -> None:
        if not self.is_closing():
            self.write(b"")
        self._transport.close()


class FastProtocol(HttpToolsProtocol):
    """uvicorn's own reads headers without end, takes trailers for headers, and loses a body that follows `Upgrade`."""

    _head_bytes = 0
    """How much has come since the parser last finished a head or a piece of a body."""

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        self._head_bytes += len(data)
        try:
            while data:
                data = self._feed(data)
        except HttpParserError:
            return self.send_400_response(_INVALID)
        if self._head_bytes > _MAX_HEAD_BYTES:
            self.send_400_response(_INVALID)
        return None

    def _feed(self, data: bytes) -> bytes:
        """What is left to parse. An upgrade, which Java's client always offers, is declined by parsing without it."""
        try:
            self.parser.feed_data(data)
        except HttpParserUpgrade as stop:
            method, version = self.parser.get_method(), self.parser.get_http_version().encode()
            if method == b"CONNECT":
                raise HttpParserError from None
            headers = b"".join(b"%s: %s\r\n" % header for header in self.headers if header[0] != b"upgrade")
            self.parser = HttpRequestParser(self)
            return b"%s %s HTTP/%s\r\n%s\r\n%s" % (method, self.url, version, headers, data[stop.args[0] :])
        return b""

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        if not self.parser.should_upgrade():
            super().on_headers_complete()
            if self.scope["method"] != "HEAD":
                self.cycle.transport = _OnePacket(self.transport)  # type: ignore[assignment]
            self.headers = []  # Trailers go here, where the request doesn't see them.

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

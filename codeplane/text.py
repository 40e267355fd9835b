"""Bytes as text, in such a way that writing the text back gives the same bytes."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass

from codegen.runtime import InvalidInput
from codeplane.paging import Budget

# UTF-32 comes first because its little-endian mark starts like UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_DECLARED = re.compile(rb"\A(?:[^\n]*\n)?[ \t]*#[^\n]*?coding[:=][ \t]*([-\w.]+)")
_ESCAPED_BYTE = re.compile("[\ud800-\udfff]")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True)
class Document:
    """A file's text. A byte that its encoding can't read is held as a lone surrogate."""

    text: str
    encoding: str = "utf-8"
    mark: bytes = b""

    @classmethod
    def decode(cls, data: bytes, encoding: str | None = None) -> "Document | None":
        """Read `data` without loss, or give None if it is binary."""
        for mark, marked in _MARKS.items():
            if data.startswith(mark) and (document := cls._exact(data, marked, mark)):
                return document
        if encoding:
            if document := cls._exact(data, encoding):
                return document
            raise InvalidInput(f"The file can't be read as {encoding!r} without loss.", code="encoding_error")
        if b"\0" in data[:8000]:
            return None
        text = data.decode("utf-8", "surrogateescape")
        if not _ESCAPED_BYTE.search(text):
            if not text.isascii():
                return cls(text)
            return cls._as_declared(data) or cls(text)
        if document := cls._as_declared(data):
            return document
        has_utf8 = not _ESCAPED_BYTE.sub("", text).isascii()
        return cls(text) if has_utf8 else cls(data.decode("latin-1"), "latin-1")

    @classmethod
    def _as_declared(cls, data: bytes) -> "Document | None":
        declared = _DECLARED.match(data[:1000])
        return cls._exact(data, declared[1].decode()) if declared else None

    @classmethod
    def _exact(cls, data: bytes, encoding: str, mark: bytes = b"") -> "Document | None":
        body = data[len(mark) :]
        try:
            text = body.decode(encoding, "surrogateescape")
            return cls(text, encoding, mark) if text.encode(encoding, "surrogateescape") == body else None
        except (LookupError, ValueError):
            return None

    @property
    def newline(self) -> str:
        return "\r\n" if self.text.count("\r\n") * 2 > self.text.count("\n") else "\n"

    def encode(self, text: str) -> bytes:
        """Other text in this document's encoding."""
        try:
            return self.mark + text.encode(self.encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            problem = f"{error.object[error.start]!r} can't be written in the file's encoding, {self.encoding}."
        except (LookupError, ValueError):
            problem = f"{self.encoding!r} is not a text encoding."
        raise InvalidInput(problem, code="encoding_error")


def shown(text: str | bytes) -> str:
    """Text that JSON can carry: each unreadable byte becomes a replacement character."""
    if isinstance(text, bytes):
        return text.decode("utf-8", "replace")
    return text if text.isascii() else _ESCAPED_BYTE.sub("\ufffd", text)


def split_lines(text: str) -> list[str]:
    """Lines with their endings, numbered as git numbers them. `str.splitlines` also splits at a form feed."""
    return _LINE.findall(text)


def excerpt(line: str, around: int = 0, width: int = 300) -> str:
    """One line for a listing, cut down to the part near column `around` if it is long."""
    line = line.rstrip("\r\n")
    if len(line) > width:
        start = max(0, min(around - width // 3, len(line) - width))
        end = start + width
        line = ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
    return shown(line)


def listing(names: Sequence[str]) -> str:
    """The first of some names, for a message."""
    first = Budget(1500).items(map(shown, names), 20)
    return ", ".join(first) + (f" and {len(names) - len(first)} more" if len(names) > len(first) else "")

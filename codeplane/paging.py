"""Cursors, and cutting a result down to the bytes that a reply may hold."""

import base64
import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter
from pydantic_core import to_json
from typing_extensions import TypeForm

from codegen.runtime import Conflict, InvalidInput

T = TypeVar("T")
State = TypeVar("State")


class Cursors(Generic[State]):
    """Opaque cursors that hold a position of one type, and fit only the question that they came from."""

    def __init__(self, shape: TypeForm[State]) -> None:
        self._shape = TypeAdapter(shape)

    def write(self, question: object, state: State) -> str:
        text = json.dumps([fingerprint(question), state], separators=(",", ":"))
        return base64.urlsafe_b64encode(text.encode()).decode()

    def read(self, question: object, cursor: str) -> State:
        try:
            mark, state = json.loads(base64.urlsafe_b64decode(cursor))
            if mark == fingerprint(question):
                return self._shape.validate_python(state)
        except (ValueError, TypeError, RecursionError):
            pass
        raise InvalidInput(
            "The cursor does not belong to this call. Give a next_cursor with the arguments that produced it.",
            code="invalid_cursor",
        )


def fingerprint(value: object, digits: int = 12) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:digits]


def stale_cursor(what: str) -> Conflict:
    return Conflict(f"{what} changed since the last page. Start again without a cursor.", code="stale_cursor")


class Budget:
    """The room left in one reply. Its first item always fits, so that paging always advances."""

    def __init__(self, room: int, entries: int | None = None) -> None:
        self.left = room
        self._entries = entries
        self._used = False

    def admit(self, item: Any) -> bool:
        size = len(to_json(item)) + 1
        if (size > self.left and self._used) or self._entries == 0:
            self.left = 0
            return False
        self._entries = self._entries and self._entries - 1
        self.left -= size
        self._used = True
        return True

    def items(self, items: Iterable[T], limit: int | None = None) -> list[T]:
        """The first items that fit."""
        taken: list[T] = []
        for item in items:
            if not self.admit(item):
                break
            taken.append(item)
            if len(taken) == limit:
                break
        return taken

    def text(self, text: str) -> str:
        """The start of `text` that fits, ending with a whole line where there is one."""
        end = min(len(text), max(self.left, 0))
        while end and (size := len(to_json(text[:end]))) > self.left:
            end = min(end - 1, end * self.left // size)
        if end < len(text):
            end = text.rfind("\n", 0, end) + 1 or end
            self.left = 0
        else:
            self.left -= len(to_json(text))
        self._used = self._used or end > 0
        return text[:end]


def remaining(parts: Sequence[Sequence[Any]], done: int) -> list[int]:
    """Where each part resumes, when `done` items of the parts laid end to end have been given."""
    starts = []
    for part in parts:
        starts.append(min(done, len(part)))
        done -= starts[-1]
    return starts


def clip(text: str, limit: int, advice: str = "") -> str:
    """Keep the start and the end of a long text, in about `limit` bytes of JSON, and say what was left out."""
    size = len(to_json(text))
    if size <= limit:
        return text
    half = min(len(text), limit) // 2
    while half and (size := len(to_json(text[:half] + text[-half:]))) > limit:
        half = min(half - 1, half * limit // size)
    note = f"{len(text) - 2 * half} characters left out" + (f"; {advice}" if advice else "")
    return f"{text[:half]}[… {note} …]{text[len(text) - half :]}"

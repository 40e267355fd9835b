"""Refuse arguments that are too large, or that aren't JSON, before anything else looks at them."""

import asyncio
import math
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, TypeVar

from ..data import dumps, loads
from ..errors import InvalidInput, TooLarge

MAX_ARGUMENT_BYTES = 4 * 1024 * 1024
MAX_ARGUMENT_DEPTH = 64
# Each takes 2 bytes as text, and several hundred as a Pydantic model.
MAX_CONTAINERS = 100_000
# Exact arithmetic on 1e-999999999 would never end.
MAX_FRACTION_DIGITS = 1000
# Work on more than this leaves the event loop.
LARGE_TEXT_BYTES = 64 * 1024
_LARGE_VALUES = 1000
# Room for the JSON-RPC messages around the arguments.
_ENVELOPE_VALUES = 2000

Path = Sequence[str | int]
T = TypeVar("T")


def describe(path: Path) -> str:
    """A path as a caller would write it: `lines[2].quantity`."""
    text = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:80]}" for step in path).removeprefix(".")
    return text.encode(errors="backslashreplace").decode() or "arguments"


def is_large(value: object) -> bool:
    """Whether JSON data holds more than a thousand values. It looks at no more than that."""
    pending, count = [value], 0
    for each in pending:
        if isinstance(each, (dict, list)):
            if (count := count + len(each)) > _LARGE_VALUES:
                return True
            pending += each.values() if isinstance(each, dict) else each
    return False


async def off_the_loop(work: Callable[[], T]) -> T:
    """Run work on a large input in a thread. A cancelled request waits for it, so it keeps its share until then."""
    running = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        await asyncio.gather(running, return_exceptions=True)
        raise


def read_request(text: bytes) -> Any:
    """`loads` for a caller's text. Raises TooLarge, without parsing it, if it holds more than any arguments may."""
    # Counting is enough for most texts. One that fails may only have punctuation in its strings.
    if len(text) > MAX_CONTAINERS and _holds_too_many([text]) and _holds_too_many(_without_string_contents(text)):
        raise _too_many_values()
    return loads(text.removeprefix(BOM_UTF8).decode("utf-8", "surrogatepass"))


def _holds_too_many(pieces: Iterable[bytes]) -> bool:
    containers = size = 0
    for piece in pieces:
        containers += piece.count(b"[") + piece.count(b"{")
        size += 2 * piece.count(b",") + piece.count(b":") + piece.count(b'"')  # No item is shorter than `0,`.
        if containers > MAX_CONTAINERS + _ENVELOPE_VALUES or size > MAX_ARGUMENT_BYTES + _ENVELOPE_VALUES:
            return True
    return False


def _without_string_contents(text: bytes) -> Iterator[bytes]:
    """The text in pieces, with one quote for each string."""
    text, inside = text.replace(b"\\\\", b"").replace(b'\\"', b""), 0
    for start in range(0, len(text), LARGE_TEXT_BYTES):
        parts = text[start : start + LARGE_TEXT_BYTES].split(b'"')
        yield b'"'.join(parts[inside::2])
        inside = (inside + len(parts) - 1) % 2


def _too_many_values() -> TooLarge:
    return TooLarge(
        f"The arguments hold too many values: the limit is {MAX_CONTAINERS:,} arrays and objects, in 4 MiB; "
        "send them in several calls"
    )


def check_limits(arguments: dict[str, object]) -> None:
    """Raise unless the arguments are within the limits, and hold only Unicode text and finite numbers."""
    _count_containers(arguments, ())
    size = len(dumps(arguments).encode())
    if size > MAX_ARGUMENT_BYTES:
        largest = max(arguments, key=lambda name: len(dumps(arguments[name])))
        raise TooLarge(
            f"{describe([largest])} is too large: the arguments take {size:,} bytes, and the limit is "
            f"{MAX_ARGUMENT_BYTES:,} (4 MiB)"
        )


def _count_containers(container: dict[str, Any] | list[Any], path: tuple[str | int, ...]) -> int:
    """Each value is checked on the way."""
    if len(path) >= MAX_ARGUMENT_DEPTH:
        raise TooLarge(f"{describe(path[:1])} is nested more than {MAX_ARGUMENT_DEPTH} levels deep")
    count = 1
    for key, item in container.items() if isinstance(container, dict) else enumerate(container):
        if type(key) is str is type(item) and key.isascii() and item.isascii():
            continue
        if fault := (type(key) is not int and _fault(key)) or (type(item) is not int and _fault(item)):
            raise InvalidInput(f"{describe((*path, key))} {fault}")
        if isinstance(item, (dict, list)) and (count := count + _count_containers(item, (*path, key))) > MAX_CONTAINERS:
            raise _too_many_values()
    return count


def _fault(value: object) -> str | None:
    if isinstance(value, str):
        try:
            value.isascii() or value.encode()
        except UnicodeEncodeError:
            return "holds a lone surrogate; send well-formed Unicode text"
    elif isinstance(value, (float, Decimal)):
        if not math.isfinite(value):
            return "must be a finite number"
        if isinstance(value, Decimal) and -int(value.as_tuple().exponent) > MAX_FRACTION_DIGITS:
            return f"has more than {MAX_FRACTION_DIGITS:,} digits after the point"
    return None

"""Refuse arguments that are too large, or that aren't JSON, before anything else looks at them."""

import math
from collections.abc import Sequence
from decimal import Decimal

from ..data import dumps
from ..errors import InvalidInput, TooLarge

MAX_ARGUMENT_BYTES = 4 * 1024 * 1024
MAX_ARGUMENT_DEPTH = 64
# Exact arithmetic on 1e-999999999 would never end.
MAX_FRACTION_DIGITS = 1000

Path = Sequence[str | int]


def describe(path: Path) -> str:
    """A path as a caller would write it: `lines[2].quantity`."""
    text = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:80]}" for step in path).removeprefix(".")
    return text.encode(errors="backslashreplace").decode() or "arguments"


def check_limits(arguments: dict[str, object]) -> None:
    """Raise unless the arguments are within the limits, and hold only Unicode text and finite numbers."""
    _walk(arguments, ())
    size = len(dumps(arguments).encode())
    if size > MAX_ARGUMENT_BYTES:
        largest = max(arguments, key=lambda name: len(dumps(arguments[name])))
        raise TooLarge(
            f"{describe([largest])} is too large: the arguments take {size:,} bytes, and the limit is "
            f"{MAX_ARGUMENT_BYTES:,} (4 MiB)"
        )


def _walk(value: object, path: tuple[str | int, ...]) -> None:
    if isinstance(value, str):
        if not value.isascii():
            try:
                value.encode()
            except UnicodeEncodeError:
                raise InvalidInput(f"{describe(path)} holds a lone surrogate; send well-formed Unicode text") from None
    elif isinstance(value, float | Decimal):
        if not math.isfinite(value):
            raise InvalidInput(f"{describe(path)} must be a finite number")
        if isinstance(value, Decimal) and -int(value.as_tuple().exponent) > MAX_FRACTION_DIGITS:
            raise InvalidInput(f"{describe(path)} has more than {MAX_FRACTION_DIGITS:,} digits after the point")
    elif isinstance(value, dict | list):
        if len(path) >= MAX_ARGUMENT_DEPTH:
            raise TooLarge(f"{describe(path[:1])} is nested more than {MAX_ARGUMENT_DEPTH} levels deep")
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            step = (*path, key)
            _walk(key, step)
            _walk(item, step)

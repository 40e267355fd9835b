"""What a declared body does between its statements."""

from collections.abc import Mapping, Sequence

from ..errors import Conflict, InvalidInput
from .statement import Row


def pick(row: Row, names: Sequence[str] | Mapping[str, str]) -> Row:
    """A row, cut down to some of its columns."""
    return {name: row[name] for name in names}


def sorted_by(rows: list[Row], names: Sequence[str]) -> list[Row]:
    """A write gives its rows in no order. SQLite may hold numbers and text in one key."""
    return sorted(rows, key=lambda row: [(isinstance(row[name], str), row[name]) for name in names])


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Conflict(otherwise)


def cleared(column: str, names: Sequence[str] | None, parameter: str, value: object = None) -> bool | None:
    """True if the call asks to empty the column. `value` is what it gives the column besides."""
    if column not in (names or ()):
        return None
    if value is not None:
        raise InvalidInput(f"{parameter} names {column}, which is also given a value; do one or the other")
    return True


def all_given(values: Mapping[str, object]) -> bool:
    """Whether a call sets a foreign key of several columns. Raises InvalidInput if it sets only a part."""
    given = [value is not None for value in values.values()]
    if any(given) and not all(given):
        raise InvalidInput(f"{' and '.join(values)} must be given together")
    return all(given)

"""What a statement's use of a parameter says about it, and the type in which it is bound."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..ir import Column
from ..runtime.db import types
from ..runtime.db.types import SqlType
from .catalog import Value

_TEMPORAL = ("date", "date-time", "local-date-time")


@dataclass
class Use:
    """What is learnt about a parameter from all the places where it stands."""

    statement: int
    offset: int
    """The place at which it first stands."""
    type: SqlType | None = None
    """The type that the statement needs there."""
    column: Column | None = None
    """The column that it is compared with, or stored in."""
    stored_in: list[Column] = field(default_factory=list)
    is_list: bool = False
    """It stands alone in `IN (…)`. The type and the column are then those of its items."""
    is_tested_for_null: bool = False
    is_count: bool = False
    """It is a LIMIT or an OFFSET."""
    updates: bool = False
    """A SET clause takes it as it is."""

    added_to: Column | None = None
    """The column of exact numbers that gets it as a term of a sum, as one of several choices, or as an item."""
    is_guess: bool = False
    """Only a literal gave it its type."""
    around: list[SqlType] = field(default_factory=list)
    """The types that the expressions in which it stands must have."""

    def learn(self, needed: SqlType | None, column: Column | None = None, *, is_guess: bool = False) -> None:
        self.around += [needed] if needed and not is_guess else []
        if self.column is None and column is not None:
            self.column, self.type, self.is_guess = column, self.type if self.type == types.INTEGER else needed, False
        elif self.type is None:
            self.type, self.is_guess = needed, is_guess
        # PostgreSQL widens an integer by itself where needed, but never narrows one.
        elif needed == types.INTEGER and self.type.kind == "integer":
            self.type = needed

    def settle(self, *, is_declared: bool) -> None:
        """In `SET fee = coalesce(:fee, 0)` the parameter is a decimal. One that any place needs whole stays so."""
        if not (self.is_guess and self.type and self.around):
            return
        is_fraction = all(each.kind in ("decimal", "number") for each in self.around)
        if self.type == types.TEXT or (self.type.kind == "integer" and is_fraction and not is_declared):
            self.type = self.around[0]


@dataclass
class Parameters:
    """The parameters of one tool's statements."""

    known: Mapping[str, Value]
    """Each one's type and whether it may be null: as `input` declares them, and on a second pass as they are bound."""
    uses: dict[str, Use] = field(default_factory=dict)
    statement: int = 0

    def value(self, name: str, offset: int) -> Value:
        self.uses.setdefault(name, Use(self.statement, offset))
        known = self.known.get(name, Value(adapts=True))
        return Value(known.type, known.nullable, adapts=known.adapts, parameter=name)

    def use_of(self, value: Value) -> Use | None:
        return None if value.parameter is None else self.uses[value.parameter]


def bound_type(declared: SqlType | None, needed: SqlType | None) -> SqlType | None:
    """The type in which a parameter is bound. None if what `input` declares can't serve where it stands."""
    if declared is None or needed is None:
        return needed or declared
    if needed.kind == "json" or declared.kind == needed.kind != "array":
        return needed
    if "array" in (declared.kind, needed.kind):
        if declared.kind != needed.kind:
            return None
        item = bound_type(declared.item, needed.item)
        return needed if needed.item is None else item.as_array() if item else None
    if declared.kind == "string" or needed.kind in ("string", "other"):
        return needed
    if declared.is_numeric and needed.is_numeric:
        return declared if needed.kind == "integer" else needed
    return declared if declared.kind in _TEMPORAL and needed.kind in _TEMPORAL else None

"""What a statement's use of a parameter says about it, and the type in which it is bound."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from sqlglot import exp

from ..ir import Column
from ..runtime.db import types
from ..runtime.db.types import SqlType
from .catalog import Value
from .nodes import parts_of, value_of
from .parsing import offset_of
from .schemas import holds_local_times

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
    """The column that gets it as one of several choices, as a term of a sum, or as an item."""
    is_guess: bool = False
    """Only a literal, or an interval that it is added to, gave it its type."""
    around: list[SqlType] = field(default_factory=list)
    """The types that the expressions in which it stands must have."""
    untyped_places: set[int] = field(default_factory=set)
    """The offsets at which no such type is known, and where another type than a literal's could change the result."""
    is_json_member: bool = False
    """A function puts it inside a JSON document."""
    needs_int4: bool = False
    """It is part of a number that is added to a date, or given to a function that takes no `bigint`."""

    def learn(self, needed: SqlType | None, column: Column | None = None, *, is_guess: bool = False) -> None:
        if self.column is None and column is not None:
            self.column, self.type, self.is_guess = column, self.type if self.type == types.INTEGER else needed, False
        elif self.type is None:
            self.type, self.is_guess = needed, is_guess
        # PostgreSQL widens an integer by itself where needed, but never narrows one.
        elif needed == types.INTEGER and self.type.kind == "integer":
            self.type = needed

    def settle(self, *, is_declared: bool) -> None:
        """In `SET fee = coalesce(:fee, 0)` the parameter is a decimal. One that any place needs whole stays so."""
        if self.needs_int4 and self.type and self.type.kind == "integer":
            self.type = types.INTEGER
        if not (self.is_guess and self.type and self.around):
            return
        is_fraction = not self.untyped_places and all(each.kind in ("decimal", "number") for each in self.around)
        is_moved = self.type == types.INTERVAL and self.around[0].kind in _TEMPORAL
        if self.type == types.TEXT or is_moved or (self.type.kind == "integer" and is_fraction and not is_declared):
            self.type = self.around[0]


@dataclass
class Parameters:
    """The parameters of one tool's statements."""

    known: Mapping[str, Value]
    """Each one's type and whether it may be null: as `input` declares them, and on a second pass as they are bound."""
    uses: dict[str, Use] = field(default_factory=dict)
    statement: int = 0

    def value(self, node: exp.Placeholder) -> Value:
        name, offset = node.name, offset_of(node)
        use = self.uses.setdefault(name, Use(self.statement, offset))
        if not isinstance(node.parent, exp.Predicate):
            use.untyped_places.add(offset)
        known = self.known.get(name, Value(adapts=True))
        return Value(known.type, known.nullable, adapts=known.adapts, parameter=name)

    def use_of(self, value: Value) -> Use | None:
        return None if value.parameter is None else self.uses[value.parameter]

    def pass_down(self, node: exp.Expr, target: Value, *, is_strict: bool = False) -> None:
        """Tell the parameters inside an expression the type that it must have. A strict place converts no other."""
        # Only its column says how a time is spelled.
        is_time = target.column and (target.kind in _TEMPORAL or holds_local_times(target.column))
        for use in self._uses_in(parts_of(node, ())) if is_time else ():
            use.learn(target.type, target.column)
        if target.type is None or target.is_literal:
            return
        for item in node.expressions if isinstance(node, exp.Array) and target.type.item else ():
            self.pass_down(item, Value(target.type.item), is_strict=True)
        scaling = (exp.Mul, exp.Div) if target.type.is_numeric else ()
        for part in parts_of(node, (exp.Add, exp.Sub, *scaling)):
            for use in self._uses_in([part]):
                use.around.append(target.type)
                use.untyped_places.discard(offset_of(part))
                use.needs_int4 |= is_strict and target.type == types.INTEGER

    def _uses_in(self, nodes: Iterable[exp.Expr]) -> Iterator[Use]:
        return filter(None, (self.use_of(value_of(node)) for node in nodes))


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

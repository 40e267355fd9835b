"""How a database's built-in functions are typed. A call of any other gives a value of no known type."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from ... import types as t
from ...types import SqlType


class Argument(Protocol):
    @property
    def type(self) -> SqlType | None: ...

    @property
    def kind(self) -> str | None: ...

    @property
    def adapts(self) -> bool:
        """It takes its type from where it stands, as NULL and a quoted literal do."""


Arguments = Sequence[Argument]
Rule = Callable[[Arguments], SqlType | None]
# When a result is null: never; only if an argument is; for an aggregate, also if it sees no row; or at any time.
Nulls = Literal["never", "strict", "aggregate", "maybe"]
ITEM = SqlType("other", "anyelement")


@dataclass(frozen=True)
class Function:
    result: SqlType | Rule | None
    nulls: Nulls
    arguments: tuple[SqlType | None, ...] = ()
    """The types that parameters take in these places."""
    is_aggregate: bool = False

    def argument_types(self, arguments: Arguments) -> tuple[SqlType | None, ...]:
        """`ITEM` stands for the type of the items of the array among the arguments."""
        item = next((each.type.item for each in arguments if each.type and each.type.item), None)
        return tuple(item if each is ITEM else each for each in self.arguments)

    def result_type(self, arguments: Arguments) -> SqlType | None:
        return self.result(arguments) if callable(self.result) else self.result


def same(arguments: Arguments) -> SqlType | None:
    """The result is one of the first argument's values."""
    return arguments[0].type if arguments else None


def text_or_binary(arguments: Arguments) -> SqlType | None:
    kind = arguments[0].kind if arguments else None
    return t.TEXT if kind == "string" else t.BYTEA if kind == "binary" else None


def alike(
    names: str, result: SqlType | Rule | None, nulls: Nulls, *arguments: SqlType | None, aggregate: bool = False
) -> dict[str, Function]:
    return dict.fromkeys(names.split(), Function(result, nulls, arguments, aggregate or nulls == "aggregate"))


WINDOWS = {
    **alike("row_number rank dense_rank", t.BIGINT, "never"),
    **alike("percent_rank cume_dist", t.DOUBLE, "never"),
    **alike("ntile", t.INTEGER, "strict", t.INTEGER),
    **alike("lag lead first_value last_value nth_value", same, "maybe", None, t.INTEGER),
    **alike("count", t.BIGINT, "never", aggregate=True),
    **alike("min max", same, "aggregate"),
}

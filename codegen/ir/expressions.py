"""Typed expressions: `$input.title`, `"Task {row.id}"`, and the structures made of them."""

from dataclasses import dataclass, field

from ..json_schema.keywords import Schema
from .tables import Column
from .types import Field


@dataclass(frozen=True, kw_only=True)
class Expression:
    schema: Schema = field(default=True, compare=False, repr=False)
    optional: bool = field(default=False, compare=False)
    """Whether it may turn out null."""

    @property
    def may_be_absent(self) -> bool:
        """Whether a call may leave it out. A null that the spec writes is a value like any other."""
        return self.optional

    @property
    def parameter(self) -> str | None:
        """The dotted name of the parameter that it is, if it is one."""
        return None


@dataclass(frozen=True)
class Constant(Expression):
    value: object

    @property
    def may_be_absent(self) -> bool:
        return False


@dataclass(frozen=True)
class Argument(Expression):
    """A value in the tool's typed input."""

    path: tuple[str, ...]
    fields: tuple[Field, ...] = field(compare=False)
    """The field at each step of the path."""
    default: object = field(default=None, compare=False)
    """What a null stands for, if anything."""

    @property
    def parameter(self) -> str:
        return ".".join(self.path)


@dataclass(frozen=True)
class Variable(Expression):
    """A value that the runtime hands over, or one of its attributes: `$result`, `$call.request_id`."""

    name: str
    attribute: str | None = None


@dataclass(frozen=True)
class Lookup(Expression):
    """A value inside JSON data, such as `$response.title`. It is null where the path ends early."""

    variable: str
    path: tuple[str, ...]


@dataclass(frozen=True)
class Without(Expression):
    """An object without some of its keys, each given as a path. Null gives an empty one."""

    source: Expression
    paths: tuple[tuple[str, ...], ...] = ()


@dataclass(frozen=True)
class ItemTest:
    """One condition of `$where`. It doesn't apply if its operand is an argument that the call left out."""

    path: tuple[str, ...]
    operator: str
    operand: Expression


@dataclass(frozen=True)
class Each(Expression):
    """A list, reshaped item by item. `item` looks its values up in `variable`."""

    source: Expression
    variable: str
    item: Expression
    where: tuple[ItemTest, ...] = ()


@dataclass(frozen=True)
class Now(Expression):
    pass


@dataclass(frozen=True)
class Today(Expression):
    pass


@dataclass(frozen=True)
class Not(Expression):
    operand: Expression


@dataclass(frozen=True)
class Text(Expression):
    parts: tuple[str | Expression, ...]

    @property
    def quoted(self) -> list[Expression]:
        return [part for part in self.parts if isinstance(part, Expression)]


@dataclass(frozen=True)
class Object(Expression):
    members: tuple[tuple[str | None, Expression], ...]
    """A member without a key is an object whose own members are merged in."""


@dataclass(frozen=True)
class Array(Expression):
    items: tuple[Expression, ...]


@dataclass(frozen=True)
class Projection:
    """The columns that a row is cut down to."""

    columns: tuple[Column, ...]
    constant: str | None = field(default=None, compare=False)
    """The name under which the columns of a named type are listed once."""


@dataclass(frozen=True)
class ColumnValue(Expression):
    row: str
    """`row`, or `before` for the row as it was before a write."""
    column: Column


@dataclass(frozen=True)
class Row(Expression):
    row: str
    projection: Projection


@dataclass(frozen=True)
class Rows(Expression):
    projection: Projection
    is_selected: bool = field(compare=False)
    """Whether the statement fetches only the projection's columns."""


@dataclass(frozen=True)
class Total(Expression):
    """How many rows match, before paging."""


@dataclass(frozen=True)
class RowCount(Expression):
    """How many rows were written."""

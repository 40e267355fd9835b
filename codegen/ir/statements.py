"""A finished statement, and what its parameters are given."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..json_schema.keywords import Schema
from ..runtime.db import statement as runtime
from .expressions import Expression


@dataclass(frozen=True)
class CallerBinding(Expression):
    """One of the caller's values, in the form of what the statement compares it with."""

    name: str
    form: str


@dataclass(frozen=True)
class OneMore(Expression):
    """How many rows to fetch in order to know whether there are more than `count`."""

    count: Expression


@dataclass(frozen=True)
class Binding:
    name: str
    form: str
    """How the value is converted: see `runtime.db.values`."""
    value: Expression


@dataclass(frozen=True)
class ResultColumn:
    name: str
    form: str
    schema: Schema


@dataclass(frozen=True, kw_only=True)
class Statement:
    words: str
    """The statement as it was written, without its comments, its layout and the case of its words."""
    constant: str = field(compare=False)
    finished: runtime.Statement = field(compare=False)
    """What the package holds, but for its refusal."""
    refusal: tuple[Statement, str] | None = field(compare=False)
    """The query that finds a row which the caller may read but not change, and the message then."""
    bindings: tuple[Binding, ...] = field(compare=False)
    columns: tuple[ResultColumn, ...] = field(compare=False)
    columns_constant: str | None = field(compare=False)
    """The name under which the same columns are listed once."""
    is_ordered: bool = field(compare=False)
    """Whether it settles which rows come first."""
    selects_all: bool = field(compare=False)
    """Whether its result has `*` of a table, and so follows that table's columns."""

    @property
    def read_only(self) -> bool:
        return self.finished.read_only


@dataclass(frozen=True)
class Paging:
    """The parameters of a `paged` tool."""

    limit: Expression
    cursor: Expression

"""The bodies `create`, `get`, `list`, `update` and `delete`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from ..json_schema.keywords import JsonObject, values_of, without_null
from ..runtime.db.schema import ForeignKey
from .bodies import Body
from .expressions import Argument, ColumnValue, Expression, Projection, Row, RowCount, Rows, Text, Total
from .statements import Paging, Statement
from .tables import Column, Table
from .types import ModelType
from .walking import find

Operator = Literal["eq", "ne", "lt", "lte", "gt", "gte", "in"]
_READS = {"read_only": True, "open_world": False}
_WRITES = {"read_only": False, "open_world": False}


@dataclass(frozen=True)
class Condition:
    column: Column
    operator: Operator
    value: Expression

    @property
    def may_be_absent(self) -> bool:
        return self.value.may_be_absent


@dataclass(frozen=True)
class ArgumentTest:
    """A condition on a parameter. One that is left out equals only null."""

    argument: Expression
    operator: Operator
    operand: object


@dataclass(frozen=True)
class Assignment:
    column: Column
    operation: Literal["set", "add", "subtract", "toggle"]
    value: Expression | None = None
    """None for a toggle."""

    @property
    def may_be_absent(self) -> bool:
        return self.value is not None and self.value.may_be_absent


@dataclass(frozen=True)
class Requirement:
    conditions: tuple[Condition, ...]
    otherwise: Text


@dataclass(frozen=True)
class Filter:
    when: tuple[ArgumentTest, ...]
    where: tuple[Condition, ...]


@dataclass(frozen=True)
class Search:
    text: Expression
    columns: tuple[Column, ...]
    typos: int


@dataclass(frozen=True)
class Ordering:
    column: Column
    descending: bool


@dataclass(frozen=True)
class Children(Expression):
    """The rows of `table` whose `key` refers to the row that was fetched."""

    table: Table
    key: ForeignKey = field(compare=False)
    projection: Projection
    order: tuple[Ordering, ...] = field(compare=False)
    statement: Statement = field(compare=False)


@dataclass(frozen=True)
class Holds(Expression):
    """True if the tests hold, and otherwise null."""

    tests: tuple[ArgumentTest, ...]


@dataclass(frozen=True)
class Words(Expression):
    """What a search looks for. It is null if the text has no words."""

    text: Expression
    typos: int


@dataclass(frozen=True)
class Cleared(Expression):
    """True if the parameter `names` asks to empty the column, to which the call may also give a `value`."""

    column: str
    names: Argument
    value: Expression | None


@dataclass(frozen=True)
class NewUuid(Expression):
    pass


@dataclass(frozen=True)
class Reference:
    """The query for the row that a write's foreign key names."""

    statement: Statement
    values: Mapping[str, Expression]
    missing: Text


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The statements that a declared body is lowered to, in the order in which they run."""

    read: Statement | None = None
    flags: tuple[str, ...] = ()
    """The column of `read` that says whether each requirement is met."""
    count: Statement | None = None
    lookups: tuple[Reference, ...] = ()
    write: Statement | None = None
    changes: tuple[str, ...] = ()
    """The parameters of which an update needs at least one, if a call may leave them all out."""
    order: tuple[str, ...] = ()
    """The columns by which the written rows are sorted."""

    @property
    def statements(self) -> tuple[Statement, ...]:
        return tuple(filter(None, (self.read, self.count, *(each.statement for each in self.lookups), self.write)))


@dataclass(frozen=True, kw_only=True)
class DatabaseBody(Body):
    """One function of the package's `queries`, on one table."""

    is_declared = True
    names_its_arguments = True

    function: str = field(compare=False)
    input: ModelType = field(compare=False)
    table: Table
    returns: Expression
    plan: Plan = field(default=Plan(), compare=False)

    @property
    def result_schema(self) -> JsonObject:
        return self.returns.schema if isinstance(self.returns.schema, dict) else {}

    @property
    def tables(self) -> tuple[Table, ...]:
        return (self.table,)

    @property
    def stored(self) -> dict[str, tuple[str, str]]:
        plain = (each for each in find(self, Assignment) if each.operation == "set")
        return {
            each.value.parameter: (self.table.name, each.column.name)
            for each in plain
            if each.value and each.value.parameter
        }

    @property
    def statements(self) -> tuple[Statement, ...]:
        return (*self.plan.statements, *(each.statement for each in find(self.returns, Children)))

    @property
    def projection(self) -> Projection:
        """The columns that the result shows of a whole row."""
        whole: list[Row | Rows] = [*find(self.returns, Rows), *find(self.returns, Row)]
        return whole[0].projection if whole else Projection(())

    def columns_of(self, name: str) -> list[Column]:
        """The columns of `row`, `before` or `rows` that the result or a message uses."""
        if name == "rows":
            return list(self.projection.columns)
        whole = (column for each in find(self, Row) if each.row == name for column in each.projection.columns)
        return [*whole, *(each.column for each in find(self, ColumnValue) if each.row == name)]

    def reads(self, name: str) -> bool:
        """Whether the result or a message uses `row`, `before`, `rows` or `total`."""
        if name == "rows":
            return any(find(self, Rows))
        if name == "total":
            return any(find(self, Total)) or any(find(self, RowCount))
        return name in {each.row for each in find(self, Row)} | {each.row for each in find(self, ColumnValue)}


@dataclass(frozen=True, kw_only=True)
class Create(DatabaseBody):
    kind = "create"

    set: tuple[Assignment, ...]

    @property
    def hints(self) -> dict[str, bool]:
        return {**_WRITES, "destructive": False, "idempotent": False}


@dataclass(frozen=True, kw_only=True)
class _Selecting(DatabaseBody):
    where: tuple[Condition, ...]

    @property
    def hints(self) -> dict[str, bool]:
        return _READS

    @property
    def matched(self) -> dict[str, tuple[str, str]]:
        equal = (each for each in self.where if each.operator == "eq")
        return {each.value.parameter: (self.table.name, each.column.name) for each in equal if each.value.parameter}


@dataclass(frozen=True, kw_only=True)
class List(_Selecting):
    kind = "list"

    filters: tuple[Filter, ...]
    search: Search | None
    order: tuple[Ordering, ...]
    """Complete: it leaves no ties."""
    limit: Expression | None
    offset: Expression | None
    page: Paging | None


@dataclass(frozen=True, kw_only=True)
class Targeted(_Selecting):
    """A body whose `where` names its rows."""

    require: tuple[Requirement, ...]
    missing: Text | None
    """The message if there is no such row. None with `many`."""
    many: bool = False


@dataclass(frozen=True, kw_only=True)
class Get(Targeted):
    kind = "get"

    @property
    def tables(self) -> tuple[Table, ...]:
        used = [self.table, *(each.table for each in find(self.returns, Children))]
        return tuple({table.name: table for table in used}.values())

    def reads(self, name: str) -> bool:
        return super().reads(name) or (name == "row" and any(find(self.returns, Children)))


@dataclass(frozen=True, kw_only=True)
class Delete(Targeted):
    kind = "delete"

    @property
    def hints(self) -> dict[str, bool]:
        return {**_WRITES, "destructive": True, "idempotent": True}


@dataclass(frozen=True, kw_only=True)
class Update(Targeted):
    kind = "update"

    set: tuple[Assignment, ...]
    clear: Argument | None
    """The parameter that lists the nullable columns to empty."""

    @property
    def hints(self) -> dict[str, bool]:
        return {**_WRITES, "destructive": True, "idempotent": all(each.operation == "set" for each in self.set)}

    @property
    def clearable(self) -> list[Column]:
        names = values_of(without_null(self.clear.schema)["items"]) if self.clear else None
        return [self.table.columns[str(name)] for name in names or ()]

    @property
    def needs_one_of(self) -> list[str]:
        """The parameters that can change something, if a call may leave them all out."""
        if not all(each.may_be_absent for each in self.set):
            return []
        return [str(value.parameter) for value in (*(each.value for each in self.set), self.clear) if value]

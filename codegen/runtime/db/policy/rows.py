"""Check a row's values inside the statement that writes them, before a constraint can tell of another's rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from .catalog import Column, ForeignKey, Table, TableName
from .conditions import Conditions, exists, qualified
from .lexer import quote_name
from .refusal import Check, Refused


@dataclass(frozen=True)
class Value:
    """What a write gives to a column."""

    sql: str
    form: Literal["null", "default", "literal", "parameter", "expression", "unrepeatable"]
    """An unrepeatable value can't be checked, since a check evaluates the value a second time."""
    offset: int = 0


@dataclass(frozen=True)
class Inserted:
    """A CTE that inserts rows and returns these columns. The rest of its statement sees the rows only there."""

    table: TableName
    cte: str
    columns: frozenset[str]


@dataclass
class RowChecks:
    """The checks on the rows that one INSERT or one SET clause writes."""

    table: Table
    conditions: Conditions
    alias: str | None = None
    """How an UPDATE names the row as it is. None for an INSERT."""
    ignored_conflicts: Sequence[Sequence[str]] = ()
    """The unique columns on which an INSERT skips a row."""
    inserted: Sequence[Inserted] = ()
    _columns: dict[str, Column] = field(init=False)

    def __post_init__(self) -> None:
        self._columns = {column.name: column for column in self.table.columns}

    def apply(self, values: Mapping[str, Value]) -> dict[str, str]:
        """The SQL to write in place of each value that needs a check, and for the owner if an INSERT leaves it out."""
        changed = self._owner(values)
        for columns, check in [*self._references(values), *self._collisions(values), *self._lengths(values)]:
            # The first value carries the check, so PostgreSQL learns the types of bare parameters from the comparison.
            carrier = next(column for column in values if column in columns)
            value = values[carrier]
            sql = f"CASE WHEN {check} THEN {changed.get(carrier, value.sql)}"
            if value.form == "literal" and self.conditions.catalog.dialect == "postgresql":
                # Inside CASE a string would become text. A second branch gives it the column's type.
                sql += f" ELSE (SELECT {quote_name(carrier)} FROM {qualified(self.table.name)} LIMIT 0)"
            changed[carrier] = f"{sql} END"
        return changed

    @property
    def _owner_column(self) -> str | None:
        return self.table.owner.column if self.table.owner else None

    def _owner(self, values: Mapping[str, Value]) -> dict[str, str]:
        column, is_insert = self._owner_column, self.alias is None
        if column is None or not (is_insert or column in values):
            return {}
        if column not in values or values[column].form == "default" or (is_insert and values[column].form == "null"):
            return {column: self.conditions.owner(self.table, stored=True)}
        owner = self.conditions.owner(self.table)
        is_caller = f"({values[column].sql}) = {owner}"
        condition = f"({is_caller}) IS NOT FALSE" if is_insert else is_caller
        check = self.conditions.check(condition, Check.OWNER, self.table.name)
        return {column: f"CASE WHEN {check} THEN {owner} END"}

    def _references(self, values: Mapping[str, Value]) -> Iterator[tuple[Sequence[str], str]]:
        for key in self.table.references:
            columns = [column for column in key.columns if column != self._owner_column]
            given = [column for column in columns if column in values]
            if not columns or (self.alias is not None and not given):
                continue
            target = self.conditions.table(key.target)
            if not target.is_owned:
                continue
            # A row with no parent would be nobody's. SQLite numbers a required key that is given as null.
            is_required = self._is_parent(key) or not any(self._column(name).nullable for name in columns)
            if not is_required and any(self._is_null(column, values) for column in columns):
                continue
            operands = [self._operand(column, values) for column in key.columns]
            ways = list(self._ways_to_refer(key, target, operands, values))
            if not is_required:
                ways += [f"{operand} IS NULL" for operand in operands]
            yield given, self.conditions.check(" OR ".join(ways), Check.REFERENCE, target.name)

    def _ways_to_refer(
        self, key: ForeignKey, target: Table, operands: list[str], values: Mapping[str, Value]
    ) -> Iterator[str]:
        wanted = dict(zip(key.target_columns, operands, strict=True))
        yield self.conditions.has_row(target, wanted, of_caller=True)
        for rows in self.inserted:
            if rows.table == target.name and rows.columns.issuperset(wanted):
                yield exists(rows.cte, wanted)
        if target is self.table and self.alias is None and all(self._can_compare(name, values) for name in wanted):
            yield "(" + " AND ".join(f"{sql} = {self._operand(name, values)}" for name, sql in wanted.items()) + ")"

    def _collisions(self, values: Mapping[str, Value]) -> Iterator[tuple[Sequence[str], str]]:
        """Skipping a row because another owner has its key would lose the row without a word."""
        if not self.table.is_owned:
            return
        ownership = self.table.parent.columns if self.table.parent else (self._owner_column,)
        for columns in self.ignored_conflicts:
            if not set(columns).issuperset(ownership) and all(self._can_compare(name, values) for name in columns):
                wanted = {column: self._operand(column, values) for column in columns}
                is_taken = self.conditions.has_row(self.table, wanted, of_caller=False)
                yield columns, self.conditions.check(f"NOT {is_taken}", Check.COLLISION, self.table.name)

    def _lengths(self, values: Mapping[str, Value]) -> Iterator[tuple[Sequence[str], str]]:
        for name, value in values.items():
            limit = self._column(name).max_length
            is_text = value.sql and value.form not in ("null", "default") and name != self._owner_column
            if limit is not None and is_text and self.conditions.catalog.dialect == "sqlite":
                fits = f"coalesce(length({value.sql}), 0) <= {limit}"
                yield [name], self.conditions.check(fits, Check.LENGTH, f"{self.table.name}.{name}")

    def _column(self, name: str) -> Column:
        return self._columns.get(name) or Column(name)

    def _is_parent(self, key: ForeignKey) -> bool:
        return self.table.parent is not None and key.columns == self.table.parent.columns

    def _is_null(self, column: str, values: Mapping[str, Value]) -> bool:
        form = values[column].form if column in values else "default" if self.alias is None else None
        return form == "null" or (form == "default" and not self._column(column).has_default)

    def _can_compare(self, column: str, values: Mapping[str, Value]) -> bool:
        is_given = column in values and values[column].form in ("literal", "parameter", "expression")
        return is_given or column == self._owner_column

    def _operand(self, column: str, values: Mapping[str, Value]) -> str:
        """The value that the column will have, as SQL to compare with."""
        if column == self._owner_column:
            return self.conditions.owner(self.table)
        if self._can_compare(column, values):
            return f"({values[column].sql})"
        if column not in values and self.alias is not None:
            return f"{self.alias}.{quote_name(column)}"
        raise Refused(
            f"{self.table.name}.{column} refers to an owned table, so it needs a value of its own that can be checked: "
            "no null, default, random value or COLLATE",
            values[column].offset if column in values else 0,
        )

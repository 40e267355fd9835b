"""The SQL that tells the caller's rows from others'."""

from collections.abc import Mapping

from .catalog import Catalog, Table, TableName
from .lexer import quote_name, quote_text
from .refusal import RESERVED_PREFIX, Check, Refused

_CHANGES_CHILDREN = ("CASCADE", "SET NULL", "SET DEFAULT")


def changes_children(action: str | None) -> bool:
    """Whether a foreign key's ON DELETE or ON UPDATE action changes the rows that refer."""
    return (action or "").upper() in _CHANGES_CHILDREN


class Conditions:
    """Writes the conditions of one statement, and notes the owner parameters that they use."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._parameters: dict[tuple[TableName, bool], str] = {}

    @property
    def parameters(self) -> dict[str, TableName]:
        return {name: table for (table, _), name in self._parameters.items()}

    def table(self, name: TableName) -> Table:
        """A table that another refers to."""
        if (table := self.catalog.find(name)) is None:
            raise Refused(f"{name} is referred to, but is not declared as owned or shared")
        return table

    def owner(self, table: Table, *, stored: bool = False) -> str:
        """The parameter that holds the caller.

        PostgreSQL gives a parameter one type, and finds different ones for a value that is compared with a varchar
        column and one that is stored in it. So each use has its own parameter.
        """
        new_name = f"{RESERVED_PREFIX}owner_{len(self._parameters) + 1}"
        return ":" + self._parameters.setdefault((table.name, stored), new_name)

    def owned(self, table: Table, alias: str, children: tuple[TableName, ...] = ()) -> str:
        """Holds for the caller's rows of an owned table."""
        if table.owner is not None:
            return f"{alias}.{quote_name(table.owner.column)} = {self.owner(table)}"
        assert table.parent is not None
        parent = self.table(table.parent.target)
        if not parent.is_owned or table.name in children:
            raise Refused(f"The parents of {table.name} lead to no table with an owner")
        inner = f"{RESERVED_PREFIX}parent"
        columns = ", ".join(f"{alias}.{quote_name(column)}" for column in table.parent.columns)
        keys = ", ".join(f"{inner}.{quote_name(column)}" for column in table.parent.target_columns)
        condition = self.owned(parent, inner, (*children, table.name))
        left = columns if len(table.parent.columns) == 1 else f"({columns})"
        return f"{left} IN (SELECT {keys} FROM {qualified(parent.name)} AS {inner} WHERE {condition})"

    def not_owned(self, table: Table, alias: str) -> str:
        """Holds for every other row, those with no owner included."""
        return f"({self.owned(table, alias)}) IS NOT TRUE"

    def has_row(self, table: Table, values: Mapping[str, str], *, of_caller: bool) -> str:
        """Holds if a row of the caller, or of someone else, has these values in these columns."""
        alias = f"{RESERVED_PREFIX}table"
        condition = self.owned(table, alias) if of_caller else self.not_owned(table, alias)
        return exists(f"{qualified(table.name)} AS {alias} WHERE {condition}", values)

    def check(self, condition: str, check: Check, subject: object) -> str:
        """Is true if the condition holds, and otherwise makes the statement fail with an error that quotes the marker.

        Neither database can raise an error from an expression, so the marker is read as a value that it is not.
        """
        marker = quote_text(check.marker(subject))
        if self.catalog.dialect == "sqlite":
            return f"json_extract('true', CASE WHEN {condition} THEN '$' ELSE {marker} END)"
        return f"CAST(CASE WHEN {condition} THEN 'true' ELSE {marker} END AS boolean)"


def exists(source: str, values: Mapping[str, str]) -> str:
    """Holds if `FROM source` has a row with these values in these columns."""
    # The columns are renamed, or they would hide any of the same name that the values mention.
    keys = {f"{RESERVED_PREFIX}key_{number}": column for number, column in enumerate(values, 1)}
    columns = ", ".join(f"{quote_name(column)} AS {key}" for key, column in keys.items())
    match = " AND ".join(f"{key} = {values[column]}" for key, column in keys.items())
    return f"EXISTS (SELECT 1 FROM (SELECT {columns} FROM {source}) AS {RESERVED_PREFIX}row WHERE {match})"


def qualified(name: TableName) -> str:
    return ".".join(quote_name(part) for part in (name.schema, name.name) if part is not None)

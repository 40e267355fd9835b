"""Deny a statement that names a hidden column.

Where a table is read, a subquery without the column replaces it, so there this only gives a clearer error than the
database would. The table of a write can't be replaced, so there anything that might reach the column is denied.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ..schema import Table
from .refusal import Denied
from .statement import Span, Statement


@dataclass(frozen=True)
class Source:
    table: Table
    names: Collection[str | None]
    """What the statement may call it."""
    span: Span
    """Where it may be seen."""
    is_written: bool = False


def check_hidden(statement: Statement, sources: Sequence[Source], exempt: Collection[int]) -> None:
    """`exempt` are the tokens that name a table, or a column that is being set."""
    fold = statement.syntax.fold
    for source in sources:
        hidden = {fold(name) for name, column in source.table.columns.items() if column.hidden}
        if not hidden:
            continue
        shown = set(map(fold, source.table.columns)) - hidden
        labels = set()
        if not source.is_written:
            hidden -= {fold(name) for each in sources for name, c in each.table.columns.items() if not c.hidden}
            labels = {statement.name(i) for i in source.span if statement[i].is_name and statement[i - 1].key == "as"}
        for index in source.span:
            token, is_qualified = statement[index], statement[index - 1].key == "."
            is_ours = is_qualified and statement[index - 2].key != ")" and statement.name(index - 2) in source.names
            if index in exempt or statement[index - 1].key == "as" or statement[index + 1].key in (".", "("):
                continue
            name = statement.name(index) if token.is_name else None
            if name in hidden and (is_ours or not (is_qualified or name in labels)):
                raise Denied(f"The column {name} of {source.table.name} is hidden", token.start)
            # PostgreSQL reads `row.f` as a function of the whole row if there is no such column.
            if source.is_written and name not in shown and (is_ours or (name in source.names and not is_qualified)):
                raise Denied(f"{source.table.name} has a hidden column, so its whole row can't be used", token.start)

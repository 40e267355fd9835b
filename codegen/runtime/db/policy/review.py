"""A spec's access rules in words, for a person to review."""

from collections.abc import Iterable

from ..schema import Operation, Table

OPERATIONS: tuple[Operation, ...] = ("read", "insert", "update", "delete")
HEADINGS = ("Table", "Read", "Insert", "Update", "Delete", "Hidden", "Unwritable")


def rule_text(table: Table, operation: Operation) -> str:
    """Which rows a caller's operation reaches."""
    if table.is_closed or (table.is_view and operation != "read"):
        return "none"
    if table.owner is not None:
        return f"{table.owner} = :caller.{table.owner_value}"
    if table.parent is not None:
        return f"can_read({table.parent.table}, {', '.join(table.parent.columns)})"
    if table.access is None:
        return "all"
    if table.access.by_database:
        return "the database's policies"
    if (rule := table.access.rule(operation)) is None:
        return "none"
    text = " ".join(rule.text.split()) if rule.sql else "all"
    check = table.access.check
    return text if operation != "update" or check in (None, rule) else f"{text}; afterwards {rule_text(table, 'check')}"


def review_rows(tables: Iterable[Table]) -> list[tuple[str, ...]]:
    """A row under `HEADINGS` for each table."""
    return [
        (
            table.name,
            *(rule_text(table, operation) for operation in OPERATIONS),
            ", ".join(name for name, column in table.columns.items() if column.hidden),
            ", ".join(name for name, column in table.columns.items() if not column.writable),
        )
        for table in tables
    ]

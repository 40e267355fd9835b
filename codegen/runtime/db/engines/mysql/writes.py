"""Find the parts of a write."""

from dataclasses import dataclass, field

from ...policy.statement import Span, Statement

_VERBS = ("insert", "replace", "update", "delete")
_BEFORE_TABLE = ("low_priority", "high_priority", "delayed", "quick", "ignore", "into", "from")
_AFTER_TABLE = ("set", "values", "value", "select", "with", "default", "using", "join", "partition")


@dataclass
class Write:
    """Only a plain one has more than its verb and its table."""

    verb: str
    start: int
    table: Span
    body: int
    """The first token after the table and its alias."""
    is_plain: bool = False
    """It is standard SQL, on one table."""
    columns: list[int] = field(default_factory=list)
    rows: list[list[Span]] = field(default_factory=list)
    """The values for those columns. An UPDATE has one row."""
    query: Span | None = None
    """What an INSERT selects from."""
    selection: Span | None = None
    """WHERE, ORDER BY and LIMIT."""
    returning: Span | None = None


def find_write(statement: Statement) -> Write | None:
    """None for a query."""
    starts = statement.top_level(statement.whole) if statement[0].key == "with" else [0]
    start = next((index for index in starts if statement[index].key in ("select", *_VERBS)), 0)
    if (verb := statement[start].key) not in _VERBS:
        return None
    first = start + 1
    while statement[first].key in _BEFORE_TABLE:
        first += 1
    table = statement.table_name(first)[1]
    after = statement[table.stop]
    has_alias = after.is_name and after.key not in _AFTER_TABLE and not statement.starts_clause(table.stop)
    write = Write(verb, start, table, table.stop + has_alias + (after.key == "as"))
    end = statement.until(write.body, lambda index: statement[index].key == "returning").stop
    write.returning = Span(end + 1, len(statement.tokens)) or None
    keys = [statement[index].key for index in range(start, first)]
    if keys == ["insert", "into"]:
        write.is_plain = not has_alias and _read_insert(statement, write, end)
    elif keys == ["update"]:
        write.is_plain = _read_update(statement, write, end)
    elif keys == ["delete", "from"]:
        write.selection = Span(write.body, end)
        write.is_plain = not write.selection or statement[write.body].key in ("where", "order", "limit")
    return write


def _read_insert(statement: Statement, write: Write, end: int) -> bool:
    body = write.body
    if statement.matches(body, "default", "values") or statement.matches(body, "(", ")", "values", "(", ")"):
        write.rows = [[]]
        return end == body + (2 if statement[body].key == "default" else 5)
    if statement[body].key != "(":
        return False
    names = statement.split(statement.inside(body))
    source = Span(statement.inside(body).stop + 1, end)
    if any(len(name) != 1 for name in names) or any(statement.matches(i, "on", "duplicate") for i in source):
        return False
    write.columns = [name.start for name in names]
    if statement[source.start].key != "values":
        write.query = source
        return statement[source.start].key in ("select", "with", "(")
    rows = statement.split(source[1:])
    if not all(row and statement[row.start].key == "(" and statement.inside(row.start) == row[1:-1] for row in rows):
        return False
    write.rows = [statement.split(row[1:-1]) for row in rows]
    return all(len(row) == len(names) and all(row) for row in write.rows)


def _read_update(statement: Statement, write: Write, end: int) -> bool:
    if statement[write.body].key != "set":
        return False
    assignments = statement.until(write.body + 1, statement.starts_clause, statement.starts_from)
    items = statement.split(assignments)
    write.columns, write.rows = [item.start for item in items], [[item[2:] for item in items]]
    write.selection = Span(assignments.stop, end)
    is_simple = all(len(item) > 2 and statement[item[0]].is_name and statement[item[1]].key == "=" for item in items)
    return is_simple and not statement.starts_from(assignments.stop)

"""Find a statement's writes, and the values that they give."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..schema import Catalog, Table
from .functions import VOLATILE
from .rows import Value
from .statement import Span, Statement, TableName

_BYTEWISE = '"C"'
_AFTER_TARGET = ("set", "using", "values", "select", "with", "default", "overriding", "indexed", "not")


@dataclass(frozen=True)
class Write:
    verb: str
    start: int
    resolution: str | None
    """The word after SQLite's `INSERT OR` or `UPDATE OR`."""
    name: TableName
    target: Span
    alias: str
    body: int
    """The first token after the table and its alias."""


def find_writes(statement: Statement) -> Iterator[Write]:
    for start, token in enumerate(statement.tokens):
        if token.key not in ("insert", "update", "delete") or (start and statement[start - 1].key not in ("(", ")")):
            continue
        index, resolution = start + 1, None
        if statement[index].key == "or" and statement.syntax.has_conflict_resolutions:
            index, resolution = index + 2, statement[index + 1].key
        if token.key != "update":
            if statement[index].key != ("into" if token.key == "insert" else "from"):
                continue
            index += 1
        if not statement[index].is_name:
            continue
        name, target = statement.table_name(index + (statement[index].key == "only"))
        body, alias = target.stop, statement[target[-1]].text
        if statement[body].key == "as":
            body, alias = body + 2, statement[body + 1].text
        elif statement[body].is_name and statement[body].key not in _AFTER_TARGET and not statement.starts_clause(body):
            body, alias = body + 1, statement[body].text
        yield Write(token.key, start, resolution, name, target, alias, body)


def value_of(statement: Statement, span: Span, catalog: Catalog[Table]) -> Value:
    if not span:
        raise statement.refuse("A value is missing", span.start)
    first, sql = statement[span.start], statement.text(span)
    if len(span) == 1 and first.key in ("null", "default"):
        return Value(sql, "null" if first.key == "null" else "default", first.start)
    if len(span) == 1 and first.kind in ("string", "number"):
        return Value(sql, "literal", first.start)
    if first.kind == "parameter" and _is_at_most_cast(statement, span):
        return Value(sql, "parameter", first.start)
    # Any other collation would make the check match a key that differs from the value.
    collates = any(statement[index].key == "collate" and statement[index + 1].text != _BYTEWISE for index in span)
    return Value(sql, "unrepeatable" if collates or varies(statement, span, catalog) else "expression", first.start)


def varies(statement: Statement, span: Span, catalog: Catalog[Table]) -> bool:
    """Whether the expression may give another value each time."""
    varying = VOLATILE | catalog.functions | statement.syntax.volatile_functions
    calls = (index for index in span if statement[index].is_name and statement[index + 1].key == "(")
    return any(statement.name(index) in varying for index in calls)


def row_of(statement: Statement, span: Span) -> list[Span] | None:
    """The values of `(a, b)`. None if the span is anything else."""
    if not span or statement[span.start].key != "(" or statement.inside(span.start) != span[1:-1]:
        return None
    return None if statement[span.start + 1].key in ("select", "with", "values") else statement.split(span[1:-1])


def batch_of(statement: Statement, query: Span) -> Iterator[list[Span]]:
    """The rows of `SELECT p0, p1 FROM (VALUES …)`, in which SQLAlchemy sends a batch whose order matters."""
    results = statement.until(query.start + 1, statement.starts_from)
    names = [statement[item.start].key for item in statement.split(results)]
    is_batch = names == [f"p{place}" for place in range(len(names))]
    if is_batch and statement.matches(results.stop, "from", "(", "values"):
        for row in statement.split(statement.inside(results.stop + 1)[1:]):
            if statement[row.start].key == "(":
                yield statement.split(statement.inside(row.start))


def selected_by(statement: Statement, query: Span) -> list[Span]:
    """The items of a plain SELECT."""
    keys = [statement[index].key for index in statement.top_level(query)]
    if "select" not in keys or {"union", "intersect", "except"} & set(keys):
        return []
    start = statement.until(query.start, lambda index: statement[index].key == "select").stop + 1
    start += statement[start].key == "distinct"
    return statement.split(statement.until(start, statement.starts_from, statement.starts_clause))


def _is_at_most_cast(statement: Statement, span: Span) -> bool:
    """Whether a value is one token, perhaps with the cast and the collation that SQLAlchemy adds."""
    if len(span) == 5 and statement[span[3]].key == "collate" and statement[span[4]].text == _BYTEWISE:
        span = span[:3]
    return len(span) == 1 or (len(span) == 3 and statement[span[1]].key == "::")

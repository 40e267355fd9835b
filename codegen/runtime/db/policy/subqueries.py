"""The subqueries of an access rule: where they stand, what they read, and their form for a lookup of one row."""

from collections.abc import Iterator

from .statement import Span, Statement

_BEFORE_A_CONDITION = ("and", "or", "(", "where")


def is_filter(sql: Statement, span: Span) -> bool:
    """Whether only AND, OR and brackets stand between this part and the whole rule, or a WHERE."""
    before, after = sql[span.start - 1], sql[span.stop]
    if (before.text and before.key not in _BEFORE_A_CONDITION) or (after.text and after.key not in ("and", "or", ")")):
        return False
    opening = sql.enclosing(span.start)
    if opening < 0 or any(sql[index].key == "where" for index in sql.top_level(Span(opening + 1, span.start))):
        return not any(sql[index].key == "case" for index in sql.top_level(Span(opening + 1, span.start)))
    return is_filter(sql, Span(opening, sql.inside(opening).stop + 1))


def sources_of(sql: Statement) -> Iterator[int]:
    """The first token of each table's name. In a checked rule, each has a parameter as its alias."""
    for index in sql.whole:
        if sql[index + 1].key == "as" and sql[index + 2].kind == "parameter" and sql[index].is_name:
            yield index - 2 * (sql[index - 1].key == ".")


def keep_unjoined(sql: Statement, index: int) -> None:
    """Keep the planner from joining the plain query after this EXISTS or IN. It then looks up just the one value."""
    query = sql.inside(index + 1)
    clauses = [each for each in sql.top_level(query) if sql.starts_clause(each)]
    if [sql[each].key for each in clauses] != ["where"]:
        return
    if sql[index].key == "in":
        value, selected = _column(sql, index - 1), sql.until(query.start + 1, sql.starts_from)
        if not value or selected != _column(sql, selected[-1]) or not is_filter(sql, Span(value.start, query.stop + 1)):
            return
        sql.restrict(sql.where(query.start), f"{sql.text(value)} = {sql.text(selected)}")
        sql.replace(Span(value.start, index + 1), "EXISTS")
    elif sql[index].key != "exists":
        return
    sql.prepend(query.stop, sql.syntax.no_join)


def _column(sql: Statement, last: int) -> Span | None:
    """The column that ends here. In a checked rule, a parameter stands for its table."""
    first = last - 2 * (sql[last - 1].key == ".")
    return Span(first, last + 1) if sql[first].kind == "parameter" else None

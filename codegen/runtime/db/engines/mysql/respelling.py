"""Respell the standard SQL that Toolspec writes and MySQL lacks, and mark the places of its parameters."""

from collections.abc import Collection

from ...policy.statement import Span, Statement

# It stands on both sides of a parameter's name.
MARK = "\0"
# After the name of a caller's text: the same text, to be compared as its column's collation says.
AS_COLLATED = "~"
# The parameter for the most rows to fetch.
CAP = "*"
NO_LIMIT = 2**64 - 1

_BEFORE_CONDITION = ("where", "on", "and", "or", "not", "(", "when")
_AFTER_CONDITION = ("", "and", "or", ")", "then")


def respell(statement: Statement, exact: Collection[str]) -> None:
    """`exact` names the parameters that are compared byte by byte."""
    for index, token in enumerate(statement.tokens):
        if token.kind == "parameter":
            statement.rewrite(index, MARK + token.text[1:] + MARK)
    # From the end, so that what is inside a term is respelled before the term is copied.
    for index in reversed(statement.whole):
        key = statement[index].key
        if statement[index].kind == "parameter" and statement[index].text[1:] in exact:
            _keep_index(statement, index)
        elif key == "default" and statement[index + 1].key == "values":
            statement.replace(Span(index, index + 2), "() VALUES ()")
        elif statement.matches(index, "as", "text", ")") and statement[statement.enclosing(index) - 1].key == "cast":
            statement.rewrite(index + 1, "CHAR")
        elif statement.matches(index, "as", "materialized", "("):
            statement.rewrite(index + 1, "")
            # A query with a LIMIT is never merged into another, so it is evaluated once.
            if _limit(statement, query := statement.inside(index + 2)) is None:
                _add_limit(statement, query, str(NO_LIMIT))
    for index in statement.whole:
        if statement[index].key == "nulls" and statement[index + 1].key in ("first", "last"):
            _place_nulls(statement, index)
    _lock_subqueries(statement)


def cap(statement: Statement) -> int | str | None:
    """Put `CAP` in a query's LIMIT. Returns the number, or the parameter's name, that stood there."""
    query = statement.whole
    while statement[query.start].key == "(" and statement.inside(query.start) == query[1:-1]:
        query = query[1:-1]
    if (limit := _limit(statement, query)) is None:
        _add_limit(statement, query, MARK + CAP + MARK)
        return None
    count = limit + (3 if statement[limit + 2].key == "," else 1)
    token = statement[count]
    if statement[limit].key == "limit" and (token.kind == "parameter" or token.text.isdecimal()):
        statement.rewrite(count, MARK + CAP + MARK)
        return token.text[1:] if token.kind == "parameter" else int(token.text)
    return None


def _limit(statement: Statement, query: Span) -> int | None:
    return next((index for index in statement.top_level(query) if statement[index].key in ("limit", "fetch")), None)


def _add_limit(statement: Statement, query: Span, count: str) -> None:
    def follows(index: int) -> bool:
        is_offset = statement[index].key == "offset" and statement[index + 1].kind in ("number", "parameter")
        return is_offset or statement[index].key in ("for", "lock")

    statement.append(next(filter(follows, statement.top_level(query)), query.stop) - 1, f" LIMIT {count}")


def _place_nulls(statement: Statement, nulls: int) -> None:
    """MySQL takes NULL for the least value."""
    level = statement.top_level(Span(statement.enclosing(nulls) + 1, nulls))
    start = max((index for index in level if statement[index].key in ("by", ",")), default=nulls - 2) + 1
    term = Span(start, nulls - (statement[nulls - 1].key in ("asc", "desc")))
    if not term or (len(term) == 1 and statement[start].kind == "number"):
        return  # A column's number can't be tested for null, so the server refuses it.
    is_first, text = statement[nulls + 1].key == "first", statement.text(Span(start, nulls))
    if is_first == (statement[nulls - 1].key == "desc"):
        text = f"({statement.text(term)}) IS {'NOT ' * is_first}NULL, {text}"
    statement.replace(Span(start, nulls + 2), text)


def _lock_subqueries(statement: Statement) -> None:
    """FOR UPDATE doesn't reach into the subquery that the policy puts in the place of a table."""
    top = list(statement.top_level(statement.whole))
    for lock in (index for index in top if statement.matches(index, "for", "update")):
        clause = statement.text(statement.rest(lock)) if statement[lock + 2].key != "of" else "FOR UPDATE"
        for index in top:
            if statement[index - 1].key in ("from", "join", ",") and statement.matches(index, "(", "select"):
                inner = statement.inside(index)
                if not any(statement[each].key in ("for", "lock") for each in statement.top_level(inner)):
                    statement.append(inner[-1], f" {clause}")


def _keep_index(statement: Statement, parameter: int) -> None:
    """Where a column is compared with a caller's text, also compare them as the column's index does.

    An exact comparison alone uses no index on a column of another character set. It implies the other one.
    """

    def column(edge: int, step: int) -> int:
        while statement[edge + step].key == "." and statement[edge + 2 * step].is_name:
            edge += 2 * step
        return edge

    if statement[parameter - 1].key == "=" and statement[parameter - 2].is_name:
        span = Span(column(parameter - 2, -1), parameter + 1)
    elif statement[parameter + 1].key == "=" and statement[parameter + 2].is_name:
        span = Span(parameter, column(parameter + 2, 1) + 1)
    elif statement.matches(parameter - 2, "in", "(", "", ")") and statement[parameter - 3].is_name:
        span = Span(column(parameter - 3, -1), parameter + 2)
    else:
        return
    before, after = statement[span.start - 1], statement[span.stop]
    ends = (after.key in _AFTER_CONDITION and after.text == after.key) or after.key in _AFTER_CONDITION[1:]
    earlier = statement.top_level(Span(statement.enclosing(span.start) + 1, span.start))
    is_bound = before.key == "and" and any(statement[index].key == "between" for index in earlier)
    is_whole = ends or statement.starts_clause(span.stop) or statement.starts_join(span.stop)
    if is_whole and before.key in _BEFORE_CONDITION and not is_bound and statement[span.start].key != "not":
        text, name = statement.text(span), statement[parameter].text[1:]
        collated = text.replace(MARK + name + MARK, MARK + name + AS_COLLATED + MARK)
        # Each token keeps its own text, so that a write can still be taken apart.
        statement.rewrite(span.start, f"({collated} AND {statement.text(span[:1])}")
        statement.append(span[-1], ")")

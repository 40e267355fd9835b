"""Keep GROUP BY working where a subquery replaces a table.

PostgreSQL lets a query that groups by a table's key use the table's other columns. A subquery has no key, so those
columns are added to GROUP BY. The key determines them, so the groups stay the same.
"""

from collections.abc import Iterator

from ..schema import Table
from .statement import Span, Statement


def group_by_dependent_columns(statement: Statement, table: Table, alias: int) -> None:
    """`alias` is the token in FROM that names the table in the rest of its query."""
    select = _select_around(statement, alias)
    group = next((index for index in statement.top_level(select) if statement.matches(index, "group", "by")), None)
    if group is None:
        return
    grouping = statement.until(group + 2, statement.starts_clause)
    results = statement.until(select.start + 1, statement.starts_from)
    name = statement.name(alias)
    grouped = {_column(statement, item, name) for item in _grouped(statement, grouping, statement.split(results))}
    required = {column.name for column in table.columns.values() if not column.nullable}
    if not any(grouped.issuperset(key) and required.issuperset(key) for key in table.unique_sets):
        return
    used = {*_used(statement, results, name), *_used(statement, Span(grouping.stop, select.stop), name)}
    for column in table.columns.values():
        if column.name not in grouped and not column.hidden and not used.isdisjoint((column.name, "*")):
            statement.append(grouping[-1], f", {statement[alias].text}.{statement.syntax.quote(column.name)}")


def _select_around(statement: Statement, index: int) -> Span:
    """The SELECT in whose FROM clause this token stands, perhaps in a bracketed join. Empty for a write's FROM."""
    while True:
        opening = statement.enclosing(index)
        before = statement.top_level(Span(opening + 1, index))
        if starts := [each for each in before if statement[each].key == "select"]:
            return statement.until(starts[-1], lambda each: statement[each].key in ("union", "intersect", "except"))
        if opening < 0 or any(statement[each].key in ("update", "delete") for each in Span(opening, index)[:2]):
            return Span(0)
        index = opening


def _grouped(statement: Statement, grouping: Span, results: list[Span]) -> Iterator[Span]:
    """The items of GROUP BY, with a result column in place of its number."""
    for item in filter(None, statement.split(grouping)):
        text = statement[item.start].text
        if len(item) == 1 and text.isdecimal() and 0 < int(text) <= len(results):
            result = results[int(text) - 1]
            yield result[:-2] if len(result) > 2 and statement[result[-2]].key == "as" else result
        else:
            yield item


def _column(statement: Statement, item: Span, alias: str) -> str | None:
    """The name in `column` or `alias.column`."""
    is_column = len(item) == 1 or (len(item) == 3 and statement[item[1]].key == ".")
    return _name_in(statement, item[-1], alias) if is_column else None


def _name_in(statement: Statement, index: int, alias: str) -> str | None:
    """The name or the star at this token, unless another table qualifies it."""
    token, before = statement[index], statement[index - 1].key
    if before == "." and not (statement[index - 2].is_name and statement.name(index - 2) == alias):
        return None
    if token.key == "*":
        return "*" if before in (".", ",", "select", "distinct") else None
    return statement.name(index) if token.is_name else None


def _used(statement: Statement, span: Span, alias: str) -> Iterator[str | None]:
    """What may be the table's columns. `json_agg` and its like may take a type that can't be grouped by."""
    for index in statement.top_level(span):
        yield _name_in(statement, index, alias)
        if statement[index].key in ("(", "[") and not statement[index - 1].key.endswith("_agg"):
            yield from _used(statement, statement.inside(index), alias)

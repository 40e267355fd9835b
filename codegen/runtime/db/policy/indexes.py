"""The columns by which a table's rules find rows, and which therefore need an index."""

from collections import defaultdict
from collections.abc import Iterator

from ..schema import Catalog, Rule, Table
from .conditions import LOOKUPS, ROW
from .statement import Statement

Need = tuple[Table, tuple[str, ...]]
"""A table, and columns of which one should start an index."""


def needed_indexes(table: Table, catalog: Catalog[Table]) -> Iterator[Need]:
    if table.scope:
        yield table, table.scope
    for rule in (each for each in table.access.rules if each.sql) if table.access else ():
        # A write's rule is tested on the rows that `read` has found.
        yield from _of_rule(rule, table if table.access and rule == table.access.read else None, catalog)


def _of_rule(rule: Rule, own: Table | None, catalog: Catalog[Table]) -> Iterator[Need]:
    sql = Statement(rule.sql[catalog.dialect], catalog.dialect)
    tables, columns = {ROW: own}, dict(_columns(sql, rule))
    for index in (index for index in sql.whole if sql[index].kind == "parameter" and sql[index - 1].key == "as"):
        if sql[index - 2].is_name:
            schema = sql.name(index - 4) if sql[index - 3].key == "." else None
            tables[sql[index].text] = catalog.find(sql.name(index - 2), schema)
    aliases = {index: alias for span, (alias, _) in columns.items() for index in span}
    by_caller: dict[str, list[str]] = defaultdict(list)
    by_join: dict[str, list[str]] = defaultdict(list)
    for span, (alias, name) in columns.items():
        compared = [span.stop + 1] * (sql[span.stop].key == "=") + [span.start - 2] * (sql[span.start - 1].key == "=")
        compared += [span.stop + 2] * sql.matches(span.stop, "in", "(")
        is_looked_up = sql[sql.enclosing(span.start) - 1].key in LOOKUPS
        if is_looked_up or any(sql[each].text[1:] in rule.callers or sql[each].key == "select" for each in compared):
            by_caller[alias].append(name)
        elif any(aliases.get(each, alias) != alias for each in compared):
            by_join[alias].append(name)
    has_branches = any(token.key == "or" for token in sql.tokens)
    for alias, table in tables.items():
        names = by_caller[alias] or by_join[alias]
        if table is not None and (found := tuple(each for each in table.columns if catalog.fold(each) in names)):
            # Each side of an OR needs its own index, where one is enough for an AND.
            yield from ((table, (each,)) for each in found) if alias == ROW and has_branches else [(table, found)]


def _columns(sql: Statement, rule: Rule) -> Iterator[tuple[range, tuple[str, str]]]:
    """The tokens of each column in the rule, with its table's alias and its name."""
    for index, token in enumerate(sql.tokens):
        if token.kind == "parameter" and token.text[1:] not in rule.callers:
            alias, _, name = token.text.partition(".")
            if name:
                yield range(index, index + 1), (alias, name.lower())
            elif sql[index + 1].key == "." and sql[index + 2].is_name:
                yield range(index, index + 3), (alias, sql.name(index + 2))

"""Tell whether a statement finds a table's rows by their key. That chooses between two equivalent forms of a condition.

SQLite never turns `parent IN (SELECT …)` into a lookup, nor EXISTS into a join, so each is slow somewhere.
"""

from collections.abc import Iterator

from sqlglot import exp

from ..schema import Catalog, Table
from .parsing import position, source_name
from .statement import Statement


def is_found_by_key(
    statement: Statement, catalog: Catalog[Table], node: exp.Table, *seen: exp.Expr, by_parent: bool = True
) -> bool:
    """Whether a unique set of columns, or the parent, equals given values, or columns of a row that is found so."""
    query = node.find_ancestor(exp.Select, exp.Update, exp.Delete)
    if query is None or not isinstance(node.this, exp.Identifier):
        return False
    table = catalog.find(*statement.table_name(position(statement, node.parts[0]))[0])
    joins: list[exp.Join] = query.args.get("joins") or []
    sources = [query.this, *(each.this for each in [query.args.get("from_"), *joins] if each)]
    peers = {source_name(statement, each): each for each in filter(None, sources)}

    def name(part: exp.Expr | None) -> str | None:
        return statement.name(position(statement, part)) if part and "start" in part.meta else None

    def is_known(column: exp.Column) -> bool:
        if (qualifier := name(column.args.get("table"))) is None:
            return False
        peer = peers.get(qualifier)
        if peer is None or (isinstance(node.parent, exp.Join) and node.parent.side == "LEFT" and peer is not node):
            return True
        is_new = isinstance(peer, exp.Table) and not any(peer is each for each in (node, *seen))
        return is_new and len(seen) < 3 and is_found_by_key(statement, catalog, peer, node, *seen)

    conditions = [(where := query.args.get("where")) and where.this, *(join.args.get("on") for join in joins)]
    fixed = {
        name(column.this)
        for condition in filter(None, conditions)
        for column, values in _equalities(condition)
        if name(column.args.get("table")) in (None, source_name(statement, node))
        and all(is_known(each) for value in values for each in value.find_all(exp.Column))
    }
    keys = [*table.unique_sets, *([table.parent.columns] if table.parent and by_parent else [])] if table else []
    return any(fixed.issuperset(map(catalog.fold, key)) for key in keys)


def _equalities(condition: exp.Expr) -> Iterator[tuple[exp.Column, list[exp.Expr]]]:
    """Each column that the condition sets equal to one of some values."""
    waiting = [condition]
    while waiting:
        part = waiting.pop().unnest()
        if isinstance(part, exp.And):
            waiting += [part.left, part.right]
        elif isinstance(part, exp.In) and isinstance(part.this, exp.Column) and part.expressions:
            yield part.this, part.expressions
        elif isinstance(part, exp.EQ):
            sides = ((part.left, part.right), (part.right, part.left))
            yield from ((column, [other]) for column, other in sides if isinstance(column, exp.Column))

"""Make a write to a spec's own table do what a declared body would: fill in defaults, new keys and timestamps.

The database knows none of these, since the generated table classes supply them.
"""

from sqlglot import exp

from ..ir import Table
from ..runtime.db import engines
from ..runtime.db.nodes import target_of
from .parsing import SqlError, name_of, parse, print_statement
from .queries import TABLE
from .writes import is_default


def completed(tree: exp.Expr, dialect: str) -> str:
    """The text of a checked statement with its writes completed. The tree is used up."""
    for write in list(tree.find_all(exp.Insert, exp.Update)):
        table: Table = target_of(write).meta[TABLE]
        if isinstance(write, exp.Update):
            _complete_assignments(write, table, dialect)
            continue
        _complete_insert(write, table, dialect)
        if conflict := write.args.get("conflict"):
            _complete_conflict_target(conflict, table, dialect)
            if conflict.expressions:
                _complete_assignments(conflict, table, dialect)
    return print_statement(tree, dialect)


def _identifier(name: str, dialect: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=engines.dialect(dialect).quote(name) != name)


def _fill(table: Table, name: str, dialect: str) -> exp.Expr:
    sql = next(column.fill for column in table.columns.values() if column.name.lower() == name.lower())
    value: exp.Expr = parse(f"SELECT {sql or 'NULL'}", dialect).expressions[0]
    return value


def _complete_insert(insert: exp.Expr, table: Table, dialect: str) -> None:
    names = [name_of(each, dialect) for each in insert.this.expressions] if isinstance(insert.this, exp.Schema) else []
    added = [
        column.name
        for column in table.columns.values()
        if column.fill and column.name.lower() not in map(str.lower, names)
    ]
    source = insert.expression
    if source is None and added:
        source = exp.Values(expressions=[exp.Tuple(expressions=[])])
        insert.set("default", None)
        insert.set("this", exp.Schema(this=insert.this))
    if isinstance(source, exp.Values):
        for row in source.expressions:
            for name, value in zip(names, list(row.expressions), strict=True):
                if is_default(value):
                    value.replace(_default(table, name, value, dialect))
            for name in added:
                row.append("expressions", _fill(table, name, dialect))
    elif added:
        if not isinstance(source, exp.Select) or source.args.get("distinct"):
            source = exp.select("*").from_(
                exp.Subquery(this=source, alias=exp.TableAlias(this=exp.to_identifier("given")))
            )
        for name in added:
            source.append("expressions", _fill(table, name, dialect))
    insert.set("expression", source)
    for name in added:
        insert.this.append("expressions", _identifier(name, dialect))


def _default(table: Table, name: str, keyword: exp.Expr, dialect: str) -> exp.Expr:
    column = next(each for each in table.columns.values() if each.name.lower() == name.lower())
    if column.fill is None and not column.nullable:
        raise SqlError(f"`{name}` has no default to ask for; leave it out, or give it a value", keyword)
    return _fill(table, name, dialect)


def _complete_assignments(holder: exp.Expr, table: Table, dialect: str) -> None:
    assigned = {name.name.lower() for each in holder.expressions for name in each.this.find_all(exp.Identifier)}
    for assignment in holder.expressions:
        if is_default(assignment.expression):
            assignment.set("expression", _default(table, assignment.this.name, assignment.expression, dialect))
    for column in table.columns.values():
        if column.is_touched and column.name.lower() not in assigned:
            target = exp.Column(this=_identifier(column.name, dialect))
            holder.append("expressions", exp.EQ(this=target, expression=_fill(table, column.name, dialect)))


def _complete_conflict_target(conflict: exp.OnConflict, table: Table, dialect: str) -> None:
    """In an owned table a column is unique only together with the owner, which `ON CONFLICT (isbn)` leaves unsaid."""
    keys = conflict.args.get("conflict_keys") or []
    named = {name_of(name, dialect) for key in keys for name in key.find_all(exp.Identifier)}
    if not keys or any(named == set(each) for each in table.unique_sets):
        return
    if not any(named | set(table.scope) == set(each) for each in table.unique_sets):
        raise SqlError(f"these columns aren't unique in `{table.name}`, so no conflict can arise on them", keys[0])
    conflict.set(
        "conflict_keys",
        [*(exp.Column(this=_identifier(name, dialect)) for name in table.scope if name not in named), *keys],
    )

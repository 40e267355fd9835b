"""`$row.comments`: the rows of another table that belong to a fetched row."""

from .... import ir
from ....json_schema.keywords import Schema, without_null
from ....problems import At
from ...context import BodyContext, SpecContext
from ...expressions import Reported, Root
from .lowering import Lowering
from .roots import RowRoots, row_schema


def with_children(row: Root, table: ir.Table, context: BodyContext) -> Root:
    """The root `$row`, in which a table's name stands for its rows that refer to this one. A column's name wins."""

    spec = context.spec

    def root(path: list[str], at: At, target: Schema | None) -> ir.Expression:
        child = spec.tables.get(".".join(path))
        if child is None or child.name in table.columns:
            return row(path, at, target)
        key = _key_to(table, child, at, spec)
        items = None if target is None else without_null(target).get("items")
        projection = RowRoots(child, spec).projection(items, at)
        order = tuple(ir.Ordering(child.columns[name], descending=False) for name in child.oldest_first)
        statement = Lowering(context, child).children(key, table, projection)
        return ir.Children(
            child, key, projection, order, statement, schema={"type": "array", "items": row_schema(projection)}
        )

    return root


def _key_to(table: ir.Table, child: ir.Table, at: At, spec: SpecContext) -> ir.ForeignKey:
    if child.parent is not None and child.parent.table == table.name:
        return child.parent
    keys = [key for key in child.foreign_keys if key.table == table.name]
    if len(keys) == 1 and not child.is_closed:
        return keys[0]
    needs = f"have its `parent` in `{table.name}`, or have one foreign key to it"
    spec.problems.add(at, f"for `$row.{child.name}`, that table must {needs}; or use a `sql` body")
    raise Reported

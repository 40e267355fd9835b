"""`create`: insert one row."""

from dataclasses import replace

from ... import ir
from ...spec import language
from ..context import BodyContext
from .database.assignments import assignments
from .database.lowering import Lowering
from .database.query import Query
from .kind import BodyKind


def analyse(written: language.Create, context: BodyContext) -> ir.Create:
    query = Query(context, written.table, sets=written.set)
    table = query.table
    found = assignments(written.set, query, updating=False)
    optional = {each.column.name for each in found if each.may_be_absent}
    for name, column in table.columns.items():
        if column.needs_value and name != table.owner and (name not in written.set or name in optional):
            why = "is set from an optional parameter" if name in optional else "is not set"
            context.report(("set", name), f"`{name}` {why}, but has no default and is not nullable")
    body = ir.Create(set=tuple(found), **query.finish("$row", row=query.roots.one("row")))
    return replace(body, plan=Lowering(context, body.table).creating(body))


KIND = BodyKind("create", analyse, column_use="create")

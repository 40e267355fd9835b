"""`get`: fetch one row."""

from dataclasses import replace

from ... import ir
from ...spec import language
from ..context import BodyContext
from .database.children import with_children
from .database.lowering import Lowering
from .database.query import Query
from .database.targeting import target
from .kind import BodyKind


def analyse(written: language.Get, context: BodyContext) -> ir.Get:
    query = Query(context, written.table)
    rows = target(written, query, row="row", otherwise="use `list`")
    row = with_children(query.roots.one("row"), query.table, context)
    body = ir.Get(**rows, **query.finish("$row", row=row))
    return replace(body, plan=Lowering(context, body.table).getting(body))


KIND = BodyKind("get", analyse)

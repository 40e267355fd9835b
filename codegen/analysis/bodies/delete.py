"""`delete`: remove one row, or many."""

from dataclasses import replace

from ... import ir
from ...spec import language
from ..context import BodyContext
from .database.lowering import Lowering
from .database.query import Query
from .database.targeting import target
from .kind import BodyKind


def analyse(written: language.Delete, context: BodyContext) -> ir.Delete:
    query = Query(context, written.table)
    rows = target(written, query, many=written.many)
    rest = (
        query.finish("$rows", **query.roots.written())
        if written.many
        else query.finish("$row", row=query.roots.one("row"))
    )
    body = ir.Delete(**rows, **rest)
    return replace(body, plan=Lowering(context, body.table).deleting(body))


KIND = BodyKind("delete", analyse)

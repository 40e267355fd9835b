"""`update`: change one row, or many."""

from contextlib import suppress
from dataclasses import replace

from ... import ir
from ...json_schema.keywords import Schema
from ...problems import At
from ...spec import language
from ..context import BodyContext
from ..expressions import Reported, Root
from .database.assignments import TOGGLE, assignments, clearing
from .database.lowering import Lowering
from .database.query import Query
from .database.targeting import target
from .kind import BodyKind


def analyse(written: language.Update, context: BodyContext) -> ir.Update:
    query = Query(context, written.table, sets=written.set)
    rows = target(written, query, many=written.many)
    found = assignments(written.set, query, updating=True)
    clear = None
    if written.clear is not None:
        with suppress(Reported):
            clear = clearing(written.clear, query)
    elif not written.set:
        context.report((), "an update needs `set` or `clear`")
    if written.many:
        rest = query.finish("$rows", **query.roots.written())
    else:
        rest = query.finish("$row", row=query.roots.one("row"), before=_before(written, query))
    body = ir.Update(set=tuple(found), clear=clear, **rows, **rest)
    return replace(body, plan=Lowering(context, body.table).updating(body))


def _before(written: language.Update, query: Query) -> Root:
    """`$before`. A toggled column's old value follows from its new one, so the toggle stays one statement."""
    after, before = query.roots.one("row"), query.roots.one("before")

    def root(path: list[str], at: At, expected: Schema | None) -> ir.Expression:
        if len(path) == 1 and written.set.get(path[0]) == TOGGLE:
            return ir.Not(after(path, at, expected), schema={"type": "boolean"})
        return before(path, at, expected)

    return root


KIND = BodyKind("update", analyse)

"""`list`: fetch the matching rows."""

from contextlib import suppress
from dataclasses import replace

from ... import ir
from ...json_schema.fitting import misfit
from ...json_schema.keywords import types_of
from ...spec import language
from ..context import BodyContext
from ..expressions import Reported
from .database.conditions import argument_tests, conditions
from .database.lowering import Lowering
from .database.query import Query
from .kind import BodyKind


def analyse(written: language.List, context: BodyContext) -> ir.List:
    query = Query(context, written.table)
    filters = []
    for index, rule in enumerate(written.filters):
        at = (*context.at, "filters", index)
        filters.append(
            ir.Filter(argument_tests(rule.when, (*at, "when"), query), conditions(rule.where, (*at, "where"), query))
        )
    if context.paged and "page" in written.model_fields_set:
        context.report(("page",), "`paged` adds `limit` and `cursor`, so it doesn't go with `page`")
    natural = {"rows": "$rows", "next_cursor": "$next_cursor"} if context.paged else "$rows"
    body = ir.List(
        where=conditions(written.where, (*context.at, "where"), query),
        filters=tuple(filters),
        order=_order(written, query),
        search=_search(written, query),
        limit=_paging("limit", written.page.limit, query),
        offset=_paging("offset", written.page.offset, query),
        page=context.page(),
        **query.finish(natural, **query.roots.selected(), **context.page_roots()),
    )
    return replace(body, plan=Lowering(context, body.table).listing(body))


def _order(written: language.List, query: Query) -> tuple[ir.Ordering, ...]:
    """Ties fall back to oldest first, so the order is the same on both databases."""
    order: dict[str, ir.Ordering] = {}
    for index, name in enumerate([*written.order, *query.table.oldest_first]):
        with suppress(Reported):
            column = query.column(name.removeprefix("-"), (*query.at, "order", index), key=False)
            if column.is_json and column.type is not None:
                query.context.report(("order", index), f"`{column.name}` holds JSON, which has no order")
            order.setdefault(column.name, ir.Ordering(column, name.startswith("-")))
    return tuple(order.values())


def _search(written: language.List, query: Query) -> ir.Search | None:
    if written.search is None:
        return None
    try:
        text = query.scope.value(written.search.text, (*query.at, "search", "text"))
        if reason := misfit(text.schema, {"type": "string"}, stored=True):
            query.context.report(("search", "text"), f"the text to search for {reason}")
        columns = []
        for index, name in enumerate(written.search.in_):
            columns.append(query.column(name, (*query.at, "search", "in", index), key=False))
            if columns[-1].kind != "string":
                query.context.report(("search", "in", index), f"`{name}` is not a column of text")
    except Reported:
        return None
    return ir.Search(text, tuple(columns), written.search.typos)


def _paging(word: str, written: object, query: Query) -> ir.Expression | None:
    if written is None:
        return None
    try:
        value = query.scope.value(written, (*query.at, "page", word))
    except Reported:
        return None
    if types_of(value.schema) != {"integer"} or (isinstance(written, int) and written < 0):
        query.context.report(("page", word), f"`{word}` must be an integer of 0 or more")
    return value


KIND = BodyKind("list", analyse, takes=("returns", "message", "paged"))

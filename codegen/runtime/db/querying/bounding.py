"""Add the checks that stop a query as it runs, before one call takes too long or its values take too much memory."""

from sqlglot import exp

from .. import engines
from ..engines.base.querying import SHORT
from ..policy.lexer import quote_text
from ..policy.parsing import position
from ..policy.reads import cte_named
from ..policy.refusal import RESERVED_PREFIX, Check
from ..policy.statement import Span, Statement
from .growth import INSERTED_LENGTH, INSERTING, collects

KEPT = "toolspec_kept"
"""True, unless its arguments and those of all its earlier calls are too large together."""
# A check repeats an aggregate's arguments, so the text doubles with each level.
_MOST_NESTED = 4
_ROW = f"{KEPT}_row"
_MARKER = quote_text(Check.MEMORY.marker())


def add_checks(statement: Statement, tree: exp.Expr) -> None:
    """They are calls of `SHORT` and `KEPT`, which are `spelled_out` once the query is confined."""
    querying = engines.querying(statement.dialect)
    for table in tree.find_all(exp.Table) if querying.counting else ():
        _count_recursion(statement, table)
    for index in (index for index in reversed(statement.whole) if statement[index + 1].key == "("):
        key, inside = statement[index].key, statement.inside(index + 1)
        limits = {1: querying.slow_arguments[key]} if key in querying.slow_arguments else {}
        limits |= {INSERTING[key]: INSERTED_LENGTH} if key in INSERTING and querying.counting else {}
        for place, argument in enumerate(statement.split(inside)):
            first = statement[argument.start]
            is_short = (
                len(argument) == 1 and first.kind == "string" and (place > 1 or len(first.text) <= limits.get(1, 0))
            )
            if place in limits and not is_short:
                statement.append(argument.start - 1, f"{SHORT}(")
                statement.prepend(argument.stop, f", {limits[place]})")
        if querying.counting and key == "array":
            statement.append(index + 1, "SELECT * FROM (")
            statement.prepend(inside.stop, f") AS {_ROW} WHERE {KEPT}({_ROW})")
        elif querying.counting and collects(key):
            _count_aggregate(statement, index)


def _count_recursion(statement: Statement, table: exp.Table) -> None:
    if isinstance(table.this, exp.Identifier):
        name, span = statement.table_name(position(statement, table.parts[0]))
        cte, holder = cte_named(statement, table, name), table.parent
        while holder is not None and holder is not cte:
            holder = holder.parent
        if holder is not None:
            alias = "" if table.args.get("alias") else f" AS {statement.text(span)}"
            statement.replace(span, f"(SELECT * FROM {statement.text(span)} AS {_ROW} WHERE {KEPT}({_ROW})){alias}")


def _count_aggregate(statement: Statement, index: int) -> None:
    depth, opening = 1, index
    while (opening := statement.enclosing(opening)) >= 0:
        depth += collects(statement[opening - 1].key)
    if depth > _MOST_NESTED:
        raise statement.refuse(f"Aggregates such as {statement[index].text} nest at most {_MOST_NESTED} deep", index)
    start, end = index + 2 + (statement[index + 2].key in ("distinct", "all")), statement.inside(index + 1).stop
    arguments = statement.until(start, lambda each: statement.matches(each, "order", "by"))
    check = f"{KEPT}({statement.text(arguments)})" if arguments else "TRUE"
    if statement[end + 1].key == "over" and arguments:
        # A window's argument may be an aggregate, which FILTER doesn't take.
        first = statement.split(arguments)[0]
        statement.replace(first, f"CASE WHEN {check} THEN {statement.text(first)} END")
    elif statement.matches(end + 1, "filter", "(", "where"):
        statement.append(end + 3, " CASE WHEN")
        statement.prepend(statement.inside(end + 2).stop, f" THEN {check} END")
    else:
        statement.append(end, f" FILTER (WHERE {check})")


def spelled_out(text: str, dialect: str, most_kept: int) -> str:
    querying, statement = engines.querying(dialect), Statement(text, dialect, is_finished=True)
    counts = False
    for index in (index for index in reversed(statement.whole) if statement[index + 1].key == "("):
        if (key := statement[index].key) in (SHORT, KEPT):
            inside = statement.inside(index + 1)
            arguments = [statement.text(each) for each in statement.split(inside)]
            counted = querying.counting.format(values=", ".join(arguments), most=most_kept, marker=_MARKER)
            statement.replace(
                Span(index, inside.stop + 1), counted if key == KEPT else querying.short.format(*arguments)
            )
            counts |= key == KEPT
    text = statement.text(statement.whole)
    return querying.counted.format(query=text, row=f"{RESERVED_PREFIX}counted") if counts else text

"""Give a paged query an order with no ties, and columns in which each row's place in it can be read."""

from dataclasses import dataclass

from sqlglot import exp

from ..runtime.db.nodes import call_name
from ..runtime.db.policy.statement import Span, Statement
from ..runtime.db.statement import SortKey
from .catalog import Catalog, Value
from .checking import Checked, has_rows_of_its_own
from .functions import FUNCTIONS
from .nodes import value_of
from .parsing import SqlError, name_of
from .queries import TABLE

_UNSORTABLE = ("json", "other")


@dataclass(frozen=True)
class Ordered:
    text: str
    """The query without its ORDER BY, and with a column for each sort key that its result lacks."""
    keys: tuple[SortKey, ...]
    may_tie: bool


def ordered(checked: Checked, catalog: Catalog) -> Ordered:
    """Raises SqlError."""
    tree, statement = checked.tree, Statement(checked.text, catalog.dialect)
    if not isinstance(tree, exp.Select | exp.SetOperation) or not checked.is_read_only:
        raise SqlError("`paged` needs a SELECT that neither writes nor locks", tree)
    if cut := tree.args.get("limit") or tree.args.get("offset"):
        raise SqlError("`paged` adds `limit` and `cursor`, so leave out LIMIT and OFFSET", cut)
    top = list(statement.top_level(statement.whole))
    clause = next((index for index in top if statement.matches(index, "order", "by")), len(statement.tokens))
    terms = tree.args["order"].expressions if tree.args.get("order") else []
    added: list[str] = []
    keys: dict[int, SortKey] = {}

    def add(place: int | str, value: Value, descending: bool = False, nulls_first: bool = False) -> None:
        """`place` is a column of the result, or else an expression's text."""
        if key := catalog.syntax.sort_keys.get(value.type.name if value.type else ""):
            if not isinstance(tree, exp.Select) or (
                isinstance(place, int) and any(e.is_star for e in tree.expressions)
            ):
                raise SqlError(
                    f"to page by a value of the type {value.type and value.type.name}, name each column", tree
                )
            text = place if isinstance(place, str) else _selected(statement, top, place, tree)
            # What is computed from an enum is plain text.
            place = place if value.kind == "other" and "(" in text else key.format(text)
        if isinstance(place, str):
            added.extend([place] * (place not in added))
            place = len(checked.columns) + added.index(place) + 1
        keys.setdefault(
            place, SortKey(place, descending, ("first" if nulls_first else "last") if value.nullable else None)
        )

    for term, span in zip(terms, statement.split(Span(clause + 2, len(statement.tokens))), strict=False):
        place = _place_in_result(term.this, checked, catalog)
        if place is None and not isinstance(tree, exp.Select):
            raise SqlError("to page through a UNION, sort it by the names of its columns", term)
        value = value_of(term.this) if place is None else checked.columns[place - 1].value
        add(
            place or _expression(statement, span),
            value,
            bool(term.args.get("desc")),
            bool(term.args.get("nulls_first")),
        )
    # The database can read an index backwards only if all its columns go the same way.
    descending = bool(keys) and all(key.descending for key in keys.values())
    identifying = _identifying_columns(tree, catalog)
    for text, value in identifying or ():
        add(_place_of_column(value, checked) or text, value, descending)
    for place, column in enumerate(checked.columns if identifying is None else (), 1):
        if column.value.kind not in _UNSORTABLE or (column.value.column and column.value.column.labels):
            add(place, column.value)
        elif isinstance(tree, exp.Select) and not any(each.is_star for each in tree.expressions):
            add(f"CAST({_selected(statement, top, place, tree)} AS text)", column.value)
        else:
            raise SqlError(
                f"rows that have no key are paged by all their columns, and `{column.name}` has no order", tree
            )
    is_plain = isinstance(tree, exp.Select) and not any(each.is_star for each in tree.expressions)
    if identifying is None and catalog.syntax.equates_texts and is_plain and not tree.args.get("distinct"):
        # Rows that differ only by case would tie, and the cursor would lose count of them.
        for place, column in enumerate(checked.columns, 1):
            if column.value.kind == "string":
                add(f"hex({_selected(statement, top, place, tree)})", column.value)
    if added:
        statement.append(_results(statement, top).stop - 1, "".join(f", {each}" for each in added))
    # DISTINCT ON picks its rows by the order.
    picks_by_order = bool(tree.args.get("distinct") and tree.args["distinct"].args.get("on"))
    text = statement.text(statement.whole if picks_by_order else Span(clause))
    return Ordered(text, tuple(keys.values()), identifying is None)


def _results(statement: Statement, top: list[int]) -> Span:
    select = next(index for index in top if statement[index].key == "select")
    return statement.until(select + 1, statement.starts_from, statement.starts_clause)


def _selected(statement: Statement, top: list[int], place: int, tree: exp.Expr) -> str:
    """The text of a column of the result, without its alias."""
    span = statement.split(_results(statement, top))[place - 1]
    if statement[span.start].key == "distinct":
        span = (
            span[1:] if statement[span.start + 1].key != "on" else Span(statement.inside(span[2]).stop + 1, span.stop)
        )
    if isinstance(tree.expressions[place - 1], exp.Alias):
        span = span[: -2 if statement[span[-2]].key == "as" else -1]
    return statement.text(span)


def _expression(statement: Statement, term: Span) -> str:
    if len(term) > 2 and statement[term[-2]].key == "nulls":
        term = term[:-2]
    return statement.text(term[:-1] if statement[term[-1]].key in ("asc", "desc") else term)


def _place_in_result(term: exp.Expr, checked: Checked, catalog: Catalog) -> int | None:
    if term.is_int:
        return int(term.name)
    if isinstance(term, exp.Column) and not term.table:
        names = [catalog.fold(each.name) for each in checked.columns]
        if (name := catalog.fold(name_of(term.this, catalog.dialect))) in names:
            return names.index(name) + 1
    selected = checked.tree.expressions if isinstance(checked.tree, exp.Select) else []
    if len(selected) == len(checked.columns):
        return next((place for place, each in enumerate(selected, 1) if each.unalias() == term), None)
    return None


def _place_of_column(value: Value, checked: Checked) -> int | None:
    """Only where the query has one table, since it may otherwise be there twice."""
    nodes, tree = [node for _, node in checked.tables], checked.tree
    if len(nodes) > 1 or len(tree.expressions) != len(checked.columns):
        return None
    plain = (place for place, each in enumerate(tree.expressions, 1) if isinstance(each.unalias(), exp.Column))
    return next((place for place in plain if checked.columns[place - 1].value.column == value.column), None)


def _identifying_columns(tree: exp.Expr, catalog: Catalog) -> list[tuple[str, Value]] | None:
    """The key of each table in FROM. None if those don't tell the rows of the result apart."""
    if not isinstance(tree, exp.Select) or not tree.args.get("from_"):
        return None
    calls = (call_name(node) for each in tree.expressions for node in each.walk(prune=has_rows_of_its_own))
    # A function that we don't know may give several rows.
    known = [FUNCTIONS[catalog.dialect].get(name) for name in calls if name not in (None, "coalesce", "nullif")]
    is_row_by_row = all(each and not each.is_aggregate for each in known) and not tree.find(exp.Unnest)
    if not is_row_by_row or any(tree.args.get(key) for key in ("group", "having", "distinct")):
        return None
    joins = tree.args.get("joins") or []
    found = []
    for source in (tree.args["from_"].this, *(join.this for join in joins)):
        table, alias = source.meta.get(TABLE), source.args.get("alias")
        if table is None or source.args.get("joins") or (alias and alias.columns):
            return None
        usable = (
            names
            for names in table.unique_sets
            if not any(table.columns[name].nullable or table.columns[name].hidden for name in names)
        )
        if (key := next(usable, None)) is None:
            return None
        qualifier = name_of(alias.this, catalog.dialect) if alias else table.sql_name
        for name in key:
            value = Value.of(table.columns[name])
            found.append(
                (catalog.syntax.quote(qualifier, name), value.or_null() if any(j.side for j in joins) else value)
            )
    return found

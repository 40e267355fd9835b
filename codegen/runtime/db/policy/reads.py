"""Confine every table that a statement reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from .. import engines
from ..schema import Catalog, Column, Operation, Table
from .conditions import Conditions, rule_of
from .grouping import group_by_dependent_columns
from .lookups import is_found_by_key
from .parsing import position, source_name
from .refusal import RESERVED_PREFIX, Denied
from .statement import Span, Statement, TableName

_QUERY_STARTS = ("select", "with", "values")


def find_table(statement: Statement, catalog: Catalog[Table], name: TableName, span: Span) -> Table:
    if (table := catalog.find(*name)) is None or table.is_closed:
        raise statement.refuse(f"{name} is not a table or view that the spec opens to tools", span.start)
    if catalog.syntax.tables_keep_case and table.sql_name not in statement[span[-1]].text:
        raise statement.refuse(f"The case of a table's name counts; write {table.sql_name}", span.start)
    return table


@contextmanager
def located(statement: Statement, index: int) -> Iterator[None]:
    """A table's rule denies an operation at the place where the statement names the table."""
    try:
        yield
    except Denied as denial:
        raise Denied(denial.reason, denial.offset or statement[index].start) from None


def cte_name(statement: Statement, cte: exp.CTE) -> str:
    """The name that a CTE gets. Under its own, it could hide a table that a condition relies on."""
    return f"{RESERVED_PREFIX}with_{position(statement, cte.args['alias'].this)}"


def cte_named(statement: Statement, node: exp.Table, name: TableName) -> exp.CTE | None:
    """The CTE that a name in a FROM clause means, if any."""
    if name.schema is not None:
        return None
    path: list[exp.Expr] = [node]
    while (ancestor := path[-1].parent) is not None:
        if isinstance(clause := ancestor.args.get("with_"), exp.With):
            visible = clause.expressions
            if path[-1] is clause and not (clause.recursive or statement.syntax.ctes_see_later_ones):
                visible = visible[: path[-2].index]
            for cte in visible:
                if statement.name(position(statement, cte.args["alias"].this)) == name.name:
                    found: exp.CTE = cte
                    return found
        path.append(ancestor)
    return None


def _order_of(table: Table, shown: list[Column]) -> list[Column]:
    """The key, or else every shown column of a type that is known to sort."""
    if len(key := [each for each in shown if each.name in table.key]) == len(table.key) > 0:
        return key
    return [each for each in shown if not each.type or each.labels or each.type.kind not in ("json", "array", "other")]


@dataclass(frozen=True)
class _Reference:
    """A table's name in a FROM clause."""

    node: exp.Table
    name: TableName
    span: Span


class Reads:
    """A condition goes into WHERE or ON where that is equivalent. Anywhere else, a subquery replaces the table.

    A subquery is always right, but it hides the table's row id, and GROUP BY has to be mended. A table with a hidden
    column always gets one, so that no form of `*` or of the whole row can reach that column.
    """

    def __init__(self, statement: Statement, tree: exp.Expr, conditions: Conditions, written: set[int]) -> None:
        """`written` has the first token of each table that the statement writes to."""
        self._statement = statement
        self._tree = tree
        self._conditions = conditions
        self._written = written
        self.sources: list[tuple[Table, str | None, Span]] = []
        """Each table that is read, with its name in the statement and the tokens that name it."""
        self._references = [each for each in self._find_references() if each.span.start not in written]

    def confine(self, operation: Operation, *, fenced: bool = False) -> None:
        statement = self._statement
        self._check_nothing_is_missed()
        additions: dict[Span | int, tuple[Span, list[str]]] = {}
        for reference in self._references:
            if (cte := cte_named(statement, reference.node, reference.name)) is not None:
                self._replace(reference, cte_name(statement, cte))
                continue
            table = find_table(statement, self._conditions.catalog, reference.name, reference.span)
            self.sources.append((table, source_name(statement, reference.node), reference.span))
            with located(statement, reference.span.start):
                rules = [rule_of(table, "read"), rule_of(table, operation)]
            if fenced:
                self._replace_by_subquery(reference, table, self._fence(table))
                continue
            hides_columns = any(column.hidden for column in table.columns.values())
            if not (table.scope or any(rules) or hides_columns):
                continue
            by_key = is_found_by_key(statement, self._conditions.catalog, reference.node)
            if hides_columns or (place := self._place_for_condition(reference)) is None:
                rows = self._subquery(table, statement.text(reference.span), operation, by_key)
                self._replace_by_subquery(reference, table, rows)
            else:
                qualifier, clause = place
                # Empty spans are equal wherever they are.
                _, conditions = additions.setdefault(clause or clause.start, (clause, []))
                conditions.append(str(self._conditions.reaches(table, operation, qualifier, by_key=by_key)))
        for cte in self._tree.find_all(exp.CTE):
            index = position(statement, cte.args["alias"].this)
            statement.replace(Span(index, index + 1), cte_name(statement, cte))
        # Inner clauses come first, and an ON before the WHERE that is added at its end.
        for clause, conditions in sorted(additions.values(), key=lambda each: (each[0].stop, not each[0])):
            statement.restrict(clause, " AND ".join(conditions))

    def _find_references(self) -> Iterator[_Reference]:
        for node in self._tree.find_all(exp.Table, bfs=False):
            # sqlglot also makes tables of functions, and of the names after FOR UPDATE OF and INDEXED BY.
            is_source = not isinstance(node.parent, exp.Lock) and node.arg_key != "indexed"
            if is_source and isinstance(node.this, exp.Identifier):
                start = position(self._statement, node.parts[0])
                yield _Reference(node, *self._statement.table_name(start))

    def _check_nothing_is_missed(self) -> None:
        """Go through the FROM clauses by their tokens, in case sqlglot takes a table for something else."""
        statement = self._statement
        known = {reference.span.start for reference in self._references} | self._written

        def check_list(start: int) -> None:
            items = statement.until(start, statement.starts_clause)
            for index in statement.top_level(items):
                before = statement[index - 1].key
                if index == start or before in (",", "join") or (before == "using" and statement[index].key != "("):
                    check_item(index)

        def check_item(index: int) -> None:
            if statement[index].key in statement.syntax.source_prefixes:
                index += 1
            if statement[index].key == "(":
                if statement[index + 1].key not in _QUERY_STARTS:
                    check_list(index + 1)
            elif index not in known and statement[statement.table_name(index)[1].stop].key != "(":
                raise statement.refuse(f"{statement[index].text} is not understood in a FROM clause", index)

        for index in statement.whole:
            if statement.starts_from(index):
                check_list(index + 1)

    def _replace(self, reference: _Reference, source: str) -> None:
        name = self._statement[reference.span[-1]].text
        self._statement.replace(reference.span, source if reference.node.args.get("alias") else f"{source} AS {name}")

    def _subquery(self, table: Table, name: str, operation: Operation, by_key: bool) -> str:
        shown = [self._statement.syntax.quote(each.name) for each in table.columns.values() if not each.hidden]
        # SQLite reads a bare name in quotes as a text, if the table has lost that column.
        shown = [each if each.isidentifier() else f"{name}.{each}" for each in shown]
        condition = self._conditions.reaches(table, operation, name, by_key=by_key)
        columns = "*" if len(shown) == len(table.columns) else ", ".join(shown)
        return f"(SELECT {columns} FROM {name}{f' WHERE {condition}' if condition else ''})"

    def _fence(self, table: Table) -> str:
        """Its columns are listed, which leaves out those that the spec doesn't have, and the database's own."""
        querying, syntax = engines.querying(self._statement.dialect), self._statement.syntax
        # The statement's own spelling of the name may mean another table to the database, by its search path.
        name, forms = syntax.quote(table.schema, table.sql_name), {} if table.is_external else querying.shown
        shown = [each for each in table.columns.values() if not each.hidden]
        # An index on a hidden column would give the rows in the order of its values.
        order = _order_of(table, shown) if len(shown) < len(table.columns) else []
        if self._named is not None:
            shown = [each for each in shown if syntax.fold(each.name) in self._named or each in order] or shown[:1]
        columns = ", ".join(
            f"{forms.get(each.kind, '{0}').format(f'{name}.{syntax.quote(each.name)}')} AS {syntax.quote(each.name)}"
            for each in shown
        )
        condition = self._conditions.reaches(table, "read", name)
        if not (condition or order or table.is_view or (table.access and table.access.by_database)):
            return f"(SELECT {columns} FROM {name})"
        places = ", ".join(str(shown.index(each) + 1) for each in order)
        ordered = f" ORDER BY {places}" if order else ""
        return querying.fence.format(columns=columns, table=name, condition=condition or "TRUE", order=ordered)

    @cached_property
    def _named(self) -> set[str] | None:
        """Every name in the statement, so that a fence reads no large value in vain. None if any column may be used."""
        statement = self._statement
        stars = (index for index, token in enumerate(statement.tokens) if token.key == "*")
        has_star = any(statement[index - 1].key in ("select", "distinct", "all", ",", ".") for index in stars)
        by_place = any(alias.columns for alias in self._tree.find_all(exp.TableAlias))
        is_natural = any(token.key == "natural" for token in statement.tokens)
        if has_star or by_place or is_natural or statement.syntax.has_row_values:
            return None
        return {statement.name(index) for index in statement.whole if statement[index].is_name}

    def _replace_by_subquery(self, reference: _Reference, table: Table, subquery: str) -> None:
        statement = self._statement
        self._replace(reference, subquery)
        alias = reference.node.args.get("alias")
        if not statement.syntax.allows_bare_columns and not (alias and alias.columns):
            group_by_dependent_columns(
                statement, table, position(statement, alias.this) if alias else reference.span[-1]
            )
        if reference.name.schema is not None and not alias:
            # A subquery is in no schema, so `schema.table.column` becomes `table.column`.
            for column in self._tree.find_all(exp.Column):
                if column.args.get("db"):
                    start = position(statement, column.args["db"])
                    if TableName(statement.name(start + 2), statement.name(start)) == reference.name:
                        statement.replace(Span(start, start + 4), statement[start + 2].text + ".")

    def _place_for_condition(self, reference: _Reference) -> tuple[str, Span] | None:
        """The table's alias, and the clause in which a condition leaves out exactly the rows of others."""
        statement, item = self._statement, reference.node.parent
        if not isinstance(item, exp.From | exp.Join) or not isinstance(select := item.parent, exp.Select):
            return None
        joins: list[exp.Join] = select.args.get("joins") or []
        if not select.args.get("from_") or (alias := self._alias(reference)) is None:
            return None
        sources = [select.args["from_"].this, *(join.this for join in joins)]
        # SQLite lets two sources share a name, and PostgreSQL lets joins nest without brackets.
        if any(source.args.get("joins") for source in sources) or self._shares_name(reference.node, sources):
            return None
        place = next(place for place, source in enumerate(sources) if source is reference.node)
        side = joins[place - 1].side if place else ""
        if side == "LEFT":
            ends = (statement.starts_join, statement.starts_clause, lambda index: statement[index].key == "on")
            on = statement.until(reference.span.stop, *ends).stop
            has_on = statement[on].key == "on" and not statement.starts_upsert(on)
            return (alias, statement.until(on + 1, *ends)) if has_on else None
        if side == "FULL" or any(join.side in ("RIGHT", "FULL") for join in joins[place:]):
            return None
        return alias, statement.where(reference.span.stop)

    def _alias(self, reference: _Reference) -> str | None:
        """What the table's columns are qualified with. None if the tokens leave any doubt, or columns are renamed."""
        statement, after = self._statement, reference.span.stop
        if (alias := reference.node.args.get("alias")) is None:
            is_followed_by_syntax = (
                not statement[after].is_name
                or statement[after].key in ("on", "using", "indexed", "not", "tablesample")
                or statement.starts_join(after)
                or statement.starts_clause(after)
            )
            is_plain = is_followed_by_syntax and statement[after].kind != "string"
            return statement.text(reference.span) if is_plain else None
        index = after + (statement[after].key == "as")
        is_plain = statement[index].is_name and statement[index + 1].key != "("
        return statement[index].text if is_plain and alias.this.meta.get("start") == statement[index].start else None

    def _shares_name(self, table: exp.Table, sources: list[exp.Expr]) -> bool:
        names = [source_name(self._statement, source) for source in sources]
        return self._statement.syntax.repeats_aliases and names.count(source_name(self._statement, table)) > 1

"""Check a query: find its tables, and work out the columns of its result."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from ..ir import Table
from ..runtime.db import types
from ..runtime.db.nodes import call_name
from . import operators
from .catalog import Catalog, Value
from .column_names import column_name, renamed
from .expressions import Expressions
from .functions import FUNCTIONS
from .nodes import value_of
from .parameters import Parameters
from .parsing import SqlError, name_of
from .scope import Field, Relation, Scope, Sources
from .table_functions import function_relation

# What the checker leaves in the `meta` of a node that names one of the spec's tables.
TABLE = "toolspec_table"
# And in that of a `*`: the columns that it stands for, as SQL, if they can be named.
EXPANSION = "toolspec_expansion"

Write = Callable[[exp.Expr, Scope], list[Field]]


def _spelled_out(
    fields: Sequence[Field], sources: Sources, is_qualified: bool, quote: Callable[..., str]
) -> str | None:
    """The text to put in the place of a `*`. A live table may have more columns than the spec's, or another order."""
    aliases = [each.name for each in sources.relations]
    is_clear = len({(each.relation, each.name) for each in fields}) == len(fields) and len(set(aliases)) == len(aliases)
    if not is_clear or not all(each.is_named and each.relation != "" for each in fields):
        return None
    names = [
        quote(each.relation if len(aliases) > 1 and (place or not is_qualified) else None, each.name)
        for place, each in enumerate(fields)
    ]
    return ", ".join(names)


def _in_order_of_need(ctes: Sequence[exp.Expr], scope: Scope) -> Iterator[exp.Expr]:
    """The queries of a WITH clause in which one may read a later one, each after those that it reads."""
    waiting = {scope.key(cte.args["alias"].this): cte for cte in ctes}
    reads = {
        key: {scope.key(each.this) for each in cte.find_all(exp.Table) if isinstance(each.this, exp.Identifier)} - {key}
        for key, cte in waiting.items()
    }
    while waiting:
        yield waiting.pop(next((key for key in waiting if reads[key].isdisjoint(waiting)), next(iter(waiting))))


def _result_terms(query: exp.Expr) -> list[exp.Expr]:
    """What SQLite lets the ORDER BY of a UNION name: a column of any of its queries, as that query wrote it."""
    if isinstance(query, exp.SetOperation):
        return _result_terms(query.left) + _result_terms(query.right)
    aliases = (exp.Column(this=each.args["alias"].copy()) for each in query.expressions if isinstance(each, exp.Alias))
    return [*aliases, *(each.unalias() for each in query.expressions)]


class Queries:
    def __init__(self, catalog: Catalog, parameters: Parameters, write: Write) -> None:
        """`write` checks an INSERT, an UPDATE or a DELETE, and gives the columns that it returns."""
        self._catalog = catalog
        self._dialect = catalog.dialect
        self._syntax = catalog.syntax
        self._parameters = parameters
        self._write = write
        self.expressions = Expressions(catalog.syntax, parameters, self.check)

    def check(self, node: exp.Expr, outer: Scope) -> list[Field]:
        """The columns of a statement or a subquery. Raises SqlError."""
        return [each.settled() for each in self.unsettled(node, outer)]

    def unsettled(self, node: exp.Expr, outer: Scope) -> list[Field]:
        """The same, for a query whose literals take their types from another's columns."""
        outer = self._with_ctes(node, outer)
        if isinstance(node, exp.Insert | exp.Update | exp.Delete):
            return self._write(node, outer)
        if isinstance(node, exp.Select):
            fields, scope = self._select(node, outer)
        else:
            fields = self._compound(node, outer)
            scope = replace(outer.inner(), aliases=tuple(fields))
        self._check_order(node, fields, scope)
        self.check_limits(node, outer)
        return fields

    def _compound(self, node: exp.Expr, outer: Scope) -> list[Field]:
        if isinstance(node, exp.Subquery):
            return self.unsettled(node.this, outer)
        if isinstance(node, exp.SetOperation):
            return self._combined([self.unsettled(side, outer) for side in (node.left, node.right)], node.right)
        if not isinstance(node, exp.Values):
            raise SqlError("a statement must be a SELECT, an INSERT, an UPDATE or a DELETE", node)
        rows = [
            [Field(f"column{place}", self.expressions.check(each, outer)) for place, each in enumerate(row, 1)]
            for row in (row.expressions for row in node.expressions)
        ]
        return self._combined(rows, node)

    def _combined(self, results: Sequence[Sequence[Field]], node: exp.Expr) -> list[Field]:
        if len(counts := {len(each) for each in results}) > 1:
            raise SqlError(
                f"these rows must have the same number of columns, not {min(counts)} and {max(counts)}", node
            )
        fields = []
        for column in zip(*results, strict=True):
            value = operators.common([each.value for each in column], self._syntax)
            for use in filter(None, (self._parameters.use_of(each.value) for each in column)):
                use.learn(value.type)
            fields.append(replace(column[0], value=value))
        return fields

    def _with_ctes(self, node: exp.Expr, outer: Scope) -> Scope:
        clause = node.args.get("with_")
        if clause is None:
            return outer
        sees_all = bool(clause.recursive) or self._syntax.ctes_see_later_ones
        for cte in _in_order_of_need(clause.expressions, outer) if sees_all else clause.expressions:
            alias, query = cte.args["alias"], cte.this
            may_recur = sees_all and isinstance(query, exp.Union)
            fields = self._recursive(query, alias, outer) if may_recur else self.check(query, outer)
            added = self._search_columns(clause.args.get("search")) if cte is clause.expressions[-1] else []
            relation = Relation(name_of(alias.this, self._dialect), (*renamed(fields, alias, self._dialect), *added))
            outer = replace(outer, ctes={**outer.ctes, outer.key(alias.this): relation})
        return outer

    def _search_columns(self, search: exp.Expr | None) -> list[Field]:
        """The columns that SEARCH or CYCLE adds to a recursive query."""
        if search is None:
            return []
        is_flag = search.args["kind"] == "CYCLE" and not search.args.get("to")
        values = {"expression": Value(types.BOOLEAN if is_flag else None), "using": Value()}
        return [Field(name_of(search.args[key], self._dialect), values[key]) for key in values if search.args.get(key)]

    def _recursive(self, query: exp.Expr, alias: exp.TableAlias, outer: Scope) -> list[Field]:
        """Check the query against its own result until that no longer changes. Each round can only widen it."""
        first = query
        while isinstance(first, exp.Union):
            first = first.left
        fields = self.check(first, outer)
        for _ in range(4 * len(fields) + 1):
            itself = Relation(name_of(alias.this, self._dialect), renamed(fields, alias, self._dialect))
            fields, before = (
                self.check(query, replace(outer, ctes={**outer.ctes, outer.key(alias.this): itself})),
                fields,
            )
            if fields == before:
                return fields
        return [Field(each.name, Value()) for each in fields]

    def _select(self, node: exp.Select, outer: Scope) -> tuple[list[Field], Scope]:
        if into := node.args.get("into"):
            raise SqlError("SELECT INTO would create a table", into)
        clause, group = node.args.get("from_"), node.args.get("group")
        sources = self.sources(clause.this, outer, node.args.get("joins")) if clause else Sources()
        has_totals = group is not None and (
            bool(group.find(exp.Rollup, exp.Cube, exp.GroupingSets))
            or any(isinstance(each, exp.Tuple) and not each.expressions for each in group.expressions)
        )
        scope = replace(outer.inner(sources), has_groups=bool(group) and not has_totals)
        # Beside an aggregate of no rows, SQLite gives a bare column as NULL.
        may_lack_row = self._syntax.allows_bare_columns and not group and self._aggregates(node)
        shown = replace(scope, sources=sources.or_null()) if may_lack_row else scope
        fields = self.projection(node.expressions, shown, has_totals=has_totals)
        with_aliases = replace(scope, aliases=tuple(fields))
        for key in ("where", "having", "windows", "group", "distinct"):
            sees_aliases = self._syntax.aliases_are_everywhere or key in ("group", "distinct")
            parts = node.args.get(key) or []
            for part in parts if isinstance(parts, list) else [parts]:
                for each in part.iter_expressions():
                    self._check_term(each, fields if key == "distinct" else (), with_aliases if sees_aliases else scope)
                    if key in ("where", "having"):
                        self.expressions.need(each, Value(types.BOOLEAN))
        return fields, with_aliases if self._syntax.aliases_are_everywhere else scope

    def _aggregates(self, node: exp.Select) -> bool:
        calls = (call_name(each) for column in node.expressions for each in column.walk())
        known = FUNCTIONS[self._dialect]
        return any(known[name].is_aggregate for name in calls if name in known)

    def _check_order(self, node: exp.Expr, fields: Sequence[Field], scope: Scope) -> None:
        sees_terms = self._syntax.aliases_are_everywhere and isinstance(node, exp.SetOperation)
        written = _result_terms(node) if sees_terms else []
        for ordered in node.args["order"].expressions if node.args.get("order") else ():
            if isinstance(ordered.this, exp.Placeholder):
                reason = "a parameter is a value, so it can't name the column to sort by; choose with CASE"
                raise SqlError(reason, ordered.this)
            if ordered.this not in written:
                self._check_term(ordered.this, fields, scope)

    def _check_term(self, term: exp.Expr, fields: Sequence[Field], scope: Scope) -> None:
        """In ORDER BY and DISTINCT ON, a bare name means a column of the result if there is one."""
        if isinstance(term, exp.Tuple) and fields:
            for each in term.expressions:
                self._check_term(each, fields, scope)
        elif isinstance(term, exp.Column) and not term.table and (found := scope.matching(fields, term.this)):
            self.expressions.check(term, scope.inner(Sources(fields=tuple(found[:1]))))
        else:
            self.expressions.check(term, scope)

    def check_limits(self, node: exp.Expr, scope: Scope) -> None:
        for clause in filter(None, (node.args.get("limit"), node.args.get("offset"))):
            count = clause.args.get("expression") or clause.args.get("count")
            if count and (use := self._parameters.use_of(self.expressions.check(count, scope))):
                use.learn(types.BIGINT)
                use.is_count = True

    def projection(self, nodes: Sequence[exp.Expr], scope: Scope, *, has_totals: bool = False) -> list[Field]:
        """The columns of a SELECT or a RETURNING. A row of totals, as ROLLUP adds, may lack all but its counts."""
        fields: list[Field] = []
        for node in nodes:
            if isinstance(node, exp.Star | exp.Column) and node.is_star:
                found = self._star(node, scope)
            elif isinstance(node, exp.Dot) and node.is_star:
                raise SqlError("the fields of a composite value aren't known; name each one", node)
            else:
                self.expressions.check(node, scope)
                found = [
                    Field(column_name(node, scope), value_of(node), is_named=isinstance(node, exp.Alias | exp.Column))
                ]
            is_kept = not has_totals or call_name(node.unalias()) in ("count", "grouping")
            fields += found if is_kept else map(Field.or_null, found)
        return fields

    def _star(self, node: exp.Expr, scope: Scope) -> list[Field]:
        qualifier = node.args.get("table")
        relations = [scope.relation(qualifier)] if qualifier else scope.sources.relations
        if unknown := next((each for each in relations if each.is_open), None):
            raise SqlError(f"the columns of `{unknown.name}` aren't known; name each one in place of `*`", node)
        if not relations:
            raise SqlError("`*` needs a FROM clause", node)
        fields = list(relations[0].fields if qualifier else scope.sources.fields)
        fields = [each for each in fields if not scope.is_hidden(each.value.column)]
        spelled_out = _spelled_out(fields, scope.sources, bool(qualifier), self._catalog.syntax.quote)
        (node.this if qualifier else node).meta[EXPANSION] = spelled_out
        return fields

    def sources(self, first: exp.Expr, outer: Scope, joins: Sequence[exp.Join] | None = None) -> Sources:
        """What a FROM clause gives. A comma binds more loosely than JOIN, so an outer join reaches back only to it."""
        earlier, current = Sources(), self._source(first, outer, Sources())
        for join in (*(first.args.get("joins") or ()), *(joins or ())):
            is_comma = not any(join.args.get(key) for key in ("on", "using", "method", "side", "kind"))
            if is_comma and not self._syntax.joins_left_to_right:
                earlier, current = earlier + current, Sources()
            joined = self._source(join.this, outer, earlier + current)
            if inner_joins := join.this.args.get("joins"):
                for inner in inner_joins:
                    joined = self._join(
                        joined, self._source(inner.this, outer, earlier + current + joined), inner, outer
                    )
            current = self._join(current, joined, join, outer)
        return earlier + current

    def _join(self, left: Sources, right: Sources, join: exp.Join, outer: Scope) -> Sources:
        if condition := join.args.get("on"):
            self.expressions.check(condition, outer.inner(left + right))
        shared = list(join.args.get("using") or ())
        if join.method == "NATURAL":
            names = (exp.to_identifier(each.name, quoted=True) for each in left.fields)
            shared = [name for name in names if outer.matching(right.fields, name)]
        merged = {outer.key(name): self._merged(left, right, name, join.side, outer) for name in shared}
        both = (left.or_null() if join.side in ("RIGHT", "FULL") else left) + (
            right.or_null() if join.side in ("LEFT", "FULL") else right
        )
        fold = self._catalog.fold
        if not self._syntax.joins_left_to_right:
            fields = [*merged.values(), *(each for each in both.fields if fold(each.name) not in merged)]
        else:
            fields = [merged.get(fold(each.name), each) for each in both.fields[: len(left.fields)]]
            fields += [each for each in both.fields[len(left.fields) :] if fold(each.name) not in merged]
        return Sources(both.relations, tuple(fields))

    def _merged(self, left: Sources, right: Sources, name: exp.Expr, side: str, scope: Scope) -> Field:
        pair = []
        for sources in (left, right):
            if not (found := scope.matching(sources.fields, name)):
                raise scope.unknown("column", name, (each.name for each in sources.fields), " on one side of the join")
            pair.append(found[0])
        either = operators.common([each.value for each in pair], self._syntax)
        kept = pair[side == "RIGHT"].value
        if side == "FULL":
            return Field(pair[0].name, either)
        return Field(pair[0].name, kept if kept.type == either.type else Value(either.type, kept.nullable))

    def _source(self, node: exp.Expr, outer: Scope, earlier: Sources) -> Sources:
        alias = node.args.get("alias")
        inner = node.this if isinstance(node, exp.Lateral | exp.Table | exp.Subquery) else node
        if isinstance(node, exp.Subquery) and (
            isinstance(inner, exp.Table) or (inner.args.get("joins", ()) and not isinstance(inner, exp.Select))
        ):
            joined = self.sources(inner, outer)
            if alias is None:
                return joined
            relation = Relation("", joined.fields)
        elif isinstance(inner, exp.Query | exp.Values):
            scope = outer.inner(earlier) if isinstance(node, exp.Lateral) else outer
            relation = Relation("", tuple(self.check(inner, scope)))
        elif isinstance(inner, exp.Identifier | exp.Placeholder):
            cte = None if node.args.get("db") else outer.ctes.get(outer.key(inner))
            relation = cte or Relation.of(table := self.table(node, outer), table.sql_name)
            hidden = tuple(each for each in relation.fields if outer.is_hidden(each.value.column))
            shown = tuple(each for each in relation.fields if each not in hidden)
            name = name_of(alias.this, self._dialect) if alias and alias.this else relation.name
            return Sources.of(Relation(name, renamed(shown, alias, self._dialect), hidden=hidden))
        else:
            return Sources.of(function_relation(node, inner, outer.inner(earlier), self.expressions))
        name = name_of(alias.this, self._dialect) if alias and alias.this else relation.name
        return Sources.of(Relation(name, renamed(relation.fields, alias, self._dialect)))

    def table(self, node: exp.Expr, scope: Scope) -> Table:
        """The spec's table that a node names."""
        schema = node.args.get("db")
        table = self._catalog.find(name_of(node.this, self._dialect), schema and name_of(schema, self._dialect))
        if table is None or node.args.get("catalog"):
            tables = self._catalog.tables.values()
            if homes := [each.full_name for each in tables if each.sql_name == scope.key(node.this)]:
                raise SqlError(f"unknown table `{node.name}`; write `{'` or `'.join(homes)}`", node)
            raise scope.unknown("table", node.this, [*(each.sql_name for each in tables), *scope.ctes])
        node.meta[TABLE] = table
        return table

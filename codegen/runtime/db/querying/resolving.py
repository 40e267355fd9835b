"""Work out which columns each item of FROM has, and how large the database's plan may grow.

PostgreSQL reads `t.name` as the call `name(t)` if `t` has no such column, so each qualified name must be a column.
And a database copies a subquery's expressions to each place that uses them, so a short text can mean a huge plan.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from .. import engines
from ..policy.parsing import position, source_name
from ..policy.reads import cte_named
from ..policy.refusal import Refused
from ..policy.statement import Statement
from ..schema import Catalog, Column, Table

MAX_COST = 100_000
# A dearer query gets smaller values, which bounds the time of the steps that can't be stopped.
_SLOW_COST = 50

# The columns of the functions that give more than one, or one with a name of its own.
_FUNCTION_COLUMNS = {
    f"{prefix}_{name}": columns
    for prefix in ("json", "jsonb")
    for names, columns in (("each each_text", ("key", "value")), ("array_elements array_elements_text", ("value",)))
    for name in names.split()
}
# The one column of these is named by their alias.
_SCALAR_FUNCTIONS = ("generate_series", "json_object_keys", "jsonb_object_keys", "regexp_split_to_table")


@dataclass(frozen=True)
class Relation:
    columns: Sequence[str | None]
    """None stands for one whose name we don't know."""
    weight: int = 1
    """How many nodes one of its columns may stand for."""
    cost: int = 0
    """How many nodes it has in all."""
    origins: Mapping[int, Column] = field(default_factory=dict)
    """By place: the column of a table whose values a column gives."""

    def named(self) -> dict[str | None, Column | None]:
        """The origin of the first column of each name."""
        return {name: self.origins.get(place) for place, name in reversed([*enumerate(self.columns)])}


# The relations that a name may mean, for each query from the innermost outwards.
Scopes = Sequence[Mapping[str | None, Sequence[Relation]]]


class Resolver:
    def __init__(self, statement: Statement, catalog: Catalog[Table], types: Collection[int]) -> None:
        """`types` are the tokens of the types' names."""
        self._statement, self._catalog = statement, catalog
        self._ctes: dict[int, Relation] = {}
        self._qualified = set(types)
        querying = engines.querying(statement.dialect)
        self._slow = {*querying.slow_arguments, *querying.slow_operators} if querying.slow_operators else set()

    def resolve(self, tree: exp.Expr) -> Relation:
        """Raises Refused if a qualified name is no column, or the plan may grow past `MAX_COST` nodes."""
        statement, found = self._statement, self._query(tree, ())
        for index in statement.whole:
            is_dotted = statement[index].key == "." and statement[index + 2].key != "("
            if is_dotted and statement.syntax.has_row_values and index not in self._qualified:
                raise statement.refuse(f"{statement[index + 1].text} is not understood here", index + 1)
        return found

    def _query(self, node: exp.Expr, outer: Scopes) -> Relation:
        # A CTE costs nothing until it is used, but its names are checked all the same.
        for cte in node.args["with_"].expressions if node.args.get("with_") else ():
            self._cte(cte, outer)
        if isinstance(node, exp.Select):
            return self._select(node, outer)
        if isinstance(node, exp.SetOperation | exp.Subquery):
            parts = [self._query(each, outer) for each in (node.this, node.args.get("expression")) if each]
            rest = sum(self._size(each, outer) for each in self._clauses(node, "this", "expression"))
            same = {place: each for place, each in parts[0].origins.items() if parts[-1].origins.get(place) == each}
            weight, cost = max(each.weight for each in parts), sum(each.cost for each in parts) + rest
            return _limited(Relation(parts[0].columns, weight, cost, same))
        if not isinstance(node, exp.Values):
            raise Refused("Only one SELECT can be run, and it can't write")
        size = sum(self._size(each, outer) for each in self._clauses(node))
        # The outline of a statement has a short list in place of a long one, so the columns aren't counted.
        return _limited(Relation([None], size, size))

    def _select(self, node: exp.Select, outer: Scopes) -> Relation:
        items = [node.args["from_"].this] if node.args.get("from_") else []
        own: dict[str | None, list[Relation]] = {}
        conditions: list[exp.Expr] = []
        for item in (*items, *(node.args.get("joins") or ())):
            self._add_source(item, own, conditions, outer)
        scopes, relations = [own, *outer], [each for named in own.values() for each in named]
        cost = sum(each.cost for each in relations) + sum(self._size(each, _merged(scopes)) for each in conditions)
        columns: list[str | None] = []
        origins: dict[int, Column] = {}
        # USING leaves columns out of `*`, which moves the later ones.
        is_merged = any(each.args.get("using") or each.args.get("method") for each in node.find_all(exp.Join))
        weights = [max((each.weight for each in relations), default=1)]
        for result in node.expressions:
            weights.append(size := self._size(result, scopes))
            if isinstance(result, exp.Star) or (isinstance(result, exp.Column) and result.is_star):
                table = result.args.get("table")
                starred = own.get(self._name(table), []) if table else relations
                for each in starred:
                    origins |= {len(columns) + place: column for place, column in each.origins.items()}
                    columns += each.columns
                size = sum(len(each.columns) * each.weight for each in starred)
            else:
                if origin := self._origin(result, own):
                    origins[len(columns)] = origin
                columns.append(self._label(result))
            cost += size
        # On SQLite, a later clause may name a result, and so copy it.
        with_results = [{**own, None: [*own.get(None, ()), Relation((), max(weights))]}, *outer]
        rest = with_results if self._statement.syntax.aliases_are_everywhere else scopes
        cost += sum(self._size(each, rest) for each in self._clauses(node, "expressions", "from_", "joins"))
        is_moved = is_merged and node.parent is not None and any(each.is_star for each in node.expressions)
        return _limited(Relation(columns, max(weights), cost, {} if is_moved else origins))

    def _label(self, result: exp.Expr) -> str | None:
        """A result's name. Without AS, PostgreSQL takes that of the column or the function."""
        if isinstance(result, exp.Alias | exp.Column):
            return self._name(result.args.get("alias") or result.this)
        if not self._statement.syntax.has_row_values:
            return None
        if isinstance(result, exp.Cast | exp.Window | exp.Filter | exp.WithinGroup | exp.Paren):
            return self._label(result.this)
        return self._function_name(result) or None

    def _origin(self, result: exp.Expr, own: Mapping[str | None, Sequence[Relation]]) -> Column | None:
        result = result.unalias()
        if self._function_name(result) in ("min", "max") and len(result.expressions) == 1:
            result = result.expressions[0]
        if not isinstance(result, exp.Column):
            return None
        table, name = result.args.get("table"), self._name(result.this)
        relations = own.get(self._name(table), ()) if table else [each for named in own.values() for each in named]
        return next((each.origins.get(each.columns.index(name)) for each in relations if name in each.columns), None)

    def _add_source(
        self, item: exp.Expr, own: dict[str | None, list[Relation]], conditions: list[exp.Expr], outer: Scopes
    ) -> None:
        if isinstance(item, exp.Join):
            conditions += self._clauses(item, "this")
            item = item.this
        # An item may see those before it, or only the outer queries'. Its names must be right either way.
        visible = _merged([own, *outer])
        inner = item.this if isinstance(item, exp.Lateral | exp.Subquery | exp.Table) else item
        is_join = isinstance(item, exp.Subquery) and (
            isinstance(inner, exp.Table) or (bool(inner.args.get("joins")) and not isinstance(inner, exp.Select))
        )
        if is_join and item.args.get("alias"):
            raise Refused("A join in brackets can't have an alias; make it a subquery")
        if is_join:
            self._add_source(inner, own, conditions, outer)
        else:
            if isinstance(inner, exp.Query | exp.Values):
                relation = self._query(inner, visible)
            elif isinstance(inner, exp.Identifier):
                relation = self._table(item, outer)
            else:
                size = self._size(inner, visible)
                function = self._function_name(inner)
                plain = [source_name(self._statement, item)] if function in _SCALAR_FUNCTIONS else []
                relation = Relation(_FUNCTION_COLUMNS.get(function, plain), size, size)
            own.setdefault(source_name(self._statement, item), []).append(self._renamed(relation, item))
        for join in item.args.get("joins") or ():
            self._add_source(join, own, conditions, outer)

    def _table(self, node: exp.Expr, outer: Scopes) -> Relation:
        if not isinstance(node, exp.Table):
            raise Refused("LATERAL goes before a subquery or a function, and not before a table")
        name, span = self._statement.table_name(position(self._statement, node.parts[0]))
        self._qualified.update(span)
        if (cte := cte_named(self._statement, node, name)) is not None:
            return self._cte(cte, outer)
        if (table := self._catalog.find(*name)) is None or table.is_closed:
            quote = self._statement.syntax.quote
            known = ", ".join(quote(each.schema, each.sql_name) for each in self._catalog if not each.is_closed)
            raise self._statement.refuse(f"There is no table {name}. The tables are: {known[:2000]}", span.start)
        columns = [each for each in table.columns.values() if not each.hidden]
        return Relation([self._catalog.fold(each.name) for each in columns], 1, len(columns), dict(enumerate(columns)))

    def _cte(self, cte: exp.CTE, outer: Scopes) -> Relation:
        if id(cte) not in self._ctes:
            first = cte.this
            while isinstance(first, exp.SetOperation):
                first = first.this
            # While it is being worked out it stands for its first query, as it does in its own recursion.
            self._ctes[id(cte)] = self._renamed(Relation(()), cte)
            if first is not cte.this:
                self._ctes[id(cte)] = self._renamed(self._query(first, outer), cte)
            self._ctes[id(cte)] = self._renamed(self._query(cte.this, outer), cte)
        return self._ctes[id(cte)]

    def _renamed(self, relation: Relation, node: exp.Expr) -> Relation:
        """After a list of columns, a column's own name may be gone."""
        alias = node.args.get("alias")
        if not isinstance(alias, exp.TableAlias) or not alias.columns:
            return relation
        names = [each.this if isinstance(each, exp.ColumnDef) else each for each in alias.columns]
        if not alias.this or not all(isinstance(each, exp.Identifier) for each in names):
            raise Refused("A list of columns needs an alias before it, and plain names")
        return replace(relation, columns=[self._name(each) for each in names])

    def _size(self, node: exp.Expr, scopes: Scopes) -> int:
        """How many nodes an expression may become."""
        size = 0
        waiting = [(node, 1)]
        while waiting:
            node, copies = waiting.pop()
            if isinstance(node, exp.Query | exp.Values):
                size += copies * self._query(node, scopes).cost
            elif isinstance(node, exp.Column):
                self._check_column(node, scopes)
                size += copies * max((each.weight for scope in scopes for r in scope.values() for each in r), default=1)
            else:
                is_slow = isinstance(node, exp.Like | exp.Glob | exp.Trim) or self._function_name(node) in self._slow
                size += copies * (_SLOW_COST if is_slow and self._slow else 1)
                # PostgreSQL copies what is compared with several others.
                repeated = (
                    4 if isinstance(node, exp.Between) else len(node.expressions) if isinstance(node, exp.In) else 1
                )
                waiting += [(each, copies * (repeated or 1) ** (each is node.this)) for each in node.iter_expressions()]
        return size

    def _check_column(self, node: exp.Column, scopes: Scopes) -> None:
        statement = self._statement
        if not node.args.get("table") or not statement.syntax.has_row_values:
            return
        start = position(statement, node.args["table"])
        relations = next((scope[statement.name(start)] for scope in scopes if statement.name(start) in scope), None)
        if relations is None:
            raise statement.refuse(f"No table in FROM is called {statement[start].text}", start)
        if not node.is_star and not all(statement.name(start + 2) in each.columns for each in relations):
            names = map(statement.syntax.quote, filter(None, relations[0].columns))
            known = ", ".join(names)[:2000] or "none with a name; name them with AS"
            raise statement.refuse(
                f"{statement[start].text} has no column {statement[start + 2].text}. It has: {known}", start
            )
        self._qualified.update((start + 1, start - 1) if node.args.get("db") else (start + 1,))

    def _function_name(self, call: exp.Expr) -> str:
        is_named = isinstance(call, exp.Anonymous) and "start" in call.meta
        return self._statement[position(self._statement, call)].key if is_named else ""

    def _name(self, identifier: exp.Expr | None) -> str | None:
        is_name = isinstance(identifier, exp.Identifier) and "start" in identifier.meta
        return self._statement.name(position(self._statement, identifier)) if identifier and is_name else None

    def _clauses(self, node: exp.Expr, *done: str) -> list[exp.Expr]:
        return [each for each in node.iter_expressions() if each.arg_key not in (*done, "with_", "alias")]


def _merged(scopes: Scopes) -> Scopes:
    """One scope in which a name means every relation that it could."""
    names = {name for scope in scopes for name in scope}
    return [{name: [each for scope in scopes for each in scope.get(name, ())] for name in names}]


def _limited(relation: Relation) -> Relation:
    if relation.cost > MAX_COST:
        raise Refused("The query is too complex once its subqueries are written out; ask in several steps")
    return relation

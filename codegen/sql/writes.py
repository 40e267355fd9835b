"""Check an INSERT, an UPDATE or a DELETE."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from ..ir import Column, Table
from ..runtime.db.engines.base.translating import STORED_IN
from ..runtime.db.nodes import call_name, target_of
from .catalog import Catalog, Value
from .nodes import CHOICES, parts_of, value_of
from .parameters import Parameters
from .parsing import SqlError, name_of
from .queries import Queries
from .scope import Field, Relation, Scope, Sources

# What the checker leaves in the `meta` of the name of a column that is set.
_SET = "toolspec_set"
_KEEP_DIGITS = (*CHOICES, "abs", "array_append", "array_prepend", "array_cat")


def check_statement(tree: exp.Expr, catalog: Catalog, parameters: Parameters) -> list[Field]:
    """The columns of any statement's result. Raises SqlError, and fills in `parameters` and the nodes' `meta`."""
    return _Writes(catalog, parameters).queries.check(tree, Scope(catalog))


def refuse_unwritable(tree: exp.Expr, catalog: Catalog) -> None:
    for node in tree.find_all(exp.Identifier) if catalog.all_rows is False else ():
        column = node.meta.get(_SET)
        if column is not None and not column.writable:
            raise SqlError(f"`{column.name}` is not writable, so only a tool with `all_rows: true` can set it", node)


def is_default(value: exp.Expr) -> bool:
    """Whether a value is the keyword DEFAULT."""
    return isinstance(value, exp.Column | exp.Var) and value.sql().upper() == "DEFAULT"


def _selects(query: exp.Expr) -> list[exp.Select]:
    if isinstance(query, exp.Union):
        return [*_selects(query.left), *_selects(query.right)]
    return [query] if isinstance(query, exp.Select) else []


class _Writes:
    def __init__(self, catalog: Catalog, parameters: Parameters) -> None:
        self._catalog = catalog
        self._dialect = catalog.dialect
        self._parameters = parameters
        self.queries = Queries(catalog, parameters, self._check)
        self._expressions = self.queries.expressions

    def _check(self, node: exp.Expr, outer: Scope) -> list[Field]:
        target = target_of(node)
        if not isinstance(target, exp.Table) or not isinstance(target.this, exp.Identifier | exp.Placeholder):
            raise SqlError("a statement can write only to a table", node)
        table, alias = self.queries.table(target, outer), target.args.get("alias")
        sources = Sources.of(Relation.of(table, name_of(alias.this, self._dialect) if alias else table.sql_name))
        if isinstance(node, exp.Insert):
            self._insert(node, table, outer)
            self._conflict(node.args.get("conflict"), table, outer.inner(sources))
        else:
            clause = node.args.get("from_")
            for other in [clause.this] if clause else node.args.get("using") or ():
                sources += self.queries.sources(other, outer)
            self._set(node.expressions, table, outer.inner(sources))
            self._where(node, outer.inner(sources))
            self.queries.check_limits(node, outer)
        returning = node.args.get("returning")
        return self.queries.projection(returning.expressions, outer.inner(sources)) if returning else []

    def _insert(self, node: exp.Insert, table: Table, outer: Scope) -> None:
        source = node.expression
        named = node.this.expressions if isinstance(node.this, exp.Schema) else None
        columns = [self._column(table, name, outer) for name in named] if named else list(table.columns.values())
        if source is not None and not named:
            # The spec's order of columns need not be the database's.
            raise SqlError(f"name the columns to fill, as in `INSERT INTO {table.sql_name} (a, b)`", node.this)
        self._check_complete(node, table, [each.name for each in columns] if named else [])
        if isinstance(source, exp.Values):
            for row in source.expressions:
                self._store(row.expressions, columns, row, outer, updates=False)
        elif source is not None:
            fields = self.queries.unsettled(source, outer)
            self._check_count(len(fields), columns, source)
            for part in _selects(source):
                for each, column in zip(
                    part.selects if len(part.selects) == len(columns) else (), columns, strict=False
                ):
                    self._note_storing(each.unalias(), column, updates=False)

    def _check_complete(self, node: exp.Insert, table: Table, given: Sequence[str]) -> None:
        """The policy fills in the owner, unless the tool has `all_rows`."""
        catalog, key = self._catalog, table.parent
        needed = (
            name for name, c in table.columns.items() if (catalog.all_rows if name == table.owner else c.needs_value)
        )
        if absent := [name for name in needed if name not in given]:
            parent, advice = catalog.tables.get(key.table) if key else None, ""
            if key and parent and key.targets == (parent.owner,) and key.columns[0] in absent:
                value = f"`:caller.{parent.owner_value}`"
                advice = f"; give `{key.columns[0]}` the value {value}, since only an `owner` is filled in"
            raise SqlError(f"this INSERT gives no value to `{'`, `'.join(absent)}`{advice}", node.this)

    def _conflict(self, clause: exp.OnConflict | None, table: Table, scope: Scope) -> None:
        if clause is None:
            return
        for key in clause.args.get("conflict_keys") or ():
            self._expressions.check(key, scope)
        if predicate := clause.args.get("index_predicate"):
            self._expressions.check(predicate, scope)
        relations = (*scope.sources.relations, Relation.of(table, "excluded"))
        scope = replace(scope, sources=replace(scope.sources, relations=relations))
        self._set(clause.expressions, table, scope)
        self._where(clause, scope)

    def _where(self, node: exp.Expr, scope: Scope) -> None:
        if where := node.args.get("where"):
            self._expressions.check(where.this, scope)

    def _set(self, assignments: Sequence[exp.Expr], table: Table, scope: Scope) -> None:
        for assignment in assignments:
            if not isinstance(assignment, exp.EQ):
                raise SqlError("write each assignment as `column = value`", assignment)
            targets, value = assignment.left, assignment.right
            if not isinstance(targets, exp.Tuple):
                self._store([value], [self._column(table, targets, scope)], value, scope, updates=True)
                continue
            columns = [self._column(table, each, scope) for each in targets.expressions]
            if isinstance(value, exp.Tuple):
                self._store(value.expressions, columns, value, scope, updates=True)
            else:
                self._check_count(len(self.queries.check(value, scope)), columns, value)

    def _store(
        self, values: Sequence[exp.Expr], columns: Sequence[Column], at: exp.Expr, scope: Scope, *, updates: bool
    ) -> None:
        self._check_count(len(values), columns, at)
        for value, column in zip(values, columns, strict=True):
            if not is_default(value):
                self._expressions.check(value, scope)
                self._note_storing(value, column, updates=updates)

    def _note_storing(self, value: exp.Expr, column: Column, *, updates: bool) -> None:
        value.meta[STORED_IN] = column
        self._expressions.need(value, Value.of(column))
        # `SET note = coalesce(:note, note)` is the usual way to leave a column as it is.
        is_optional = call_name(value) == "coalesce" and bool(value.expressions)
        if use := self._parameters.use_of(value_of(value.expressions[0] if is_optional else value)):
            use.stored_in.append(column)
            use.updates |= updates and not is_optional
        held = column.type and (column.type.item or column.type)
        joining = (exp.Add, exp.Sub, exp.DPipe) if held and held.is_numeric else ()
        for part in parts_of(value, joining, _KEEP_DIGITS):
            if (use := self._parameters.use_of(value_of(part))) and not use.stored_in and column.kind != "number":
                use.added_to = column

    def _check_count(self, count: int, columns: Sequence[Column], at: exp.Expr) -> None:
        if count != len(columns):
            raise SqlError(f"{len(columns)} columns are named, but {count} values are given", at)

    def _column(self, table: Table, node: exp.Expr, scope: Scope) -> Column:
        name = node.this if isinstance(node, exp.Column) else node
        if not isinstance(name, exp.Identifier | exp.Placeholder):
            raise SqlError("only a whole column can be set", node)
        found = scope.matching(Relation.of(table, "").fields, name)
        if not found or found[0].value.column is None:
            raise scope.unknown("column", name, table.columns, f" in `{table.sql_name}`")
        name.meta[_SET] = found[0].value.column
        return found[0].value.column
